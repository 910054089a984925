"""Making a graph fit a page: scopes are closed, and what repeats is drawn once."""

import dataclasses
from collections.abc import Iterator
from numbers import Integral

from autograd.drawing import style, summary, truncate
from autograd.drawing.boxes import Box, Role
from autograd.drawing.groups import Group, gradient_range, tree_of
from autograd.drawing.layout import Drawing
from autograd.util.arrays import shape_of
from autograd.util.scopes import Scope

PAGE = 1600  # points a side
MOST_BOXES, MOST_COMPACT = 120, 400
FEW_SCALARS = 30  # more are drawn compactly


def fitted(boxes: list[Box], depth: int | None, max_nodes: int | None) -> Drawing:
    """The most detailed drawing that fits, or else the most detailed that is small enough."""
    for name, number, least in ("max_nodes", max_nodes, 1), ("depth", depth, 0):
        if number is not None and not (isinstance(number, Integral) and number >= least):
            raise ValueError(f"{name} must be an integer of at least {least}, not {number!r}.")
    oversized, view = None, boxes
    for view, is_compact in _views(boxes, depth):
        if truncate.is_within(view, max_nodes or (MOST_COMPACT if is_compact else MOST_BOXES)):
            first, second = style.directions(view)
            drawing = style.picture(view, "", is_compact, first)
            if max_nodes or len(view) <= style.LONGEST_ROW or _fits(drawing):
                return drawing
            if _fits(turned := style.picture(view, "", is_compact, second)):
                return turned
            oversized = oversized or drawing
    if oversized is not None:
        return oversized
    view, caption = truncate.cut(view, max_nodes or MOST_BOXES)
    return style.picture(view, caption, False, style.directions(view)[0])


def _views(boxes: list[Box], depth: int | None) -> Iterator[tuple[list[Box], bool]]:
    """From the most detailed to the least, each with whether its boxes are compact."""
    root = tree_of(boxes)
    deepest = max(len(box.clusters) for box in boxes)
    levels = [half / 2 for half in range(2 * deepest, -1, -1)] if depth is None else [depth]
    are_scalars = len(boxes) > FEW_SCALARS and all(
        box.data is not None and not shape_of(box.data) for box in boxes
    )
    has_repeats = _has_repeats(root)
    rolled: dict[float, list[Box]] = {}
    for level in levels:
        if level < deepest or len(boxes) <= 100 * MOST_COMPACT or not has_repeats:
            rolled[level] = Folding(root, level, rolls=False).boxes
            yield rolled[level], are_scalars
        if has_repeats:
            rolled[level] = Folding(root, level, rolls=True).boxes
            yield rolled[level], are_scalars
    if not are_scalars:
        yield from [(view, True) for view in rolled.values()]


def _opens(group: Group, level: int, depth: float) -> bool:
    is_half = depth % 1 > 0
    return level < depth and (not is_half or _holds_scopes(group))


def _holds_scopes(group: Group) -> bool:
    return any(i.scope or _holds_scopes(i) for i in group.items if isinstance(i, Group))


def _has_repeats(group: Group) -> bool:
    return any(i.is_repeat or _has_repeats(i) for i in group.items if isinstance(i, Group))


def _fits(drawing: Drawing) -> bool:
    try:
        _, _, *inches = drawing.pipe(format="plain").split(b"\n", 1)[0].split()
    except ImportError:  # the source is of use without an engine
        return True
    return max(map(float, inches)) * 72 + 8 <= PAGE  # with the margin around it


class Folding:
    """The boxes of a tree whose scopes are open down to `depth`.

    At half a level, only those are open that hold other scopes, and so tell most for their room.
    """

    def __init__(self, root: Group, depth: float, rolls: bool) -> None:
        self.depth, self.rolls = depth, rolls
        self.boxes: list[Box] = []
        self.drawn: dict[Box, Box] = {}  # what stands for each box
        self.units: dict[Box, object] = {}  # the closed scope that holds it, in its own iteration
        self.later: set[Box] = set()  # those of iterations that are not drawn
        self._open(root, 0, ())
        arrows = set()
        for box in root.boxes:
            target = self.drawn[box]
            is_own = target.role is not Role.SCOPE and box not in self.later
            for source in box.inputs:
                arrow = self.drawn[source], target
                is_inner = self.units.get(source, source) == self.units.get(box, box)
                if not is_inner and (is_own or arrow not in arrows):
                    target.inputs.append(arrow[0])
                    arrows.add(arrow)

    def _open(self, group: Group, level: int, frames: tuple[Scope, ...]) -> None:
        for item in group.items:
            if isinstance(item, Box):
                self.drawn[item] = dataclasses.replace(item, clusters=frames, inputs=[])
                self.boxes.append(self.drawn[item])
            elif item.is_repeat and self.rolls:
                self._roll(item, level, frames)
            elif item.scope is None:
                self._open(item, level, frames)
            elif _opens(item, level, self.depth):
                self._open(item, level + 1, (*frames, item.scope))
            else:
                self.boxes.append(_closed(item, frames))
                self.drawn.update(dict.fromkeys(item.boxes, self.boxes[-1]))
                self.units.update(dict.fromkeys(item.boxes, item))

    def _roll(self, repeat: Group, level: int, frames: tuple[Scope, ...]) -> None:
        first, *others = [item for item in repeat.items if isinstance(item, Group)]
        # A result is drawn with its own numbers.
        last = [others.pop()] if any(b.role is Role.RESULT for b in others[-1].boxes) else []
        faulty = [n for n, iteration in enumerate([first, *others]) if iteration.has_fault]
        remarks = [f"× {len(others) + 1:,}", "the first is shown", gradient_range(repeat)]
        remarks += [f"NaN or inf arose in iteration {n:,}" for n in faulty[:1]]
        self._open(first, level, (*frames, Scope(", ".join(filter(None, remarks)), None, False)))
        twins = [box for box in first.boxes if box.inputs]
        for iteration in others:
            own = set(iteration.boxes)
            self.later |= own
            for box, twin in zip([box for box in iteration.boxes if box.inputs], twins):
                self.drawn[box] = drawn = self.drawn[twin]
                self.units[box] = self.units.get(twin, twin), iteration
                drawn.is_fault |= box.is_fault
                for source, its_twin in zip(box.inputs, twin.inputs):
                    # An argument lies outside every scope, and may be drawn only after this one.
                    if source in own and source not in self.drawn and its_twin in self.drawn:
                        self.drawn[source] = self.drawn[its_twin]
                        self.units[source] = self.units[box]
                        drawn.is_fault |= source.is_fault
            self.drawn.update({box: drawn for box in iteration.boxes if box not in self.drawn})
        for iteration in last:
            self._open(iteration, level, frames)


def _closed(group: Group, frames: tuple[Scope, ...]) -> Box:
    inside = set(group.boxes)
    taken = dict.fromkeys(x for box in group.boxes for x in box.inputs if x not in inside)
    sides = [x for x in taken if x.role is not Role.PARAMETER][:2], group.boxes[-1:]
    shapes = [", ".join(str(shape_of(box.data) or "scalar") for box in side) for side in sides]
    notes = [" → ".join(shapes).strip()]
    if group.parameter_count:
        notes.append(summary.counted(group.parameter_count, "parameter"))
    box = Box(Role.SCOPE, name=group.title, clusters=frames, notes=tuple(notes))
    box.gradient_size, box.is_fault = group.gradient_size, group.has_fault
    return box
