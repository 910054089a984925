"""Scopes: the names under which nodes appear in drawings and error messages."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any


class Scope:
    """One entry into a named region. An `operation` is one step to the user, like `np.mean`."""

    __slots__ = ("attribute", "code", "name", "operation", "owner", "parent")

    def __init__(self, name: str, parent: Scope | None, operation: bool) -> None:
        self.name = name
        self.parent = parent
        self.operation = operation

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
            token = SCOPE.set(Scope(name, SCOPE.get(), True))
            try:
                return function(*args, **kwargs)
            finally:
                SCOPE.reset(token)

        return scoped
