"""The HTML form of a Value. Its colours are translucent or inherited, so it suits any theme."""

import html

import numpy as np
from numpy.typing import ArrayLike

from autograd.core.value import Value
from autograd.drawing import summary

ROWS, COLUMNS = 12, 10  # of the largest array that is shown whole
_GREY = "rgba(128,128,128,{})"
_ALARM = "background:#cf222e;color:#fff;font-weight:bold"


def card(value: Value) -> str:
    value = value._resolve()
    node, data = value._node, value._data
    # The outermost operation is the one that the user called.
    called = [scope.name for scope in node.scope.path() if scope.operation] if node.scope else []
    operation = node.op and (called[0] if called else node.op.name)
    title = " = ".join(str(part) for part in (node.name or "Value", operation) if part)
    parts = [("data", data), ("grad", node.grad)]
    sections = "".join(
        f'<div><div style="opacity:.7">{label}</div>{_numbers(numbers)}</div>'
        for label, numbers in parts
        if numbers is not None
    )
    return (
        f'<div style="display:inline-block;border:1px solid {_GREY.format(0.5)};'
        'border-radius:6px;font:13px/1.5 monospace;max-width:100%;overflow-x:auto">'
        f'<div style="padding:3px 10px;background:{_GREY.format(0.15)};white-space:pre-wrap">'
        f"<b>{_text(title)}</b>  {value.shape or 'scalar'} {value.dtype}</div>"
        f'<div style="display:flex;flex-wrap:wrap;gap:4px 24px;padding:4px 10px 8px">{sections}'
        "</div></div>"
    )


def _numbers(data: ArrayLike) -> str:
    grid = summary.grid(data, ROWS, COLUMNS)
    if not grid:
        lines = summary.statistics(data)
        return "".join(_entry(line, "") for line in lines)
    numbers = np.asarray(data, float).ravel()
    largest = np.max(np.abs(numbers[np.isfinite(numbers)]), initial=0)
    texts = [text for row in grid for text in row]
    cells = "".join(
        _entry(text, f"text-align:right;{_tint(x, largest) if numbers.size > 1 else ''}")
        for text, x in zip(texts, numbers)
    )
    columns = f"grid-template-columns:repeat({len(grid[0])},auto)"
    return f'<div style="display:grid;gap:1px;{columns}">{cells}</div>'


def _tint(x: float, largest: float) -> str:
    """Blue for positive and orange for negative, deeper with size."""
    if not (x and np.isfinite(x)):
        return ""
    colour = "56,139,253" if x > 0 else "240,136,62"
    return f"background:rgba({colour},{abs(x) / largest * 0.4:.2f})"


def _entry(text: str, style: str) -> str:
    style += _ALARM * summary.is_alarming(text)
    return f'<div style="padding:0 6px;white-space:nowrap;{style}">{text}</div>'


def _text(text: str) -> str:
    # Jupyter typesets what stands between two dollar signs, unless an element parts them.
    return html.escape(summary.printable(text)).replace("$", "<span>$</span>")
