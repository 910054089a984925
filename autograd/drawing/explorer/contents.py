"""All that the script knows of a graph, ready for JSON.

Boxes and groups are both `items`, and refer to each other by index. The boxes come first, in the
order of the forward pass, and then the root.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from autograd.check.origins import Line, Log
from autograd.drawing import summary
from autograd.drawing.boxes import Box
from autograd.drawing.explorer import arrays, views
from autograd.drawing.groups import Group, tree_of
from autograd.util.scopes import Scope

FEW = 30  # boxes that are clearer side by side than as iterations
OUR_LAYERS = f"{Path(__file__).parents[3] / 'nn'}{os.sep}"


def contents_of(boxes: list[Box], log: Log) -> dict[str, Any]:
    groups = views.arranged(tree_of(boxes, finds_repeats=len(boxes) > FEW))
    everything: list[Box | Group] = [*boxes, *groups]
    ids = {item: at for at, item in enumerate(everything)}
    numbers = arrays.described([x for box in boxes for x in (box.data, box.grad)])
    items = [
        _box(box, log) | {"inputs": [ids[x] for x in box.inputs], "data": data, "grad": grad}
        for box, data, grad in zip(boxes, numbers[::2], numbers[1::2])
    ]
    layouts: dict[tuple[int, views.Arrows], int] = {}
    for group in groups:
        outside, arrows = views.wiring(group)
        key = len(group.items) + len(outside), arrows
        view = {
            "members": [ids[item] for item in group.items],
            "outside": [ids[box] for box in outside],
            "layout": layouts.setdefault(key, len(layouts)),
            "first": min(ids[box] for box in group.boxes),
        }
        items.append(_group(group) | view)
    return {
        "items": [{key: x for key, x in item.items() if x is not None} for item in items],
        "root": len(boxes),
        "box": [views.WIDTH, views.HEIGHT],
        "layouts": [views.layout(*key) for key in layouts],
    }


def _box(box: Box, log: Log) -> dict[str, Any]:
    title = " = ".join(str(part) for part in (box.name, box.operation) if part)
    kind = "" if box.data is None else summary.shape_and_dtype(box.data)
    line = log.of_node(box.nodes[0]).line if box.nodes and box.inputs else None
    line = line or _definition(box.clusters)
    return {
        "title": summary.printable(title or box.role.value),
        "role": box.role.name.lower(),
        "about": kind or None,
        "notes": [summary.printable(note) for note in box.notes] or None,
        "size": _size(box.gradient_size),
        "fault": bool(box.is_fault) or None,
        "line": line and [summary.printable(line), line.text],
    }


def _group(group: Group) -> dict[str, Any]:
    count = group.parameter_count
    line = _definition(group.scope.path() if group.scope else ())
    about = summary.counted(*((count, "parameter") if count else (len(group.boxes), "node")))
    return {
        "title": summary.printable(group.title or "graph"),
        "role": "scope",
        "about": about,
        "size": _size(group.gradient_size),
        "fault": group.has_fault or None,
        "line": line and [summary.printable(line), line.text],
    }


def _definition(scopes: Sequence[Scope]) -> Line | None:
    """Where the `__call__` begins of the innermost module that the user wrote."""
    for scope in reversed(scopes):
        code = getattr(scope, "code", None)
        if code and not code.co_filename.startswith(OUR_LAYERS):
            return Line(code.co_filename, code.co_firstlineno)
    return None


def _size(size: float | None) -> str | None:
    return None if size is None else summary.number(np.float64(size), digits=2)
