"""A context variable that a new thread never inherits."""

from __future__ import annotations

import threading
from contextvars import ContextVar
from typing import Generic, TypeVar

T = TypeVar("T")


class PerThread(threading.local, Generic[T]):
    """Free-threaded Python hands a new thread its starter's context, so each has its own variable.

    Unlike a plain thread-local one, it is still separate for each asyncio task.
    """

    def __init__(self, name: str, default: T) -> None:
        variable = ContextVar(name, default=default)
        self.get, self.set, self.reset = variable.get, variable.set, variable.reset
        self._variable = variable

    def using(self, value: T) -> _Using[T]:
        """A block in which the variable has this value."""
        return _Using(self._variable, value)


class _Using(Generic[T]):
    __slots__ = ("token", "value", "variable")

    def __init__(self, variable: ContextVar[T], value: T) -> None:
        self.variable, self.value = variable, value

    def __enter__(self) -> None:
        self.token = self.variable.set(self.value)

    def __exit__(self, *exception: object) -> None:
        self.variable.reset(self.token)
