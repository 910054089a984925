"""Choosing, checking and flattening the nested arguments of a transform."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd.core.value import Value
from autograd.engine.operation import operand
from autograd.engine.python_floats import is_python_number
from autograd.errors import TraceError
from autograd.ops.dispatch import as_array, floating
from autograd.tracing.arguments import is_rearranged
from autograd.util.arrays import as_floats, cast_whole, float_dtype, shape_of
from autograd.util.fast_numpy import unbroadcast
from autograd.util.overrides import has_labels
from autograd.util.trees import Structure, constant_leaves, flatten_arguments, place, replaced

Argnums = int | tuple[int, ...]
Function = Callable[..., Any]


def differentiable(leaf: Any) -> Any:
    """A leaf as a floating-point Value, or as a floating-point array of our own."""
    if type(leaf) is not np.ndarray and type(leaf) is not list:
        leaf = operand(leaf)
    return floating(leaf) if isinstance(leaf, Value) else as_floats(leaf)


def plain_copy(leaf: Any) -> Any:
    """The plain numbers that a differentiated leaf stands for."""
    if is_python_number(leaf):
        return float(leaf._data if isinstance(leaf, Value) else leaf)
    if has_labels(leaf):
        return leaf.astype(float)
    return as_floats(leaf._resolve()._data if isinstance(leaf, Value) else leaf)


def select(
    function: Function, argnums: Argnums, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Function, list[Any], Structure]:
    """`function` as a function of the leaves of the chosen arguments alone, and those leaves."""
    if argnums == 0 and type(argnums) is int and args:  # the usual case, by a shorter way
        leaves, structure = flatten_arguments(args[0])
        return _of_leaves(lambda x: function(x, *args[1:], **kwargs), leaves, structure)
    several = isinstance(argnums, tuple | list)
    positions = []
    for position in argnums if several else [argnums]:  # type: ignore[union-attr]
        if not isinstance(position, int | np.integer):
            raise TypeError(f"argnums must be an integer or a tuple of them, not {argnums!r}.")
        if not -len(args) <= position < len(args):
            raise TypeError(
                f"argnums={argnums} is out of range: "
                f"the function was given {len(args)} positional argument(s)."
            )
        positions.append(int(position) % len(args))
    if len(set(positions)) != len(positions):
        raise ValueError(f"argnums={argnums} names an argument twice.")
    chosen = tuple([args[position] for position in positions])
    leaves, structure = flatten_arguments(chosen if several else chosen[0])

    def of_tree(tree: Any) -> Any:
        return function(*replaced(args, positions, tree if several else [tree]), **kwargs)

    return _of_leaves(of_tree, leaves, structure)


def _of_leaves(
    function: Function, leaves: list[Any], structure: Structure
) -> tuple[Function, list[Any], Structure]:
    constants = constant_leaves(structure)
    if constants is None:
        return lambda *x: function(structure.unflatten(x)), leaves, structure

    def with_state(*variables: Any) -> Any:
        given = [old if holds else new for old, new, holds in zip(leaves, variables, constants)]
        tree = structure.unflatten(given)
        result = function(tree)
        if is_rearranged(tree, structure, given):
            raise TraceError(
                "The function sets an attribute of a model that is being differentiated. That is a "
                "copy, so the change would be lost. Keep state in an nn.Buffer and write to it in "
                "place, as in self.mean[...] = new, or return the new value."
            )
        return result

    return with_state, leaves, structure


def matching(what: str, tree: Any, structure: Structure, like: Sequence[Any]) -> list[Any]:
    """The leaves of a tangent or cotangent, checked against the arrays that they go with."""
    try:
        given = structure.flatten_up_to(tree)
    except ValueError as error:
        raise ValueError(f"The {what} does not have the structure {structure}.") from error
    leaves = []
    for path, leaf, primal in zip(structure.paths(), given, like):
        try:
            leaf = as_array(leaf)
        except TypeError as error:
            raise TypeError(f"The {what}{place(path)} is not an array. {error}") from error
        if leaf.shape != primal.shape:
            raise ValueError(f"The {what}{place(path)} has shape {leaf.shape}, not {primal.shape}.")
        leaves.append(cast_whole(leaf, float_dtype(primal), f"The {what}{place(path)}").copy("K"))
    return leaves


def flatten(tree: Any) -> tuple[Any, Callable[[Any], Any]]:
    """All the numbers of a tree as one vector, and the function that builds such a tree again.

    Both directions are differentiable.

    >>> vector, unflatten = ag.flatten({"w": np.eye(2), "b": 5.0})
    >>> vector
    array([5., 1., 0., 0., 1.])
    >>> unflatten(2 * vector)["w"]
    array([[2., 0.],
           [0., 2.]])
    """
    leaves, structure = flatten_arguments(tree)
    leaves = [differentiable(leaf) for leaf in leaves]
    kinds = [(leaf.shape, leaf.dtype) for leaf in leaves]
    ends = list(itertools.accumulate((leaf.size for leaf in leaves), initial=0))

    def unflatten(vector: Any) -> Any:
        vector = as_array(vector)
        if shape_of(vector) != (ends[-1],):
            raise ValueError(f"Expected a vector of {ends[-1]} numbers, got shape {vector.shape}.")
        return structure.unflatten(
            [
                unbroadcast(
                    vector[start:end].reshape(shape) if shape else vector[start], shape, dtype
                ).copy()
                for (start, end), (shape, dtype) in zip(itertools.pairwise(ends), kinds)
            ]
        )

    parts = [leaf.reshape(leaf.size) for leaf in leaves]
    return np.concatenate(parts) if parts else np.zeros(0), unflatten
