"""The sums that a backward pass gathers at each node."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from autograd.core.backward import Totals
from autograd.core.node import Node
from autograd.util.arrays import shape_of
from autograd.util.precision import loses_digits, wide


class SparseUpdate(NamedTuple):
    """A rule's result that differs from zeros, or from the cotangent, in a few elements only.

    `edit(array)` makes the change, in place where it can, and returns the array. So a loop over
    `x[i]` costs one element a step, not one array.
    """

    edit: Callable[[Any], Any]
    start: Any = None  # the cotangent, or None for zeros
    indices: tuple[Any, ...] = ()  # the arrays by which it adds, perhaps often to one element


class Accumulator(Totals):
    """Totals that take sparse updates in place, and keep the digits of long sums."""

    def __init__(self) -> None:
        # Nodes are known by their ids here, so as not to keep them alive.
        self.owned: set[int] = set()  # those whose array was made here, and may be edited
        self.terms: dict[int, int] = {}
        self.widened: dict[int, np.dtype] = {}  # the sums now in float64, and their own dtypes

    def add(self, node: Node, part: Any, like: Any, child: Node | None) -> None:
        total = self.get(node)
        if total is not None and like is not None and like.dtype.char in "efF":
            total = self._count_terms(node, part, like.dtype)
        if type(part) is not SparseUpdate:
            return Totals.add(self, node, part, like, child)
        if part.start is not None:
            edited = part.edit(part.start if id(child) in self.owned else np.copy(part.start))
            self[node] = edited if total is None else total + edited
        elif total is None:
            self[node] = part.edit(np.zeros(like.shape, like.dtype))
        else:
            self[node] = part.edit(total if id(node) in self.owned else np.copy(total))
        if like.shape:  # sums of scalars are not arrays
            self.owned.add(id(node))
            self.is_plain = False

    def take(self, node: Node, is_shown: bool) -> Any:
        if is_shown and self.owned:
            self.owned.discard(id(node))
        if self.widened and id(node) in self.widened:
            return self.pop(node).astype(self.widened.pop(id(node)))
        return self.pop(node)

    def _count_terms(self, node: Node, part: Any, dtype: np.dtype) -> Any:
        """Note what joins a sum of narrow floats, and give the sum: in float64, once it is long."""
        is_scatter = type(part) is SparseUpdate and part.indices
        more = math.prod(np.broadcast_shapes(*map(shape_of, part.indices))) if is_scatter else 1
        terms = self.terms[id(node)] = self.terms.get(id(node), 1) + more
        if loses_digits(dtype, terms) and id(node) not in self.widened:
            self.widened[id(node)], self.is_plain = dtype, False
            self[node] = self[node].astype(wide(dtype))
        return self[node]
