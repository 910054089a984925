"""The derivatives of a network's outputs with respect to its inputs."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import Array, ArrayLike, Tree, as_batch, as_floats


def input_jacobian(model: Callable[..., Any], X: ArrayLike) -> Array:
    """J[n, k, i] = ∂y_k/∂x_i for each example n. A model that mixes the examples is refused.

    >>> nn.input_jacobian(nn.MLP([3, 4, 2]), np.ones((5, 3))).shape
    (5, 2, 3)
    """
    X = as_batch(X)
    # To detect mixing, differentiate half of the outputs with respect to the other inputs.
    half, noise = _pseudo_random((len(X),)) > 0, []
    halves = [half] if len(X) > 16 else [half, ~half]

    def sums(X: Array) -> tuple[Array, list[Array]]:
        y = as_floats(model(X))
        if y.shape[:1] != X.shape[:1]:
            raise ValueError(f"The outputs need a row for each of {len(X)} inputs, not {y.shape}.")
        with ag.no_grad():
            sizes = np.max(np.abs(y), axis=0)
            weights = _pseudo_random(y.shape).astype(y.dtype) / np.where(sizes > 0, sizes, 1)
        noise.append(32 * max(np.finfo(X.dtype).eps, np.finfo(y.dtype).eps) * y.size**0.5)
        return np.sum(y, axis=0), [np.sum(y * (weights * _rows(half, y))) for half in halves]

    # If only y_n depends on x_n, one backward pass for each output serves all the examples.
    J, slopes = ag.jacobian(sums, mode="reverse")(X)
    with ag.no_grad(), np.errstate(all="ignore"):
        for half, slope in zip(halves, map(np.abs, slopes)):
            # Mixing that cancels, as a shift by the largest of the batch does, leaves rounding.
            scale = np.maximum(np.max(np.where(slope < np.inf, slope, 0)), 1 / np.max(np.abs(X)))
            if np.any(~_rows(half, X) & (slope > noise[0] * scale)):
                raise ValueError(
                    "The model's outputs for one example depend on the inputs of another, so there "
                    "is no Jacobian for each. ag.jacobian(model)(X) gives that of the whole batch."
                )
    return np.moveaxis(J, -X.ndim, 0)


def _rows(chosen: np.ndarray, like: Tree) -> np.ndarray:
    return chosen.reshape(-1, *[1] * (like.ndim - 1))


def _pseudo_random(shape: tuple[int, ...]) -> np.ndarray:
    """Fixed numbers without a pattern. Unlike random draws, they work under jit."""
    return np.sin(np.arange(1, math.prod(shape) + 1) ** 2).reshape(shape)
