"""Index arithmetic. Every view, and every access in a loop nest, is a `Window`."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

Shape = tuple[int, ...]


class Window(NamedTuple):
    """Element `i` of `shape` lies at `offset + Σ i[k] * strides[k]` in a flat array."""

    shape: Shape
    strides: Shape
    offset: int = 0

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def repeats(self) -> bool:
        """Whether some axis is a broadcast one."""
        return any(n > 1 and not step for n, step in zip(self.shape, self.strides))

    def pick(self, axes: Sequence[int]) -> Window:
        """The window with these axes, in this order."""
        shape, strides = self.shape, self.strides
        return Window(
            tuple([shape[k] for k in axes]), tuple([strides[k] for k in axes]), self.offset
        )

    def box(self, start: Shape, shape: Shape) -> Window:
        offset = self.offset + sum(at * step for at, step in zip(start, self.strides))
        return window(shape, self.strides, offset)

    def memory_order(self) -> list[int]:
        """The axes from the slowest to the fastest."""
        return sorted(range(len(self.shape)), key=lambda axis: -abs(self.strides[axis]))

    def covers(self, size: int) -> bool:
        """Whether it visits each element of an array of this size exactly once."""
        in_order = self.pick(self.memory_order())
        return self.size == size and in_order == whole(in_order.shape)


def window(shape: Sequence[int], strides: Sequence[int], offset: int = 0) -> Window:
    """A window in normal form, where an axis of length 1 has stride 0."""
    return Window(tuple(shape), tuple([s if n > 1 else 0 for n, s in zip(shape, strides)]), offset)


@functools.lru_cache(maxsize=4096)
def whole(shape: Shape) -> Window:
    """All of an array, in C order."""
    return window(shape, [math.prod(shape[axis + 1 :]) for axis in range(len(shape))])


@functools.lru_cache(maxsize=4096)
def packed(shape: Shape, axes: tuple[int, ...]) -> Window:
    """An array that holds only these axes of `shape`, the slowest first."""
    steps = dict(zip(axes, whole(tuple([shape[axis] for axis in axes])).strides))
    return Window(shape, tuple([steps.get(axis, 0) for axis in range(len(shape))]))


@functools.lru_cache(maxsize=4096)
def relaid(part: Window, shape: Shape, strides: Shape) -> Window:
    """A window on an array of `shape` in C order, for that array with other strides."""
    return combine(part.shape, coordinates(part, shape) or (), strides)


def _digits(flat: int, shape: Shape) -> list[int]:
    digits = []
    for n in reversed(shape):
        flat, digit = divmod(flat, n)
        digits.append(digit)
    return digits[::-1]


@functools.lru_cache(maxsize=4096)
def coordinates(outer: Window, shape: Shape) -> tuple[Window, ...] | None:
    """A window on an array of `shape`, as one window along each of its axes.

    None if that takes division: `np.arange(6)` walks a 2 × 3 array, but by no strides of its rows.
    """
    origin = _digits(outer.offset, shape)
    moves = [_digits(outer.offset + step, shape) for step in outer.strides]
    found = []
    for axis, (n, start) in enumerate(zip(shape, origin)):
        along = Window(outer.shape, tuple([move[axis] - start for move in moves]), start)
        low, high = bounds(along)
        if low < 0 or high >= n:
            return None
        found.append(along)
    return tuple(found)


def split_to_fit(outer: Window, shape: Shape) -> list[Shape] | None:
    """For a window with no `coordinates`, the parts to split each axis into so that it has."""
    if coordinates(outer, shape) is not None:
        return None
    parts, strides = [], []
    for n, step in zip(outer.shape, outer.strides):
        inside = {s for s in whole(shape).strides if 0 < step < s < n * step}
        cuts = [n * step, *sorted(inside, reverse=True), step]
        if inside and any(larger % smaller for larger, smaller in itertools.pairwise(cuts)):
            return None
        parts.append(tuple([a // b for a, b in itertools.pairwise(cuts)]) if inside else (n,))
        strides += cuts[1:]
    fine = Window(tuple(itertools.chain(*parts)), tuple(strides), outer.offset)
    return None if coordinates(fine, shape) is None else parts


def bounds(of: Window) -> tuple[int, int]:
    """The first and the last position that a window touches."""
    spans = [(n - 1) * step for n, step in zip(of.shape, of.strides)]
    return of.offset + sum(s for s in spans if s < 0), of.offset + sum(s for s in spans if s > 0)


def combine(shape: Shape, along: Sequence[Window], strides: Shape, offset: int = 0) -> Window:
    """The flat window for one window along each axis of an array with these strides."""
    steps = [sum(a.strides[k] * s for a, s in zip(along, strides)) for k in range(len(shape))]
    return Window(shape, tuple(steps), offset + sum(a.offset * s for a, s in zip(along, strides)))


@functools.lru_cache(maxsize=4096)
def compose(outer: Window, inner: Window) -> Window | None:
    """A window on `inner`, as a window on the array behind that. None if there is no such."""
    if inner.strides == whole(inner.shape).strides:
        return Window(outer.shape, outer.strides, outer.offset + inner.offset)
    along = coordinates(outer, inner.shape)
    return None if along is None else combine(outer.shape, along, inner.strides, inner.offset)
