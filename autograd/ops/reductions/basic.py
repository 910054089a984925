"""Operations that collapse axes."""

from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import ArrayLike

from autograd.core.primitive import Rule
from autograd.engine.operation import Operation
from autograd.engine.traits import MaskRule
from autograd.engine.types import Array, Axes, Axis, DType, Function, Operand
from autograd.ops.dispatch import as_array, as_mask, implements
from autograd.ops.families import along_axis, reduction
from autograd.util.arrays import cast_whole, float_dtype, is_inexact, real_dtype
from autograd.util.fast_numpy import broadcast_to, count_along, quick_sum, reduced, zero_where


def axes_of(a: Array, axis: Axis) -> Axes:
    """NumPy's `axis` argument in the form that reductions take."""
    if axis is None:
        return tuple(range(a.ndim))
    if type(axis) is int:
        return () if not a.ndim and axis in (0, -1) else (normalize_axis_index(axis, a.ndim),)
    if isinstance(axis, list):
        raise TypeError("axis must be an integer or a tuple of integers, not a list.")
    return tuple(sorted(normalize_axis_tuple(axis, a.ndim)))


def unreduced(result: Array, axis: Axes, keepdims: bool) -> Array:
    """A reduction's result or cotangent, shaped to broadcast against its argument."""
    if keepdims or not result.ndim:
        return result
    shape = list(result.shape)
    for position in axis:
        shape.insert(position, 1)
    return result.reshape(shape)


def merged(a: Array, axis: Axes) -> Array:
    """`a` with the given axes made into one, the last."""
    others = [position for position in range(a.ndim) if position not in axis]
    shape = [a.shape[position] for position in others]
    return a.transpose([*others, *axis]).reshape([*shape, count_along(a, axis)])


def _extreme_rule(loses: Function) -> Rule:
    def rule(g: Array, out: Array, x: Array, axis: Axes, keepdims: bool) -> Array:
        lost = loses(x, unreduced(out, axis, keepdims))
        # If each result has a winner and there are no more winners than results, nothing ties.
        is_countable = type(lost) is np.ndarray and loses is not np.not_equal
        if is_countable and lost.size - np.count_nonzero(lost) == out.size:
            return zero_where(lost, unreduced(g, axis, keepdims))
        winners = quick_sum((~lost).astype(g.dtype), axis, True)
        return zero_where(lost, unreduced(g, axis, keepdims) / winners)

    return rule


sum_p = reduction(
    partial(reduced, np.add),
    lambda g, _out, _x, axis, keepdims: broadcast_to(unreduced(g, axis, keepdims), _x.shape),
    name="sum",
    mask_rule=MaskRule.MOVES,
)
max_p = reduction(
    partial(reduced, np.maximum), _extreme_rule(np.less), name="max", mask_rule=MaskRule.SELECTS
)
min_p = reduction(
    partial(reduced, np.minimum), _extreme_rule(np.greater), name="min", mask_rule=MaskRule.SELECTS
)
# NaN equals nothing, so it loses here even where there is nothing else.
nanmax_p = reduction(
    np.fmax.reduce, _extreme_rule(np.not_equal), name="nanmax", mask_rule=MaskRule.SELECTS
)
nanmin_p = reduction(
    np.fmin.reduce, _extreme_rule(np.not_equal), name="nanmin", mask_rule=MaskRule.SELECTS
)
any_p = reduction(np.any, name="any")
all_p = reduction(np.all, name="all")


def without_nan(a: Array, ufunc: np.ufunc) -> Array:
    """`a` with the ufunc's identity in place of NaN."""
    return np.where(np.isnan(a), ufunc.identity, a) if is_inexact(a) else a


def selected(a: Array, where: Any, fill: Any) -> Array:
    """`a` with `fill` in place of the elements that a reduction's `where=` leaves out."""
    if where is True:
        return a
    if fill is None:
        raise ValueError("This reduction has no identity, so where= needs initial=.")
    return np.where(np.broadcast_to(as_mask(where), a.shape), a, as_array(fill).astype(a.dtype))


