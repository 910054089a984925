"""The tables that `ops` fills and `Value` looks things up in, so that imports run one way."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from autograd.primitive import Primitive

# NumPy function or ufunc -> what stands in for it when an argument is a Value.
FUNCTIONS: dict[Any, Callable[..., Any]] = {}

# Name -> the body of a method of Value that is no NumPy function.
METHODS: dict[str, Callable[..., Any]] = {}

# Name -> built-in primitive.
PRIMITIVES: dict[str, Primitive] = {}


def method(function: Callable[..., Any]) -> Callable[..., Any]:
    METHODS[function.__name__] = function
    return function
