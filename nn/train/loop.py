"""The epochs of a run: steps of a stepwise optimizer, or iterations of one of SciPy's."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import Tree, Weights, is_complex
from nn.optimizers.scipy import Minimizer, Newton
from nn.optimizers.stepwise import Optimizer
from nn.train.batches import Batches, Ungathered, count_of, rows_of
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

        def step(weights: Tree, state: Tree, rate: float, X: Tree, t: Tree) -> Tree:
            X = rows_of(*X) if type(X) is Ungathered else X
            differentiated = ag.value_and_grad(objective.in_training, has_aux=True)
            (value, buffers), gradient = differentiated(weights, X, t)
            weights, state = rule.update(weights, gradient, state, rate)
            return value.reshape(())[()], _replaced(weights, objective.buffers, buffers), state

        self.run, self.objective, self.optimizer = run, objective, optimizer
        self.eager, self.compiled = step, ag.jit(step) if compile else step
        self.batch_size = batch_size
        self.last_finite = run.weights
        held = *objective.frozen, *objective.buffers  # a mask among them may hold -∞
        self.infinite = {at for at in held if not np.isfinite(run.weights[at]).all()}
        if run.state is None:
            run.state = optimizer.start(run.weights)

    @ag.no_grad()  # the parameters of other models, such as a teacher, are constants
    def epoch(self, batches: Batches, pieces: FullBatch | None) -> float:
        """Step on each batch, and return the mean loss. `pieces` sums one that is too large."""
        run, total, start = self.run, 0.0, self.run.weights
        count = 0
        for X, t in batches:
            size = count_of(t)
            value, weights, run.state = self.step_on(pieces) if pieces else self.step(X, t, size)
            run.steps += 1
            if not math.isfinite(value):
                raise self.roll_back(f"The loss is {value} at step {run.steps}", start)
            self.last_finite, run.weights = run.weights, weights
            total, count = total + float(value) * size, count + size
        if not self.are_finite(run.weights):
            raise self.roll_back(f"The weights are not finite after step {run.steps}", start)
        return total / count

    def step(self, X: Tree, t: Tree, size: int) -> Tree:
        run = self.run
        is_rare = size < self.batch_size and len(run.history.loss) < EAGER_REMAINDERS
        step = self.eager if is_rare else self.compiled
        return step(run.weights, run.state, self.optimizer.rate_at(run.steps), X, t)

    def step_on(self, pieces: FullBatch) -> Tree:
        value, sums = pieces.value_and_grad(self.run.weights)
        gradient = tuple([g.astype(w.dtype) for g, w in zip(sums, self.run.weights)])
        weights, state = self.optimizer.update(self.run.weights, gradient, self.run.state)
        buffers = [self.run.weights[at] for at in self.objective.buffers]
        return value.item(), _replaced(weights, self.objective.buffers, buffers), state

    def are_finite(self, weights: Weights) -> bool:
        return all(np.isfinite(w).all() for at, w in enumerate(weights) if at not in self.infinite)

    def roll_back(self, what: str, start: Weights) -> FloatingPointError:
        # A unit that saturates can hide an infinite weight from the loss.
        self.run.weights = self.last_finite if self.are_finite(self.last_finite) else start
        return diverged(what)


class Minimization:
    """A run of a SciPy optimizer, which needs a finite function of one float64 vector."""

    def __init__(self, run: Run, objective: Objective, batch: FullBatch, may_change: bool) -> None:
        self.run, self.batch = run, batch
        self.may_change = may_change  # the objective, between iterations, by a callback
        held = {*objective.frozen, *objective.buffers}
        self.trained = [at for at in range(len(run.weights)) if at not in held]
        if not self.trained:
            raise ValueError("Every parameter is frozen, so there is nothing to minimise over.")
        weights = [run.weights[at] for at in self.trained]
        if any(map(is_complex, weights)):
            raise TypeError("SciPy's optimizers take no complex weights: use nn.Adam or nn.SGD.")
        self.unflatten = ag.flatten(weights)[1]
        self.ceiling: float | None = None  # above the first loss, and so above all accepted ones
        self.undefined: str | None = None  # what was not finite since the loss last fell

    def weights(self, x: np.ndarray, others: Weights | None = None) -> Weights:
        return _replaced(others or self.run.weights, self.trained, self.unflatten(x))

    def vector(self, weights: Weights) -> np.ndarray:
        return np.concatenate([weights[at] for at in self.trained], axis=None, dtype=np.float64)

    def iterate(
        self, optimizer: Minimizer, epochs: int, end_epoch: Callable[[float], bool]
    ) -> None:
        from scipy.optimize import minimize

        run, last_step, last_loss = self.run, self.run.steps + epochs, math.inf
        is_stale = True  # what SciPy has learned belongs to another objective

        def iterated(intermediate_result: Any) -> None:  # SciPy requires this argument's name
            nonlocal last_loss, is_stale
            x, loss = intermediate_result.x, float(intermediate_result.fun)
            run.weights, run.steps = self.weights(x), run.steps + 1
            if not math.isclose(loss, last_loss):
                last_loss, self.undefined = loss, None
            before = self.may_change and self.last_at(x)
            if end_epoch(loss):
                raise StopIteration
            if before and not self.is_as_before(x, *before):
                is_stale = True
                raise StopIteration

        while is_stale and run.steps < last_step:
            is_stale, self.ceiling = False, None
            result = minimize(
                self.value_and_grad,
                self.vector(run.weights),
                method=optimizer.method,
                jac=True,
                hessp=self.hvp if isinstance(optimizer, Newton) else None,
                callback=iterated,
                options={"maxiter": last_step - run.steps, **optimizer.options()},
            )
        if run.steps < last_step and run.history.stopped is None:
            if self.undefined and not result.success:
                raise diverged(self.undefined)
            run.history.stopped = f"{optimizer.method}: {result.message}"

    def last_at(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        return self.last[1:] if np.array_equal(self.last[0], x) else self.value_and_grad(x)

    def is_as_before(self, x: np.ndarray, value: float, gradient: np.ndarray) -> bool:
        """Whether the value and the gradient are those, but for the rounding of another program."""
        now, slope = self.value_and_grad(x)
        rounding = 16 * max(np.finfo(self.run.weights[at].dtype).eps for at in self.trained)
        is_level = abs(now - value) <= rounding * abs(value)
        return is_level and np.allclose(slope, gradient, rounding**0.5, rounding * abs(value))

    def value_and_grad(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = self.batch.value_and_grad(self.weights(x))
        value, vector = value.item(), self.vector(gradient)
        self.last = x.copy(), value, vector.copy()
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
        direction = self.weights(v, tuple(map(np.zeros_like, self.run.weights)))
        product = self.vector(self.batch.hvp(self.weights(x), direction))
        if not np.isfinite(product).all():
            raise diverged(f"The Hessian is not finite at step {self.run.steps + 1}")
        return product


def _replaced(weights: Weights, positions: list[int], new: list[Any]) -> Weights:
    changes = dict(zip(positions, new))
    return tuple([changes.get(at, weight) for at, weight in enumerate(weights)])


def diverged(what: str) -> FloatingPointError:
    return FloatingPointError(
        f"{what}. The model keeps the last weights whose loss was finite. "
        "Try a smaller rate, or inputs scaled to about 1."
    )
