"""Convolution over any number of axes, as one bilinear primitive whose rules are convolutions too.

The primitive takes and gives its arrays flattened, with their shapes as keywords. So it has one
core axis whatever their rank, and reversing that axis reverses all of theirs.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.signal
from numpy.lib.array_utils import normalize_axis_tuple

from autograd.engine.operation import Operation
from autograd.engine.types import Array
from autograd.ops.complex_rules import conjugate, holomorphic
from autograd.ops.dispatch import as_array, floating
from autograd.ops.families import stacked
from autograd.ops.replacements import replaces
from autograd.util.arrays import is_complex, is_inexact
from autograd.util.precision import wide

Shape = tuple[int, ...]
_PADDING: dict[str, Any] = {"wrap": "wrap", "circular": "wrap"}
_PADDING |= {"symm": "symmetric", "symmetric": "symmetric"}


def _part(a: np.ndarray, v: np.ndarray, start: Shape, shape: Shape, method: str) -> np.ndarray:
    """The block of the full convolution that begins at `start`. Nothing else is computed."""
    if a.size < v.size:  # the smaller one slides
        a, v = v, a
    first, last = np.add(start, 1) - v.shape, np.add(start, shape)
    before = np.maximum(-first, 0)
    a = np.pad(a, list(zip(before, np.maximum(last - a.shape, 0))))
    a = a[tuple(map(slice, first + before, last + before))]
    if method == "auto":
        method = scipy.signal.choose_conv_method(a, v, "valid")
    if method == "direct" and a.ndim == 2:  # several times faster than the general loop
        return scipy.signal.convolve2d(a, v, "valid")
    return scipy.signal.convolve(a, v, "valid", method)


def _convolve(
    a: np.ndarray, v: np.ndarray, shapes: Sequence[Shape], start: Shape, method: str
) -> np.ndarray:
    stack, dtype = np.broadcast_shapes(a.shape[:-1], v.shape[:-1]), np.result_type(a, v)
    out = np.empty((*stack, *shapes[2]), dtype)
    a, v = (
        np.broadcast_to(x, stack + x.shape[-1:])
        .reshape(stack + shape)
        .astype(wide(dtype) if is_inexact(out) else dtype, copy=False)
        for x, shape in zip((a, v), shapes)
    )
    for at in np.ndindex(stack):
        out[at] = _part(a[at], v[at], start, shapes[2], method)
    return out.reshape(*stack, math.prod(shapes[2]))


def _by_first(g: Array, v: Array, shapes: Sequence[Shape], start: Shape, method: str) -> Array:
    start = tuple([side - 1 - at for side, at in zip(shapes[1], start)])
    return convolution(g, v[..., ::-1], shapes=tuple(shapes[::-1]), start=start, method=method)


convolution: Operation = stacked(
    _convolve,
    lambda g, _out, _a, v, shapes, start, method: _by_first(g, v, shapes, start, method),
    lambda g, _out, a, _v, shapes, start, method: _by_first(
        g, a, (shapes[1], shapes[0], shapes[2]), start, method
    ),
    name="convolution",
    core=(1, 1),
    may_fail=False,
)
holomorphic(convolution)


def _block(a: Array, v: Array, start: Shape, shape: Shape, method: str) -> Array:
    """Convolve over the last `len(shape)` axes. The others broadcast."""
    lead = a.ndim - len(shape)
    shapes = a.shape[lead:], v.shape[lead:], shape
    a, v = (x.reshape(*x.shape[:lead], math.prod(x.shape[lead:])) for x in (a, v))
    out = convolution(a, v, shapes=shapes, start=start, method=method)
    return out.reshape(out.shape[:-1] + shape)


def _extent(mode: str, first: Shape, second: Shape) -> tuple[Shape, Shape]:
    """Where in the full convolution the result begins, and its shape."""
    n, m = np.array(first, int), np.array(second, int)
    extents = {
        "full": (0 * n, n + m - 1),
        "same": ((m - 1) // 2, n),
        "valid": (np.minimum(n, m) - 1, abs(n - m) + 1),
    }
    if mode not in extents:
        raise ValueError(f"mode must be 'valid', 'same' or 'full', not {mode!r}.")
    if mode == "valid" and (n < m).any() and (n > m).any():
        raise ValueError(
            "For 'valid' mode, one must be at least as large as the other in every axis."
        )
    start, shape = extents[mode]
    return tuple(start.tolist()), tuple(shape.tolist())


def _pair(in1: Any, in2: Any) -> tuple[Any, Any]:
    a, v = as_array(in1), as_array(in2)
    if a.ndim != v.ndim or not a.size or not v.size:
        raise ValueError(f"Expected arrays of one rank with elements, got {a.shape} and {v.shape}.")
    return a, v


@replaces("scipy.signal")
def convolve(in1: Any, in2: Any, mode: str = "full", method: str = "auto") -> Array:
    if method not in ("auto", "direct", "fft"):
        raise ValueError(f"method must be 'auto', 'direct' or 'fft', not {method!r}.")
    a, v = _pair(in1, in2)
    start, shape = _extent(mode, a.shape, v.shape)
    return _block(a, v, start, shape, method) if a.ndim else a * v


@replaces("scipy.signal")
def correlate(in1: Any, in2: Any, mode: str = "full", method: str = "auto") -> Array:
    return convolve(as_array(in1), conjugate(np.flip(as_array(in2))), mode, method)


@replaces("scipy.signal")
def fftconvolve(in1: Any, in2: Any, mode: str = "full", axes: Any = None) -> Array:
    a, v = _pair(in1, in2)
    given = range(a.ndim) if axes is None else normalize_axis_tuple(axes, a.ndim)
    if axes is not None and not given:
        raise ValueError("when provided, axes cannot be empty")
    # SciPy broadcasts an axis on which either has length 1, even in 'valid' mode.
    axes = [k for k in given if a.shape[k] != 1 and v.shape[k] != 1]
    start, shape = _extent(mode, *[tuple([x.shape[k] for k in axes]) for x in (a, v)])
    if axes:
        last = range(-len(axes), 0)
        moved = [np.moveaxis(floating(x), axes, last) for x in (a, v)]
        out: Any = _block(moved[0], moved[1], start, shape, "fft")
        out = np.moveaxis(out, last, axes)
    else:
        out = a * v
    if mode == "same":  # it crops the broadcast axes too
        out = out[tuple([slice((k - n) // 2, (k + n) // 2) for k, n in zip(out.shape, a.shape)])]
    return out.copy()


def _in_plane(in1: Any, in2: Any, mode: str, boundary: str, fill: Any, late: bool) -> Array:
    """`late` takes the later of the two centres that a kernel of even length has."""
    a, v = _pair(in1, in2)
    if a.ndim != 2:
        raise ValueError(f"Both inputs must be 2-D arrays, not {a.shape} and {v.shape}.")
    if boundary not in ("fill", "pad", *_PADDING):
        raise ValueError(f"boundary must be 'fill', 'wrap' or 'symm', not {boundary!r}.")
    start, shape = _extent(mode, a.shape, v.shape)
    if late and mode == "same":
        start = tuple([side // 2 for side in v.shape])
    is_zero = boundary not in _PADDING and type(fill) in (int, float) and fill == 0
    if mode != "valid" and not is_zero:
        margins = [(side - 1, side - 1) for side in v.shape]
        start = tuple([at + side - 1 for at, side in zip(start, v.shape)])
        if boundary in _PADDING:
            a = np.pad(a, margins, _PADDING[boundary])
        else:
            fill, dtype = as_array(fill), np.promote_types(a.dtype, v.dtype)
            if fill.size != 1 or (is_complex(fill) and dtype.kind != "c"):
                raise ValueError("fillvalue must be one number, of the kind of the result.")
            inside = np.pad(np.ones(a.shape, bool), margins)
            a = np.where(inside, np.pad(a, margins), fill.reshape(()).astype(dtype))
    return _block(a, v, start, shape, "direct")


@replaces("scipy.signal")
def convolve2d(
    in1: Any, in2: Any, mode: str = "full", boundary: str = "fill", fillvalue: Any = 0
) -> Array:
    return _in_plane(in1, in2, mode, boundary, fillvalue, late=False)


@replaces("scipy.signal")
def correlate2d(
    in1: Any, in2: Any, mode: str = "full", boundary: str = "fill", fillvalue: Any = 0
) -> Array:
    a, v = _pair(in1, in2)
    out = _in_plane(a, conjugate(np.flip(v)), mode, boundary, fillvalue, late=True)
    # In 'valid' mode SciPy conjugates the smaller input, whichever that is.
    return conjugate(out) if mode == "valid" and a.size < v.size else out
