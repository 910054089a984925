"""The backward pass: visit the nodes from the newest to the oldest, and apply their rules."""

from __future__ import annotations

import math
import threading
from heapq import heappop, heappush
from typing import Any

import numpy as np
from numpy import float64, ndarray

from autograd.context import EVERYONE, MODE
from autograd.errors import untraceable
from autograd.masks import Fragility, Passage
from autograd.node import UNREACHABLE, Node
from autograd.primitive import pick, results
from autograd.support.arrays import as_floats, filled_like
from autograd.support.registry import method
from autograd.support.scopes import mirrored
from autograd.support.traits import Flow
from autograd.totals import Several, Totals
from autograd.value import Value, handle

_ACCUMULATING = threading.Lock()  # threads may share a leaf


class Sweep:
    """One backward pass, through the nodes that carry `tag` and are newer than `floor`.

    Rules get bare arrays, except for what somebody in `outer` follows. That they get as Values,
    so the pass is itself recorded and can be differentiated again. The sweep lets go of each node
    that it has passed. A cotangent of None is zero.
    """

    def __init__(self, tag: int, floor: int, outer: int = 0, masks_out: bool = False) -> None:
        self.tag = tag
        self.floor = floor
        self.outer = outer
        self.oldest = -1  # tags are lent again and again: on an older node, this one is not ours
        self.is_masking = True
        self.has_discarded = False
        self.cotangents = Totals()
        self.masks = Totals()
        self.is_fragile = Fragility(tag, floor, masks_out)
        self.waiting: list[tuple[float, Node]] = []

    def send(
        self, node: Node, part: Any, mask: Any = None, like: Any = None, child: Any = None
    ) -> None:
        """Add to the cotangent of `node`, which `child` took as the argument `like`."""
        cotangents = self.cotangents
        total = cotangents.get(node)
        if total is None and node not in cotangents:
            cotangents[node] = None
            if node.order > self.floor:
                heappush(self.waiting, (-node.order, node))
        if part is None:
            return
        if mask is None:
            if self.masks:
                self.masks.pop(node, None)
                self.masks.owned.discard(node)
        elif total is None or node in self.masks:
            self.masks.add(node, mask, like, child)
        if total is not None and like is not None and like.dtype.itemsize < 8:
            cotangents.count_terms(node, part, like.dtype)
        cotangents.add(node, part, like, child)

    def run(self, found: list[tuple[Node, Any]] | None = None) -> None:
        """Sweep down to the floor. `found` collects the cotangent of every node on the way."""
        cotangents, owned, waiting = self.cotangents, self.cotangents.owned, self.waiting
        widened = cotangents.widened
        step = mirrored(self.step) if self.outer else self.step
        with np.errstate(all="ignore"):  # dead elements would warn for nothing
            while waiting:
                node = heappop(waiting)[1]
                if widened and node in widened:
                    cotangents.narrow(node)
                g = cotangents.pop(node)
                if found is not None and node.grad is not UNREACHABLE:
                    found.append((node, g))
                    if owned:
                        owned.discard(node)
                if node.op is not None:
                    try:
                        step(node, g)
                    except Exception as error:
                        where = f" in {node.scope}" if node.scope else ""
                        error.add_note(f"Raised in the backward pass of {node.op.name}{where}.")
                        raise
                if owned:
                    owned.discard(node)
            for node in list(widened):  # those at the floor
                cotangents.narrow(node)

    def step(self, node: Node, g: Any) -> None:
        """Apply the rules of one node, and send the results to its parents."""
        op: Any = node.op
        mask = self.masks.pop(node, None) if self.masks else None
        call, kwargs, rules, passage = (g, node.out, *node.args), node.kwargs, op.rules, None
        if g is None:
            rules = ()
        elif op is pick:
            self.send(node.parents[0], Several({kwargs["at"]: (g, mask)}))  # type: ignore[arg-type]
            return
        elif mask is not None or node.tags & self.outer or not op.is_plain or type(g) is Several:
            call, rules, passage = self.prepare(node, g, mask)

        cotangents, position = self.cotangents, -1
        for parent in node.parents:
            position += 1  # enumerate would show in a graph of scalars
            if parent is None or not parent.tags & self.tag or parent.order < self.oldest:
                continue
            rule = rules[position] if position < len(rules) else None
            part = rule and (rule(*call, **kwargs) if kwargs else rule(*call))
            like, part_mask = node.args[position], None
            if passage is not None and part is not None:
                part = passage.clear(part)
                if self.is_fragile(parent):
                    part_mask = passage.onward(position, part)
            elif not self.masks and (
                type(part) is type(like) is float64
                or (type(part) is ndarray and part.shape == like.shape and part.dtype is like.dtype)
            ):
                # What `send` would do, without its calls: they cost more than a small rule.
                if parent in cotangents:
                    total = cotangents[parent]
                    if type(part) is ndarray and part.itemsize < 8 and total is not None:
                        total = cotangents.count_terms(parent, part, part.dtype)
                    part = part if total is None else total + part
                elif parent.order > self.floor:
                    heappush(self.waiting, (-parent.order, parent))
                cotangents[parent] = part
                continue
            self.send(parent, part, part_mask, like, node)
        if mask is not None:
            self.masks.owned.discard(node)

    def prepare(self, node: Node, g: Any, mask: Any) -> tuple[Any, Any, Passage | None]:
        """The arguments of a node's rules, one rule for each parent, and the way of its mask."""
        op: Any = node.op
        out, args, rules, moved = node.out, node.args, op.rules, None
        if node.tags & self.outer:
            out = self.recorded(out, node)
            args = [self.recorded(arg, parent) for arg, parent in zip(args, node.parents)]
        if type(g) is Several:
            g, mask = zip(*[g.get(at, (None, None)) for at in range(len(out))])
        if op.vjp is not None:
            if op.flow is Flow.DELEGATES:
                wanted = [bool(parent and parent.tags & self.tag) for parent in node.parents]
                parts, moved = op.vjp(g, out, *args, masks=mask, wanted=wanted, **node.kwargs)
            else:
                parts = op.vjp(g, out, *args, **node.kwargs)
            rules = [lambda *_, part=part, **__: part for part in parts]
        self.has_discarded |= op.discards
        has_mask = self.is_masking and (mask is not None or op.discards)
        return (g, out, *args), rules, Passage(node, mask, out, args, moved) if has_mask else None

    def recorded(self, data: Any, node: Node | None) -> Any:
        """The data of a node: as a Value if somebody else follows it, and bare if not."""
        if node is None or not node.tags & self.outer:
            return data
        tags = node.tags & self.outer
        return results(node, tags) if type(data) is tuple else handle(data, node, tags)


