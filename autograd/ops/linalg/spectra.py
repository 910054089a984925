"""Eigenvalues of Hermitian matrices, and singular values.

The vectors of a repeated value are arbitrary, and have no derivative. The rules give NaN for one
that reaches the result, and learn from the masks which do: so the leading vectors of a matrix of
low rank can be differentiated. Further derivatives go through the vectors, and so are NaN too.
"""

import functools
from typing import Any

import numpy as np

from autograd.engine.operation import stop
from autograd.engine.traits import MaskRule
from autograd.engine.types import Array, Parts
from autograd.ops.complex_rules import as_for_reals
from autograd.ops.dispatch import as_array, implements
from autograd.ops.families import stacked
from autograd.ops.linalg.matrices import (
    adjoint,
    folded,
    mirrored,
    require_matrix,
    resolution,
    undefined_where,
)
from autograd.ops.linalg.phases import by_anchors, row_at
from autograd.util.arrays import is_complex, or_zeros

EighResult = type(np.linalg.eigh(np.empty((0, 0))))
SVDResult = type(np.linalg.svd(np.empty((0, 0))))


def kept_columns(mask: Array | None) -> Any:
    return np.True_ if mask is None else np.any(mask != 0, axis=-2, keepdims=True)


def _noise(values: Array) -> Array:
    """How far rounding may have moved the values, shaped to broadcast against matrices."""
    largest = np.max(np.abs(stop(values)), axis=-1, keepdims=True, initial=0)
    return resolution(values.dtype) * largest[..., None]


def gaps_of(values: Array) -> Array:
    return values[..., None, :] - values[..., :, None]


def over_gaps(x: Array, values: Array, kept: Array) -> Array:
    """x[i, j] / (values[j] - values[i]) in the kept columns and off the diagonal, else zero."""
    gaps = gaps_of(values)
    gaps = undefined_where(np.abs(gaps) <= _noise(values), gaps)
    return np.where(kept & ~np.eye(values.shape[-1], dtype=bool), x / gaps, 0)


def through_values(left: Array, values: Array, right: Array, g: Array, mask: Array | None) -> Any:
    """left diag(g) rightᴴ, where tied values share equally, so that their vectors do not matter."""
    values = stop(values)
    # Relative to the values themselves: in a graded matrix, tiny ones can be told apart.
    tied = np.abs(gaps_of(values)) <= resolution(values.dtype) * np.abs(values)[..., None]
    g = np.sum(np.where(tied, (g / tied.astype(g.dtype).sum(axis=-1))[..., None], 0), axis=-2)
    if mask is not None:
        kept = np.any(tied & (mask != 0)[..., None], axis=-2, keepdims=True)
        left, right = np.where(kept, left, 0), np.where(kept, right, 0)
    return (left * g[..., None, :]) @ adjoint(right)


def _eigh_rule(g: Parts, out: Parts, _a: Array, masks: Any, wanted: Parts, UPLO: str) -> Any:
    w, v = out
    parts = [] if g[0] is None else [through_values(v, w, v, g[0], masks[0])]
    if g[1] is not None:
        by_v = g[1]
        if is_complex(v):  # the reduction to a real tridiagonal matrix leaves this row alone
            by_v = by_v + by_anchors(v, row_at(v, 0 if UPLO == "L" else -1), [(v, by_v)])
        parts.append(v @ over_gaps(adjoint(v) @ by_v, w, kept_columns(masks[1])) @ adjoint(v))
    return [folded(sum(parts[1:], parts[0]), lower=UPLO == "L")], None


eigh = stacked(
    lambda a, UPLO: tuple(np.linalg.eigh(a, UPLO)),
    vjp=_eigh_rule,
    name="eigh",
    mask_rule=MaskRule.DELEGATES,
)
as_for_reals(eigh)


@implements(np.linalg.eigh)
def _eigh(a: Array, UPLO: str = "L") -> tuple[Array, ...]:
    return EighResult(*eigh(a, UPLO=UPLO.upper()))


implements(np.linalg.eigvalsh)(lambda a, UPLO="L": _eigh(a, UPLO)[0])


def _through_vectors(whole: Array, s: Array, g: Array, mask: Array | None) -> Array:
    """The cotangent of A V, from that of the left singular vectors, `whole`."""
    (m, columns), k = whole.shape[-2:], s.shape[-1]
    u, by_u, row = whole[..., :k], g[..., :k], s[..., None, :]
    kept = kept_columns(None if mask is None else mask[..., :k])
    turned = adjoint(u) @ by_u
    # The factors of s[j]² - s[i]² are kept apart, since squares can overflow.
    rotation, sums = over_gaps(turned, s, kept), row + s[..., None]
    result = u @ ((rotation + adjoint(rotation)) * (row / np.where(sums == 0, 1, sums)))
    divisor = undefined_where(row <= _noise(s), row)
    if is_complex(u):  # the left and the right vector each take half of a change of phase
        turns = np.diagonal(turned, 0, -2, -1).imag[..., None, :]
        result = result + np.where(kept, u * (0.5j * (turns / divisor)), 0)
    if m > k:
        result = result + np.where(kept, (by_u - u @ turned) / divisor, 0)
    if columns > k:  # these belong to the value zero, which is repeated if there are several
        kept = kept_columns(None if mask is None else mask[..., k:])
        is_arbitrary = columns > k + 1 or is_complex(u)  # one alone still has any phase
        by_rest = np.where(kept, undefined_where(is_arbitrary, g[..., k:]), 0)
        moved = np.where(kept, whole[..., k:], 0) @ (adjoint(by_rest) @ u) / divisor
        result = result - np.where(kept if mask is None else kept.any(-1, keepdims=True), moved, 0)
    return result


