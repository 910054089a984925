"""Correlation and convolution, as one bilinear primitive whose rules are correlations too."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from autograd.engine.operation import Operation
from autograd.engine.types import Array
from autograd.ops.complex_rules import conjugate, holomorphic
from autograd.ops.dispatch import implements
from autograd.ops.families import stacked
from autograd.util.precision import loses_digits, wide


def _of_vectors(a: Array, v: Array, start: int, length: int) -> Array:
    v = conjugate(v)  # which np.correlate undoes
    if length < len(a):  # far fewer lags than there are, as in the gradient of a short kernel
        return np.correlate(_stretch(a, start, length + len(v) - 1), v)
    return _stretch(np.correlate(a, v, "full"), start + len(v) - 1, length)


def _stretch(a: Array, start: int, length: int) -> Array:
    """`length` elements from `start` on, with zeros beyond both ends."""
    inside = a[..., max(start, 0) : max(start + length, 0)]
    if inside.shape[-1] == length:
        return inside
    padded = np.zeros((*a.shape[:-1], length), a.dtype)
    padded[..., max(-start, 0) :][..., : inside.shape[-1]] = inside
    return padded


def _correlate(a: Array, v: Array, start: int, length: int) -> Array:
    """out[k] = Σ a[start + k + j] v[j] over the j for which both exist, for k below `length`."""
    n, m = a.shape[-1], v.shape[-1]
    if n < m:  # the shorter one slides
        return _correlate(v[..., ::-1], a[..., ::-1], start + m - n, length)
    if loses_digits(dtype := np.promote_types(a.dtype, v.dtype), m):
        return _correlate(a.astype(wide(dtype)), v.astype(wide(dtype)), start, length).astype(dtype)
    if a.ndim == v.ndim == 1:
        return _of_vectors(a, v, start, length)
    if v.size and not np.isfinite(v).all() and a.size:  # padding would give 0 × ∞
        each = np.vectorize(lambda a, v: _of_vectors(a, v, start, length), signature="(n),(m)->(k)")
        return each(a, v)
    windows = sliding_window_view(_stretch(a, start, length + m - 1), m, axis=-1)
    return np.einsum("...km,...m->...k", windows, v)


correlate: Operation = stacked(
    _correlate,
    lambda g, _out, _a, v, start, length: correlate(
        g, v[..., ::-1], start=1 - start - v.shape[-1], length=_a.shape[-1]
    ),
    lambda g, _out, a, _v, start, length: correlate(a, g, start=start, length=_v.shape[-1]),
    name="correlate",
    may_fail=False,
    core=(1, 1),
)
holomorphic(correlate)


@implements(np.correlate, arrays=2)
def _numpy_correlate(a: Array, v: Array, mode: Any = "valid") -> Array:
    return _slid(a, conjugate(v), mode)


def _slid(a: Array, v: Array, mode: Any) -> Array:
    if a.ndim != 1 or v.ndim != 1 or not a.size or not v.size:
        raise ValueError(f"Expected two vectors with elements, got shapes {a.shape} and {v.shape}.")
    n, m = len(a), len(v)
    if n < m:
        return _slid(v, a, mode)[::-1]
    # NumPy tells which mode is meant, by the length that it gives for a small example.
    valid, same, full = (0, n - m + 1), (-(m // 2), n), (1 - m, n + m - 1)
    start, length = (valid, same, full)[len(np.correlate([0, 0], [0, 0], mode)) - 1]
    return correlate(a, v, start=start, length=length)


@implements(np.convolve, arrays=2)
def _convolve(a: Array, v: Array, mode: str = "full") -> Array:
    a, v = (x if x.ndim else x.reshape(1) for x in (a, v))
    a, v = (v, a) if len(a) < len(v) else (a, v)
    return _slid(a, v[::-1], mode)
