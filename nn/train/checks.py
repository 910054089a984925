"""What `fit` checks before its first step, so that a fault leaves the model as it was."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import Model, Tree, Weights
from nn._tree import ModuleBase, Walk, contents
from nn.mode import training
from nn.train.batches import Weighted, count_of, rows_of
from nn.train.objective import Objective, without_noise
from nn.train.predict import check_is_rowwise, safe_batch_size


@contextmanager
def _unchanged(objective: Objective, weights: Weights) -> Iterator[Model]:
    """A model at these weights. Each step runs a new one, so what it kept would be lost."""
    remedy = (
        "fit would lose what a model keeps in itself. Return it beside the outputs, or keep it in "
        "an nn.Buffer and write to that in place, as in self.mean[...] = new."
    )
    read_only = tuple([np.broadcast_to(w, w.shape) for w in weights])
    with np.errstate(all="ignore"), ag.noise(0), objective.at(read_only) as model:
        before = contents(model)
        try:
            yield model
        except ValueError as error:
            if "read-only" in str(error):
                error.add_note(f"A model's own arrays are read-only here, since {remedy}")
            raise
        after = contents(model)
    for name in after | before:
        if name not in before or name not in after or before[name] is not after[name]:
            raise ValueError(f"Calling the model changes its {name!r}, and {remedy}")


@ag.no_grad()
def check_model_and_loss(
    objective: Objective, weights: Weights, X: Tree, t: Tree, size: int | None = None
) -> None:
    """Call the loss on all the targets, `size` at a time, so that it raises for bad ones.

    They are paired with the outputs for the first inputs, which saves a pass through the model.
    """
    count = count_of(X)
    with _unchanged(objective, weights) as model:
        size = safe_batch_size(objective.of_values(), X) if size is None else min(size, count)
        outputs = model(rows_of(X, slice(size)))
        for at in range(0, count, size):
            first = min(at, count - size)
            value = objective.of_outputs(outputs, rows_of(t, slice(first, first + size)))
            if np.size(value) != 1:
                raise ValueError(f"The loss must be a scalar, not of shape {np.shape(value)}.")


def check_step(objective: Objective, weights: Weights, X: Tree, t: Tree) -> None:
    """Evaluate one batch as a step does, to find a Value that looks trained, and would not be."""

    def is_tracked() -> bool:
        with _unchanged(objective, weights) as model:
            try:
                value = objective.of_model(model, X, t)
            except ag.ConversionError:
                return True
            return isinstance(value, ag.Value) and not value.is_constant

    if not is_tracked():
        return
    # The parameters of other models, such as a teacher, are constants. Nothing lists the models.
    modules = [thing for thing in gc.get_objects() if issubclass(type(thing), ModuleBase)]
    leaves = {id(x): x for m in modules for x in Walk(m).leaves if isinstance(x, ag.Value)}
    held = [x for x in leaves.values() if x.is_leaf]
    with ag.substituting(held, ag.stop_gradient(held)):
        if is_tracked():
            raise ValueError(
                "The model, the loss or the regularizer uses a Value that tracks gradients and "
                "belongs to no module, so fit would not train it. Attach it to the model, as in "
                "model.log_variance = value, or make it a constant, with ag.stop_gradient."
            )


@ag.no_grad()
def check_is_mean(
    objective: Objective, weights: Weights, X: Tree, t: Tree, is_training: bool
) -> None:
    """Raise unless the objective is a mean over the examples, as summing over pieces needs."""
    count = count_of(X)
    rows = np.linspace(0, count - 1, min(count, 8)).round().astype(int)  # the data may be sorted
    X, t = rows_of(X, rows), rows_of(t, np.roll(rows, 1))  # so that even a perfect model has a loss
    is_weighted = type(t) is Weighted
    t = t.targets if is_weighted else t

    def value(X: Tree, t: Tree) -> Any:
        ones = np.ones(count_of(X))
        t = Weighted(t, ones, ones) if is_weighted else t
        if is_training:
            return objective(weights, X, t)
        with objective.at(weights) as model:
            return objective.of_outputs(model(X), t)

    if is_training:
        with without_noise():  # which is the clearer cause
            value(X, t)
    with objective.at(weights) as model, training(model, 0) if is_training else ag.noise(0):
        check_is_rowwise(objective.of_values(), X)
    found = ag.row_dependence(value, X, t)
    if found in ("mean", "none"):
        return
    # The graph tells nothing of a loss that branches, as one does that checks its labels.
    with np.errstate(all="ignore"), ag.noise(0):
        whole = value(X, t)
        each = [value(*rows_of((X, t), [n])) for n in range(len(rows))]
    eps = np.finfo(np.result_type(*weights, 1.0)).eps
    rounding = eps**0.5 * np.mean(np.abs(each)) + eps
    if found != "unknown" or (np.isfinite(whole) and not abs(whole - np.mean(each)) <= rounding):
        raise ValueError(
            "A Dask or memory-mapped array is taken in pieces, so the loss and the regularizer "
            f"must be means over the examples, and these are not. Here {len(rows)} examples give "
            f"{np.sum(whole):.6g} together, and {np.mean(each):.6g} on average one by one."
        )
