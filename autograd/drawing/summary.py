"""An array in a few words, for drawings and for the HTML form of a Value."""

import math

import numpy as np
from numpy.typing import ArrayLike

from autograd.util.arrays import dtype_of, is_complex, is_inexact, shape_of


def has_nan(data: object) -> bool:
    if isinstance(data, float):
        return math.isnan(data)
    return isinstance(data, np.ndarray | np.inexact | complex) and bool(np.isnan(data).any())


def count_not_finite(data: object) -> tuple[int, int]:
    """The number of NaNs, and of infinities."""
    if not isinstance(data, np.ndarray | np.inexact | float | complex) or np.isfinite(data).all():
        return 0, 0
    return int(np.isnan(data).sum()), int(np.isinf(data).sum())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def number(x: np.generic, digits: int = 4) -> str:
    if not is_inexact(x):
        return str(x)
    return "NaN" if np.isnan(x) else f"{x:.{digits}g}"


def shape_and_dtype(data: object) -> str:
    """As in "(3, 2) float32". What is usual goes unsaid: no axes, and float64."""
    is_usual = type(data) is int or dtype_of(data) == np.float64
    return f"{shape_of(data) or ''} {'' if is_usual else dtype_of(data)}".strip()


def grid(data: ArrayLike, rows: int, columns: int) -> list[list[str]]:
    """The numbers as a table, or nothing if they do not fit in one of this size."""
    if np.ndim(data) > 2 or not np.size(data):
        return []
    table = np.atleast_2d(data)
    if len(table) > rows or table.shape[1] > columns:
        return []
    return [[number(x) for x in row] for row in table]


def statistics(data: ArrayLike) -> list[str]:
    """A few lines on an array that is too large to show."""
    data = np.asarray(data)
    if not data.size:
        return ["empty"]
    if data.dtype.kind == "b":
        return [f"{np.count_nonzero(data):,} of {data.size:,} true"]
    finite, lines = data[np.isfinite(data)], []
    if finite.size:
        finite = np.abs(finite) if is_complex(data) else finite
        low, high = finite.min(), finite.max()
        lines.append(f"all {number(low)}" if low == high else f"{number(low)} to {number(high)}")
        if low != high and is_inexact(data):
            scale = np.float64(max(-low, high))  # so that no square overflows or vanishes
            scaled = finite / scale
            lines.append(f"mean {scaled.mean() * scale:.3g}, std {scaled.std() * scale:.3g}")
        if is_complex(data):
            lines[0] = f"moduli {lines[0]}"
    nans = np.count_nonzero(np.isnan(data))
    for count, what in (nans, "NaN"), (data.size - finite.size - nans, "inf"):
        if count:
            lines.append(f"{count:,} of {data.size:,} {what}")
    if 0 < finite.size < data.size:
        lines[0] = f"finite: {lines[0]}"
    return lines


def is_alarming(text: str) -> bool:
    """Whether a cell of a grid, or a line of statistics, tells of a NaN or an infinity."""
    return text.endswith(("NaN", "inf"))


def printable(text: object) -> str:
    """A user's text, with what XML cannot hold spelled out as Python would."""
    return "".join(
        c if c.isprintable() or c in "\u00a0\u3000" else ascii(c)[1:-1] for c in str(text)
    )
