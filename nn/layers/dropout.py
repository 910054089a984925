"""Dropout, and where its masks come from."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import Array, ArrayLike, Tree, as_array, as_setting
from nn._tree import modules_in
from nn.mode import generator, is_training
from nn.module import Module

Request = tuple[tuple[int, ...], float]  # a mask's shape, and the rate at which it drops
Masks = Callable[[tuple[int, ...], float], Any]  # true where a unit is kept


class _Switch:
    """Shared with the copies that transforms make of a model, so that they are turned off too."""

    def __init__(self, masks: Masks | None) -> None:
        self.masks = masks


class Dropout(Module):
    """While training, zero each input with probability `rate`, and divide the rest by 1 - rate.

    It is on only inside `fit` and `with nn.training(model, seed)`, and otherwise does nothing.

    >>> nn.Dropout(0.5)(np.ones(4))
    array([1., 1., 1., 1.])
    """

    def __init__(self, rate: float = 0.5) -> None:
        self.rate = as_setting("Dropout's rate", rate, below=1)
        self._switch: _Switch | None = None

    def __call__(self, x: ArrayLike) -> Array:
        x, masks = as_array(x), self._switch.masks if self._switch else None
        if not self.rate or not (masks or is_training()):
            return x
        with ag.scope("Dropout"):
            kept = (
                masks(x.shape, self.rate) if masks else draw_mask(generator(), x.shape, self.rate)
            )
            return np.where(kept, x * (1 / (1 - self.rate)), 0)

    def _title(self) -> str:
        return f"Dropout({self.rate})"


@contextmanager
def masked(model: Tree, masks: Masks | None) -> Iterator[None]:
    """Let the dropout in `model` take its masks from `masks`, or with None turn it off."""
    before, switch = [(layer, layer._switch) for layer in dropouts(model)], _Switch(masks)
    try:
        for layer, _ in before:
            layer._switch = None if masks is None else switch
        yield
    finally:
        switch.masks = None
        for layer, earlier in before:
            layer._switch = earlier


def dropouts(model: Tree) -> list[Dropout]:
    return [layer for layer in modules_in(model) if isinstance(layer, Dropout)]


def draw_mask(rng: np.random.Generator, shape: tuple[int, ...], rate: float) -> np.ndarray:
    return rng.random(shape, np.float32) >= rate


def predrawn_masks(masks: Sequence[Array]) -> Masks:
    """Masks that were drawn beforehand, since compiled code cannot draw."""
    waiting = list(masks)

    def next_mask(shape: tuple[int, ...], rate: float) -> Array:
        if not waiting or waiting[0].shape != shape:
            raise ag.TraceError(
                "The model's calls of Dropout differ between batches of one size, so their masks "
                "cannot be drawn beforehand. Pass compile=False to nn.fit."
            )
        return waiting.pop(0)

    return next_mask
