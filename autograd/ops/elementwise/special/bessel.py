"""Bessel functions, with respect to their argument."""

import numpy as np

from autograd.core.primitive import Rule
from autograd.engine.types import Array, Function, Operand
from autograd.ops.dispatch import floating, implements
from autograd.ops.elementwise.arithmetic import promoted
from autograd.ops.elementwise.special.registering import from_scipy, no_rule, special
from autograd.ops.families import elementwise
from autograd.util.arrays import as_float64, float_dtype


def _bessel(x: np.ndarray, kind: str, order: int) -> Array:
    if order < 2:
        return from_scipy(f"{kind}{order}")(x)
    return from_scipy(f"{kind}v")(order, np.asarray(x, np.float64)).astype(x.dtype)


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
    return i0(as_float64(x, "x")).astype(float_dtype(x), copy=False)


# Of any order, and scaled


def _of_any_order(name: str, below: float, above: float, scaling: Function | None = None) -> Rule:
    """Register a function whose slope is a weighted sum of those of the neighbouring orders.

    `scaling` is the slope of the logarithm of the factor by which it is scaled.
    """

    def rule(g: Array, out: Array, v: Operand, x: Operand) -> Array:
        v, x = floating(v).astype(np.float64), promoted(x, g)  # float32 would round v ± 1
        slope = below * op(v - 1, x) + above * op(v + 1, x)
        return g * promoted(slope + scaling(x) * out if scaling else slope, g)

    op = special(name, no_rule(f"the order of {name}"), rule)
    return rule


def _of_whole_order(name: str, rule: Rule) -> None:
    special(
        name,
        no_rule(f"the order of {name}"),
        lambda g, out, n, x: rule(g, out, np.trunc(floating(n)), x),  # as SciPy truncates it
    )


def _of_first_orders(name: str, rule: Rule) -> None:
    def at(order: int) -> Rule:
        return lambda g, out, x: rule(g, out, order, x)

    for order in 0, 1:
        special(name.format(order), at(order))


_of_any_order("jv", 0.5, -0.5)  # jn is another name for it
_of_any_order("jve", 0.5, -0.5)
_of_any_order("yve", 0.5, -0.5)
_of_any_order("iv", 0.5, 0.5)
_y_rule, _k_rule = _of_any_order("yv", 0.5, -0.5), _of_any_order("kv", -0.5, -0.5)
_of_whole_order("yn", _y_rule)
_of_whole_order("kn", _k_rule)
_of_first_orders("y{}", _y_rule)
_of_first_orders("k{}", _k_rule)
_of_first_orders("i{}e", _of_any_order("ive", 0.5, 0.5, lambda x: -np.sign(x)))
_of_first_orders("k{}e", _of_any_order("kve", -0.5, -0.5, lambda _x: 1))
