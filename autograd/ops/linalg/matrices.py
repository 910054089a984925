"""What the rules of linear algebra share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.core.primitive import Rule
from autograd.engine.operation import Operation, builtin, stop
from autograd.engine.traits import Family


def stacked(
    forward: Callable[..., Any], *rules: Rule, name: str, core: Any = (2,), **traits: Any
) -> Operation:
    return builtin(forward, *rules, name=name, family=Family.STACKED, core=core, **traits)


def require_matrix(a: Any, square: bool = False) -> None:
    if a.ndim < 2 or (square and a.shape[-1] != a.shape[-2]):
        wanted = "a square matrix" if square else "a matrix"
        raise np.linalg.LinAlgError(f"Expected {wanted} or a stack of them, got shape {a.shape}.")


def eye_like(a: Any) -> np.ndarray:
    return np.eye(a.shape[-1], dtype=a.dtype)


def triangle(a: Any, lower: bool, diagonal: bool = True) -> Any:
    """One triangle, and zeros in place of the rest."""
    kept = np.tri(a.shape[-1], k=0 if diagonal else -1, dtype=bool)
    return np.where(kept if lower else kept.T, a, 0)


def mirrored(a: Any) -> Any:
    """The symmetric matrix that has the lower triangle of `a`."""
    return np.where(np.tri(a.shape[-1], dtype=bool), a, a.mT)


def folded(g: Any, lower: bool = True) -> Any:
    """The cotangent of the triangle from which a symmetric matrix was read."""
    return triangle(g, lower) + triangle(g.mT, lower, diagonal=False)


def resolution(dtype: np.dtype) -> float:
    """Relative to a matrix, a difference below this may be nothing but rounding."""
    return float(np.finfo(dtype).eps) ** 0.75


def undefined_where(condition: Any, x: Any) -> Any:
    """NaN in place of some elements, and of their derivatives too, which np.where would zero."""
    return x * np.where(condition, x.dtype.type(np.nan), x.dtype.type(1))


def magnitude(a: Any, axis: Any = (-2, -1)) -> Any:
    """A positive constant of the size of the largest element, by which to keep products finite."""
    largest = np.max(np.abs(stop(a)), axis=axis, keepdims=True, initial=0)
    return np.where((largest > 0) & (largest < np.inf), largest, 1)


def blocks(rows: list[list[Any]]) -> Any:
    """One matrix from blocks of one shape, up to broadcasting."""
    shape = np.broadcast_shapes(*[block.shape for row in rows for block in row])
    joined = [np.concatenate([np.broadcast_to(block, shape) for block in row], -1) for row in rows]
    return np.concatenate(joined, -2)
