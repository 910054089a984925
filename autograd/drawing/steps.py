"""From nodes to boxes: one for each result of an operation, as the user called it."""

from collections import Counter
from collections.abc import Container
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from autograd.core.mode import USER_TAG
from autograd.core.node import Node
from autograd.drawing.boxes import Box, Role
from autograd.drawing.summary import count_not_finite, counted
from autograd.drawing.tracing import Subject
from autograd.drawing.written import as_written
from autograd.engine.operation import operation_of, pick
from autograd.engine.saving import Freed
from autograd.engine.traits import Family
from autograd.tracing.graph import Spec
from autograd.util.scopes import Scope

DEEPEST = 6  # clusters within clusters
MAX_RESULTS = 16  # of an operation that stays closed: each needs a walk through its inside


class Nesting(NamedTuple):
    clusters: tuple[Scope, ...]
    operation: Scope | None  # the outermost closed one


class Nestings(dict[Scope | None, Nesting]):
    """Where the nodes of each scope are drawn."""

    def __init__(self, all_open: bool, opened: Container[Scope] = ()) -> None:
        super().__init__({None: Nesting((), None)})
        self.all_open, self.opened = all_open, opened

    def __missing__(self, scope: Any) -> Nesting:
        unknown = []
        while scope not in self:
            unknown.append(scope)
            scope = scope.parent
        nesting = self[scope]
        for scope in reversed(unknown):
            if nesting.operation is None:
                if scope.operation and not self.all_open and scope not in self.opened:
                    nesting = Nesting(nesting.clusters, scope)
                else:
                    nesting = Nesting((*nesting.clusters, scope)[:DEEPEST], None)
            self[scope] = nesting
        return nesting


def boxes_of(subject: Subject, primitives: bool) -> list[Box]:
    nestings = Nestings(primitives)
    shown = _shown(subject, nestings)
    results = Counter(nestings[node.scope].operation for node in shown if node.op)
    if crowded := {scope for scope, count in results.items() if scope and count > MAX_RESULTS}:
        nestings = Nestings(primitives, crowded)
        shown = _shown(subject, nestings)

    boxes: dict[Any, Box] = {}  # by node, or by the identity of a constant
    for node in subject.nodes:
        if node not in shown or (node.op is None and node not in subject.results):
            continue
        nesting = nestings[node.scope]
        inputs = []
        sources, inside = _sources(node, shown)
        if nesting.operation is not None:
            sources = as_written(sources, inside, nesting.operation)
        for key, source in sources.items():
            if key not in boxes:  # a leaf, which is drawn where it is first used
                boxes[key] = _leaf(source, subject, nesting.clusters)
            inputs.append(boxes[key])
        if node.op is None:
            box = boxes[node] = _leaf(node, subject, ())
        else:
            box = boxes[node] = _operation(node, nesting, inputs)
        box.nodes = inside
        if node in subject.results:
            box.role = Role.RESULT if node.op else box.role
            box.name = box.name or subject.results[node]
    for box in boxes.values():
        if type(box.data) is Freed:
            box.data = Spec.of(box.data)
    for node in _kept_for_backward(subject, nestings):
        boxes[node].operation = f"{node.op.name} in {boxes[node].operation}"
    _assess(list(boxes.values()))
    return list(boxes.values())


def _assess(boxes: list[Box]) -> None:
    """Note the size of each gradient, and where a NaN or an infinity arises."""
    forward = {box: count_not_finite(box.data) for box in boxes}
    backward = {box: count_not_finite(box.grad) for box in boxes}
    explained = set()  # inputs of a box whose own gradient is not finite
    for box in boxes:
        if box.grad is not None:
            box.gradient_size = float(np.max(np.abs(box.grad), initial=0))
        if any(backward[box]):
            explained.update(box.inputs)
    is_forward_clean = not any(nans for nans, _ in forward.values())
    for box in boxes:
        nans, infinities = forward[box]
        # An infinite constant is a mask or a bound, and no fault.
        is_new = bool(nans) and not any(forward[x][0] for x in box.inputs)
        is_new |= (
            bool(infinities)
            and box.role is not Role.CONSTANT
            and not any(any(forward[x]) for x in box.inputs)
        )
        spoilt = [x for x in box.inputs if any(backward[x]) and x not in explained]
        box.is_fault = is_new or (is_forward_clean and box.grad is not None and bool(spoilt))


def _kept_for_backward(subject: Subject, nestings: Nestings) -> set[Any]:
    """The nodes inside closed operations that show only because their own rules read them."""
    kept: set[Node] = set()
    used = set(subject.results)
    for node in subject.nodes:
        user = nestings[node.scope].operation
        for parent in node.parents:
            maker = parent and parent.op and nestings[parent.scope].operation
            if parent and maker and maker is not user:
                is_own_rule = user and user.name == f"∂ {maker.name}"
                (kept if is_own_rule else used).add(parent)
    return kept - used


def _shown(subject: Subject, nestings: Nestings) -> set[Node]:
    """All nodes but those that are used only inside the closed operation that made them."""
    shown = set(subject.results)
    for node in subject.nodes:
        operation = nestings[node.scope].operation
        if operation is None or (node.op is None and (node.tags or node.name)):
            shown.add(node)
        for parent in node.parents:
            if parent is not None and nestings[parent.scope].operation is not operation:
                shown.add(parent)
    return shown


def _sources(node: Node, shown: set[Node]) -> tuple[dict[Any, Any], list[Node]]:
    """The shown nodes and the constants that a node is computed from, and the nodes between."""
    found: dict[Any, Any] = {}
    inside, seen = [node], set()
    for step in inside:
        for position, (parent, arg) in enumerate(zip(step.parents, step.args)):
            if parent is None:
                is_shared = type(arg) is not Freed and np.ndim(arg)
                found[id(arg) if is_shared else (node, step, position)] = arg
            elif parent in shown:
                found[parent] = parent
            elif parent not in seen:
                seen.add(parent)
                inside.append(parent)
    if len(inside) == 1:
        return found, inside
    # The numbers in a formula are no inputs of it, but an array is most likely the user's.
    return {key: x for key, x in found.items() if isinstance(x, Node) or np.size(x) > 1}, inside


def _leaf(source: Node | ArrayLike, subject: Subject, clusters: tuple[Scope, ...]) -> Box:
    """Parameters and single numbers belong to the layer that uses them, and data does not."""
    if not isinstance(source, Node):
        return Box(Role.CONSTANT, data=source, clusters=() if np.ndim(source) else clusters)
    box = subject.inputs.get(source)
    if box is None:
        role = Role.PARAMETER if source.tags & USER_TAG else Role.CONSTANT
        box = Box(role, name=source.name, data=source.out, grad=source.grad)
    box.nodes = [source]
    if box.role is Role.PARAMETER:
        box.clusters = clusters
    return box


def _operation(node: Node, nesting: Nesting, inputs: list[Box]) -> Box:
    op = operation_of(node)
    box = Box(Role.OPERATION, op.name, node.name, node.out, node.grad, nesting.clusters, inputs)
    if type(node.out) is tuple:
        box.data, box.notes = None, (counted(len(node.out), "result"),)
    if nesting.operation is not None:
        box.operation = nesting.operation.name
    elif op is pick:
        box.operation = f"result {node.kwargs['at']}"
    elif op.family is Family.SUBROUTINE:
        box.operation = "jit or checkpoint"
        box.notes += (counted(len(node.kwargs["body"].graph.steps), "step"),)
    return box
