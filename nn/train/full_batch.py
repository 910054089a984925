"""An objective over all the data, which may be too large to take at once."""

import functools
import mmap
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import Tree, Weights
from nn.train.data import CACHED_BYTES, rows_in
from nn.train.objective import Objective, check_is_mean, check_model_and_loss

MODULUS = 1 << 64  # of the checksums
PIECE_BYTES = 1 << 20  # how much of a memory-mapped array is worked on at a time


class Derivatives:
    """The objective and its derivatives on a piece of the data, as means over its examples."""

    def __init__(self, objective: Objective, compile: bool) -> None:
        wrap: Callable[..., Any] = ag.jit if compile else lambda function: function
        self.objective = objective
        self.value_and_grad = wrap(ag.value_and_grad(objective))
        self.hvp = wrap(ag.hvp(objective))
        self.loss = objective.loss_alone

    @ag.no_grad()
    def part(
        self, method: str, arguments: Tree, X: np.ndarray, t: np.ndarray, share: float
    ) -> Tree:
        """The result of a method on one piece, weighted by its share of the examples."""
        answer = getattr(self, method)(*arguments, X, t)
        return answer if share == 1 else ag.tree_map(lambda x: share * x, answer)


def total(parts: Iterable[Any]) -> Tree:
    """The sum of trees, of which only one is held at a time."""
    add = functools.partial(np.add, dtype=np.float64)  # float32 would lose digits with each piece
    return functools.reduce(functools.partial(ag.tree_map, add), parts)


class FullBatch:
    """The objective and its derivatives over all the data, in memory or memory-mapped."""

    def __init__(self, objective: Objective, X: np.ndarray, t: np.ndarray, compile: bool) -> None:
        self.derivatives, self.X, self.t = Derivatives(objective, compile), X, t

    def check(self, weights: Weights, batch_size: int | None = None) -> None:
        """Raise if training in batches of this size would fail. None is the full batch."""
        objective, size = self.derivatives.objective, piece_size(self.X, self.t)
        check_model_and_loss(objective, weights, self.X, self.t, min(batch_size or 1, size))
        if size < (batch_size or len(self.X)):
            check_is_mean(objective, weights, self.X, self.t)

    def checksums(self) -> dict[str, int]:
        """What identifies the data in a checkpoint."""
        return dict(zip(("examples", "order"), checksums(self.X, self.t)))

    def refresh(self) -> None:
        """Pick up a callback's changes to the model or the loss. Locally, `jit` does that."""

    def loss(self, weights: Weights) -> float:
        """The loss alone, without the regularizer."""
        return float(self.mean("loss", weights))

    def value_and_grad(self, weights: Weights) -> tuple[Any, Weights]:
        return self.mean("value_and_grad", weights)

    def hvp(self, weights: Weights, v: Weights) -> Weights:
        return self.mean("hvp", weights, v)

    def mean(self, method: str, *arguments: Any) -> Tree:
        X, t, size = self.X, self.t, piece_size(self.X, self.t)
        pieces = ((X[at : at + size], t[at : at + size]) for at in range(0, len(X), size))
        part = self.derivatives.part
        return total(part(method, arguments, *piece, len(piece[0]) / len(X)) for piece in pieces)


def piece_size(X: np.ndarray, t: np.ndarray) -> int:
    """How many examples to take at once: all, unless they lie in a large file."""
    return min([len(X), *[rows_in(PIECE_BYTES, rows) for rows in (X, t) if _is_mapped(rows)]])


def _is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


def checksums(*arrays: np.ndarray) -> tuple[int, int]:
    """A checksum of the examples in any order, which adds up over chunks, and one of the order.

    An example is a row of each array. Equal numbers count as equal, whatever their dtypes.
    """
    widths = [array[0].size for array in arrays]
    size = max(1, CACHED_BYTES // (8 * sum(widths)))
    columns = _mixed(np.arange(1, sum(widths) + 1, dtype=np.uint64))
    examples = order = 0
    for at in range(0, len(arrays[0]), size):
        pieces = [x[at : at + size].reshape(-1, width) for x, width in zip(arrays, widths)]
        numbers = np.concatenate(pieces, axis=1, dtype=np.float64, casting="unsafe")
        rows = _mixed(_mixed(numbers.view(np.uint64) + columns).sum(axis=1))
        examples += int(rows.sum())
        order += int(_mixed(rows + np.arange(at, at + len(rows), dtype=np.uint64)).sum())
    return examples % MODULUS, order % MODULUS


def _mixed(x: np.ndarray) -> np.ndarray:
    """SplitMix64's last step: each bit of a number changes about half of the result's."""
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9
    x = (x ^ x >> 27) * 0x94D049BB133111EB
    return x ^ x >> 31
