"""The record of a training run, and the state from which it continues."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nn._arguments import Weights


@dataclass
class History:
    """The record of a run, with an entry for each epoch.

    `loss` is what was minimised, regularizer included, averaged over the epoch's batches as they
    were met. `validation_loss` is the loss alone, after the epoch. `best_epoch` is the index of
    the lowest, and `stopped` says why the run ended early, if it did.

    >>> history = nn.fit(nn.MLP([1, 2]), [[-1], [1]], [0, 1], epochs=3)
    >>> len(history.loss), history.loss[-1] < history.loss[0]
    (3, True)
    """

    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    best_epoch: int | None = None
    stopped: str | None = None

    def plot(self, axes: Any = None) -> Any:
        """Draw the curves on Matplotlib axes, new ones by default, and return those.

        Matplotlib comes with the extra `valuegrad[plot]`.

        >>> from matplotlib.figure import Figure
        >>> nn.History([0.9, 0.5]).plot(Figure().subplots()).get_xlabel()
        'epoch'
        """
        if axes is None:
            from matplotlib import pyplot

            axes = pyplot.subplots()[1]
        for label, curve in ("training", self.loss), ("validation", self.validation_loss):
            if curve:
                axes.plot(range(1, len(curve) + 1), curve, label=label)
        if self.best_epoch is not None:
            axes.axvline(self.best_epoch + 1, color="gray", linestyle=":", label="best")
        axes.set(xlabel="epoch", ylabel="loss")
        axes.legend()
        return axes


class Run:
    """All that training changes. Between epochs, this is enough to resume from."""

    def __init__(self, weights: Weights, rng: np.random.Generator) -> None:
        self._weights, self.rng = weights, rng
        self.frozen: set[int] = set()  # the positions of the parameters that no step may move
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
            new = tuple([self._weights[at] if at in self.frozen else w for at, w in enumerate(new)])
        self._weights = new

    def record_validation(self, loss: float) -> None:
        """Record an epoch's validation loss, and keep the weights of the lowest."""
        curve, best = self.history.validation_loss, self.history.best_epoch
        if loss < (math.inf if best is None else curve[best]):
            self.history.best_epoch = len(curve)
            self.best_weights = self.weights
        curve.append(loss)

    def check_patience(self, patience: int | None) -> None:
        """Mark the run as stopped, if the lowest validation loss is that many epochs old."""
        curve, best = self.history.validation_loss, self.history.best_epoch
        waited = len(curve) if best is None else len(curve) - 1 - best
        if patience is not None and waited >= patience:
            self.history.stopped = f"The validation loss did not fall for {patience} epochs."
