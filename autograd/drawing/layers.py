"""Cutting a graph into layers: scopes, iterations, and steps up to an activation."""

from collections.abc import Container, Iterator
from typing import NamedTuple

import numpy as np

from autograd.drawing.boxes import Box, Role
from autograd.drawing.groups import Group


class Layer(NamedTuple):
    name: str
    boxes: list[Box]
    output: Box


def layers_of(
    group: Group, activations: Container[Box], depth: int | None, path: tuple[str, ...] = ()
) -> Iterator[Layer]:
    """`depth` is how many levels of scopes show; if None, all but those inside an iteration."""
    boxes: list[Box] = []
    name = ""  # of the scope that `boxes` came from, which waits for its activation

    def finished(is_last: bool = False) -> Iterator[Layer]:
        nonlocal boxes, name
        steps = [box for box in boxes if box.inputs]
        has_parameters = any(box.role is Role.PARAMETER for box in boxes)
        if steps and (name or is_last or has_parameters or steps[-1] in activations):
            own = name or steps[-1].name or steps[-1].operation
            yield Layer(" / ".join([*path, own]), boxes, steps[-1])
        boxes, name = [], ""

    for item in _items(group, depth):
        if isinstance(item, Box):
            if name and item in activations:
                name += f", {item.operation}"
            elif name and item.role is not Role.CONSTANT:
                yield from finished()
            boxes.append(item)
            if item in activations:
                yield from finished()
            continue
        yield from finished()
        if item.is_repeat:
            yield from _iterations(item, path)
        elif depth != 1 and any(isinstance(part, Group) for part in item.items):
            inner = (*path, getattr(item.scope, "attribute", None) or item.title)
            yield from layers_of(item, activations, depth and depth - 1, inner)
        else:
            boxes, name = list(item.boxes), item.title
    yield from finished(is_last=True)


def _items(group: Group, depth: int | None) -> Iterator[Box | Group]:
    """The items, but with those of each repeat that is better read step by step."""
    for item in group.items:
        if isinstance(item, Box) or item.scope is not None:
            yield item
        elif not item.is_repeat or (depth and _has_scopes(item)) or _is_loose_stack(item):
            yield from _items(item, depth)
        else:
            yield item


def _is_stack(repeat: Group) -> bool:
    """Whether each iteration has parameters of its own."""
    return all(isinstance(x, Group) and x.parameter_count for x in repeat.items)


def _is_loose_stack(repeat: Group) -> bool:
    """Its iterations may start in the middle of a layer, unless each is a single scope."""
    parts = [part for x in repeat.items if isinstance(x, Group) for part in x.items]
    steps = [part for part in parts if isinstance(part, Group) or part.inputs]
    return _is_stack(repeat) and len(steps) > len(repeat.items)


def _has_scopes(group: Group) -> bool:
    return any(isinstance(x, Group) and (x.scope or _has_scopes(x)) for x in group.items)


def _iterations(repeat: Group, path: tuple[str, ...]) -> Iterator[Layer]:
    iterations = [item for item in repeat.items if isinstance(item, Group)]
    steps = [[box for box in iteration.boxes if box.inputs] for iteration in iterations]
    # The state is the largest thing that is handed on; a running loss is handed on too.
    used = {source for box in steps[1] for source in box.inputs}
    handed_on = [(np.size(box.data), at) for at, box in enumerate(steps[0]) if box in used]
    from_end = max(handed_on)[1] - len(steps[0]) if handed_on else -1
    names = [
        ", ".join(x.title for x in iteration.items if isinstance(x, Group) and x.scope)
        for iteration in iterations
    ]
    is_stack = _is_stack(repeat)
    for at, (iteration, own) in enumerate(zip(iterations, steps)):
        name = names[at] if len(set(names)) == len(names) else ""
        name = name or f"{'layer' if is_stack else 'iteration'} {at}"
        if own:
            # Shared parameters belong to no one iteration.
            boxes = iteration.boxes if is_stack else own
            yield Layer(" / ".join([*path, name]), boxes, own[max(from_end, -len(own))])
