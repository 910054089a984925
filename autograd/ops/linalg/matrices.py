"""What the rules of linear algebra share."""

from typing import Any

import numpy as np

from autograd.engine.operation import stop
from autograd.engine.types import Array, Axis
from autograd.ops.complex_rules import conjugate
from autograd.util.arrays import is_complex


def require_matrix(a: Array, square: bool = False) -> None:
    if a.ndim < 2 or (square and a.shape[-1] != a.shape[-2]):
        wanted = "a square matrix" if square else "a matrix"
        raise np.linalg.LinAlgError(f"Expected {wanted} or a stack of them, got shape {a.shape}.")


def eye_like(a: Array) -> np.ndarray:
    return np.eye(a.shape[-1], dtype=a.dtype)


def triangle(a: Array, lower: bool, diagonal: bool = True) -> Array:
    """One triangle, and zeros in place of the rest."""
    kept = np.tri(a.shape[-1], k=0 if diagonal else -1, dtype=bool)
    return np.where(kept if lower else kept.T, a, 0)


def adjoint(a: Array) -> Array:
    """The conjugate transpose."""
    return conjugate(a).mT


def _with_real_diagonal(a: Array) -> Array:
    return np.where(np.eye(a.shape[-1], dtype=bool), a.real, a) if is_complex(a) else a


def mirrored(a: Array) -> Array:
    """The Hermitian matrix that has the lower triangle of `a`."""
    return _with_real_diagonal(np.where(np.tri(a.shape[-1], dtype=bool), a, adjoint(a)))


def folded(g: Array, lower: bool = True) -> Array:
    """The cotangent of the triangle from which a Hermitian matrix was read."""
    return _with_real_diagonal(triangle(g, lower) + triangle(adjoint(g), lower, diagonal=False))


def resolution(dtype: np.dtype) -> float:
    """Relative to a matrix, a difference below this may be nothing but rounding."""
    return float(np.finfo(dtype).eps) ** 0.75


def undefined_where(condition: Array | bool, x: Array) -> Array:
    """NaN in place of some elements, and of their derivatives too, which np.where would zero."""
    return x * np.where(condition, x.dtype.type(np.nan), x.dtype.type(1))


def magnitude(a: Array, axis: Axis = (-2, -1)) -> Array:
    """A positive constant of the size of the largest element, by which to keep products finite."""
    largest = np.max(np.abs(stop(a)), axis=axis, keepdims=True, initial=0)
    return np.where((largest > 0) & (largest < np.inf), largest, 1)


def blocks(rows: list[list[Any]]) -> Array:
    """One matrix from blocks of one shape, up to broadcasting."""
    shape = np.broadcast_shapes(*[block.shape for row in rows for block in row])
    joined = [np.concatenate([np.broadcast_to(block, shape) for block in row], -1) for row in rows]
    return np.concatenate(joined, -2)
