"""`save` and `load`: a model's parameters in a file, by name."""

from __future__ import annotations

import copy
import itertools
import os
from collections import Counter
from typing import Any

import numpy as np

import autograd as ag
from nn.archive import Archive, FilePath, read
from nn.modules import Module, Walk, dotted, with_constants
from nn.run import Weights, weights_of

WEIGHTS, CONSTANTS = "weights/", "constants/"


def save(model: Any, path: FilePath) -> None:
    """Write the parameters and arrays of `model` to a safetensors file, never left half written.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     nn.save(nn.MLP([3, 2]), f"{folder}/model.safetensors")
    """
    if isinstance(model, str | os.PathLike):
        raise TypeError("The model comes first, as in nn.save(model, path).")
    names = Names(model)
    arrays = names.label(WEIGHTS, weights_of(model)) | constants_of(model)
    Archive(path, arrays, {"ties": names.ties}).write()


def load(path: FilePath, like: Any) -> Any:
    """A new model that is built as `like` is, with the arrays in the file. No code is run.

    The parameters' names, shapes and dtypes must be those of `like`, which is left as it is.

    >>> import tempfile
    >>> model = nn.MLP([3, 2], seed=1)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     nn.save(model, f"{folder}/model.safetensors")
    ...     loaded = nn.load(f"{folder}/model.safetensors", like=nn.MLP([3, 2]))
    >>> np.array_equal(loaded.layers[0].weight.data, model.layers[0].weight.data)
    True
    """
    archive = read(path)
    weights = iter(Names(like).find(archive, WEIGHTS, weights_of(like)))
    values: dict[int, ag.Value] = {}  # one that a list or a dict holds twice stays one

    def loaded(leaf: Any) -> Any:
        weight = next(weights)
        if not isinstance(leaf, ag.Value):
            return weight
        if id(leaf) not in values:
            values[id(leaf)] = copy.deepcopy(leaf)  # with its name, and frozen if that is
            values[id(leaf)].data, values[id(leaf)].grad = weight, None
        return values[id(leaf)]

    holder = _holding(ag.tree_map(loaded, like))
    places, saved = _constants(holder), archive.group(CONSTANTS)
    if missing := sorted(saved.keys() - places.keys()):
        raise ValueError(f"{path} has arrays that the model has no place for: {missing}.")
    return with_constants(holder, {f"model.{name}": x[()] for name, x in saved.items()}).model


def constants_of(model: Any) -> dict[str, Any]:
    """The arrays of numbers that are no parameters, such as masks and means, by their keys."""
    found = _constants(_holding(ag.tree_map(lambda _: ag.Value(0), model))).items()
    arrays = {name: x for name, x in found if isinstance(x, np.ndarray | np.generic)}
    return {CONSTANTS + name: x for name, x in arrays.items() if x.dtype.kind in "fiub"}


def _constants(holder: Module) -> dict[str, Any]:
    return {name.partition(".")[2]: x for name, x in Walk(holder).named_constants()}


def _holding(model: Any) -> Any:
    """A module around a model, so that one walk names what is in bare lists and dicts too."""
    holder = Module()
    vars(holder)["model"] = model
    return holder


class Names:
    """What a model's parameters are called in a file, in the order of its leaves."""

    def __init__(self, model: Any) -> None:
        counter = itertools.count()
        walk = Walk(_holding(ag.tree_map(lambda _: ag.Value(next(counter)), model)))
        if not walk.paths or len(walk.paths) != next(counter):
            raise TypeError(
                f"This {type(model).__name__} has no parameters, or some without a name. Keep "
                "them in an nn.Module, or in lists, tuples and dicts."
            )
        paths = {value.item(): path for value, path in zip(walk.parameters, walk.paths)}
        self.names = [dotted(paths[number][1:]) for number in sorted(paths)]
        self.ties = {dotted(again[1:]): dotted(first[1:]) for again, first in walk.ties}
        name, count = Counter(self.names).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{count} parameters have the name {name!r}. Change a key.")

    def label(self, prefix: str, weights: Weights) -> dict[str, Any]:
        return {prefix + name: weight for name, weight in zip(self.names, weights)}

    def find(self, archive: Archive, prefix: str, like: Weights) -> Weights:
        """The weights that `label` named, or an error with each way in which they are unlike."""
        saved, wanted = archive.group(prefix), dict(zip(self.names, like))
        faults = [f"{name} is only in the file" for name in saved if name not in wanted]
        for name, weight in wanted.items():
            if name not in saved:
                faults.append(f"{name} is only in the model")
                continue
            for trait in "shape", "dtype":
                theirs, ours = getattr(saved[name], trait), getattr(weight, trait)
                if theirs != ours:
                    faults.append(f"{name} has {trait} {theirs} in the file, {ours} in the model")
        for name, first in archive.notes["ties"].items():
            if (ours := self.ties.get(name, first)) != first:
                faults.append(f"{name} is tied to {first} in the file, to {ours} in the model")
        if faults:
            raise ValueError("\n  ".join([f"{archive.path} does not fit the model:", *faults]))
        return tuple([saved[name] for name in self.names])
