"""Indices whose integers, and the starts of whose slices, change by iteration."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from autograd.ops.indexing.primitives import ARRAY, Template, accumulate, assign, take

INDEXING = {take: 0, assign: 1, accumulate: 1}  # which argument is indexed; the arrays follow it


def _with_sizes(index: Template, shape: tuple[int, ...]) -> Iterator[tuple[Any, int]]:
    axis = 0
    for item in index:
        if item is None:
            yield item, 1
        elif item is Ellipsis:
            axis += len(shape) + 1 - sum(other is not None for other in index)
            yield item, 0
        else:
            yield item, shape[axis]
            axis += 1


def describe(index: Template, shape: tuple[int, ...], form: list[Any], operands: list[int]) -> None:
    """Add the positions in an index to `operands`, and all the rest to `form`."""
    for item, size in _with_sizes(index, shape):
        if type(item) is int:
            form.append(int)
            operands.append(~(item % size))
        elif type(item) is slice:
            span = range(size)[item]
            form.append((len(span), span.step))
            operands.append(~span.start if span else -1)
        else:
            form.append(item)


class Item(NamedTuple):
    """One item of an index, over all iterations."""

    first: Any
    span: range | None  # of a slice, in the first iteration
    starts: np.ndarray | None  # None if the item is always the same


def items_of(index: Template, shape: tuple[int, ...], columns: Any, shared: Any) -> list[Item]:
    remaining, items = zip(columns, shared), []
    for item, size in _with_sizes(index, shape):
        column, is_shared = next(remaining) if type(item) in (int, slice) else (None, True)
        span = range(size)[item] if type(item) is slice else None
        items.append(Item(item, span, None if is_shared else ~column))  # type: ignore[operator]
    return items


def as_slice(positions: np.ndarray) -> slice | None:
    """The slice that picks these, if there is one."""
    first, last = int(positions[0]), int(positions[-1])
    step = int(positions[1]) - first if len(positions) > 1 else 1
    if not step or (positions[1:] - positions[:-1] != step).any():
        return None
    stop = last + (1 if step > 0 else -1)
    return slice(first, stop if stop >= 0 else None, step)


def all_at_once(items: list[Item], ndim: int) -> tuple[Template, int] | None:
    """A basic index that reads what all the iterations do, and the axis that they are along."""
    moving = [
        (at, item.starts)
        for at, item in enumerate(items)
        if item.starts is not None and (item.starts != item.starts[0]).any()
    ]
    index = [item.first for item in items]
    if len(moving) != 1 or ARRAY in index:
        return None
    at, starts = moving[0]
    span, whole = items[at].span, as_slice(starts)
    if whole is None or (span is not None and len(span) != 1):
        return None
    skipped = ndim - sum(item is not None and item is not Ellipsis for item in index)
    axis = sum(skipped if item is Ellipsis else type(item) is not int for item in index[:at])
    return (*index[:at], whole, *index[at + 1 :]), axis


def with_arrays(
    items: list[Item], given: list[Any], positions: Callable[[np.ndarray, Any], Any]
) -> tuple[Template, list[Any]] | None:
    """The index with arrays for what changes. `positions(starts, offsets)` makes one of those."""
    spread: list[int] = []
    if any(item.span is not None and item.starts is not None for item in items):
        # The axes stay in their order only if no slice is left between the arrays and integers.
        places = [at for at, x in enumerate(items) if x.starts is not None or type(x.first) is int]
        spread = [at for at in range(places[0], places[-1] + 1) if type(items[at].first) is not int]
        if given or any(items[at].span is None for at in spread):
            return None
    template, arrays, remaining = [], [], iter(given)
    for at, (first, span, starts) in enumerate(items):
        if span is not None and at in spread:
            picked = np.array(span, np.int64).reshape(-1, *[1] * sum(k > at for k in spread))
            arrays.append(picked if starts is None else positions(starts, picked - span.start))
        elif starts is not None:
            arrays.append(positions(starts, None))
        elif first is ARRAY:
            arrays.append(next(remaining))
        template.append(ARRAY if at in spread or starts is not None else first)
    return tuple(template), arrays
