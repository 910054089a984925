"""The sums that a backward pass gathers at each node."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from autograd.node import Node
from autograd.support.arrays import shape_of
from autograd.support.precision import loses_digits
from autograd.support.shortcuts import quick_sum
from autograd.support.traits import Family


class Patch(NamedTuple):
    """A rule's result that differs from zeros, or from the cotangent, in a few elements only.

    `edit(array)` makes the change, in place where it can, and returns the array. So a loop over
    `x[i]` costs one element a step, not one array.
    """

    edit: Callable[[Any], Any]
    start: Any = None  # the cotangent, or None for zeros
    indices: tuple[Any, ...] = ()  # the arrays by which it adds, perhaps often to one element


class Several(dict[int, tuple[Any, Any]]):
    """The cotangent and the mask of each result of a node that has several, by position."""

    def __add__(self, other: Several) -> Several:
        both = Several(self | other)
        for at in self.keys() & other.keys():
            (g, mask), (h, more) = self[at], other[at]
            both[at] = (g + h, None if mask is None or more is None else mask + more)
        return both


class Totals(dict[Node, Any]):
    """The sum so far for each node. Arrays that were made here may be edited in place."""

    def __init__(self) -> None:
        self.owned: set[Node] = set()
        self.terms: dict[float, int] = {}  # by the order of a node, so as not to keep it alive
        self.widened: dict[Node, np.dtype] = {}  # the sums now in float64, and their own dtypes

    def count_terms(self, node: Node, part: Any, dtype: np.dtype) -> Any:
        """Note what joins a sum of narrow floats, and give the sum: in float64, once it is long."""
        is_scatter = type(part) is Patch and part.indices
        more = math.prod(np.broadcast_shapes(*map(shape_of, part.indices))) if is_scatter else 1
        terms = self.terms[node.order] = self.terms.get(node.order, 1) + more
        if loses_digits(dtype, terms) and node not in self.widened:
            self.widened[node] = dtype
            self[node] = self[node].astype(np.float64)
        return self[node]

    def narrow(self, node: Node) -> None:
        """Round a widened sum, which is complete."""
        self[node] = self[node].astype(self.widened.pop(node))

    def add(self, node: Node, part: Any, like: Any, child: Any) -> None:
        """Add what a rule of `child` returned to the sum for `node`, whose data is as `like`."""
        total = self.get(node)
        if type(part) is not Patch:
            if like is not None and (part.shape != like.shape or part.dtype != like.dtype):
                part = _unbroadcast(part, like, child)
            self[node] = part if total is None else total + part
            return
        if part.start is not None:
            edited = part.edit(part.start if child in self.owned else np.copy(part.start))
            self[node] = edited if total is None else total + edited
        elif total is None:
            self[node] = part.edit(np.zeros(like.shape, like.dtype))
        else:
            self[node] = part.edit(total if node in self.owned else np.copy(total))
        if like.shape:  # sums of scalars are not arrays
            self.owned.add(node)


def _unbroadcast(part: Any, like: Any, child: Node) -> Any:
    """Sum over the axes that broadcasting added or stretched, and restore the dtype."""
    shape = like.shape
    if part.shape != shape:
        op: Any = child.op
        axes = _stretched(shape, part.shape)
        if op.family is Family.OPAQUE:
            outs = child.out if type(child.out) is tuple else [child.out]
            axes = axes if part.shape in map(shape_of, outs) else None
        if axes is None:
            raise ValueError(
                f"The rule of {op.name!r} returned shape {part.shape} "
                f"for an argument of shape {shape}."
            )
        part = quick_sum(part, axes, keepdims=part.ndim == len(shape))
        if part.shape != shape:
            part = part.reshape(shape)
    return part if part.dtype == like.dtype else part.astype(like.dtype)


@functools.lru_cache(maxsize=1024)
def _stretched(shape: tuple[int, ...], result: tuple[int, ...]) -> tuple[int, ...] | None:
    """The axes of `result` that broadcasting made from `shape`, if it could have."""
    added = len(result) - len(shape)
    if added < 0 or any(n not in (1, m) for n, m in zip(shape, result[added:])):
        return None
    return (*range(added), *[k for k, n in enumerate(shape, added) if n != result[k]])
