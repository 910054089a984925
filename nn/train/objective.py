"""What training minimises, as a function of plain arrays, and the checks before it starts."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import Array, Loss, Model, Penalty, Scalar, Tree, Weights
from nn._tree import contents
from nn.layers.dropout import Masks, Request, draw_mask, dropouts, masked
from nn.train.data import default_batch_size
from nn.train.predict import predict


class Objective:
    """The loss plus the regularizer. It holds no data, and never changes the model."""

    def __init__(self, model: Model, loss: Loss, regularizer: Penalty | None) -> None:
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

    def __call__(self, weights: Weights, X: Array, t: Array, masks: Masks | None = None) -> Scalar:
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
        rng = np.random.default_rng(0)
        requests: list[Request] = []

        def noted(shape: tuple[int, ...], rate: float) -> Array:
            requests.append((shape, rate))
            return draw_mask(rng, shape, rate)  # a real draw, so that vmap raises

        with self.at(weights) as model, masked(model, noted):
            if dropouts(model):
                model(X)
        return requests


def _call_without_mutation(model: Model, X: np.ndarray) -> Tree:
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


@ag.no_grad()
def check_model_and_loss(
    objective: Objective, weights: Weights, X: np.ndarray, t: np.ndarray, batch_size: int
) -> None:
    """Call the loss on all the targets, so that it raises for bad ones before training starts.

    They are paired with the outputs for the first inputs, which saves a pass through the model.
    """
    size = min(len(X), max(batch_size, default_batch_size(X)))
    read_only = tuple([np.broadcast_to(w, w.shape) for w in weights])
    with np.errstate(all="ignore"), objective.at(read_only) as model:
        outputs = _call_without_mutation(model, X[:size])
        for at in range(0, len(t), size):
            value = objective.loss(outputs, t[min(at, len(t) - size) :][:size])
            if np.size(value) != 1:
                raise ValueError(f"The loss must be a scalar, not of shape {np.shape(value)}.")


@ag.no_grad()
def check_is_mean(objective: Objective, weights: Weights, X: np.ndarray, t: np.ndarray) -> None:
    """Test on a few examples that the objective is a mean, as summing over pieces needs."""
    rows = np.linspace(0, len(X) - 1, min(len(X), 8)).round().astype(int)  # it may be sorted
    X, t = X[rows], t[np.roll(rows, 1)]  # mismatched, so that even a perfect model has a loss
    with np.errstate(all="ignore"):
        whole: Any = objective(weights, X, t)
        each: Any = [objective(weights, X[n : n + 1], t[n : n + 1]) for n in range(len(X))]
    eps = np.finfo(np.result_type(*weights, 1.0)).eps
    rounding = eps**0.5 * np.mean(np.abs(each)) + eps
    if np.isfinite(whole) and not abs(whole - np.mean(each)) <= rounding:
        raise ValueError(
            "A Dask or memory-mapped array is taken in pieces, so the loss and the regularizer "
            "must be means over the examples, and the model must treat each by itself. Here "
            f"{len(X)} examples give {np.sum(whole):.6g} together, and {np.mean(each):.6g} on "
            "average one by one."
        )
