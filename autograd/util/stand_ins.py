"""What a name holds while `ag.passthrough` runs, and whether this thread is the one running it."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FunctionType, MethodType
from typing import Any

from autograd.util.ownership import is_engine


class _ThisThread(threading.local):
    # Not a context variable: a copy of the context could outlive the call, or reach another thread.
    is_passing = False


THIS_THREAD = _ThisThread()


@contextmanager
def passing(is_passing: bool) -> Iterator[None]:
    """A block in which this thread's calls do, or do not, lead to the replacements."""
    before, THIS_THREAD.is_passing = THIS_THREAD.is_passing, is_passing
    try:
        yield
    finally:
        THIS_THREAD.is_passing = before


class StandIn:
    """Acts as `original`, except when foreign code calls it in a thread that passes Values through.

    Somebody may keep it after the name is restored, so it also compares and pickles as that does.
    """

    __slots__ = ("__weakref__", "__wrapped__", "replacement")

    def __init__(self, original: Any, replacement: Any) -> None:
        self.__wrapped__, self.replacement = original, replacement

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if THIS_THREAD.is_passing and not is_engine(sys._getframe(1).f_globals):
            return self.replacement(*args, **kwargs)
        return self.__wrapped__(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        is_method = instance is not None and type(self.__wrapped__) is FunctionType
        return MethodType(self, instance) if is_method else self

    def __getattribute__(self, name: str) -> Any:
        if name in _OWN:
            return object.__getattribute__(self, name)
        return getattr(self.__wrapped__, name)

    def __eq__(self, other: object) -> bool:
        return self.__wrapped__ is original_of(other)

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __reduce_ex__(self, protocol: object) -> str:
        return str(self.__wrapped__.__qualname__)


_OWN = {"__wrapped__", "replacement", "__call__", "__class__", "__reduce_ex__"}


def original_of(thing: Any) -> Any:
    return thing.__wrapped__ if type(thing) is StandIn else thing