def _with_phases(sides: Parts, g: Parts, masks: Parts) -> tuple[Parts, Parts]:
    """The cotangents and masks of U and V, with the phase that each pair of vectors shares.

    The reduction to a real bidiagonal matrix leaves the first row of V real, or of U if smaller.
    """
    at = int(sides[0].shape[-2] >= sides[1].shape[-2])
    k, given = sides[at].shape[-1], [side for side in (0, 1) if g[side] is not None]
    pairs = [(sides[side][..., :k], g[side][..., :k]) for side in given]
    g, masks = list(g), list(masks)
    g[at] = or_zeros(g, sides)[at] + by_anchors(sides[at], row_at(sides[at], 0), pairs)
    if any(masks[side] is None for side in given):
        masks[at] = None
    else:
        masks[at] = functools.reduce(
            np.logical_or, [kept_columns(masks[i][..., :k]) for i in given]
        )
    return g, masks


def _svd_rule(g: Parts, out: Parts, _a: Array, masks: Any, wanted: Any, full_matrices: bool) -> Any:
    (by_u, by_s, by_vh), s = g, out[1]
    sides = out[0], adjoint(out[2])
    u, v = (side[..., : s.shape[-1]] for side in sides)
    parts = []
    if by_s is not None:
        if by_u is None and by_vh is None:
            # Alone, a zero is a kink as in a norm: the root gives slope 0, and then NaN.
            at_kink = s == 0 if masks[1] is None else (s == 0) & (masks[1] != 0)
            by_s = np.where(at_kink, by_s * np.sqrt(s), by_s)
        parts.append(through_values(u, s, v, by_s, masks[1]))
    by_sides: Parts = [by_u, None if by_vh is None else adjoint(by_vh)]
    kept: Parts = [masks[0], None if masks[2] is None else masks[2].mT]
    if is_complex(u) and (by_u is not None or by_vh is not None):
        by_sides, kept = _with_phases(sides, by_sides, kept)
    if by_sides[0] is not None:
        parts.append(_through_vectors(sides[0], s, by_sides[0], kept[0]) @ adjoint(v))
    if by_sides[1] is not None:
        parts.append(u @ adjoint(_through_vectors(sides[1], s, by_sides[1], kept[1])))
    return [sum(parts[1:], parts[0])], None


svd = stacked(
    lambda a, full_matrices: tuple(np.linalg.svd(a, full_matrices)),
    vjp=_svd_rule,
    name="svd",
    mask_rule=MaskRule.DELEGATES,
)
as_for_reals(svd)


def _symmetric_svd(a: Array) -> tuple[Array, ...]:
    w, u = _eigh(a)
    order = np.argsort(np.abs(w))[..., ::-1]
    w, u = np.take_along_axis(w, order, -1), np.take_along_axis(u, order[..., None, :], -1)
    signs = np.where(np.signbit(w), w.dtype.type(-1), w.dtype.type(1))
    return SVDResult(u, w * signs, adjoint(u) * signs[..., None])


@implements(np.linalg.svd)
def _svd(
    a: Array, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    if not compute_uv:
        if hermitian:
            require_matrix(a, square=True)
        return _svdvals(mirrored(a) if hermitian else a)
    return _symmetric_svd(a) if hermitian else SVDResult(*svd(a, full_matrices=bool(full_matrices)))


@implements(np.linalg.svdvals)
def _svdvals(x: Array, /) -> Array:
    return svd(x, full_matrices=False)[1]


constant_svdvals = stacked(
    lambda a, hermitian: np.linalg.svd(a, compute_uv=False, hermitian=hermitian),
    name="constant_svdvals",
)


@implements(np.linalg.matrix_rank)
def _matrix_rank(A: Array, tol: Any = None, hermitian: bool = False, *, rtol: Any = None) -> Any:
    if tol is not None and rtol is not None:
        raise ValueError("matrix_rank takes tol or rtol, not both.")
    if A.ndim < 2:
        return np.any(A != 0).astype(np.intp)
    s = constant_svdvals(A, hermitian=bool(hermitian))
    if tol is None:
        rtol = max(A.shape[-2:]) * np.finfo(s.dtype).eps if rtol is None else as_array(rtol)
        tol = np.max(s, axis=-1, initial=0) * rtol
    return np.sum(s > as_array(tol)[..., None], axis=-1)
