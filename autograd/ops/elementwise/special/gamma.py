"""The gamma and beta functions."""

import math

import numpy as np

from autograd.engine.operation import Operation
from autograd.engine.types import Array, Operand
from autograd.ops.elementwise.arithmetic import promoted, zero_rule
from autograd.ops.elementwise.special.registering import from_scipy, no_rule, special
from autograd.ops.families import elementwise


def _polygamma(x: np.ndarray, order: int) -> Array:
    if not order:
        return from_scipy("psi")(x)
    scale = (-1) ** (order + 1) * math.factorial(order)
    return (scale * from_scipy("zeta")(order + 1, np.asarray(x, np.float64))).astype(x.dtype)


def _polygamma_drop(a: np.ndarray, b: np.ndarray, order: int) -> Array:
    dtype = a.dtype
    if not (order or a.ndim or b.ndim) and abs(q := float(b)) >= 1e-3 * (p := float(a)):
        return dtype.type(from_scipy("psi")(p) - from_scipy("psi")(p + q))  # far quicker
    a, b = a.astype(np.float64), b.astype(np.float64)
    drop = np.asarray(_polygamma(a, order) - _polygamma(a + b, order))
    # A short step cancels, so there the next derivative is integrated, by Gauss's two points.
    short = np.abs(b) < 1e-3 * a
    if not np.count_nonzero(short):
        return drop.astype(dtype)[()]
    a, b = (x[short] for x in np.broadcast_arrays(a, b))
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
special("gammasgn", zero_rule)


def _rgamma_rule(g: Array, out: Array, x: Array) -> Array:
    """Reflected on the left, where the zeros of 1 / Γ meet the poles of digamma."""
    is_left = x < 0.5
    right, angle = np.where(is_left, 1 - x, x), np.pi * np.where(is_left, x, 0)
    psi, size = digamma(right), from_scipy("gamma")(np.where(is_left, right, 1))
    return g * np.where(is_left, size * (np.cos(angle) - psi * np.sin(angle) / np.pi), -out * psi)


special("rgamma", _rgamma_rule)

# SciPy's polygamma, whose orders are an array.
polygamma_of: Operation = elementwise(
    lambda n, x: from_scipy("polygamma")(n, x)[()],
    no_rule("the order of polygamma"),
    lambda g, _out, n, x: g * polygamma_of(n + 1, x),
    name="polygamma_of",
)
