"""Complex functions in real arithmetic, with NumPy's results at zeros, infinities and NaN.

The arguments are the parts of `a + ib` and `c + id`. A complex result is a pair.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.engine.operation import PRIMITIVES, Operation
from autograd.engine.types import Array
from autograd.ops.elementwise.complex_parts import imaginary_part, real_part

Pair = tuple[Array, Array]
LARGE_EXPONENT = 80  # exp of this still fits float32


def multiply(a: Array, b: Array, c: Array, d: Array) -> Pair:
    return a * c - b * d, a * d + b * c


def _divide(a: Array, b: Array, c: Array, d: Array) -> Pair:
    """Smith's method, which squares nothing that could overflow."""
    is_wide = abs(c) >= abs(d)
    large, small = np.where(is_wide, c, d), np.where(is_wide, d, c)
    is_zero = (c == 0) & (d == 0)
    ratio = small / large
    scale = 1 / np.where(is_zero, 0, large + small * ratio)
    real = np.where(is_wide, a + b * ratio, a * ratio + b)
    imaginary = np.where(is_wide, b - a * ratio, b * ratio - a)
    return np.where(is_zero, a, real) * scale, np.where(is_zero, b, imaginary) * scale


def _absolute(a: Array, b: Array) -> Array:
    """`np.hypot`, which as a call to the C library would take one lane at a time."""
    large, small = np.maximum(abs(a), abs(b)), np.minimum(abs(a), abs(b))
    ratio = np.where(large == 0, 0, small / large)
    return np.where(_isinf(a, b), np.inf, large * np.sqrt(1 + ratio * ratio))


def _sign(a: Array, b: Array) -> Pair:
    size = _absolute(a, b)
    has_no_direction = np.isinf(a) & np.isinf(b)

    def part(x: Array, leads: Array) -> Array:
        far = np.where(has_no_direction, np.nan, np.where(leads, np.sign(x), 0))
        return np.where(np.isinf(size), far, np.where(size == 0, 0, x / size))

    return part(a, np.isinf(a)), part(b, ~np.isinf(a))


def _exp(a: Array, b: Array) -> Pair:
    """A large modulus is applied in four factors, since a part may be finite where it is not."""
    is_large = a > LARGE_EXPONENT
    first = np.exp(np.where(is_large, a / 4, a))
    rest = np.where(is_large, first, 1)
    turn = np.where(np.isinf(a) & ~np.isfinite(b), 0, b)  # a modulus of 0 or ∞ needs no angle
    real, imaginary = (wave(turn) * first * rest * rest * rest for wave in (np.cos, np.sin))
    return real, np.where(b == 0, b, imaginary)


def _isinf(a: Array, b: Array) -> Array:
    return np.isinf(a) | np.isinf(b)


def square(a: Array, b: Array) -> Pair:
    return multiply(a, b, a, b)


def positive(a: Array, b: Array) -> Pair:
    return a, b


FORMULAS: dict[Operation, Callable[..., Any]] = {
    PRIMITIVES["add"]: lambda a, b, c, d: (a + c, b + d),
    PRIMITIVES["subtract"]: lambda a, b, c, d: (a - c, b - d),
    PRIMITIVES["multiply"]: multiply,
    PRIMITIVES["divide"]: _divide,
    PRIMITIVES["positive"]: positive,
    PRIMITIVES["negative"]: lambda a, b: (-a, -b),
    PRIMITIVES["conjugate"]: lambda a, b: (a, -b),
    PRIMITIVES["square"]: square,
    PRIMITIVES["absolute"]: _absolute,
    PRIMITIVES["sign"]: _sign,
    PRIMITIVES["exp"]: _exp,
    PRIMITIVES["equal"]: lambda a, b, c, d: (a == c) & (b == d),
    PRIMITIVES["not_equal"]: lambda a, b, c, d: (a != c) | (b != d),
    PRIMITIVES["isnan"]: lambda a, b: np.isnan(a) | np.isnan(b),
    PRIMITIVES["isinf"]: _isinf,
    PRIMITIVES["isfinite"]: lambda a, b: np.isfinite(a) & np.isfinite(b),
    real_part: lambda a, _b: a,
    imaginary_part: lambda _a, b: b,
}
