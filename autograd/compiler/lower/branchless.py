"""Primitives that branch on their numbers, or loop, written as plain maps and reductions."""

import math
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from autograd.compiler.lower.refusal import NoLowering
from autograd.engine.types import Array, Axes
from autograd.ops.reductions.basic import merged

SHORT = 128  # terms for each result; with more, NumPy's own loop is quicker
MOST_TERMS = 1 << 23  # in all; they are each worked out once, while compiling


def _require_few(terms: int, results: int) -> None:
    if not 0 < terms <= SHORT or terms * results > MOST_TERMS:
        raise NoLowering


def length(x: Array, axis: Axes, keepdims: bool) -> Array:
    """A power of two keeps the squares in range, and changes no digit."""
    if not x.size:
        raise NoLowering
    largest = np.max(abs(x), axis, keepdims=True)
    limit = 2.0 ** (np.finfo(x.dtype).maxexp * 5 // 16)
    one = np.ones_like(largest)
    scale = np.where(largest > limit, limit**-2, np.where(largest < 1 / limit, limit**2, one))
    found = np.sqrt(np.sum(np.square(x * scale), axis, keepdims=True)) / scale
    return found if keepdims else found.squeeze(axis)


def position(extreme: Any, x: Array, axis: int) -> Array:
    """Of the first extreme element, or of the first NaN."""
    n = x.shape[axis]
    _require_few(n, x.size // max(n, 1))
    places = np.arange(n).reshape(n, *[1] * (x.ndim - 1 - axis))
    wins = (x == extreme(x, axis, keepdims=True)) | np.isnan(x)
    return np.min(np.where(wins, places, n), axis, keepdims=True)


def searchsorted(table: Array, x: Array, side: str) -> Array:
    """By counting. NaN sorts last."""
    _require_few(table.shape[-1], math.prod(np.broadcast_shapes(table.shape[:-1], x.shape)))
    x = x[..., None]
    if side == "left":
        return np.sum(~(table >= x) & ~np.isnan(table), -1)
    if side == "right":
        return np.sum((table <= x) | np.isnan(x), -1)
    raise NoLowering  # NumPy takes other spellings too


def correlate(a: Array, v: Array, start: int, length: int) -> Array:
    n, m = a.shape[-1], v.shape[-1]
    if n < m:
        return correlate(v[..., ::-1], a[..., ::-1], start + m - n, length)
    before, after = max(-start, 0), max(start + length + m - 1 - n, 0)
    stack = np.broadcast_shapes(a.shape[:-1], v.shape[:-1])
    _require_few(min(m, length), max(m, length) * math.prod(stack))

    def windows(x: Array) -> Array:
        x = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(before, after)])
        return sliding_window_view(x, m, -1)[..., start + before : start + before + length, :]

    if not before and not after:
        return np.vecdot(windows(a), v[..., None, :])
    # Zeros for what lies beyond the ends would meet an infinity in `v`.
    exists = windows(np.ones(n, bool, like=a))
    return np.sum(np.where(exists, windows(a) * v[..., None, :], 0), -1)


def product(x: Array, axis: Axes, keepdims: bool) -> Array:
    """In NumPy's order, on which an overflow depends."""
    rows = merged(x, axis)
    _require_few(rows.shape[-1], math.prod(rows.shape[:-1]))
    found = np.cumprod(rows, -1)[..., -1]
    return np.expand_dims(found, axis) if keepdims else found
