"""An objective over all the data, which may be too large to take at once."""

from __future__ import annotations

import mmap
from collections.abc import Iterable
from typing import Any

import numpy as np

import autograd as ag
from nn.checksums import checksums
from nn.inputs import rows_in
from nn.objective import Function, Objective
from nn.run import Weights
from nn.vetting import check_is_mean, check_model_and_loss

PIECE_BYTES = 1 << 20  # how much of a memory-mapped array is worked on at a time


class Derivatives:
    """What can be asked of a piece of the data. Each answer is a mean over its examples."""

    def __init__(self, objective: Objective, compile: bool) -> None:
        wrap: Function = ag.jit if compile else lambda function: function
        self.objective = objective
        self.value_and_grad = wrap(ag.value_and_grad(objective))
        self.hvp = wrap(ag.hvp(objective))
        self.loss = objective.loss_alone

    @ag.no_grad()
    def part(self, question: str, arguments: Any, X: Any, t: Any, share: float) -> Any:
        """What a piece with this share of the examples adds to the answer for them all."""
        answer = getattr(self, question)(*arguments, X, t)
        return answer if share == 1 else ag.tree_map(lambda x: share * x, answer)


def total(parts: Iterable[Any]) -> Any:
    """The sum of trees, of which only one is held at a time."""
    parts = iter(parts)
    result = next(parts)
    for part in parts:
        result = ag.tree_map(_add, result, part)
    return result


def _add(a: Any, b: Any) -> Any:
    return np.add(a, b, dtype=np.float64)  # in float32, rounding would grow with the pieces


class FullBatch:
    """The derivatives of an objective over all the data, which a minimizer never sees itself."""

    def __init__(self, objective: Objective, X: Any, t: Any, compile: bool) -> None:
        self.derivatives, self.X, self.t = Derivatives(objective, compile), X, t

    def check(self, weights: Weights, batch_size: int | None = None) -> None:
        """Refuse what training in such batches could not take, or with None validation."""
        objective, size = self.derivatives.objective, piece_size(self.X, self.t)
        check_model_and_loss(objective, weights, self.X, self.t, min(batch_size or 1, size))
        if size < (batch_size or len(self.X)):
            check_is_mean(objective, weights, self.X, self.t)

    def checksums(self) -> dict[str, int]:
        """What a checkpoint knows the data by."""
        return dict(zip(("examples", "order"), checksums(self.X, self.t)))

    def follow_changes(self) -> None:
        """Catch up with what a callback did to the model or the loss. Here, `jit` sees to that."""

    def loss(self, weights: Weights) -> float:
        """The loss alone, without the regularizer."""
        return float(self.mean("loss", weights))

    def value_and_grad(self, weights: Weights) -> tuple[Any, Weights]:
        return self.mean("value_and_grad", weights)

    def hvp(self, weights: Weights, v: Weights) -> Weights:
        return self.mean("hvp", weights, v)

    def mean(self, question: str, *arguments: Any) -> Any:
        X, t, size = self.X, self.t, piece_size(self.X, self.t)
        pieces = ((X[at : at + size], t[at : at + size]) for at in range(0, len(X), size))
        part = self.derivatives.part
        return total(part(question, arguments, *piece, len(piece[0]) / len(X)) for piece in pieces)


def piece_size(X: np.ndarray, t: np.ndarray) -> int:
    """How many examples to take at once: all, unless they lie in a large file."""
    return min([len(X), *[rows_in(PIECE_BYTES, rows) for rows in (X, t) if _is_mapped(rows)]])


def _is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)
