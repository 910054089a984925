"""Choosing between elements.

Rules use `np.where`, not a product, so a discarded element gets zero even from NaN.
"""

import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from autograd.core.value import Value
from autograd.engine.traits import MaskRule
from autograd.engine.types import Array, Function, Operand
from autograd.ops.dispatch import implements
from autograd.ops.elementwise.arithmetic import ufunc, zero_rule
from autograd.ops.families import elementwise
from autograd.util.fast_numpy import only_where, zero_where


def share(g: Array, loses: Array, ties: Array) -> Array:
    """The part of `g` for one of two rivals."""
    if isinstance(ties, Value) or np.count_nonzero(ties):
        g = np.where(ties, g / 2, g)
    return zero_where(loses, g)


def _register_extreme(function: np.ufunc, loses: Function) -> None:
    ufunc(
        function,
        lambda g, _out, x, y: share(g, loses(x, y), x == y),
        lambda g, _out, x, y: share(g, loses(y, x), x == y),
        mask_rule=MaskRule.SELECTS,
    )


_register_extreme(np.maximum, operator.lt)
_register_extreme(np.minimum, operator.gt)
_register_extreme(np.fmax, lambda x, y: (x < y) | np.isnan(x))
_register_extreme(np.fmin, lambda x, y: (x > y) | np.isnan(x))
ufunc(
    np.heaviside,
    zero_rule,
    lambda g, _out, x, _at_zero: np.where(x == 0, g, 0),
    mask_rule=MaskRule.SELECTS,
)


def _select(condition: Array, x: Operand, y: Operand) -> Array:
    if type(x) is int and not x:
        return zero_where(condition, y)[()]
    return (only_where(condition, x) if type(y) is int and not y else np.where(condition, x, y))[()]


select = elementwise(
    _select,
    None,
    lambda g, _out, condition, _x, _y: only_where(condition, g),
    lambda g, _out, condition, _x, _y: zero_where(condition, g),
    name="where",
    mask_rule=MaskRule.SELECTS,
)


@implements(np.where)
def _where(condition: Array, *choices: ArrayLike) -> Any:
    if not choices:
        return np.nonzero(condition)
    if len(choices) != 2:
        raise ValueError("np.where takes either both x and y, or neither.")
    return select(condition if condition.dtype == bool else condition != 0, *choices)
