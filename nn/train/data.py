"""A data set: checking its examples, and cutting it into batches."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import ArrayLike, as_array

CACHED_BYTES = 1 << 18  # data is read in pieces that stay in the processor's cache

Examples = tuple[np.ndarray, np.ndarray]  # inputs and targets, or Dask arrays in their place
Batches = Iterator[Examples]
Augment = Callable[[np.ndarray, np.random.Generator], Any]


def as_examples(X: Any, t: Any, kind: str = "") -> Examples:
    """Inputs and targets, with a row of each for every example.

    If either is a Dask array both come back so, cut alike into chunks of whole rows, and unread.
    """
    given = X, t
    X, t = (
        _as_lazy_rows(kind + name, data) if is_lazy(data) else as_rows(kind + name, data)
        for name, data in (("inputs", X), ("targets", t))
    )
    if len(X) != len(t):
        remedy = " Join a tuple of arrays with np.column_stack." * (tuple in map(type, given))
        raise ValueError(f"There are {len(X)} {kind}inputs but {len(t)} targets.{remedy}")
    if _are_reordered(*[getattr(data, "index", None) for data in given]):
        raise ValueError(
            f"The {kind}inputs and their targets have the same index in different orders. Rows are "
            "paired by position: pass t.loc[X.index], or t.to_numpy() if they match as they are."
        )
    if is_lazy(X) or is_lazy(t):
        import dask.array

        rows = (X if is_lazy(X) else t).chunks[0]
        X, t = (dask.array.asarray(x).rechunk((rows, *x.shape[1:])) for x in (X, t))
    return X, t


def as_validation(validation: object, X: ArrayLike) -> Examples:
    """Held-out examples, whose columns are those of the training inputs X."""
    if not isinstance(validation, tuple | list) or len(validation) != 2:
        raise TypeError("validation must be a pair (inputs, targets).")
    if _are_reordered(*[getattr(data, "columns", None) for data in (X, validation[0])]):
        raise ValueError(
            "The validation inputs have the columns of the training inputs in another order. "
            "Columns are read by position: pass Xv[X.columns]."
        )
    return as_examples(validation[0], validation[1], "validation ")


def _are_reordered(first: Any, second: Any) -> bool:
    """Whether two of a data frame's lists of labels differ in their order alone."""
    if not (hasattr(first, "equals") and hasattr(second, "equals")) or first.equals(second):
        return False
    return len(first) == len(second) and bool(first.isin(second).all())


def is_lazy(data: Any) -> bool:
    """Whether this is one of Dask's collections."""
    return hasattr(data, "__dask_graph__")


def _as_lazy_rows(name: str, data: Any) -> Any:
    if not hasattr(data, "rechunk"):
        raise TypeError(f"The {name} must be a Dask array. Try .to_dask_array(lengths=True).")
    if math.isnan(data.size):
        raise ValueError(f"The {name} have chunks of unknown size. Call .compute_chunk_sizes().")
    return _not_empty(name, data)


def _not_empty(name: str, rows: Any) -> Any:
    if not rows.ndim or not rows.size:
        raise ValueError(f"The {name} have shape {rows.shape}: there are no examples.")
    return rows


def as_rows(name: str, data: Any) -> np.ndarray:
    """A finite plain array with a row for each example. What is one already is not copied."""
    if data is None or isinstance(data, dict):
        raise TypeError(
            f"The {name} must be one array with a row for each example, not {type(data).__name__}. "
            "Join several with np.column_stack, and give zeros for targets that a loss ignores."
        )
    if is_lazy(data):
        raise TypeError(
            f"The {name} are Dask's, and would all be brought here. Use .compute() if you mean "
            "that, or .map_blocks() to work on them where they are."
        )
    try:
        with ag.no_grad():
            rows = np.asarray(as_array(data))
    except (TypeError, ValueError) as error:
        error.add_note(f"Raised while reading the {name}.")
        raise
    size = rows_in(CACHED_BYTES, _not_empty(name, rows))
    for at in range(0, len(rows), size) if rows.dtype.kind == "f" else ():
        finite = np.isfinite(rows[at : at + size])
        if not finite.all():
            first = at + np.argwhere(~finite)[0, 0]
            raise ValueError(f"The {name} hold NaN or infinity, first in example {first}.")
    return rows


def rows_in(room: int, rows: np.ndarray) -> int:
    """How many of these rows fit in `room` bytes, and at least one."""
    return max(1, room // rows[:1].nbytes)


def default_batch_size(X: np.ndarray) -> int:
    return min(1024, rows_in(1 << 20, X))


def shuffled(X: np.ndarray, t: np.ndarray, size: int, rng: np.random.Generator) -> Batches:
    """Every example once, in batches of `size` and a last one of the rest."""
    if size >= len(X):
        yield X, t
        return
    order = rng.permutation(len(X))
    # Small batches are gathered many at a time.
    block = size * max(1, min(rows_in(CACHED_BYTES, X), rows_in(CACHED_BYTES, t)) // size)
    for first in range(0, len(X), block):
        rows = order[first : first + block]
        inputs, targets = X[rows], t[rows]
        for at in range(0, len(rows), size):
            yield inputs[at : at + size], targets[at : at + size]


def augmented(batches: Batches, augment: Augment, rng: np.random.Generator) -> Batches:
    for X, t in batches:
        # A copy, since it may work in place, and a full batch is the user's own array.
        changed = as_rows("augmented inputs", augment(X.copy(), rng))
        if changed.shape != X.shape:
            raise ValueError(f"augment turned a batch of shape {X.shape} into {changed.shape}.")
        yield changed, t
