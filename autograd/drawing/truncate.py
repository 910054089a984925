"""Cutting a large graph down to its start, its end and its first NaN."""

import dataclasses
from collections import Counter, defaultdict

from autograd.drawing.boxes import Box, Role
from autograd.drawing.summary import has_nan

ARROWS_PER_NODE = 3  # layout time grows much faster than the number of arrows
KINDS_LISTED = 5  # in the box that stands for what was left out


def is_within(boxes: list[Box], most: int) -> bool:
    return len(boxes) <= most and sum(len(box.inputs) for box in boxes) <= ARROWS_PER_NODE * most


def cut(boxes: list[Box], most: int) -> tuple[list[Box], str]:
    """The boxes to draw, and a caption that says what is missing from them."""
    # Far fewer than `most` are kept: an excerpt should fit on one screen.
    span = max(most // 20, 1)
    steps = [box for box in boxes if box.inputs] or boxes
    chosen = [*steps[:span], *steps[-span:]]
    parts = "start and end"
    if (origin := _first_nan(steps)) is not None:
        chosen += steps[max(origin - span // 2, 0) : origin + span // 2 + 1]
        parts = "start, end and first NaN"
    leaves = dict.fromkeys(x for box in chosen for x in box.inputs if not x.inputs)
    kept = {*chosen, *sorted(leaves, key=lambda leaf: leaf.role is Role.CONSTANT)[: 2 * span]}

    # One gap for each stretch between two kept steps, so that no arrow points backwards.
    stretches: dict[Box | None, list[Box]] = defaultdict(list)
    previous = None
    for box in boxes:
        if box not in kept:
            is_first_use = box in leaves  # a kept step may be the one that needs it
            stretches[None if is_first_use else previous].append(box)
        elif box.inputs:
            previous = box
    drawn = {box: dataclasses.replace(box, inputs=[]) for box in boxes if box in kept}
    for stretch in stretches.values():
        drawn.update(dict.fromkeys(stretch, _gap(stretch)))
    for target, source in dict.fromkeys((drawn[b], drawn[x]) for b in boxes for x in b.inputs):
        if source is not target:
            target.inputs.append(source)
    caption = f"The {parts} of {len(boxes):,} nodes; {len(boxes) - len(kept):,} left out."
    return list(dict.fromkeys(drawn[box] for box in boxes)), caption


def _first_nan(steps: list[Box]) -> int | None:
    """Where a NaN first appears: on the way forward, or else on the way back."""
    for at, box in enumerate(steps):
        if has_nan(box.data) or (box.is_fault and box.grad is None):
            return at
    for at in reversed(range(len(steps))):
        if any(has_nan(x.grad) for x in steps[at].inputs):
            return at
    return None


def _gap(boxes: list[Box]) -> Box:
    kinds = Counter(box.operation or box.role.value for box in boxes).most_common()
    notes = [f"{count:,} × {kind}" for kind, count in kinds[:KINDS_LISTED]]
    if others := sum(count for _, count in kinds[KINDS_LISTED:]):
        notes.append(f"{others:,} of other kinds")
    return Box(Role.GAP, name=f"{len(boxes):,} left out", notes=tuple(notes))
