"""A graph as arrays of integers, so that NumPy can compare all iterations at once."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from autograd.compiler.roll.indices import INDEXING, describe
from autograd.control.description import key_of
from autograd.tracing.graph import Graph, Slot, Spec
from autograd.tracing.repeats import Repeat

NUMERIC = (np.ndarray, np.generic, float, int, complex)


class Table:
    """Steps have equal tokens if they differ in nothing but their operands.

    The operands of a step are its arguments, and then the positions in its index. A slot stands for
    itself, `~k` for the constant number k, and `~i` for the position i.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph, self.first = graph, len(graph.inputs)
        self.specs: list[Any] = [*graph.inputs, *[step.spec for step in graph.steps]]
        self.constants: list[Any] = []
        self._kinds: dict[Hashable, int] = {}
        self._by_value: dict[Hashable, tuple[int, int]] = {}
        self._read()
        users = np.repeat(np.arange(len(graph.steps)), np.diff(self.offsets))
        is_slot = self.operands >= 0
        self.last_use = np.full(len(self.specs), -1)  # for each slot, a step
        np.maximum.at(self.last_use, self.operands[is_slot], users[is_slot])
        self.last_use[[y for y in graph.outputs if type(y) is Slot]] = len(graph.steps)
        dtypes = {kind.dtype for kind in self._kinds if type(kind) is Spec}
        # Only beside these does a Python float differ from a float64.
        self.has_narrow_floats = any(dtype.char in "efF" for dtype in dtypes)

    def _read(self) -> None:
        known, specs = self._kinds, self.specs
        kinds = [known.setdefault(tuple(s) if type(s) is list else s, len(known)) for s in specs]
        by_id: dict[int, tuple[int, int]] = {}
        tokens, offsets = [], [0]
        operands: list[int] = []
        for (op, args, kwargs, _, _), kind in zip(self.graph.steps, kinds[self.first :]):
            key: list[Any] = [op, kind]
            for arg in args:
                if type(arg) is Slot:
                    key.append(kinds[arg])
                    operands.append(arg)
                else:
                    found = by_id.get(id(arg)) or by_id.setdefault(id(arg), self._constant(arg))
                    key.append(found[0])
                    operands.append(found[1])
            if kwargs and op in INDEXING and len(kwargs) == 1:
                x = args[INDEXING[op]]
                shape = specs[x].shape if type(x) is Slot else np.shape(x)
                describe(kwargs["index"], shape, key, operands)
            elif kwargs:
                key.append(key_of(kwargs))
            tokens.append(known.setdefault(tuple(key), len(known)))
            offsets.append(len(operands))
        self.tokens = np.array(tokens, np.uint64)
        self.offsets, self.operands = np.array(offsets), np.array(operands, np.int64)

    def _constant(self, x: Any) -> tuple[int, int]:
        """Its part of a token, and its operand."""
        key = key_of(x)
        if (found := self._by_value.get(key)) is None:
            kind: Any = key
            if isinstance(x, NUMERIC):
                spec = Spec(np.shape(x), np.asarray(x).dtype)
                kind = type(x), self._kinds.setdefault(spec, len(self._kinds))
            found = (
                ~self._kinds.setdefault(("constant", kind), len(self._kinds)),
                ~len(self.constants),
            )
            self._by_value[key] = found
            self.constants.append(x)
        return found

    def rows(self, repeat: Repeat) -> np.ndarray:
        """The operands, with a row for each iteration."""
        start, end = self.offsets[repeat.start], self.offsets[repeat.end]
        return self.operands[start:end].reshape(repeat.times, (end - start) // repeat.times)
