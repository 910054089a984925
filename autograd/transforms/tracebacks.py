"""Errors and warnings that point at the user's line, and not into the transforms."""

import dis
import functools
import inspect
import itertools
import sys
import traceback
from collections.abc import Callable
from types import CodeType, TracebackType
from typing import Any

from autograd.util.ownership import is_engine


def code_of(function: Callable[..., Any]) -> CodeType | None:
    """The code that a callable comes down to, beneath any transforms and decorators."""
    function = inspect.unwrap(function)
    if isinstance(function, functools.partial):
        return code_of(function.func)
    return getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)


def users_stack_level() -> int:
    """The `stacklevel` at which a warning from the caller names the first line outside."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe(1)))
    return 1 + len(list(itertools.takewhile(lambda frame: is_engine(frame.f_globals), frames)))


def hide_our_frames(error: BaseException, function: Callable[..., Any]) -> None:
    """Cut the engine out of the traceback of an error that `function` caused.

    The traceback itself is changed, so every tool shows the same. It stays whole if the error came
    from the backward pass or the compiler, or is no complaint about an operation's arguments.
    """
    entries, entry = [], error.__traceback__
    while entry is not None:
        entries.append(entry)
        entry = entry.tb_next
    code = code_of(function)
    if not any(entry.tb_frame.f_code is code and not _is_ours(entry) for entry in entries):
        return
    start = next(at for at, entry in enumerate(entries) if entry.tb_frame.f_code is code)
    inside = entries[start:]
    if _is_ours(entries[-1]) and not _is_complaint(error, entries[-1]):
        return
    if any(hide_our_frames.__name__ in entry.tb_frame.f_code.co_names for entry in inside):
        return  # a transform further in has chosen to keep its frames
    error.__traceback__ = None
    for entry in reversed([entry for entry in entries if not _is_ours(entry)]):
        place = entry.tb_frame, entry.tb_lasti, entry.tb_lineno
        error.__traceback__ = TracebackType(error.__traceback__, *place)


def _is_ours(entry: TracebackType) -> bool:
    return is_engine(entry.tb_frame.f_globals)


def _is_complaint(error: BaseException, origin: TracebackType) -> bool:
    """Whether NumPy or the engine refused some input, and did not just trip."""
    is_deliberate = dis.opname[origin.tb_frame.f_code.co_code[origin.tb_lasti]] == "RAISE_VARARGS"
    if isinstance(error, ValueError | IndexError | FloatingPointError):
        return True
    return is_deliberate and not isinstance(error, AssertionError)
