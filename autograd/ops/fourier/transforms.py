"""The Fourier transforms, on three linear primitives that each take several axes at once.

The adjoint of a transform is its inverse with the factor 1/n on the other side. SciPy does the
work: on large arrays of several axes it is twice as fast as NumPy.
"""

import operator
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from autograd.engine.operation import Operation
from autograd.engine.traits import MaskRule
from autograd.engine.types import Array, Axes
from autograd.ops.complex_rules import as_for_reals, conjugate
from autograd.ops.families import along_axis
from autograd.util.arrays import is_complex, real_dtype

Sizes = Sequence[int | None]  # one length for each transformed axis, or None for the default
SWAPPED = {"backward": "forward", "ortho": "ortho", "forward": "backward"}

# A line that is discarded whole stays masked, as in a reduction.
linear = partial(along_axis, mask_rule=MaskRule.SCALES)


def scipy_fft() -> Any:
    import scipy.fft

    return scipy.fft


def _fourier(x: np.ndarray, axis: Axes, norm: str, inverse: bool) -> Array:
    return (scipy_fft().ifftn if inverse else scipy_fft().fftn)(x, axes=axis, norm=norm)


def _fourier_rule(g: Array, _out: Array, _x: Array, axis: Axes, norm: str, inverse: bool) -> Array:
    return fourier(g, axis=axis, norm=SWAPPED[norm], inverse=not inverse)


def _from_half(x: np.ndarray, axis: Axes, norm: str, n: int) -> Array:
    return scipy_fft().irfftn(x, [*[x.shape[k] for k in axis[:-1]], n], axis, norm)


def along(weights: np.ndarray, axis: int, like: Array) -> np.ndarray:
    """Weights for one axis of an array, in its precision."""
    return weights.astype(real_dtype(like.dtype)).reshape(-1, *[1] * (like.ndim - axis - 1))


def _multiplicity(n: int) -> np.ndarray:
    """For how many of the n frequencies each one in the half spectrum stands."""
    return np.where(2 * np.arange(n // 2 + 1) % n, 2, 1)


def _to_half_rule(g: Array, _out: Array, _x: Array, axis: Axes, norm: str) -> Array:
    n = _x.shape[axis[-1]]
    shared = g * along(1 / _multiplicity(n), axis[-1], g)
    return from_half(shared, axis=axis, norm=SWAPPED[norm], n=n)


def _from_half_rule(g: Array, _out: Array, _x: Array, axis: Axes, norm: str, n: int) -> Array:
    return to_half(g, axis=axis, norm=SWAPPED[norm]) * along(_multiplicity(n), axis[-1], g)


fourier: Operation = as_for_reals(linear(_fourier, _fourier_rule, name="fft"))
to_half: Operation = as_for_reals(
    linear(lambda x, axis, norm: scipy_fft().rfftn(x, None, axis, norm), _to_half_rule, name="rfft")
)
from_half: Operation = as_for_reals(linear(_from_half, _from_half_rule, name="irfft"))


def checked_norm(norm: str | None) -> str:
    if norm is not None and norm not in SWAPPED:
        raise ValueError(f"Invalid norm {norm!r}: use 'backward', 'ortho' or 'forward'.")
    return norm or "backward"


def sizes_and_axes(x: Array, s: Any, axes: Any) -> tuple[Sizes, Axes]:
    """The `s` and `axes` of an n-D transform, with their defaults, and with -1 as a whole axis."""
    s, axes = (each if each is None or np.iterable(each) else [each] for each in (s, axes))
    if axes is None:
        axes = range(-(x.ndim if s is None else len(s)), 0)
    axes = tuple([normalize_axis_index(k, x.ndim) for k in axes])
    if s is None:
        return [None] * len(axes), axes
    if len(s) != len(axes):
        raise ValueError("Shape and axes have different lengths.")
    return [x.shape[k] if n == -1 else n for n, k in zip(s, axes)], axes


def checked_size(n: int) -> int:
    if operator.index(n) < 1:
        raise ValueError(f"Invalid number of FFT data points ({n}) specified.")
    return int(n)


def resized(x: Array, sizes: Sizes, axes: Axes) -> Array:
    """Cropped, or padded with zeros, at the end of each axis."""
    shape = list(x.shape)
    for n, k in zip(sizes, axes):
        shape[k] = checked_size(shape[k] if n is None else n)
    if any(map(operator.lt, shape, x.shape)):
        x = x[tuple(map(slice, shape))]
    missing = [(0, new - old) for new, old in zip(shape, x.shape)]
    return x if x.shape == tuple(shape) else np.pad(x, missing)


def has_repeats(axes: Axes) -> bool:
    return len(set(axes)) < len(axes)


def fft(x: Array, sizes: Sizes, axes: Axes, norm: str | None, inverse: bool = False) -> Array:
    if has_repeats(axes):  # NumPy takes them one by one, from the last
        x = fft(x, sizes[1:], axes[1:], norm, inverse)
        sizes, axes = sizes[:1], axes[:1]
    if not axes:
        return x
    return fourier(resized(x, sizes, axes), axis=axes, norm=checked_norm(norm), inverse=inverse)


def ifft(x: Array, sizes: Sizes, axes: Axes, norm: str | None) -> Array:
    return fft(x, sizes, axes, norm, inverse=True)


def _require_axis(axes: Axes) -> None:
    if not axes:
        raise ValueError("A real transform needs at least one axis.")


def rfft(x: Array, sizes: Sizes, axes: Axes, norm: str | None) -> Array:
    _require_axis(axes)
    if is_complex(x):
        raise TypeError("This transform takes real numbers. For complex ones, use fft or ifft.")
    if has_repeats(axes):
        return fft(rfft(x, sizes[-1:], axes[-1:], norm), sizes[:-1], axes[:-1], norm)
    return to_half(resized(x, sizes, axes), axis=axes, norm=checked_norm(norm))


def irfft(x: Array, sizes: Sizes, axes: Axes, norm: str | None) -> Array:
    _require_axis(axes)
    if has_repeats(axes):  # here NumPy begins with the first
        return irfft(ifft(x, sizes[:1], axes[:1], norm), sizes[1:], axes[1:], norm)
    n = checked_size(2 * (x.shape[axes[-1]] - 1) if sizes[-1] is None else sizes[-1])
    x = resized(x, [*sizes[:-1], n // 2 + 1], axes)
    return from_half(x, axis=axes, norm=checked_norm(norm), n=n)


def hfft(x: Array, sizes: Sizes, axes: Axes, norm: str | None) -> Array:
    return irfft(conjugate(x), sizes, axes, SWAPPED[checked_norm(norm)])


def ihfft(x: Array, sizes: Sizes, axes: Axes, norm: str | None) -> Array:
    return conjugate(rfft(x, sizes, axes, SWAPPED[checked_norm(norm)]))
