"""The backward pass: visit the nodes from the newest to the oldest, and apply their rules."""

import math
import threading
from collections.abc import Callable, Iterable
from heapq import heappop, heappush
from typing import Any

import numpy as np
from numpy import float64, ndarray

from autograd.core import hooks
from autograd.core.mode import ALL_TAGS, MODE
from autograd.core.node import Args, Node
from autograd.util.arrays import (
    as_floats,
    cast_whole,
    dtype_of,
    filled_like,
    refuse_complex,
    shape_of,
)
from autograd.util.fast_numpy import unbroadcast

Step = Callable[[Node, Any], None]
Gradients = dict[Node, Any]
_ACCUMULATING = threading.Lock()  # threads may share a leaf


def backward(root: Node, cotangent: Any) -> None:
    """Fill `grad` on every node behind `root`."""
    g = seed(shape_of(root.out), dtype_of(root.out), cotangent)
    hooks.swept(root)
    # Gradients change only after the sweep, so that a rule that fails changes none.
    accumulate(hooks.mend_gradients(Sweep().gradients(root, g), root, g).items())


def seed(shape: tuple[int, ...], dtype: np.dtype, cotangent: Any) -> Any:
    """The cotangent that `backward` starts from."""
    if cotangent is None and math.prod(shape) != 1:
        raise ValueError(
            f"backward() needs a scalar, but this Value has shape {shape}. "
            "Reduce it with np.sum, or pass a cotangent of that shape."
        )
    if cotangent is None:
        refuse_complex(dtype, "backward()")
        return np.ones(shape, dtype) if shape else dtype.type(1)
    g = cast_whole(as_floats(cotangent), dtype, "The cotangent")[()]
    if g.shape != shape:
        raise ValueError(f"The cotangent has shape {g.shape}, the Value {shape}.")
    return g


def accumulate(found: Iterable[tuple[Node, Any]], are_shared: bool = True) -> None:
    """Leave each cotangent on its node. Leaves add it to what they have."""
    with _ACCUMULATING:
        for node, g in found:
            g = filled_like(node.out, 0) if g is None else g
            is_first = node.op is not None or node.grad is None
            node.grad = g if is_first else node.grad + g
            node.grad_is_shared = is_first and are_shared


class Totals(dict[Node, Any]):
    """The sum so far of what each node's children have sent it. None is zero."""

    is_plain = True  # `take` need not be called

    def add(self, node: Node, part: Any, like: Any, child: Node | None) -> None:
        """Add what a rule of `child` returned for its argument `like`, and undo broadcasting."""
        if like is not None and (part.shape != like.shape or part.dtype != like.dtype):
            part = unbroadcast(part, like.shape, like.dtype)
        total = self.get(node)
        self[node] = part if total is None else total + part

    def take(self, node: Node, is_shown: bool) -> Any:
        """The complete sum. Unless it `is_shown`, nobody but the node's rules will see it."""
        return self.pop(node)


class Sweep:
    """One backward pass, through the nodes that carry `tag` and are newer than `floor`.

    Rules get plain arrays, but what carries one of `outer_tags` they get as Values. The pass is
    then recorded too, and can be differentiated again. It lets go of each node that it has passed.
    """

    def __init__(self, tag: int = ALL_TAGS, floor: float = -1, outer_tags: int = 0) -> None:
        self.tag, self.floor, self.outer_tags = tag, floor, outer_tags
        self.tag_start: float = -1  # tag bits are reused, so a tape has older nodes ignored
        self.cotangents = hooks.new_totals()
        self.waiting: list[tuple[float, Node]] = []  # a heap, with the newest node on top

    def gradients(self, root: Node, cotangent: Any) -> Gradients:
        """The cotangent of every node behind `root`."""
        found: Gradients = {}
        self.send(root, cotangent)
        self.run(found)
        return found

    def send(self, node: Node, part: Any, like: Any = None, child: Node | None = None) -> None:
        """Add to the cotangent of `node`, which `child` took as the argument `like`."""
        cotangents = self.cotangents
        if node not in cotangents:
            cotangents[node] = None
            if node.order > self.floor:
                heappush(self.waiting, (-node.order, node))
        if part is not None:
            cotangents.add(node, part, like, child)

    def run(self, found: Gradients | None = None, step: Step | None = None) -> None:
        """Sweep down to the floor. Children are newer, so each cotangent is complete in time."""
        waiting, totals, recorder = self.waiting, self.cotangents, MODE.get().recorder
        step = recorder.around_rules(step or self.step) if recorder else step or self.step
        with np.errstate(all="ignore"):  # discarded elements would warn for nothing
            while waiting:
                node = heappop(waiting)[1]
                is_shown = found is not None and node.keeps_grad
                g = totals.pop(node) if totals.is_plain else totals.take(node, is_shown)
                if is_shown:
                    found[node] = g  # type: ignore[index]
                if node.op is not None:
                    try:
                        step(node, g)
                    except Exception as error:
                        where = f" in {node.scope}" if node.scope else ""
                        error.add_note(f"Raised in the backward pass of {node.op.name}{where}.")
                        raise

    def step(self, node: Node, g: Any) -> None:
        """Apply the rules of one node, and send the results to its parents."""
        op: Any = node.op
        args, kwargs = node.args, node.kwargs
        call = self.recorded_call(node, g) if node.tags & self.outer_tags else (g, node.out, *args)
        rules, cotangents, position = () if g is None else op.rules, self.cotangents, -1
        parts = op.pull_back(node, call, self.tag) if op.has_joint_rule and g is not None else None
        for parent in node.parents:
            position += 1  # quicker than enumerate
            if parent is None or not parent.tags & self.tag or parent.order < self.tag_start:
                continue
            if rule := position < len(rules) and rules[position]:
                part = rule(*call, **kwargs) if kwargs else rule(*call)
            else:
                part = parts[position] if parts else None
            like, total = args[position], cotangents.get(parent)
            # The two usual cases are what `send` would do, whose calls cost more than a small rule.
            if type(part) is type(like) is type(total) is float64:
                cotangents[parent] = total + part
            elif parent not in cotangents and (
                type(part) is type(like) is float64
                or (type(part) is ndarray and part.shape == like.shape and part.dtype is like.dtype)
            ):
                cotangents[parent] = part
                if parent.order > self.floor:
                    heappush(self.waiting, (-parent.order, parent))
            else:
                self.send(parent, part, like, node)

    def recorded_call(self, node: Node, g: Any) -> Args:
        """`(g, out, *args)`, with Values for what an enclosing transform tracks."""
        assert node.op is not None
        call = [g]
        for data, source in zip((node.out, *node.args), (node, *node.parents)):
            tags = source.tags & self.outer_tags if source else 0
            call.append(node.op.as_value(data, source, tags) if source and tags else data)
        return call
