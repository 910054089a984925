"""Sliding windows: views whose elements overlap."""

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view

from autograd.engine.accumulate import SparseUpdate
from autograd.engine.aliasing import view
from autograd.engine.types import Array, Axis, Ints
from autograd.errors import unsupported
from autograd.ops.dispatch import implements
from autograd.ops.families import reshaping
from autograd.ops.indexing.primitives import accumulate, write
from autograd.ops.shapes.reshaping import integers


def _overlap_add(g: Array, _out: Array, _x: Array, width: int, axis: int) -> Array | SparseUpdate:
    # Place i of window j is element i + j, so the two axes can swap: the loop takes the shorter.
    runs = g.swapaxes(axis, -1) if width > g.shape[axis] else g

    def edit(total: Array) -> Array:
        for start in range(runs.shape[-1]):
            places = (*[slice(None)] * axis, slice(start, start + runs.shape[axis]))
            total = write(accumulate, total, runs[..., start], (), places)
        return total

    if type(g) is np.ndarray:  # in the layout of `g`, or the additions would run across it
        return edit(np.zeros_like(runs[..., 0], shape=_x.shape))
    return SparseUpdate(edit)


windows = reshaping(
    lambda x, width, axis: sliding_window_view(x, width, axis),
    _overlap_add,
    name="sliding_window_view",
)


@implements(sliding_window_view, view=True)
def _sliding_window_view(
    x: Array, window_shape: Ints, axis: Axis = None, *, subok: bool = False, writeable: bool = False
) -> Array:
    if writeable:
        raise unsupported("writeable=True of sliding_window_view")
    widths = integers(window_shape)
    axes = (
        range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim, allow_duplicate=True)
    )
    if len(widths) != len(axes):
        raise ValueError(f"window_shape has {len(widths)} lengths for {len(axes)} axes.")
    for width, at in zip(widths, axes):
        x = view(windows, x, width=width, axis=at)
    return x if widths else x[...]
