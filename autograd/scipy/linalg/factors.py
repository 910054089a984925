"""The Cholesky, QR and LU factorizations."""

from typing import Any

import numpy as np
import scipy.linalg

from autograd.engine.types import Array, Parts
from autograd.errors import unsupported
from autograd.ops.complex_rules import conjugate, holomorphic
from autograd.ops.families import stacked
from autograd.ops.linalg.matrices import require_matrix, triangle
from autograd.ops.linalg.solving import solve_triangular, substitute
from autograd.ops.replacements import replaces
from autograd.scipy.linalg.arguments import checked, require_square
from autograd.util.arrays import real_dtype


@replaces("scipy.linalg")
def cholesky(
    a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> Array:
    (a,) = checked(check_finite, a)
    return np.linalg.cholesky(np.atleast_2d(a), upper=not lower)


@replaces("scipy.linalg")
def cho_factor(
    a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Array, bool]:
    a = np.atleast_2d(*checked(check_finite, a))
    untouched = triangle(a, not lower, diagonal=False)  # LAPACK leaves it as it was
    return np.linalg.cholesky(a, upper=not lower) + untouched, lower


column_order = stacked(
    np.vectorize(lambda a: scipy.linalg.qr(a, mode="r", pivoting=True)[1], signature="(m,n)->(n)"),
    name="qr_pivots",
)


@replaces("scipy.linalg")
def qr(
    a: Any,
    overwrite_a: bool = False,
    lwork: int | None = None,
    mode: str = "full",
    pivoting: bool = False,
    check_finite: bool = True,
) -> tuple[Array, ...]:
    if mode == "raw":
        raise unsupported("scipy.linalg.qr with mode='raw'")
    if mode not in ("full", "qr", "r", "economic"):
        raise ValueError("Mode argument should be one of ['full', 'qr', 'r', 'economic', 'raw']")
    (a,) = checked(check_finite, a)
    require_matrix(a)
    order = [column_order(a)] if pivoting else []
    if pivoting:
        a = np.take_along_axis(a, order[0][..., None, :], -1)
    if mode != "r":
        return *np.linalg.qr(a, "reduced" if mode == "economic" else "complete"), *order
    r: Any = np.linalg.qr(a, "r")
    return np.concatenate([r, np.zeros(a[..., r.shape[-2] :, :].shape, a.dtype)], -2), *order


def _after_swaps(pivots: np.ndarray, rows: int) -> np.ndarray:
    order = list(range(rows))
    for row, other in enumerate(pivots.tolist()):
        order[row], order[other] = order[other], order[row]
    return np.array(order, np.int32)


# The rows of A in the order in which L U has them.
row_order = stacked(
    lambda pivots, rows: np.apply_along_axis(_after_swaps, -1, pivots, rows),
    name="lu_rows",
    core=(1,),
)


def _rows(a: Array, order: Array) -> Array:
    stack = np.broadcast_shapes(a.shape[:-2], order.shape[:-1])
    order = np.broadcast_to(order, stack + order.shape[-1:])
    return np.take_along_axis(np.broadcast_to(a, stack + a.shape[-2:]), order[..., None], -2)


def _lu_rule(g: Parts, out: Parts, _a: Array) -> Parts:
    (both, pivots), by_both = out, g[0]
    (m, n), k = both.shape[-2:], min(both.shape[-2:])
    square, by_square = both[..., :k, :k], by_both[..., :k, :k]
    low = triangle(square, lower=True, diagonal=False) + np.eye(k, dtype=both.dtype)
    high = triangle(square, lower=False)

    def over_low(x: Array) -> Array:  # L⁻ᵀ x
        return substitute(low.mT, x, lower=False)

    def over_high(x: Array) -> Array:  # x U⁻ᵀ
        return substitute(high, x.mT, lower=False).mT

    if n > k:  # the further columns of U are L⁻¹ times those of A
        further = over_low(by_both[..., k:])
        by_square = by_square - triangle(further @ both[..., k:].mT, lower=True, diagonal=False)
    elif m > k:  # the further rows of L are those of A times U⁻¹
        further = over_high(by_both[..., k:, :])
        by_square = by_square - triangle(both[..., k:, :].mT @ further, lower=False)
    by_low, by_high = triangle(by_square, True, diagonal=False), triangle(by_square, False)
    middle = triangle(low.mT @ by_low, True, diagonal=False) + triangle(by_high @ high.mT, False)
    by_a = over_high(over_low(middle))
    if m != n:
        by_a = np.concatenate([by_a, further], axis=-1 if n > k else -2)
    return [_rows(by_a, np.argsort(row_order(pivots, rows=m)))]


packed_lu = stacked(
    np.vectorize(
        lambda a: scipy.linalg.lu_factor(a, check_finite=False), signature="(m,n)->(m,n),(k)"
    ),
    vjp=_lu_rule,
    name="lu_factor",
)
holomorphic(packed_lu)


@replaces("scipy.linalg")
def lu_factor(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> tuple[Array, ...]:
    (a,) = checked(check_finite, a)
    require_matrix(a)
    return tuple(packed_lu(a))


@replaces("scipy.linalg")
def lu(
    a: Any,
    permute_l: bool = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    p_indices: bool = False,
) -> tuple[Array, ...]:
    both, pivots = lu_factor(a, check_finite=check_finite)
    m, k = both.shape[-2], pivots.shape[-1]
    low = np.tril(both[..., :k], -1) + np.eye(m, k, dtype=both.dtype)
    high = np.triu(both[..., :k, :])
    places = np.argsort(row_order(pivots, rows=m)).astype(np.int32)
    if permute_l:
        return _rows(low, places), high
    if p_indices:
        return places, low, high
    return (places[..., None] == np.arange(m)).astype(real_dtype(both.dtype)), low, high


@replaces("scipy.linalg")
def lu_solve(
    lu_and_piv: tuple[Any, Any],
    b: Any,
    trans: int = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    if trans not in (0, 1, 2):
        raise ValueError(f"trans must be 0, 1 or 2, not {trans!r}.")
    both, b = checked(check_finite, lu_and_piv[0], b)
    require_square(both)
    x, order = b[:, None] if b.ndim == 1 else b, row_order(lu_and_piv[1], rows=both.shape[-1])
    if x.ndim < 2 or x.shape[-2] != both.shape[-1]:
        raise ValueError(f"Shapes of lu {both.shape} and b {b.shape} are incompatible")
    both = conjugate(both) if trans == 2 else both
    x = x if trans else _rows(x, order)
    for lower in (False, True) if trans else (True, False):
        x = solve_triangular(both, x, min(trans, 1), lower, unit_diagonal=lower, check_finite=False)
    x = _rows(x, np.argsort(order)) if trans else x
    return x[..., 0] if b.ndim == 1 else x
