"""Keeping arrays for later: safe from changes, and in no more memory than it takes."""

import contextlib
import functools
import gc
import os
import sys
import weakref
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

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


def _references(holder: Any, attribute: str) -> int:
    return sys.getrefcount(getattr(holder, attribute))


_ONE_HOLDER = _references(SimpleNamespace(array=np.empty(1)), "array")


def held_only_by(holder: Any, attribute: str) -> bool:
    """Whether this attribute is the only way to reach its array's memory."""
    return getattr(holder, attribute).base is None and _references(holder, attribute) == _ONE_HOLDER


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """For building a large graph, which has no cycles: searching it for them doubles the time."""
    if not gc.isenabled():
        yield
        return
    _pauses.append(None)
    gc.disable()
    try:
        yield
    finally:
        _resume_collector()


def _resume_collector() -> None:
    if _pauses:
        _pauses.clear()
        gc.enable()


_pauses: list[None] = []
if hasattr(os, "register_at_fork"):  # the thread that would resume it may not be in the child
    os.register_at_fork(after_in_child=_resume_collector)
