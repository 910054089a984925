"""The derivatives of a network's outputs with respect to its inputs."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import Array, ArrayLike, as_batch, as_floats

BLOCK_ENTRIES = 1 << 22  # in one block of the whole batch's Jacobian


def input_jacobian(model: Callable[..., Any], X: ArrayLike) -> Array:
    """J[n, k, i] = ∂y_k/∂x_i for each example n. A model that mixes the examples raises.

    Where `ag.row_dependence` cannot rule mixing out, the time grows with the examples' square.

    >>> nn.input_jacobian(nn.MLP([3, 4, 2]), np.ones((5, 3))).shape
    (5, 2, 3)
    """
    X = as_batch(X)

    def outputs(X: Array) -> Array:
        y = as_floats(model(X))
        if y.shape[:1] != X.shape[:1]:
            raise ValueError(f"The outputs need a row for each of {len(X)} inputs, not {y.shape}.")
        return y

    if len(X) > 1 and ag.row_dependence(outputs, X, derivative=True) not in ("rows", "none"):
        return _diagonal_blocks(outputs, X)
    # Only y_n depends on x_n, so one backward pass for each output serves all the examples.
    J = ag.jacobian(lambda X: np.sum(outputs(X), axis=0), mode="reverse")(X)
    return np.moveaxis(J, -X.ndim, 0)


def _diagonal_blocks(outputs: Callable[[Array], Array], X: Array) -> Array:
    """Each example's part of the whole batch's Jacobian, provided that the rest of that is zero."""
    y, pull_back = ag.vjp(outputs, X)
    count, width = len(X), math.prod(y.shape[1:])
    size, blocks = max(1, BLOCK_ENTRIES // (width * max(X.size, y.size))), []
    for at in range(0, count, size):
        rows = np.arange(at, min(at + size, count))
        units = np.eye(len(rows) * width, y.size, at * width, y.dtype).reshape(-1, *y.shape)
        J = ag.vmap(pull_back)(units)[0].reshape(len(rows), width, count, -1)
        with ag.no_grad(), np.errstate(all="ignore"):
            # Mixing that cancels, as a shift by the largest of the batch does, leaves rounding.
            slopes = np.where(np.isfinite(J), np.abs(J), 0)
            scale = np.max(np.abs(y), axis=0).reshape(width, 1, 1) / np.max(np.abs(X))
            scale = np.maximum(np.max(slopes, axis=(0, 2, 3), keepdims=True), scale)
            rounding = 32 * max(np.finfo(X.dtype).eps, np.finfo(y.dtype).eps) * scale
            is_other = (rows[:, None] != np.arange(count))[:, None, :, None]
            if np.any(is_other & (slopes > rounding)):
                raise ValueError(
                    "The model's outputs for one example depend on the inputs of another, so there "
                    "is no Jacobian for each. ag.jacobian(model)(X) gives that of the whole batch."
                )
        blocks.append(J[rows - at, :, rows])
    return np.concatenate(blocks).reshape(*y.shape, *X.shape[1:])
