"""`scipy.special`. Its ufuncs take Values as they are, so only its other functions are here."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, xlogy

from autograd.engine.types import Array, Axis
from autograd.errors import unsupported
from autograd.ops.dispatch import as_array, floating
from autograd.ops.elementwise.special.gamma import polygamma_of
from autograd.ops.reductions import softmax as ours
from autograd.ops.replacements import others_from, replaces
from autograd.util.arrays import is_complex

__getattr__ = others_from("scipy.special")


@replaces("scipy.special")
def softmax(x: ArrayLike, axis: Axis = None) -> Array:
    return ours.softmax(x, axis)


@replaces("scipy.special")
def log_softmax(x: ArrayLike, axis: Axis = None) -> Array:
    return ours.log_softmax(x, axis)


@replaces("scipy.special")
def logsumexp(
    a: ArrayLike,
    axis: Axis = None,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> Any:
    x, weights = floating(a), floating(1 if b is None else b)
    if is_complex(x) or is_complex(weights):
        raise unsupported("logsumexp of complex numbers")
    if b is None and not return_sign:
        return ours.logsumexp(np.atleast_1d(x), axis, keepdims)
    if b is None or type(b) in (int, float):  # a Python number has no precision of its own
        weights = weights.astype(x.dtype)
    elif type(a) in (int, float):
        x = x.astype(weights.dtype)
    x = np.atleast_1d(x).astype(np.result_type(x.dtype, weights.dtype))
    x, weights = np.broadcast_arrays(x, weights)
    log, sign = _weighted_logsumexp(x, weights, axis, keepdims)
    return (log, sign) if return_sign else log * np.where(sign < 0, np.nan, 1).astype(log.dtype)


def _weighted_logsumexp(x: Array, b: Array, axis: Axis, keepdims: bool) -> tuple[Array, Array]:
    peak = np.max(np.where(b == 0, -np.inf, x), axis=axis, keepdims=True, initial=-np.inf)
    peak = np.where(np.isfinite(peak), peak, 0)
    # A term of weight zero is zero even if it overflows, but its slope along b is then infinite.
    overflows = (b == 0) & ~(x - peak < math.log(np.finfo(x.dtype).max))
    terms = b * np.exp(np.where(overflows, 0, x - peak))
    terms = np.where(overflows, xlogy(b, b.dtype.type(np.inf)), terms)
    total = np.sum(terms, axis=axis, keepdims=keepdims)
    empty = total == 0
    log = np.log(np.abs(total) + empty) + np.where(empty, -np.inf, peak.reshape(total.shape))
    return log, np.sign(total)


@replaces("scipy.special")
def polygamma(n: ArrayLike, x: ArrayLike) -> Array:
    return polygamma_of(as_array(n), floating(x))


@replaces("scipy.special")
def multigammaln(a: ArrayLike, d: int) -> Array:
    if np.ndim(d) or d != int(d):
        raise ValueError("d should be a positive integer (dimension)")
    x, d = floating(a), int(d)
    x = x * np.where(x > (d - 1) / 2, 1, np.nan).astype(x.dtype)
    terms = gammaln(x[..., None] - np.arange(d, dtype=x.dtype) / 2)
    return np.sum(terms, axis=-1) + d * (d - 1) / 4 * np.log(np.pi)
