"""A `Run` in a file, from which `fit` carries on."""

from __future__ import annotations

from typing import Any

import numpy as np

import autograd as ag
from nn.archive import Archive, FilePath, as_target, read
from nn.optimizers import Optimizer
from nn.run import Run
from nn.saving import WEIGHTS, Names, constants_of

BEST, STATE, HISTORY = "best/", "optimizer/", "history/"


class Checkpoint:
    """`settings` are those that a run must share with the one that it carries on."""

    def __init__(self, path: FilePath, model: Any, optimizer: Any, **settings: Any) -> None:
        self.path, self.names, self.optimizer = as_target(path), Names(model), optimizer
        self.model = model
        self.settings = settings | {
            "optimizer": type(optimizer).__name__,
            "parameters": self.names.names,  # the optimizer's state is in their order
        }

    def write(self, run: Run) -> None:
        state, history = ag.leaves(run.state), run.history
        arrays = {
            **self.names.label(WEIGHTS, run.weights),
            **constants_of(self.model),
            **self.names.label(BEST, run.best_weights or ()),
            **{f"{STATE}{at}": leaf for at, leaf in enumerate(state)},
            HISTORY + "loss": np.array(history.loss, np.float64),
            HISTORY + "validation_loss": np.array(history.validation_loss, np.float64),
        }
        notes = {
            "settings": self.settings,
            "steps": run.steps,
            "best_epoch": history.best_epoch,
            "generator": run.rng.bit_generator.state,
            # As NumPy's numbers these would turn float32 into float64.
            "python_numbers": [at for at, x in enumerate(state) if type(x) in (bool, int, float)],
        }
        Archive(self.path, arrays, {"ties": self.names.ties, "run": notes}).write()

    def resume(self, run: Run, epochs: int) -> None:
        """Bring a new run to where the saved one stood, if there is one."""
        if not self.path.exists():
            return
        archive = read(self.path)
        if "run" not in archive.notes:
            raise self.refusal("it is a saved model, which nn.load reads")
        notes, curves = archive.notes["run"], archive.group(HISTORY)
        weights = self.names.find(archive, WEIGHTS, run.weights)
        for name, theirs in notes["settings"].items():
            if theirs != (ours := self.settings[name]):
                raise self.refusal(f"it has {name} {theirs}, and this run has {ours}")
        if len(curves["loss"]) > epochs:
            raise self.refusal(f"it has run {len(curves['loss'])} epochs, more than {epochs}")
        if isinstance(self.optimizer, Optimizer):
            run.state = self.state(archive, self.optimizer.start(weights))
        if notes["best_epoch"] is not None:
            run.best_weights = self.names.find(archive, BEST, weights)
        run.weights, run.steps = weights, notes["steps"]
        run.rng.bit_generator.state = notes["generator"]
        run.history.loss = curves["loss"].tolist()
        run.history.validation_loss = curves["validation_loss"].tolist()
        run.history.best_epoch = notes["best_epoch"]

    def state(self, archive: Archive, like: Any) -> Any:
        saved, count = archive.group(STATE), len(ag.leaves(like))
        if len(saved) != count:
            raise self.refusal(
                f"its optimizer's state has {len(saved)} arrays, and this one's has {count}"
            )
        numbers = archive.notes["run"]["python_numbers"]
        leaves = (saved[str(n)].item() if n in numbers else saved[str(n)][()] for n in range(count))
        return ag.tree_map(lambda _: next(leaves), like)

    def refusal(self, why: str) -> ValueError:
        return ValueError(
            f"fit cannot resume from {self.path}: {why}. To start afresh, name another file."
        )
