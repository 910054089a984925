"""The ufuncs of scipy.special that statistics uses. SciPy is not imported until one is called."""

import functools
import importlib
import math

import numpy as np

from autograd.core.primitive import Rule
from autograd.engine.operation import Operation
from autograd.engine.types import Array, Operand
from autograd.ops.dispatch import SPECIAL, implements
from autograd.ops.elementwise.arithmetic import promoted
from autograd.ops.elementwise.transcendental import logistic, logistic_rule
from autograd.ops.families import elementwise
from autograd.util.arrays import float_dtype

ROOT_PI, ROOT_2, ROOT_2PI = math.sqrt(math.pi), math.sqrt(2), math.sqrt(2 * math.pi)


@functools.cache
def _scipy(name: str) -> np.ufunc:
    return getattr(importlib.import_module("scipy.special"), name)


def special(name: str, *rules: Rule) -> Operation:
    op = elementwise(lambda *args: _scipy(name)(*args), *rules, name=name)
    SPECIAL[name] = op.apply
    return op


# The logistic function


special("expit", logistic_rule)
special("logit", lambda g, _out, x: g / (x * (1 - x)))
special("log_expit", lambda g, _out, x: g * logistic(-x))


# The normal distribution

# The slope of density / ndtr far to the left, as an asymptotic series in 1 / x², highest first.
_LEFT_TAIL = (1435330, -89782, 6354, -518, 50, -6, 1, -1)


def _log_ndtr_curvature(g: Array, out: Array, x: Array) -> Array:
    in_tail = x < (-20 if x.dtype.itemsize >= 8 else -8)  # where x + out cancels
    inverse_square = np.where(in_tail, x, 1) ** -2
    series = functools.reduce(lambda total, term: total * inverse_square + term, _LEFT_TAIL)
    return g * np.where(in_tail, series, -out * (x + out))


log_ndtr_slope = elementwise(
    lambda x: 2 / ROOT_2PI / _scipy("erfcx")(-x / ROOT_2),
    _log_ndtr_curvature,
    name="log_ndtr_slope",
)

special("erf", lambda g, _out, x: g * (2 / ROOT_PI * np.exp(-x * x)))
special("erfc", lambda g, _out, x: g * (-2 / ROOT_PI * np.exp(-x * x)))
special("erfinv", lambda g, out, _x: g * (ROOT_PI / 2 * np.exp(out * out)))
special("ndtr", lambda g, _out, x: g * (np.exp(-0.5 * x * x) / ROOT_2PI))
special("ndtri", lambda g, out, _x: g * (ROOT_2PI * np.exp(0.5 * out * out)))
special("log_ndtr", lambda g, _out, x: g * log_ndtr_slope(x))


# Gamma and beta


def _polygamma(x: np.ndarray, order: int) -> Array:
    if not order:
        return _scipy("psi")(x)
    scale = (-1) ** (order + 1) * math.factorial(order)
    return (scale * _scipy("zeta")(order + 1, np.asarray(x, np.float64))).astype(x.dtype)


def _polygamma_drop(a: np.ndarray, b: np.ndarray, order: int) -> Array:
    dtype = a.dtype
    a, b = np.broadcast_arrays(a.astype(np.float64), b.astype(np.float64))
    drop = np.asarray(_polygamma(a, order) - _polygamma(a + b, order))
    # A short step cancels, so there the next derivative is integrated, by Gauss's two points.
    short = np.abs(b) < 1e-3 * a
    a, b = a[short], b[short]
    slopes = [_polygamma(a + b * (0.5 + side / math.sqrt(12)), order + 1) for side in (-1, 1)]
    drop[short] = -b * (slopes[0] + slopes[1]) / 2
    return drop.astype(dtype)[()]


polygamma: Operation = elementwise(
    _polygamma, lambda g, _out, x, order: g * polygamma(x, order=order + 1), name="polygamma"
)
# polygamma(a) - polygamma(a + b)
polygamma_drop: Operation = elementwise(
    _polygamma_drop,
    lambda g, _out, a, b, order: g * polygamma_drop(a, b, order=order + 1),
    lambda g, _out, a, b, order: -g * polygamma(a + b, order=order + 1),
    name="polygamma_drop",
)


def _betaln_slope(g: Array, a: Operand, b: Operand) -> Array:
    return polygamma_drop(promoted(a, g), promoted(b, g), order=0)


digamma = special("psi", lambda g, _out, x: g * polygamma(x, order=1))
special("gamma", lambda g, out, x: g * (out * digamma(x)))
special("gammaln", lambda g, _out, x: g * digamma(x))
special(
    "beta",
    lambda g, out, a, b: g * (out * _betaln_slope(g, a, b)),
    lambda g, out, a, b: g * (out * _betaln_slope(g, b, a)),
)
special(
    "betaln",
    lambda g, _out, a, b: g * _betaln_slope(g, a, b),
    lambda g, _out, a, b: g * _betaln_slope(g, b, a),
)


# Entropies


def _quotient(x: Operand, y: Operand, order: int = 1) -> Operand:
    """x / y ** order, except that 0 / 0 is 0: with x = 0, x log y is flat along y."""
    y = np.where((x == 0) & (y == 0), 1, y)
    for _ in range(order):
        x = x / y
    return x


quotient: Operation = elementwise(
    _quotient,
    lambda g, _out, _x, y, order=1: g / y**order,
    lambda g, _out, x, y, order=1: -order * g * quotient(x, y, order=order + 1),
    name="xlogy_slope",
)

special(
    "xlogy",
    lambda g, _out, _x, y: g * np.log(promoted(y, g)),
    lambda g, _out, x, y: g * quotient(x, promoted(y, g)),
)
special(
    "xlog1py",
    lambda g, _out, _x, y: g * np.log1p(promoted(y, g)),
    lambda g, _out, x, y: g * quotient(x, 1 + promoted(y, g)),
)
special("entr", lambda g, _out, x: -g * (1 + np.log(x)))
special(
    "rel_entr",
    lambda g, _out, x, y: g * (1 + (np.log(promoted(x, g)) - np.log(promoted(y, g)))),
    lambda g, _out, x, y: -g * quotient(x, promoted(y, g)),
)


# Bessel functions


def _bessel(x: np.ndarray, kind: str, order: int) -> Array:
    if order < 2:
        return _scipy(f"{kind}{order}")(x)
    return _scipy(f"{kind}v")(order, np.asarray(x, np.float64)).astype(x.dtype)


def _bessel_slope(x: Array, kind: str, order: int) -> Array:
    """By the recurrence that does not divide by x, and so holds at zero too."""
    above = bessel(x, kind=kind, order=order + 1) * (1 if kind == "i" else -1)
    return bessel(x, kind=kind, order=order - 1) / 2 + above / 2 if order else above


bessel = elementwise(
    _bessel, lambda g, _out, x, kind, order: g * _bessel_slope(x, kind, order), name="bessel"
)

i0 = special("i0", lambda g, _out, x: g * _bessel_slope(x, "i", 0))
special("i1", lambda g, _out, x: g * _bessel_slope(x, "i", 1))
special("j0", lambda g, _out, x: g * _bessel_slope(x, "j", 0))
special("j1", lambda g, _out, x: g * _bessel_slope(x, "j", 1))


@implements(np.i0)
def _i0(x: Array) -> Array:
    return i0(x.astype(np.float64, copy=False)).astype(float_dtype(x), copy=False)
