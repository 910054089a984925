"""What training minimises, as a function of plain arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

import autograd as ag
from nn.dropout import Drawn, Masks, Request, dropouts, masked
from nn.prediction import predict
from nn.run import Weights

Function = Callable[..., Any]


class Objective:
    """The loss plus the regularizer. It holds no data, and never changes the model."""

    def __init__(self, model: Any, loss: Function, regularizer: Function | None) -> None:
        self.model, self.loss, self.regularizer = model, loss, regularizer
        self.parameters = ag.leaves(model)

    @contextmanager
    def at(self, weights: Weights) -> Iterator[Any]:
        """A new model with these weights, and with dropout off.

        Code that closes over the user's own model sees these weights there too.
        """
        pairs = zip(self.parameters, weights)
        seen = [ag.stop_gradient(w) if p.is_constant else w for p, w in pairs]
        remaining = iter(seen)
        model = ag.tree_map(lambda _: next(remaining), self.model)
        with ag.substituting(self.parameters, seen), masked(model, None):
            yield model

    def __call__(self, weights: Weights, X: Any, t: Any, masks: Masks | None = None) -> Any:
        with self.at(weights) as model:
            with masked(model, masks):
                outputs = model(X)
            value = self.loss(outputs, t)
            return value if self.regularizer is None else value + self.regularizer(model, X)

    @ag.no_grad()
    def loss_alone(self, weights: Weights, X: np.ndarray, t: np.ndarray) -> float:
        with self.at(weights) as model:
            try:
                outputs = predict(model, X)
            except ValueError:  # some outputs have no row for each example, so they do not join
                outputs = model(X)
            return np.asarray(self.loss(outputs, t)).item()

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
