"""The sizes of activations and gradients, layer by layer: as rows, a table and a plot."""

import html
import itertools
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from autograd.core.value import Value
from autograd.drawing import groups, slopes, steps, summary, tracing
from autograd.drawing.boxes import Box, Role
from autograd.drawing.layers import Layer, layers_of

FLAT = 0.1  # of the slope at 0; tanh is this flat beyond ±1.8
MAX_ROWS = 40  # in a table
MAX_TICKS = 24  # that are labelled by name
HEADINGS = "layer", "shape", "activation", "gradient", "parameter gradient", "saturated", "dead"


class Row(NamedTuple):
    """One layer. Sizes are root mean squares, and None stands for what it does not have."""

    layer: str
    shape: tuple[int, ...]
    activation: float | None
    gradient: float | None
    parameter_gradient: float | None
    saturated: float | None
    dead: float | None


@dataclass(frozen=True, repr=False)
class GradientFlow:
    """What `ag.gradient_flow` returns: `rows` from the input to the loss, shown as a table.

    >>> loss = np.tanh(ag.Value(3.0))
    >>> loss.backward()
    >>> ag.gradient_flow(loss).rows[0].saturated
    1.0
    """

    rows: list[Row]

    def __repr__(self) -> str:
        table = [HEADINGS, *self._cells()]
        first, *widths = [max(map(len, column)) for column in zip(*table)]
        lines = [[name.ljust(first), *map(str.rjust, rest, widths)] for name, *rest in table]
        return "\n".join("  ".join(line).rstrip() for line in lines)

    def _repr_html_(self) -> str:
        def line(tag: str, cells: tuple[str, ...]) -> str:
            # Jupyter typesets what stands between two dollar signs, unless an element parts them.
            name, *rest = [html.escape(cell).replace("$", "<span>$</span>") for cell in cells]
            others = "".join(f"<{tag}>{cell}</{tag}>" for cell in rest)
            return f'<tr><{tag} style="text-align:left">{name}</{tag}>{others}</tr>'

        body = "".join(line("td", cells) for cells in self._cells())
        return f"<table><thead>{line('th', HEADINGS)}</thead><tbody>{body}</tbody></table>"

    def _cells(self) -> list[tuple[str, ...]]:
        cells = [_texts(row) for row in self.rows]
        if len(cells) > MAX_ROWS:
            gap = f"… {len(cells) - MAX_ROWS:,} more in .rows", *[""] * (len(HEADINGS) - 1)
            cells[MAX_ROWS // 2 : -MAX_ROWS // 2] = [gap]
        return cells

    def plot(self, axes: Any = None) -> Any:
        """Draw the sizes and the shares on two Matplotlib axes, new by default, and return those.

        Matplotlib comes with the extra `valuegrad[plot]`.

        >>> from matplotlib.figure import Figure
        >>> loss = np.tanh(ag.Value(3.0))
        >>> loss.backward()
        >>> ag.gradient_flow(loss).plot(Figure().subplots(2))[0].get_yscale()
        'log'
        """
        if axes is None:
            from matplotlib import pyplot

            _, axes = pyplot.subplots(
                2, sharex=True, height_ratios=[2, 1], figsize=(7, 5), layout="constrained"
            )
        if np.shape(axes) != (2,):
            raise ValueError("plot needs two axes, such as those of plt.subplots(2).")
        sizes, shares = axes
        is_short = len(self.rows) <= MAX_TICKS
        for at, heading in enumerate(HEADINGS[2:], 2):
            panel, scale = (sizes, 1) if at < 5 else (shares, 100)
            column: list[Any] = [row[at] for row in self.rows]
            if known := [(x, y * scale) for x, y in enumerate(column) if y is not None]:
                marker = "o" if is_short or len(known) == 1 else ""
                panel.plot(*zip(*known), marker=marker, color=f"C{at - 2}", label=heading)
        sizes.set(yscale="log", ylabel="root mean square")
        shares.set(ylim=(-5, 105), ylabel="share (%)")
        if is_short:
            names = [summary.printable(row.layer.split(" / ")[-1]) for row in self.rows]
            shares.set_xticks(range(len(names)), names, rotation=40, ha="right", parse_math=False)
        else:
            shares.set_xlabel("layer or iteration")
        for panel in axes:
            if panel.lines:
                panel.legend()
        return axes


def flow_of(value: Value, depth: int | None) -> GradientFlow:
    if not isinstance(value, Value):
        raise TypeError(
            f"gradient_flow takes the Value that backward() was called on, not a "
            f"{type(value).__name__}."
        )
    if depth is not None and (type(depth) is not int or depth < 1):
        raise ValueError(f"depth must be a positive integer or None, not {depth!r}.")
    boxes = steps.boxes_of(tracing.of_values(value), False)
    if not boxes[-1].inputs:
        raise ValueError("This Value was computed from no other, so it has no layers.")
    if boxes[-1].grad is None:
        raise ValueError("There are no gradients yet. Call backward() first.")
    activations = slopes.activations(boxes)
    layers = layers_of(groups.tree_of(boxes), activations, depth)
    # The loss is no layer: its size and its gradient of 1 would only distort the plot.
    *inner, last = layers
    is_loss = last.output is boxes[-1] and np.size(last.output.data) == 1
    has_parameters = any(box.role is Role.PARAMETER for box in last.boxes)
    if not (inner and is_loss) or last.output in activations or has_parameters:
        inner.append(_before_loss(last) if is_loss and last.output not in activations else last)
    return GradientFlow(_numbered([_row(layer, activations) for layer in inner]))


def _numbered(rows: list[Row]) -> list[Row]:
    """Tell the rows of one name apart, as "tanh 0" and "tanh 1"."""
    uses = Counter(row.layer for row in rows)
    counts = {name: itertools.count() for name in uses if uses[name] > 1}
    return [
        row._replace(layer=f"{row.layer} {next(counts[row.layer])}") if row.layer in counts else row
        for row in rows
    ]


def _before_loss(layer: Layer) -> Layer:
    """An output layer without a scope runs into the loss. It ends at its last parameter's use."""
    users = [box for box in layer.boxes if any(x.role is Role.PARAMETER for x in box.inputs)]
    if not users or users[-1] is layer.output or layer.output.clusters:
        return layer
    return Layer(users[-1].name or users[-1].operation, layer.boxes, users[-1])


def _row(layer: Layer, activations: dict[Box, np.ndarray]) -> Row:
    own = [activations[box] for box in layer.boxes if box in activations]
    # The first axis of a matrix or more counts the examples.
    dead = [np.all(slope == 0, axis=0) if slope.ndim > 1 else slope == 0 for slope in own]
    return Row(
        layer.name,
        np.shape(layer.output.data),
        _size([layer.output.data]),
        _size([layer.output.grad]),
        _size([box.grad for box in layer.boxes if box.role is Role.PARAMETER]),
        _share([slope < FLAT for slope in own]),
        _share(dead),
    )


def _size(arrays: list[Any]) -> float | None:
    known = [np.ravel(x) for x in arrays if isinstance(x, np.ndarray | np.number | float)]
    entries = np.abs(np.concatenate([[], *known]))
    if not entries.size:
        return None
    largest = entries.max()
    if not 0 < largest < np.inf:
        return float(largest)
    return float(largest * np.sqrt(np.mean((entries / largest) ** 2)))  # 1e-200 ** 2 would be 0


def _share(flags: list[Any]) -> float | None:
    return float(np.mean(np.concatenate([np.ravel(x) for x in flags]))) if flags else None


def _texts(row: Row) -> tuple[str, ...]:
    numbers = zip(row[2:], [".2e"] * 3 + [".0%"] * 2)
    texts = ["" if x is None else format(x, form) for x, form in numbers]
    return summary.printable(row.layer), str(row.shape), *texts
