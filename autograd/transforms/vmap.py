"""`vmap`: record the function on one example, and replay it on them all."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from autograd.context import MODE
from autograd.ops.dispatch import as_array
from autograd.primitive import admit
from autograd.support.arrays import NUMBERS, shape_of
from autograd.support.keeping import same_bits
from autograd.support.names import place
from autograd.support.trees import (
    Structure,
    flatten_arguments,
    flatten_results,
    replaced,
    spread_over,
)
from autograd.tracing.graph import GuardFailed
from autograd.tracing.randomness import no_draws
from autograd.tracing.state import Reach
from autograd.tracing.trace import record
from autograd.transforms.arguments import Function
from autograd.transforms.batching import Batched, example, replay_batched, with_batch
from autograd.transforms.wrapper import transform, wraps
from autograd.value import Value

Result = tuple[list[Any], Structure]
_ARRAYS = (Value, np.ndarray, *NUMBERS)


@transform
def vmap(function: Function, in_axes: Any = 0, out_axes: Any = 0) -> Function:
    """Map a function over an axis, giving what a loop would give, in whole-array operations.

    `in_axes` is the axis to map in every positional argument, or a tuple with one entry for each,
    which may be nested like that argument. None shares an argument among the examples, as keyword
    arguments are. `out_axes` says likewise where the batch goes in the result.

    >>> error = lambda w, x: np.sum((x @ w) ** 2)
    >>> ag.vmap(ag.grad(error), in_axes=(None, 0))(np.ones(2), np.eye(2))
    array([[2., 0.],
           [0., 2.]])
    """

    @wraps(function)
    def mapped(*args: Any, **kwargs: Any) -> Any:
        leaves, structure = flatten_arguments(args)
        axes = _axes("in_axes", tuple(in_axes) if type(in_axes) is list else in_axes, structure)
        names = [f"args{place(path)}" for path in structure.paths()]
        inputs = list(map(_batch_first, leaves, axes, names))
        size = _batch_size(inputs, names)

        def on_example(*leaves: Any) -> Any:
            return function(*structure.unflatten(leaves), **kwargs)

        reach = Reach([function, args, kwargs], with_tests=False)
        with no_draws(reach.generators):
            outputs, nesting = _at_once(on_example, inputs) or _in_a_loop(on_example, inputs, size)
        axes = _axes("out_axes", out_axes, nesting)
        return nesting.unflatten([_placed(y, axis, size) for y, axis in zip(outputs, axes)])

    return mapped


def _axes(name: str, axes: Any, structure: Structure) -> list[int | None]:
    try:
        return [
            axis if axis is None else operator.index(axis) for axis in spread_over(axes, structure)
        ]
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name}={axes!r} must be an integer, None, or those nested like {structure}."
        ) from error


def _batch_first(leaf: Any, axis: int | None, name: str) -> Any:
    if axis is None:
        return leaf
    remedy = "Use None for an argument that the examples share."
    try:
        array = as_array(leaf)
    except TypeError as error:
        raise TypeError(f"in_axes asks for axis {axis} of {name}. {error} {remedy}") from error
    if not -array.ndim <= axis < array.ndim:
        raise ValueError(
            f"in_axes asks for axis {axis} of {name}, which has shape {array.shape}. {remedy}"
        )
    return Batched(np.moveaxis(array, axis, 0) if axis else array)


def _batch_size(inputs: list[Any], names: list[str]) -> int:
    sizes = {name: len(x.data) for name, x in zip(names, inputs) if type(x) is Batched}
    if not sizes:
        raise ValueError("in_axes must map at least one array argument.")
    if len(set(sizes.values())) > 1:
        lengths = ", ".join(f"{name} has {size}" for name, size in sizes.items())
        raise ValueError(f"The batch axes have different lengths: {lengths}.")
    return next(iter(sizes.values()))


def _first(x: Any) -> Any:
    """The example to record. An empty batch gets one made up: a valid index, or a safe divisor."""
    if type(x) is Batched and not len(x.data):
        zeros = np.sum(x.data, axis=0, dtype=x.data.dtype)  # followed by whoever follows `x`
        return zeros + 1 if zeros.dtype.kind == "f" else zeros
    return example(x, 0)


def _at_once(function: Function, inputs: list[Any]) -> Result | None:
    """None if the examples differ in a way that one graph cannot follow."""
    places = [
        at for at, x in enumerate(inputs) if isinstance(x, Batched | Value) or _is_real_array(x)
    ]
    traced = [inputs[at] for at in places]

    def of_traced(*placeholders: Any) -> Any:
        return function(*replaced(inputs, places, placeholders))

    recording, _ = record(of_traced, list(map(_first, traced)), all_live=False)
    is_empty = any(type(x) is Batched and not len(x.data) for x in traced)
    is_entangled = recording.written or recording.writes_overlap([*traced, *recording.captured])
    if is_entangled and not is_empty:
        return None
    try:
        outputs = replay_batched(recording.graph, [*traced, *recording.captured])
    except GuardFailed:
        return None
    return recording.result_leaves(outputs), recording.structure


def _is_real_array(x: Any) -> bool:
    return type(x) is np.ndarray and x.dtype.kind in "fiub"


def _in_a_loop(function: Function, inputs: list[Any], size: int) -> Result:
    rows, outlines = [], []
    for n in range(size):
        leaves, structure = flatten_results(function(*[example(x, n) for x in inputs]))
        # The next example may write to what this one returned.
        rows.append([y.copy() if isinstance(y, Value | np.ndarray) else y for y in leaves])
        outlines.append((structure, list(map(shape_of, leaves))))
        if outlines[n] != outlines[0]:
            first, this = (nesting.unflatten(of) for nesting, of in (outlines[0], outlines[n]))
            raise ValueError(
                f"vmap cannot stack results of different shapes: {first} for example 0, "
                f"{this} for example {n}. np.where keeps a shape that x[mask] would change."
            )
    return list(map(_stacked, zip(*rows))), structure


def _stacked(column: tuple[Any, ...]) -> Any:
    """One leaf of the result, from all the examples. It stays shared if it provably is."""
    first = column[0]
    if not all(isinstance(y, _ARRAYS) for y in column):
        if any(isinstance(y, _ARRAYS) or y != first for y in column):
            raise TypeError(f"vmap cannot stack results such as {first!r} that are not all arrays.")
        return first
    stack = np.stack(column)
    # Values with equal numbers may still differ in their derivatives.
    is_shared = not isinstance(stack, Value) and same_bits(stack[1:], stack[:-1])
    return stack[0] if is_shared else Batched(stack)


def _placed(y: Any, axis: int | None, size: int) -> Any:
    if not isinstance(y, (Batched, *_ARRAYS)):
        return y
    if axis is not None:
        y = with_batch(y, size)
        y = np.moveaxis(y, 0, normalize_axis_index(axis, y.ndim, "out_axes")) if axis else y
    elif type(y) is Batched:
        raise ValueError(
            "out_axes is None for a result that depends on the example, or on the branch it takes."
        )
    return np.copy(admit(y, MODE.get())) if shape_of(y) else y
