"""Input, output and other effects that a function may have outside its own variables."""

import collections
import contextvars
import datetime
import importlib
import io
import logging
import os
import sys
import threading
import time
import warnings
from collections.abc import Mapping
from types import BuiltinFunctionType, ModuleType

import numpy as np

IMPORT_SYSTEM = vars(importlib), importlib.__import__.__globals__
THREAD_WAITS = [threading.Thread.start, threading.Thread.join, threading.Condition.wait]

_SYSTEM, _CLOCK = os.stat.__self__, time.time.__self__  # type: ignore[attr-defined]
_HARMLESS = {"fspath", "_path_normpath", "_path_splitroot_ex", "sleep", "write", "flush"}
_PROGRESS_BARS = "tqdm.std", "tqdm.auto", "tqdm.asyncio", "tqdm.notebook"  # looked up, not loaded
_LOCKS = type(threading.Lock()), type(threading.RLock())
# The walk over state sees all that these hold, or they hold nothing that a result depends on.
_TRANSPARENT = (
    *(list, dict, set, collections.deque, bytearray, np.ndarray, np.ufunc),
    *(type, ModuleType, contextvars.ContextVar, *_LOCKS),
)


def is_reporter(namespace: Mapping[str, object]) -> bool:
    """Whether these are the globals of the machinery for imports, warnings, logs or progress."""
    homes = [*IMPORT_SYSTEM, vars(warnings), warnings.simplefilter.__globals__, vars(logging)]
    homes += [vars(sys.modules[name]) for name in _PROGRESS_BARS if name in sys.modules]
    return any(namespace is home for home in homes)


def outside_read(function: BuiltinFunctionType, is_captured: bool) -> str | None:
    """What a built-in function reads that no test could watch. `is_captured` is of its owner."""
    owner, name = function.__self__, function.__name__
    if name in _HARMLESS:
        return None
    is_date = isinstance(owner, type) and issubclass(owner, datetime.date)
    if owner is _CLOCK or (is_date and name in ("now", "utcnow", "today")):
        return "the clock"
    if owner is _SYSTEM or function in (open, input, np.fromfile):
        return "a file or the operating system"
    if owner is not None and owner is sys.modules.get("_sqlite3"):
        return "a database"
    if isinstance(owner, getattr(sys.modules.get("_socket"), "socket", ())):
        return "the network"
    if isinstance(owner, io.IOBase):
        is_scratch = isinstance(owner, io.StringIO | io.BytesIO) and not is_captured
        return "a file" if name.startswith(("read", "get", "peek")) and not is_scratch else None
    if vars(sys.modules.get(function.__module__, sys)).get(name) is function:
        return None  # a module's function, to which pybind11 gives an owner
    may_change = is_captured and type(owner).__hash__ is object.__hash__  # not hashed by value
    if may_change and not isinstance(owner, _TRANSPARENT) and not hasattr(object, name):
        return f"the hidden state of a {type(owner).__name__}"
    return None


def float_errors_raise() -> bool:
    """Whether an overflow or an invalid operation now interrupts NumPy, as it cannot a program."""
    actions = set(np.geterr().values())
    if actions & {"raise", "call"}:
        return True
    filters = getattr(warnings, "_get_filters", lambda: warnings.filters)()
    for action, message, category, module, line in filters if "warn" in actions else ():
        if issubclass(RuntimeWarning, category):
            if action == "error":
                return True
            if not (message or module or line):
                break
    return False
