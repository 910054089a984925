"""Scopes: the names under which nodes appear in drawings and error messages."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextvars import ContextVar
from types import CodeType
from typing import Any

MOST_PARTS = 256  # of a list, that are searched for a layer


class Scope:
    """One entry into a named region. An `operation` is one step to the user, like `np.mean`."""

    __slots__ = ("attribute", "code", "name", "operation", "owner", "parent")
    attribute: str | None
    code: CodeType | None
    owner: object

    def __init__(self, name: str, parent: Scope | None, operation: bool) -> None:
        self.name = name
        self.parent = parent
        self.operation = operation
        # A layer's scope has `attribute` and `code` too, and while it is open its `owner`.

    @property
    def label(self) -> str:
        """The name, after that of the attribute which holds the layer, if it is one."""
        attribute = getattr(self, "attribute", None)
        return f"{attribute}: {self.name}" if attribute else self.name

    def path(self) -> list[Scope]:
        """The scopes around this one and itself, outermost first."""
        scopes = [self]
        while scopes[-1].parent is not None:
            scopes.append(scopes[-1].parent)
        return scopes[::-1]

    def __str__(self) -> str:
        return "/".join(scope.name for scope in self.path())


SCOPE: ContextVar[Scope | None] = ContextVar("scope", default=None)


class scope:
    """Label the nodes made inside, for drawings and error messages.

    A `with` block is a group of operations, such as a layer. A decorated function is one
    operation, such as a loss.

    >>> with ag.scope("hidden"):
    ...     z = np.tanh(ag.Value(0.5))
    >>> z.scope
    'hidden'
    """

    __slots__ = ("name",)
    _current = SCOPE  # cloudpickle copies the globals of a wrapper, and cannot copy this one

    def __init__(self, name: str) -> None:
        self.name = str(name)

    def __enter__(self) -> None:
        SCOPE.set(Scope(self.name, SCOPE.get(), False))

    def __exit__(self, *exception: object) -> None:
        current = SCOPE.get()
        SCOPE.set(current and current.parent)

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        name = self.name

        @functools.wraps(function)
        def scoped(*args: Any, **kwargs: Any) -> Any:
            token = scope._current.set(Scope(name, scope._current.get(), True))
            try:
                return function(*args, **kwargs)
            finally:
                scope._current.reset(token)

        return scoped

    @staticmethod
    def of_layer(call: Callable[..., Any], title: Callable[[Any], str]) -> Callable[..., Any]:
        """A method whose every call is a group, named by `title(self)`.

        Drawings add the attribute under which the calling layer holds this one.

        >>> class Double:
        ...     __call__ = ag.scope.of_layer(lambda self, x: 2 * x, lambda self: "twice")
        >>> Double()(ag.Value(1.0)).scope
        'twice'
        """
        code = getattr(call, "__code__", None)

        @functools.wraps(call)
        def scoped(layer: object, /, *args: Any, **kwargs: Any) -> Any:
            outer = around = scope._current.get()
            while outer is not None and getattr(outer, "owner", None) is None:
                outer = outer.parent
            if outer is not None and outer.owner is layer:  # by super()
                return call(layer, *args, **kwargs)
            own = Scope(title(layer), around, False)
            own.owner, own.code = layer, code
            own.attribute = _way_to(layer, outer.owner, 3) if outer else None
            token = scope._current.set(own)
            try:
                return call(layer, *args, **kwargs)
            finally:
                scope._current.reset(token)
                del own.owner  # a graph keeps no model alive

        return scoped


def _way_to(layer: object, holder: Any, depth: int) -> str | None:
    """The attributes and keys that lead to a layer, as in "blocks.0"."""
    kind = type(holder)
    parts = holder if kind in (list, tuple, dict) else getattr(holder, "__dict__", {})
    inner = []
    for key, part in parts.items() if type(parts) is dict else enumerate(parts[:MOST_PARTS]):
        if part is layer:
            return str(key)
        if type(part) in (list, tuple, dict) or callable(part):
            inner.append((key, part))
    for key, part in inner if depth else ():
        if way := _way_to(layer, part, depth - 1):
            return f"{key}.{way}"
    return None
