"""Epochs of a stepwise optimizer, with plain arrays going in and out of one compiled step."""

from __future__ import annotations

import copy
import math
from typing import Any

import numpy as np

import autograd as ag
from nn.batches import Batches
from nn.dropout import Drawn, Request, dropouts, handed_out
from nn.full_batch import FullBatch
from nn.objective import Objective
from nn.optimizers import Optimizer
from nn.run import Run, Weights, diverged

# An epoch's short last batch needs a program of its own. Compiling one takes about as long as this
# many eager steps, so it is put off for as many epochs.
EAGER_REMAINDERS = 100


class Descent:
    """Steps on batches, each of which is taken at once."""

    def __init__(
        self, run: Run, objective: Objective, optimizer: Optimizer, batch_size: int, compile: bool
    ) -> None:
        # The rate is an argument. Were a schedule within reach, jit would watch what it captures.
        rule = copy.copy(optimizer)
        rule.rate = 0.0

        def step(weights: Weights, state: Any, rate: Any, X: Any, t: Any, masks: Any) -> Any:
            masks = masks if isinstance(masks, Drawn) else handed_out(masks)
            value, gradient = ag.value_and_grad(objective)(weights, X, t, masks)
            return value.reshape(())[()], *rule.update(weights, gradient, state, rate)

        self.run, self.objective, self.optimizer = run, objective, optimizer
        self.eager, self.compiled = step, ag.jit(step) if compile else None
        self.batch_size = batch_size
        self.requests: dict[int, list[Request]] = {}  # by the size of the batch
        self.dropouts = dropouts(objective.model)
        self.rates: list[float] = []
        self.draw = Drawn(run.rng)
        self.last_finite = run.weights
        if run.state is None:
            run.state = optimizer.start(run.weights)

    @ag.no_grad()  # a Value that is no parameter, such as one that the loss captures, is constant
    def epoch(self, batches: Batches) -> float:
        """Take a step for each batch, and return the loss summed over the examples."""
        run, total, start = self.run, 0.0, self.run.weights
        if (rates := [layer.rate for layer in self.dropouts]) != self.rates:
            self.rates, self.requests = rates, {}  # a callback may set them
        for X, t in batches:
            value, weights, run.state = self.step(X, t)
            run.steps += 1
            if not math.isfinite(value):
                raise self.retreat(f"The loss is {value} at step {run.steps}", start)
            self.last_finite, run.weights = run.weights, weights
            total += float(value) * len(X)
        if not _are_finite(run.weights):
            raise self.retreat(f"The weights are not finite after step {run.steps}", start)
        return total

    def step(self, X: np.ndarray, t: np.ndarray) -> Any:
        run, size = self.run, len(X)
        rate = self.optimizer.rate_at(run.steps)
        is_rare = size < self.batch_size and len(run.history.loss) < EAGER_REMAINDERS
        if self.compiled is None or is_rare:
            return self.eager(run.weights, run.state, rate, X, t, self.draw)
        if size not in self.requests:
            self.requests[size] = self.objective.mask_requests(run.weights, X)
        masks = tuple([self.draw(*request) for request in self.requests[size]])
        return self.compiled(run.weights, run.state, rate, X, t, masks)

    def retreat(self, what: str, start: Weights) -> FloatingPointError:
        # A unit that saturates can hide an infinite weight from the loss.
        self.run.weights = self.last_finite if _are_finite(self.last_finite) else start
        return diverged(what)


class PiecewiseDescent(Descent):
    """Steps on the full batch, whose gradient is summed over its pieces."""

    def __init__(self, run: Run, objective: Objective, optimizer: Optimizer, batch: FullBatch):
        super().__init__(run, objective, optimizer, batch_size=0, compile=False)
        self.batch = batch

    def step(self, X: np.ndarray, t: np.ndarray) -> Any:
        run = self.run
        value, sums = self.batch.value_and_grad(run.weights)
        gradient = tuple([g.astype(w.dtype) for g, w in zip(sums, run.weights)])
        return value.item(), *self.optimizer.update(run.weights, gradient, run.state)


def _are_finite(weights: Weights) -> bool:
    return all(np.isfinite(weight).all() for weight in weights)
