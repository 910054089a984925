"""How boxes look. All text stands on a fill of its own, so it reads on any background."""

import html
import math
from collections import Counter, defaultdict

import numpy as np
from numpy.typing import ArrayLike

from autograd.drawing import summary
from autograd.drawing.boxes import Box, Role
from autograd.drawing.layout import Drawing
from autograd.tracing.graph import Spec
from autograd.util.arrays import shape_of
from autograd.util.scopes import Scope

FONT = "Helvetica,Arial,sans-serif"
INK, FAINT, LINE, PAPER, ALARM = "#1f2328", "#57606a", "#848d97", "#ffffff", "#cf222e"
HEADINGS = {
    Role.PARAMETER: "#b7e4c0",
    Role.ARGUMENT: "#dfd0f7",
    Role.CONSTANT: "#e4e7eb",
    Role.OPERATION: PAPER,
    Role.RESULT: "#ffdf85",
    Role.SCOPE: "#c9d4e3",
    Role.GAP: "#e4e7eb",
}
_SIGNS = {"add": "+", "subtract": "−", "multiply": "×", "divide": "÷"}
SLATE = "#33475f"  # as quiet as FAINT, but legible on the deepest gradient colour
GRADIENTS = ["#eef6ff", "#d3e8ff", "#b2d7ff", "#8ec4fc", "#69aff7"]  # small to large
CLUSTERS = ["#f3f5f8", "#e4e9f0"]  # alternating, going inwards
ROWS, COLUMNS = 4, 5  # of the largest array that is shown whole
LONGEST_TEXT = 120
LONGEST_ROW = 6  # boxes side by side that still fit a page; a deeper graph runs downwards


def directions(boxes: list[Box]) -> tuple[str, str]:
    """Both ways for the arrows to run, the likelier to suit first."""
    depths: dict[Box, int] = {}
    for box in boxes:
        depths[box] = 1 + max([depths.get(x, 0) for x in box.inputs], default=0)
    return ("LR", "TB") if max(depths.values()) <= LONGEST_ROW else ("TB", "LR")


def picture(boxes: list[Box], caption: str, is_compact: bool, direction: str) -> Drawing:
    shades = Shades(boxes)
    drawing = Drawing(
        "valuegrad",
        format="svg",
        graph_attr={
            "rankdir": direction,
            "bgcolor": "transparent",
            "fontname": FONT,
            "fontsize": "11",
            "nslimit": "5",  # or straightening long arrows can take the engine many seconds
            "nodesep": "0.08" if is_compact else "0.2",
            "ranksep": "0.2" if is_compact else "0.3",
            "label": _legend(boxes, shades, caption),
        },
        node_attr={"shape": "plain", "fontname": FONT, "fontsize": "11", "fontcolor": INK},
        edge_attr={"color": LINE, "arrowsize": "0.7", "penwidth": "1.2"},
    )
    ids = {box: f"n{at}" for at, box in enumerate(boxes)}
    labels = {box: (_compact_label if is_compact else _label)(box, shades) for box in boxes}
    _fill(drawing, boxes, 0, ids, labels)
    passed = set()
    for box in boxes:
        for source in box.inputs:
            look = {"color": ALARM, "penwidth": "2"} if summary.has_nan(source.data) else {}
            if source.inputs and source not in passed:  # on to the next iteration
                look |= {"style": "dashed", "constraint": "false"}
            drawing.edge(ids[source], ids[box], **look)
        passed.add(box)
    return drawing


class Shades:
    """A colour for each gradient, by its largest entry, on a log scale that spans the drawing."""

    def __init__(self, boxes: list[Box]) -> None:
        self.sizes = {box: box.gradient_size for box in boxes if box.gradient_size is not None}
        usual = [size for size in self.sizes.values() if 0 < size < math.inf]
        self.high = max(usual, default=0.0)
        self.low = min([*usual, self.high / 10]) or self.high  # near equals should look alike

    def of(self, box: Box) -> str:
        size = self.sizes[box]
        if not 0 < size < math.inf:
            return PAPER
        shortfall = math.log(self.high) - math.log(size)
        share = shortfall and shortfall / (math.log(self.high) - math.log(self.low))
        return GRADIENTS[round((1 - share) * (len(GRADIENTS) - 1))]


def _fill(
    graph: Drawing, boxes: list[Box], depth: int, ids: dict[Box, str], labels: dict[Box, str]
) -> None:
    """Add the boxes, each within its clusters from `depth` inwards."""
    members: dict[Scope, list[Box]] = defaultdict(list)
    sizes = Counter(box.clusters[depth] for box in boxes if len(box.clusters) > depth)
    for box in boxes:
        scope = box.clusters[depth] if len(box.clusters) > depth else None
        # A frame that says "np.sum" around a lone "sum" would add nothing.
        if scope is None or (sizes[scope] == 1 and scope.name.endswith(f".{box.operation}")):
            graph.node(ids[box], labels[box], tooltip=box.role.value)
        else:
            members[scope].append(box)
    for scope, inside in members.items():
        with graph.subgraph(name=f"cluster_{ids[inside[0]]}_{depth}") as cluster:
            cluster.attr(
                label=f"<{_text(scope.label, FAINT, bold=True)}>",
                labeljust="l",
                labelloc="t",
                style="filled,rounded,dashed" if scope.operation else "filled,rounded",
                color=LINE,
                fillcolor=CLUSTERS[depth % 2],
                tooltip="scope",
            )
            _fill(cluster, inside, depth + 1, ids, labels)


