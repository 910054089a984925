"""Catching a random draw, which a recording would otherwise repeat for ever as a constant."""

from __future__ import annotations

import functools
import pickle
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from autograd.errors import TraceError, untraceable

_FORBIDDEN = ContextVar("draws are forbidden", default=False)
PYTHONS_OWN = random.random.__self__  # type: ignore[attr-defined]


def is_generator(thing: Any) -> bool:
    kinds = (np.random.Generator, np.random.RandomState, np.random.BitGenerator)
    return isinstance(thing, (random.Random, np.random.SeedSequence, *kinds))


def _state(generator: Any) -> Any:
    if isinstance(generator, random.Random):
        return None if isinstance(generator, random.SystemRandom) else generator.getstate()
    return pickle.dumps(generator)


def _refusal() -> TraceError:
    return untraceable(
        "The function draws random numbers", "Draw the noise outside and pass it as an argument"
    )


class _EntropyTaps:
    """While any thread records, the `random` module and the sources of entropy are wrapped."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.undo = ExitStack()

    def __enter__(self) -> None:
        with self.lock:
            self.users += 1
            if self.users == 1:
                self._wrap(np.random.bit_generator, "randbits", lambda *_: True)
                self._wrap(random, "_urandom", lambda *_: True)
                # Libraries such as Dask draw from this one in their own threads, so a change in
                # its state says nothing about who drew.
                for owner in (random, PYTHONS_OWN):
                    self._wrap(owner, "random", lambda *_: True)
                    self._wrap(owner, "getrandbits", lambda *_: True)
                self._wrap(random, "gauss", lambda *_, **__: True)  # it keeps a number in hand
                self._wrap(random.Random, "seed", lambda _, a=None, version=2: a is None)

    def __exit__(self, *exception: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.undo.close()

    def _wrap(self, owner: Any, name: str, is_draw: Callable[..., bool]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def tapped(*args: Any, **kwargs: Any) -> Any:
            if _FORBIDDEN.get() and is_draw(*args, **kwargs):
                raise _refusal()
            return original(*args, **kwargs)

        self.undo.callback(setattr, owner, name, original)
        setattr(owner, name, tapped)


_TAPS = _EntropyTaps()


@contextmanager
def no_draws(generators: list[Any]) -> Iterator[None]:
    """Raise if the block draws from these generators, the global ones, or a new unseeded one."""
    watched = [*generators, np.random.random.__self__]  # type: ignore[attr-defined]
    before = list(map(_state, watched))
    token = _FORBIDDEN.set(True)
    try:
        with _TAPS:
            yield
    finally:
        _FORBIDDEN.reset(token)
    if before != list(map(_state, watched)):
        raise _refusal()
