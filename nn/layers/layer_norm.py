"""Normalisation of each example by its own statistics."""

import numpy as np
from numpy.typing import DTypeLike

import autograd as ag
from nn._arguments import (
    Array,
    ArrayLike,
    as_array,
    as_count,
    as_setting,
    as_weight_dtype,
    in_dtype,
)
from nn.module import Module


class LayerNorm(Module):
    """(x - mean) / sqrt(variance + epsilon) * weight + bias, over the last axis of x.

    It computes in the dtype of the weights, which start at one, and the bias at zero.

    >>> nn.LayerNorm(2, epsilon=0)([[1, 3], [50, 10]]).data
    array([[-1.,  1.],
           [ 1., -1.]])
    """

    def __init__(self, size: int, epsilon: float = 1e-5, *, dtype: DTypeLike = np.float64) -> None:
        dtype = as_weight_dtype(dtype)
        self.weight = ag.Value(np.ones(as_count("size", size), dtype), name="weight")
        self.bias = ag.Value(np.zeros(size, dtype), name="bias")
        self.epsilon = as_setting("epsilon", epsilon)

    def __call__(self, x: ArrayLike) -> Array:
        x = as_array(x)
        if x.shape[-1:] != self.weight.shape:
            raise ValueError(
                f"This layer takes {len(self.weight)} features along the last axis, "
                f"but its input has shape {x.shape}."
            )
        x = in_dtype(x, self.weight.dtype)
        centred = x - x.mean(axis=-1, keepdims=True)
        variance = np.mean(centred * centred, axis=-1, keepdims=True)
        return centred * (1 / np.sqrt(variance + self.epsilon)) * self.weight + self.bias
