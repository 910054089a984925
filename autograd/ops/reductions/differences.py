"""Differences and sums between neighbouring samples."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import ArrayLike

from autograd.core.value import Value
from autograd.engine.operation import operand, stop
from autograd.engine.types import Array, Axis
from autograd.ops.dispatch import as_array, floating, implements
from autograd.ops.indexing.primitives import span
from autograd.ops.shapes.padding import padded
from autograd.ops.shapes.reshaping import along, resized_axis, with_rank
from autograd.util.arrays import is_complex, is_inexact


def _neighbours(a: Array, axis: int) -> tuple[Any, Any]:
    return span(a, axis, None, -1), span(a, axis, 1, None)


@implements(np.diff, view=True)  # for n=0, NumPy returns its argument
def _diff(a: Array, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Array:
    if n == 0:
        return a[...]
    if n < 0:
        raise ValueError(f"The order of np.diff cannot be negative, but got {n}.")
    axis = normalize_axis_index(axis, a.ndim)
    if prepend is not None or append is not None:
        parts = [as_array(part) for part in (prepend, a, append) if part is not None]
        layer = resized_axis(a.shape, axis, 1)
        a = np.concatenate([x if x.ndim else np.broadcast_to(x, layer) for x in parts], axis)
    for _ in range(n):
        before, after = _neighbours(a, axis)
        a = after != before if a.dtype == bool else after - before
    return a


@implements(np.ediff1d)
def _ediff1d(ary: Array, to_end: ArrayLike | None = None, to_begin: ArrayLike | None = None) -> Any:
    before, after = _neighbours(ary.reshape(ary.size), 0)
    parts = [as_array(part) for part in (to_begin, after - before, to_end) if part is not None]
    return np.concatenate(parts, None, dtype=ary.dtype) if len(parts) > 1 else parts[0]


@implements(np.unwrap)
def _unwrap(p: Array, discont: Any = None, axis: int = -1, *, period: Any = 2 * np.pi) -> Array:
    axis, period = normalize_axis_index(axis, p.ndim), operand(period)
    dtype = np.result_type(p, period)
    if is_complex(dtype):
        raise TypeError("np.unwrap takes real numbers.")
    steps = np.diff(stop(p), axis=axis)  # `p` is shifted by whole periods, so its slope is 1
    half = period / 2 if is_inexact(dtype) else period // 2
    wrapped = (steps + half) % period - half
    # A step of exactly half a period keeps its sign.
    wrapped = np.where((wrapped == -half) & (2 * half == period) & (steps > 0), half, wrapped)
    is_small = abs(steps) < (period / 2 if discont is None else operand(discont))
    shifts = np.cumsum(np.where(is_small, 0, wrapped - steps), axis)
    return (p + padded(shifts, min(p.shape[axis], 1), 0, axis)).astype(dtype, copy=False)


@implements(np.trapezoid)
def _trapezoid(y: Array, x: ArrayLike | None = None, dx: ArrayLike = 1.0, axis: int = -1) -> Array:
    at = normalize_axis_index(axis, y.ndim)
    if x is None:
        widths = operand(dx)
    else:
        x = as_array(x)
        widths = along(np.diff(x), at, y.ndim) if x.ndim == 1 else np.diff(x, axis=axis)
    before, after = _neighbours(y, at)
    return np.sum(widths * (after + before) / 2.0, axis)


@implements(np.gradient)
def _gradient(f: Array, *varargs: ArrayLike, axis: Axis = None, edge_order: int = 1) -> Any:
    axes = range(f.ndim) if axis is None else normalize_axis_tuple(axis, f.ndim)
    spacings = [operand(spacing) for spacing in varargs] or [1.0]
    if len(spacings) == 1 and not np.ndim(spacings[0]):
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"np.gradient got {len(spacings)} spacings for {len(axes)} axes.")
    if edge_order not in (1, 2):
        raise ValueError(f"edge_order must be 1 or 2, not {edge_order}.")
    f = floating(f)
    slopes = [
        _slopes(f, spacing, at, edge_order).astype(f.dtype, copy=False)
        for spacing, at in zip(spacings, axes)
    ]
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


def _slopes(f: Array, spacing: Any, axis: int, edge_order: int) -> Array:
    """At each sample, the slope of the parabola through three, or of the line at an edge."""
    n = f.shape[axis]
    if n <= edge_order:
        raise ValueError(f"np.gradient needs {edge_order + 1} samples on axis {axis}, not {n}.")
    steps = _steps(spacing, n)
    if np.ndim(steps):
        steps = with_rank(along(steps, axis, f.ndim), f.ndim)
        earlier, later = _neighbours(_diff(f, axis=axis) / steps, axis)
        behind, ahead = _neighbours(steps, axis)
        inner = ahead / (behind + ahead) * earlier + behind / (behind + ahead) * later
        first_step, last_step = span(steps, axis, 0, 1), span(steps, axis, -1, None)
    else:
        inner = (span(f, axis, 2, None) - span(f, axis, None, -2)) / (2.0 * steps)
        first_step = last_step = steps
    first = _diff(span(f, axis, None, 2), axis=axis) / first_step
    last = _diff(span(f, axis, -2, None), axis=axis) / last_step
    if edge_order == 2:  # a chord of a parabola has the mean of the slopes at its ends
        first, last = 2 * first - span(inner, axis, 0, 1), 2 * last - span(inner, axis, -1, None)
    return np.concatenate([first, inner, last], axis)


def _steps(spacing: Any, n: int) -> Any:
    """The distances between `n` samples: one number if they are known to be even."""
    if not np.ndim(spacing):
        return spacing
    if spacing.shape != (n,):
        raise ValueError(f"Coordinates of shape {spacing.shape} do not fit an axis of length {n}.")
    steps = np.diff(floating(spacing))
    return steps[0] if not isinstance(steps, Value) and (steps == steps[0]).all() else steps
