"""exp, log, tanh and their kin as inline vector code, within a few ulp of NumPy's.

Each reduces its argument to a short interval and sums a polynomial there. The polynomials are
Taylor series, shortened by dropping their last Chebyshev terms.
"""

import functools
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from autograd.compiler.codegen.builder import Reg
from autograd.ops.elementwise.transcendental import tanh_tail

LN2 = Fraction("0.693147180559945309417232121458176568075500134360255254")
HALF_PI = Fraction("1.570796326794896619231321691639751442098584699687552910")

# Name -> (the nth Taylor coefficient, the interval, the terms kept for float32 and for float64).
_SERIES: dict[str, Any] = {
    # (exp(r) - 1 - r) / r²
    "exp": (lambda n: 1 / math.factorial(n + 2), (-0.3466, 0.3466), (5, 11)),
    # (2 artanh(s) - 2s) / s³, in s²
    "log": (lambda n: 2 / (2 * n + 3), (0, 0.02944), (3, 7)),
    "fine log": (lambda n: 2 / (2 * n + 3), (0, 0.02944), (4, 9)),
    # (sin(r) - r) / r³ and (cos(r) - 1) / r², in r²
    "sin": (lambda n: (-1) ** (n + 1) / math.factorial(2 * n + 3), (0, 0.62), (3, 6)),
    "cos": (lambda n: (-1) ** (n + 1) / math.factorial(2 * n + 2), (0, 0.62), (4, 7)),
    # (arctan(t) - t) / t³, in t²
    "arctan": (lambda n: (-1) ** (n + 1) / (2 * n + 3), (0, 0.1716), (5, 11)),
}
# Lambert's continued fraction, cut short: p and (q - r) / r³ in r², for float32 and for float64.
_TANH_FRACTION = {
    32: ([1, 2 / 5], [1 / 15]),
    64: ([1, 5 / 11, 2 / 99, 1 / 10395], [4 / 33, 1 / 495]),
}


@functools.cache
def _coefficients(name: str, bits: int) -> list[Any]:
    term, interval, kept = _SERIES[name]
    count = kept[bits == 64]
    taylor = [term(n) for n in range(count + 12)]
    # Only the small terms beyond the cut pass through the change of basis, and its rounding.
    tail = np.polynomial.Polynomial([0] * count + taylor[count:])
    shortened = tail.convert(interval, np.polynomial.Chebyshev).truncate(count)
    return list(shortened.convert(kind=np.polynomial.Polynomial).coef + taylor[:count])


def _fma(a: Reg, b: Reg | float, c: Reg | float) -> Reg:
    return a.intrinsic("fmuladd", b, c)


def _horner(x: Reg, coefficients: list[Any]) -> Reg:
    return functools.reduce(lambda total, c: _fma(x, total, c), coefficients[::-1])


def series(name: str, x: Reg) -> Reg:
    """Horner's rule on the even and the odd terms apart, which halves the wait."""
    coefficients, square = _coefficients(name, x.type.bits), x * x
    return _fma(x, _horner(square, coefficients[1::2]), _horner(square, coefficients[::2]))


def format_of(x: Reg) -> np.finfo:
    return np.finfo(np.float64 if x.type.bits == 64 else np.float32)


def _pieces(constant: Fraction, x: Reg, count: int) -> list[float]:
    """A constant as a sum of floats of the precision of `x`."""
    pieces: list[float] = []
    for _ in range(count):
        pieces.append(float(format_of(x).dtype.type(float(constant - sum(map(Fraction, pieces))))))
    return pieces


def _reduce(x: Reg, period: Fraction, pieces: int, bias: int = 0) -> tuple[Reg, Reg]:
    """x = k period + r, with r small. Gives an integer whose low bits are k + bias, and r."""
    magic = 1.5 * 2.0 ** format_of(x).nmant + bias  # adding it rounds to a whole number
    shifted = _fma(x, float(1 / period), magic)
    k = shifted - magic
    for piece in _pieces(period, x, pieces):
        x = k.intrinsic("fma", -piece, x)
    return shifted.bits_as("u"), x


def _exp_parts(x: Reg, biases: int = 1) -> tuple[Reg, Reg]:
    """exp(x) = 2^k (1 + q). Gives k plus so many exponent biases, and q."""
    k, r = _reduce(x, LN2, 2, biases * (format_of(x).maxexp - 1))
    return k, _fma(r * r, series("exp", r), r)


def _power_of_two(biased: Reg, like: Reg) -> Reg:
    return (biased << format_of(like).nmant).bits_as("f")


def _clamp(x: Reg, low: float | None, high: float | None) -> Reg:
    """NaN passes through."""
    x = x if low is None else (x < low).choose(low, x)
    return x if high is None else (x > high).choose(high, x)


def exp(x: Reg) -> Reg:
    limit = format_of(x).maxexp * math.log(2)
    vanishes = x < -limit - 40  # as masked scores do; a product that underflows is slow
    k, q = _exp_parts(vanishes.choose(0, _clamp(x, None, limit + 1)), biases=2)
    # Scaling in two halves reaches both the subnormal numbers and infinity.
    half = k >> 1
    scale = _power_of_two(half, x)
    return vanishes.choose(0, _fma(q, scale, scale) * _power_of_two(k - half, x))


def expm1(x: Reg) -> Reg:
    k, q = _exp_parts(_clamp(x, -50, 50))
    scale = _power_of_two(k, x)
    usual = x.equals(0).choose(x, _fma(q, scale, scale - 1))
    return x.code.rarely(x > 50, lambda: exp(x), usual)


