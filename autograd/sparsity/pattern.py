"""Which inputs each element of a result may depend on, by one rule for each family of primitives.

Each array of the graph becomes one of sets (see `unions.py`). A step that only moves elements is
run on those as it is.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from autograd.engine.operation import pick
from autograd.engine.traits import Family
from autograd.ops.indexing.primitives import assign, filled, take
from autograd.ops.products.convolution import correlate
from autograd.ops.products.matrices import matmul, matvec
from autograd.ops.reductions.scans import running_sum
from autograd.ops.shapes.joining import join
from autograd.sparsity.unions import EMPTY, Unions
from autograd.tracing.graph import Graph, Slot, Spec, Step
from autograd.transforms.plain import is_own

Sets = np.ndarray


def pattern_of(outline: Graph) -> csr_array:
    """That of the first output, a vector, by the first input, a vector."""
    (size,) = outline.inputs[0].shape
    flow = _Flow(size)
    inputs = [np.arange(size), *map(_empty, outline.inputs[1:])]
    return flow.pattern(flow.through(outline, inputs)[0])


def _empty(spec: Spec) -> Sets:
    return np.broadcast_to(EMPTY, spec.shape)


def _tracked(step: Step, args: list[Sets]) -> list[tuple[int, Sets]]:
    return [(at, x) for at, x in enumerate(args) if type(step.args[at]) is Slot]


def _each_result(step: Step, sets_for: Any) -> Any:
    if type(step.spec) is list:
        return [sets_for(spec.shape) for spec in step.spec]
    return sets_for(step.spec.shape)


class _Flow(Unions):
    def __init__(self, inputs: int) -> None:
        super().__init__(inputs)
        self.places = functools.lru_cache(8)(
            lambda shape: np.arange(math.prod(shape)).reshape(shape)
        )

    def through(self, graph: Graph, inputs: Sequence[Sets]) -> list[Sets]:
        uses = [*enumerate(step.args for step in graph.steps), (-1, graph.outputs)]
        last_use = {x: at for at, args in uses for x in args if type(x) is Slot}
        known: list[Any] = list(inputs)

        def sets_of(x: Any) -> Any:
            return known[x] if type(x) is Slot else _empty(x) if type(x) is Spec else x

        for at, step in enumerate(graph.steps):
            if step.spec is None:
                known.append(None)
                continue
            if step.op.family is Family.INDEX and step.op is not take:
                # A loop of writes must not copy the array each time.
                x = step.args[1]
                is_free = type(x) is Slot and last_use[x] == at and is_own(known, x)
                new, x, *arrays = map(sets_of, step.args)
                known.append(self.write(step, new, x if is_free else x.copy(), arrays))
                del new, x
            else:
                known.append(self.step(step, list(map(sets_of, step.args))))
            for x in step.args:
                if type(x) is Slot and last_use[x] == at:
                    known[x] = None
        return list(map(sets_of, graph.outputs))

    def step(self, step: Step, args: list[Any]) -> Any:
        op, kwargs = step.op, step.kwargs
        if op is pick:
            return args[0][kwargs["at"]]
        if op.family is Family.SHAPE or op is join:
            return np.asarray(op.forward(*args, **kwargs))
        if op is take and not any(index is None for index in args):
            return np.array(op.forward(*args, **kwargs))
        if op is running_sum:
            return self.running(args[0], kwargs["axis"], kwargs["reverse"])
        if op is correlate:
            return self.correlation(step, args)
        if "entries" in kwargs:
            return self.sparse_product(step, args)
        match op.family:
            case Family.ELEMENTWISE:
                parts = [x for _, x in _tracked(step, args)]
                return _each_result(step, functools.partial(self.joined, parts))
            case Family.REDUCTION | Family.ALONG_AXIS:
                return self.along_axes(step, args)
            case Family.STACKED:
                return self.stacked(step, args)
            case Family.SUBROUTINE:
                return self.through(kwargs["body"], args)
            case Family.LOOP if kwargs["loop"].length:
                return self.loop(kwargs["loop"], args[1:])
        parts = [self.whole(x) for _, x in _tracked(step, args)]
        return _each_result(step, functools.partial(self.joined, parts))

    def whole(self, x: Sets) -> Sets:
        return self.grouped(0, x, ())

    def write(self, step: Step, new: Sets, x: Sets, arrays: list[Any]) -> Sets:
        if any(array is None for array in arrays):
            return self.joined([x, self.whole(new)], x.shape)
        if step.op is assign:
            return assign.forward(new, x, *arrays, **step.kwargs, in_place=True)
        places = self.places(x.shape)[filled(step.kwargs["index"], tuple(arrays))]
        distinct, groups = np.unique(places, return_inverse=True)
        added = self.grouped(groups.reshape(np.shape(places)), new, distinct.shape)
        x.flat[distinct] = self.joined([x.flat[distinct], added], distinct.shape)
        return x

    def along_axes(self, step: Step, args: list[Sets]) -> Any:
        axes = tuple(np.atleast_1d(step.kwargs["axis"]).astype(int))
        parts = [self.over(x, axes) for _, x in _tracked(step, args)]

        def spread(shape: tuple[int, ...]) -> Sets:
            fitted = [x if x.ndim == len(shape) else x.squeeze(axes) for x in parts]
            return self.joined(fitted, shape)

        return _each_result(step, spread)

    def running(self, x: Sets, axis: int, reverse: bool) -> Sets:
        """Each element takes in those before it, in rounds that double the reach."""
        x = np.array(x)
        lines, reach = np.moveaxis(x, axis, 0)[:: -1 if reverse else 1], 1
        while reach < len(lines):
            lines[reach:] = self.joined([lines[reach:], lines[:-reach]], lines[reach:].shape)
            reach *= 2
        return x

    def stacked(self, step: Step, args: list[Sets]) -> Any:
        op, tracked = step.op, _tracked(step, args)
        if op is matmul:
            return self.joined([self.over(x, [-1 - at]) for at, x in tracked], step.spec.shape)
        if op is matvec:
            sums = [(self.over(x, [-1]), at) for at, x in tracked]
            return self.joined([x if at else x[..., 0] for x, at in sums], step.spec.shape)
        rank = max(x.ndim - core for x, core in zip(args, op.core))
        cores = [(x, tuple(range(-op.core[at], 0))) for at, x in tracked]
        parts = [self.over(x, core).squeeze(core) for x, core in cores]

        def spread(shape: tuple[int, ...]) -> Sets:
            return self.joined([x[..., *[None] * (len(shape) - rank)] for x in parts], shape)

        return _each_result(step, spread)

    def sparse_product(self, step: Step, args: list[Sets]) -> Sets:
        """Each row times a constant matrix, or for a `matmul` from the left, each column."""
        ((at, x),), (rows, columns) = _tracked(step, args), step.kwargs["entries"]
        axis = -2 if step.op is matmul and at else -1
        places = np.moveaxis(self.places(step.spec.shape), axis, -1)
        members = np.moveaxis(x, axis, -1)[..., rows]
        return self.grouped(places[..., columns], members, step.spec.shape)

    def correlation(self, step: Step, args: list[Sets]) -> Sets:
        (a, v), shape = args, step.spec.shape
        n, m = a.shape[-1], v.shape[-1]
        lags = step.kwargs["start"] + np.arange(shape[-1])
        # The result at each lag depends on one slice of each argument: where they overlap.
        first, end = np.clip(lags, 0, n), np.clip(lags + m, 0, n)
        ends = [(first, end), (first - lags, end - lags)]
        return self.joined([self.runs(x, *ends[at]) for at, x in _tracked(step, args)], shape)

    def runs(self, x: Sets, first: np.ndarray, end: np.ndarray) -> Sets:
        """The union of `x[..., i:j]` for each pair of ends, from two slices of length 2**k."""
        found, width = np.full(x.shape[:-1] + first.shape, EMPTY), 1
        while width <= np.max(end - first, initial=0):
            chosen = (width <= end - first) & (end - first < 2 * width)
            halves = [x[..., first[chosen]], x[..., end[chosen] - width]]
            found[..., chosen] = self.joined(halves, halves[0].shape)
            x = self.joined([x[..., :-width], x[..., width:]], x[..., width:].shape)
            width *= 2
        return found

    def loop(self, loop: Any, args: list[Sets]) -> list[Sets]:
        carry, xs, constants = loop.split(args)
        order, rows = slice(None, None, -1 if loop.reverse else 1), []
        for at in range(loop.length)[order]:
            results = self.through(loop.body, [*carry, *[x[at, ...] for x in xs], *constants])
            skipped = [[x] * loop.stops_early for x in carry]
            carry = [self.joined([new, *old], new.shape) for new, old in zip(results, skipped)]
            rows.append(results[loop.carries :])
        return [*carry, *[np.array(column)[order] for column in zip(*rows)]]
