"""Functions that deferred evaluation may record as one call."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from autograd.util.per_thread import PerThread

F = TypeVar("F", bound=Callable[..., Any])
defer: Callable[..., Any] | None = None  # set while some thread records
holds_values: Callable[[object], bool] = bool  # see `wiring.py`
IS_TRIAL = PerThread("trying a call on made-up numbers", False)


def has_effects() -> None:
    """Called by an operation that is about to warn, so that it is never put off."""
    if IS_TRIAL.get():
        raise NotImplementedError


def pure(function: F) -> F:
    """Promise that a function's result depends on its arguments alone, and that it has no effects.

    Deferred evaluation then records a call as one step and skips its Python, so a
    comparison inside it needs no numbers.

    >>> leaky = ag.pure(lambda a: np.where(a > 0, a, a / 10))
    >>> float(ag.grad(leaky)(-1.0))
    0.1
    """

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if defer is None or not holds_values(args):
            return function(*args, **kwargs)
        return defer(function, args, kwargs)

    return call  # type: ignore[return-value]
