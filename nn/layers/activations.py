"""Activation functions. Any NumPy function, such as `np.tanh`, serves as one too."""

import numpy as np

import autograd as ag
from nn._arguments import Array, ArrayLike, as_floats, in_dtype

sigmoid, softmax = ag.sigmoid, ag.softmax


@ag.pure
@ag.scope("nn.softplus")
def softplus(a: ArrayLike) -> Array:
    """ln(1 + exp(a)), a smooth `relu`.

    >>> nn.softplus([-1000, 1000])
    array([   0., 1000.])
    """
    return np.logaddexp(as_floats(a), 0)


@ag.pure
@ag.scope("nn.relu")
def relu(a: ArrayLike) -> Array:
    """max(0, a), with slope 0 at 0. NaN stays NaN.

    >>> nn.relu([-1, 2, np.nan])
    array([ 0.,  2., nan])
    """
    a = as_floats(a)
    return np.where(a <= 0, 0, a)  # np.maximum would share the slope at the tie


@ag.pure
@ag.scope("nn.gelu")
def gelu(a: ArrayLike) -> Array:
    """a Φ(a), where Φ is the standard normal distribution function: the exact form, with no tanh.

    >>> nn.gelu([-1, 0, 10]).round(4)
    array([-0.1587,  0.    , 10.    ])
    """
    from scipy.special import ndtr  # slow to import

    a = as_floats(a)
    return a * in_dtype(ndtr(a), a.dtype)
