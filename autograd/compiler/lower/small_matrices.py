"""Linear algebra on matrices so small that calling LAPACK would cost more than the arithmetic.

Each is written out entry by entry, so a stack of matrices is vectorised. A pivot that LAPACK would
refuse fails a guard, and then NumPy itself deals with the matrix.
"""

import functools
from typing import Any

import numpy as np

from autograd.engine.types import Array

Rows = list[list[Any]]


def _entries(a: Array) -> Rows:
    a = a.astype(np.float64)  # as NumPy does
    return [[a[..., i, j] for j in range(a.shape[-1])] for i in range(a.shape[-2])]


def _matrix(rows: Rows, dtype: np.dtype) -> Array:
    entries = np.broadcast_arrays(*[entry for row in rows for entry in row])
    flat = np.stack(entries, axis=-1).astype(dtype)
    return flat.reshape(*flat.shape[:-1], len(rows), len(rows[0]))


def _guard(*conditions: Array) -> None:
    bool(np.all(functools.reduce(np.logical_and, conditions)))


def _eliminate(rows: Rows) -> Any:
    """Make the leading square upper triangular, in place. Gives the sign of the row swaps."""
    sign: Any = 1.0
    for k in range(len(rows)):
        for i in range(k + 1, len(rows)):
            swap = np.abs(rows[i][k]) > np.abs(rows[k][k])
            pairs = list(zip(rows[k][k:], rows[i][k:]))
            rows[k][k:] = [np.where(swap, below, above) for above, below in pairs]
            rows[i][k:] = [np.where(swap, above, below) for above, below in pairs]
            sign = np.where(swap, -sign, sign)
        for row in rows[k + 1 :]:
            ratio = row[k] / rows[k][k]
            row[k + 1 :] = [x - ratio * y for x, y in zip(row[k + 1 :], rows[k][k + 1 :])]
    _guard(*[np.abs(row[k]) > 0 for k, row in enumerate(rows)])
    return sign


def _solved(a: Array, right: Rows) -> Array:
    rows, n = [left + more for left, more in zip(_entries(a), right)], a.shape[-1]
    _eliminate(rows)
    for k in reversed(range(n)):
        rows[k][n:] = [x / rows[k][k] for x in rows[k][n:]]
        for row in rows[:k]:
            row[n:] = [x - row[k] * y for x, y in zip(row[n:], rows[k][n:])]
    return _matrix([row[n:] for row in rows], a.dtype)


def solve(a: Array, b: Array) -> Array:
    return _solved(a, _entries(b))


def inv(a: Array) -> Array:
    return _solved(a, np.eye(a.shape[-1]).tolist())


def slogdet(a: Array) -> tuple[Any, Any]:
    rows = _entries(a)
    sign, logarithm = _eliminate(rows), 0.0
    for k, row in enumerate(rows):
        sign, logarithm = sign * np.sign(row[k]), logarithm + np.log(np.abs(row[k]))
    return sign.astype(a.dtype), logarithm.astype(a.dtype)  # type: ignore[attr-defined]


def cholesky(a: Array, upper: bool) -> Array:
    rows = _entries(a.mT if upper else a)
    for i, row in enumerate(rows):
        for j in range(i + 1):
            rest = row[j] - sum(x * y for x, y in zip(row[:j], rows[j]))
            row[j] = np.sqrt(rest) if i == j else rest / rows[j][j]
        row[i + 1 :] = [0.0] * (len(rows) - i - 1)
    _guard(*[row[k] > 0 for k, row in enumerate(rows)])
    factor = _matrix(rows, a.dtype)
    return factor.mT if upper else factor
