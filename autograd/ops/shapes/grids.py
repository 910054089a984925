"""Evenly spaced points, and grids of coordinates."""

import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from autograd.engine.operation import operand
from autograd.engine.types import Array, DType
from autograd.ops.dispatch import as_array, implements
from autograd.ops.shapes.reshaping import along, with_rank


@implements(np.meshgrid, arrays=0, view=True)
def _meshgrid(*xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> Any:
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}.")
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    grids: Any = [with_rank(along(as_array(x), k, len(xi)), len(xi)) for x, k in zip(xi, axes)]
    if not sparse:
        grids = np.broadcast_arrays(*grids)
    return tuple([grid.copy() if copy else grid for grid in grids])


def _is_at(position: int, num: int, ndim: int) -> np.ndarray:
    return along(np.arange(num) == position, 0, ndim)


@implements(np.linspace, arrays=0)
def _linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DType = None,
    axis: int = 0,
) -> Any:
    num = operator.index(num)
    if num < 0:
        raise ValueError(f"The number of samples cannot be negative, but got {num}.")
    precision = np.result_type(operand(start), operand(stop), 1.0)
    start, stop = (as_array(end).astype(precision) for end in (start, stop))
    intervals = num - 1 if endpoint else num
    step = (stop - start) / max(intervals, 1)
    points = along(np.arange(num, dtype=precision), 0, step.ndim + 1) * step + start
    if endpoint and num > 1:
        points = np.where(_is_at(num - 1, num, points.ndim), stop, points)
    if dtype is not None:
        points = (np.floor(points) if np.dtype(dtype).kind in "iu" else points).astype(dtype)
    points = np.moveaxis(points, 0, axis)
    return (points, step if intervals > 0 else np.nan) if retstep else points


@implements(np.logspace, arrays=0)
def _logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DType = None,
    axis: int = 0,
) -> Array:
    base = operand(base)
    if np.ndim(base):
        ndim = max(map(np.ndim, (start, stop, base)))
        start, stop, base = (with_rank(as_array(x), ndim) for x in (start, stop, base))
        base = np.expand_dims(base, axis)
    points = base ** _linspace(start, stop, num, endpoint, axis=axis)
    return points if dtype is None else points.astype(dtype)


@implements(np.geomspace, arrays=2)
def _geomspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, dtype: DType = None, axis: int = 0
) -> Array:
    if np.any(start == 0) or np.any(stop == 0):
        raise ValueError("A geometric sequence cannot include zero.")
    precision = np.result_type(start, stop, 1.0, np.dtype(dtype))
    start, stop = start.astype(precision), stop.astype(precision)
    sign = np.sign(start)
    points = sign * _logspace(np.log10(start / sign), np.log10(stop / sign), num, endpoint)
    # The ends are exact, which a logarithm and a power would not leave them.
    if endpoint:
        points = np.where(_is_at(num - 1, num, points.ndim), stop, points)
    points = np.where(_is_at(0, num, points.ndim), start, points)
    return np.moveaxis(points, 0, axis).astype(dtype or precision, copy=False)
