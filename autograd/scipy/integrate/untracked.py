"""Leaving a call to SciPy, until something in it turns out to be tracked or traced."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from autograd.core.hooks import Interceptor
from autograd.core.mode import MODE, Mode
from autograd.core.node import tick
from autograd.core.value import Value, as_visible
from autograd.ops.dispatch import as_array
from autograd.ops.shapes.joining import holds_values
from autograd.scipy.integrate.system import graph_of
from autograd.util.arrays import is_complex
from autograd.util.refusals import ignoring_refusals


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


class _Noticing(Interceptor):
    """Notes the use of a tracked Value from outside."""

    def __init__(self) -> None:
        self.has_seen, self.start, self.visible = False, tick(), MODE.get().visible

    def resolve(self, value: Value) -> Value:
        self.has_seen |= bool(value._tags & self.visible) and value._node.order < self.start
        return value


@contextlib.contextmanager
def noticing(rates: Callable[..., Any], t: Any, y: Any) -> Iterator[None]:
    """Raises `Tracked` after a block in which `rates` only compared with a tracked Value.

    No result shows that. A function that took the Value's numbers on purpose cannot be traced.
    """
    mode, uses = MODE.get(), _Noticing()
    with MODE.using(Mode(mode.visible, (*mode.interceptors, uses), mode.frees_unread)):
        yield
    if uses.has_seen and not is_complex(np.asarray(y)):
        with contextlib.suppress(TypeError), ignoring_refusals():
            graph_of(rates, np.float64(t), np.array(y, float, ndmin=1))
            raise Tracked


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
