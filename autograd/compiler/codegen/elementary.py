"""Functions whose usual cases are a few vector instructions. The C library does the others."""

import math

from autograd.compiler.codegen.builder import Reg
from autograd.compiler.codegen.transcendental import exp, expm1, format_of, from_libm, series


def _unless(is_usual: Reg, usual: Reg, name: str, *args: Reg) -> Reg:
    return usual.code.rarely(~is_usual, lambda: from_libm(name, *args), usual)


def _is_moderate(x: Reg) -> Reg:
    """Whether it is positive, and far from both ends of the range."""
    info = format_of(x)
    return (x > float(info.tiny / info.eps)) & (x < float(info.max * info.eps))


def hypot(x: Reg, y: Reg) -> Reg:
    squares = x.intrinsic("fmuladd", x, y * y)
    return _unless(_is_moderate(squares), squares.intrinsic("sqrt"), "hypot", x, y)


def sinh(x: Reg) -> Reg:
    size = x.intrinsic("fabs")
    grown = expm1(size)
    usual = (0.5 * (grown + grown / (grown + 1))).intrinsic("copysign", x)
    return _unless(size < 80, usual, "sinh", x)


def cosh(x: Reg) -> Reg:
    size = x.intrinsic("fabs")
    grown = exp(size)
    return _unless(size < 80, 0.5 * grown + 0.5 / grown, "cosh", x)


def remainder(x: Reg, y: Reg) -> Reg:
    """Exactly NumPy's. A quotient that rounds up is mended with the sign."""
    whole = (x / y).intrinsic("trunc")
    rest = (-whole).intrinsic("fma", y, x)
    is_exact = (whole.intrinsic("fabs") < 2.0 ** format_of(x).nmant) & rest.equals(rest)
    rest = _unless(is_exact, rest, "fmod", x, y)
    mended = ((rest < 0) ^ (y < 0)).choose(rest + y, rest)
    return rest.equals(0).choose(rest.intrinsic("copysign", y), mended)


def _angle(rise: Reg, run: Reg) -> Reg:
    """In the first quadrant, from the nearest multiple of π/4."""
    is_steep, is_flat = rise > run * (math.sqrt(2) + 1), rise < run * (math.sqrt(2) - 1)
    above = is_steep.choose(-run, is_flat.choose(rise, rise - run))
    t = above / is_steep.choose(rise, is_flat.choose(run, rise + run))
    nearest = is_steep.choose(math.pi / 2, is_flat.choose(0, t.same(math.pi / 4)))
    return nearest + (t * (t * t)).intrinsic("fmuladd", series("arctan", t * t), t)


def arctan(x: Reg) -> Reg:
    return _angle(x.intrinsic("fabs"), x.same(1)).intrinsic("copysign", x)


def arctan2(y: Reg, x: Reg) -> Reg:
    rise, run = y.intrinsic("fabs"), x.intrinsic("fabs")
    angle = _angle(rise, run)
    usual = (x < 0).choose(math.pi - angle, angle).intrinsic("copysign", y)
    return _unless(_is_moderate(rise + run), usual, "atan2", y, x)
