"""Choosing between elements.

Rules use `np.where`, not a product, so a discarded element gets zero even from NaN.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd.core.value import Value
from autograd.engine.traits import MaskRule
from autograd.ops.dispatch import implements
from autograd.ops.elementwise.arithmetic import elementwise, ufunc, zero_rule
from autograd.util.fast_numpy import only_where, zero_where


def share(g: Any, loses: Any, ties: Any) -> Any:
    """The part of `g` for one of two rivals."""
    if isinstance(ties, Value) or np.count_nonzero(ties):
        g = np.where(ties, g / 2, g)
    return zero_where(loses, g)


ufunc(
    np.maximum,
    lambda g, _out, x, y: share(g, x < y, x == y),
    lambda g, _out, x, y: share(g, y < x, x == y),
    mask_rule=MaskRule.SELECTS,
)
ufunc(
    np.minimum,
    lambda g, _out, x, y: share(g, x > y, x == y),
    lambda g, _out, x, y: share(g, y > x, x == y),
    mask_rule=MaskRule.SELECTS,
)
ufunc(
    np.fmax,
    lambda g, _out, x, y: share(g, (x < y) | np.isnan(x), x == y),
    lambda g, _out, x, y: share(g, (y < x) | np.isnan(y), x == y),
    mask_rule=MaskRule.SELECTS,
)
ufunc(
    np.fmin,
    lambda g, _out, x, y: share(g, (x > y) | np.isnan(x), x == y),
    lambda g, _out, x, y: share(g, (y > x) | np.isnan(y), x == y),
    mask_rule=MaskRule.SELECTS,
)
ufunc(
    np.heaviside,
    zero_rule,
    lambda g, _out, x, _at_zero: np.where(x == 0, g, 0),
    mask_rule=MaskRule.SELECTS,
)


def _select(condition: Any, x: Any, y: Any) -> Any:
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
def _where(condition: Any, *choices: Any) -> Any:
    if not choices:
        return np.nonzero(condition)
    if len(choices) != 2:
        raise ValueError("np.where takes either both x and y, or neither.")
    return select(condition if condition.dtype == bool else condition != 0, *choices)
