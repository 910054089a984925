"""Lowering reads and writes by index: to views and pieces, or else to gathers and scatters."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from autograd.compiler.ir.strides import Shape, Window, bounds, coordinates, whole, window
from autograd.compiler.ir.tensors import BOOL, INDEX, WHERE, Kind, Scatter, Tensor
from autograd.compiler.lower.refusal import NoLowering
from autograd.ops.indexing import primitives
from autograd.tracing.graph import Step
from autograd.util.precision import loses_digits

if TYPE_CHECKING:
    from autograd.compiler.lower.lowering import Argument, Lowering


def lower_index(make: Lowering, step: Step, *args: Argument) -> Tensor:
    template, (shape, dtype, _) = step.kwargs["index"], step.spec
    reads = step.op is primitives.take
    x, arrays = make.tensor(args[0 if reads else 1]), args[1 if reads else 2 :]
    if not x.size or not (reads or step.op in (primitives.assign, primitives.accumulate)):
        raise NoLowering
    part, shifts = _locate(make, x, template, arrays)
    if reads and shifts is None:
        return make.view(x, part)
    if reads:
        return make.make(Kind.GATHER, [x, shifts], part, shape, dtype)  # type: ignore[list-item]

    new, adds = make.tensor(args[0], dtype), step.op is primitives.accumulate
    if adds and make.tensor(args[0]).dtype != dtype and dtype.kind != "f":
        raise NoLowering
    extra_axes = max(0, len(new.shape) - len(part.shape))
    new = make.broadcast(make.reshape(new, new.shape[extra_axes:]), part.shape)
    if not part.size:
        return x
    if shifts is None and (box := _as_box(part, x.shape)):
        return make.write(x, box[0], make.reshape(new, box[1]), adds)
    shifts = shifts or make.fill(0, part.shape, INDEX)
    picks = math.prod(np.broadcast_shapes(*[make.tensor(array).shape for array in arrays]))
    if not (adds and loses_digits(dtype, picks)):
        return make.make(Kind.SCATTER, [x, shifts, new], Scatter(adds, part), shape, dtype)
    wide = np.dtype(np.float64)
    x, new = make.unrounded.get(x) or make.cast(x, wide), make.cast(new, wide)
    sums = make.make(Kind.SCATTER, [x, shifts, new], Scatter(adds, part), shape, wide)
    rounded = make.cast(sums, dtype)
    make.unrounded[rounded] = sums  # so that a chain of scatters stays in one array
    return rounded


def _locate(
    make: Lowering, x: Tensor, template: tuple[object, ...], arrays: tuple[Argument, ...]
) -> tuple[Window, Tensor | None]:
    """Where an index points in `x`: a window, and how far the arrays shift each element."""
    if not arrays:
        return _sliced(whole(x.shape), template), None
    layout = primitives.Layout.of(template, len(x.shape))
    part = _sliced(whole(x.shape), layout.basic)
    shifts = make.fill(0, (), INDEX)
    for array, axis in zip(arrays, layout.axes):
        n, stride = part.shape[axis], make.fill(part.strides[axis], (), INDEX)
        shift = make.map(np.multiply, [_position(make, array, n), stride], INDEX)
        is_first = shifts.is_fill(0) and not shifts.shape
        shifts = shift if is_first else make.map(np.add, [shifts, shift], INDEX)
    rest = part.pick([axis for axis in range(len(part.shape)) if axis not in layout.axes])
    at, picked = layout.at, shifts.shape
    shape = (*rest.shape[:at], *picked, *rest.shape[at:])
    strides = (*rest.strides[:at], *[0] * len(picked), *rest.strides[at:])
    shifts = make.reshape(shifts, picked + (1,) * (len(rest.shape) - at))
    return window(shape, strides, part.offset), make.broadcast(shifts, shape)


def _position(make: Lowering, array: Argument, n: int) -> Tensor:
    """An index within [0, n). One out of range fails a check, and until then reads 0."""
    given = make.tensor(array, INDEX)
    zero, length = make.fill(0, (), INDEX), make.fill(n, (), INDEX)
    from_end = make.map(np.add, [given, length], INDEX)
    position = make.map(WHERE, [make.map(np.less, [given, zero], BOOL), from_end, given], INDEX)
    tests = [
        make.map(np.greater_equal, [position, zero], BOOL),
        make.map(np.less, [position, length], BOOL),
    ]
    in_range = make.map(np.logical_and, tests, BOOL)
    make.require(in_range)
    return make.map(WHERE, [in_range, position, zero], INDEX)


def _sliced(part: Window, index: Any) -> Window:
    """Apply an index of integers, slices, None and Ellipsis."""
    axes = list(zip(part.shape, part.strides))
    skipped = len(axes) - sum(item is not None and item is not Ellipsis for item in index)
    offset, kept = part.offset, []
    for item in index:
        if item is None:
            kept.append((1, 0))
        elif item is Ellipsis:
            kept += [axes.pop(0) for _ in range(skipped)]
        else:
            n, stride = axes.pop(0)
            chosen = range(n)[item]
            if type(chosen) is range:
                kept.append((len(chosen), stride * chosen.step))
            offset += stride * (chosen.start if type(chosen) is range else chosen)
    kept += axes
    return window([n for n, _ in kept], [stride for _, stride in kept], offset)


def _as_box(part: Window, shape: Shape) -> tuple[Any, Any] | None:
    """The corner and the shape of a window that has steps of one along every axis."""
    along = coordinates(part, shape)
    assert along is not None  # slices never cross the end of an axis
    if any(step not in (0, 1) for axis in along for step in axis.strides):
        return None
    return tuple([a.offset for a in along]), tuple([bounds(a)[1] - a.offset + 1 for a in along])
