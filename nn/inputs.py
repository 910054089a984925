"""What users pass in, checked and made ready."""

from __future__ import annotations

import math
from numbers import Integral
from typing import Any

import numpy as np

import autograd as ag

CACHED_BYTES = 1 << 18  # data is read in pieces that stay in the processor's cache


def as_array(x: Any) -> Any:
    """A Value or an array of real numbers. What is one already is not copied."""
    if isinstance(x, ag.Value) or (type(x) is np.ndarray and x.dtype.kind in "fiub"):
        return x
    return as_array(np.asarray(x)) if isinstance(x, np.memmap) else ag.array(x)


def as_count(name: str, count: Any, least: int = 1) -> int:
    if isinstance(count, bool) or not isinstance(count, Integral):
        raise TypeError(f"{name} must be an integer, not {count!r}.")
    if int(count) < least:
        raise ValueError(f"{name} must be at least {least}, not {count}.")
    return int(count)


def as_setting(name: str, number: Any, below: float = math.inf) -> float:
    """A Python float, which unlike NumPy's leaves float32 as it is."""
    if not hasattr(number, "__float__") or np.ndim(number):
        raise TypeError(f"{name} must be a number, not a {type(number).__name__}.")
    if not 0 <= float(number) < below:
        raise ValueError(f"{name} must lie in [0, {below}), not at {number}.")
    return float(number)


def as_parameters(model: Any) -> list[ag.Value]:
    parameters = ag.leaves(model)
    if not parameters or not all(isinstance(leaf, ag.Value) for leaf in parameters):
        raise TypeError(
            "Training in place needs an nn.Module whose parameters are ag.Values. "
            "If they are plain arrays, pass ag.tree_map(ag.Value, model)."
        )
    for at, parameter in enumerate(parameters):
        if parameter.ndim and not parameter.data.flags.writeable:
            name = model.named_parameters()[at][0] if hasattr(model, "named_parameters") else at
            raise ValueError(
                f"Parameter {name} is a view of another Value, so it cannot be trained. To tie "
                "weights, keep the one Value in both places, and take the view in __call__."
            )
    return parameters


def as_examples(X: Any, t: Any, kind: str = "") -> tuple[Any, Any]:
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


def check_same_columns(X: Any, validation: Any) -> None:
    held_out = validation[0] if isinstance(validation, tuple | list) and validation else None
    if _are_reordered(*[getattr(data, "columns", None) for data in (X, held_out)]):
        raise ValueError(
            "The validation inputs have the columns of the training inputs in another order. "
            "Columns are read by position: pass Xv[X.columns]."
        )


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


def as_validation(validation: Any) -> tuple[np.ndarray, np.ndarray]:
    if not isinstance(validation, tuple | list) or len(validation) != 2:
        raise TypeError("validation must be a pair (inputs, targets).")
    return as_examples(validation[0], validation[1], "validation ")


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


def as_floats(x: Any) -> Any:
    x = as_array(x)
    return x if x.dtype.kind == "f" else x.astype(np.float64)


def in_dtype(x: Any, dtype: np.dtype) -> Any:
    return x if x.dtype == dtype else x.astype(dtype)


def as_batch(X: Any) -> Any:
    X = as_floats(X)
    if X.ndim < 2 or not len(X):
        raise ValueError(
            f"The inputs need a row for each example, not the shape {X.shape}. "
            "Use X[None] for one example, or X[:, None] for one feature."
        )
    return X


Pair = tuple[int, int]


def as_pair(name: str, sizes: Any, least: int = 1) -> Pair:
    pair = tuple(sizes) if np.ndim(sizes) else (sizes, sizes)
    if len(pair) != 2:
        raise ValueError(f"{name} must be one integer or two, not {sizes!r}.")
    return as_count(name, pair[0], least), as_count(name, pair[1], least)
