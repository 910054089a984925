"""The table of functions for which their library has no hook, such as `np.asarray`.

`autograd.numpy` and `autograd.scipy` fill it, and `ag.passthrough` leads other code to it.
"""

import functools
import importlib
from collections.abc import Callable
from typing import Any

from autograd.engine.types import Function
from autograd.ops.shapes.joining import holds_values
from autograd.util.stand_ins import original_of

# (module, name) -> what stands in for it. Given no Value, that does what the original does.
REPLACEMENTS: dict[tuple[str, str], Any] = {}


def _has_values(*args: Any, **kwargs: Any) -> bool:
    return holds_values(args) or holds_values(tuple(kwargs.values()))


def replaces(
    module: str, name: str | None = None, is_ours: Callable[..., bool] = _has_values
) -> Callable[[Function], Function]:
    """Register a function for the calls of `module.name` that hold a Value.

    The decorated name has the original's documentation, and is the original for all other calls.
    """

    def register(body: Function) -> Function:
        key = module, name or body.__name__
        original = original_of(getattr(importlib.import_module(module), key[1]))

        @functools.wraps(original)
        def either(*args: Any, **kwargs: Any) -> Any:
            return (body if is_ours(*args, **kwargs) else original)(*args, **kwargs)

        return entered(*key, either)

    return register


def entered(module: str, name: str, function: Function) -> Function:
    """Put a function in the table as it is. It decides for itself which calls are ours."""
    function.__module__ = f"autograd.{module}"  # pickles find it by this
    REPLACEMENTS[module, name] = function
    return function


def others_from(module: str) -> Callable[[str], Any]:
    """A module's `__getattr__`, which takes every name that it lacks from `module`."""
    return functools.partial(getattr, importlib.import_module(module))
