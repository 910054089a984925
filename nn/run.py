"""Where a training run stands."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import autograd as ag
from nn.history import History

Weights = tuple[Any, ...]  # a plain array for each parameter, never changed in place


class Run:
    """All that training changes. Between epochs, this is enough to carry on from."""

    def __init__(self, weights: Weights, rng: np.random.Generator) -> None:
        self._weights, self.rng = weights, rng
        self.frozen: list[int] = []  # the positions of the weights that no step may move
        self.state: Any = None  # a stepwise optimizer's
        self.steps = 0
        self.history = History()
        self.best_weights: Weights | None = None

    @property
    def weights(self) -> Weights:
        return self._weights

    @weights.setter
    def weights(self, new: Weights) -> None:
        # A gradient of zero is not enough: an optimizer may remember earlier ones.
        if self.frozen:
            kept = list(new)
            for at in self.frozen:
                kept[at] = self._weights[at]
            new = tuple(kept)
        self._weights = new

    def note_validation(self, loss: float) -> None:
        """Record an epoch's validation loss, and keep the weights of the lowest."""
        curve, best = self.history.validation_loss, self.history.best_epoch
        if loss < (math.inf if best is None else curve[best]):
            self.history.best_epoch = len(curve)
            self.best_weights = self.weights
        curve.append(loss)

    def note_patience(self, patience: int | None) -> None:
        """Mark the run as stopped, if the lowest validation loss is that many epochs old."""
        curve, best = self.history.validation_loss, self.history.best_epoch
        waited = len(curve) if best is None else len(curve) - 1 - best
        if patience is not None and waited >= patience:
            self.history.stopped = f"The validation loss did not fall for {patience} epochs."


def diverged(what: str) -> FloatingPointError:
    return FloatingPointError(
        f"{what}. The model keeps the last weights whose loss was finite. "
        "Try a smaller rate, or inputs scaled to about 1."
    )


def assign_weights(parameters: list[ag.Value], weights: Weights) -> None:
    for parameter, weight in zip(parameters, weights):
        parameter.data = weight.copy()


def weights_of(model: Any) -> Weights:
    return tuple([np.asarray(x.data if isinstance(x, ag.Value) else x) for x in ag.leaves(model)])
