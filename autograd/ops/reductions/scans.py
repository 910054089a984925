"""Running sums, products and extremes, and `prod`, whose rule is made of them.

The cotangent of a scan obeys a linear recurrence that runs the other way, and so does that of a
linear recurrence. No rule divides by an element, so zeros are exact at every order.
"""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from autograd.core.value import Value
from autograd.engine.operation import PRIMITIVES, Operation
from autograd.engine.traits import MaskRule
from autograd.engine.types import Array, Axes, DType, Function, Parts
from autograd.ops.complex_rules import holomorphic
from autograd.ops.dispatch import implements
from autograd.ops.elementwise.piecewise import same
from autograd.ops.families import along_axis, reduction
from autograd.ops.indexing.primitives import span
from autograd.ops.reductions.basic import folding, merged, unreduced, without_nan
from autograd.ops.shapes.padding import padded
from autograd.ops.shapes.reshaping import inverse_permutation
from autograd.util.precision import loses_digits, wide


def _flipped(x: Array, axis: int, flip: bool = True) -> Array:
    return span(x, axis, None, None, -1) if flip else x


def _previous(x: Array, axis: int, fill: float, reverse: bool = False) -> Array:
    """For each element, the one that a scan meets just before it."""
    if not x.shape[axis]:
        return x
    if reverse:
        return padded(span(x, axis, 1, None), 0, 1, axis, fill)
    return padded(span(x, axis, -1), 1, 0, axis, fill)


def _running_sum(x: Array, axis: int, reverse: bool) -> Array:
    x = _flipped(x, axis, reverse)
    is_long = loses_digits(x.dtype, x.shape[axis])
    sums = x.cumsum(axis, wide(x.dtype)).astype(x.dtype) if is_long else _cumsum(x, axis)
    return _flipped(sums, axis, reverse)


def _cumsum(x: Array, axis: int) -> Array:
    """NumPy adds one number at a time. For many sums at once, adding whole slices is quicker."""
    if x.dtype.char not in "fd" or x.size < 256 * x.shape[axis] or not x.size:
        return x.cumsum(axis)
    sums = np.empty_like(x)
    terms, totals = x.swapaxes(0, axis), sums.swapaxes(0, axis)
    totals[0] = terms[0]
    for before, term, total in zip(totals, terms[1:], totals[1:]):
        np.add(before, term, total)
    return sums


running_sum: Operation = along_axis(
    _running_sum,
    lambda g, _out, _x, axis, reverse: running_sum(g, axis=axis, reverse=not reverse),
    name="cumsum",
    mask_rule=MaskRule.MOVES,
)


# Linear recurrences: y[i] = carry[i] * y[i - 1] + term[i]


def _carried(carry: Array, y: Array) -> Array:
    """A boolean carry lets through or discards, even what is infinite."""
    return np.where(carry, y, y.dtype.type(0)) if carry.dtype == bool else carry * y


def _by_halves(carry: Array, term: Array) -> Array:
    """Along the first axis. Each level merges neighbours, so the work is linear."""
    y = term.copy("K")
    if len(y) > 1:
        odd = carry[1::2]
        pairs = _carried(odd, carry[:-1:2]), _carried(odd, term[:-1:2]) + term[1::2]
        y[1::2] = _by_halves(*pairs)
        y[2::2] += _carried(carry[2::2], y[1:-1:2])
    return y


def _recur(carry: Array, term: Array, axis: int, reverse: bool) -> Array:
    carry, term = (_flipped(x, axis, reverse).swapaxes(0, axis) for x in (carry, term))
    return _flipped(_by_halves(carry, term).swapaxes(0, axis), axis, reverse)


def _pulled_back(g: Array, mask: Any, carry: Array, slopes: Parts, axis: int, reverse: bool) -> Any:
    """The cotangents and masks of a scan's arguments.

    `carry` is each result's slope along the result before it, and `slopes` are those along the
    arguments. What follows the last kept result is discarded, and must not spoil the rest.
    """
    kept = None
    if mask is not None:
        kept = running_sum(mask, axis=axis, reverse=not reverse) != 0
        carry, mask = np.where(kept, carry, 0), kept.astype(g.dtype)
    total = recurrence(_previous(carry, axis, 0, not reverse), g, axis=axis, reverse=not reverse)
    parts = [total * slope for slope in slopes]
    return [p if kept is None else np.where(kept, p, 0) for p in parts], [mask] * len(parts)


def _recurrence_rule(
    g: Any, out: Any, carry: Any, _term: Array, *, masks: Any, wanted: Any, axis: int, reverse: bool
) -> Any:
    return _pulled_back(g, masks, carry, [_previous(out, axis, 0, reverse), 1], axis, reverse)


recurrence = along_axis(
    _recur, vjp=_recurrence_rule, name="recurrence", mask_rule=MaskRule.DELEGATES
)
# A running sum that starts again wherever `goes_on` is false.
sum_in_runs: Operation = along_axis(
    _recur,
    None,
    lambda g, _out, goes_on, _term, axis, reverse: sum_in_runs(
        _previous(goes_on, axis, False, not reverse), g, axis=axis, reverse=not reverse
    ),
    name="sum_in_runs",
    mask_rule=MaskRule.MOVES,
)


# ufunc.accumulate


def _accumulate(x: np.ndarray, axis: int, ufunc: np.ufunc) -> Array:
    return ufunc.accumulate(x, axis)


