"""`save` and `load`: a model's parameters in a file, by name, and all else that it holds."""

from __future__ import annotations

import copy
import itertools
import json
import os
from collections import Counter
from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import Tree, Weights, as_inexact, weights_of
from nn._tree import Walk, dotted, with_constants
from nn.io.description import CONSTANTS, Description, describe
from nn.io.restoring import Restorer, data_at
from nn.io.safetensors import Archive, FilePath, read
from nn.module import Module
from nn.roles import as_weights, is_numbers

WEIGHTS, DESCRIPTION = "weights/", "description"


def save(model: Tree, path: FilePath) -> None:
    """Write `model` to a safetensors file, which is never left half written.

    That is its parameters and buffers, all the other data that it holds, and the names of its code.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     nn.save(nn.MLP([3, 2]), f"{folder}/model.safetensors")
    """
    if isinstance(model, str | os.PathLike):
        raise TypeError("The model comes first, as in nn.save(model, path).")
    names = Names(model)
    arrays = names.label(WEIGHTS, weights_of(model)) | description_arrays(model)
    Archive(path, arrays, {"ties": names.ties}).write()


def load(path: FilePath, like: Tree, *, same_code: bool = True) -> Tree:
    """A new model with the code of `like` and the data in the file. Nothing in the file is run.

    The parameters' names, shapes and dtypes must be those of `like`, which is left as it is. So
    must the classes and functions, unless `same_code` is false, as after renaming one.

    >>> import tempfile
    >>> model = nn.MLP([3, 2], seed=1)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     nn.save(model, f"{folder}/model.safetensors")
    ...     loaded = nn.load(f"{folder}/model.safetensors", like=nn.MLP([3, 2]))
    >>> np.array_equal(loaded.layers[0].weight.data, model.layers[0].weight.data)
    True
    """
    archive = read(path)
    names, held = Names(like), _held_as_constants(archive, like)
    archive.arrays.update({WEIGHTS + name: weight for name, weight in held.items()})
    weights = iter(names.find(archive, WEIGHTS, weights_of(like)))
    values: dict[int, ag.Value] = {}  # one that a list or a dict holds twice stays one

    def loaded(leaf: Any) -> Tree:
        weight = next(weights)
        if not isinstance(leaf, ag.Value):
            return weight
        if id(leaf) not in values:
            values[id(leaf)] = copy.deepcopy(leaf)  # with its name, and frozen if that is
            values[id(leaf)].data, values[id(leaf)].grad = weight, None
        return values[id(leaf)]

    model = ag.tree_map(loaded, like)
    if DESCRIPTION not in archive.arrays:
        return _with_version_1_constants(archive, model)
    restorer = Restorer(description_in(archive, model), same_code=same_code)
    restorer.kept = {id(x) for name, x in zip(names.names, ag.leaves(model)) if name in held}
    model = restorer.model(model)
    if same_code:
        _check_places(path, restorer.new_arrays)
    if restorer.faults:
        error = mismatch_error(path, restorer.faults)
        if same_code:
            error.add_note("If you have changed the model's code on purpose, pass same_code=False.")
        raise error
    return model


def _held_as_constants(archive: Archive, like: Tree) -> dict[str, np.ndarray]:
    """Parameters of `like` that the file has as constants, since arrays were assigned to them."""
    walk, held = Walk(_holding(like)), {}
    saved = description_in(archive, like) if DESCRIPTION in archive.arrays else None
    for path, leaf, mark in zip(walk.paths, walk.leaves, walk.marks):
        if WEIGHTS + (name := dotted(path[1:])) in archive.arrays:
            continue
        data = data_at(saved, path[1:]) if saved else archive.arrays.get(CONSTANTS + name)
        if data is None and not saved and mark and mark.was_plain:
            data = leaf.data  # version 1 leaves to `like` what it does not hold
        if is_numbers(data):
            held[name] = as_weights(data, as_inexact(leaf).dtype)
    return held


def description_arrays(model: Tree) -> dict[str, np.ndarray]:
    """What a file holds of a model beside its parameters."""
    root, arrays = describe(model)
    # Not among the notes, whose size safetensors limits: a vocabulary may be large.
    return arrays | {DESCRIPTION: np.frombuffer(json.dumps(root).encode(), np.uint8)}


def description_in(archive: Archive, like: Tree) -> Description:
    if DESCRIPTION not in archive.arrays:
        return describe(_with_version_1_constants(archive, like))
    return Description(json.loads(archive.arrays[DESCRIPTION].tobytes()), archive.arrays)


def _with_version_1_constants(archive: Archive, model: Tree) -> Tree:
    """Version 1 has no description, only the arrays in attributes, lists and dicts, by name."""
    holder, saved = _holding(model), archive.group(CONSTANTS)
    walk = Walk(holder)
    places = {dotted(path[1:]) for path in [*dict(walk.constants), *walk.paths]}
    _check_places(archive.path, sorted(saved.keys() - places))
    return with_constants(holder, {f"model.{name}": x[()] for name, x in saved.items()}).model


def _check_places(path: FilePath, missing: list[str]) -> None:
    if missing:
        raise ValueError(f"{path} has arrays that the model has no place for: {missing}.")


def mismatch_error(path: FilePath, faults: list[str]) -> ValueError:
    return ValueError("\n  ".join([f"{path} does not fit the model:", *faults]))


def _holding(model: Tree) -> Tree:
    """A module around a model, so that one walk names what is in bare lists and dicts too."""
    holder = Module()
    vars(holder)["model"] = model
    return holder


class Names:
    """What a model's parameters are called in a file, in the order of its leaves."""

    def __init__(self, model: Tree) -> None:
        counter = itertools.count()
        walk = Walk(_holding(ag.tree_map(lambda _: ag.Value(next(counter)), model)))
        if not walk.paths or len(walk.paths) != next(counter):
            raise TypeError(
                f"This {type(model).__name__} has no parameters, or some without a name. Keep "
                "them in an nn.Module, or in lists, tuples and dicts."
            )
        paths = {value.item(): path for value, path in zip(walk.leaves, walk.paths)}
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
            raise mismatch_error(archive.path, faults)
        return tuple([saved[name] for name in self.names])
