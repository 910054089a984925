"""An objective over all the data, which may be too large to take at once."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import Tree, Weights, is_complex
from nn.train.batches import (
    CACHED_BYTES,
    Weighted,
    count_of,
    default_batch_size,
    piece_size,
    rows_of,
)
from nn.train.checks import check_is_mean, check_model_and_loss, check_step
from nn.train.objective import Objective, without_noise

MODULUS = 1 << 64  # of the checksums


class Derivatives:
    """The objective and its derivatives on a piece of the data, as means over its examples."""

    def __init__(self, objective: Objective, compile: bool) -> None:
        wrap: Callable[..., Any] = ag.jit if compile else lambda function: function
        self.objective = objective
        self.value_and_grad = wrap(ag.value_and_grad(objective))
        self.hvp = wrap(ag.hvp(objective))
        self.loss = objective.loss_alone

    @ag.no_grad()
    def part(self, method: str, arguments: Tree, X: Tree, t: Tree, share: float) -> Tree:
        """The result of a method on one piece, weighted by its share of the examples."""
        with without_noise():
            answer = getattr(self, method)(*arguments, X, t)
        return answer if share == 1 else ag.tree_map(lambda x: share * x, answer)


def total(parts: Iterable[Any]) -> Tree:
    """The sum of trees, of which only one is held at a time."""
    add = functools.partial(np.add, dtype=np.float64)  # float32 would lose digits with each piece
    return functools.reduce(functools.partial(ag.tree_map, add), parts)


class FullBatch:
    """The objective and its derivatives over all the data, in memory or memory-mapped."""

    def __init__(self, objective: Objective, X: Tree, t: Tree, compile: bool) -> None:
        self.derivatives, self.X, self.t = Derivatives(objective, compile), X, t

    def check(self, weights: Weights, batch_size: int | None = None) -> None:
        """Raise if training in batches of this size would fail. None stands for validation."""
        objective, X, t = self.derivatives.objective, self.X, self.t
        count, piece = count_of(X), piece_size(X, t)
        is_in_pieces = piece < count and batch_size in (None, count)
        size = piece if is_in_pieces else batch_size
        least = 0 if batch_size is None else default_batch_size(X)
        check_model_and_loss(objective, weights, X, t, size and max(size, least))
        if batch_size is not None:
            check_step(objective, weights, *rows_of((X, t), slice(size)))
        if is_in_pieces:
            check_is_mean(objective, weights, X, t, is_training=batch_size is not None)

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
        count = count_of(X)
        part: Callable[..., Tree] = self.derivatives.part
        pieces = (rows_of((X, t), slice(at, at + size)) for at in range(0, count, size))
        return total(part(method, arguments, *piece, count_of(piece) / count) for piece in pieces)


def checksums(X: Tree, t: Tree) -> tuple[int, int]:
    """A checksum of the examples in any order, which adds up over chunks, and one of the order.

    An example is a row of each array. Equal numbers count as equal, whatever their dtypes.
    """
    arrays = ag.leaves((X, t[:2] if type(t) is Weighted else t))
    arrays = [part for x in arrays for part in ((x.real, x.imag) if is_complex(x) else (x,))]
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