def folding(op: Operation, pairwise: np.ufunc, skips_nan: bool = False) -> Function:
    """What stands in for `np.sum` or `np.prod`."""

    def body(
        a: Array,
        axis: Axis = None,
        dtype: DType = None,
        out: None = None,
        keepdims: bool = False,
        initial: ArrayLike | None = None,
        where: Any = True,
    ) -> Array:
        a = selected(a, where, pairwise.identity)
        a = without_nan(a, pairwise) if skips_nan else a
        a = a if dtype is None else a.astype(dtype, copy=False)
        result = op(a, axis=axes_of(a, axis), keepdims=bool(keepdims))
        if initial is not None:
            result = pairwise(result, cast_whole(as_array(initial), result.dtype, "initial"))
        return result if dtype is None else result.astype(dtype, copy=False)

    return body


@implements(np.mean)
def _mean(
    a: Array,
    axis: Axis = None,
    dtype: DType = None,
    out: None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Array:
    dtype = np.dtype(dtype or float_dtype(a))
    axis = axes_of(a, axis)
    a = a.astype(np.float32 if dtype == np.float16 else dtype, copy=False)
    count: Any = count_along(a, axis)
    if where is not True:
        a, mask = selected(a, where, 0), np.broadcast_to(as_mask(where), a.shape)
        count = np.sum(mask, axis, keepdims=keepdims).astype(real_dtype(float_dtype(a)))
    return (sum_p(a, axis=axis, keepdims=bool(keepdims)) / count).astype(dtype, copy=False)


def _extreme(op: Operation, pairwise: np.ufunc) -> Function:
    def body(
        a: Array,
        axis: Axis = None,
        out: None = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Array:
        a, axis = selected(a, where, initial), axes_of(a, axis)
        initial = None if initial is None else as_array(initial).astype(a.dtype)
        if initial is not None and not a.size:
            return sum_p(a, axis=axis, keepdims=bool(keepdims)).astype(a.dtype) + initial
        result = op(a, axis=axis, keepdims=bool(keepdims))
        return result if initial is None else pairwise(result, initial)

    return body


def _logical(op: Operation, identity: bool) -> Function:
    def body(
        a: Array, axis: Axis = None, out: None = None, keepdims: bool = False, *, where: Any = True
    ) -> Array:
        return op(selected(a, where, identity), axis=axes_of(a, axis), keepdims=bool(keepdims))

    return body


def _position(function: Function, may_fail: bool = False) -> Function:
    op = along_axis(
        lambda x, axis: function(x, axis, keepdims=True), name=function.__name__, may_fail=may_fail
    )

    def body(a: Array, axis: Any = None, out: None = None, *, keepdims: bool = False) -> Array:
        if axis is None or not a.ndim:
            found = op(a.reshape(a.size), axis=0)[0]
            return found.reshape((1,) * a.ndim) if keepdims else found
        found = op(a, axis=normalize_axis_index(axis, a.ndim))
        return found if keepdims else found.squeeze(axis)[()]

    return body


@implements(np.ptp)
def _ptp(a: Array, axis: Axis = None, out: None = None, keepdims: bool = False) -> Array:
    return np.max(a, axis, keepdims=keepdims) - np.min(a, axis, keepdims=keepdims)


@implements(np.count_nonzero)
def _count_nonzero(a: Array, axis: Axis = None, *, keepdims: bool = False) -> Operand:
    return np.sum(a != 0, axis, np.intp, keepdims=keepdims)


implements(np.sum)(folding(sum_p, np.add))
implements(np.nansum)(folding(sum_p, np.add, skips_nan=True))
implements(np.max, np.amax)(_extreme(max_p, np.maximum))
implements(np.min, np.amin)(_extreme(min_p, np.minimum))
implements(np.nanmax)(_extreme(nanmax_p, np.fmax))
implements(np.nanmin)(_extreme(nanmin_p, np.fmin))
implements(np.nanargmax)(_position(np.nanargmax, may_fail=True))
implements(np.nanargmin)(_position(np.nanargmin, may_fail=True))
implements(np.any)(_logical(any_p, False))
implements(np.all)(_logical(all_p, True))
implements(np.argmax)(_position(np.argmax))
implements(np.argmin)(_position(np.argmin))
