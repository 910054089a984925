"""Banded systems. A band holds A[i, j] at [above + i - j, j], and no rule makes the full matrix."""

from typing import Any

import numpy as np
import scipy.linalg

from autograd.engine.operation import Operation
from autograd.engine.types import Array
from autograd.ops.complex_rules import as_for_reals, conjugate, holomorphic
from autograd.ops.families import stacked
from autograd.ops.replacements import replaces
from autograd.scipy.linalg.arguments import checked


def _shifted(x: Array, by: int) -> Array:
    """Element i is x[..., i + by], or zero if there is none."""
    n = x.shape[-1]
    zeros = np.zeros((*x.shape[:-1], min(abs(by), n)), x.dtype)
    return np.concatenate([x[..., by:], zeros] if by >= 0 else [zeros, x[..., :by]], axis=-1)


def _transposed(band: Array, above: int) -> Array:
    rows = range(band.shape[-2])
    return np.stack([_shifted(band[..., row, :], above - row) for row in rows[::-1]], axis=-2)


def _solve(band: np.ndarray, b: np.ndarray, above: int) -> np.ndarray:
    sides, dtype = (band.shape[-2] - 1 - above, above), np.result_type(band, b)
    return np.vectorize(
        lambda band, b: scipy.linalg.solve_banded(sides, band, b, check_finite=False),
        [dtype],
        signature="(w,n),(n,k)->(n,k)",
    )(band.astype(dtype, copy=False), b.astype(dtype, copy=False))


def _solve_rule(g: Array, x: Array, band: Array, _b: Array, above: int) -> tuple[Array, ...]:
    width = band.shape[-2]
    by_b = banded(_transposed(band, above), g, above=width - 1 - above)
    rows = [np.sum(_shifted(by_b.mT, row - above) * x.mT, axis=-2) for row in range(width)]
    return -np.stack(rows, axis=-2), by_b


banded: Operation = stacked(_solve, vjp=_solve_rule, name="solve_banded", core=(2, 2))
holomorphic(banded)


def _solved(band: Array, b: Array, above: int) -> Array:
    if not b.ndim or b.shape[-min(b.ndim, 2)] != band.shape[-1]:
        raise ValueError(f"The shapes of ab {band.shape} and b {b.shape} are not compatible.")
    x = banded(band, b[:, None] if b.ndim == 1 else b, above=above)
    return x[..., 0] if b.ndim == 1 else x


@replaces("scipy.linalg")
def solve_banded(
    l_and_u: tuple[int, int],
    ab: Any,
    b: Any,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    (below, above), (ab, b) = map(int, l_and_u), checked(check_finite, ab, b)
    if min(below, above) < 0 or ab.ndim < 2 or ab.shape[-2] != below + above + 1:
        raise ValueError(f"ab must have l + u + 1 = {below + above + 1} rows, not {ab.shape}.")
    return _solved(ab, b, above)


def _if_definite(upper: np.ndarray) -> np.ndarray:
    for at in np.ndindex(upper.shape[:-2]):
        scipy.linalg.cholesky_banded(upper[at], check_finite=False)  # raises otherwise
    return upper.copy()


definite = as_for_reals(stacked(_if_definite, lambda g, _out, _band: g, name="check_definite"))


@replaces("scipy.linalg")
def solveh_banded(
    ab: Any,
    b: Any,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    lower: bool = False,
    check_finite: bool = True,
) -> Array:
    ab, b = checked(check_finite, ab, b)
    if ab.ndim < 2:
        raise ValueError(f"ab must have two axes or more, not the shape {ab.shape}.")
    above = ab.shape[-2] - 1
    upper = definite(conjugate(_transposed(ab, 0)) if lower else ab)
    mirror = conjugate(_transposed(upper, above))
    parts = [upper[..., :-1, :], upper[..., -1:, :].real, mirror[..., 1:, :]]
    return _solved(np.concatenate(parts, axis=-2), b, above)
