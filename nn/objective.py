"""What training minimises, as a function of plain arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

import autograd as ag
from nn.dropout import Drawn, Masks, Request, dropouts, masked
from nn.modules import contents
from nn.prediction import default_batch_size, predict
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
            outputs = model(X) if len(X) <= default_batch_size(X) else predict(model, X)
            return np.asarray(self.loss(outputs, t)).item()

    @ag.no_grad()
    def check(self, weights: Weights, X: np.ndarray, t: np.ndarray, batch_size: int) -> None:
        """Show the loss all the targets, since it alone knows which are wrong.

        They are set against the outputs for the first inputs, which saves a pass through the model.
        """
        size = min(len(X), max(batch_size, default_batch_size(X)))
        read_only = tuple([np.broadcast_to(w, w.shape) for w in weights])
        with np.errstate(all="ignore"), self.at(read_only) as model:
            outputs = _call_that_changes_nothing(model, X[:size])
            for at in range(0, len(t), size):
                value = self.loss(outputs, t[min(at, len(t) - size) :][:size])
                if np.size(value) != 1:
                    raise ValueError(f"The loss must be a scalar, not of shape {np.shape(value)}.")

    @ag.no_grad()
    def check_is_mean(self, weights: Weights, X: np.ndarray, t: np.ndarray) -> None:
        """Only a mean over the examples can be put together from pieces. A few examples tell."""
        rows = spread_out(len(X))
        X, t = X[rows], t[np.roll(rows, 1)]  # mismatched, so that even a perfect model has a loss
        with np.errstate(all="ignore"):
            whole = self(weights, X, t)
            each = [self(weights, X[n : n + 1], t[n : n + 1]) for n in range(len(X))]
        eps = np.finfo(np.result_type(*weights, 1.0)).eps
        rounding = eps**0.5 * np.mean(np.abs(each)) + eps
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


def spread_out(count: int) -> np.ndarray:
    """Up to eight positions from the first to the last, since data is often sorted."""
    return np.linspace(0, count - 1, min(count, 8)).round().astype(int)


def _call_that_changes_nothing(model: Any, X: np.ndarray) -> Any:
    """Each step runs a new copy of the model, so whatever that keeps in itself would be lost."""
    remedy = (
        "fit would lose what a model keeps in itself. Return it beside the outputs, or write the "
        "loop yourself, with optimizer.stepper(model)."
    )
    before = contents(model)
    try:
        outputs = model(X)
    except ValueError as error:
        if "read-only" in str(error):
            error.add_note(f"A model's own arrays are read-only here, since {remedy}")
        raise
    after = contents(model)
    for name in after | before:
        if name not in before or name not in after or before[name] is not after[name]:
            raise ValueError(f"Calling the model changes its {name!r}, and {remedy}")
    return outputs
