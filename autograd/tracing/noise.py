"""Random draws in compiled functions: each is an input, which is drawn before the program runs."""

import copy
import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.random import Generator

from autograd.core.mode import MODE, TRACED, USER_TAG
from autograd.core.value import Value
from autograd.engine.conversions import read_guarded
from autograd.engine.remedies import REPARAMETERISE
from autograd.errors import drops_gradient, untraceable
from autograd.tracing.trace import Trace
from autograd.util.per_thread import PerThread
from autograd.util.trees import tree_map

_STREAM = PerThread("the process's stream", np.random.default_rng(20_060_817))
_AMBIENT: PerThread[Generator | None] = PerThread("the block's generator", None)
IS_MAPPING = PerThread("inside vmap", False)


def noise(seed: int | Generator | None = None) -> AbstractContextManager[None]:
    """A block in which `ag.generator()` draws from `seed`, an integer or a generator.

    None is the process's one stream, which starts at a fixed seed. It holds for the calling thread.

    >>> with ag.noise(0):
    ...     bool(ag.generator().random() == np.random.default_rng(0).random())
    True
    """
    return _AMBIENT.using(None if seed is None else np.random.default_rng(seed))


def generator() -> Generator:
    """The generator of the innermost `ag.noise` block, or else the process's one stream.

    A compiled function may draw from it, and gets new noise on each call.

    >>> noisy = ag.jit(lambda x: x + ag.generator().normal(size=x.shape))
    >>> bool(noisy(np.zeros(1)) == noisy(np.zeros(1)))
    False
    """
    _refuse_if_mapping()
    return _AMBIENT.get() or _STREAM.get()


def _refuse_if_mapping() -> None:
    if IS_MAPPING.get():
        raise untraceable("The function draws random numbers", "Pass the noise as an argument")


def sources(arguments: Sequence[Generator]) -> list[Generator]:
    """The generators that a compiled call may draw from."""
    return [_STREAM.get(), _AMBIENT.get() or _STREAM.get(), *arguments]


class Draw(NamedTuple):
    source: int  # among `sources`
    method: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def make(self, generators: Sequence[Generator]) -> Any:
        return getattr(generators[self.source], self.method)(*self.args, **self.kwargs)


def with_draws(run: Callable[..., Any], inputs: Sequence[Any], generators: list[Generator]) -> Any:
    """`run(*inputs)`, with each Draw made. If that fails or gives None, they are taken back."""
    used = {generators[x.source].bit_generator for x in inputs if type(x) is Draw}
    states = [(bits, bits.state) for bits in used]
    try:
        result = run(*[x.make(generators) if type(x) is Draw else x for x in inputs])
        if result is not None:
            states = []
        return result
    finally:
        for bits, state in states:
            bits.state = state


class TracedGenerator(Generator):
    """Stands for a generator in a trace. It draws from a copy, and makes each draw an input."""

    def __init__(self, trace: Trace, generators: list[Generator], source: int, copies: Any) -> None:
        super().__init__(generators[source].bit_generator)
        self.trace, self.source, self.copies = trace, source, copies

    def _draw(self, method: str, *args: Any, **kwargs: Any) -> Value:
        _refuse_if_mapping()
        if method in ("shuffle", "spawn", "bytes") or kwargs.get("out") is not None:
            self._refuse()
        bits = super().bit_generator
        if bits not in self.copies:  # two names of one generator share their copy
            twin = type(bits)(0)  # deepcopy would ask the system for a seed, which counts as a draw
            twin.state = bits.state
            self.copies[bits] = Generator(twin)
        args, kwargs = tree_map(self._parameter, (args, kwargs))
        drawn = getattr(self.copies[bits], method)(*args, **kwargs)
        return self.trace.add_drawn(Draw(self.source, method, args, kwargs), drawn)

    def _parameter(self, x: object) -> object:
        if not isinstance(x, Value):
            return x.copy() if type(x) is np.ndarray else x
        tags = x._resolve()._tags & MODE.get().visible & ~TRACED
        # A trace takes every float for differentiable, which only a tracked argument can make it.
        if tags & ~USER_TAG or (tags and self.trace.has_tracked_input()):
            raise drops_gradient("A draw with these parameters", REPARAMETERISE)
        return copy.copy(read_guarded(x))

    def _refuse(self, *_: object) -> NoReturn:
        raise untraceable(
            "The function shuffles in place, or copies, spawns or inspects a generator",
            "Use draws that return arrays, such as rng.permutation",
        )

    bit_generator = property(_refuse)
    __reduce__ = _refuse


for _name in dir(Generator):
    if not _name.startswith("_") and _name != "bit_generator":
        setattr(TracedGenerator, _name, functools.partialmethod(TracedGenerator._draw, _name))


@contextmanager
def tracing_draws(trace: Trace, arguments: Sequence[Generator]) -> Iterator[Sequence[Generator]]:
    """Gives what stands for each of the arguments, and does the same for `generator`."""
    generators = sources(arguments)
    copies: dict[object, Generator] = {}
    traced = [TracedGenerator(trace, generators, at, copies) for at in range(len(generators))]
    with _STREAM.using(traced[0]), _AMBIENT.using(traced[1]):
        yield traced[2:]
