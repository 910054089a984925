"""One run of a function, as the list of its primitives with the numbers that each really got."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from autograd.check.comparison import Function
from autograd.check.origins import Log, Origin, OriginTrace
from autograd.core.value import Value
from autograd.engine.aliasing import root_of
from autograd.engine.operation import stop
from autograd.engine.traits import Family
from autograd.engine.types import Operand
from autograd.tracing.graph import Step
from autograd.tracing.trace import record
from autograd.util.arrays import is_inexact
from autograd.util.precision import is_narrow, wide


@dataclasses.dataclass(eq=False)
class Datum:
    data: Any
    varies: bool = False  # it is a differentiable function of the inputs


class Call(NamedTuple):
    step: Step
    args: list[Datum]
    results: list[Datum]
    origin: Origin

    @property
    def is_stop(self) -> bool:
        return self.step.op is stop and self.args[0].varies

    @property
    def is_narrow(self) -> bool:
        return any(y.varies and _is_narrow(y.data) for y in self.results)


class CallLog:
    """The calls are in order. Those inside a checkpoint come before the checkpoint itself."""

    def __init__(self, function: Function, point: Sequence[Any]) -> None:
        self.log = Log()
        self.recording, _ = record(function, point, trace=OriginTrace(self.log))
        self.captured = [value._resolve()._data for value in self.recording.captured]
        self.inputs = [Datum(x, True) for x in point]
        self.calls: list[Call] = []
        self.outer = {Datum(x): value for x, value in zip(self.captured, self.recording.captured)}
        given = [*self.inputs, *self.outer]
        outputs = self.recording.graph.replay(given, self._call, guarded=False)
        self.outputs = list(map(_datum, self.recording.result_leaves(outputs)))

    def written(self) -> list[Value]:
        """The Values from outside that the function writes to, which recording left alone."""
        captured = enumerate(self.recording.captured, len(self.inputs))
        return [root_of(value) for at, value in captured if at in self.recording.written]

    def _call(self, step: Step, args: list[Any]) -> Datum | tuple[Datum, ...]:
        args = list(map(_datum, args))
        if step.op.family is Family.SUBROUTINE:
            out: Any = tuple(step.kwargs["body"].graph.replay(args, self._call, guarded=False))
            results = list(map(_datum, out))
        else:
            out = step.op.forward(*[x.data for x in args], **step.kwargs)
            varies = step.op.differentiable and any(x.varies for x in args)
            parts = out if type(out) is tuple else [out]
            results = [Datum(y, varies and is_inexact(y)) for y in parts]
        self.calls.append(Call(step, args, results, self.log.of_step(step)))
        return tuple(results) if type(out) is tuple else results[0]

    def replayed(self, holds: Callable[[Call], bool]) -> Function:
        """The same steps as a function, all in float64. The calls it `holds` become constants."""
        held = {id(call.step): call.results[0].data for call in self.calls if holds(call)}

        def apply(step: Step, args: list[Any]) -> Any:
            if id(step) in held:
                return held[id(step)]
            if step.op.family is Family.SUBROUTINE:
                return tuple(step.kwargs["body"].graph.replay(args, apply))
            return step.op.apply(*map(widened, args), **widened_keywords(step.kwargs))

        def function(*point: Operand) -> list[Any]:
            outputs = self.recording.graph.replay([*point, *self.captured], apply)
            return self.recording.result_leaves(outputs)

        return function


def _datum(x: object) -> Datum:
    return x if isinstance(x, Datum) else Datum(x)


def _is_narrow(x: object) -> bool:
    return isinstance(x, np.ndarray | np.generic) and is_narrow(x.dtype)


def widened(x: Any) -> Any:
    return x.astype(wide(x.dtype)) if _is_narrow(x) else x


def widened_keywords(keywords: dict[str, Any]) -> dict[str, Any]:
    dtype = keywords.get("dtype")
    if isinstance(dtype, np.dtype) and is_inexact(dtype):
        return keywords | {"dtype": wide(dtype)}
    return keywords
