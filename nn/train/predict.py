"""Running a model over a data set, a batch at a time."""

from __future__ import annotations

from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import ArrayLike, Model, Tree, as_count
from nn.train.data import as_rows, default_batch_size


@ag.no_grad()
def predict(model: Model, X: ArrayLike, batch_size: int | None = None) -> Tree:
    """The model's output activations as a plain array, with a row for each row of X.

    A batch is by default 1,024 examples, or as many as make 1 MiB if that is fewer.

    >>> nn.predict(nn.MLP([3, 2]), np.ones((5, 3))).shape
    (5, 2)
    """
    X = as_rows("inputs", X)
    size = default_batch_size(X) if batch_size is None else as_count("batch_size", batch_size)

    def joined(*batches: Any) -> np.ndarray:
        if any(not np.ndim(y) for y in batches) or sum(map(len, batches)) != len(X):
            raise ValueError(
                f"predict needs a row of outputs for each of the {len(X)} rows of inputs, but the "
                f"first {len(X[:size])} gave shape {np.shape(batches[0])}."
            )
        return np.concatenate(batches)

    return ag.tree_map(joined, *[model(X[at : at + size]) for at in range(0, len(X), size)])
