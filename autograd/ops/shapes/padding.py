"""`np.pad`, one axis at a time, from slices and joins."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from autograd.engine.types import Array
from autograd.errors import unsupported
from autograd.ops.dispatch import implements
from autograd.ops.indexing.assignment import stored_as
from autograd.ops.indexing.primitives import span
from autograd.ops.shapes.reshaping import resized_axis

_KEYWORDS = {
    "constant": {"constant_values"},
    "edge": set(),
    "reflect": {"reflect_type"},
    "symmetric": {"reflect_type"},
    "wrap": set(),
}


@implements(np.pad)
def _pad(array: Array, pad_width: Any, mode: str = "constant", **kwargs: Any) -> Array:
    if mode not in _KEYWORDS:
        raise unsupported(f"mode={mode!r} of np.pad")
    if extra := kwargs.keys() - _KEYWORDS[mode]:
        raise ValueError(f"Mode {mode!r} of np.pad does not take the keywords {sorted(extra)}.")
    fills = stored_as(array.dtype, kwargs.get("constant_values", 0))
    fills = np.broadcast_to(fills, (array.ndim, 2))
    for axis, widths in enumerate(_widths(pad_width, array.ndim)):
        n = array.shape[axis]
        if not any(widths):
            continue
        if mode == "constant":
            array = _framed(array, axis, widths, fills[axis])
        elif not n:
            raise ValueError(f"Mode {mode!r} of np.pad cannot extend the empty axis {axis}.")
        elif mode == "edge" or n == 1:
            ends = span(array, axis, 0, 1), span(array, axis, -1, None)
            array = _framed(array, axis, widths, ends)
        else:
            array = _continued(array, axis, widths, mode, kwargs.get("reflect_type") == "odd")
    return array


def padded(x: Array, before: int, after: int, axis: int = -1, fill: float = 0) -> Array:
    """`x` with a constant added at the ends of one axis."""
    axis %= x.ndim
    first, last = (
        [np.full(resized_axis(x.shape, axis, width), fill, x.dtype)] if width else []
        for width in (before, after)
    )
    return np.concatenate([*first, x, *last], axis)


def _widths(pad_width: Any, ndim: int) -> list[list[int]]:
    if isinstance(pad_width, dict):
        pairs: list[Any] = [(0, 0)] * ndim
        for axis, width in pad_width.items():
            pairs[axis] = np.broadcast_to(width, 2)
        pad_width = pairs
    widths = np.asarray(pad_width)
    if widths.dtype.kind != "i":
        raise TypeError(f"pad_width must be of signed integers, not {widths.dtype}.")
    if (widths < 0).any():
        raise ValueError(f"pad_width cannot be negative, but got {widths.tolist()}.")
    return np.broadcast_to(widths, (ndim, 2)).tolist()


def _framed(array: Array, axis: int, widths: list[int], ends: Iterable[Array]) -> Array:
    before, after = (
        np.broadcast_to(end, resized_axis(array.shape, axis, width))
        for end, width in zip(ends, widths)
    )
    return np.concatenate([before, array, after], axis)


def _continued(array: Array, axis: int, widths: list[int], mode: str, odd: bool) -> Array:
    """Extend by wrapping or mirroring. Each round adds whole periods, so wide pads take few."""
    skip = int(mode == "reflect")  # the edge element itself, which is not repeated
    period = array.shape[axis] - skip
    while any(widths):
        n = array.shape[axis]
        left, right = (min(width, (n - skip) // period * period) for width in widths)
        if mode == "wrap":
            whole = n // period * period
            before = span(array, axis, whole - left, whole)
            after = span(array, axis, n - whole, n - whole + right)
        else:
            before = np.flip(span(array, axis, skip, skip + left), axis)
            after = np.flip(span(array, axis, n - skip - right, n - skip), axis)
        if odd:
            before = 2 * span(array, axis, 0, 1) - before
            after = 2 * span(array, axis, -1, None) - after
        array = np.concatenate([before, array, after], axis)
        widths = [widths[0] - left, widths[1] - right]
    return array
