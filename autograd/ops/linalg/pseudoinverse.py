"""The pseudoinverse and least squares. The rules hold for repeated singular values too.

They also hold where the cutoff drops singular values that are not zero, which the textbook's
formula for constant rank does not: that one misses how the dropped vectors turn.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from autograd.engine.operation import Operation
from autograd.engine.types import Array, Parts
from autograd.ops.complex_rules import as_for_reals, conjugate
from autograd.ops.dispatch import as_array, implements
from autograd.ops.families import stacked
from autograd.ops.linalg.matrices import (
    adjoint,
    magnitude,
    mirrored,
    require_matrix,
    resolution,
    undefined_where,
)
from autograd.ops.linalg.spectra import svd
from autograd.util.arrays import or_zeros, real_dtype

_UNSET: Any = object()


def _stein(k: np.ndarray, m: np.ndarray, c: np.ndarray) -> Array:
    """The X for which X = C + K X M, with K and M Hermitian."""
    if not k.any():  # nothing was dropped
        return np.broadcast_to(c, np.broadcast_shapes(k.shape, m.shape, c.shape)).copy()
    (kappa, u), (mu, v) = np.linalg.eigh(k), np.linalg.eigh(m)
    gaps = 1 - kappa[..., :, None] * mu[..., None, :]
    return (
        u
        @ (adjoint(u) @ c @ v / undefined_where(gaps <= resolution(gaps.dtype), gaps))
        @ adjoint(v)
    )


def _stein_rule(g: Array, x: Array, k: Array, m: Array, _c: Array) -> tuple[Array, ...]:
    by_c = stein(k, m, g)
    return by_c @ adjoint(x @ m), adjoint(k @ x) @ by_c, by_c


stein: Operation = stacked(
    _stein,
    vjp=_stein_rule,
    name="stein",
    core=(2, 2, 2),
    constraint=lambda k, m, c: ((k + adjoint(k)) / 2, (m + adjoint(m)) / 2, c),
)


def _truncated_inverse(a: Array, u: Array, s: Array, vh: Array, kept: Array) -> tuple[Array, Array]:
    """The pseudoinverse of a tall matrix, and the projector on the right vectors that it drops."""
    kept = kept[..., None, :]
    weights = np.where(kept, 1 / np.where(kept, s[..., None, :], 1), 0)
    return (adjoint(vh) * weights) @ adjoint(u), np.where(kept, 0, adjoint(vh)) @ vh


def _truncated_inverse_rule(
    g: Parts, out: tuple[Array, ...], a: Array, _u: Array, _s: Array, _vh: Array, _kept: Array
) -> Any:
    # The factors are passed only to save computing them again, so `a` accounts for them all.
    p, dropped = out
    by_p, by_dropped = or_zeros(g, out)
    size = magnitude(p)  # keeps the squares in range
    gram, lost = (p / size) @ adjoint(p / size), a @ dropped * size
    inside, outside = by_p @ adjoint(p), adjoint(by_p * size) @ gram
    pull = dropped @ (inside - by_dropped - adjoint(by_dropped)) + adjoint(lost) @ outside
    turn = stein(adjoint(lost) @ lost, gram, pull)
    for _ in range(2):  # the error of one projection grows with the condition number
        outside = outside - a @ (p @ outside)
    return (
        adjoint(p) @ (adjoint(turn) - inside) + (outside + lost @ turn @ gram) * size,
        None,
        None,
        None,
        None,
    )


truncated_inverse = stacked(
    _truncated_inverse,
    vjp=_truncated_inverse_rule,
    name="pinv",
    core=(2, 2, 1, 2, 1),
    constraint=lambda a: (a, *np.linalg.svd(a, full_matrices=False)),
)
as_for_reals(stein)
as_for_reals(truncated_inverse)


def _pseudoinverse(a: Array, rcond: ArrayLike) -> tuple[Any, Any, Any]:
    """The pseudoinverse, the singular values, and which of them count."""
    if a.shape[-2] < a.shape[-1]:
        p, s, kept = _pseudoinverse(a.mT, rcond)
        return p.mT, s, kept
    u, s, vh = svd(a, full_matrices=False)
    kept = s > as_array(rcond)[..., None] * s[..., :1]
    return truncated_inverse(a, u, s, vh, kept)[0], s, kept


@implements(np.linalg.pinv)
def _pinv(a: Array, rcond: Any = None, hermitian: bool = False, *, rtol: Any = _UNSET) -> Array:
    require_matrix(a, square=hermitian)
    if rcond is not None and rtol is not _UNSET:
        raise ValueError("pinv takes rcond or rtol, not both.")
    if rcond is None:
        rcond = 1e-15 if rtol is _UNSET else rtol
    if rcond is None:
        rcond = max(a.shape[-2:]) * np.finfo(a.dtype).eps
    return _pseudoinverse(mirrored(a) if hermitian else a, rcond)[0]


@implements(np.linalg.lstsq, arrays=2)
def _lstsq(a: Array, b: Array, rcond: ArrayLike | None = None) -> tuple[Array, ...]:
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise np.linalg.LinAlgError(f"lstsq: the shapes {a.shape} and {b.shape} do not match.")
    (m, n), eps = a.shape, np.finfo(np.float64).eps
    # NumPy refuses some types, and works on all others in double precision.
    dtype = np.linalg.solve(np.empty((0, 0), a.dtype), np.empty(0, b.dtype)).dtype
    a, b = (x.astype(np.promote_types(dtype, np.float64), copy=False) for x in (a, b))
    rcond = as_array(eps * max(m, n) if rcond is None else rcond)
    p, s, kept = _pseudoinverse(a, np.where((rcond > 0) & (rcond < 1), rcond, eps / 2))
    x = p @ b
    x = x + p @ (b - a @ x)  # zero but for rounding, which would leave too large a residual
    rank = np.sum(kept).astype(np.int32)
    if m > n and rank == n:
        errors = b - a @ x
        residuals = np.sum((errors * conjugate(errors)).real, axis=0).reshape(b.shape[1:] or 1)
    else:
        residuals = np.empty(0)
    residuals, s = (y.astype(real_dtype(dtype), copy=False) for y in (residuals, s))
    return x.astype(dtype, copy=False), residuals, rank, s
