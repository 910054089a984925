"""Replaying a graph on a whole batch at once, with one rule for each family of primitives.

A batched array has the batch as its first axis. Steps with no batched argument run once.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from autograd.engine.traits import Family
from autograd.ops.indexing import primitives as indexing
from autograd.ops.shapes import reshaping as shapes
from autograd.tracing.graph import Graph, Step, apply_step
from autograd.transforms.checkpoint import checkpoint
from autograd.util.arrays import blank, shape_of


class Batched(NamedTuple):
    data: Any

    def all(self) -> Any:
        return self.data.all()

    @property
    def shape(self) -> tuple[int, ...]:
        """That of one example."""
        return self.data.shape[1:]


def replay_batched(graph: Graph, inputs: Sequence[Any]) -> list[Any]:
    """The outputs for inputs of which some are `Batched`. Those that vary are `Batched` too."""
    with np.errstate(all="ignore"):  # the steps may be from a backward pass, or a silenced block
        return graph.replay(inputs, _apply)


def example(x: Any, n: int) -> Any:
    return x.data[n] if type(x) is Batched else x


def unwrapped(x: Any) -> Any:
    return x.data if type(x) is Batched else x


def with_batch(x: Any, size: int) -> Any:
    """The data of a batched array, or a shared one repeated for each example."""
    return x.data if type(x) is Batched else np.broadcast_to(x, (size, *shape_of(x)))


def _apply(step: Step, args: list[Any]) -> Any:
    size = next((len(arg.data) for arg in args if type(arg) is Batched), None)
    if size is None:
        return apply_step(step, args)
    out = RULES[step.op.family](step, args, size)
    if step.op.family in (Family.SUBROUTINE, Family.LOOP, Family.SIZED):  # results may be shared
        return out
    return tuple(map(Batched, out)) if type(out) is tuple else Batched(out)


def _aligned(x: Any, rank: int) -> Any:
    """An argument ready to broadcast against examples of this rank."""
    if type(x) is not Batched:
        return x
    if len(x.shape) == rank:
        return x.data
    return x.data.reshape(len(x.data), *((1,) * rank + x.shape)[len(x.shape) :])


def _elementwise(step: Step, args: list[Any], size: int) -> Any:
    rank = max(len(shape_of(arg)) for arg in args)
    return step.op.apply(*[_aligned(arg, rank) for arg in args], **step.kwargs)


def _stacked(step: Step, args: list[Any], size: int) -> Any:
    stack = max(len(shape_of(arg)) - core for arg, core in zip(args, step.op.core))
    aligned = [_aligned(arg, stack + core) for arg, core in zip(args, step.op.core)]
    return step.op.apply(*aligned, **step.kwargs)


def _by_axes(step: Step, args: list[Any], size: int) -> Any:
    """Each keyword that counts axes makes room for one more in front."""
    kwargs = dict(step.kwargs)
    if "axis" in kwargs:
        axis = kwargs["axis"]
        kwargs["axis"] = tuple([k + 1 for k in axis]) if type(axis) is tuple else axis + 1
    if "axes" in kwargs:
        kwargs["axes"] = (0, *[k + 1 for k in kwargs["axes"]])
    if "shape" in kwargs:
        kwargs["shape"] = (size, *step.spec.shape)
    if step.op is shapes.broadcast:
        return step.op.apply(_aligned(args[0], len(step.spec.shape)), **kwargs)
    return step.op.apply(*[with_batch(arg, size) for arg in args], **kwargs)


def _index(step: Step, args: list[Any], size: int) -> Any:
    reads = step.op is indexing.take
    new, x, *arrays = [None, *args] if reads else args
    template, ndim = step.kwargs["index"], len(shape_of(x))
    batch_index: Any = (slice(None), *template)
    picked = at = 0  # the axes that the arrays make, and how many others come before them
    if arrays:
        picked = max(len(shape_of(array)) for array in arrays)
        layout = indexing.Layout.of(template, ndim)
        vary = any(type(array) is Batched for array in arrays)
        arrays = [_aligned(array, picked) for array in arrays]
        if reads and type(x) is not Batched:
            return np.moveaxis(step.op.apply(x, *arrays, index=template), layout.at, 0)
        if vary or indexing.Layout.of(batch_index, ndim + 1).at != layout.at + 1:
            # An array for the batch axis too, which brings all the arrays' axes to the front.
            arrays.insert(0, np.arange(size).reshape(size, *[1] * picked))
            batch_index, at = (indexing.ARRAY, *template), layout.at
    in_front, in_place = range(1, picked + 1), range(at + 1, at + picked + 1)
    if reads:
        out = step.op.apply(unwrapped(x), *arrays, index=batch_index)
        return np.moveaxis(out, in_front, in_place) if at else out

    rank = blank(shape_of(x))[layout.basic if arrays else template].ndim
    rank += picked - (len(layout.axes) if arrays else 0)
    new = _aligned(Batched(with_batch(new, size)), rank)
    new = np.moveaxis(new, in_place, in_front) if at else new
    return step.op.apply(new, with_batch(x, size), *arrays, index=batch_index)


def _subroutine(step: Step, args: list[Any], size: int) -> Any:
    varies: list[bool] = []

    def batched_body(*data: Any) -> list[Any]:
        inputs = [Batched(x) if type(arg) is Batched else x for x, arg in zip(data, args)]
        outputs = replay_batched(step.kwargs["body"].graph, inputs)
        varies[:] = [type(y) is Batched for y in outputs]
        return list(map(unwrapped, outputs))

    outputs = checkpoint(batched_body)(*map(unwrapped, args))
    return tuple([Batched(y) if is_batched else y for y, is_batched in zip(outputs, varies)])


def _one_by_one(step: Step, args: list[Any], size: int) -> Any:
    several = type(step.spec) is list
    rows = [apply_step(step, [example(arg, n) for arg in args]) for n in range(size)]
    stacks = [
        np.stack([row[at] if several else row for row in rows])
        if size
        else np.zeros((0, *spec.shape), spec.dtype)
        for at, spec in enumerate(step.spec if several else [step.spec])
    ]
    return tuple(stacks) if several else stacks[0]


RULES = {
    Family.ELEMENTWISE: _elementwise,
    Family.STACKED: _stacked,
    Family.REDUCTION: _by_axes,
    Family.ALONG_AXIS: _by_axes,
    Family.SHAPE: _by_axes,
    Family.INDEX: _index,
    Family.SUBROUTINE: _subroutine,
    Family.OPAQUE: _one_by_one,
}
