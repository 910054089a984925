"""What surrounds an operation: who is differentiating, and whether it is traced.

Every `Value` carries *tags*, one bit for each party that follows it. A result has the union of
its inputs' tags, so a transform sees at a glance whether anybody else follows its result.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from autograd.support.per_thread import PerThread

if TYPE_CHECKING:
    from autograd.tracing.trace import Trace

LIVE = 1  # comes from a leaf that the user made, or that stands in for one
TRACED = 2  # comes from an input of the function that jit, vmap or checkpoint is recording
EVERYONE = -1  # the higher bits are lent to running transforms


class Mode:
    """Never changed once made."""

    __slots__ = ("filters", "gives_arrays", "lean", "sealed", "substitutes", "trace", "visible")

    def __init__(
        self,
        visible: int = EVERYONE,
        trace: Trace | None = None,
        lean: bool = False,
        sealed: bool = False,
        substitutes: dict[int, Any] | None = None,
    ) -> None:
        self.visible = visible  # a Value with any other tag counts as a constant
        self.trace = trace
        self.lean = lean  # nobody will look at this graph, so keep only what its rules read
        self.sealed = sealed  # a custom rule is being differentiated, so no number may leak out
        self.substitutes = substitutes  # by the id of the Value that each stands in for
        self.filters = visible != EVERYONE or trace is not None or substitutes is not None
        self.gives_arrays = visible == TRACED and trace is None

    def seeing(self, visible: int, lean: bool = False) -> Mode:
        return Mode(visible, self.trace, self.lean or lean, self.sealed, self.substitutes)

    def with_substitutes(self, substitutes: dict[int, Any] | None) -> Mode:
        if substitutes is self.substitutes:
            return self
        return Mode(self.visible, self.trace, self.lean, self.sealed, substitutes)


MODE = PerThread("mode", Mode())

# Forward mode is running the rules, and counts on their being linear in the cotangent.
TRANSPOSING = PerThread("transposing", False)


class entering:
    """Run a block in the given mode."""

    __slots__ = ("mode", "token")

    def __init__(self, mode: Mode) -> None:
        self.mode = mode

    def __enter__(self) -> None:
        self.token = MODE.set(self.mode)

    def __exit__(self, *exception: object) -> None:
        MODE.reset(self.token)


@contextmanager
def no_grad() -> Iterator[None]:
    """Treat every `Value` as a constant, so that results are plain arrays and no graph is kept.

    It holds for the calling thread alone, and serves as a decorator too. A transform called
    inside it still differentiates its own arguments.

    >>> w = ag.Value([1.0, 2.0])
    >>> with ag.no_grad():
    ...     w * 2
    array([2., 4.])
    """
    with entering(MODE.get().seeing(TRACED)):
        yield


_unused_bits = itertools.count(2)
_returned_tags: list[int] = []


def borrow_tag() -> int:
    """A tag that no running transform has, in any thread."""
    try:
        return heapq.heappop(_returned_tags)
    except IndexError:
        return 1 << next(_unused_bits)


def return_tag(tag: int) -> None:
    heapq.heappush(_returned_tags, tag)
