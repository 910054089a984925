"""Recursive filters. As polynomials in the delay, they solve a y = b x + zi."""

from typing import Any

import numpy as np
import scipy.signal

from autograd.engine.operation import Operation
from autograd.engine.types import Array
from autograd.ops.complex_rules import holomorphic
from autograd.ops.dispatch import as_array
from autograd.ops.families import stacked
from autograd.ops.products.convolution import correlate
from autograd.ops.replacements import replaces
from autograd.ops.shapes.padding import padded


def _filter(b: np.ndarray, a: np.ndarray, x: np.ndarray) -> np.ndarray:
    if b.ndim == a.ndim == 1 and x.size:
        return scipy.signal.lfilter(b, a, x)
    each = np.vectorize(
        scipy.signal.lfilter, [np.result_type(b, a, x)], signature="(m),(k),(n)->(n)"
    )
    return each(b, a, x)


def _backwards(b: Array, a: Array, g: Array) -> Array:
    """The transpose of a filter is the same filter, run from the end."""
    return filtered(b, a, g[..., ::-1])[..., ::-1]


def _by_coefficients(g: Array, a: Array, signal: Array, count: int) -> Array:
    by_sum = _backwards(np.ones(1, a.dtype), a, g)
    return correlate(padded(by_sum, 0, count), signal, start=0, length=count)


filtered: Operation = stacked(
    _filter,
    lambda g, _out, _b, a, x: _by_coefficients(g, a, x, _b.shape[-1]),
    lambda g, out, _b, a, _x: -_by_coefficients(g, a, out, a.shape[-1]),
    lambda g, _out, b, a, _x: _backwards(b, a, g),
    name="lfilter",
    core=(1, 1, 1),
)
holomorphic(filtered)


def _overhang(coefficients: Array, signal: Array, delays: int) -> Array:
    """The terms of their convolution that come after the end of the signal."""
    last = padded(signal, delays, delays)[..., signal.shape[-1] :]
    weights = padded(coefficients, 0, delays + 1 - len(coefficients))[::-1]
    return correlate(last, weights, start=0, length=delays)


@replaces("scipy.signal")
def lfilter(b: Any, a: Any, x: Any, axis: int = -1, zi: Any = None) -> Any:
    arrays = [np.atleast_1d(as_array(b)), np.atleast_1d(as_array(a)), as_array(x)]
    arrays += [] if zi is None else [as_array(zi)]
    dtype = np.result_type(*[array.dtype for array in arrays], 1.0)
    b, a, x, *states = (array.astype(dtype, copy=False) for array in arrays)
    if b.ndim != 1 or a.ndim != 1 or not b.size or not a.size:
        raise ValueError(f"b and a must be vectors with elements, not {b.shape} and {a.shape}.")
    x = np.moveaxis(x, axis, -1)
    y = filtered(b, a, x)
    if zi is None:
        return np.moveaxis(y, -1, axis)

    n, delays = x.shape[-1], max(len(a), len(b)) - 1
    if states[0].ndim != x.ndim or states[0].shape[axis] != delays:
        raise ValueError(f"zi must have the rank of x, and length {delays} on the filtered axis.")
    state: Any = np.broadcast_to(np.moveaxis(states[0], axis, -1), (*x.shape[:-1], delays))
    if delays:
        b, a, state = b / a[0], a / a[0], padded(state, 0, n)  # SciPy's state is for a[0] = 1
        y = y + filtered(np.ones(1, dtype), a, state[..., :n])
        state = state[..., n:] + _overhang(b, x, delays) - _overhang(a, y, delays)
    return np.moveaxis(y, -1, axis), np.moveaxis(state, -1, axis)
