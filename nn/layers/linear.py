"""Layers, and the networks that are made of them."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import autograd as ag
from nn._arguments import (
    Array,
    ArrayLike,
    Seed,
    Tree,
    as_array,
    as_count,
    as_weight_dtype,
    in_dtype,
)
from nn.mode import as_generator
from nn.module import Module


def initial_weights(
    shape: tuple[int, ...], fan_in: int | np.ndarray, seed: Seed | None, dtype: DTypeLike
) -> np.ndarray:
    """Normal with variance 1 / fan_in, so that a unit's activation varies as its inputs do."""
    dtype = as_weight_dtype(dtype)
    return as_generator(seed).normal(scale=fan_in**-0.5, size=shape).astype(dtype)


class Linear(Module):
    """x @ weight + bias over the last axis of x, computed in the dtype of the weights.

    The weights start normal with variance 1 / fan-in, and the bias at zero. They are drawn from
    `seed`, or without one from `ag.generator()`. Where `mask`, of shape (inputs, outputs),
    is false there is no connection: that weight is zero and gets no gradient.

    >>> layer = nn.Linear(3, 2, dtype=np.float32)
    >>> layer.weight.shape, layer(np.ones((5, 3))).shape, layer(np.ones(3)).dtype
    ((3, 2), (5, 2), dtype('float32'))
    >>> nn.Linear(2, 2, mask=np.eye(2)).weight.data != 0
    array([[ True, False],
           [False,  True]])
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        bias: bool = True,
        *,
        mask: ArrayLike | None = None,
        seed: Seed | None = None,
        dtype: DTypeLike = np.float64,
    ) -> None:
        shape = as_count("A layer's size", inputs), as_count("A layer's size", outputs)
        self.mask = mask = None if mask is None else _as_mask(mask, shape)
        fan_in = shape[0] if mask is None else np.maximum(mask.sum(axis=0), 1)
        weight = self._connected(initial_weights(shape, fan_in, seed, dtype))
        self.weight = ag.Value(weight, name="weight")
        self.bias = ag.Value(np.zeros(outputs, dtype), name="bias") if bias else None

    def __call__(self, x: ArrayLike) -> Array:
        x, weight = as_array(x), self.weight
        if x.shape[-1:] != weight.shape[:1]:
            raise ValueError(
                f"This layer takes {weight.shape[0]} features along the last axis, "
                f"but its input has shape {x.shape}."
            )
        return _affine(x, self._connected(weight), self.bias)

    def _connected(self, weight: Array) -> Array:
        return weight if self.mask is None else np.where(self.mask, weight, 0)

    def _title(self) -> str:
        return sized_title(self, getattr(self.weight, "shape", ()))


@ag.pure
def _affine(x: Array, weight: Array, bias: Array | None) -> Array:
    a = in_dtype(x, weight.dtype) @ weight
    return a if bias is None else a + bias


def sized_title(layer: Module, sizes: tuple[int, ...]) -> str:
    """As in "Linear 3→2". A model-shaped tree whose leaves are no arrays has no sizes."""
    name = type(layer).__name__
    return f"{name} {sizes[0]}→{sizes[1]}" if len(sizes) == 2 else name


def _as_mask(mask: ArrayLike, shape: tuple[int, int]) -> np.ndarray:
    mask = np.asarray(as_array(mask))
    if mask.shape != shape:
        raise ValueError(f"The mask needs the shape (inputs, outputs), {shape}, not {mask.shape}.")
    if not np.all((mask == 0) | (mask == 1)):
        raise ValueError("The mask must hold only true and false, or 1 and 0.")
    return mask.astype(bool)


class MLP(Module):
    """`Linear` layers of the given sizes with `activation` between them, and none after the last.

    With two sizes it is the linear classifier. `skip=True` also connects the inputs straight to the
    outputs, through the layer `model.skip`.

    >>> model = nn.MLP([64, 32, 10])
    >>> model
    MLP, 2,410 parameters
      layers.0: Linear 64→32, 2,080 parameters
      layers.1: Linear 32→10, 330 parameters
      activation: tanh
    >>> model(np.ones((5, 64))).shape
    (5, 10)
    """

    def __init__(
        self,
        sizes: Iterable[int],
        activation: Callable[[Any], Any] = np.tanh,
        seed: Seed | None = None,
        dtype: DTypeLike = np.float64,
        *,
        skip: bool = False,
    ) -> None:
        sizes = list(sizes)
        if len(sizes) < 2:
            raise ValueError(f"An MLP needs at least an input and an output size, not {sizes}.")
        if not callable(activation):
            raise TypeError(f"activation must be a function such as np.tanh, not {activation!r}.")
        rng = as_generator(seed)
        self.layers = [Linear(*shape, seed=rng, dtype=dtype) for shape in itertools.pairwise(sizes)]
        self.activation = activation
        self.skip = Linear(sizes[0], sizes[-1], bias=False, seed=rng, dtype=dtype) if skip else None

    def __call__(self, x: ArrayLike) -> Array:
        z = x
        for layer in self.layers[:-1]:
            z = self.activation(layer(z))
        a = self.layers[-1](z)
        return a if self.skip is None else a + self.skip(x)


class Sequential(Module):
    """Layers and functions, applied one after another.

    >>> nn.Sequential(nn.Linear(3, 4), nn.relu, nn.Linear(4, 1))
    Sequential, 21 parameters
      layers.0: Linear 3→4, 16 parameters
      layers.1: relu
      layers.2: Linear 4→1, 5 parameters
    """

    def __init__(self, *layers: Callable[[Any], Any]) -> None:
        for layer in layers:
            if not callable(layer) or isinstance(layer, type):
                raise TypeError(
                    "Sequential takes layers and functions one by one, as in "
                    f"Sequential(nn.Flatten(), np.tanh), not {layer!r}."
                )
        self.layers = list(layers)

    def __call__(self, x: Tree) -> Tree:
        for layer in self.layers:
            x = layer(x)
        return x
