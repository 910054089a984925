"""A `Run` in a checkpoint file, from which `fit` resumes."""

from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import Tree
from nn._tree import modules_in
from nn.io.description import Description, fingerprint
from nn.io.models import WEIGHTS, Names, description_arrays, description_in, mismatch_error
from nn.io.restoring import Restorer
from nn.io.safetensors import Archive, FilePath, as_target, read
from nn.layers.dropout import Dropout
from nn.optimizers.stepwise import Optimizer
from nn.train.full_batch import FullBatch
from nn.train.history import Run

BEST, STATE, HISTORY = "best/", "optimizer/", "history/"


class Checkpoint:
    """A run must share `data` and `settings` with the one that it resumes.

    `choices`, which include the optimizer, may differ as long as there are epochs left for them.
    """

    def __init__(
        self,
        path: FilePath,
        model: Tree,
        data: dict[str, FullBatch],
        settings: dict[str, Any],
        choices: dict[str, Any],
    ) -> None:
        self.path, self.names, self.model = as_target(path), Names(model), model
        description_arrays(model)  # what cannot be saved raises before any training
        self.optimizer, self.choices = choices["optimizer"], choices
        self.settings = settings | {
            "optimizer": type(self.optimizer).__name__,
            "parameters": self.names.names,  # the optimizer's state is in their order
        }
        self.data = {name: batch.checksums() for name, batch in data.items()}
        parameters, modules = ag.leaves(model), modules_in(model)
        self.rates = [layer.rate for layer in _dropouts(model)]
        of_model = {
            "dropout": self.rates,
            "set of frozen parameters": [p.is_constant for p in parameters],
            "code of the model": list(dict.fromkeys(map(type, modules))),
        }
        self.fingerprints = {
            name: fingerprint(choice, known=[*parameters, *modules])
            for name, choice in (choices | of_model).items()
        }
        self.first_numbers = self.numbers()
        self.description: Description | None = None  # of the saved model, once it is resumed
        self.keeps_rates = False
        self.is_callback_due = False

    def numbers(self) -> dict[str, dict[str, Any]]:
        """The attributes of the choices that a callback may set, such as the optimizer's rate."""
        return {
            name: {k: x for k, x in getattr(choice, "__dict__", {}).items() if _is_number(x)}
            for name, choice in self.choices.items()
        }

    def write(self, run: Run, is_callback_due: bool = False) -> None:
        state, history = ag.leaves(run.state), run.history
        arrays = {
            **self.names.label(WEIGHTS, run.weights),
            **description_arrays(self.model),
            **self.names.label(BEST, run.best_weights or ()),
            **{f"{STATE}{at}": leaf for at, leaf in enumerate(state)},
            HISTORY + "loss": np.array(history.loss, np.float64),
            HISTORY + "validation_loss": np.array(history.validation_loss, np.float64),
        }
        notes = {
            "settings": self.settings,
            "data": self.data,
            "choices": self.fingerprints,
            "first_numbers": self.first_numbers,
            "numbers": self.numbers(),
            "callback_due": is_callback_due,
            "steps": run.steps,
            "best_epoch": history.best_epoch,
            "generator": run.rng.bit_generator.state,
            # As NumPy's numbers these would turn float32 into float64.
            "python_numbers": [at for at, x in enumerate(state) if type(x) in (bool, int, float)],
        }
        Archive(self.path, arrays, {"ties": self.names.ties, "run": notes}).write()

    def resume(self, run: Run, epochs: int, patience: int | None) -> None:
        """Bring a new run and the model to where the saved ones stood, if there are any."""
        if not self.path.exists():
            return
        archive = read(self.path)
        if "run" not in archive.notes:
            raise self.cannot_resume("it is a saved model, which nn.load reads")
        notes, curves = archive.notes["run"], archive.group(HISTORY)
        weights = self.names.find(archive, WEIGHTS, run.weights)
        self.check_same_run(notes)
        if len(curves["loss"]) > epochs:
            raise self.cannot_resume(f"it has run {len(curves['loss'])} epochs, more than {epochs}")
        if isinstance(self.optimizer, Optimizer):
            run.state = self.state(archive, self.optimizer.start(weights))
        if notes["best_epoch"] is not None:
            run.best_weights = self.names.find(archive, BEST, weights)
        run.weights, run.steps = weights, notes["steps"]
        run.history.loss = curves["loss"].tolist()
        run.history.validation_loss = curves["validation_loss"].tolist()
        run.history.best_epoch = notes["best_epoch"]
        run.check_patience(patience)

        description = description_in(archive, self.model)
        trial = Restorer(description)  # on a copy, so that an error leaves the model as it was
        trial.model(self.model)
        if trial.faults:
            raise mismatch_error(self.path, trial.faults)
        theirs = notes.get("choices", {})
        changed = [name for name, x in self.fingerprints.items() if theirs.get(name, x) != x]
        if changed and (run.history.stopped or len(run.history.loss) == epochs):
            raise self.cannot_resume(
                f"it was trained with another {' and '.join(changed)}, and has no epochs left for "
                "this one. nn.load reads its model"
            )
        self.description, self.keeps_rates = description, "dropout" in changed
        self.is_callback_due = notes.get("callback_due", False)
        self.generator = notes["generator"]
        self.restore_numbers(notes)
        self.restore(run)

    def check_same_run(self, notes: dict[str, Any]) -> None:
        """Compare the settings and the data. A file of version 1 has no checksums of the data."""
        for name, theirs in notes["settings"].items():
            if theirs != (ours := self.settings.get(name, theirs)):
                raise self.cannot_resume(f"it has {name} {theirs}, and this run has {ours}")
        for name, theirs in notes.get("data", {}).items():
            ours = self.data[name]
            if theirs["examples"] != ours["examples"]:
                raise self.cannot_resume(f"it was made with other {name} data")
            if "order" in theirs and theirs["order"] != ours.get("order", theirs["order"]):
                raise self.cannot_resume(f"it was made with the {name} examples in another order")

    def restore_numbers(self, notes: dict[str, Any]) -> None:
        """Restore each number that a callback changed, if both runs began with the same value."""
        for name, ours in self.first_numbers.items():
            first, last = (notes.get(key, {}).get(name, {}) for key in ("first_numbers", "numbers"))
            for key, number in ours.items():
                if first.get(key) == number != last.get(key, number):
                    vars(self.choices[name])[key] = last[key]

    def restore(self, run: Run) -> None:
        """Give the model what it held beside its parameters, and the run its generator."""
        if self.description is None:
            return
        Restorer(self.description, in_place=True).model(self.model)
        for layer, rate in zip(_dropouts(self.model), self.rates) if self.keeps_rates else ():
            layer.rate = rate
        run.rng.bit_generator.state = self.generator

    def state(self, archive: Archive, like: Tree) -> Any:
        saved, count = archive.group(STATE), len(ag.leaves(like))
        if len(saved) != count:
            raise self.cannot_resume(
                f"its optimizer's state has {len(saved)} arrays, and this one's has {count}"
            )
        numbers = archive.notes["run"]["python_numbers"]
        leaves = (saved[str(n)].item() if n in numbers else saved[str(n)][()] for n in range(count))
        return ag.tree_map(lambda _: next(leaves), like)

    def cannot_resume(self, why: str) -> ValueError:
        return ValueError(
            f"fit cannot resume from {self.path}: {why}. To start afresh, name another file."
        )


def _dropouts(model: Tree) -> list[Dropout]:
    return [layer for layer in modules_in(model) if isinstance(layer, Dropout)]


def _is_number(thing: object) -> bool:
    return type(thing) in (bool, int, float) or issubclass(type(thing), np.floating | np.integer)
