"""Piecewise-linear interpolation, and polynomials."""

import operator
from typing import Any

import numpy as np

from autograd.core.value import Value
from autograd.engine.types import Array, Function, Operand
from autograd.ops.dispatch import as_array, implements
from autograd.ops.elementwise.arithmetic import complex_of
from autograd.ops.families import elementwise
from autograd.ops.indexing.primitives import getitem
from autograd.util.arrays import as_float64, is_complex


def _lerp(low: Array, high: Array, t: Array) -> Array:
    """The point a fraction `t` of the way from `low` to `high`. It is exact at both ends."""
    with np.errstate(all="ignore"):
        gap = high - low
        out = np.where(t < 0.5, low + gap * t, high - gap * (1 - t))
        # An end may be infinite, or the two too far apart. A trace must cover that too.
        if isinstance(gap, Value) or not np.isfinite(gap).all():
            mixed = np.where(t == 1, 0, low * (1 - t)) + np.where(t == 0, 0, high * t)
            out = np.where(np.isfinite(gap), out, mixed)
    return out[()]


lerp = elementwise(
    _lerp,
    lambda g, _out, _low, _high, t: g * (1 - t),
    lambda g, _out, _low, _high, t: g * t,
    lambda g, _out, low, high, _t: g * (high - low),
    name="lerp",
)


def between(pick: Function, lower: Array, upper: Array, t: Array) -> Array:
    """Interpolate between the two values that `pick` finds at two positions."""
    if not isinstance(t, Value):  # no slope is needed, so an end without weight can be discarded
        lower, upper = np.where(t == 1, upper, lower), np.where(t == 0, lower, upper)
    return lerp(*pick(lower, upper), t)


def clamp(x: Array, low: Operand, high: Operand) -> Array:
    """`x` within bounds. Unlike in `np.clip`, one that is on a bound keeps its whole derivative."""
    return np.where(x < low, low, np.where(x > high, high, x))


@implements(np.interp, arrays=3)
def _interp(
    x: Array, xp: Array, fp: Array, left: Any = None, right: Any = None, period: Any = None
) -> Array:
    if is_complex(fp):
        tables = fp, left, right
        real, imag = ([y if y is None else part(y) for y in tables] for part in (np.real, np.imag))
        return complex_of(_interp(x, xp, *real, period), _interp(x, xp, *imag, period))
    x, xp, fp = as_float64(x, "x"), as_float64(xp, "xp"), as_float64(fp, "fp")
    if not x.size and xp.shape == fp.shape == (0,):  # some versions of NumPy refuse this
        return np.interp(np.empty(x.shape), [], [], period=period) + x
    if xp.ndim != 1 or xp.shape != fp.shape or not xp.size:
        raise ValueError(
            f"xp and fp must be vectors of one length, and not empty, but have shapes {xp.shape} "
            f"and {fp.shape}."
        )
    if period is not None:
        x, xp, fp = _one_period(x, xp, fp, _number("period", period))
        left = right = None
    last = len(xp) - 1
    lower = clamp(np.searchsorted(xp, x, "right") - 1, 0, max(last - 1, 0))
    upper = lower + min(last, 1)
    start, end = getitem(xp, lower), getitem(xp, upper)
    with np.errstate(all="ignore"):
        # A piece of no width, or one that comes from -∞, has the value of its end.
        t = np.where((start == end) | (start == -np.inf), 1.0, (x - start) / (end - start))
    inside = between(lambda *ends: [getitem(fp, at) for at in ends], lower, upper, t)
    left = fp[0] if left is None else _number("left", left)
    right = fp[-1] if right is None else _number("right", right)
    return np.where(x < xp[0], left, np.where(x > xp[-1], right, inside))[()]


def _number(name: str, given: Operand) -> Array:
    if np.ndim(given):
        raise TypeError(f"{name} must be a scalar, but has shape {np.shape(given)}.")
    return as_float64(as_array(given), name)


def _one_period(x: Array, xp: Array, fp: Array, period: Array) -> tuple[Any, Any, Any]:
    """The points within [0, period), and the table with one more knot beyond either end."""
    if period == 0:
        raise ValueError("period must not be zero.")
    period = abs(period)
    xp = xp % period
    order = np.argsort(xp)
    xp, fp = getitem(xp, order), getitem(fp, order)
    xp = np.concatenate([xp[-1:] - period, xp, xp[:1] + period])
    return x % period, xp, np.concatenate([fp[-1:], fp, fp[:1]])


@implements(np.polyval, arrays=2)
def _polyval(p: Array, x: Array) -> Array:
    if not len(p):
        return np.zeros(x.shape, x.dtype)
    shape = np.broadcast_shapes(p.shape[1:], x.shape)
    y = np.broadcast_to(p[0].astype(np.result_type(p, x)), shape)[()]
    for coefficient in p[1:]:
        y = y * x + coefficient
    return y


@implements(np.vander)
def _vander(x: Array, N: int | None = None, increasing: bool = False) -> Array:
    count = x.size if N is None else operator.index(N)
    if x.ndim != 1 or count < 0:
        raise ValueError(f"np.vander takes a vector and N ≥ 0, not shape {x.shape} and N={count}.")
    # Products, unlike powers, have every derivative at zero.
    powers = [np.ones((len(x), 1), np.promote_types(x.dtype, int))]
    for _ in range(count - 1):
        powers.append(powers[-1] * x[:, None])
    return np.concatenate(powers if increasing else powers[::-1], 1)[:, :count]