def _has_nan(g: Any) -> bool:
    if g is None:
        return False
    flat = g.ravel("K")
    return math.isnan(np.vdot(flat, flat))  # squares are never opposite infinities


@method
def backward(root: Value, cotangent: Any) -> None:
    if MODE.get().trace is not None:
        raise untraceable("The function calls backward()", "Use ag.grad")
    root = root._current()
    if cotangent is None:
        if root.size != 1:
            raise ValueError(
                f"backward() needs a scalar, but this Value has shape {root.shape}. "
                "Reduce it with np.sum, or pass a cotangent of that shape."
            )
        cotangent = filled_like(root, 1)
    else:
        cotangent = as_floats(cotangent).astype(root.dtype, copy=False)[()]
        if cotangent.shape != root.shape:
            raise ValueError(f"The cotangent has shape {cotangent.shape}, the Value {root.shape}.")

    # Masks change a gradient only where it would be NaN, so the first try goes without them.
    for is_masking in (False, True):
        sweep = Sweep(EVERYONE, floor=-1)
        sweep.is_masking = is_masking
        sweep.send(root._node, cotangent)
        found: list[tuple[Node, Any]] = []
        sweep.run(found)
        if not (sweep.has_discarded and any(_has_nan(g) for node, g in found if node.op is None)):
            break

    with _ACCUMULATING:  # only now, so that a rule that fails changes no gradient
        for node, g in found:
            if type(node.out) is tuple:
                continue
            if g is None:
                g = filled_like(node.out, 0)
            if node.op is None and node.grad is not None:
                node.grad = g + node.gradient()
            else:
                node.grad = (g,)
