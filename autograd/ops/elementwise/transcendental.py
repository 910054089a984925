"""Exponentials, logarithms and angles. No rule overflows or cancels sooner than its result."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from autograd.core.value import Value
from autograd.engine.operation import Operation
from autograd.engine.traits import MaskRule
from autograd.engine.types import Array, Operand
from autograd.ops.dispatch import floating, implements
from autograd.ops.elementwise.arithmetic import ufunc
from autograd.ops.families import elementwise
from autograd.util.purity import pure

LN2, LN10 = math.log(2), math.log(10)


# Exponentials and logarithms


def exp_neg_abs(x: Operand) -> Array:
    """exp(-|x|), on one smooth side of the kink at 0, so that what is made of it can be smooth."""
    return np.exp(np.where(x < 0, x, -x) if isinstance(x, Value) else -np.abs(x))


def logistic_rule(g: Array, _out: Array, x: Array) -> Array:
    small = exp_neg_abs(x)  # out * (1 - out) would round to zero
    return g * (small / (1 + small) ** 2)


logistic = elementwise(
    np.errstate(over="ignore")(lambda x: 1 / (1 + np.exp(-x))), logistic_rule, name="sigmoid"
)


@pure
def sigmoid(x: ArrayLike) -> Array:
    """1 / (1 + exp(-x)), whose derivatives of every order keep their digits in both tails.

    >>> ag.sigmoid([-1000, 0, 1000])
    array([0. , 0.5, 1. ])
    """
    return logistic.apply(floating(x))


def safe_difference(x: Any, y: Operand) -> Any:
    """x - y, except that equal infinities tie."""
    if any(type(z) in (int, float) and math.isfinite(z) for z in (x, y)):
        return x - y
    return np.where(np.isinf(x) & np.isinf(y) & (x == y), 0, x - y)


ufunc(np.exp, lambda g, out, _x: g * out)
ufunc(np.exp2, lambda g, out, _x: g * (out * LN2))
ufunc(np.expm1, lambda g, _out, x: g * np.exp(x))  # out + 1 would round to zero
ufunc(np.log, lambda g, _out, x: g / x)
ufunc(np.log2, lambda g, _out, x: g / LN2 / x)
ufunc(np.log10, lambda g, _out, x: g / LN10 / x)
ufunc(np.log1p, lambda g, _out, x: g / (1 + x))
ufunc(
    np.logaddexp,
    lambda g, _out, x, y: g * logistic(safe_difference(x, y)),
    lambda g, _out, x, y: g * logistic(safe_difference(y, x)),
)
ufunc(
    np.logaddexp2,
    lambda g, _out, x, y: g * logistic(LN2 * safe_difference(x, y)),
    lambda g, _out, x, y: g * logistic(LN2 * safe_difference(y, x)),
)


# Right triangles


def _cosine(x: Operand, y: Operand, length: Array) -> Array:
    ratio = x / np.where(length == 0, 1, length)
    return np.where(np.isinf(x) & np.isfinite(y), np.sign(x, dtype=length.dtype), ratio)[()]


# x / hypot(x, y). At the origin it is 0 and its slope is NaN. `length` is passed only to save
# computing it again.
cosine: Operation = elementwise(
    _cosine,
    lambda g, _out, x, y, length: g * cosine(y, x, length) ** 2 / length,
    lambda g, out, x, y, length: -g * out * cosine(y, x, length) / length,
    name="hypot_slope",
    constraint=lambda x, y: (x, y, np.hypot(x, y)),
)


def _angle_slope(g: Array, x: Operand, y: Operand) -> Array:
    """g x / (x² + y²), without the squares."""
    length = np.hypot(x, y)
    return g * cosine(x, y, length) / length


def _arctan_rule(g: Array, _out: Array, x: Array) -> Array:
    is_large = np.abs(x) > 1
    small = np.where(is_large, 1 / x, x)
    return np.where(is_large, g * small * small, g) / (1 + small * small)


ufunc(
    np.hypot,
    lambda g, out, x, y: g * cosine(x, y, out),
    lambda g, out, x, y: g * cosine(y, x, out),
)
ufunc(np.arctan, _arctan_rule)
ufunc(
    np.arctan2,
    lambda g, _out, y, x: _angle_slope(g, x, y),
    lambda g, _out, y, x: _angle_slope(-g, y, x),
)


# Circular and hyperbolic functions


def _one_minus_square(x: Array) -> Array:
    # The first form cancels near ±1, and the slope of the second near 0.
    return np.where(np.abs(x) < 0.5, 1 - x * x, (1 - x) * (1 + x))


ufunc(np.sin, lambda g, _out, x: g * np.cos(x))
ufunc(np.cos, lambda g, _out, x: -g * np.sin(x))
ufunc(np.tan, lambda g, out, _x: g * (1 + out * out))
ufunc(np.sinh, lambda g, _out, x: g * np.cosh(x))
ufunc(np.cosh, lambda g, _out, x: g * np.sinh(x))
ufunc(np.arcsin, lambda g, _out, x: g / np.sqrt(_one_minus_square(x)))
ufunc(np.arccos, lambda g, _out, x: -g / np.sqrt(_one_minus_square(x)))
ufunc(np.arctanh, lambda g, _out, x: g / _one_minus_square(x))
ufunc(np.arcsinh, lambda g, _out, x: g / np.hypot(x, 1))
ufunc(np.arccosh, lambda g, _out, x: g / np.sqrt(x - 1) / np.sqrt(x + 1))

for _to_radians in (np.deg2rad, np.radians):
    ufunc(_to_radians, lambda g, _out, _x: g * (math.pi / 180), mask_rule=MaskRule.PASSES)
for _to_degrees in (np.rad2deg, np.degrees):
    ufunc(_to_degrees, lambda g, _out, _x: g * (180 / math.pi), mask_rule=MaskRule.PASSES)


def _sinc_derivative(x: np.ndarray, order: int) -> Array:
    if not order:
        return np.sinc(x)
    t = np.pi * np.asarray(x, np.float64)
    sine, cos = np.sin(t), np.cos(t)
    result = sine / t
    for n in range(1, order + 1):  # Leibniz's rule on t · f(t) = sin(t)
        sine, cos = cos, -sine
        result = (sine - n * result) / t
    # That cancels near zero, where Taylor's series takes over.
    result, near = np.asarray(result), np.abs(t) < max(1, order / 2)
    first = (order + 1) // 2
    terms = [
        (-1) ** k / ((2 * k + 1) * math.factorial(2 * k - order))
        for k in range(first, first + order + 10)
    ]
    result[near] = t[near] ** (order % 2) * np.polyval(terms[::-1], t[near] ** 2)
    return (np.pi**order * result).astype(x.dtype)[()]


sinc: Operation = elementwise(
    _sinc_derivative, lambda g, _out, x, order: g * sinc(x, order=order + 1), name="sinc"
)
implements(np.sinc)(lambda x: sinc(x, order=0))


# The hyperbolic tangent, whose slope the compiler knows too


def tanh_tail(dtype: np.dtype) -> float:
    """Below this, 1 - tanh² has lost too many digits to stand for tanh's slope."""
    return 1e-5 if dtype.itemsize >= 8 else 1e-2


def _tanh_slope(x: np.ndarray, tanh: np.ndarray) -> Array:
    square = tanh * tanh
    slope = np.subtract(1, square, square if square.ndim else None)
    in_tail = slope < tanh_tail(slope.dtype)
    if not slope.ndim:
        return np.cosh(x) ** -2 if in_tail else slope
    if np.count_nonzero(in_tail):
        slope[in_tail] = np.cosh(x[in_tail]) ** -2
    return slope


# `tanh` is passed only to save computing it again, so the first rule accounts for both arguments.
tanh_slope = elementwise(
    _tanh_slope,
    lambda g, out, _x, tanh: g * (-2 * tanh * out),
    name="tanh_slope",
    constraint=lambda x: (x, np.tanh(x)),
)

ufunc(np.tanh, lambda g, out, x: g * tanh_slope(x, out))
