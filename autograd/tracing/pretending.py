"""Primitives that a trace does not run, since the program will: it makes up their results.

If the traced function then needs the true numbers, as for an `if`, the trace works them out.
"""

from typing import Any

import numpy as np

from autograd.core.mode import TRACED
from autograd.core.primitive import Rule
from autograd.core.value import Value
from autograd.engine.operation import Operation
from autograd.tracing.trace import current_trace


class Costly(Operation):
    """`pretend` takes what `forward` takes, and gives arrays of the right kinds."""

    def __init__(self, forward: Rule, pretend: Rule, name: str, **traits: Any) -> None:
        def either(*args: Any, pretends: bool = False, **kwargs: Any) -> Any:
            return (pretend if pretends else forward)(*args, **kwargs)

        super().__init__(either, [], name, may_fail=True, **traits)
        self.allows_fast_path, self.on_complex = False, self

    def apply(self, *args: Any, **kwargs: Any) -> Any:
        trace = current_trace()
        is_traced = any(isinstance(x, Value) and x._resolve()._tags & TRACED for x in args)
        if trace is None or not (trace.may_pretend and is_traced):
            return super().apply(*args, **kwargs)
        trace.note_pretence()
        np.seterr(all="ignore")  # until the trace ends: made-up numbers give no cause to warn
        results = super().apply(*args, pretends=True, **kwargs)
        for y in results[:1]:
            del y._node.parents[0].kwargs["pretends"]
        return results

    __call__ = apply
