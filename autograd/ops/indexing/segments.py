"""Reductions over groups of elements: `np.maximum.at`, `np.minimum.at` and `reduceat`."""

from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike

from autograd.engine.operation import Operation, builtin
from autograd.engine.traits import Family, MaskRule
from autograd.engine.types import Array, DType, Operand
from autograd.ops.dispatch import FUNCTIONS, as_array, implements
from autograd.ops.indexing.assignment import apply_at
from autograd.ops.indexing.primitives import ARRAY, Template, accumulate, at_axis, filled, take
from autograd.util.arrays import is_inexact


def _extreme_at(ufunc: np.ufunc, loses: np.ufunc) -> Operation:
    """Equal winners share the gradient, as they do in `np.max`."""

    def forward(new: Operand, x: Any, *arrays: Any, index: Template, in_place: bool = False) -> Any:
        out = x if in_place else np.array(x)
        ufunc.at(out, filled(index, arrays), new)
        return out

    def rule(g: Any, out: Any, new: Any, x: Any, *arrays: Array, index: Template) -> Any:
        new_lost, x_lost = loses(new, take(out, *arrays, index=index)), loses(x, out)
        counts = [np.logical_not(lost).astype(g.dtype) for lost in (new_lost, x_lost)]
        share = g / accumulate(*counts, *arrays, index=index)
        for_new = np.where(new_lost, 0, take(share, *arrays, index=index))
        return for_new, np.where(x_lost, 0, share), *[None] * len(arrays)

    name = f"{ufunc.__name__}_at"
    return builtin(forward, vjp=rule, name=name, family=Family.INDEX, mask_rule=MaskRule.SELECTS)


def _rounded_at(op: Operation, a: Array, indices: object, b: ArrayLike) -> None:
    """The rule finds the winners by comparing, so they must be rounded as the result is."""
    b = as_array(b)
    apply_at(op, a, indices, b.astype(a.dtype, copy=False) if is_inexact(a) else b)


def _register_reduceat(ufunc: np.ufunc, op: Operation) -> None:
    @implements((ufunc, "reduceat"), arrays=2)
    def reduceat(array: Array, indices: Array, axis: int = 0, dtype: DType = None) -> Array:
        if not array.ndim:
            raise TypeError("cannot reduceat on a scalar")
        axis = normalize_axis_index(axis, array.ndim)
        length = array.shape[axis]
        if indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iu"):
            raise TypeError("reduceat takes the starts of the segments as one row of integers.")
        starts = indices.astype(np.intp)
        if np.any((starts < 0) | (starts >= length)):
            raise IndexError(f"An index of {ufunc.__name__}.reduceat is outside [0, {length}).")
        array = array.astype(ufunc.reduce(np.ones(1, array.dtype), dtype=dtype).dtype, copy=False)

        # Each segment has its first element, even if the next starts no later. The rest join it.
        others = np.maximum(np.diff(np.append(starts, length)) - 1, 0)
        ends, each = np.cumsum(others), np.arange(int(others.sum()))
        segments = np.searchsorted(ends, each, side="right")
        rest = at_axis(array, axis, each + at_axis(starts + 1 + others - ends, 0, segments))
        index = (*[slice(None)] * axis, ARRAY)
        return op(rest, at_axis(array, axis, starts), segments, index=index)


_register_reduceat(np.add, accumulate)
for _ufunc, _loses in (np.maximum, np.less), (np.minimum, np.greater):
    _op = _extreme_at(_ufunc, _loses)
    FUNCTIONS[_ufunc, "at"] = partial(_rounded_at, _op)
    _register_reduceat(_ufunc, _op)
