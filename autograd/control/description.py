"""What a loop is, apart from the arrays that it is given."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from autograd.tracing.graph import Graph, Slot, Spec

T = TypeVar("T")


@dataclasses.dataclass(frozen=True, eq=False)
class Loop:
    """The primitive takes `(trips, *carry, *xs, *constants)`, and gives `(*carry, *ys)`.

    `body` takes the carry, one item of each of the xs and the constants. It gives the next carry
    and one item of each of the ys. Items from `trips` on are skipped, and their ys are zeros.

    With no `length` there are no xs or ys. The first of the carry then tells whether to go on, and
    the second counts the iterations.
    """

    body: Graph
    carries: int
    scanned: int
    length: int | None
    reverse: bool = False
    stops_early: bool = False  # `trips` may be less than `length`
    has_history: bool = False  # the last ys are the carry that each iteration started from

    def split(self, inputs: Sequence[T]) -> tuple[list[T], list[T], list[T]]:
        """The carry, the xs and the constants."""
        carry, end = self.carries, self.carries + self.scanned
        return list(inputs[:carry]), list(inputs[carry:end]), list(inputs[end:])

    @functools.cached_property
    def specs(self) -> list[Spec]:
        """Of the results."""
        specs = [self.body.spec_of(y)._replace(weak=False) for y in self.body.outputs]
        stacked = [y._replace(shape=(self.length or 0, *y.shape)) for y in specs[self.carries :]]
        return specs[: self.carries] + stacked

    @functools.cached_property
    def key(self) -> Hashable:
        """Equal for loops that do the same."""
        settings = self.carries, self.scanned, self.length, self.reverse, self.stops_early
        return *settings, key_of(self.body)

    def spreading(self, seeds: Iterable[int], sources: list[int]) -> tuple[set[int], list[bool]]:
        """The inputs that the seeds come to affect, and which outputs, by the `sources` of each."""
        bits, before = sum(1 << at for at in set(seeds)), None
        while bits != before:
            before = bits
            bits |= sum(1 << at for at in range(self.carries) if sources[at] & before)
        inputs = {at for at in range(len(self.body.inputs)) if bits >> at & 1}
        return inputs, [bool(found & bits) for found in sources]


def key_of(thing: Any) -> Hashable:
    """Equal for graphs, steps and their constants that do the same, and otherwise different."""
    kind: Any = type(thing)
    if kind in (Slot, int, bool, str, Spec) or thing is None:
        return kind, thing
    if kind is Graph:
        steps = [(s.op, key_of(s.args), key_of(s.kwargs)) for s in thing.steps]
        return *thing.inputs, *steps, key_of(thing.outputs)
    if kind in (tuple, list):
        return kind, *map(key_of, thing)
    if kind is dict:
        return tuple([(name, key_of(item)) for name, item in thing.items()])
    if kind is slice:
        return kind, thing.start, thing.stop, thing.step
    if kind in (float, complex, np.ndarray) or issubclass(kind, np.generic):
        array = np.asarray(thing)
        return kind, array.shape, array.dtype, array.tobytes()
    if kind is Loop:
        return thing.key
    return thing if isinstance(thing, Hashable) else _Itself(thing)


class Keyed:
    """A graph as the key of a cache."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.key = graph, key_of(graph)

    def __eq__(self, other: Any) -> bool:
        return bool(self.key == other.key)

    def __hash__(self) -> int:
        return hash(self.key)


class _Itself:
    """Equal to nothing, since it may change."""

    def __init__(self, thing: object) -> None:
        self.thing = thing


Body = Callable[[list[Any], list[Any]], tuple[Sequence[Any], Sequence[Any]]]
