"""Batch normalisation."""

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
from nn.mode import is_training
from nn.module import Module
from nn.roles import Buffer


class BatchNorm(Module):
    """Standardise each of the `size` features on axis 1, then scale by `weight` and add `bias`.

    Training uses the batch's statistics over all the other axes, and moves the buffers `mean` and
    `variance` (unbiased) towards them by `momentum`. At other times it uses the buffers.

    >>> layer = nn.BatchNorm(1)
    >>> with nn.training(layer):
    ...     layer([[1.0], [5.0]]).data.round(3).tolist()
    [[-1.0], [1.0]]
    >>> layer.mean.data, layer.variance.data
    (array([0.3]), array([1.7]))
    """

    def __init__(
        self,
        size: int,
        momentum: float = 0.1,
        epsilon: float = 1e-5,
        *,
        dtype: DTypeLike = np.float64,
    ) -> None:
        dtype = as_weight_dtype(dtype)
        self.momentum = as_setting("momentum", momentum)
        if self.momentum > 1:
            raise ValueError(f"momentum must lie in [0, 1], not at {momentum}.")
        self.epsilon = as_setting("epsilon", epsilon)
        ones = np.ones(as_count("A layer's size", size), dtype)
        self.weight, self.bias = ag.Value(ones, "weight"), ag.Value(0 * ones, "bias")
        self.mean, self.variance = Buffer(0 * ones, "mean"), Buffer(ones, "variance")

    def __call__(self, x: ArrayLike) -> Array:
        x, (size,) = as_array(x), self.weight.shape
        if x.shape[1:2] != (size,):
            raise ValueError(
                f"This layer takes a batch with {size} features along axis 1, "
                f"but its input has shape {x.shape}."
            )
        shape = (size, *[1] * (x.ndim - 2))
        x = in_dtype(x, self.weight.dtype)
        if is_training():
            centred, variance = self._by_batch(x, shape)
        else:
            centred, variance = x - self.mean.reshape(shape), self.variance
        scale = self.weight / np.sqrt(variance + self.epsilon)
        return centred * scale.reshape(shape) + self.bias.reshape(shape)

    def _by_batch(self, x: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
        """The batch less its mean, and its variance. The buffers move towards both."""
        axes, count = (0, *range(2, x.ndim)), x.size // shape[0]
        if count < 2:
            raise ValueError(
                "To train, BatchNorm needs two or more values of each feature, but its input has "
                f"shape {x.shape}. Choose a batch size that leaves no batch of one example."
            )
        mean = x.mean(axes)
        centred = x - mean.reshape(shape)
        variance = np.square(centred).mean(axes)
        for buffer, new in (self.mean, mean), (self.variance, variance * (count / (count - 1))):
            buffer[...] = ag.stop_gradient((1 - self.momentum) * buffer + self.momentum * new)
        return centred, variance
