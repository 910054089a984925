"""Whose call it is, where the arguments do not show it: a function may close over Values.

SciPy starts on each call, and gives way once something turns out to be tracked or traced.
"""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.core.mode import MODE
from autograd.core.value import Value, as_visible
from autograd.engine.types import Function
from autograd.ops.shapes.joining import holds_values
from autograd.util.refusals import ignoring_refusals, watching_refusals


class Tracked(BaseException):
    """Ends SciPy's attempt. It is no `Exception`, which a solver might catch."""


def attempt(call: Callable[[], Any]) -> Any:
    """The result of SciPy's call, or None if the call is ours.

    It is ours too if a Value refused something, such as a write into `np.zeros_like(x)`, which
    will work once `x` is a Value as well.
    """
    with contextlib.suppress(Tracked), ignoring_refusals(), watching_refusals() as refusals:
        try:
            result = call()
        except Exception:
            if not refusals:
                raise
        if not refusals:
            return result
    return None


def each_value(change: Callable[[Value], Any], thing: Any) -> Any:
    if type(thing) is dict:
        return {key: each_value(change, part) for key, part in thing.items()}
    if isinstance(thing, Value):
        return change(thing)
    if not holds_values(thing):
        return thing
    parts = [each_value(change, part) for part in thing]
    return tuple(parts) if isinstance(thing, tuple) else parts


def _numbers(value: Value) -> Any:
    value = as_visible(value, MODE.get())
    if value._tags:
        raise Tracked
    return np.copy(value._data)[()]


def for_scipy(argument: Any) -> Any:
    """The argument without Values, in its results too. Raises `Tracked` if that loses anything."""
    if isinstance(argument, list | tuple) and argument and all(map(callable, argument)):
        return list(map(_Watched, argument))
    return _Watched(argument) if callable(argument) else each_value(_numbers, argument)


class _Watched:
    """A function whose every result is checked, since it may use a Value at some points only."""

    def __init__(self, function: Function) -> None:
        self.__wrapped__ = function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return each_value(_numbers, self.__wrapped__(*args, **kwargs))

    def __getattr__(self, name: str) -> Any:  # as the `terminal` of an event
        if name.startswith("__"):  # as while it is unpickled
            raise AttributeError(name)
        return getattr(self.__wrapped__, name)
