"""Repeating, reordering, inserting and removing elements.

Slices, broadcasts and joins are used where they can be, since they compile to plain loops.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike

from autograd.core.value import Value
from autograd.engine.types import Array, Axis, Ints
from autograd.ops.dispatch import as_array, implements
from autograd.ops.indexing.assignment import stored_as
from autograd.ops.indexing.primitives import at_axis, span
from autograd.ops.shapes.reshaping import flat_or_along, integers, resized_axis, with_rank


@implements(np.tile)
def _tile(A: Array, reps: Ints) -> Array:
    reps = integers(reps)
    A = with_rank(A, len(reps))
    pairs = list(zip((1,) * (A.ndim - len(reps)) + reps, A.shape))
    spaced = A.reshape([side for n in A.shape for side in (1, n)])
    copies = np.broadcast_to(spaced, [side for pair in pairs for side in pair])
    return copies.reshape([count * n for count, n in pairs])


@implements(np.repeat)
def _repeat(a: Array, repeats: Any, axis: int | None = None) -> Array:
    a, axis = flat_or_along(with_rank(a, 1), axis)
    n = a.shape[axis]
    if np.ndim(repeats):
        # The shape of the result depends on the counts, so their numbers are read.
        counts = np.asarray(repeats) if isinstance(repeats, Value) else repeats
        return at_axis(a, axis, np.repeat(np.arange(n), counts))
    count = int(repeats)
    copies = np.broadcast_to(np.expand_dims(a, axis + 1), resized_axis(a.shape, axis, n, count))
    return copies.reshape(resized_axis(a.shape, axis, n * count))


@implements(np.resize)
def _resize(a: Array, new_shape: Ints) -> Array:
    shape = integers(new_shape)
    if min(shape, default=0) < 0:
        raise ValueError(f"A shape cannot be negative, but got {shape}.")
    if not a.size:
        return np.zeros_like(a, shape=shape)
    size = math.prod(shape)
    return np.tile(a.reshape(a.size), -(-size // a.size))[:size].reshape(shape)


@implements(np.roll)
def _roll(a: Array, shift: ArrayLike, axis: Axis = None) -> Array:
    if axis is None:
        return _roll(a.reshape(a.size), shift, 0).reshape(a.shape)
    axes = np.array(normalize_axis_tuple(axis, a.ndim, allow_duplicate=True), np.intp)
    shifts, axes = np.broadcast_arrays(as_array(shift), axes)
    if shifts.ndim > 1:
        raise ValueError("shift and axis must be scalars or sequences of them.")
    for steps, at in zip(shifts, map(int, axes)):
        n = a.shape[at]
        if n and isinstance(steps, Value):  # one compiled function then serves every shift
            a = at_axis(a, at, (np.arange(n) - stored_as(np.dtype(np.intp), steps)) % n)
        elif n and (cut := -int(steps) % n):
            a = np.concatenate([span(a, at, cut, None), span(a, at, None, cut)], at)
    return a


@implements(np.flip, view=True)
def _flip(m: Array, axis: Axis = None) -> Array:
    axes = range(m.ndim) if axis is None else normalize_axis_tuple(axis, m.ndim)
    return m[tuple([slice(None, None, -1 if k in axes else None) for k in range(m.ndim)])]


implements(np.flipud, view=True)(lambda m: _flip(m, 0))
implements(np.fliplr, view=True)(lambda m: _flip(m, 1))


@implements(np.rot90, view=True)
def _rot90(m: Array, k: int = 1, axes: Sequence[int] = (0, 1)) -> Array:
    if len(axes) != 2:
        raise ValueError(f"np.rot90 turns in the plane of two axes, but got {axes}.")
    first, second = normalize_axis_tuple(axes, m.ndim)
    turns = int(k % 4)
    flipped = _flip(m, [(), second, (first, second), first][turns])
    return flipped.swapaxes(first, second) if turns % 2 else flipped


def _from_start(positions: Array, n: int, end: int) -> Any:
    """Positions along an axis of length `n`, none negative. They must lie below `end`."""
    if positions.size and positions.dtype.kind not in "iu":
        raise IndexError(f"A position must be an integer, not {positions.dtype}.")
    positions = positions.astype(np.intp)
    if np.any((positions < -n) | (positions >= end)):
        raise IndexError(f"Index {positions} is out of bounds for an axis of length {n}.")
    return np.where(positions < 0, positions + n, positions)


@implements(np.delete)
def _delete(arr: Array, obj: Any, axis: Any = None) -> Array:
    arr, axis = flat_or_along(arr, axis)
    n = arr.shape[axis]
    if isinstance(obj, slice) or np.ndim(obj):
        obj = np.asarray(obj) if isinstance(obj, Value) else obj  # its repeats set the shape
        return at_axis(arr, axis, np.delete(np.arange(n), obj))
    at = _from_start(as_array(obj), n, n)
    if isinstance(at, Value):
        return at_axis(arr, axis, np.arange(n - 1) + (np.arange(n - 1) >= at))
    return np.concatenate([span(arr, axis, None, at), span(arr, axis, at + 1, None)], axis)


@implements(np.insert)
def _insert(arr: Array, obj: ArrayLike | slice, values: Any, axis: int | None = None) -> Any:
    arr, axis = flat_or_along(arr, axis)
    n = arr.shape[axis]
    places = np.arange(n)[obj] if isinstance(obj, slice) else as_array(obj)
    if places.ndim > 1:
        raise ValueError(f"np.insert takes one position or a vector, not shape {places.shape}.")
    if places.dtype == bool:
        (places,) = np.nonzero(places)
    places = _from_start(places, n, n + 1)
    values = with_rank(stored_as(arr.dtype, values), arr.ndim)
    if not places.ndim:
        values = np.moveaxis(values, 0, axis)
    count = values.shape[axis] if places.size == 1 else places.size
    values = np.broadcast_to(values, resized_axis(arr.shape, axis, count))
    if places.size == 1 and not isinstance(places, Value):
        at = places.item()
        return np.concatenate([span(arr, axis, None, at), values, span(arr, axis, at, None)], axis)
    # A stable sort puts each new element before the old one that has its position.
    keys = np.concatenate([np.broadcast_to(places, count), np.arange(n)])
    return at_axis(np.concatenate([values, arr], axis), axis, np.argsort(keys, stable=True))
