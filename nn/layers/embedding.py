"""A table of learned vectors, looked up by integer ids."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import DTypeLike

import autograd as ag
from nn._arguments import Array, ArrayLike, Seed, as_count
from nn.layers.linear import initial_weights, sized_title
from nn.module import Module


class Embedding(Module):
    """A vector of `size` numbers for each of the ids 0 to `count` - 1, along a new last axis.

    The vectors are the rows of `weight`, and start standard normal. Any other id raises.

    >>> nn.Embedding(10, 4)([[1, 2, 1], [9, 0, 0]]).shape
    (2, 3, 4)
    """

    def __init__(
        self, count: int, size: int, seed: Seed | None = None, *, dtype: DTypeLike = np.float64
    ) -> None:
        shape = as_count("count", count), as_count("size", size)
        self.weight = ag.Value(initial_weights(shape, 1, seed, dtype), name="weight")

    def __call__(self, ids: ArrayLike) -> Array:
        ids, count = ids if isinstance(ids, ag.Value) else np.asarray(ids), len(self.weight)
        if ids.dtype.kind not in "iu" and ids.size:
            raise TypeError(f"An Embedding takes integer ids, not {ids.dtype}: use .astype(int).")
        with _naming_the_range(count):
            ids = ids.astype(np.intp, copy=False)
            # -1 would read the last row. A branch on the ids would hide that rows are independent.
            return np.take(self.weight, np.where(ids < 0, count, ids), axis=0)

    def _title(self) -> str:
        return sized_title(self, getattr(self.weight, "shape", ()))


@contextmanager
def _naming_the_range(count: int) -> Iterator[None]:
    """Rewords the error. `jit` takes an `except` in the caller for a branch on the numbers."""
    try:
        yield
    except IndexError:
        raise IndexError(f"This Embedding takes only ids from 0 to {count - 1}.") from None
