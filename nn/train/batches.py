"""Cutting examples into batches. Inputs and targets are arrays, or dicts and tuples of them."""

import mmap
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

import autograd as ag
from nn._arguments import Tree

CACHED_BYTES = 1 << 18  # data is read in pieces that stay in the processor's cache
PIECE_BYTES = 1 << 20  # how much of a memory-mapped array is worked on at a time

Examples = tuple[Tree, Tree]  # inputs and targets
Batches = Iterator[Examples]
Augment = Callable[[Any, np.random.Generator], Any]


class Weighted(NamedTuple):
    """Takes the place of targets whose examples have weights."""

    targets: Tree
    weights: Any
    relative: Any  # to the mean weight in the data set


class Ungathered(NamedTuple):
    """Takes the place of a batch's inputs. A compiled step gathers them, on all its cores."""

    inputs: Tree
    rows: np.ndarray


class Selected:
    """Some rows of a memory-mapped array, which are read only when they are asked for."""

    def __init__(self, array: np.ndarray, rows: np.ndarray) -> None:
        self.array, self.rows, self.shape = array, rows, (len(rows), *array.shape[1:])

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int | slice | np.ndarray) -> np.ndarray:
        return self.array[self.rows[index]]


def count_of(data: Tree) -> int:
    """The number of examples."""
    return len(data if type(data) is np.ndarray else ag.leaves(data)[0])


def rows_of(data: Tree, index: slice | np.ndarray | list[int]) -> Tree:
    return data[index] if type(data) is np.ndarray else ag.tree_map(lambda x: x[index], data)


def rows_in(room: int, data: Tree) -> int:
    """How many of these rows fit in `room` bytes, and at least one."""
    return max(1, room // sum(x[:1].nbytes for x in ag.leaves(data)))


def default_batch_size(X: Tree) -> int:
    return min(1024, rows_in(1 << 20, X))


def piece_size(*data: Tree) -> int:
    """How many examples to take at once: all, unless they lie in a large file."""
    sizes = [rows_in(PIECE_BYTES, rows) for rows in ag.leaves(data) if is_mapped(rows)]
    return min([count_of(data), *sizes])


def is_mapped(array: object) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap | Selected)


def shuffled(X: Tree, t: Tree, size: int, rng: np.random.Generator, may_put_off: bool) -> Batches:
    """Every example once, in batches of `size` and a last one of the rest.

    If `may_put_off`, large batches of inputs that compiled code can read come `Ungathered`.
    """
    count = count_of(X)
    if size >= count:
        yield X, t
        return
    order = rng.permutation(count)
    is_readable = all(type(x) is np.ndarray and x.flags.carray for x in ag.leaves(X))
    if may_put_off and is_readable and size > rows_in(CACHED_BYTES, X):
        for rows in np.split(order, range(size, count, size)):
            yield Ungathered(X, rows), rows_of(t, rows)
        return
    # Small batches are gathered many at a time.
    block = size * max(1, min(rows_in(CACHED_BYTES, X), rows_in(CACHED_BYTES, t)) // size)
    for first in range(0, count, block):
        rows = order[first : first + block]
        inputs, targets = rows_of(X, rows), rows_of(t, rows)
        for at in range(0, len(rows), size):
            batch = slice(at, at + size)
            yield rows_of(inputs, batch), rows_of(targets, batch)
