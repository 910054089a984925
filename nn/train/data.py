"""A data set: checking its examples, and converting them to arrays."""

import itertools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import Tree, as_array, refuse_complex
from nn._columns import check_columns, columns_of
from nn.train.batches import (
    CACHED_BYTES,
    Augment,
    Batches,
    Examples,
    Selected,
    Weighted,
    is_mapped,
    rows_in,
)


def as_examples(X: Any, t: Any, weights: Any = None, kind: str = "") -> Examples:
    """Inputs and targets, with a row of each for every example whose weight is not zero.

    If any is a Dask array all come back so, cut alike into chunks of whole rows, and unread.
    """
    indexes = []

    def read(name: str, data: Any) -> Any:
        indexes.append(getattr(data, "index", None))
        return _as_lazy_rows(name, data) if is_lazy(data) else _as_rows(name, data)

    X, t = _each(read, kind + "inputs", X), _each(read, kind + "targets", t)
    named = {kind + "inputs": X, "targets": t}
    if weights is not None:
        weights = named["weights"] = read(kind + "weights", weights)
        if weights.size != len(weights):
            raise ValueError(f"weights needs one number an example, not shape {weights.shape}.")
        refuse_complex("weights=", weights)
        weights = weights.reshape(-1).astype(np.float64)
    _check_lengths(named)
    if any(itertools.starmap(_are_reordered, itertools.combinations(indexes, 2))):
        raise ValueError(
            f"The {kind}inputs and their targets or weights have the same index in different "
            "orders. Rows are paired by position: pass t.loc[X.index], or t.to_numpy() if they "
            "match as they are."
        )
    if lazy := list(filter(is_lazy, ag.leaves((X, t, weights)))):
        import dask.array

        data = X, t if weights is None else Weighted(t, weights, weights)
        rows = lazy[0].chunks[0]
        return ag.tree_map(lambda x: dask.array.asarray(x).rechunk((rows, *x.shape[1:])), data)
    kept = None if weights is None else kept_by(weights)
    _check_finite(kind + "inputs", X, kept)
    _check_finite(kind + "targets", t, kept)
    if kept is None:
        return X, t
    return weighted(X, t, weights, mean_weight(weights.sum(), kept.sum()))


def as_validation(validation: object, X: Any) -> Examples:
    """Held-out examples, whose columns are those of the training inputs X."""
    if not isinstance(validation, tuple | list) or len(validation) not in (2, 3):
        raise TypeError("validation must be a pair (inputs, targets), or those and weights.")
    check_columns(columns_of(X), columns_of(validation[0]), "validation inputs", may_be_new=True)
    inputs, targets, weights = (*validation, None)[:3]
    return as_examples(inputs, targets, weights, "validation ")


def as_inputs(X: Any, name: str = "inputs") -> Tree:
    """Finite plain arrays with a row for each example. What is one already is not copied."""
    X = _each(_as_rows, name, X)
    _check_lengths({name: X})
    _check_finite(name, X)
    return X


def kept_by(weights: np.ndarray) -> np.ndarray:
    """Which examples have a weight above zero."""
    if (wrong := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))).size:
        raise ValueError(
            f"The weights must be finite and not negative, but that of example {wrong[0]} is "
            f"{weights[wrong[0]]}."
        )
    return weights > 0


def mean_weight(total: float, count: int) -> float:
    if not count:
        raise ValueError("All the weights are zero: there are no examples.")
    return total / count


def weighted(X: Tree, t: Tree, weights: np.ndarray, mean: float) -> Examples:
    """The examples with their weights, and without those whose weight is zero."""
    data, rows = (X, Weighted(t, weights, weights / mean)), np.flatnonzero(weights)
    if len(rows) == len(weights):
        return data
    return ag.tree_map(lambda x: Selected(x, rows) if is_mapped(x) else x[rows], data)


def _each(read: Callable[[str, Any], Any], name: str, data: Any) -> Tree:
    """Read each array in dicts and tuples. A tuple of numbers, or of rows of them, is one array."""
    if isinstance(data, Mapping) and data:
        return {key: _each(read, f"{name}[{key!r}]", part) for key, part in data.items()}
    if isinstance(data, tuple) and any(map(_is_part, data)):
        parts = [_each(read, f"{name}[{at}]", part) for at, part in enumerate(data)]
        return getattr(type(data), "_make", tuple)(parts)
    return read(name, data)


def _is_part(thing: object) -> bool:
    if isinstance(thing, tuple):
        return any(map(_is_part, thing))
    return isinstance(thing, Mapping) or bool(getattr(thing, "shape", ()))


def _check_lengths(named: dict[str, Tree]) -> None:
    (first, count), *others = [(name, len(x)) for name in named for x in ag.leaves(named[name])]
    for name, length in others:
        if length != count:
            found = f"{length} in another of their arrays" if name == first else f"{length} {name}"
            raise ValueError(f"There are {count} {first} but {found}.")


def _are_reordered(first: Any, second: Any) -> bool:
    """Whether two of a data frame's lists of labels differ in their order alone."""
    if not (hasattr(first, "equals") and hasattr(second, "equals")) or first.equals(second):
        return False
    return len(first) == len(second) and bool(first.isin(second).all())


def is_lazy(data: Any) -> bool:
    """Whether this is one of Dask's collections, or holds some."""
    parts = ag.leaves(data) if isinstance(data, dict | tuple) else [data]
    return any(hasattr(part, "__dask_graph__") for part in parts)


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


def _as_rows(name: str, data: Any) -> Any:
    if type(data) is Selected:
        return data
    if data is None or isinstance(data, Mapping):
        raise TypeError(
            f"The {name} must be an array with a row for each example, or a dict or a tuple of "
            f"such, not {data!r}. Give zeros for targets that a loss ignores."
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
    return _not_empty(name, rows)


def _check_finite(name: str, data: Tree, kept: np.ndarray | None = None) -> None:
    for rows in ag.leaves(data):
        size = rows_in(CACHED_BYTES, rows)
        for at in range(0, len(rows), size) if rows[:1].dtype.kind in "fc" else ():
            finite = np.isfinite(rows[at : at + size])
            if kept is not None:
                finite[~kept[at : at + size]] = True
            if not finite.all():
                first = at + np.argwhere(~finite)[0, 0]
                raise ValueError(f"The {name} hold NaN or infinity, first in example {first}.")


def augmented(batches: Batches, augment: Augment, rng: np.random.Generator) -> Batches:
    for X, t in batches:
        # A copy, since it may work in place, and a full batch is the user's own array.
        changed = as_inputs(augment(ag.tree_map(np.ndarray.copy, X), rng), "augmented inputs")
        old, new = (ag.tree_map(np.shape, batch) for batch in (X, changed))
        if new != old:
            raise ValueError(f"augment turned a batch of shape {old} into {new}.")
        yield changed, t
