"""Primitives with several results. Each result gets a node of its own, which picks it out."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd.core.mode import TRACED
from autograd.core.node import Node
from autograd.core.primitive import Primitive
from autograd.core.value import value_of
from autograd.util.arrays import is_inexact


class MultiCotangent(tuple[Any, ...]):
    """The cotangent of each result, with None for a zero, and the mask of each."""

    masks: tuple[Any, ...]

    @staticmethod
    def of_one(g: Any, *_: object, at: int, of: int, mask: Any = None) -> MultiCotangent:
        before, after = [None] * at, [None] * (of - at - 1)
        whole = MultiCotangent([*before, g, *after])
        whole.masks = (*before, mask, *after)
        return whole

    def __add__(self, other: Any) -> MultiCotangent:
        parts, masks = zip(*map(_sum, zip(self, self.masks), zip(other, other.masks)))
        both = MultiCotangent(parts)
        both.masks = masks
        return both


def _sum(first: tuple[Any, Any], second: tuple[Any, Any]) -> tuple[Any, Any]:
    (g, mask), (h, more) = first, second
    if g is None or h is None:
        return second if g is None else first
    return g + h, None if mask is None or more is None else mask + more


def results(node: Node, tags: int, pick: Primitive) -> tuple[Any, ...]:
    """A Value for each result of the node."""
    values, node.keeps_grad = [], False
    for at, data in enumerate(node.out):
        own_tags = tags if is_inexact(data) else tags & TRACED
        part = Node(pick, [node], [None], {"at": at, "of": len(node.out)}, data, own_tags)
        # As old as the node, whenever made. With ties, two traces of one function could differ.
        part.order, part.scope = node.order + (at + 1) / (len(node.out) + 1), node.scope
        values.append(value_of(data, part, own_tags) if own_tags else np.copy(data)[()])
    return tuple(values)
