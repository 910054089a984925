"""A view for each group: its items and the arrows between them, laid out by Graphviz."""

from collections import Counter
from typing import Any

from autograd.drawing.boxes import Box
from autograd.drawing.groups import Group, boxes_in
from autograd.drawing.layout import Drawing

WIDTH, HEIGHT = 224, 46  # of every box, in points, so that views with equal arrows share a layout
MOST_ITEMS, MOST_ITERATIONS, MOST_OUTSIDE = 100, 16, 6  # in one view

Arrows = tuple[tuple[int, int], ...]


def arranged(root: Group) -> list[Group]:
    """All groups, outermost first, with long ones split into parts and idle wrappers removed."""
    groups = [root]
    for group in groups:
        items = [_unwrapped(item) for item in group.items]
        most = MOST_ITERATIONS if group.is_repeat else MOST_ITEMS
        size = 1
        while len(items) > size * most:
            size *= 10 if group.is_repeat else MOST_ITEMS // 2
        group.items = items if size == 1 else _parts(items, size, group.is_repeat)
        groups += [item for item in group.items if isinstance(item, Group)]
    return groups


def _unwrapped(item: Box | Group) -> Box | Group:
    """An iteration that is one layer goes by the layer's name."""
    is_wrapper = isinstance(item, Group) and item.scope is None and len(item.items) == 1
    return item.items[0] if isinstance(item, Group) and is_wrapper else item


def _parts(items: list[Box | Group], size: int, is_repeat: bool) -> list[Box | Group]:
    parts: list[Box | Group] = []
    for at in range(0, len(items), size):
        part = items[at : at + size]
        first, last = (
            x.title if isinstance(x, Group) else x.operation for x in (part[0], part[-1])
        )
        title = f"{first} to {last.removeprefix('iteration ')}"
        title = title if is_repeat else f"part {at // size + 1}"
        parts.append(Group(title, part, is_repeat=is_repeat))
    return parts


def wiring(group: Group) -> tuple[list[Box], Arrows]:
    """The outside boxes that it reads most, and the arrows. The items are numbered first."""
    places = {box: at for at, item in enumerate(group.items) for box in boxes_in(item)}
    pairs = dict.fromkeys((source, at) for box, at in places.items() for source in box.inputs)
    uses = Counter(source for source, _ in pairs if source not in places)
    outside = [box for box, _ in uses.most_common(MOST_OUTSIDE)]
    places.update({box: at for at, box in enumerate(outside, len(group.items))})
    arrows = {(places[source], at) for source, at in pairs if places.get(source, at) != at}
    return outside, tuple(sorted(arrows))


def layout(count: int, arrows: Arrows) -> dict[str, Any]:
    """The centre of each box and the curve of each arrow, in points from the top left."""
    drawing = Drawing(
        graph_attr={"nodesep": "0.25", "ranksep": "0.35", "nslimit": "5"},
        node_attr={"shape": "box", "label": "", "fixedsize": "true"},
        edge_attr={"arrowsize": "0.7"},
    )
    for at in range(count):
        drawing.node(str(at), width=str(WIDTH / 72), height=str(HEIGHT / 72))
    drawing.edges((str(tail), str(head)) for tail, head in arrows)
    text = drawing.pipe(format="plain", encoding="utf-8").replace("\\\n", "")
    first, *lines = [line.split() for line in text.splitlines()]
    width, height = (float(word) * 72 for word in first[2:4])

    def points(words: list[str]) -> list[list[int]]:
        pairs = zip(words[::2], words[1::2])
        return [[round(float(x) * 72), round(height - float(y) * 72)] for x, y in pairs]

    centres = {int(line[1]): points(line[2:4])[0] for line in lines if line[0] == "node"}
    return {
        "size": [round(width), round(height)],
        "centres": [centres[at] for at in range(count)],
        "arrows": [
            [int(line[1]), int(line[2]), points(line[4 : 4 + 2 * int(line[3])])]
            for line in lines
            if line[0] == "edge"
        ],
    }
