"""Who is differentiating in this thread, and who else sees the Values that operations take.

Every Value carries *tags*, one bit for each party that tracks it. A result has the union of its
arguments' tags. A Value with none is a constant.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterator
from contextlib import contextmanager

from autograd.core.hooks import Interceptor
from autograd.util.per_thread import PerThread

USER_TAG = 1  # comes from a leaf that the user made, for `backward`
TRACED = 2  # comes from an input of the mode's recorder; carries no gradient
ALL_TAGS = -1  # the higher bits are lent to running transforms


class Mode:
    """Immutable settings that control how operations are recorded."""

    __slots__ = (
        "frees_unread",
        "gives_arrays",
        "interceptors",
        "intercepts",
        "recorder",
        "visible",
    )

    def __init__(self, visible: int, interceptors: tuple[Interceptor, ...], frees_unread: bool):
        self.visible = visible  # a Value with any other tag counts as a constant
        self.interceptors = interceptors
        self.frees_unread = frees_unread  # nobody will look at the graph, apart from its rules
        self.recorder = (
            next(filter(lambda i: i.is_recorder, interceptors), None) if interceptors else None
        )
        self.intercepts = visible != ALL_TAGS or bool(interceptors)
        self.gives_arrays = visible == TRACED and self.recorder is None

    def with_visible(self, visible: int, frees_unread: bool = False) -> Mode:
        return Mode(visible, self.interceptors, self.frees_unread or frees_unread)


EAGER = Mode(ALL_TAGS, (), False)
MODE = PerThread("mode", EAGER)
DIFFERENTIATING = PerThread("inside a derivative transform", False)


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
    with MODE.using(MODE.get().with_visible(TRACED)):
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
