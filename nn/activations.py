"""Activation functions. Any NumPy function, such as `np.tanh`, serves as one too."""

from __future__ import annotations

from typing import Any

import numpy as np

import autograd as ag
from nn.inputs import as_floats

sigmoid, softmax = ag.sigmoid, ag.softmax


@ag.scope("nn.softplus")
def softplus(a: Any) -> Any:
    """ln(1 + exp(a)), a smooth `relu`.

    >>> nn.softplus([-1000, 1000])
    array([   0., 1000.])
    """
    return np.logaddexp(as_floats(a), 0)


@ag.scope("nn.relu")
def relu(a: Any) -> Any:
    """max(0, a), with slope 0 at 0. NaN stays NaN.

    >>> nn.relu([-1, 2, np.nan])
    array([ 0.,  2., nan])
    """
    a = as_floats(a)
    return np.where(a <= 0, 0, a)  # np.maximum would share the slope at the tie
