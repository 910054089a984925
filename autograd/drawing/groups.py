"""Boxes as a tree: scopes within scopes, and runs of items that repeat."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass, field

import numpy as np

from autograd.drawing import summary
from autograd.drawing.boxes import Box, Role
from autograd.tracing.repeats import repeats_in
from autograd.util.arrays import shape_of
from autograd.util.scopes import Scope

LEAST_REPEATS = 3
LEAST_REPEATED = 6  # boxes in all the iterations; fewer are clearer as they are


@dataclass(eq=False)
class Group:
    """A scope, one iteration, or if `is_repeat` a run of iterations, which are its items."""

    title: str
    items: list[Box | Group] = field(default_factory=list)  # each after those that it needs
    scope: Scope | None = None
    is_repeat: bool = False
    outline: int = 0  # equal for groups of one tree that hold the same operations, shaped alike

    @functools.cached_property
    def boxes(self) -> list[Box]:
        """All those inside, at any depth."""
        return [box for item in self.items for box in boxes_in(item)]

    @functools.cached_property
    def parameter_count(self) -> int:
        return sum(math.prod(shape_of(b.data)) for b in self.boxes if b.role is Role.PARAMETER)

    @functools.cached_property
    def gradient_size(self) -> float | None:
        """The largest entry in the gradients of its parameters, or else in that of its result."""
        parameters = [box for box in self.boxes if box.role is Role.PARAMETER]
        has_own = parameters and self.scope is not None
        sizes = [box.gradient_size for box in (parameters if has_own else self.boxes[-1:])]
        known = [size for size in sizes if size is not None]
        return float(np.max(known)) if known else None

    @functools.cached_property
    def has_fault(self) -> bool:
        """Whether a NaN or an infinity arose inside, on the way forward or back."""
        return any(box.is_fault for box in self.boxes)


def boxes_in(item: Box | Group) -> list[Box]:
    return [item] if isinstance(item, Box) else item.boxes


def tree_of(boxes: list[Box], finds_repeats: bool = True) -> Group:
    root = Group("")
    groups: dict[Scope, Group] = {}
    data: list[Box] = []  # constants, which go outside each scope that starts with their use
    for box in boxes:
        if box.role is Role.CONSTANT and not box.clusters:
            data.append(box)
            continue
        group = root
        for scope in box.clusters:
            if scope not in groups:
                groups[scope] = Group(scope.label, scope=scope)
                group.items += [*data, groups[scope]]
                data = []
            group = groups[scope]
        group.items += [*data, box]
        data = []
    root.items += data
    outlines: dict[object, int] = {}
    for group in [*reversed(groups.values()), root]:  # the inner ones first
        _finish(group, outlines, finds_repeats)
    return root


def _finish(group: Group, outlines: dict[object, int], finds_repeats: bool) -> None:
    """Gather the items that repeat, and number the group's outline."""
    # An operation goes with the leaves that it is the first to use, which need not repeat.
    steps: list[list[Box | Group]] = [[]]
    for item in group.items:
        steps[-1].append(item)
        if isinstance(item, Group) or item.inputs:
            steps.append([])
    rest = steps.pop()
    tokens = [outlines.setdefault(_outline(step[-1]), len(outlines)) for step in steps]
    name = group.scope and group.scope.name
    group.outline = outlines.setdefault((name, *tokens), len(outlines))
    items: list[Box | Group] = []
    done = 0
    for start, period, count in repeats_in(tokens, LEAST_REPEATS) if finds_repeats else ():
        end = start + period * count
        if sum(len(boxes_in(step[-1])) for step in steps[start:end]) < LEAST_REPEATED:
            continue
        iterations = [
            Group(f"iteration {n}", [item for step in steps[at : at + period] for item in step])
            for n, at in enumerate(range(start, end, period))
        ]
        for iteration in iterations:
            _finish(iteration, outlines, period >= LEAST_REPEATS)
        repeat = Group(f"× {count:,}", list(iterations), is_repeat=True)
        repeat.outline = outlines.setdefault((count, iterations[0].outline), len(outlines))
        items += [*[item for step in steps[done:start] for item in step], repeat]
        done = end
    group.items = [*items, *[item for step in steps[done:] for item in step], *rest]


def _outline(item: Box | Group) -> object:
    if isinstance(item, Group):
        return item.outline
    return item.operation, shape_of(item.data), len(item.inputs)


def gradient_range(repeat: Group) -> str:
    """As in "max |grad| 1e-09 to 0.3", over the iterations. Empty if there are no gradients."""
    members = [g.items[-1] if _is_one_scope(g) else g for g in repeat.items]  # type: ignore[union-attr]
    sizes = [size for member in members if (size := member.gradient_size) is not None]
    if not sizes:
        return ""
    low, high = (summary.number(np.float64(x), digits=2) for x in (np.min(sizes), np.max(sizes)))
    return f"max |grad| {low}" + (f" to {high}" if low != high else "")


def _is_one_scope(iteration: Box | Group) -> bool:
    items = iteration.items if isinstance(iteration, Group) else []
    return bool(items) and isinstance(items[-1], Group) and len(items) == 1