def tanh(x: Reg) -> Reg:
    """The addition theorem on tanh(k ln 2 / 2) = (2^k - 1) / (2^k + 1) and tanh(r) = q / p."""
    size = _clamp(x.intrinsic("fabs"), None, 20)
    k, r = _reduce(size, LN2 / 2, 2, format_of(x).maxexp - 1)
    square, scale = r * r, _power_of_two(k, x)
    p, odd = (_horner(square, terms) for terms in _TANH_FRACTION[x.type.bits])
    q, below, above = _fma(r * square, odd, r), scale - 1, scale + 1
    return (_fma(below, p, above * q) / _fma(above, p, below * q)).intrinsic("copysign", x)


def tanh_slope(x: Reg, tanh: Reg) -> Reg:
    def in_tail() -> Reg:
        decay = exp(x.intrinsic("fabs") * -2)
        return 4 * decay / ((1 + decay) * (1 + decay))

    slope = 1 - tanh * tanh
    return x.code.rarely(slope < tanh_tail(format_of(x).dtype), in_tail, slope)


def _log_parts(x: Reg) -> tuple[Reg, Reg]:
    """x = 2^k (1 + f), with 1 + f between sqrt(1/2) and sqrt(2). Gives k and f."""
    info = format_of(x)
    subnormal = x < float(info.tiny)
    k, f = _normal_parts(subnormal.choose(x * 2.0**info.nmant, x))
    return subnormal.choose(k - info.nmant, k), f


def _normal_parts(x: Reg) -> tuple[Reg, Reg]:
    info = format_of(x)
    one, low = (int(info.dtype.type(n).view(f"u{info.bits // 8}")) for n in (1, 0.5**0.5))
    bits = x.bits_as("u") + (one - low)
    f = ((bits & (1 << info.nmant) - 1) + low).bits_as("f") - 1
    # The exponent, put under the leading bit of a float, needs no conversion.
    magic = 2.0**info.nmant
    k = ((bits >> info.nmant) | x.same(magic).bits_as("u")).bits_as("f") - (magic + info.maxexp - 1)
    return k, f


def _logarithm(x: Reg, k: Reg, f: Reg, lost: Reg | None = None) -> Reg:
    """From the parts of `x`, plus a tiny term that was `lost` in rounding it."""
    s = f / (f + 2)
    square = s * s
    ln2, rest = _pieces(LN2, x, 2)
    low = k * rest if lost is None else _fma(k, rest, lost)
    small = _fma(s, _fma(square, series("log", square), -f), low)  # 2s = f - s f
    result = _fma(k, ln2, f + small)
    special = x.equals(0).choose(-math.inf, (x < 0).choose(math.nan, x))
    return ((x > 0) & (x < math.inf)).choose(result, special)


def log(x: Reg) -> Reg:
    return _logarithm(x, *_log_parts(x))


def power(x: Reg, y: Reg) -> Reg:
    """exp(y log x), with the logarithm as a sum of two floats, since y magnifies its error."""
    if x.type.lanes == 1:
        return from_libm("pow", x, y)
    k, f = _log_parts(x)
    inverse = 1 / (f + 2)
    s = f * inverse
    s_error = (-s).intrinsic("fma", f, f - (s + s)) * inverse
    square = s * s
    ln2, rest = _pieces(LN2, x, 2)
    whole = k * ln2
    high = whole + (s + s)
    low = (whole - high) + (s + s) + k.intrinsic("fma", ln2, -whole) + k * rest
    low += _fma(s * square, series("fine log", square), s_error * _fma(square, 2, 2))
    exponent = y * high
    k, r = _reduce(exponent, LN2, 2, format_of(x).maxexp - 1)
    tail = _fma(y, low, y.intrinsic("fma", high, -exponent))
    more, r = _reduce(r + tail, LN2, 2)
    scale = _power_of_two(k + more, x)
    result = _fma(_fma(r * r, series("exp", r), r), scale, scale)
    is_usual = (x > 0) & (x < math.inf) & (exponent.intrinsic("fabs") < 32)
    return x.code.rarely(~is_usual, lambda: from_libm("pow", x, y), result)


def log1p(x: Reg) -> Reg:
    total = x + 1
    # The reciprocal is from the bits alone: within an eighth, and far closer near 1.
    reciprocal = (x.same(1).bits_as("u") * 2 - _clamp(total, None, 1e30).bits_as("u")).bits_as("f")
    lost = (x - (total - 1)) * reciprocal
    return total.equals(1).choose(x, _logarithm(total, *_normal_parts(total), lost))


def _wave(name: str, quarter_turns: int) -> Callable[[Reg], Reg]:
    def wave(x: Reg) -> Reg:
        if x.type.lanes == 1:
            return from_libm(name, x)
        k, r = _reduce(x, HALF_PI, 3, quarter_turns)
        square = r * r
        sine = _fma(r * square, series("sin", square), r).intrinsic("copysign", r)
        result = (k & 1).equals(0).choose(sine, _fma(square, series("cos", square), 1))
        result = (result.bits_as("u") ^ ((k & 2) << x.type.bits - 2)).bits_as("f")
        if not quarter_turns:
            result = x.equals(0).choose(x, result)
        return x.code.rarely(x.intrinsic("fabs") > 1e5, lambda: from_libm(name, x), result)

    return wave


sin, cos = _wave("sin", 0), _wave("cos", 1)


def from_libm(name: str, *args: Reg) -> Reg:
    """Call the C library on each lane."""
    code, type = args[0].code, args[0].type
    name += "f" * (type.bits == 32)
    lanes = [[arg.lane(lane) for arg in args] for lane in range(type.lanes)]
    return code.vector([code.call(name, type.element, *lane) for lane in lanes])
