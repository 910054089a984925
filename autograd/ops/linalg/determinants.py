"""The determinant. As a polynomial, it has every derivative at singular matrices too."""

from typing import Any

import numpy as np

from autograd.engine.operation import Operation
from autograd.engine.types import Array, Parts
from autograd.ops.complex_rules import as_for_reals, conjugate, holomorphic
from autograd.ops.dispatch import implements
from autograd.ops.families import stacked
from autograd.ops.linalg.matrices import adjoint, eye_like, undefined_where
from autograd.ops.linalg.solving import inv
from autograd.util.arrays import is_complex, or_zeros

SlogdetResult = type(np.linalg.slogdet(np.empty((0, 0))))


def _sums_of_others(x: np.ndarray) -> Array:
    """For each element, the sum of the rest of its row. Subtracting it would fail for -inf."""
    sums = np.zeros_like(x)
    sums[..., 1:] += np.cumsum(x[..., :-1], axis=-1)
    sums[..., :-1] += np.cumsum(x[..., :0:-1], axis=-1)[..., ::-1]
    return sums


def _diagonalized(a: np.ndarray) -> tuple[Any, Any, Any, Any]:
    """Conjugate U, log s and Vᵀ, and the determinant of U Vᴴ, or NaN if `a` is not finite."""
    finite = np.isfinite(a).all(axis=(-2, -1), keepdims=True)
    u, s, vh = np.linalg.svd(np.where(finite, a, 0).astype(np.promote_types(a.dtype, float)))
    sign = np.sign(np.linalg.det(u @ vh))[..., None, None]
    return conjugate(u), np.log(s), conjugate(vh), np.where(finite, sign, np.nan)


@np.errstate(all="ignore")
def _cofactors(a: np.ndarray) -> Array:
    # The errors of a nearly singular matrix's determinant and inverse cancel in their product.
    wide = a.astype(np.promote_types(a.dtype, float), copy=False)
    scale = np.linalg.det(wide)[..., None, None]
    regular = np.abs(scale) >= np.finfo(np.float64).tiny
    out = scale * np.linalg.inv(np.where(regular, wide, np.nan)).mT
    failed = ~np.isfinite(out).all(axis=(-2, -1))
    if failed.any():
        u, logs, vh, sign = _diagonalized(a[failed])
        out[failed] = sign * (u * np.exp(_sums_of_others(logs))[..., None, :]) @ vh
    return out.astype(a.dtype, copy=False)


@np.errstate(all="ignore")
def _cofactors_slope(a: np.ndarray, e: np.ndarray) -> Array:
    """The derivative of the cofactors along `e`. The formula with inverses would cancel."""
    u, logs, vh, sign = _diagonalized(a)
    diagonal = np.eye(a.shape[-1], dtype=bool)
    # The product of all singular values but the i-th and the j-th.
    others = np.exp(_sums_of_others(np.where(diagonal, 0, logs[..., None, :])))
    others = np.where(diagonal, 0, others)
    turned = u.mT @ e @ vh.mT
    slope = np.where(diagonal, others @ turned.diagonal(0, -2, -1)[..., None], -others * turned.mT)
    return (sign * (u @ slope @ vh)).astype(np.result_type(a, e), copy=False)


def _third_derivative(g: Array, _out: Array, a: Array, e: Array) -> Array:
    # The derivative along e is the sum of the determinants with one row taken from e.
    row = eye_like(a)[:, :, None] != 0
    a, e, g = (x[..., None, :, :] for x in (a, e, g))
    terms = cofactors_slope(np.where(row, e, a), np.where(row, 0, g))
    return np.sum(np.where(row, 0, terms), axis=-3)


cofactors_slope: Operation = stacked(
    _cofactors_slope,
    _third_derivative,
    lambda g, _out, a, _e: cofactors_slope(a, g),
    name="cofactors_slope",
    core=(2, 2),
)
cofactors = stacked(_cofactors, lambda g, _out, a: cofactors_slope(a, g), name="cofactors")
det = stacked(np.linalg.det, lambda g, _out, a: g[..., None, None] * cofactors(a), name="det")
for _op in cofactors_slope, cofactors, det:
    holomorphic(_op)


def inverse_or_nan(a: Array, singular: Array) -> Array:
    """One singular matrix does not stop the rest of its stack."""
    return inv(undefined_where(singular[..., None, None], a))


def _slogdet_rule(g: Parts, out: tuple[Array, ...], a: Array) -> Parts:
    by_log = g[1]
    if is_complex(a) and g[0] is not None:  # the sign turns with the logarithm's imaginary part
        by_log = or_zeros(g, out)[1] + 1j * (g[0] * conjugate(out[0])).imag
    if by_log is None:
        return [None]
    return [by_log[..., None, None] * adjoint(inverse_or_nan(a, out[0] == 0))]


slogdet = stacked(lambda a: tuple(np.linalg.slogdet(a)), vjp=_slogdet_rule, name="slogdet")
as_for_reals(slogdet)
implements(np.linalg.det)(lambda a: det(a))
implements(np.linalg.slogdet)(lambda a: SlogdetResult(*slogdet(a)))
