"""Masks of live elements, which keep what the forward pass discarded out of the gradient.

`np.where(x > 0, np.sqrt(x), 0)` sends a zero back to each element that it discarded, and the
square root's rule would turn that zero into NaN. So a mask travels beside the cotangent, non-zero
where an element reaches the result, and wherever a rule scales the cotangent the dead elements are
set to zero by `np.where`. That is itself a discard, so the same holds at the next order. A zero
that is merely computed has no mask, and a true 0 × ∞ stays NaN.

A mask is made of floats, so that the rules that move cotangents can move it too. None means that
every element is live.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd.node import Node
from autograd.support.arrays import dtype_of, shape_of
from autograd.support.shortcuts import broadcast_to, only_where
from autograd.support.traits import Family, Flow
from autograd.value import Value


class Fragility:
    """Tells whether a mask given to a node would ever be used, so that no other is computed."""

    def __init__(self, tag: int, floor: int, beyond: bool) -> None:
        self.tag = tag
        self.floor = floor
        self.beyond = beyond  # whether the caller wants masks for the nodes at the floor
        self.known: dict[float, bool] = {}

    def __call__(self, start: Node) -> bool:
        known, stack = self.known, [start]
        while stack:
            node = stack.pop()
            if node.order in known:
                continue
            if node.order <= self.floor:
                known[node.order] = self.beyond
            elif node.op is None or node.op.flow is Flow.MIXES:
                known[node.order] = False
            elif node.op.flow in (Flow.SCALES, Flow.DELEGATES):
                known[node.order] = True
            else:
                parents = [p for p in node.parents if p is not None and p.tags & self.tag]
                unknown = [p for p in parents if p.order not in known]
                if any(known.get(p.order) for p in parents):
                    known[node.order] = True
                elif unknown:
                    stack += [node, *unknown]
                else:
                    known[node.order] = False
        return known[start.order]


class Passage:
    """The way of a mask through one node, whose rules take `out` and `args`."""

    def __init__(self, node: Node, mask: Any, out: Any, args: Any, moved: Any = None) -> None:
        op: Any = node.op
        self.op = op
        self.node = node
        self.mask = mask
        self.call = (out, *args)
        self.moved = moved  # the masks of all the arguments, where a joint rule gives them
        # The results of a node that has several need not be live together, so their masks end here.
        scales = mask is not None and type(mask) is not tuple and op.flow is Flow.SCALES
        self.live = self._reached() if scales else None

    def _reached(self) -> Any:
        op, mask, kwargs = self.op, self.mask, self.node.kwargs
        if op.reach is not None:
            mask = op.reach(mask, *self.call, **kwargs)
        elif op.family is Family.REDUCTION and not kwargs["keepdims"]:
            mask = np.expand_dims(mask, kwargs["axis"])
        elif op.family is Family.ALONG_AXIS:
            mask = np.sum(mask, axis=kwargs["axis"], keepdims=True)
        live = mask != 0
        return None if not isinstance(live, Value) and live.all() else live

    def clear(self, part: Any) -> Any:
        """A rule's result, with exact zeros for dead elements."""
        return part if self.live is None else only_where(self.live, part)

    def onward(self, position: int, part: Any) -> Any:
        """The mask that goes with a rule's result to the argument at `position`."""
        op, kwargs = self.op, self.node.kwargs
        if op.flow is Flow.PASSES:
            return self.mask
        if self.live is not None:
            return broadcast_to(self.live.astype(part.dtype), part.shape)
        if op.flow in (Flow.MOVES, Flow.SELECTS) and self.moved is None:
            if self.mask is None:
                out = self.node.out
                self.mask = broadcast_to(dtype_of(out).type(1), shape_of(out))
            if op.vjp is None:
                return op.rules[position](self.mask, *self.call, **kwargs)
            self.moved = op.vjp(self.mask, *self.call, **kwargs)
        return None if self.moved is None else self.moved[position]
