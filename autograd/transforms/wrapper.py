"""What a transform returns: a function that can be pickled, since it knows how it was made."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import MethodType
from typing import Any, TypeVar

from autograd.transforms.tracebacks import hide_our_frames

Maker = TypeVar("Maker", bound=Callable[..., Any])


class Transformed:
    """`function`, which `recipe` (a callable and its arguments) would make again."""

    __wrapped__: Callable[..., Any]

    def __init__(self, function: Callable[..., Any], recipe: tuple[Any, tuple[Any, ...]]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._recipe = recipe

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return self.__wrapped__(*args, **kwargs)
        except Exception as error:
            hide_our_frames(error, self.__wrapped__)
            raise

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> Any:
        # Used as a decorator, this object has taken the function's name.
        name = getattr(self, "__qualname__", "")
        is_named = getattr(sys.modules.get(self.__module__), name, None) is self
        return name if is_named else self._recipe


def transform(make: Maker) -> Maker:
    @functools.wraps(make)
    def public(*args: Any, **kwargs: Any) -> Transformed:
        return Transformed(make(*args, **kwargs), (functools.partial(public, **kwargs), args))

    return public  # type: ignore[return-value]


def calls_at_once(call: Maker) -> Maker:
    """For a transform that calls its function, where the others return one."""

    @functools.wraps(call)
    def public(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        try:
            return call(function, *args, **kwargs)
        except Exception as error:
            hide_our_frames(error, function)
            raise

    return public  # type: ignore[return-value]


def wraps(function: Callable[..., Any]) -> Callable[..., Any]:
    """Give a transformed function the name of the original, and none of its attributes."""
    if not callable(function):
        raise TypeError(f"Expected a function to transform, got {type(function).__name__}.")
    return functools.wraps(function, updated=())
