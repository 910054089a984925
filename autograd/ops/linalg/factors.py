"""The Cholesky and QR factorizations."""

from typing import Any

import numpy as np

from autograd.engine.operation import stop
from autograd.engine.traits import MaskRule
from autograd.engine.types import Array, Parts
from autograd.errors import unsupported
from autograd.ops.complex_rules import as_for_reals
from autograd.ops.dispatch import implements
from autograd.ops.families import stacked
from autograd.ops.linalg.matrices import (
    adjoint,
    eye_like,
    folded,
    mirrored,
    resolution,
    triangle,
    undefined_where,
)
from autograd.ops.linalg.solving import solve, substitute, triangular_inverse
from autograd.ops.linalg.spectra import kept_columns
from autograd.util.arrays import or_zeros

QRResult = type(np.linalg.qr(np.empty((0, 0))))


def _cholesky_rule(g: Array, out: Array, _a: Array, upper: bool) -> Array:
    factor, g = (adjoint(out), adjoint(g)) if upper else (out, g)
    middle = mirrored(adjoint(factor) @ triangle(g, lower=True)) / 2
    inverse = triangular_inverse(factor)
    return folded(adjoint(inverse) @ middle @ inverse, lower=not upper)


cholesky = as_for_reals(stacked(np.linalg.cholesky, _cholesky_rule, name="cholesky"))


@implements(np.linalg.cholesky)
def _cholesky(a: Array, /, *, upper: bool = False) -> Array:
    return cholesky(a, upper=bool(upper))


def _through_complement(q: Array, g: Array, mask: Array | None) -> Array:
    """The cotangent that the further columns of a complete Q give to its first columns, `q`.

    With E the first columns of the identity, Householder's reflections make the further ones
    [0; I] + (q - E) Z, where Z = (q - E)[:n]⁻ᴴ q[n:]ᴴ.
    """
    m, n = q.shape[-2:]
    moved = q - np.eye(m, n, dtype=q.dtype)
    # Where a column needed no reflection, the further columns jump.
    jumps = (np.linalg.matrix_rank(moved[..., :n, :], resolution(q.dtype)) < n)[..., None, None]
    top = np.where(jumps, eye_like(q), moved[..., :n, :])
    g = np.where(kept_columns(mask), undefined_where(jumps, g), 0)
    z, h = solve(adjoint(top), adjoint(q[..., n:, :])), solve(top, adjoint(moved) @ g)
    return g @ adjoint(z) + np.concatenate([-(z @ adjoint(h)), adjoint(h)], axis=-2)


def _qr_rule(g: Parts, out: Parts, _a: Array, masks: Any, wanted: Parts, mode: str) -> Any:
    m, n = _a.shape[-2:]
    k = min(m, n)
    by_q, by_r = or_zeros(g, out)
    q, r = out[0][..., :k], out[1][..., :k, :k]
    if out[0].shape[-1] > k:
        further = by_q[..., k:], None if masks[0] is None else masks[0][..., k:]
        by_q = by_q[..., :k] + (0 if g[0] is None else _through_complement(q, *further))
    if n > k:  # the further columns of R are Qᴴ times those of A
        by_q = by_q + q @ (out[1][..., k:] @ adjoint(by_r[..., k:]))

    turned = adjoint(q) @ by_q
    inner = mirrored(r @ adjoint(triangle(by_r[..., :k, :k], lower=False)) - adjoint(turned))
    sizes = np.abs(stop(r))
    dependent = sizes <= resolution(r.dtype) * np.max(sizes, axis=-2, keepdims=True, initial=0)
    r = undefined_where(dependent & (eye_like(r) != 0), r)
    by_a = adjoint(substitute(r, adjoint(by_q + q @ inner), lower=False))
    return [np.concatenate([by_a, q @ by_r[..., k:]], axis=-1) if n > k else by_a], None


qr = stacked(
    lambda a, mode: tuple(np.linalg.qr(a, mode)),
    vjp=_qr_rule,
    name="qr",
    mask_rule=MaskRule.DELEGATES,
)
as_for_reals(qr)


@implements(np.linalg.qr)
def _qr(a: Array, mode: str = "reduced") -> Any:
    if mode in ("raw", "full", "f", "economic", "e"):
        raise unsupported(f"np.linalg.qr with mode={mode!r}")
    return qr(a, mode="reduced")[1] if mode == "r" else QRResult(*qr(a, mode=mode))
