"""Local receptive fields, shared weights and subsampling, for images of shape (N, C, H, W)."""

import math
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import DTypeLike

import autograd as ag
from nn._arguments import (
    Array,
    ArrayLike,
    Pair,
    Seed,
    as_array,
    as_count,
    as_pair,
    in_dtype,
    refuse_complex,
)
from nn.layers.linear import initial_weights, sized_title
from nn.module import Module


class Conv2d(Module):
    """From `inputs` channels to `outputs` feature maps, each applying its weights to every window.

    `size`, `stride` and `padding` (with zeros) are numbers or pairs (rows, columns). `weight` has
    the shape (outputs, inputs, *size), and is not flipped. At stride 1, `padding="same"` keeps the
    image's size; for a window of even size, the odd row and column of zeros come last.

    >>> nn.Conv2d(1, 4, 3, stride=2, padding=1)(np.ones((5, 1, 8, 8))).shape
    (5, 4, 4, 4)
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        size: int | Pair,
        stride: int | Pair = 1,
        padding: int | Pair | Literal["same"] = 0,
        bias: bool = True,
        *,
        seed: Seed | None = None,
        dtype: DTypeLike = np.float64,
    ) -> None:
        shape = as_count("outputs", outputs), as_count("inputs", inputs), *as_pair("size", size)
        weight = initial_weights(shape, math.prod(shape[1:]), seed, dtype)
        self.weight = ag.Value(weight, name="weight")
        self.bias = ag.Value(np.zeros(outputs, dtype), name="bias") if bias else None
        self.stride = as_pair("stride", stride)
        if isinstance(padding, str) and (padding, self.stride) != ("same", (1, 1)):
            raise ValueError(
                f'padding must be one integer, two, or at stride 1 "same", not {padding!r} at '
                f"stride {stride}."
            )
        self.padding = padding if isinstance(padding, str) else as_pair("padding", padding, least=0)

    def __call__(self, x: ArrayLike) -> Array:
        x, (_, channels, height, width) = _as_images(x), self.weight.shape
        if x.shape[1] != channels:
            raise ValueError(
                f"This layer takes images of shape (N, {channels}, H, W), "
                f"but its input has {x.shape[1]} channels: {x.shape}."
            )
        x = in_dtype(x, self.weight.dtype)
        if self.padding == "same":
            margins = [((size - 1) // 2, size // 2) for size in (height, width)]
        else:
            margins = [(margin, margin) for margin in self.padding]
        if margins != [(0, 0), (0, 0)]:
            x = np.pad(x, [(0, 0), (0, 0), *margins])
        fields = _windows(x, (height, width), self.stride)
        a = np.einsum("nchwij,kcij->nkhw", fields, self.weight, optimize=True)
        return a if self.bias is None else a + self.bias[:, None, None]

    def _title(self) -> str:
        return sized_title(self, getattr(self.weight, "shape", ())[1::-1])


class _Pooling(Module):
    def __init__(self, size: int | Pair = 2, stride: int | Pair | None = None) -> None:
        self.size = as_pair("size", size)
        self.stride = self.size if stride is None else as_pair("stride", stride)

    def _title(self) -> str:
        return f"{type(self).__name__} {self.size[0]}×{self.size[1]}"


class MaxPool2d(_Pooling):
    """The largest entry of each window. `stride` defaults to `size`. Partial windows are dropped.

    >>> nn.MaxPool2d(2)([[[[1.0, 2.0], [3.0, 6.0]]]])
    array([[[[6.]]]])
    """

    def __call__(self, x: ArrayLike) -> Array:
        return _windows(_as_images(x), self.size, self.stride).max(axis=(4, 5))


class AvgPool2d(_Pooling):
    """The mean of each window. `stride` defaults to `size`. Partial windows are dropped.

    >>> nn.AvgPool2d(2)([[[[1.0, 2.0], [3.0, 6.0]]]])
    array([[[[3.]]]])
    """

    def __call__(self, x: ArrayLike) -> Array:
        return _windows(_as_images(x), self.size, self.stride).mean(axis=(4, 5))


class Flatten(Module):
    """Each example as one row, for a `Linear` layer to follow.

    >>> nn.Flatten()(np.ones((5, 4, 3, 3))).shape
    (5, 36)
    """

    def __call__(self, x: ArrayLike) -> Array:
        x = as_array(x)
        return x.reshape((*x.shape[:1], math.prod(x.shape[1:])))


def _windows(x: Array, size: Pair, stride: Pair) -> Array:
    """The receptive fields, of shape (N, C, rows, columns, *size)."""
    (N, C, H, W), (height, width) = x.shape, size
    if height > H or width > W:
        raise ValueError(f"A window of {height} × {width} does not fit an image of {H} × {W}.")
    if stride == size and H % height == W % width == 0:  # tiles: no overlaps to add up going back
        return x.reshape(N, C, H // height, height, W // width, width).swapaxes(3, 4)
    fields = sliding_window_view(x, size, axis=(2, 3))
    return fields if stride == (1, 1) else fields[:, :, :: stride[0], :: stride[1]]


def _as_images(x: ArrayLike) -> Array:
    x = as_array(x)
    refuse_complex("A layer for images", x)
    if x.ndim != 4:
        raise ValueError(
            f"Images need the shape (N, channels, H, W), not {x.shape}. "
            "For one channel, use X.reshape(-1, 1, H, W)."
        )
    return x
