"""`scipy.fft`, with transforms that take Values.

`overwrite_x` and `workers` are accepted and ignored.
"""

from typing import Any

import numpy as np

from autograd.engine.types import Array, Axes, Function
from autograd.errors import unsupported
from autograd.ops.dispatch import as_array, floating
from autograd.ops.fourier import transforms
from autograd.ops.fourier.cosine import cosine_or_sine
from autograd.ops.fourier.transforms import Sizes, checked_norm, resized
from autograd.ops.replacements import others_from, replaces
from autograd.util.arrays import is_complex
from autograd.util.scopes import scope

__getattr__ = others_from("scipy.fft")


def _replacing(name: str, body: Function) -> Function:
    return replaces("scipy.fft", name)(scope(f"scipy.fft.{name}")(body))


def _prepared(x: Any, s: Any, axes: Any) -> tuple[Array, Sizes, Axes]:
    x = floating(x)
    sizes, axes = transforms.sizes_and_axes(x, s, axes)
    if transforms.has_repeats(axes):
        raise ValueError("all axes must be unique")
    return x.astype(np.promote_types(x.dtype, np.float32), copy=False), sizes, axes


def _fourier(name: str, transform: Function) -> tuple[Function, ...]:
    """The forms for one axis, for two and for any number."""

    def of_axes(
        x: Any,
        s: Any = None,
        axes: Any = None,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
    ) -> Array:
        if plan is not None:
            raise unsupported(f"The keyword plan= of scipy.fft.{name}")
        return transform(*_prepared(x, s, axes), norm)

    def of_two(x: Any, s: Any = None, axes: Any = (-2, -1), *rest: Any, **keywords: Any) -> Array:
        return of_axes(x, s, axes, *rest, **keywords)

    def of_one(x: Any, n: int | None = None, axis: int = -1, *rest: Any, **keywords: Any) -> Array:
        return of_axes(x, _one_size(n), [axis], *rest, **keywords)

    return _replacing(name, of_one), _replacing(f"{name}2", of_two), _replacing(f"{name}n", of_axes)


def _one_size(n: int | None) -> Sizes:
    """Unlike in `s`, -1 does not stand for the whole axis."""
    return [None if n is None else transforms.checked_size(n)]


def _trigonometric(name: str, sine: bool, inverse: bool) -> tuple[Function, ...]:
    """The forms for one axis and for any number."""

    def of_axes(
        x: Any,
        type: int = 2,
        s: Any = None,
        axes: Any = None,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
    ) -> Array:
        x, sizes, axes = _prepared(x, s, axes)
        if not axes:
            return x
        orthogonalize = norm == "ortho" if orthogonalize is None else orthogonalize
        if is_complex(x) and bool(orthogonalize) != (norm == "ortho"):  # SciPy ignores it there
            raise unsupported(
                f"orthogonalize={orthogonalize} in scipy.fft.{name} of complex numbers"
            )
        x = resized(x, sizes, axes)
        return cosine_or_sine(x, axes, type, checked_norm(norm), orthogonalize, sine, inverse)

    def of_one(
        x: Any, type: int = 2, n: int | None = None, axis: int = -1, *rest: Any, **keywords: Any
    ) -> Array:
        return of_axes(x, type, _one_size(n), [axis], *rest, **keywords)

    return _replacing(name, of_one), _replacing(f"{name}n", of_axes)


fft, fft2, fftn = _fourier("fft", transforms.fft)
ifft, ifft2, ifftn = _fourier("ifft", transforms.ifft)
rfft, rfft2, rfftn = _fourier("rfft", transforms.rfft)
irfft, irfft2, irfftn = _fourier("irfft", transforms.irfft)
hfft, hfft2, hfftn = _fourier("hfft", transforms.hfft)
ihfft, ihfft2, ihfftn = _fourier("ihfft", transforms.ihfft)
dct, dctn = _trigonometric("dct", sine=False, inverse=False)
idct, idctn = _trigonometric("idct", sine=False, inverse=True)
dst, dstn = _trigonometric("dst", sine=True, inverse=False)
idst, idstn = _trigonometric("idst", sine=True, inverse=True)
fftshift = _replacing("fftshift", lambda x, axes=None: np.fft.fftshift(as_array(x), axes))
ifftshift = _replacing("ifftshift", lambda x, axes=None: np.fft.ifftshift(as_array(x), axes))
