"""Running a model over a data set, a batch at a time."""

from __future__ import annotations

from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import Model, Tree, as_count
from nn._columns import check_columns, columns_of, known_to
from nn.train.batches import count_of, default_batch_size, piece_size, rows_of
from nn.train.data import as_inputs

FEW_BATCHES = 4  # up to so many, one call is quicker than finding out whether rows mix


@ag.no_grad()
def predict(model: Model, X: Tree, batch_size: int | None = None) -> Tree:
    """The model's output activations as a plain array, with a row for each row of X.

    X is an array, or a dict or a tuple of them. Many rows go in batches, if `ag.row_dependence`
    shows that they are independent: by default 1,024, or as many as make 1 MiB if that is fewer.
    Otherwise there is one call, for which a large memory-mapped array raises. So does a data frame
    with other columns than the model was fitted on.

    >>> nn.predict(nn.MLP([3, 2]), np.ones((5, 3))).shape
    (5, 2)
    """
    if columns := columns_of(X):
        check_columns(known_to(model), columns, "inputs")
    X = as_inputs(X)
    count = count_of(X)

    def checked(y: Any) -> np.ndarray:
        if np.shape(y)[:1] != (count,):
            raise ValueError(
                f"predict needs a row of outputs for each of the {count} rows of inputs, but the "
                f"model gave shape {np.shape(y)}."
            )
        return np.array(y)

    size = None if batch_size is None else as_count("batch_size", batch_size)
    return ag.tree_map(checked, outputs_for(model, X, size))


def outputs_for(model: Model, X: Tree, size: int | None = None) -> Tree:
    """What `model(X)` gives, in batches where that is known to make no difference."""
    count, size = count_of(X), safe_batch_size(model, X, size)
    if size >= count:
        return model(rows_of(X, slice(None)))
    starts = range(0, count - (size > 1), size)  # a lone last row might be squeezed away
    batches = (rows_of(X, slice(*ends)) for ends in zip(starts, [*starts[1:], count]))
    return ag.tree_map(lambda *parts: np.concatenate(parts), *map(model, batches))


def safe_batch_size(model: Model, X: Tree, size: int | None = None) -> int:
    """`size` or the default, if the model treats each row by itself, and otherwise all the rows."""
    count = count_of(X)
    is_in_memory = piece_size(X) == count
    if size is None:
        size = default_batch_size(X)
        size = count if is_in_memory and count <= FEW_BATCHES * size else size
    if size >= count:
        return count
    first = rows_of(X, slice(size))
    if is_in_memory:
        return size if ag.row_dependence(model, first) == "rows" else count
    check_is_rowwise(model, first)
    return size


def check_is_rowwise(model: Model, X: Tree) -> None:
    if (found := ag.row_dependence(model, X)) == "rows":
        return
    model(X)  # which names a fault of another kind
    why = (
        "This one combines them"
        if found != "unknown"
        else "Its graph does not show that, as happens with a custom primitive, a conversion to "
        "NumPy, noise, a branch on the inputs, or a use of the rows' number or position"
    )
    raise ValueError(
        "A Dask or memory-mapped array is taken in pieces, so the model must treat each example by "
        f"itself, and give a row for each. {why}. Bring the data into memory, with np.array(X), "
        "or call the model on pieces of your own."
    )
