"""What training minimises, as a function of plain arrays."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import Array, Loss, Model, Penalty, Scalar, Tree, Weights
from nn._tree import roles
from nn.mode import evaluating, training
from nn.roles import Role
from nn.train.batches import Weighted
from nn.train.predict import outputs_for


class Objective:
    """The loss plus the regularizer. It holds no data, and never changes the model.

    Its `weights` are one array for each leaf of the model, frozen parameters and buffers included.
    """

    def __init__(self, model: Model, loss: Loss, regularizer: Penalty | None) -> None:
        self.model, self.loss, self.regularizer = model, loss, regularizer
        self.parameters = ag.leaves(model)
        self.frozen, self.buffers = (
            [at for at, role in enumerate(roles(model)) if role is kind]
            for kind in (Role.FROZEN, Role.BUFFER)
        )

    @contextmanager
    def at(self, weights: Weights) -> Iterator[Any]:
        """A new model with these weights, in evaluation mode.

        Code that closes over the user's own model sees these weights there too.
        """
        seen = list(weights)
        for at in (*self.frozen, *self.buffers):
            seen[at] = ag.stop_gradient(seen[at])
        leaves = seen.copy()
        for at in self.buffers:  # both models then write to the one substitute
            leaves[at] = self.parameters[at]
        remaining = iter(leaves)
        model = ag.tree_map(lambda _: next(remaining), self.model)
        with ag.substituting(self.parameters, seen), evaluating():
            yield model

    def of_values(self) -> Model:
        """The same model inside `at`, but of Values, since a traced id cannot index an array."""
        return ag.tree_map(lambda leaf: leaf, self.model)

    def in_training(self, weights: Weights, X: Tree, t: Tree) -> tuple[Scalar, list[Array]]:
        """The value in a step of training, and the buffers after it."""
        with self.at(weights) as model:
            value = self.of_model(model, X, t)
            return value, [ag.stop_gradient(self.parameters[at]) for at in self.buffers]

    def of_model(self, model: Model, X: Tree, t: Tree) -> Scalar:
        # Only the model is in training mode: a teacher that the loss calls is not.
        with training(model, ag.generator()):
            outputs = model(X)
        value = self.of_outputs(outputs, t)
        return value if self.regularizer is None else value + self.regularizer(model, X)

    def of_outputs(self, outputs: Tree, t: Tree) -> Scalar:
        if type(t) is not Weighted:
            return self.loss(outputs, t)
        # A mean divides by the batch's own weights, which would make light and heavy batches count
        # alike. The factor undoes that, and cancels in a loss that is a sum.
        factor = np.mean(t.relative)
        try:
            return self.loss(outputs, t.targets, weights=t.weights / factor) * factor
        except TypeError as error:
            error.add_note("With weights, fit calls loss(outputs, targets, weights=weights).")
            raise

    def __call__(self, weights: Weights, X: Tree, t: Tree) -> Scalar:
        """The value, for those who evaluate it many times for one step."""
        value, buffers = self.in_training(weights, X, t)
        for at, buffer in zip(self.buffers, buffers):
            if not np.all((buffer == weights[at]) | np.isnan(weights[at])):
                raise not_repeatable("a buffer that changes, as BatchNorm's do,")
        return value

    @ag.no_grad()
    def loss_alone(self, weights: Weights, X: Tree, t: Tree) -> float:
        # Any noise is the same each time, so that epochs and models can be compared.
        with self.at(weights), ag.noise(0):
            return np.asarray(self.of_outputs(outputs_for(self.of_values(), X), t)).item()


@contextmanager
def without_noise() -> Iterator[None]:
    """Raise after the block if it drew from `nn.generator()`."""
    rng = np.random.default_rng(0)
    start = rng.bit_generator.state
    with ag.noise(rng):
        yield
    if rng.bit_generator.state != start:
        raise not_repeatable("noise, from Dropout or nn.generator(),")


def not_repeatable(cause: str) -> ValueError:
    return ValueError(
        "LBFGS, ConjugateGradient, Newton, and the full batch of a Dask or memory-mapped array, "
        f"need the same loss at every evaluation, which {cause} rules out. Do without it, or use "
        "nn.Adam or nn.SGD, on a NumPy array or with a batch_size on a memory-mapped one."
    )
