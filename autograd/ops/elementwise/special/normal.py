"""The error function and the normal distribution."""

import functools
import math

import numpy as np

from autograd.engine.operation import Operation
from autograd.engine.types import Array
from autograd.ops.complex_rules import holomorphic
from autograd.ops.elementwise.arithmetic import promoted
from autograd.ops.elementwise.special.registering import from_scipy, special
from autograd.ops.families import elementwise

ROOT_PI, ROOT_2, ROOT_2PI = math.sqrt(math.pi), math.sqrt(2), math.sqrt(2 * math.pi)

# The slope of density / ndtr far to the left, as an asymptotic series in 1 / x², highest first.
_LEFT_TAIL = (1435330, -89782, 6354, -518, 50, -6, 1, -1)


def _log_ndtr_curvature(g: Array, out: Array, x: Array) -> Array:
    in_tail = x < (-20 if x.dtype.itemsize >= 8 else -8)  # where x + out cancels
    inverse_square = np.where(in_tail, x, 1) ** -2
    series = functools.reduce(lambda total, term: total * inverse_square + term, _LEFT_TAIL)
    return g * np.where(in_tail, series, -out * (x + out))


log_ndtr_slope = elementwise(
    lambda x: 2 / ROOT_2PI / from_scipy("erfcx")(-x / ROOT_2),
    _log_ndtr_curvature,
    name="log_ndtr_slope",
)

special("erf", lambda g, _out, x: g * (2 / ROOT_PI * np.exp(-x * x)))
special("erfc", lambda g, _out, x: g * (-2 / ROOT_PI * np.exp(-x * x)))
special("erfinv", lambda g, out, _x: g * (ROOT_PI / 2 * np.exp(out * out)))
special("ndtr", lambda g, _out, x: g * (np.exp(-0.5 * x * x) / ROOT_2PI))
special("ndtri", lambda g, out, _x: g * (ROOT_2PI * np.exp(0.5 * out * out)))
special("log_ndtr", lambda g, _out, x: g * log_ndtr_slope(x))
special("erfcinv", lambda g, out, _x: g * (-ROOT_PI / 2 * np.exp(out * out)))


# The scaled error function


def _erfcx_derivative(x: np.ndarray, order: int) -> Array:
    """By the recurrence, and where that cancels, by the asymptotic series."""
    dtype, x = x.dtype, np.asarray(x, np.promote_types(x.dtype, np.float64))
    is_far = (np.abs(x) > 7) & (x.real >= 0)
    near, inverse = np.where(is_far, 0, x), 1 / x[is_far]
    lower = from_scipy("erfcx")(near)
    found = 2 * near * lower - 2 / ROOT_PI
    for n in range(1, order):
        lower, found = found, 2 * near * found + 2 * n * lower
    found = np.asarray(found)
    if inverse.size:
        total = term = math.factorial(order) / ROOT_PI * inverse * (-inverse) ** order
        for k in range(1, 40):
            term = term * inverse**2 * (-(2 * k + order) * (2 * k + order - 1) / (4 * k))
            total = total + term
        found[is_far] = total
    return found.astype(dtype)[()]


erfcx_derivative: Operation = elementwise(
    _erfcx_derivative,
    lambda g, _out, x, order: g * erfcx_derivative(x, order=order + 1),
    name="erfcx_derivative",
)
holomorphic(erfcx_derivative)
holomorphic(special("erfcx", lambda g, _out, x: g * erfcx_derivative(promoted(x, g), order=1)))
holomorphic(
    special("wofz", lambda g, _out, z: g * (-1j * erfcx_derivative(-1j * promoted(z, g), order=1)))
)
