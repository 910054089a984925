"""The full batch on a Dask cluster: weights go out, sums come back, and the data stays."""

from __future__ import annotations

import copy
import functools
import pickle
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

import autograd as ag
from nn.checksums import MODULUS, checksums
from nn.full_batch import Derivatives, FullBatch, total
from nn.inputs import as_array, as_examples, is_lazy
from nn.objective import Objective
from nn.run import Weights
from nn.vetting import check_is_mean, check_model_and_loss

FAN_IN = 8  # how many parts one task adds up

Chunk = tuple[Any, Any]  # inputs and targets


class ClusterBatch(FullBatch):
    """Stands in for `FullBatch`, given Dask arrays whose chunks are the same whole rows."""

    def __init__(self, objective: Objective, X: Any, t: Any, compile: bool) -> None:
        self.client = _client()
        # Its own mark keeps a worker from reusing what another run compiled.
        self.mark, self.objective, self.compile = uuid.uuid4(), objective, compile
        self.first_values = copy.deepcopy(objective.parameters)
        self.follow_changes()
        chunks = zip(_persisted((X, t)), X.chunks[0])
        self.chunks = [(chunk, rows / len(X)) for chunk, rows in chunks if rows]

    def checksums(self) -> dict[str, int]:
        # The order does not count: a loader may shuffle, and the sums are the same.
        parts = self.client.map(_checksum, [chunk for chunk, _ in self.chunks], pure=False)
        return {"examples": sum(self.client.gather(parts)) % MODULUS}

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


def _client() -> Any:
    from distributed import get_client

    try:
        return get_client()
    except ValueError as error:
        error.add_note("Dask arrays need a client: start a dask.distributed.Client() first.")
        raise


def _persisted(*data: tuple[Any, Any]) -> list[Any]:
    """A future for each chunk of examples, which holds their inputs and their targets.

    A loader that shuffles must run once for both, also when a dead worker's chunks are made again.
    So they are one result of one graph, which is not optimized: that could copy the loader.
    """
    import dask
    from distributed import futures_of

    client, paired = _client(), dask.delayed(_paired, pure=True)
    chunks = [
        paired(*chunk)
        for arrays in data
        for chunk in zip(*[x.to_delayed(optimize_graph=False).ravel() for x in arrays])
    ]
    # Computed, not scattered, so that Dask can make them again.
    return [futures_of(chunk)[0] for chunk in client.persist(chunks, optimize_graph=False)]


def _paired(X: Any, t: Any) -> Chunk:
    return X, t


@contextmanager
def computed_together(*data: tuple[Any, Any] | None) -> Iterator[None]:
    """Compute Dask's data sets in one go, so that a split of shuffled rows stays a split.

    Batches that are made inside the block find these chunks on the cluster, by their keys.
    """
    lazy = [pair for pair in data if pair is not None and is_lazy(pair[0])]
    futures = _persisted(*lazy) if lazy else []
    try:
        yield
    finally:
        futures.clear()


_building = threading.Lock()  # or each of a worker's threads would build its own


@functools.lru_cache(maxsize=4)
def _built(recipe: bytes) -> Derivatives:
    return Derivatives(*pickle.loads(recipe)[1:])


def _derivatives(recipe: bytes) -> Derivatives:
    with _building:
        return _built(recipe)


def _part(recipe: bytes, question: str, arguments: Any, chunk: Chunk, share: float) -> Any:
    X, t = map(as_array, chunk)
    return _derivatives(recipe).part(question, arguments, X, t, share)


def _checksum(chunk: Chunk) -> int:
    return checksums(*[np.asarray(as_array(x)) for x in chunk])[0]


def _check(recipe: bytes, weights: Weights, chunk: Chunk, share: float) -> Any:
    """Check one chunk, and give its first and its last example."""
    try:
        X, t = as_examples(*chunk)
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
