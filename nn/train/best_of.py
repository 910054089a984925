"""Choosing among starts and sizes by the loss on validation data."""

import math
import pickle
import warnings
from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple

import autograd as ag
from nn._arguments import (
    ArrayLike,
    Loss,
    Model,
    Tree,
    Weights,
    as_parameters,
    assign_weights,
    weights_of,
)
from nn._columns import check_columns, columns_of, known_to, remember
from nn.io.description import Description, describe
from nn.io.restoring import Restorer
from nn.losses import cross_entropy
from nn.mode import as_generator
from nn.train.batches import count_of, piece_size
from nn.train.dask import computed_together, full_batch
from nn.train.data import as_examples, as_validation, is_lazy
from nn.train.fit import fit
from nn.train.history import History
from nn.train.objective import Objective


class Selection(NamedTuple):
    """The best model, its history, and the validation loss of every candidate in order."""

    model: Any
    history: History
    losses: list[float]


class _Trial(NamedTuple):
    weights: Weights
    history: History
    loss: float
    failure: str | None = None
    description: Description | None = None  # of the model on a worker, after its callbacks


def best_of(
    models: Iterable[Any],
    X: Tree,
    t: Tree,
    *,
    validation: tuple[Any, ...],
    weights: ArrayLike | None = None,
    loss: Loss = cross_entropy,
    client: Any = None,
    **settings: Any,
) -> Selection:
    """Train each model with `fit` and these settings, and keep the best on the validation data.

    One that diverges gets a warning and an infinite loss. With a Dask `client`, the runs are
    spread over its workers, to the same results. An integer `seed` goes to every run; from a
    generator, or with None from `ag.generator()`, each run gets a seed of its own.

    >>> X, t = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> models = [nn.MLP([2, 2]), nn.MLP([2, 4, 2])]
    >>> best = nn.best_of(models, X, t, validation=(X, t), optimizer=nn.LBFGS())
    >>> best.model is models[1], round(best.losses[0], 3)
    (True, 0.693)
    """
    if callable(models):
        raise TypeError("best_of takes a list of models, such as one for each seed.")
    if settings.get("checkpoint") is not None:
        raise ValueError("The models cannot share one checkpoint. Call fit with a file for each.")
    models, data = list(models), (as_examples(X, t, weights), as_validation(validation, X))
    if not models:
        raise ValueError("best_of needs at least one model.")
    columns = columns_of(X)
    for model in models:
        check_columns(known_to(model), columns, "inputs", may_be_new=True)
    seed = settings.get("seed", 0)
    seeds = as_generator(seed).integers(1 << 63, size=len(models)).tolist()
    runs = [
        (model, loss, settings | {"seed": seed if isinstance(seed, Integral) else own}, own)
        for model, own in zip(models, seeds)
    ]
    if client is None:
        with computed_together(*data):  # and once, so that all the models see the same examples
            trials = [_trial(data, *run) for run in runs]
    else:
        trials = _on_workers(client, runs, data)
    for model, trial in zip(models, trials):
        remember(model, columns)
        if trial.failure:
            warnings.warn(f"best_of passes over a model. {trial.failure}", RuntimeWarning, 2)
    losses = [trial.loss for trial in trials]
    if min(losses) == math.inf:
        raise FloatingPointError("No model reached a finite validation loss.")
    best = losses.index(min(losses))
    return Selection(models[best], trials[best].history, losses)


def _trial(data: Any, model: Model, loss: Loss, settings: Tree, seed: int) -> _Trial:
    """One candidate's whole run, which shares nothing with the others."""
    (X, t), (Xv, tv) = data
    try:
        with ag.noise(seed):  # for a callback: every worker's own stream starts alike
            history = fit(model, X, t, loss=loss, validation=(Xv, tv), **settings)
    except FloatingPointError as error:
        return _Trial(weights_of(model), History(), math.inf, str(error))
    weights = weights_of(model)
    score = full_batch(Objective(model, loss, None), Xv, tv, compile=False).loss(weights)
    return _Trial(weights, history, math.inf if math.isnan(score) else score)


def _on_workers(client: Any, runs: list[Any], data: Any) -> list[_Trial]:
    """Run each trial on a worker, and give the models here the weights that they reach there."""
    import dask
    from distributed.protocol.pickle import dumps

    if any(is_lazy(X) or piece_size(X, t) < count_of(X) for X, t in data):
        raise ValueError(
            "With a client, each worker gets all the data, which must be in memory. "
            "For Dask or memory-mapped arrays, leave client out."
        )
    # Sent once, and kept by the scheduler, so that it outlives any worker.
    shared = client.compute(dask.delayed(data, traverse=False))
    jobs = list(map(dumps, runs))
    trials = client.gather([client.submit(_sent_trial, job, shared, pure=False) for job in jobs])
    for (model, *_), trial in zip(runs, trials):
        assign_weights(as_parameters(model), trial.weights)
        if trial.description is not None:
            restorer = Restorer(trial.description, in_place=True)
            restorer.model(model)
            if restorer.faults:
                why = "; ".join(restorer.faults)
                raise ValueError(f"The callback changed a model's code, so leave client out: {why}")
    return trials


def _sent_trial(job: bytes, data: Any) -> _Trial:
    model, loss, settings, seed = pickle.loads(job)  # a fresh copy, even if the task is run again
    trial = _trial(data, model, loss, settings | {"progress": False}, seed)
    return trial._replace(description=describe(model)) if settings.get("callback") else trial
