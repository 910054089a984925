"""The full batch on a Dask cluster: weights go out, sums come back, and the data stays."""

from __future__ import annotations

import copy
import functools
import pickle
import threading
import uuid
from typing import Any

import numpy as np

import autograd as ag
from nn.full_batch import Derivatives, FullBatch, total
from nn.inputs import as_array, as_examples, is_lazy
from nn.objective import Objective
from nn.run import Weights
from nn.vetting import check_is_mean, check_model_and_loss

FAN_IN = 8  # how many parts one task adds up


class ClusterBatch(FullBatch):
    """Stands in for `FullBatch`, given Dask arrays whose chunks are the same whole rows."""

    def __init__(self, objective: Objective, X: Any, t: Any, compile: bool) -> None:
        from distributed import get_client

        try:
            self.client = get_client()
        except ValueError as error:
            error.add_note("Dask arrays need a client: start a dask.distributed.Client() first.")
            raise
        # Its own mark keeps a worker from reusing what another run compiled.
        self.mark, self.objective, self.compile = uuid.uuid4(), objective, compile
        self.first_values = copy.deepcopy(objective.parameters)
        self.follow_changes()
        # Computed, not scattered, so that Dask can make a dead worker's chunks again.
        inputs, targets = (self.client.compute(list(x.to_delayed().ravel())) for x in (X, t))
        chunks = zip(inputs, targets, X.chunks[0])
        self.chunks = [(*chunk, rows / len(X)) for *chunk, rows in chunks if rows]

    def follow_changes(self) -> None:
        from distributed.protocol.pickle import dumps

        # With the same weights in it, the recipe is a new one only if something else has changed.
        with ag.substituting(self.objective.parameters, self.first_values):
            self.recipe = dumps((self.mark, self.objective, self.compile))

    def check(self, weights: Weights, batch_size: int | None = None) -> None:
        rows = self.on_chunks(_check, weights)
        self.client.submit(_check_sample, self.recipe, weights, rows, pure=False).result()

    def mean(self, question: str, *arguments: Any) -> Any:
        parts = self.on_chunks(_part, question, arguments)
        while len(parts) > 1:  # always in one order, so that rounding is the same wherever they are
            groups = [parts[at : at + FAN_IN] for at in range(0, len(parts), FAN_IN)]
            parts = [self.client.submit(total, group, pure=False) for group in groups]
        return parts[0].result()

    def on_chunks(self, function: Any, *arguments: Any) -> list[Any]:
        task = functools.partial(function, self.recipe, *arguments)
        return self.client.map(task, *zip(*self.chunks), pure=False)


_building = threading.Lock()  # or each of a worker's threads would build its own


@functools.lru_cache(maxsize=4)
def _built(recipe: bytes) -> Derivatives:
    return Derivatives(*pickle.loads(recipe)[1:])


def _derivatives(recipe: bytes) -> Derivatives:
    with _building:
        return _built(recipe)


def _part(recipe: bytes, question: str, arguments: Any, X: Any, t: Any, share: float) -> Any:
    return _derivatives(recipe).part(question, arguments, as_array(X), as_array(t), share)


def _check(recipe: bytes, weights: Weights, X: Any, t: Any, share: float) -> Any:
    """Check one chunk, and give its first and its last example."""
    try:
        X, t = as_examples(X, t)
        check_model_and_loss(_derivatives(recipe).objective, weights, X, t, 1)
    except ValueError as error:
        error.add_note("Raised while checking one chunk, from whose start the examples count.")
        raise
    return X[[0, -1]], t[[0, -1]]


def _check_sample(recipe: bytes, weights: Weights, rows: list[Any]) -> None:
    objective, (X, t) = _derivatives(recipe).objective, map(np.concatenate, zip(*rows))
    check_is_mean(objective, weights, X, t)
    try:
        np.asarray(objective(weights, X[:1], t[:1]))
    except ag.ConversionError:
        # A worker imports a module anew, so a model there is a stranger to the one being trained.
        raise ValueError(
            "On a worker, the model, the loss or the regularizer uses a Value that is none of the "
            "parameters, such as one in a global variable of an imported module. Pass it through "
            "the model if it is to be trained, and through ag.stop_gradient if not."
        ) from None


def full_batch(objective: Objective, X: Any, t: Any, compile: bool) -> FullBatch:
    return (ClusterBatch if is_lazy(X) else FullBatch)(objective, X, t, compile)
