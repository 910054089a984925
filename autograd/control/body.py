"""Tracing the body of a loop, once for all its iterations."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd.core.value import Value
from autograd.errors import TraceError
from autograd.tracing.trace import Recording, Trace, record
from autograd.util.arrays import made_up
from autograd.util.call_site import is_called_by_library
from autograd.util.refusals import ignoring_refusals


class BodyTrace(Trace):
    """Its numbers only give the steps something to run on, so Python may not act on them."""

    def __init__(self, makes_up: bool = False) -> None:
        super().__init__(all_live=True, may_pretend=True)
        self.makes_up = makes_up

    def nested(self, all_live: bool) -> Trace:
        return Trace(all_live, may_pretend=True)

    def add_input(self, original: Any) -> Value:
        placeholder = super().add_input(original)
        if self.makes_up and type(data := placeholder._data) is not float:
            placeholder._data = placeholder._node.out = made_up(data.shape, data.dtype)
        return placeholder

    def true_numbers(self, value: Value) -> Any:
        return value._data

    def guard(self, value: Value) -> None:
        if sys.exception() is not None:  # a step has failed, and its error is on the way
            return
        if not is_called_by_library():  # whose checks of their input are repeated in each iteration
            raise TraceError(
                "The body of ag.scan, ag.while_loop or ag.cond acts on a traced value, by `if`, "
                "`while`, .item() or the end of a slice. It is traced only once: use ag.cond or "
                "np.where, and x[start + np.arange(size)] for a slice."
            )
        super().guard(value)


def traced(function: Callable[..., Any], examples: Sequence[Any], may_not_run: bool) -> Recording:
    """If it `may_not_run`, as a branch, then the numbers at hand may be ones that it refuses."""
    with np.errstate(all="ignore"), ignoring_refusals():
        try:
            return record(function, examples, trace=BodyTrace())[0]
        except (IndexError, ValueError, ArithmeticError):
            if not may_not_run:
                raise
        return record(function, examples, trace=BodyTrace(makes_up=True))[0]
