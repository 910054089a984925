"""`fit`: the training loop."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from contextlib import nullcontext
from numbers import Integral
from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import (
    ArrayLike,
    Loss,
    Model,
    Penalty,
    Tree,
    as_count,
    as_parameters,
    assign_weights,
    weights_of,
)
from nn._columns import check_columns, columns_of, known_to, remember
from nn.io.safetensors import FilePath
from nn.losses import cross_entropy
from nn.mode import as_generator, evaluating
from nn.optimizers.scipy import Minimizer
from nn.optimizers.stepwise import Adam, Optimizer
from nn.train.batches import Augment, count_of, piece_size, shuffled
from nn.train.dask import computed_together, full_batch
from nn.train.data import as_examples, as_validation, augmented, is_lazy
from nn.train.history import History, Run
from nn.train.loop import Descent, Minimization
from nn.train.objective import Objective
from nn.train.resume import Checkpoint


def fit(
    model: Model,
    X: Tree,
    t: Tree,
    *,
    weights: ArrayLike | None = None,
    loss: Loss = cross_entropy,
    regularizer: Penalty | None = None,
    optimizer: Optimizer | Minimizer | None = None,
    epochs: int = 100,
    batch_size: int | None = None,
    validation: tuple[Any, ...] | None = None,
    patience: int | None = None,
    augment: Augment | None = None,
    callback: Callable[[Any, History], Any] | None = None,
    checkpoint: FilePath | None = None,
    seed: int | np.random.Generator | None = 0,
    compile: bool = True,
    progress: bool = True,
) -> History:
    """Train `model` in place, to lower `loss(model(X), t) + regularizer(model, X)`.

    X and t are arrays, or dicts and tuples of them. `weights` has a number for each example, and
    goes to the loss by that keyword. An example of weight zero is left out.

    The optimizer defaults to `Adam()`. Each step takes the full batch, or `batch_size` examples in
    an order that is shuffled each epoch, with inputs `augment(X, rng)`. `seed` fixes the order,
    that generator and `nn.generator()`. The step is compiled, unless `compile` is false.

    After each epoch the loss on `validation`, a pair of inputs and targets, is recorded. With
    `patience`, training stops after that many epochs without a new lowest, and the model ends with
    the weights of the lowest. Then `callback(model, history)` may return True to stop. A terminal
    or a notebook shows a progress bar, unless `progress` is false.

    The full batch of Dask arrays is summed over their chunks on the current client's workers, and
    that of a memory-mapped array over pieces of it.

    The run is written to the file `checkpoint` after each epoch. If that exists, the run resumes
    from it, up to `epochs` in all. Other data raises, as do other settings for a finished run.

    Bad data raises, and leaves the model as it was. After Ctrl-C or another error the model has
    the weights of the last whole step. If the loss stops being finite, `FloatingPointError` names
    the step, and the model has the last weights whose loss was finite.

    >>> model, X, t = nn.MLP([1, 2]), [[-2], [-1], [1], [2]], [0, 0, 1, 1]
    >>> history = nn.fit(model, X, t, optimizer=nn.SGD(0.5), epochs=20, batch_size=2)
    >>> nn.predict(model, X).argmax(axis=1)
    array([0, 0, 1, 1])
    """
    # tqdm.auto picks a notebook's widget, and warns where that is missing.
    tqdm = importlib.import_module("tqdm.auto" if progress else "tqdm").tqdm

    held = None if validation is None else as_validation(validation, X)
    columns = columns_of(X)
    check_columns(known_to(model), columns, "inputs", may_be_new=True)
    X, t = as_examples(X, t, weights)
    count = count_of(X)
    epochs = as_count("epochs", epochs, least=0)
    size = count if batch_size is None else min(count, as_count("batch_size", batch_size))
    in_pieces = is_lazy(X) or size == count > piece_size(X, t)
    if size == count and not in_pieces:  # or compiled code would copy them at every step
        X, t = ag.tree_map(lambda x: np.ascontiguousarray(x[:]), (X, t))
    optimizer = Adam() if optimizer is None else optimizer
    _check_optimizer(optimizer, size < count, augment, in_pieces)
    if patience is not None:
        patience = as_count("patience", patience)
        if held is None:
            raise ValueError("patience needs validation=(inputs, targets) to judge the epochs by.")

    parameters = as_parameters(model)
    run = Run(tuple([p.data.copy() for p in parameters]), as_generator(seed))
    objective, history = Objective(model, loss, regularizer), run.history
    with computed_together((X, t), held) if held and is_lazy(held[0]) else nullcontext():
        batch = full_batch(objective, X, t, compile)
        held_out = held and full_batch(Objective(model, loss, None), *held, compile)

    data = {"training": batch} | ({"validation": held_out} if held_out else {})

    file = None
    if checkpoint is not None:
        settings = {
            "inputs": _shapes(X),
            "batch_size": size,
            "validation_examples": count_of(held[0]) if held else 0,
            "generator": type(run.rng.bit_generator).__name__,
        }
        choices = {
            "optimizer": optimizer,
            "loss": loss,
            "regularizer": regularizer,
            "augment": augment,
            "seed": int(seed) if isinstance(seed, Integral) else None,
        }
        file = Checkpoint(checkpoint, model, data, settings, choices)
        file.resume(run, epochs, patience)
        for each in data.values():
            each.refresh()
    run.frozen = set(objective.frozen)

    batch.check(run.weights, size)
    if held_out is not None:
        try:
            held_out.check(run.weights)
        except ValueError as error:
            error.add_note("Raised while checking the validation data.")
            raise
    if file is not None:
        file.restore(run)  # again, since the checks may have drawn from a generator in the model
    remember(model, columns)

    def augment_now(X: Tree, rng: np.random.Generator) -> Any:
        # It may consult the model, as adversarial training does.
        with ag.substituting(parameters, list(run.weights)), evaluating():
            return augment and augment(X, rng)

    def call_back() -> None:
        if callback is None:
            return
        if _call_back(callback, objective, run):
            history.stopped = "The callback returned True."
        for each in data.values():
            each.refresh()
        if file is not None:
            file.write(run)

    def end_epoch(value: float) -> bool:
        """Record an epoch, and tell whether to stop."""
        history.loss.append(value)
        if held_out is not None:
            run.record_validation(held_out.loss(run.weights))
            run.check_patience(patience)
        if file is not None:
            file.write(run, is_callback_due=callback is not None)
        call_back()
        bar.set_postfix_str(f"loss {value:.4g}", refresh=False)
        bar.update()
        return history.stopped is not None

    if file is not None and file.is_callback_due:  # the saved run ended inside its callback
        call_back()
    done = len(history.loss)
    remaining = 0 if history.stopped else epochs - done

    bar = tqdm(total=epochs, initial=done, unit="epoch", disable=None if progress else True)
    with bar, nullcontext() if compile else ag.eager():
        try:
            if isinstance(optimizer, Optimizer):
                descent = Descent(run, objective, optimizer, size, compile and not in_pieces)
                for _ in range(remaining):
                    batches = shuffled(X, t, size, run.rng, may_put_off=augment is None)
                    if augment is not None:
                        batches = augmented(batches, augment_now, run.rng)
                    with ag.noise(run.rng):
                        value = descent.epoch(batches, batch if in_pieces else None)
                    if end_epoch(value):
                        break
            elif remaining:
                minimization = Minimization(run, objective, batch, callback is not None)
                minimization.iterate(optimizer, remaining, end_epoch)
            if patience is not None and run.best_weights is not None:
                run.weights = run.best_weights
        finally:
            assign_weights(parameters, run.weights)
    return history


def _shapes(X: Tree) -> list[int] | str:
    """What a checkpoint notes of the inputs, beside their checksum."""
    if isinstance(X, dict):
        return str({key: _shapes(X[key]) for key in sorted(X, key=str)})
    return str(list(map(_shapes, X))) if isinstance(X, tuple) else list(X.shape)


def _check_optimizer(optimizer: Any, is_batched: bool, augment: Any, in_pieces: bool) -> None:
    if not isinstance(optimizer, Optimizer | Minimizer):
        raise TypeError(f"optimizer must be one such as nn.Adam(1e-3), not {optimizer!r}.")
    noise = {"batch_size": is_batched, "augment": augment is not None}
    for cause, is_present in noise.items():
        if is_present and isinstance(optimizer, Minimizer):
            raise ValueError(
                f"{type(optimizer).__name__} needs the same loss at every step, which {cause} "
                "rules out. Do without it, or use nn.Adam or nn.SGD."
            )
        if is_present and in_pieces:
            raise ValueError(
                f"The full batch of a Dask or memory-mapped array is summed in pieces, without "
                f"{cause}. Do without it, or give a NumPy or memory-mapped array and a batch_size."
            )


def _call_back(callback: Callable[[Tree, History], object], objective: Objective, run: Run) -> bool:
    model, parameters = objective.model, objective.parameters
    assign_weights(parameters, run.weights)
    with evaluating():
        answer = callback(model, run.history)
    are_the_same = list(map(id, ag.leaves(model))) == list(map(id, parameters))
    if are_the_same:  # it may write to buffers
        now = weights_of(model)
        pairs = enumerate(zip(run.weights, now))
        run.weights = tuple(
            [new.copy() if at in objective.buffers else w for at, (w, new) in pairs]
        )
    if not are_the_same or any(a.tobytes() != b.tobytes() for a, b in zip(now, run.weights)):
        raise ValueError(
            "The callback changed the weights, or replaced some, which fit would not follow. "
            "Call fit again, or write the loop yourself, with optimizer.stepper(model)."
        )
    return isinstance(answer, bool | np.bool_) and bool(answer)
