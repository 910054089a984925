"""The epochs of a run: steps of a stepwise optimizer, or iterations of one of SciPy's."""

from __future__ import annotations

import copy
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import Array, Tree, Weights
from nn.layers.dropout import Masks, Request, draw_mask, dropouts, predrawn_masks
from nn.optimizers.scipy import Minimizer, Newton
from nn.optimizers.stepwise import Optimizer
from nn.train.data import Batches
from nn.train.full_batch import FullBatch
from nn.train.history import Run
from nn.train.objective import Objective

# An epoch's short last batch needs a program of its own. Compiling one takes about as long as this
# many eager steps, so it is put off for as many epochs.
EAGER_REMAINDERS = 100


class Descent:
    """One step for each batch, with plain arrays going in and out of a compiled function."""

    def __init__(
        self, run: Run, objective: Objective, optimizer: Optimizer, batch_size: int, compile: bool
    ) -> None:
        # Pass the rate as an argument, or jit would retrace when what a schedule captures changes.
        rule = copy.copy(optimizer)
        rule.rate = 0.0

        def step(masks: Masks, weights: Tree, state: Tree, rate: float, X: Array, t: Array) -> Tree:
            value, gradient = ag.value_and_grad(objective)(weights, X, t, masks)
            return value.reshape(())[()], *rule.update(weights, gradient, state, rate)

        def predrawn_step(masks: tuple[Array, ...], *rest: Tree) -> Tree:
            return step(predrawn_masks(masks), *rest)

        self.run, self.objective, self.optimizer = run, objective, optimizer
        self.eager, self.compiled = step, ag.jit(predrawn_step) if compile else None
        self.batch_size = batch_size
        self.requests: dict[int, list[Request]] = {}  # by the size of the batch
        self.dropouts = dropouts(objective.model)
        self.rates: list[float] = []
        self.draw = functools.partial(draw_mask, run.rng)
        self.last_finite = run.weights
        if run.state is None:
            run.state = optimizer.start(run.weights)

    @ag.no_grad()  # a Value that is no parameter, such as one that the loss captures, is constant
    def epoch(self, batches: Batches, pieces: FullBatch | None) -> float:
        """Step on each batch, and return the summed loss. `pieces` sums one that is too large."""
        run, total, start = self.run, 0.0, self.run.weights
        if (rates := [layer.rate for layer in self.dropouts]) != self.rates:
            self.rates, self.requests = rates, {}  # a callback may set them
        for X, t in batches:
            value, weights, run.state = self.step_on(pieces) if pieces else self.step(X, t)
            run.steps += 1
            if not math.isfinite(value):
                raise self.roll_back(f"The loss is {value} at step {run.steps}", start)
            self.last_finite, run.weights = run.weights, weights
            total += float(value) * len(X)
        if not _are_finite(run.weights):
            raise self.roll_back(f"The weights are not finite after step {run.steps}", start)
        return total

    def step(self, X: np.ndarray, t: np.ndarray) -> Tree:
        run, size = self.run, len(X)
        rate = self.optimizer.rate_at(run.steps)
        is_rare = size < self.batch_size and len(run.history.loss) < EAGER_REMAINDERS
        if self.compiled is None or is_rare:
            return self.eager(self.draw, run.weights, run.state, rate, X, t)
        if size not in self.requests:
            self.requests[size] = self.objective.mask_requests(run.weights, X)
        masks = tuple([self.draw(*request) for request in self.requests[size]])
        return self.compiled(masks, run.weights, run.state, rate, X, t)

    def step_on(self, pieces: FullBatch) -> Tree:
        value, sums = pieces.value_and_grad(self.run.weights)
        gradient = tuple([g.astype(w.dtype) for g, w in zip(sums, self.run.weights)])
        return value.item(), *self.optimizer.update(self.run.weights, gradient, self.run.state)

    def roll_back(self, what: str, start: Weights) -> FloatingPointError:
        # A unit that saturates can hide an infinite weight from the loss.
        self.run.weights = self.last_finite if _are_finite(self.last_finite) else start
        return diverged(what)


class Minimization:
    """A run of a SciPy optimizer, which needs a finite function of one float64 vector."""

    def __init__(self, run: Run, batch: FullBatch) -> None:
        self.run, self.batch = run, batch
        self.weights = ag.flatten(run.weights)[1]
        self.ceiling: float | None = None  # above the first loss, and so above all accepted ones
        self.undefined: str | None = None  # what was not finite since the loss last fell

    def iterate(
        self, optimizer: Minimizer, epochs: int, end_epoch: Callable[[float], bool]
    ) -> None:
        from scipy.optimize import minimize

        run, last_step, last_loss = self.run, self.run.steps + epochs, math.inf

        def iterated(intermediate_result: Any) -> None:  # SciPy requires this argument's name
            nonlocal last_loss
            run.weights, run.steps = self.weights(intermediate_result.x), run.steps + 1
            if not math.isclose(intermediate_result.fun, last_loss):
                last_loss, self.undefined = intermediate_result.fun, None
            if end_epoch(float(intermediate_result.fun)):
                raise StopIteration

        result = minimize(
            self.value_and_grad,
            _vector(run.weights),
            method=optimizer.method,
            jac=True,
            hessp=self.hvp if isinstance(optimizer, Newton) else None,
            callback=iterated,
            options={"maxiter": epochs, **optimizer.options()},
        )
        if run.steps < last_step and run.history.stopped is None:
            if self.undefined and not result.success:
                raise diverged(self.undefined)
            run.history.stopped = f"{optimizer.method}: {result.message}"

    def value_and_grad(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = self.batch.value_and_grad(self.weights(x))
        value, vector = value.item(), _vector(gradient)
        if math.isfinite(value) and np.isfinite(vector).all():
            if self.ceiling is None:
                self.ceiling = value + abs(value) + 1
            return value, vector
        what = "gradient is not finite" if math.isfinite(value) else f"loss is {value}"
        self.undefined = f"The {what} at step {self.run.steps + 1}"
        if self.ceiling is None:
            raise diverged(self.undefined)
        return self.ceiling, np.zeros_like(x)  # a trial that went too far: the search backs off

    def hvp(self, x: np.ndarray, v: np.ndarray) -> np.ndarray:
        product = _vector(self.batch.hvp(self.weights(x), self.weights(v)))
        if not np.isfinite(product).all():
            raise diverged(f"The Hessian is not finite at step {self.run.steps + 1}")
        return product


def _vector(weights: Weights) -> np.ndarray:
    return np.concatenate(weights, axis=None, dtype=np.float64)


def diverged(what: str) -> FloatingPointError:
    return FloatingPointError(
        f"{what}. The model keeps the last weights whose loss was finite. "
        "Try a smaller rate, or inputs scaled to about 1."
    )


def _are_finite(weights: Weights) -> bool:
    return all(np.isfinite(weight).all() for weight in weights)
