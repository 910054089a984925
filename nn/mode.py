"""Whether a model is being trained, and where its noise comes from."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from numbers import Number

import numpy as np

import autograd as ag
from nn._arguments import Seed, Tree

_IS_TRAINING = ContextVar("is_training", default=False)


def is_training() -> bool:
    """Whether this is one of `fit`'s steps, or inside `nn.training`.

    >>> with nn.training(nn.Dropout()):
    ...     nn.is_training()
    True
    >>> nn.is_training()
    False
    """
    return _IS_TRAINING.get()


def generator() -> np.random.Generator:
    """The source of noise for a model or a loss. Compiled code gets new noise on each call.

    It is that of `fit` or `nn.training`, and elsewhere the process's one stream.

    >>> with nn.training(nn.Dropout(), seed=0):
    ...     bool(nn.generator().random() == np.random.default_rng(0).random())
    True
    """
    return ag.generator()


@contextmanager
def training(model: Tree, seed: Seed | None = None) -> Iterator[None]:
    """A block in which to train `model`: dropout is on, and `BatchNorm` uses the batch.

    That holds for every layer that this thread calls in it. `seed` fixes the block's noise, which
    otherwise goes on from `ag.generator()`.

    >>> layer = nn.Dropout(0.5)
    >>> with nn.training(layer, seed=0):
    ...     layer(np.ones(4))
    array([2., 2., 2., 0.])
    """
    if isinstance(model, Number | np.random.Generator) and not isinstance(model, ag.Value):
        raise TypeError("The model comes first, as in nn.training(model, seed).")
    with nullcontext() if seed is None else ag.noise(seed), _set_to(True):
        yield


def evaluating() -> AbstractContextManager[None]:
    """A block in which `is_training` is false."""
    return _set_to(False)


@contextmanager
def _set_to(flag: bool) -> Iterator[None]:
    token = _IS_TRAINING.set(flag)
    try:
        yield
    finally:
        _IS_TRAINING.reset(token)


def as_generator(seed: Seed | None) -> np.random.Generator:
    return ag.generator() if seed is None else np.random.default_rng(seed)
