"""Operations on each element alone. The sweep undoes broadcasting, so no rule here does."""

import math
import operator
from typing import Any

import numpy as np

from autograd.core.primitive import Rule
from autograd.core.value import Value
from autograd.engine.operation import Operation
from autograd.engine.traits import MaskRule
from autograd.engine.types import Array, Operand
from autograd.ops.dispatch import FUNCTIONS, as_array, implements
from autograd.ops.families import elementwise
from autograd.util.arrays import is_inexact


def ufunc(
    function: np.ufunc, *rules: Rule, mask_rule: MaskRule = MaskRule.SCALES, fast: Any = None
) -> None:
    """Register a ufunc. `fast` is the operator for it, which is far quicker on scalars."""
    op = elementwise(fast or function, *rules, name=function.__name__, mask_rule=mask_rule)
    FUNCTIONS[function] = op.apply


def zero_rule(*_: object) -> None:
    """The rule of a piecewise-constant function."""


def pass_rule(g: Array, _out: Array, _x: Operand, _y: Operand = 0) -> Array:
    return g


def promoted(x: Operand, like: Array) -> Array:
    """An argument in the precision of the result, for a rule that computes with it alone."""
    return as_array(x).astype(like.dtype, copy=False)


# Arithmetic

_FIXED_NUMBERS = (bool, int, float, np.float64)


def _power(x: Any, y: Any) -> Any:
    """NumPy calls `pow` for each element, unless the exponent is 2. Products are within 3 ulp."""
    is_small = type(y) in (int, float) and y in (3, 4, 5, 6)
    if not (is_small and type(x) is np.ndarray and x.ndim and x.dtype.char in "fd"):
        return x**y
    square = x * x
    half = square if y < 6 else square * x
    return square * x if y == 3 else half * half * x if y == 5 else half * half


def _power_by_base(g: Array, _out: Array, x: Any, y: Any) -> Array | None:
    if type(y) in (*_FIXED_NUMBERS, complex):
        if y in (0, 1):
            return g if y else None
        return g * (y * (x if y == 2 else _power(x, y - 1)))
    # x ** 0 is flat where y * x ** (y - 1) would be 0 × ∞. Elsewhere that has a slope along y.
    is_flat = (y == 0) & (x == 0) if isinstance(y, Value) and is_inexact(y) else y == 0
    y = y.astype(g.dtype)
    return g * (y * x ** np.where(is_flat, 1, y - 1))


def _power_by_exponent(g: Array, out: Array, x: Any, y: Operand) -> Array:
    if type(x) in _FIXED_NUMBERS and 0 < x < math.inf:
        return g * (out * math.log(x))
    return g * power_log(promoted(x, g), promoted(y, g), out, logs=1)


def _power_log_by_base(g: Array, _out: Array, x: Array, y: Array, _power: Array, logs: int) -> Any:
    lower = x ** (y - 1)
    fewer = lower if logs == 1 else power_log(x, y - 1, lower, logs=logs - 1)
    return g * (y * power_log(x, y - 1, lower, logs=logs) + logs * fewer)


# x ** y * log(x) ** logs, with its limit where the power vanishes. `power` is x ** y, passed only
# to save computing it again.
power_log: Operation = elementwise(
    lambda x, y, power, logs: power * np.log(np.where((power == 0) & (x >= 0), 1, x)) ** logs,
    _power_log_by_base,
    lambda g, _out, x, y, power, logs: g * power_log(x, y, power, logs=logs + 1),
    name="power_log",
    constraint=lambda x, y: (x, y, x**y),
)


def _float_power(x: Operand, y: Operand) -> Array:
    x, y = as_array(x), as_array(y)
    dtype = np.result_type(x.dtype, y.dtype, np.float64)
    return x.astype(dtype, copy=False) ** y.astype(dtype, copy=False)


