"""The incomplete gamma and beta functions, and the distribution function of Student's t."""

import numpy as np

from autograd.core.primitive import Rule
from autograd.engine.types import Array, Function, Operand
from autograd.errors import unsupported
from autograd.ops.dispatch import floating
from autograd.ops.elementwise.arithmetic import promoted
from autograd.ops.elementwise.special.gamma import digamma, polygamma, polygamma_drop
from autograd.ops.elementwise.special.registering import from_scipy, special
from autograd.ops.elementwise.special.shape_derivatives import By, of_betainc, of_gammainc, of_stdtr
from autograd.ops.families import elementwise


def _register(
    names: list[str],
    by_shapes: Function,
    log_density: Function,
    scores: list[Function],
    bend: Function,
) -> None:
    """Register a distribution function of (*shapes, x), and its complement if that is named.

    `scores` are the log density's derivatives by each shape, and `bend(by, ...)` the second ones.
    """

    def by_shape(at: int, sign: int = 1) -> Rule:
        def rule(g: Array, _out: Array, *args: Operand, by: By = ()) -> Array:
            if len(by) == 2:
                raise unsupported(f"A third derivative of {names[0]} by its shape parameters")
            args = tuple([promoted(x, g) for x in args])
            return sign * g * derivative(*args, by=tuple(sorted([*by, at])))

        return rule

    def by_point(sign: int = 1) -> Rule:
        def rule(g: Array, _out: Array, *args: Operand, by: By = ()) -> Array:
            args = tuple([floating(x).astype(np.float64) for x in args])  # the terms cancel
            slope = np.exp(log_density(*args))
            for at in by:
                slope = slope * scores[at](*args)
            if len(by) == 2:
                slope = slope + np.exp(log_density(*args)) * bend(by, *args)
            return sign * g * promoted(slope, g)

        return rule

    def rules(sign: int) -> list[Rule]:
        return [*[by_shape(at, sign) for at in range(len(scores))], by_point(sign)]

    derivative = elementwise(by_shapes, *rules(1), name=f"{names[0]}_by_shape")
    for name, sign in zip(names, (1, -1)):
        special(name, *rules(sign))


def gamma_log_density(a: Array, x: Array) -> Array:
    return from_scipy("xlogy")(a - 1, x) - x - from_scipy("gammaln")(a)


def beta_log_density(a: Array, b: Array, x: Array) -> Array:
    powers = from_scipy("xlogy")(a - 1, x) + from_scipy("xlog1py")(b - 1, -x)
    return powers - from_scipy("betaln")(a, b)


def t_log_density(df: Array, t: Array) -> Array:
    df = np.minimum(df, 1e30)  # normal to the last digit; infinity itself would give NaN
    constant = -from_scipy("betaln")(df / 2, 0.5) - np.log(df) / 2
    return constant - (df + 1) / 2 * np.log1p(t * t * (1 / df))


def _beta_bend(by: By, a: Array, b: Array, _x: Array) -> Array:
    if by == (0, 1):
        return polygamma(a + b, order=1)
    return -polygamma_drop(*((b, a) if by[0] else (a, b)), order=1)


def _t_score(df: Array, t: Array) -> Array:
    drop = polygamma_drop(df / 2, np.float64(0.5), order=0)
    return ((t * t - 1) / (df + t * t) - np.log1p(t * t / df) - drop) / 2


def _t_bend(_by: By, df: Array, t: Array) -> Array:
    drop = polygamma_drop(df / 2, np.float64(0.5), order=1)
    return (t**4 + df) / (2 * df * (df + t * t) ** 2) - drop / 4


_register(
    ["gammainc", "gammaincc"],
    of_gammainc,
    gamma_log_density,
    [lambda a, x: np.log(x) - digamma(a)],
    lambda _by, a, _x: -polygamma(a, order=1),
)
_register(
    ["betainc", "betaincc"],
    of_betainc,
    beta_log_density,
    [
        lambda a, b, x: np.log(x) - polygamma_drop(a, b, order=0),
        lambda a, b, x: np.log1p(-x) - polygamma_drop(b, a, order=0),
    ],
    _beta_bend,
)
_register(["stdtr"], of_stdtr, t_log_density, [_t_score], _t_bend)
