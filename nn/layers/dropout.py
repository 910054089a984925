"""Dropout."""

from __future__ import annotations

import numpy as np

from nn._arguments import Array, ArrayLike, as_array, as_setting
from nn.mode import generator, is_training
from nn.module import Module


class Dropout(Module):
    """While training, zero each input with probability `rate`, and divide the rest by 1 - rate.

    It is on only inside `fit` and `with nn.training(model, seed)`, and otherwise does nothing.

    >>> nn.Dropout(0.5)(np.ones(4))
    array([1., 1., 1., 1.])
    """

    def __init__(self, rate: float = 0.5) -> None:
        self.rate = as_setting("Dropout's rate", rate, below=1)

    def __call__(self, x: ArrayLike) -> Array:
        x = as_array(x)
        if not self.rate or not is_training():
            return x
        kept = generator().random(x.shape, np.float32) >= self.rate
        return np.where(kept, x * (1 / (1 - self.rate)), 0)

    def _title(self) -> str:
        return f"Dropout({self.rate})"
