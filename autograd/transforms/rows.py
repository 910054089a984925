"""How a function's result depends on the rows of a batch, read from its recorded graph."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd.engine.operation import pick
from autograd.engine.traits import Family
from autograd.tracing.graph import Graph, Slot, Spec, Step, guard
from autograd.tracing.noise import noise
from autograd.tracing.trace import Recording, Trace, record
from autograd.transforms.row_rules import (
    COUNT,
    INVERSE_COUNT,
    MEAN,
    MIXED,
    NONE,
    SUM,
    UNKNOWN,
    Operand,
    Rows,
    State,
    state_after,
)
from autograd.util.arrays import is_inexact, shape_of
from autograd.util.trees import flatten_results

FEW = 3  # the rows of the second recording
_PLAIN = (bool, int, float, str, tuple, np.generic, np.dtype)  # keywords that == can compare


def row_dependence(function: Callable[..., Any], *batches: Any, derivative: bool = False) -> str:
    """How `function(*batches)` depends on the rows of its arguments, which are trees of arrays.

    "rows": each row of the result comes from that row of the arguments alone, so the function may
    be applied to a few rows at a time. "sum" or "mean": it is that of a term for each row. "none":
    it does not depend on them. "mixed": it combines them in another way. "unknown": the graph does
    not tell, as with a custom primitive, noise, a branch on the rows, or a constant that depends on
    their number or position. To find those the function is also recorded on three rows.

    With `derivative`, only what carries a gradient counts, on this very batch, and a mean is a sum.

    >>> X = np.ones((5, 2))
    >>> [ag.row_dependence(f, X) for f in (np.tanh, np.mean, lambda x: x - x.mean(axis=0))]
    ['rows', 'mean', 'mixed']
    """
    arrays, structure = flatten_results(batches)
    lengths = {shape_of(x)[:1] for x in arrays}
    if len(lengths) != 1 or lengths & {(), (0,)}:
        shapes = list(map(shape_of, arrays))
        raise ValueError(f"The arrays need one number of rows, above 0, not the shapes {shapes}.")
    count = len(arrays[0])

    def recorded(size: int) -> Recording:
        given = arrays if size == count else [x[np.arange(size) % count] for x in arrays]
        with noise(size), np.errstate(all="ignore"):  # the caller's stream does not move
            trace = Trace(all_live=False)
            return record(lambda *x: function(*structure.unflatten(x)), given, trace=trace)[0]

    size = count if derivative else max(count, FEW + 1)
    try:
        first = recorded(size)
        second = first if derivative else recorded(FEW)
    except Exception:  # it cannot be traced, or needs all its rows
        return UNKNOWN
    is_alike = list(map(id, first.captured)) == list(map(id, second.captured))
    has_state = not derivative and any(at >= len(arrays) for at in first.written)
    if not is_alike or has_state or first.caught or first.structure != second.structure:
        return UNKNOWN
    walk = _Walk(size, derivative)
    inputs = [Rows(0) if at < len(arrays) else NONE for at in range(len(first.graph.inputs))]
    outputs = walk.outputs(first.graph, second.graph, inputs)
    kinds = {walk.kind(outputs[y]) if type(y) is Slot else NONE for y in first.leaves} or {NONE}
    if MIXED in kinds or kinds == {SUM}:
        return MIXED if MIXED in kinds else SUM
    return UNKNOWN if len(kinds) > 1 or walk.branches else kinds.pop()


class _Walk:
    """Follows the rows through a graph, beside its twin, which was recorded on `FEW` rows."""

    def __init__(self, size: int, derivative: bool) -> None:
        self.size, self.derivative = size, derivative
        self.branches = False

    def kind(self, output: Operand) -> str:
        state, shape = output
        if type(state) is Rows:
            return "rows" if state == Rows(0) and shape[0] == self.size else UNKNOWN
        if state == MEAN and self.derivative:
            return SUM
        return state if state in (NONE, SUM, MEAN, MIXED) else UNKNOWN

    def outputs(self, graph: Graph, twin: Graph, inputs: Sequence[State]) -> list[Operand]:
        if (len(graph.steps), len(graph.outputs)) != (len(twin.steps), len(twin.outputs)):
            return [Operand(UNKNOWN, ())] * len(graph.outputs)
        known = [Operand(state, spec.shape) for state, spec in zip(inputs, graph.inputs)]

        def operand(x: Any, other: Any) -> Operand:
            if type(x) is Slot or type(other) is Slot:
                is_same = type(x) is type(other) and x == other
                return known[x] if is_same else Operand(UNKNOWN, ())
            return Operand(self.constant(x, other), shape_of(x))

        for step, other in zip(graph.steps, twin.steps):
            state = self.step(step, other, list(map(operand, step.args, other.args)))
            known.append(Operand(state, getattr(step.spec, "shape", ())))
        return list(map(operand, graph.outputs, twin.outputs))

    def step(self, step: Step, twin: Step, args: list[Operand]) -> State:
        states = [arg.state for arg in args]
        if guard in (step.op, twin.op):
            self.branches |= not self.derivative and any(state != NONE for state in states)
        if step.op is not twin.op or len(step.args) != len(twin.args):
            return UNKNOWN
        if step.op.family is Family.SUBROUTINE:
            graphs = step.kwargs["body"].graph, twin.kwargs["body"].graph
            return [output.state for output in self.outputs(*graphs, states)]
        if step.op.family is Family.LOOP:
            return self.loop(step.kwargs["loop"], twin.kwargs["loop"], states)
        if not _are_same_keywords(step, twin):
            return UNKNOWN
        if step.op is pick:
            return states[0][step.kwargs["at"]] if type(states[0]) is list else states[0]
        has_slope = type(step.spec) is list or is_inexact(step.spec)
        if self.derivative and not (step.op.differentiable and has_slope):
            return NONE
        state = state_after(step, args, self.size)
        if self.derivative or type(step.spec) is list:
            return MEAN if state == SUM else state  # to a derivative, a constant term is nothing
        grown = self.grown(step.spec, twin.spec)
        if state == NONE and step.op.name == "broadcast_to":
            return grown
        if type(state) is Rows:
            return state if type(grown) is Rows and grown.axis == state.axis else UNKNOWN
        return state if grown == NONE or state == MIXED else UNKNOWN

    def loop(self, loop: Any, twin: Any, states: list[State]) -> State:
        """Rows stay apart if the body keeps them so, and they have no say in how often it runs."""
        if any(state == MIXED for state in states):
            return MIXED
        settings = [(x.carries, x.scanned, x.length, x.reverse) for x in (loop, twin)]
        carry, xs, constants = loop.split(states[1:])
        if settings[0] != settings[1] or states[0] != NONE or Rows(0) in xs:
            return UNKNOWN
        inputs = [*carry, *[_moved(x, -1) for x in xs], *[_moved(x, 0) for x in constants]]
        while True:
            found = [_moved(y.state, 0) for y in self.outputs(loop.body, twin.body, inputs)]
            pairs = zip(found, inputs[: loop.carries])
            carry = [_moved(old, 0) if new == NONE else _joined(old, new) for new, old in pairs]
            if UNKNOWN in carry or (loop.length is None and carry[0] != NONE):
                return UNKNOWN
            if carry == inputs[: loop.carries]:
                return carry + [_moved(y, 1) for y in found[loop.carries :]]
            inputs[: loop.carries] = carry

    def grown(self, spec: Spec, twin: Spec) -> State:
        """The one axis whose length is in proportion to the number of rows, if any differs."""
        if len(spec.shape) != len(twin.shape) or spec.dtype != twin.dtype:
            return UNKNOWN
        axes = [k for k, (n, m) in enumerate(zip(spec.shape, twin.shape)) if n != m]
        if len(axes) == 1 and spec.shape[axes[0]] * FEW == twin.shape[axes[0]] * self.size:
            return Rows(axes[0])
        return UNKNOWN if axes else NONE

    def constant(self, x: Any, twin: Any) -> State:
        if x is twin:
            return NONE
        x, twin = np.asarray(x), np.asarray(twin)
        grown = self.grown(Spec.of(x), Spec.of(twin))
        if type(grown) is Rows:
            if x.size == self.size and all(_is_range(each) for each in (x, twin)):
                return Rows(grown.axis, is_position=True)
            row = x.take([0], grown.axis)  # as in np.zeros((len(x), 8))
            is_repeated = all(np.all(each == row) for each in (x, twin))
            return grown if is_repeated else UNKNOWN
        if grown == NONE and x.tobytes() == twin.tobytes():
            return NONE
        if grown == NONE and not x.ndim:
            for state, ratio in (COUNT, self.size / FEW), (INVERSE_COUNT, FEW / self.size):
                if math.isclose(x.item(), twin.item() * ratio, rel_tol=1e-6):
                    return state
        return UNKNOWN


def _moved(state: State, by: int) -> State:
    """With an axis in front more or fewer. Only plain rows are followed through a loop."""
    if type(state) is Rows and state == Rows(state.axis):
        return Rows(state.axis + by)
    return NONE if state == NONE else UNKNOWN


def _joined(old: State, new: State) -> State:
    return new if old in (NONE, new) else UNKNOWN


def _is_range(x: np.ndarray) -> bool:
    return np.array_equal(x.ravel(), np.arange(x.size))


def _are_same_keywords(step: Step, twin: Step) -> bool:
    """A `shape` may differ: the results' shapes are compared instead."""
    if step.kwargs.keys() != twin.kwargs.keys():
        return False
    pairs = [(x, twin.kwargs[name]) for name, x in step.kwargs.items() if name != "shape"]
    return all(
        x is y or (isinstance(x, _PLAIN) and type(y) is type(x) and x == y) for x, y in pairs
    )
