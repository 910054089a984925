"""Reports as text and as HTML, from one description."""

import html
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from autograd.check.origins import Line

# Text keeps the page's own colour, and tints are translucent, so any theme will do.
_TINTS = {"passed": "46,160,67", "failed": "248,81,73", "inconclusive": "210,153,34"}
_CELL = "text-align:left;vertical-align:top;padding:2px 16px 2px 0;border:0;color:inherit"
_ROW = "background:none"


class Page(NamedTuple):
    status: str
    headline: str
    table: Sequence[Sequence[str]] = ()  # the first row holds the headings
    facts: Sequence[tuple[str, str]] = ()
    notes: Sequence[str] = ()


class Displayed:
    """Prints, and shows itself in a notebook, as its `_page`."""

    def _page(self) -> Page:
        raise NotImplementedError

    def __repr__(self) -> str:
        page = self._page()
        body = [*_aligned(page.facts), *_aligned(page.table), *page.notes]
        return "\n  ".join([page.headline, *body])

    def _repr_html_(self) -> str:
        page = self._page()
        tint = _TINTS[page.status]
        code = "font-family:monospace;white-space:pre-wrap;overflow-wrap:anywhere"
        facts = [
            _cell("th", key, "white-space:nowrap") + _cell("td", fact, code)
            for key, fact in page.facts
        ]
        rows = [
            "".join(_cell("td" if at else "th", text) for text in row)
            for at, row in enumerate(page.table)
        ]
        return (
            f'<div class="tex2jax_ignore mathjax_ignore" style="border-left:4px solid rgb({tint});'
            f'background:rgba({tint},0.1);padding:8px 12px;max-width:56em">'
            f"<strong>{html.escape(page.headline)}</strong>{_table(facts)}{_table(rows)}"
            + "".join(f'<div style="margin-top:6px">{html.escape(n)}</div>' for n in page.notes)
            + "</div>"
        )


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _cell(tag: str, text: str, style: str = "") -> str:
    return f'<{tag} style="{_CELL};{style}">{html.escape(text)}</{tag}>'


def _table(rows: list[str]) -> str:
    body = "".join(f'<tr style="{_ROW}">{row}</tr>' for row in rows)
    style = "margin:6px 0 0;border-collapse:collapse;table-layout:auto;color:inherit"
    return f'<table style="{style}">{body}</table>' if rows else ""


def summary(data: object) -> str:
    """An array on one line: its numbers if they are few, and their range if not."""
    if not isinstance(data, np.ndarray | np.generic | float):
        return repr(data)
    data = np.asarray(data)
    if data.size <= 6:
        numbers = {"float_kind": "{:.6g}".format}
        return " ".join(np.array2string(data, separator=", ", formatter=numbers).split())  # type: ignore[arg-type]
    finite = data[np.isfinite(data)]
    parts = [f"shape {data.shape}"]
    if finite.size:
        what, reals = ("moduli ", np.abs(finite)) if np.iscomplexobj(finite) else ("", finite)
        parts.append(f"{what}from {float(reals.min()):.6g} to {float(reals.max()):.6g}")
    if finite.size < data.size:
        parts.append(f"{data.size - finite.size} not finite")
    return ", ".join(parts)


def whereabouts(line: Line | None, scope: str, inputs: Sequence[Any]) -> list[tuple[str, str]]:
    facts = [("line", str(line) if line else ""), ("code", line.text if line else "")]
    facts += [("inside", scope), *[(f"input {at}", summary(x)) for at, x in enumerate(inputs[:6])]]
    return [(key, fact) for key, fact in facts if fact]
