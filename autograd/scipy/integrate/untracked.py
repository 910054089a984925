"""Leaving a call to SciPy, until something in it turns out to be tracked or traced."""

from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.core.mode import MODE
from autograd.core.value import Value, as_visible
from autograd.ops.dispatch import as_array
from autograd.ops.shapes.joining import holds_values


class Tracked(Exception):
    """The call is ours."""


def numbers(x: Any) -> Any:
    """What SciPy should get for `x`. Raises `Tracked` if that would lose anything."""
    if not holds_values(x):
        return x
    x = as_visible(as_array(x), MODE.get())
    if isinstance(x, Value) and x._tags:
        raise Tracked
    return np.array(x._data if isinstance(x, Value) else x)[()]


class Watched:
    """A callback whose every result is checked, since it may use a Value at some times only."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __call__(self, *args: Any) -> Any:
        return numbers(self.function(*args))

    def __getattr__(self, name: str) -> Any:  # as the `terminal` of an event
        return getattr(self.function, name)


def watched(callbacks: Any) -> Any:
    if isinstance(callbacks, list | tuple) and all(map(callable, callbacks)):
        return list(map(Watched, callbacks))
    return Watched(callbacks) if callable(callbacks) else numbers(callbacks)
