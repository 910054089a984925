"""The full batch on a Dask cluster: weights go out, sums come back, and the data stays."""

import copy
import functools
import pickle
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import Tree, Weights, as_array
from nn._tree import with_leaves
from nn.train.batches import Examples, Weighted, default_batch_size, rows_of
from nn.train.checks import check_is_mean, check_model_and_loss, check_step
from nn.train.data import as_examples, is_lazy, kept_by, mean_weight, weighted
from nn.train.full_batch import MODULUS, Derivatives, FullBatch, checksums, total
from nn.train.objective import Objective

FAN_IN = 8  # how many parts one task adds up
_READING: ContextVar[uuid.UUID | None] = ContextVar("the present reading of the data", default=None)


class ClusterBatch(FullBatch):
    """Stands in for `FullBatch`, given Dask arrays whose chunks are the same whole rows."""

    def __init__(self, objective: Objective, X: Any, t: Any, compile: bool) -> None:
        self.client = _client()
        # A unique id keeps a worker from reusing what another run compiled.
        self.run_id, self.objective, self.compile = uuid.uuid4(), objective, compile
        self.first_values = copy.deepcopy(objective.parameters)
        self.refresh()
        chunks, counts = _persisted((X, t)), ag.leaves(X)[0].chunks[0]
        if type(t) is Weighted:
            sums, counts = zip(*self.client.gather(self.client.map(_weight, chunks, pure=False)))
            mean = mean_weight(sum(sums), sum(counts))
            chunks = self.client.map(_weighted, chunks, mean=mean, pure=False)
        count = sum(counts)
        self.chunks = [(chunk, rows / count) for chunk, rows in zip(chunks, counts) if rows]

    def checksums(self) -> dict[str, int]:
        # The order does not count: a loader may shuffle, and the sums are the same.
        parts = self.client.map(_checksum, [chunk for chunk, _ in self.chunks], pure=False)
        return {"examples": sum(self.client.gather(parts)) % MODULUS}

    def refresh(self) -> None:
        from distributed.protocol.pickle import dumps

        # Pickle with the first weights, so that the bytes change only when something else does.
        with ag.substituting(self.objective.parameters, self.first_values):
            self.pickled = dumps((self.run_id, self.objective, self.compile))

    def check(self, weights: Weights, batch_size: int | None = None) -> None:
        rows = self.on_chunks(_check, weights)
        given = self.pickled, weights, rows, batch_size is not None
        self.client.submit(_check_sample, *given, pure=False).result()

    def mean(self, method: str, *arguments: Any) -> Any:
        parts = self.on_chunks(_part, method, arguments)
        while len(parts) > 1:  # always in one order, so that rounding is the same wherever they are
            groups = [parts[at : at + FAN_IN] for at in range(0, len(parts), FAN_IN)]
            parts = [self.client.submit(total, group, pure=False) for group in groups]
        return parts[0].result()

    def on_chunks(self, function: Any, *arguments: Any) -> list[Any]:
        task = functools.partial(function, self.pickled, *arguments)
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
    # Dask frees an earlier call's chunks one by one, so equal keys would find only some of them.
    chunks, reading = [], (_READING.get() or uuid.uuid4()).hex
    for arrays in data:
        parts = [x.to_delayed(optimize_graph=False).ravel() for x in ag.leaves(arrays)]
        chunks += [paired(with_leaves(arrays, chunk), reading) for chunk in zip(*parts)]
    # Computed, not scattered, so that Dask can make them again.
    return [futures_of(chunk)[0] for chunk in client.persist(chunks, optimize_graph=False)]


def _paired(chunk: Examples, _reading: str) -> Examples:
    return chunk[0], chunk[1]


@contextmanager
def computed_together(*data: tuple[Any, Any] | None) -> Iterator[None]:
    """Compute Dask's data sets in one go, so that a split of shuffled rows stays a split.

    Batches that are made inside the block find these chunks on the cluster, by their keys.
    """
    lazy = [pair for pair in data if pair is not None and is_lazy(pair[0])]
    token, futures = _READING.set(_READING.get() or uuid.uuid4()), []
    try:
        futures += _persisted(*lazy) if lazy else []
        yield
    finally:
        futures.clear()
        _READING.reset(token)


_building = threading.Lock()  # or each of a worker's threads would build its own


@functools.lru_cache(maxsize=4)
def _built(pickled: bytes) -> Derivatives:
    return Derivatives(*pickle.loads(pickled)[1:])


def _derivatives(pickled: bytes) -> Derivatives:
    with _building:
        return _built(pickled)


def _plain(chunk: Examples) -> Examples:
    return ag.tree_map(lambda x: np.asarray(as_array(x)), chunk)


def _weight(chunk: Examples) -> tuple[float, int]:
    """The sum of a chunk's weights, and how many of its examples count."""
    weights = np.asarray(chunk[1].weights)
    return float(weights.sum()), int(kept_by(weights).sum())


def _weighted(chunk: Examples, mean: float) -> Examples:
    X, t = _plain(chunk)
    return weighted(X, t.targets, t.weights, mean)


def _part(pickled: bytes, method: str, arguments: Tree, chunk: Examples, share: float) -> Any:
    return _derivatives(pickled).part(method, arguments, *_plain(chunk), share)


def _checksum(chunk: Examples) -> int:
    return checksums(*_plain(chunk))[0]


def _check(pickled: bytes, weights: Weights, chunk: Examples, share: float) -> Any:
    """Check one chunk, and give its first and its last example."""
    try:
        X, t = as_examples(*chunk)
        check_model_and_loss(_derivatives(pickled).objective, weights, X, t, default_batch_size(X))
    except ValueError as error:
        error.add_note("Raised while checking one chunk, from whose start the examples count.")
        raise
    return rows_of((X, t), [0, -1])


def _check_sample(pickled: bytes, weights: Weights, rows: list[Any], is_training: bool) -> None:
    objective = _derivatives(pickled).objective
    X, t = ag.tree_map(lambda *parts: np.concatenate(parts), *rows)
    check_is_mean(objective, weights, X, t, is_training)
    if not is_training:
        return
    check_step(objective, weights, X, t)
    try:
        np.asarray(objective(weights, X, t))
    except ag.ConversionError:
        # Workers import modules again, so a global model there is another object.
        raise ValueError(
            "On a worker, the model, the loss or the regularizer uses a Value that is none of the "
            "parameters, such as one in a global variable of an imported module. Pass it through "
            "the model if it is to be trained, and through ag.stop_gradient if not."
        ) from None


def full_batch(objective: Objective, X: Any, t: Any, compile: bool) -> FullBatch:
    return (ClusterBatch if is_lazy(X) else FullBatch)(objective, X, t, compile)
