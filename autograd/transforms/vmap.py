"""`vmap`: record the function on one example, and replay it on them all."""

from __future__ import annotations

import contextlib
import functools
import itertools
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from autograd.core.mode import MODE
from autograd.core.value import Value, as_visible
from autograd.ops.dispatch import as_array
from autograd.tracing.arguments import (
    LISTS_STAY,
    containers,
    has_own_meaning,
    is_rearranged,
    replay_once,
)
from autograd.tracing.graph import GuardFailed
from autograd.tracing.noise import IS_MAPPING
from autograd.tracing.state.observer import Observer
from autograd.tracing.trace import record
from autograd.transforms.arguments import Function
from autograd.transforms.batching import Batched, example, replay_batched, with_batch
from autograd.transforms.wrapper import transform, wraps
from autograd.util.arrays import NUMBERS, is_inexact, shape_of
from autograd.util.memory import same_bits
from autograd.util.trees import (
    Structure,
    flatten_arguments,
    flatten_results,
    is_list_of_numbers,
    place,
    replaced,
    spread_over,
)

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

        batch = _Batch(args, structure, leaves, axes, inputs, size)
        try:
            with IS_MAPPING.using(True):
                outputs, nesting = _mapped(function, batch, kwargs)
        except (TypeError, AttributeError) as error:
            if any(map(is_list_of_numbers, leaves)):
                error.add_note(LISTS_STAY)
            raise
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
        array = as_array(np.asarray(leaf) if has_own_meaning(leaf) else leaf)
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
        zeros = np.sum(x.data, axis=0, dtype=x.data.dtype)  # tracked wherever `x` is
        return zeros + 1 if is_inexact(zeros) else zeros
    return example(x, 0)


class _Batch(NamedTuple):
    """The positional arguments. `inputs` are their leaves, with the mapped ones as `Batched`."""

    args: tuple[Any, ...]
    structure: Structure
    leaves: list[Any]
    axes: list[int | None]
    inputs: list[Any]
    size: int

    def example(self, n: int) -> list[Any]:
        """The arguments that a loop would pass. One that is wholly shared is the caller's own."""
        taken = map(_taken, self.leaves, self.axes, self.inputs, [n] * len(self.leaves))
        triples = zip(self.args, self.structure.unflatten(taken), self.structure.children())
        ends = itertools.accumulate(child.num_leaves for child in self.structure.children())
        return [
            new if any(axis is not None for axis in self.axes[end - of.num_leaves : end]) else old
            for (old, new, of), end in zip(triples, ends)
        ]

    @property
    def fits_values(self) -> bool:
        """Whether a Value can stand for each example, and combine with what they share."""
        mapped = [leaf for leaf, axis in zip(self.leaves, self.axes) if axis is not None]
        return not (any(map(has_own_meaning, self.leaves)) or any(map(is_list_of_numbers, mapped)))


def _taken(leaf: Any, axis: int | None, batched: Any, n: int) -> Any:
    """Example `n` of a leaf, of the type that indexing it gives."""
    if axis is None or not (is_list_of_numbers(leaf) or has_own_meaning(leaf)):
        return example(batched, n)
    axis %= batched.data.ndim
    if type(leaf) is list:
        return [_taken(row, axis - 1, batched, n) for row in leaf] if axis else leaf[n]
    return getattr(leaf, "iloc", leaf)[(slice(None),) * axis + (n,) if axis else n]


def _mapped(function: Function, batch: _Batch, kwargs: dict[str, Any]) -> Result:
    inputs, structure = batch.inputs, batch.structure
    places = [
        at for at, x in enumerate(inputs) if isinstance(x, Batched | Value) or _is_numeric_array(x)
    ]
    static = replaced(inputs, places, [None] * len(places))
    roots = [function, kwargs, *static, *containers(structure, inputs)]
    observer, done = Observer(roots), []
    run = functools.partial(observer.run, function, **kwargs)
    is_plain = batch.fits_values and not any(map(has_own_meaning, flatten_arguments(kwargs)[0]))
    if is_plain or not batch.size:
        traced, rearranged = [inputs[at] for at in places], []

        def of_traced(*placeholders: Any) -> Any:
            leaves = replaced(inputs, places, placeholders)
            args = structure.unflatten(leaves)
            result = run(*args)
            rearranged.append(is_rearranged(args, structure, leaves))
            return result

        first = list(map(_first, traced))
        recording, _ = record(of_traced, first, all_live=False, needs_numbers=False)
        varies, given = observer.finish(), [*traced, *recording.captured]
        is_astray = any(rearranged) or recording.caught or recording.writes_overlap(given)
        if not (varies or is_astray or recording.written) or not batch.size:
            with contextlib.suppress(GuardFailed):  # the examples take different paths
                outputs = replay_batched(recording.graph, given)
                return recording.result_leaves(outputs), recording.structure
        if is_astray:
            observer.refuse_second_run(recording.caught)
        elif varies:  # the first example has had its side effects
            done.append(replay_once(recording, [*first, *recording.captured]))
    rest = (run(*batch.example(n)) for n in range(len(done), batch.size))
    result = _in_a_loop(itertools.chain(done, rest))
    observer.draws.refuse()
    return result


def _is_numeric_array(x: Any) -> bool:
    return type(x) is np.ndarray and x.dtype.kind in "fiubc"


def _in_a_loop(results: Iterable[Any]) -> Result:
    rows, outlines = [], []
    for n, result in enumerate(results):
        leaves, structure = flatten_results(result)
        leaves = [y.to_numpy() if hasattr(type(y), "iloc") else y for y in leaves]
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
    is_shared = type(stack) is np.ndarray and same_bits(stack[1:], stack[:-1])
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
    if has_own_meaning(y):
        return y
    return np.copy(as_visible(y, MODE.get())) if shape_of(y) else y
