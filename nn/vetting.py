"""Trying an objective out before training, to refuse what would fail later or go wrong quietly."""

from __future__ import annotations

from typing import Any

import numpy as np

import autograd as ag
from nn.modules import contents
from nn.objective import Objective
from nn.prediction import default_batch_size
from nn.run import Weights


def _call_that_changes_nothing(model: Any, X: np.ndarray) -> Any:
    """Each step runs a new copy of the model, so whatever that keeps in itself would be lost."""
    remedy = (
        "fit would lose what a model keeps in itself. Return it beside the outputs, or write the "
        "loop yourself, with optimizer.stepper(model)."
    )
    before = contents(model)
    try:
        outputs = model(X)
    except ValueError as error:
        if "read-only" in str(error):
            error.add_note(f"A model's own arrays are read-only here, since {remedy}")
        raise
    after = contents(model)
    for name in after | before:
        if name not in before or name not in after or before[name] is not after[name]:
            raise ValueError(f"Calling the model changes its {name!r}, and {remedy}")
    return outputs


@ag.no_grad()
def check_model_and_loss(
    objective: Objective, weights: Weights, X: np.ndarray, t: np.ndarray, batch_size: int
) -> None:
    """Show the loss all the targets, since it alone knows which are wrong.

    They are set against the outputs for the first inputs, which saves a pass through the model.
    """
    size = min(len(X), max(batch_size, default_batch_size(X)))
    read_only = tuple([np.broadcast_to(w, w.shape) for w in weights])
    with np.errstate(all="ignore"), objective.at(read_only) as model:
        outputs = _call_that_changes_nothing(model, X[:size])
        for at in range(0, len(t), size):
            value = objective.loss(outputs, t[min(at, len(t) - size) :][:size])
            if np.size(value) != 1:
                raise ValueError(f"The loss must be a scalar, not of shape {np.shape(value)}.")


@ag.no_grad()
def check_is_mean(objective: Objective, weights: Weights, X: np.ndarray, t: np.ndarray) -> None:
    """Only a mean over the examples can be put together from pieces. A few examples tell."""
    rows = np.linspace(0, len(X) - 1, min(len(X), 8)).round().astype(int)  # it may be sorted
    X, t = X[rows], t[np.roll(rows, 1)]  # mismatched, so that even a perfect model has a loss
    with np.errstate(all="ignore"):
        whole = objective(weights, X, t)
        each = [objective(weights, X[n : n + 1], t[n : n + 1]) for n in range(len(X))]
    eps = np.finfo(np.result_type(*weights, 1.0)).eps
    rounding = eps**0.5 * np.mean(np.abs(each)) + eps
    if np.isfinite(whole) and not abs(whole - np.mean(each)) <= rounding:
        raise ValueError(
            "A Dask or memory-mapped array is taken in pieces, so the loss and the regularizer "
            "must be means over the examples, and the model must treat each by itself. Here "
            f"{len(X)} examples give {np.sum(whole):.6g} together, and {np.mean(each):.6g} on "
            "average one by one."
        )
