"""The functions of `np.fft`."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from autograd.engine.types import Array, Axes, Function
from autograd.ops.dispatch import implements
from autograd.ops.fourier.transforms import (
    Sizes,
    fft,
    hfft,
    ifft,
    ihfft,
    irfft,
    rfft,
    sizes_and_axes,
)
from autograd.util.arrays import is_complex


def _run(transform: Function, a: Array, sizes: Sizes, axes: Axes, norm: str | None) -> Array:
    out = transform(a, sizes, axes, norm)
    # Unlike SciPy, NumPy keeps half precision where no step on the way is complex.
    is_half = a.dtype == np.float16 and len(axes) == 1 and not is_complex(out)
    return out.astype(a.dtype) if is_half else out


def _of_one_axis(function: Function, transform: Function) -> None:
    @implements(function)
    def body(a: Array, n: Any = None, axis: int = -1, norm: Any = None, out: None = None) -> Array:
        return _run(transform, a, [n], (normalize_axis_index(axis, a.ndim),), norm)


def _of_axes(function: Function, transform: Function, default: Axes | None) -> None:
    @implements(function)
    def body(
        a: Array, s: Any = None, axes: Any = default, norm: Any = None, out: None = None
    ) -> Any:
        sizes, axes = sizes_and_axes(a, s, axes)
        if s is None:  # of a repeated axis too, the length is that of the input
            sizes = [a.shape[k] for k in axes]
            if transform is irfft and axes:
                sizes = [*sizes[:-1], 2 * (a.shape[axes[-1]] - 1)]
        return _run(transform, a, sizes, axes, norm)


for _transform in fft, ifft, rfft, irfft, hfft, ihfft:
    _of_one_axis(getattr(np.fft, _transform.__name__), _transform)
for _transform in fft, ifft, rfft, irfft:
    _of_axes(getattr(np.fft, f"{_transform.__name__}2"), _transform, (-2, -1))
    _of_axes(getattr(np.fft, f"{_transform.__name__}n"), _transform, None)


def _shifted(x: Array, axes: Any, way: int) -> Array:
    axes = sizes_and_axes(x, None, axes)[1]
    return np.roll(x, [way * (x.shape[k] // 2) for k in axes], axes) if axes else x


implements(np.fft.fftshift)(lambda x, axes=None: _shifted(x, axes, 1))
implements(np.fft.ifftshift)(lambda x, axes=None: _shifted(x, axes, -1))
