"""What a node keeps for its rules: a copy of what could change, and nothing large that is unread.

A built-in rule declares that it needs at most the shape and dtype of a parameter by starting its
name with an underscore. Users' rules get everything.
"""

import inspect
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import NoReturn

import numpy as np

from autograd.core.mode import ALL_TAGS, TRACED, USER_TAG, Mode
from autograd.core.node import Node
from autograd.core.primitive import Rule
from autograd.util.arrays import SMALL
from autograd.util.memory import OWN_PAGES, reuse_freed_memory, snapshot


@dataclass(slots=True, eq=False)
class Freed:
    """What is left of an array that no rule should read."""

    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __array__(self, *args: object, **kwargs: object) -> NoReturn:
        raise AssertionError("An array was freed that is needed. A rule reads a _parameter.")

    __eq__ = __ne__ = __array__  # or they would answer quietly


def reads(rule: Rule | None) -> int:
    """One bit for each of `out, *args` whose numbers `rule` may look at, the first lowest.

    >>> from autograd.engine.saving import reads
    >>> bin(reads(lambda g, _out, _x, y: g.reshape(_x.shape) * y))
    '0b100'
    """
    if type(rule) is not FunctionType:
        return -1 if rule else 0
    code = rule.__code__
    count, names = code.co_argcount, code.co_varnames
    bits = sum(1 << at for at in range(count) if not names[at].startswith("_"))
    has_rest = code.co_flags & inspect.CO_VARARGS
    if has_rest and not names[count + code.co_kwonlyargcount].startswith("_"):
        bits |= -1 << count
    return bits >> 1


def declared_reads(
    rules: Sequence[Rule | None], vjp: Rule | None, reach: Rule | None
) -> Iterable[int]:
    """For each argument, what is read in order to find its cotangent."""
    if vjp is not None:
        return itertools.repeat(reads(vjp) | reads(reach))
    return [reads(rule) | reads(reach) if rule else 0 for rule in rules]


def save(node: Node, reads_by_argument: Iterable[int], mode: Mode) -> None:
    """Copy the constants that the node's rules will read, and free large arrays that they won't."""
    parents, out, traced = node.parents, node.out, node.tags & TRACED
    swept = ~(TRACED | USER_TAG) if traced else ALL_TAGS  # a trace refuses backward()
    read = 0
    for parent, its_reads in zip(parents, reads_by_argument):
        if parent is not None and parent.tags & swept:
            read |= its_reads
    if type(out) is np.ndarray and out.size > SMALL:
        if out.nbytes > OWN_PAGES:
            reuse_freed_memory()
        if mode.frees_unread and not read & 1:
            node.out = Freed(out.shape, out.dtype)
    args = node.args
    assert isinstance(args, list)
    for position, arg in enumerate(args):
        read >>= 1
        if type(arg) is np.ndarray:
            parent = parents[position]
            if read & 1 or (traced and not (parent and parent.tags & TRACED)):
                if parent is None:
                    args[position] = snapshot(arg)
            elif arg.size > SMALL:
                args[position] = Freed(arg.shape, arg.dtype)
