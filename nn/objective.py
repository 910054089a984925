"""What training minimises, as a function of plain arrays."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

import autograd as ag
from nn.dropout import Drawn, Masks, Request, dropouts, masked
from nn.prediction import default_batch_size, predict
from nn.run import Weights

Function = Callable[..., Any]


class Objective:
    """The loss plus the regularizer. It holds no data, and never changes the model."""

    def __init__(self, model: Any, loss: Function, regularizer: Function | None) -> None:
        counter = itertools.count()
        with masked(model, None):
            self.positions = ag.tree_map(lambda _: next(counter), model)
        self.parameters = ag.leaves(model)
        self.loss, self.regularizer = loss, regularizer

    @contextmanager
    def at(self, weights: Weights) -> Iterator[Any]:
        """A new model with these weights, and with dropout off.

        Code that closes over the user's own model sees these weights there too.
        """
        with ag.substituting(self.parameters, weights):
            yield ag.tree_map(lambda position: weights[position], self.positions)

    def __call__(self, weights: Weights, X: Any, t: Any, masks: Masks | None = None) -> Any:
        with self.at(weights) as model:
            with masked(model, masks):
                outputs = model(X)
            value = self.loss(outputs, t)
            return value if self.regularizer is None else value + self.regularizer(model, X)

    @ag.no_grad()
    def loss_alone(self, weights: Weights, X: np.ndarray, t: np.ndarray) -> float:
        with self.at(weights) as model:
            outputs = model(X) if len(X) <= default_batch_size(X) else predict(model, X)
            return np.asarray(self.loss(outputs, t)).item()

    @ag.no_grad()
    def check(self, weights: Weights, X: np.ndarray, t: np.ndarray, batch_size: int) -> None:
        """Show the loss all the targets, since it alone knows which are wrong.

        They are set against the outputs for the first inputs, which saves a pass through the model.
        """
        size = min(len(X), max(batch_size, default_batch_size(X)))
        with np.errstate(all="ignore"), self.at(weights) as model:
            outputs = model(X[:size])
            for at in range(0, len(t), size):
                value = self.loss(outputs, t[min(at, len(t) - size) :][:size])
                if np.size(value) != 1:
                    raise ValueError(f"The loss must be a scalar, not of shape {np.shape(value)}.")

    @ag.no_grad()
    def check_is_mean(self, weights: Weights, X: np.ndarray, t: np.ndarray) -> None:
        """Only a mean over the examples can be put together from pieces. A few examples tell."""
        X, t = X[:8], t[:8]
        with np.errstate(all="ignore"):
            whole = self(weights, X, t)
            each = [self(weights, X[n : n + 1], t[n : n + 1]) for n in range(len(X))]
        rounding = np.finfo(np.result_type(*weights, 1.0)).eps ** 0.5 * np.mean(np.abs(each))
        if np.isfinite(whole) and not abs(whole - np.mean(each)) <= rounding:
            raise ValueError(
                "A Dask or memory-mapped array is taken in pieces, so the loss and the regularizer "
                "must be means over the examples, and the model must treat each by itself. Here "
                f"{len(X)} examples give {np.sum(whole):.6g} together, and {np.mean(each):.6g} on "
                "average one by one."
            )

    @ag.no_grad()
    def mask_requests(self, weights: Weights, X: np.ndarray) -> list[Request]:
        """The masks that dropout asks for on a batch like this."""
        draw = Drawn(np.random.default_rng(0))
        requests: list[Request] = []

        def noted(shape: tuple[int, ...], rate: float) -> Any:
            requests.append((shape, rate))
            return draw(shape, rate)  # a real draw, which vmap refuses to share among examples

        with self.at(weights) as model, masked(model, noted):
            if dropouts(model):
                model(X)
        return requests
