"""The logistic function, and logarithms as entropies use them."""

import numpy as np

from autograd.engine.operation import Operation
from autograd.engine.types import Operand
from autograd.ops.dispatch import SPECIAL, floating
from autograd.ops.elementwise.arithmetic import promoted
from autograd.ops.elementwise.special.registering import special
from autograd.ops.elementwise.transcendental import logistic, logistic_rule
from autograd.ops.families import elementwise

special("expit", logistic_rule)
special("logit", lambda g, _out, x: g / (x * (1 - x)))
special("log_expit", lambda g, _out, x: g * logistic(-x))

SPECIAL["log1p"] = lambda x: np.log1p(floating(x))
SPECIAL["expm1"] = lambda x: np.expm1(floating(x))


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
