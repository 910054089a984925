"""The numbers that a page carries. All arrays share one budget, which keeps the page small."""

import base64
import math
from typing import Any

import numpy as np

from autograd.drawing import summary

TABLE_BUDGET, MAP_BUDGET = 80_000, 1_200_000  # entries in all
TABLE_SIZES = 64, 32, 16, 8, 4, 1
MAP_SIZES = 4096, 2048, 1024, 512, 256, 128, 64, 32, 16, 8, 4
LEVELS, NAN, INFINITE = 254, 254, 255  # a heat map has a byte for each entry
BINS = 24


def described(arrays: list[Any]) -> list[dict[str, Any] | None]:
    """A table or a heat map of each. None stands for what has no numbers."""
    known = [np.asarray(x) for x in arrays if _has_numbers(x)]
    sizes = np.array([x.size for x in known], int)
    table = next((n for n in TABLE_SIZES if sizes[sizes <= n].sum() <= TABLE_BUDGET), 1)
    large = sizes[sizes > table]
    cells = next((n for n in MAP_SIZES if np.minimum(large, n).sum() <= MAP_BUDGET), 1)
    views = (_table(x) if x.size <= table else _heat_map(x, cells) for x in known)
    return [next(views) if _has_numbers(x) else None for x in arrays]


def _has_numbers(x: object) -> bool:
    return isinstance(x, np.ndarray | np.generic | int | float | complex)


def _matrix(x: np.ndarray) -> np.ndarray:
    return x.reshape(-1, x.shape[-1]) if x.ndim and x.size else x.reshape(1, -1)


def _table(x: np.ndarray) -> dict[str, Any]:
    form = "{:.4g}" if x.dtype.kind in "fc" else "{}"
    rows = _matrix(x).tolist()
    return {"table": [[form.format(y).replace("nan", "NaN") for y in row] for row in rows]}


def _heat_map(x: np.ndarray, cells: int) -> dict[str, Any]:
    notes = []
    if x.dtype.kind == "c":
        x, notes = np.abs(x), ["absolute values"]
    notes += summary.statistics(x)
    matrix = _matrix(x).astype(np.float64)
    is_finite = np.isfinite(matrix)
    finite = matrix[is_finite]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    scale = max(-low, high) or 1.0  # so that no difference overflows
    span = high / scale - low / scale or 1.0
    levels = np.rint((finite / scale - low / scale) / span * (LEVELS - 1)).astype(np.intp)
    codes = np.where(np.isnan(matrix), NAN, INFINITE).astype(np.uint8)
    codes[is_finite] = levels

    height, width = codes.shape
    rows = min(height, max(math.isqrt(cells), cells // width))
    columns = min(width, cells // rows)
    if (rows, columns) != codes.shape:
        notes.append(f"the map samples {rows} × {columns} of {height:,} × {width:,}")
        # Each cell shows the first entry of its block, or else a NaN or an infinity in the block.
        tops, lefts = np.arange(rows) * height // rows, np.arange(columns) * width // columns
        worst = np.maximum.reduceat(np.maximum.reduceat(codes, tops, 0), lefts, 1)
        codes = np.where(worst >= NAN, worst, codes[np.ix_(tops, lefts)])
    return {
        "notes": notes,
        "range": [f"{low:.4g}", f"{high:.4g}"],
        "columns": columns,
        "codes": base64.b64encode(codes.tobytes()).decode(),
        "counts": np.bincount(levels * BINS // LEVELS, minlength=BINS).tolist(),
    }
