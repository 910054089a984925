"""Diagonals and triangles of matrices."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from autograd.engine.aliasing import view
from autograd.engine.traits import MaskRule
from autograd.engine.types import Array, DType
from autograd.ops.dispatch import implements
from autograd.ops.families import reshaping
from autograd.ops.indexing.primitives import assign, write


def _embedded(vectors: Array, rows: int, columns: int, offset: int) -> Any:
    """Matrices of zeros with these vectors on a diagonal, which is a slice of the flat matrix."""
    *stack, n = vectors.shape
    start = offset if offset >= 0 else -offset * columns
    places = slice(start, start + n * (columns + 1), columns + 1)
    zeros = np.zeros((*stack, rows * columns), vectors.dtype)
    return write(assign, zeros, vectors, (), (..., places)).reshape(*stack, rows, columns)


def _diagonal_rule(g: Array, _out: Array, _x: Array, offset: int, axis: tuple[int, int]) -> Array:
    return np.moveaxis(_embedded(g, _x.shape[axis[0]], _x.shape[axis[1]], offset), (-2, -1), axis)


diagonal = reshaping(
    lambda x, offset, axis: x.diagonal(offset, *axis),
    _diagonal_rule,
    name="diagonal",
    mask_rule=MaskRule.SELECTS,
)


@implements(np.diagonal, view=True)
def _diagonal(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    if a.ndim < 2:
        raise ValueError(f"A diagonal needs at least 2 axes, but the shape is {a.shape}.")
    axis = normalize_axis_tuple((axis1, axis2), a.ndim)
    return view(diagonal, a, offset=operator.index(offset), axis=axis)


@implements(np.trace)
def _trace(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DType = None) -> Array:
    return np.sum(_diagonal(a, offset, axis1, axis2), -1, dtype)


implements(np.linalg.diagonal, view=True)(lambda x, /, *, offset=0: _diagonal(x, offset, -2, -1))
implements(np.linalg.trace)(lambda x, /, *, offset=0, dtype=None: _trace(x, offset, -2, -1, dtype))


@implements(np.diagflat)
def _diagflat(v: Array, k: int = 0) -> Array:
    k = operator.index(k)
    return _embedded(v.reshape(v.size), v.size + abs(k), v.size + abs(k), k)


@implements(np.diag, view=True)
def _diag(v: Array, k: int = 0) -> Array:
    if v.ndim not in (1, 2):
        raise ValueError(f"np.diag takes a vector or a matrix, not shape {v.shape}.")
    return _diagflat(v, k) if v.ndim == 1 else _diagonal(v, k)


def _up_to_diagonal(m: Array, k: int) -> Array:
    if not m.ndim:
        raise TypeError("A scalar has no triangle.")
    return np.arange(m.shape[-1]) <= np.arange(m.shape[-2:][0])[:, None] + k


@implements(np.tril)
def _tril(m: Array, k: int = 0) -> Array:
    return np.where(_up_to_diagonal(m, k), m, m.dtype.type(0))


@implements(np.triu)
def _triu(m: Array, k: int = 0) -> Array:
    return np.where(_up_to_diagonal(m, k - 1), m.dtype.type(0), m)