def _label(box: Box, shades: Shades) -> str:
    has_nan = summary.has_nan(box.data)
    ink, faint = (PAPER, PAPER) if has_nan else (INK, FAINT)
    title = " = ".join(str(part) for part in (box.name, box.operation) if part)
    kind = "" if box.data is None else summary.shape_and_dtype(box.data)
    heading = []
    if title:
        heading.append(_cell(_text(title, ink, bold=True), align="left" if kind else "center"))
    if kind:
        heading.append(_cell(_text(kind, faint), align="right" if title else "center"))
    fill = ALARM if has_nan else HEADINGS[box.role]
    body = fill if box.role is Role.CONSTANT and not has_nan else PAPER

    rows = [_cell(_table([heading]), fill)] if heading else []
    if box.notes:
        rows.append(_cell(_table([[_cell(_text(note))] for note in box.notes]), body))
    if box.data is not None:
        rows.append(_cell(_numbers(box.data), body if heading or has_nan else fill))
    if box.grad is not None:
        parts = [_cell(_text("grad", SLATE), align="left"), _cell(_numbers(box.grad))]
        rows.append(_cell(_table([parts]), shades.of(box)))
    elif box.gradient_size is not None:
        size = summary.number(np.float64(box.gradient_size), digits=2)
        rows.append(_cell(_text(f"max |grad| {size}"), shades.of(box)))
    if box.is_fault and not has_nan and not summary.has_nan(box.grad):
        rows.append(_cell(_text("NaN or inf arose here", PAPER, bold=True), ALARM))
    return _framed(box, rows)


def _compact_label(box: Box, shades: Shades) -> str:
    """A title, and the number and gradient of a scalar or else the shape."""
    title = " = ".join(str(part) for part in (box.name, box.operation) if part)
    lines = [(_SIGNS.get(title, title), HEADINGS[box.role])] * bool(title)
    body = PAPER if title else HEADINGS[box.role]
    shade = body if box.gradient_size is None else shades.of(box)
    if box.data is None or shape_of(box.data) or isinstance(box.data, Spec):
        lines.append((box.notes[0] if box.notes else summary.shape_and_dtype(box.data), shade))
    else:
        parts = [(box.data, body), (box.grad, shade)]
        lines += [(summary.number(x, digits=3), fill) for x, fill in parts if x is not None]
    return _framed(box, [_cell(_text(text), fill) for text, fill in lines], padding=0)


def _framed(box: Box, rows: list[str], padding: int = 2) -> str:
    is_spoilt = box.is_fault or summary.has_nan(box.data) or summary.has_nan(box.grad)
    frame = (
        f'border="{2 if is_spoilt or box.role is Role.RESULT else 1}" bgcolor="{PAPER}" '
        f'color="{ALARM if is_spoilt else LINE}"' + ' style="dashed"' * (box.role is Role.GAP)
    )
    return f"<{_table([[row] for row in rows], frame, padding)}>"


def _numbers(data: ArrayLike | Spec) -> str:
    if isinstance(data, Spec):
        return _text("numbers not kept", FAINT)
    grid = summary.grid(data, ROWS, COLUMNS)
    lines = grid or [[line] for line in summary.statistics(data)]
    align = "right" if grid and len(grid) > 1 and len(grid[0]) > 1 else "center"
    rows = [[_entry(text, align) for text in line] for line in lines]
    return _table([['<td width="6"></td>'.join(row)] for row in rows])


def _entry(text: str, align: str) -> str:
    if summary.is_alarming(text):
        return _cell(_text(text, ALARM, bold=True), align=align)
    return _cell(_text(text), align=align)


def _legend(boxes: list[Box], shades: Shades, caption: str) -> str:
    present = {box.role for box in boxes} - {Role.OPERATION, Role.GAP}
    keys = [_cell(_text(f" {r.value} "), HEADINGS[r]) for r in HEADINGS if r in present]
    if shades.high:
        ends = [f" {shades.low:.2g} ", *["   "] * (len(GRADIENTS) - 2), f" {shades.high:.2g} "]
        keys.append(_cell(_text("  max |grad| ", FAINT)))
        keys += [_cell(_text(text), shade) for text, shade in zip(ends, GRADIENTS)]
    rows = [[_cell(_text(caption, bold=True))]] if caption else []
    rows += [[_cell(_table([keys]))]] if keys else []
    card = _table(rows, f'border="0" bgcolor="{PAPER}"')
    return f"<{_table([[_cell(_text(' '))], [_cell(card)]])}>"  # below a blank line


def _table(rows: list[list[str]], frame: str = 'border="0"', padding: int = 2) -> str:
    cells = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    return f'<table {frame} cellborder="0" cellspacing="0" cellpadding="{padding}">{cells}</table>'


def _cell(content: str, fill: str | None = None, align: str = "center") -> str:
    colour = f' bgcolor="{fill}"' if fill else ""
    return f'<td align="{align}"{colour}>{content}</td>'


def _text(text: str, colour: str = INK, bold: bool = False) -> str:
    """Markup that shows the text as it is. Every string in a drawing goes through here."""
    text = summary.printable(text[:LONGEST_TEXT] + "…" * (len(text) > LONGEST_TEXT)) or " "
    text = html.escape(text).replace("\\", "\\\\")  # Graphviz expands \N even in HTML
    return f'<font color="{colour}">{f"<b>{text}</b>" if bold else text}</font>'
