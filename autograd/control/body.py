"""Tracing the body of a loop, once for all its iterations."""

import contextlib
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from autograd.core.mode import MODE
from autograd.core.node import Node
from autograd.core.value import Value
from autograd.engine.conversions import read_guarded
from autograd.errors import TraceError
from autograd.tracing.trace import Recording, Trace, current_trace, record
from autograd.util.arrays import made_up
from autograd.util.call_site import is_called_by_library
from autograd.util.refusals import ignoring_refusals

_ACTS = (
    "The body of ag.scan, ag.while_loop or ag.cond acts on a traced value, by `if`, `while`, "
    "`except`, .item(), the end of a slice or an index into a plain array. It is traced only once: "
    "use ag.cond or np.where, x[start + np.arange(size)] for a slice, and ag.Value(table)[i]."
)
_REFUSALS = IndexError, ValueError, ArithmeticError  # which depend on the numbers


class BodyTrace(Trace):
    """Its numbers only give the steps something to run on, so Python may not act on most."""

    def __init__(self, makes_up: bool = False) -> None:
        super().__init__(all_live=True, may_pretend=True)
        self.makes_up = makes_up
        self.has_failed = False
        self._handled = sys.exception()  # the caller may be in an `except` clause
        self._fixed: dict[Node, Any] = {}  # the numbers that were read outside the loop

    def nested(self, all_live: bool) -> Trace:
        return Trace(all_live, may_pretend=True)

    def add_input(self, original: Any) -> Value:
        placeholder = super().add_input(original)
        if self.makes_up:
            old, node = placeholder._data, placeholder._node
            new = 1.0 if type(old) is float else made_up(old.shape, old.dtype)
            placeholder._data = node.out = self._true[node] = new
        return placeholder

    def guard(self, value: Value) -> None:
        if sys.exception() is not self._handled:  # a step has failed, and its error is on the way
            self.has_failed = True
        elif is_called_by_library():  # whose checks of their input are repeated in each iteration
            super().guard(value)
        else:
            self._fixed[value._node] = self._read_outside(value)

    def true_numbers(self, value: Value) -> Any:
        if value._node in self._fixed:
            return self._fixed[value._node]
        return super().true_numbers(value)

    def _read_outside(self, value: Value) -> Any:
        """What comes only from the closure is the same in each iteration, so Python may act on it.

        It is computed again outside the loop, where an enclosing trace can guard it.
        """
        guards, self.guards = self.guards, []
        try:
            graph = self.graph([value])
        finally:
            self.guards = guards
        closure = {self._positions[id(x)] for x in self._captured.values()}
        if graph.sources(differentiable=False)[0] & ~sum(1 << at for at in closure):
            raise TraceError(_ACTS)
        with MODE.using(self.outside):
            (found,) = graph.replay([i.original for i in self.inputs])
            return read_guarded(found) if isinstance(found, Value) else found


def traced(
    function: Callable[..., Any], examples: Callable[..., Sequence[Any]], may_not_run: bool
) -> Recording:
    """`examples(numbers)` gives the inputs, where `numbers` gives those of a Value or an array.

    If it `may_not_run`, as a branch, then the numbers at hand may be ones that it refuses.
    """
    outer = current_trace()

    def at_hand(x: Any) -> Any:
        return x._resolve()._data if isinstance(x, Value) else x

    def attempt(numbers: Callable[[Any], Any], makes_up: bool = False) -> Recording:
        inputs, trace = examples(numbers), BodyTrace(makes_up)
        recording, _ = record(function, inputs, trace=trace)
        if trace.has_failed:
            raise TraceError(_ACTS)
        return recording

    attempts = [partial(attempt, at_hand)]
    if may_not_run:
        attempts.append(partial(attempt, at_hand, makes_up=True))
    if outer is not None and outer.has_pretended:  # last, since it runs the earlier loops
        true = outer.true_numbers
        attempts.append(
            partial(attempt, lambda x: true(x._resolve()) if isinstance(x, Value) else x)
        )
    with np.errstate(all="ignore"), ignoring_refusals():
        for early in attempts[:-1]:
            with contextlib.suppress(*_REFUSALS):
                return early()
        return attempts[-1]()
