"""Masks of kept elements, which keep what the forward pass discarded out of the gradient.

`np.where(x > 0, np.sqrt(x), 0)` sends a zero back to each element that it discarded, and the
square root's rule would turn that zero into NaN. So a mask travels beside the cotangent, non-zero
where an element reaches the result, and wherever a rule scales the cotangent the dead elements are
set to zero by `np.where`. That is itself a discard, so the same holds at the next order. A zero
that is merely computed has no mask, and a true 0 × ∞ stays NaN.

A mask is made of floats, so that the rules that move cotangents can move it too. None means that
every element is kept.
"""

import math
from typing import Any

import numpy as np

from autograd.core.backward import Gradients, Sweep
from autograd.core.mode import ALL_TAGS
from autograd.core.node import Args, Node
from autograd.core.value import Value
from autograd.engine.accumulate import Accumulator
from autograd.engine.multi_output import MultiCotangent
from autograd.engine.operation import operation_of, pick
from autograd.engine.traits import Family, MaskRule
from autograd.util.arrays import dtype_of, shape_of
from autograd.util.fast_numpy import broadcast_to, only_where


class MaskedSweep(Sweep):
    """A sweep that sends a mask beside each cotangent, wherever one is needed."""

    def __init__(self, tag: int = ALL_TAGS, floor: float = -1, masks_out: bool = False) -> None:
        super().__init__(tag, floor)
        self.masks = Accumulator()
        self.needs_mask = MaskDemand(tag, floor, masks_out).of

    def send_masked(
        self, node: Node, part: Any, mask: Any, like: Any = None, child: Node | None = None
    ) -> None:
        if part is not None and mask is None:
            self.masks.pop(node, None)
            self.masks.owned.discard(id(node))
        elif part is not None and (node in self.masks or self.cotangents.get(node) is None):
            self.masks.add(node, mask, like, child)
        self.send(node, part, like, child)

    def step(self, node: Node, g: Any) -> None:
        op: Any = node.op
        if g is None or not (self.masks or (op.discards and self._starts_mask(node))):
            return Sweep.step(self, node, g)
        mask = self.masks.take(node, False) if node in self.masks else None
        if op is pick:  # the results of a node need not be kept together, so each has its mask
            return self.send(node.parents[0], MultiCotangent.of_one(g, mask=mask, **node.kwargs))  # type: ignore[arg-type]
        is_recorded = node.tags & self.outer_tags
        call = self.recorded_call(node, g) if is_recorded else (g, node.out, *node.args)
        parts, moved = op.pull_back_masked(node, call, self.tag, mask) if op.vjp else (None, None)
        way = MaskStep(node, mask, call[1:], moved) if mask is not None or op.discards else None
        for position, parent in enumerate(node.parents):
            if parent is None or not parent.tags & self.tag or parent.order < self.tag_start:
                continue
            rule, onward = op.rules[position] if position < len(op.rules) else None, None
            part = parts[position] if parts else rule and rule(*call, **node.kwargs)
            if way is not None and part is not None:
                part = way.zero_discarded(part)
                onward = way.mask_for_parent(position, part) if self.needs_mask(parent) else None
            self.send_masked(parent, part, onward, node.args[position], node)

    def _starts_mask(self, node: Node) -> bool:
        for parent in node.parents:
            if parent is not None and parent.tags & self.tag and self.needs_mask(parent):
                return True
        return False


def mend_gradients(found: Gradients, root: Node, cotangent: Any) -> Gradients:
    """Masks change a gradient only where it would be NaN, so `backward` first goes without."""
    if not any(getattr(op, "discards", False) for op in {node.op for node in found}):
        return found
    return MaskedSweep().gradients(root, cotangent) if has_nan(found) else found


def has_nan(found: Gradients, floor: float = -1) -> bool:
    """Whether a NaN has reached a leaf, or a node at the floor."""
    ends = [g for node, g in found.items() if node.op is None or node.order <= floor]
    flat = [g.ravel("K") for g in ends if g is not None]
    return any(math.isnan(abs(np.vdot(g, g))) for g in flat)  # squares never cancel


class MaskDemand:
    """Tells whether a mask given to a node would ever be used, so that no other is computed."""

    def __init__(self, tag: int, floor: float, beyond: bool) -> None:
        self.tag = tag
        self.floor = floor
        self.beyond = beyond  # whether the caller wants masks for the nodes at the floor
        self.known: dict[float, bool] = {}

    def of(self, start: Node) -> bool:
        known, stack = self.known, [start]
        while stack:
            node = stack.pop()
            if node.order in known:
                continue
            if node.order <= self.floor:
                known[node.order] = self.beyond
            elif node.op is None or (rule := operation_of(node).mask_rule) is MaskRule.MIXES:
                known[node.order] = False
            elif rule in (MaskRule.SCALES, MaskRule.DELEGATES):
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


class MaskStep:
    """Propagates a mask backward through one node, whose rules take `(g, *rest)`."""

    def __init__(self, node: Node, mask: Any, rest: Args, moved: Any) -> None:
        op: Any = node.op
        self.op = op
        self.node, self.mask, self.call = node, mask, rest
        self.moved = moved  # the masks of all the arguments, where a joint rule gives them
        scales = mask is not None and op.mask_rule is MaskRule.SCALES
        self.kept = self._reached() if scales else None

    def _reached(self) -> Any:
        op, mask, kwargs = self.op, self.mask, self.node.kwargs
        if op.reach is not None:
            mask = op.reach(mask, *self.call, **kwargs)
        elif op.family is Family.REDUCTION and not kwargs["keepdims"]:
            mask = np.expand_dims(mask, kwargs["axis"])
        elif op.family is Family.ALONG_AXIS:
            mask = np.sum(mask, axis=kwargs["axis"], keepdims=True)
        kept = mask != 0
        return None if not isinstance(kept, Value) and kept.all() else kept

    def zero_discarded(self, part: Any) -> Any:
        """A rule's result, with exact zeros for discarded elements."""
        return part if self.kept is None else only_where(self.kept, part)

    def mask_for_parent(self, position: int, part: Any) -> Any:
        """The mask that goes with a rule's result to the argument at `position`."""
        op: Any = self.op
        kwargs = self.node.kwargs
        if op.mask_rule is MaskRule.PASSES:
            return self.mask
        if self.kept is not None:
            return broadcast_to(self.kept.astype(part.dtype), part.shape)
        if op.mask_rule in (MaskRule.MOVES, MaskRule.SELECTS) and self.moved is None:
            if self.mask is None:
                out = self.node.out
                self.mask = broadcast_to(dtype_of(out).type(1), shape_of(out))
            if op.vjp is None:
                return op.rules[position](self.mask, *self.call, **kwargs)
            self.moved = op.vjp(self.mask, *self.call, **kwargs)
        return None if self.moved is None else self.moved[position]
