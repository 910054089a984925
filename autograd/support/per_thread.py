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
