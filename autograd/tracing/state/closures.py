"""What a function closes over, so that a change is noticed before the function runs again."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from types import FunctionType

from autograd.core.value import Value
from autograd.tracing.state.bytecode import mentions
from autograd.tracing.state.captured import CapturedState, Test


class Closure:
    """The state that some functions name, and that the functions they use in their modules do."""

    def __init__(self, functions: Iterable[Callable[..., object] | None]) -> None:
        reach = CapturedState(functions)
        entered: set[FunctionType] = set()
        modules = {id(function.__globals__) for function in _functions(reach)}
        while new := [f for f in _functions(reach) - entered if id(f.__globals__) in modules]:
            entered.update(new)
            for function in new:
                codes = [function.__code__]
                for code in codes:
                    reach.enter(code, function.__globals__)
                    codes += mentions(code).inner
        self.tests: list[Test] = reach.tests
        self.values = [(value, _data_of(value)) for value in reach.values]

    def change(self) -> str | None:
        """The name of something that is no longer as it was."""
        for test in self.tests:
            if not test.holds():
                return f"`{test.origin.name}`"
        return "a Value" if any(_data_of(v) is not data for v, data in self.values) else None

    def forget_changed(self) -> None:
        """Called after the functions have run. What they change themselves is theirs to change."""
        self.tests = [test for test in self.tests if test.holds()]


def _data_of(value: Value) -> object:
    if value._alias is not None:
        value._alias.refresh(value)
    return value._data


def _functions(reach: CapturedState) -> set[FunctionType]:
    return {thing for thing in reach.seen.values() if type(thing) is FunctionType}