ufunc(np.add, pass_rule, pass_rule, mask_rule=MaskRule.PASSES, fast=operator.add)
ufunc(
    np.subtract, pass_rule, lambda g, _out, _x, _y: -g, mask_rule=MaskRule.PASSES, fast=operator.sub
)
ufunc(np.multiply, lambda g, _out, _x, y: g * y, lambda g, _out, x, _y: g * x, fast=operator.mul)
ufunc(
    np.divide,
    lambda g, _out, _x, y: g / y,
    lambda g, out, _x, y: -(g / y) * out,  # y * y could overflow
    fast=operator.truediv,
)
ufunc(np.power, _power_by_base, _power_by_exponent, fast=_power)
ufunc(np.negative, lambda g, _out, _x: -g, mask_rule=MaskRule.PASSES, fast=operator.neg)
ufunc(np.positive, pass_rule, mask_rule=MaskRule.PASSES, fast=operator.pos)
ufunc(np.absolute, lambda g, _out, x: g * np.sign(x), fast=operator.abs)
ufunc(np.fabs, lambda g, _out, x: g * np.sign(x))
ufunc(np.copysign, lambda g, out, x, _y: g * (np.sign(x) * np.sign(out)), zero_rule)
ufunc(np.conjugate, pass_rule, mask_rule=MaskRule.PASSES)
ufunc(np.reciprocal, lambda g, out, _x: -g * out * out)
ufunc(np.cbrt, lambda g, out, _x: g / (3 * out * out))
ufunc(np.square, lambda g, _out, x: g * (2 * x))
ufunc(np.sqrt, lambda g, out, _x: g / (2 * out))
ufunc(np.remainder, pass_rule, lambda g, _out, x, y: -g * (x // y), fast=operator.mod)
# x / y may round up to a whole number that fmod did not reach.
ufunc(np.fmod, pass_rule, lambda g, out, x, y: -g * np.rint((x - out) / y))
FUNCTIONS[np.float_power] = _float_power
FUNCTIONS[np.divmod] = lambda x, y: (FUNCTIONS[np.floor_divide](x, y), FUNCTIONS[np.mod](x, y))


def _complex_of(x: Any, y: Any) -> Array:
    z = np.empty(np.broadcast_shapes(np.shape(x), np.shape(y)), np.result_type(x, y, 1j))
    z.real, z.imag = x, y
    return z[()]


# x + 1j * y, in which an infinite part does not spoil the other.
complex_of = elementwise(
    _complex_of,
    lambda g, _out, _x, _y: g.real,
    lambda g, _out, _x, _y: g.imag,
    name="complex",
    mask_rule=MaskRule.PASSES,
)


# Steps, tests and integers

for _step in (np.sign, np.floor, np.ceil, np.rint, np.trunc, np.spacing):
    ufunc(_step, zero_rule)
ufunc(np.floor_divide, zero_rule, zero_rule, fast=operator.floordiv)

for _test in (
    *(np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal),
    *(np.logical_and, np.logical_or, np.logical_xor, np.logical_not),
    *(np.isnan, np.isinf, np.isfinite, np.signbit),
    *(np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.invert, np.left_shift, np.right_shift),
    *(np.gcd, np.lcm, np.bitwise_count),
):
    ufunc(_test)

rounded = elementwise(np.round, lambda g, _out, _x, decimals: None, name="round")


@implements(np.round, np.around)
def _round(a: Array, decimals: int = 0) -> Array:
    return rounded(a, decimals=operator.index(decimals))


# The parts of a floating-point number

fraction = elementwise(
    lambda x: np.modf(x)[0], pass_rule, name="fraction", mask_rule=MaskRule.PASSES
)
exponent = elementwise(lambda x: np.frexp(x)[1], name="exponent")


def _modf(x: Operand) -> tuple[Any, Any]:
    part = fraction(x)
    return part, np.trunc(promoted(x, part))


def _frexp(x: Operand) -> tuple[Any, Any]:
    power = exponent(x)
    return np.ldexp(x, -power), power


ufunc(np.ldexp, lambda g, _out, _x, power: np.ldexp(g, power))
ufunc(np.nextafter, pass_rule, zero_rule, mask_rule=MaskRule.PASSES)
FUNCTIONS[np.modf] = _modf
FUNCTIONS[np.frexp] = _frexp
