"""Eigenvalues of symmetric matrices, and singular values.

The vectors of a repeated value are arbitrary, and have no derivative. The rules give NaN for one
that reaches the result, and learn from the masks which do: so the leading vectors of a matrix of
low rank can be differentiated. Further derivatives go through the vectors, and so are NaN too.
"""

from typing import Any

import numpy as np

from autograd.engine.operation import stop
from autograd.engine.traits import MaskRule
from autograd.engine.types import Array, Parts
from autograd.ops.dispatch import as_array, implements
from autograd.ops.families import stacked
from autograd.ops.linalg.matrices import (
    folded,
    mirrored,
    require_matrix,
    resolution,
    undefined_where,
)

EighResult = type(np.linalg.eigh(np.empty((0, 0))))
SVDResult = type(np.linalg.svd(np.empty((0, 0))))


def kept_columns(mask: Array | None) -> Any:
    return np.True_ if mask is None else np.any(mask != 0, axis=-2, keepdims=True)


def _noise(values: Array) -> Array:
    """How far rounding may have moved the values, shaped to broadcast against matrices."""
    largest = np.max(np.abs(stop(values)), axis=-1, keepdims=True, initial=0)
    return resolution(values.dtype) * largest[..., None]


def _gaps(values: Array) -> Array:
    return values[..., None, :] - values[..., :, None]


def _over_gaps(x: Array, values: Array, kept: Array) -> Array:
    """x[i, j] / (values[j] - values[i]) in the kept columns and off the diagonal, else zero."""
    gaps = _gaps(values)
    gaps = undefined_where(np.abs(gaps) <= _noise(values), gaps)
    return np.where(kept & ~np.eye(values.shape[-1], dtype=bool), x / gaps, 0)


def _through_values(left: Array, values: Array, right: Array, g: Array, mask: Array | None) -> Any:
    """left diag(g) rightᵀ, where tied values share equally, so that their vectors do not matter."""
    values = stop(values)
    # Relative to the values themselves: in a graded matrix, tiny ones can be told apart.
    tied = np.abs(_gaps(values)) <= resolution(values.dtype) * np.abs(values)[..., None]
    g = np.sum(np.where(tied, (g / tied.astype(g.dtype).sum(axis=-1))[..., None], 0), axis=-2)
    if mask is not None:
        kept = np.any(tied & (mask != 0)[..., None], axis=-2, keepdims=True)
        left, right = np.where(kept, left, 0), np.where(kept, right, 0)
    return (left * g[..., None, :]) @ right.mT


def _eigh_rule(g: Parts, out: Parts, _a: Array, masks: Any, wanted: Parts, UPLO: str) -> Any:
    w, v = out
    parts = [] if g[0] is None else [_through_values(v, w, v, g[0], masks[0])]
    if g[1] is not None:
        parts.append(v @ _over_gaps(v.mT @ g[1], w, kept_columns(masks[1])) @ v.mT)
    return [folded(sum(parts[1:], parts[0]), lower=UPLO == "L")], None


eigh = stacked(
    lambda a, UPLO: tuple(np.linalg.eigh(a, UPLO)),
    vjp=_eigh_rule,
    name="eigh",
    mask_rule=MaskRule.DELEGATES,
)


@implements(np.linalg.eigh)
def _eigh(a: Array, UPLO: str = "L") -> tuple[Array, ...]:
    return EighResult(*eigh(a, UPLO=UPLO.upper()))


implements(np.linalg.eigvalsh)(lambda a, UPLO="L": _eigh(a, UPLO)[0])


def _through_vectors(whole: Array, s: Array, g: Array, mask: Array | None) -> Array:
    """The cotangent of A V, from that of the left singular vectors, `whole`."""
    (m, columns), k = whole.shape[-2:], s.shape[-1]
    u, by_u, row = whole[..., :k], g[..., :k], s[..., None, :]
    kept = kept_columns(None if mask is None else mask[..., :k])
    turned = u.mT @ by_u
    # The factors of s[j]² - s[i]² are kept apart, since squares can overflow.
    rotation, sums = _over_gaps(turned, s, kept), row + s[..., None]
    result = u @ ((rotation + rotation.mT) * (row / np.where(sums == 0, 1, sums)))
    divisor = undefined_where(row <= _noise(s), row)
    if m > k:
        result = result + np.where(kept, (by_u - u @ turned) / divisor, 0)
    if columns > k:  # these belong to the value zero, which is repeated if there are several
        kept = kept_columns(None if mask is None else mask[..., k:])
        by_rest = np.where(kept, undefined_where(columns > k + 1, g[..., k:]), 0)
        moved = np.where(kept, whole[..., k:], 0) @ (by_rest.mT @ u) / divisor
        result = result - np.where(kept if mask is None else kept.any(-1, keepdims=True), moved, 0)
    return result


def _svd_rule(g: Parts, out: Parts, _a: Array, masks: Any, wanted: Any, full_matrices: bool) -> Any:
    (by_u, by_s, by_vh), s = g, out[1]
    u, v = out[0][..., : s.shape[-1]], out[2].mT[..., : s.shape[-1]]
    parts = []
    if by_s is not None:
        if by_u is None and by_vh is None:
            # Alone, a zero is a kink as in a norm: the root gives slope 0, and then NaN.
            at_kink = s == 0 if masks[1] is None else (s == 0) & (masks[1] != 0)
            by_s = np.where(at_kink, by_s * np.sqrt(s), by_s)
        parts.append(_through_values(u, s, v, by_s, masks[1]))
    if by_u is not None:
        parts.append(_through_vectors(out[0], s, by_u, masks[0]) @ v.mT)
    if by_vh is not None:
        mask = None if masks[2] is None else masks[2].mT
        parts.append(u @ _through_vectors(out[2].mT, s, by_vh.mT, mask).mT)
    return [sum(parts[1:], parts[0])], None


svd = stacked(
    lambda a, full_matrices: tuple(np.linalg.svd(a, full_matrices)),
    vjp=_svd_rule,
    name="svd",
    mask_rule=MaskRule.DELEGATES,
)


def _symmetric_svd(a: Array) -> tuple[Array, ...]:
    w, u = _eigh(a)
    order = np.argsort(np.abs(w))[..., ::-1]
    w, u = np.take_along_axis(w, order, -1), np.take_along_axis(u, order[..., None, :], -1)
    signs = np.where(np.signbit(w), w.dtype.type(-1), w.dtype.type(1))
    return SVDResult(u, w * signs, u.mT * signs[..., None])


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
