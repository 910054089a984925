"""Keeping arrays for later: safe from changes, and in no more memory than it takes."""

from __future__ import annotations

import functools
import math
import sys
import weakref
from types import SimpleNamespace
from typing import Any

import numpy as np

SMALL = 4096  # up to this many elements, bookkeeping costs more than copying or keeping an array
OWN_PAGES = 1 << 17  # bytes from which glibc asks the system for each block


@functools.cache
def reuse_freed_memory() -> None:
    """Free one large block, as any program with large arrays does sooner or later.

    Until then glibc hands freed memory back to the system, and pays for fresh pages on the next
    pass. That costs a backward pass several times its arithmetic.
    """
    np.empty(31 << 20, np.uint8)


def compact(array: np.ndarray) -> np.ndarray:
    """The part of a broadcast array that holds each of its numbers once."""
    return array[(*(slice(None) if step else slice(1) for step in array.strides), ...)]


def same_bits(a: np.ndarray, b: np.ndarray) -> bool:
    """Equality under which NaN equals itself and the two zeros differ."""
    if a.shape != b.shape or a.dtype != b.dtype:
        return False
    if a.nbytes <= 1 << 16 or a.itemsize not in (1, 2, 4, 8) or a.dtype.hasobject:
        return a.tobytes() == b.tobytes()
    bits = f"u{a.itemsize}"
    return bool((a.view(bits) == b.view(bits)).all())


_snapshots: weakref.WeakValueDictionary[Any, np.ndarray] = weakref.WeakValueDictionary()


def snapshot(array: np.ndarray) -> np.ndarray:
    """A copy that nobody writes to. A matrix used in every step of a loop is copied once."""
    if array.size <= 256:
        return array.copy("K")
    if 0 in array.strides:
        return np.broadcast_to(compact(array).copy(), array.shape)
    key = (id(array if array.base is None else array.base), array.shape, array.strides)
    copy = _snapshots.get(key)
    if copy is None or not same_bits(copy, array):
        copy = _snapshots[key] = array.copy("K")
    return copy


@functools.lru_cache(maxsize=1024)
def stand_in(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """An array that takes no memory, for one whose numbers nobody should need."""
    return np.broadcast_to(np.array(math.nan if dtype.kind == "f" else 0, dtype), shape)


def _references(holder: Any, attribute: str) -> int:
    return sys.getrefcount(getattr(holder, attribute))


_ONE_HOLDER = _references(SimpleNamespace(array=np.empty(1)), "array")


def held_only_by(holder: Any, attribute: str) -> bool:
    """Whether this attribute is the only way to reach its array's memory."""
    return getattr(holder, attribute).base is None and _references(holder, attribute) == _ONE_HOLDER


def is_stand_in(data: Any) -> bool:
    """Whether this is what a graph keeps in place of a large array that no rule reads."""
    if type(data) is not np.ndarray or data.size <= SMALL:
        return False
    if type(data.base) is not np.ndarray or data.base.ndim:
        return False
    return bool(np.isnan(data.base) if data.dtype.kind == "f" else data.base == 0)
