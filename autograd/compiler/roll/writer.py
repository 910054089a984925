"""The new graph, and where each result of the old one is to be found in it."""

import contextlib
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from autograd.compiler.roll.indices import as_slice
from autograd.compiler.roll.table import Table
from autograd.engine.operation import PRIMITIVES, Operation
from autograd.ops.indexing.primitives import Template, take
from autograd.ops.shapes.joining import join
from autograd.ops.shapes.reshaping import reshape, transpose
from autograd.tracing.graph import Graph, Slot, Spec, Step
from autograd.tracing.repeats import Repeat
from autograd.util.arrays import blank

LARGE = 256  # elements; it does not pay to copy many such arrays into one
ODD = 4  # so many items of an xs may come from outside a loop, whatever their size


class CannotRoll(Exception):
    """These steps stay as they are."""


class Writer:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.graph = Graph(table.graph.inputs, [], [])
        self.has_rolled = False
        self.places: dict[int, Slot] = {at: Slot(at) for at in range(table.first)}
        # A result of a rolled step is an item of a stack, and is read only when it is needed.
        self.stacks = np.full(len(table.specs), -1)
        self.items = np.zeros(len(table.specs), np.int64)
        self._done = 0

    def copy_until(self, end: int) -> None:
        steps, first = self.table.graph.steps, self.table.first
        for at in range(self._done, end):
            op, args, kwargs, spec, scope = steps[at]
            if op is join and len(args) > ODD:
                moved = self._joined(args, kwargs["axis"])
            else:
                moved = [self.place(arg) if type(arg) is Slot else arg for arg in args]
            self.places[first + at] = self.add(Step(op, tuple(moved), kwargs, spec, scope))
        self._done = end

    @contextlib.contextmanager
    def replacing(self, repeat: Repeat) -> Iterator[None]:
        """What the block writes stands for these steps. If it refuses, that is taken back."""
        steps, places = len(self.graph.steps), len(self.places)
        try:
            yield
        except CannotRoll:
            del self.graph.steps[steps:]
            while len(self.places) > places:
                self.places.popitem()
            raise
        self._done, self.has_rolled = repeat.end, True

    def finish(self) -> Graph:
        self.copy_until(len(self.table.tokens))
        outputs = [self.place(y) if type(y) is Slot else y for y in self.table.graph.outputs]
        return self.graph._replace(outputs=outputs)

    def place(self, old: int) -> Slot:
        if (found := self.places.get(old)) is None:
            found = self.places[old] = self.take(Slot(self.stacks[old]), (int(self.items[old]),))
        return found

    def stack(self, olds: np.ndarray, most: int) -> Slot:
        """One array of these results, of which at most `most` may have to be copied one by one."""
        spec, pieces = self.table.specs[olds[0]], self._pieces(olds)
        if len(pieces) > ODD + 1 and (len(pieces) > most or math.prod(spec.shape) > LARGE):
            raise CannotRoll
        parts = [
            self.reshape(self.place(x), (1, *spec.shape)) if type(x) is int else self._part(*x)
            for x in (piece for _, piece in pieces)
        ]
        whole = Spec((len(olds), *spec.shape), spec.dtype)
        return parts[0] if len(parts) == 1 else self.call(join, parts, whole, axis=0)

    def _pieces(self, olds: np.ndarray) -> list[tuple[int, Any]]:
        """Each with where it starts: single results, and pairs of a stack and a slice of it."""
        stacks = np.where(olds < 0, -1, self.stacks[olds])
        ends = (np.flatnonzero(stacks[1:] != stacks[:-1]) + 1).tolist()
        pieces: list[tuple[int, Any]] = []
        for low, high in itertools.pairwise([0, *ends, len(olds)]):
            if stacks[low] >= 0 and (part := as_slice(self.items[olds[low:high]])):
                pieces.append((low, (Slot(stacks[low]), part)))
            else:
                pieces += enumerate(olds[low:high].tolist(), low)
        return pieces

    def _part(self, stack: Slot, part: slice) -> Slot:
        every = range(self.graph.spec_of(stack).shape[0])
        return stack if every[part] == every else self.take(stack, (part,))

    def _joined(self, args: Sequence[Any], axis: int) -> list[Any]:
        """The arguments of a concatenation, with one for each run of items of a stack."""
        parts = []
        for at, piece in self._pieces(np.array([x if type(x) is Slot else -1 for x in args])):
            if type(piece) is int:
                parts.append(args[at] if piece < 0 else self.place(piece))
                continue
            items = self._part(*piece)
            count, *shape = self.graph.spec_of(items).shape
            shape[axis] *= count
            parts.append(self.reshape(self.move_axis(items, 0, axis), tuple(shape)))
        return parts

    def add(self, step: Step) -> Slot:
        self.graph.steps.append(step)
        return Slot(self.table.first + len(self.graph.steps) - 1)

    def call(self, op: Operation, args: Sequence[Any], spec: Any, **kwargs: Any) -> Slot:
        return self.add(Step(op, tuple(args), kwargs, spec, None))

    def take(self, x: Slot, index: Template) -> Slot:
        shape, dtype, _ = self.graph.spec_of(x)
        return self.call(take, [x], Spec(np.shape(blank(shape)[index]), dtype), index=index)

    def reshape(self, x: Slot, shape: tuple[int, ...]) -> Slot:
        old, dtype, is_weak = self.graph.spec_of(x)
        if is_weak:  # a Python float has no method for it
            x = self.call(PRIMITIVES["multiply"], [x, np.float64(1)], Spec(old, dtype))
        return x if old == shape else self.call(reshape, [x], Spec(shape, dtype), shape=shape)

    def move_axis(self, x: Slot, source: int, target: int) -> Slot:
        if source == target:
            return x
        shape, dtype, _ = self.graph.spec_of(x)
        axes = [axis for axis in range(len(shape)) if axis != source]
        axes.insert(target, source)
        spec = Spec(tuple([shape[axis] for axis in axes]), dtype)
        return self.call(transpose, [x], spec, axes=tuple(axes))
