"""One loop in place of some iterations, whose slots are known to move by equal strides."""

import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from autograd.compiler.roll import constants, indices
from autograd.compiler.roll.table import Table
from autograd.compiler.roll.writer import LARGE, ODD, CannotRoll, Writer
from autograd.control.description import Loop, key_of
from autograd.control.primitive import repeated
from autograd.engine.operation import PRIMITIVES, pick
from autograd.ops.indexing.primitives import take
from autograd.ops.shapes.reshaping import reshape
from autograd.tracing.graph import Graph, Slot, Spec, Step, guard
from autograd.tracing.repeats import Repeat

LONGEST_LAG = 32  # each iteration that a value waits takes a carry
WASTE = 1 << 20  # elements that may be stacked though few of them are read


class Body:
    """Inputs and steps get their slots as they are met, and are put in order at the end."""

    def __init__(self, table: Table, writer: Writer, repeat: Repeat, shared: np.ndarray) -> None:
        self.table, self.writer, self.repeat, self.shared = table, writer, repeat, shared
        self.base = table.first + repeat.start
        self.nodes: list[Any] = []  # a Spec for an input, or a Step
        self.results: list[Slot] = []  # for each step of an iteration
        self.known: dict[Hashable, Slot] = {}
        # For each input, the argument of the loop.
        self.carry: dict[Slot, Any] = {}
        self.xs: dict[Slot, Any] = {}
        self.constants: dict[Slot, Any] = {}
        self.delayed: dict[Slot, tuple[int, int, Slot | None]] = {}  # step, lag, the newer carry

    def write(self) -> None:
        start, period, _ = self.repeat
        offsets = self.table.offsets[start : start + period + 1]
        ends, columns = (offsets - offsets[0]).tolist(), self.table.rows(self.repeat).T
        for step, low, high in zip(self.table.graph.steps[start : start + period], ends, ends[1:]):
            self.results.append(self._step(step, columns[low:high], self.shared[low:high]))
        self._close(*self._needed())

    def _step(self, step: Step, columns: np.ndarray, shared: np.ndarray) -> Slot:
        count, items = len(step.args), []
        if not shared[count:].all():
            at = indices.INDEXING[step.op]
            shape = self.table.graph.spec_of(step.args[at]).shape
            items = indices.items_of(step.kwargs["index"], shape, columns[count:], shared[count:])
            is_fixed = step.op is take and columns[0, 0] == columns[0, -1] >= 0
            if is_fixed and (found := indices.all_at_once(items, len(shape))):
                return self._sliced(step, *found)
        args = [
            self._slot(column) if type(arg) is Slot else arg if same else self._given(step, column)
            for arg, column, same in zip(step.args, columns, shared)
        ]
        if items:
            if (index := indices.with_arrays(items, args[at + 1 :], self._positions)) is None:
                raise CannotRoll
            step, args = step._replace(kwargs={"index": index[0]}), args[: at + 1] + index[1]
        if step.op is guard and type(args[1]) is Slot:
            args = self._compared(args, columns[1])
        return self._add(step._replace(args=tuple(args)))

    def _compared(self, args: list[Slot], column: np.ndarray) -> list[Any]:
        """The arguments of a guard whose expected value changes, since it must be a constant."""
        expected = np.array([self.table.constants[~k] for k in column.tolist()])
        if expected.dtype.kind not in "biu" and not (np.abs(expected) > 0).all():
            raise CannotRoll  # equality does not settle zeros or NaN
        spec = Spec(expected.shape[1:], np.dtype(bool))
        same = self._add(Step(PRIMITIVES["equal"], tuple(args), {}, spec, None))
        return [same, np.ones(spec.shape, bool)[()]]

    def _add(self, node: Step | Spec) -> Slot:
        self.nodes.append(node)
        return Slot(len(self.nodes) - 1)

    def _input(self, group: dict[Slot, Any], key: Hashable, spec: Any, make: Callable) -> Slot:
        if key not in self.known:
            spec = spec if group is self.constants and type(spec) is Spec else self._strong(spec)
            self.known[key] = self._add(spec)
            group[self.known[key]] = make()
        return self.known[key]

    def _strong(self, spec: Any) -> Spec:
        """What a carry, or an item of the xs or ys, is for a result with this spec."""
        if type(spec) is list or (spec.weak and self.table.has_narrow_floats):
            raise CannotRoll
        return spec._replace(weak=False)

    def _slot(self, column: np.ndarray) -> Slot:
        first, last, (_, period, times) = int(column[0]), int(column[-1]), self.repeat
        spec, writer = self.table.specs[first], self.writer
        if first == last:
            return self._input(self.constants, first, spec, lambda: writer.place(first))
        if last < self.base:
            most = times * period // 4
            return self._input(self.xs, (first, last), spec, lambda: writer.stack(column, most))
        iteration, at = divmod(last - self.base, period)
        lag = times - 1 - iteration
        if last - column[-2] != period or lag > LONGEST_LAG:
            raise CannotRoll
        return self._delayed(at, tuple(column[:lag].tolist())) if lag else self.results[at]

    def _delayed(self, at: int, firsts: tuple[int, ...]) -> Slot:
        """The carry that is each of `firsts` in turn, and then follows a step. -1 is never read."""
        newer = self._delayed(at, firsts[1:]) if firsts[1:] else None
        spec = self.table.specs[self.base + at]

        def initial() -> Any:
            return self.writer.place(firsts[0]) if firsts[0] >= 0 else np.zeros(*spec[:2])[()]

        slot = self._input(self.carry, (at, firsts), spec, initial)
        self.delayed[slot] = at, len(firsts), newer
        return slot

    def _sliced(self, step: Step, index: Any, axis: int) -> Slot:
        def items() -> Slot:
            part = self.writer.take(self.writer.place(step.args[0]), index)
            shape = (self.repeat.times, *step.spec.shape)
            return self.writer.reshape(self.writer.move_axis(part, axis, 0), shape)

        return self._input(
            self.xs, (step.args[0], key_of(index), axis, step.spec), step.spec, items
        )

    def _given(self, step: Step, column: np.ndarray) -> Slot:
        if type(step.spec) is Spec:  # a weak result would be weak no more
            self._strong(step.spec)
        values = [self.table.constants[~k] for k in column.tolist()]
        if is_fixed := (column == column[0]).all():
            del values[1:]
        return self._array(constants.stacked(values, step, self.table.graph), is_fixed)

    def _array(self, array: np.ndarray, is_fixed: Any) -> Slot:
        group, given = (self.constants, array[0]) if is_fixed else (self.xs, array)
        return self._input(group, key_of(array), Spec.of(array[0]), lambda: given)

    def _positions(self, starts: np.ndarray, offsets: np.ndarray | None) -> Slot:
        start = self._array(starts, (starts == starts[0]).all())
        if offsets is None:
            return start
        return self._add(Step(PRIMITIVES["add"], (start, offsets), {}, Spec.of(offsets), None))

    def _needed(self) -> tuple[list[int], list[Slot]]:
        """The steps whose results are read later as a stack, and the carries for the others."""
        _, period, times = self.repeat
        uses = self.table.last_use[self.base : self.base + period * times].reshape(times, period)
        is_read = uses >= self.repeat.end
        stacked, last = [], []
        for at in np.flatnonzero(is_read.any(axis=0)).tolist():
            size = math.prod(self._strong(self.table.specs[self.base + at]).shape)
            lag = times - int(is_read[:, at].argmax())
            carries = {late: x for x, (step, late, _) in self.delayed.items() if step == at}
            if lag in carries or lag < ODD:
                last.append(carries[lag] if lag in carries else self._delayed(at, (-1,) * lag))
            elif size > LARGE and size * times > WASTE and 4 * is_read[:, at].sum() < times:
                raise CannotRoll
            else:
                stacked.append(at)
        return stacked, last

    def _close(self, stacked: list[int], last: list[Slot]) -> None:
        _, period, times = self.repeat
        writer, ys = self.writer, [self.results[at] for at in stacked]
        # What only reshapes an item of the xs needs no loop.
        stacks = {y: found for y in ys if (found := self._without_loop(y)) is not None}
        ys = [y for y in ys if y not in stacks]
        finals: dict[Slot, Slot] = {}
        if self.carry or ys or any(type(x) is Step and x.op is not reshape for x in self.nodes):
            made = self._loop(ys)
            finals = dict(zip(self.carry, made))
            stacks.update(zip(ys, made[len(finals) :]))
        for at in stacked:
            olds = slice(self.base + at, self.base + period * times, period)
            writer.stacks[olds], writer.items[olds] = stacks[self.results[at]], np.arange(times)
        carry: Slot | None
        for carry in last:
            while carry is not None:
                at, lag, newer = self.delayed[carry]
                writer.places[self.base + (times - lag) * period + at], carry = finals[carry], newer

    def _without_loop(self, y: Slot) -> Slot | None:
        node = self.nodes[y]
        source = node.args[0] if type(node) is Step and node.op is reshape else y
        if type(source) is not Slot or type(self.xs.get(source)) is not Slot:
            return None
        shape = (node.spec if type(node) is Step else node).shape
        return self.writer.reshape(self.xs[source], (self.repeat.times, *shape))

    def _loop(self, ys: list[Slot]) -> list[Slot]:
        inputs = {**self.carry, **self.xs, **self.constants}
        steps = {Slot(at): node for at, node in enumerate(self.nodes) if type(node) is Step}
        order = {old: Slot(new) for new, old in enumerate([*inputs, *steps])}

        def moved(args: Any) -> list[Any]:
            return [order[arg] if type(arg) is Slot else arg for arg in args]

        delayed = [self.delayed[x] for x in self.carry]
        following = [self.results[at] if newer is None else newer for at, _, newer in delayed]
        body = Graph(
            [self.nodes[x] for x in inputs],
            [step._replace(args=tuple(moved(step.args))) for step in steps.values()],
            moved(following + ys),
        )
        loop = Loop(body, len(self.carry), len(self.xs), self.repeat.times)
        args, count = [np.int64(self.repeat.times), *inputs.values()], len(loop.specs)
        call = self.writer.call(repeated, args, loop.specs, loop=loop)
        return [self.writer.call(pick, [call], s, at=k, of=count) for k, s in enumerate(loop.specs)]
