"""Differentiable transformations s(images, ξ), for tangent propagation and for augmentation.

Images are (N, H, W), (N, C, H, W), or rows of pixels together with their `shape` (H, W). The amount
ξ is one number, or one for each example. Whatever comes in from beyond the edge is zero.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import Array, ArrayLike, Pair, as_floats, as_pair, as_setting, in_dtype
from nn.regularizers import tangents_of


@ag.scope("nn.shift_right")
def shift_right(images: ArrayLike, pixels: ArrayLike, shape: Pair | None = None) -> Array:
    """Move the images to the right, by a number of pixels that need not be whole.

    >>> nn.shift_right([[[1, 2, 3]]], 1)
    array([[[0., 1., 2.]]])
    """
    return _warp(images, pixels, shape, lambda y, x, by: (y, x - by))


@ag.scope("nn.shift_down")
def shift_down(images: ArrayLike, pixels: ArrayLike, shape: Pair | None = None) -> Array:
    """Move the images down, by a number of pixels that need not be whole.

    >>> nn.shift_down([[1, 2, 3, 4]], 1, shape=(2, 2))
    array([[0., 0., 1., 2.]])
    """
    return _warp(images, pixels, shape, lambda y, x, by: (y - by, x))


@ag.scope("nn.rotate")
def rotate(images: ArrayLike, angle: ArrayLike, shape: Pair | None = None) -> Array:
    """Turn the images anticlockwise about their centre, by an angle in radians.

    >>> nn.rotate([[[1, 2], [3, 4]]], np.pi / 2).round()
    array([[[2., 4.],
            [1., 3.]]])
    """

    def source(y: Array, x: Array, angle: Array) -> tuple[Any, Any]:
        cos, sin = np.cos(angle), np.sin(angle)
        return cos * y + sin * x, cos * x - sin * y

    return _warp(images, angle, shape, source)


@ag.scope("nn.scale")
def scale(images: ArrayLike, growth: ArrayLike, shape: Pair | None = None) -> Array:
    """Enlarge the images about their centre by the factor exp(growth).

    >>> nn.scale([[[1, 2, 3, 4, 5]]], np.log(2))[0, 0, ::2]
    array([2., 3., 4.])
    """
    return _warp(images, growth, shape, lambda y, x, by: (y * np.exp(-by), x * np.exp(-by)))


def image_tangents(
    shape: Pair | None = None, pixels: float = 1.0, angle: float = 0.1, growth: float = 0.1
) -> Callable[[Any], Any]:
    """For `TangentProp`: the tangents of both shifts, rotation and scaling, times these amounts.

    An amount of zero leaves its transformation out.

    >>> nn.image_tangents((8, 8))(np.ones((5, 64))).shape
    (4, 5, 64)
    """

    def by(transformation: Callable[..., Any], unit: float) -> Callable[[Any, Any], Any]:
        return lambda images, xi: transformation(images, unit * xi, shape)

    units = [(shift_right, pixels), (shift_down, pixels), (rotate, angle), (scale, growth)]
    if not (pixels or angle or growth):
        raise ValueError("One of pixels, angle and growth must be above zero.")
    return tangents_of(*[by(s, as_setting("An amount", unit)) for s, unit in units if unit])


def _warp(
    images: ArrayLike, amount: ArrayLike, shape: Pair | None, source: Callable[..., Any]
) -> Array:
    """Give the pixel at (y, x) from the centre what the image holds at `source(y, x, amount)`."""
    images, amount = as_floats(images), as_floats(amount)
    H, W = _plane(images.shape, shape)
    if amount.shape not in ((), images.shape[:1]):
        raise ValueError(
            f"Give one amount, or one for each of the {len(images)} images, "
            f"not an array of shape {amount.shape}."
        )
    planes = images.reshape(len(images), math.prod(images.shape[1:]) // (H * W), H * W)
    middle_row, middle_column = (H - 1) / 2, (W - 1) / 2
    rows, columns = np.indices((H, W)).reshape(2, 1, 1, -1)
    y, x = source(rows - middle_row, columns - middle_column, amount.reshape(amount.size, 1, 1))
    down, across = _taps(y + middle_row, H, images.dtype), _taps(x + middle_column, W, images.dtype)
    warped: Any = sum(
        row_weight * sum(w * np.take_along_axis(planes, row * W + at, axis=2) for at, w in across)
        for row, row_weight in down
    )
    return warped.reshape(images.shape)


def _taps(position: Array, length: int, dtype: np.dtype) -> list[tuple[Any, Any]]:
    """The four pixels around each position along one axis, and their Catmull-Rom weights.

    Linear interpolation would have a kink at every pixel, which is just where tangents are taken.
    """
    below = np.floor(position)
    f = in_dtype(position - below, dtype)
    g = 1 - f
    weights = -f * g * g / 2, g + f * g * (1 - 1.5 * f), f + f * g * (1 - 1.5 * g), -f * f * g / 2
    taps = []
    for offset, weight in enumerate(weights, start=-1):
        at = below + offset
        inside = (at >= 0) & (at < length)
        taps.append((np.where(inside, at, 0).astype(np.intp), weight * inside))
    return taps


def _plane(batch: tuple[int, ...], shape: Pair | None) -> Pair:
    """The height and the width of the images in a batch."""
    H, W = as_pair("shape", shape) if shape is not None else (0, 0, *batch)[-2:]
    is_rows = len(batch) == 2 and shape is not None and batch[1] == H * W
    if not is_rows and not (len(batch) > 2 and batch[-2:] == (H, W) and H * W):
        raise ValueError(
            "Images must be (N, H, W), (N, C, H, W), or rows of H · W pixels with shape=(H, W), "
            f"but they are {batch} with shape={shape}."
        )
    return H, W