def _running_rule(
    g: Array, out: Array, x: Array, *, masks: Any, wanted: list[bool], axis: int, ufunc: np.ufunc
) -> Any:
    """The slopes of each step come from the ufunc's own rules."""
    if x.shape[axis] < 2:
        return [g], [masks]
    step = span(out, axis, 1, None), span(out, axis, -1), span(x, axis, 1, None)
    ones = np.broadcast_to(g.dtype.type(1), step[0].shape)
    rules: Any = PRIMITIVES[ufunc.__name__].rules
    carry, slope = (padded(rule(ones, *step), 1, 0, axis, fill=1) for rule in rules)
    return _pulled_back(g, masks, carry, [slope], axis, False)


def _running_extreme_rule(g: Array, out: Array, x: Array, axis: int, ufunc: np.ufunc) -> Array:
    """Each result is shared among the elements so far that equal it."""
    wins, stands = same(x, out), same(out, _previous(out, axis, 0))
    winners = sum_in_runs(stands, wins.astype(g.dtype), axis=axis, reverse=False)
    later = _previous(stands, axis, False, reverse=True)
    return np.where(wins, sum_in_runs(later, g / winners, axis=axis, reverse=True), 0)


running = along_axis(
    _accumulate, vjp=_running_rule, name="accumulate", mask_rule=MaskRule.DELEGATES
)
running_extreme = along_axis(
    _accumulate, _running_extreme_rule, name="running_extreme", mask_rule=MaskRule.SELECTS
)


def accumulated(ufunc: np.ufunc, a: Array, axis: int, dtype: DType = None) -> Array:
    """What `ufunc.accumulate` gives."""
    axis = normalize_axis_index(axis, a.ndim)
    a = a if dtype is None else a.astype(dtype, copy=False)
    if ufunc is np.add:
        result = running_sum(a, axis=axis, reverse=False)
    else:
        selects = PRIMITIVES[ufunc.__name__].mask_rule is MaskRule.SELECTS
        result = (running_extreme if selects else running)(a, axis=axis, ufunc=ufunc)
    return result if dtype is None else result.astype(dtype, copy=False)


def _register_cumulative(
    ufunc: np.ufunc, flattening: Function, skipping: Function, standard: Function
) -> None:
    @implements(flattening)
    def _flattening(a: Array, axis: Any = None, dtype: DType = None, out: None = None) -> Array:
        a = a.reshape(a.size) if axis is None or not a.ndim else a
        return accumulated(ufunc, a, 0 if axis is None else axis, dtype)

    @implements(skipping)
    def _skipping(a: Array, axis: int | None = None, dtype: DType = None, out: None = None) -> Any:
        return _flattening(without_nan(a, ufunc), axis, dtype)

    @implements(standard)
    def _standard(
        x: Array, /, *, axis: int | None = None, dtype: DType = None, include_initial: bool = False
    ) -> Array:
        if axis is None and x.ndim > 1:
            raise ValueError(f"np.{standard.__name__} needs an axis for shape {x.shape}.")
        result = _flattening(x, axis, dtype)
        if not include_initial:
            return result
        return padded(result, 1, 0, axis or 0, ufunc.identity)


_register_cumulative(np.add, np.cumsum, np.nancumsum, np.cumulative_sum)
_register_cumulative(np.multiply, np.cumprod, np.nancumprod, np.cumulative_prod)


# Products


def _product_before(x: Array, axis: int) -> Array:
    return _previous(np.cumprod(x, axis), axis, 1)


def _product_of_others(x: np.ndarray, axis: int) -> Array:
    whole = np.multiply.reduce(x, axis, keepdims=True)
    is_normal = np.isfinite(whole) & (np.abs(whole) >= np.finfo(x.dtype).tiny)
    if not isinstance(x, Value) and is_normal.all():  # a trace must cover both cases
        return whole / x
    after = _flipped(_product_before(_flipped(x, axis), axis), axis)
    return np.where(is_normal, whole / np.where(is_normal, x, 1), _product_before(x, axis) * after)


def _others_rule(g: Array, _out: Array, x: Array, axis: int) -> Array:
    """The Jacobian is a Hessian, so symmetric: this is the slope of left × right along `g`."""

    def side(x: Array, g: Array) -> tuple[Any, Any]:
        before = _product_before(x, axis)
        return before, _previous(recurrence(x, before * g, axis=axis, reverse=False), axis, 0)

    left, left_slope = side(x, g)
    right, right_slope = (_flipped(y, axis) for y in side(_flipped(x, axis), _flipped(g, axis)))
    return left_slope * right + left * right_slope


others = along_axis(
    _product_of_others, _others_rule, name="product_of_others", mask_rule=MaskRule.SCALES
)


def _product_rule(g: Array, _out: Array, x: Array, axis: Axes, keepdims: bool) -> Array:
    if len(axis) == 1:
        return unreduced(g, axis, keepdims) * others(x, axis=axis[0])
    order = [*[position for position in range(x.ndim) if position not in axis], *axis]
    slopes = others(merged(x, axis), axis=x.ndim - len(axis)).reshape([x.shape[k] for k in order])
    return unreduced(g, axis, keepdims) * slopes.transpose(inverse_permutation(order))


prod_p = reduction(np.multiply.reduce, _product_rule, name="prod", mask_rule=MaskRule.SCALES)
implements(np.prod)(folding(prod_p, np.multiply))
implements(np.nanprod)(folding(prod_p, np.multiply, skips_nan=True))

for _op in recurrence, running, others, prod_p:
    holomorphic(_op)
