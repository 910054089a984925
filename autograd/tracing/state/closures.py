"""What a function closes over, so that a change is noticed before the function runs again."""

from collections.abc import Callable, Iterable
from types import FunctionType

from autograd.core.value import Value
from autograd.tracing.state.bytecode import mentions
from autograd.tracing.state.captured import CapturedState, first_failed


class Closure:
    """The state that some functions name, and that the functions they use in their modules do."""

    def __init__(self, functions: Iterable[Callable[..., object] | None]) -> None:
        state = CapturedState(functions)
        entered: set[FunctionType] = set()
        modules = {id(function.__globals__) for function in _functions(state)}
        while new := [f for f in _functions(state) - entered if id(f.__globals__) in modules]:
            entered.update(new)
            for function in new:
                codes = [function.__code__]
                for code in codes:
                    state.enter(code, function.__globals__)
                    codes += mentions(code).inner
        self.tests = state.tests
        self.values = [(value, _data_of(value)) for value in state.values]

    def change(self) -> str | None:
        """The name of something that is no longer as it was."""
        if test := first_failed(self.tests):
            return f"`{test.origin.name}`"
        return "a Value" if any(_data_of(v) is not data for v, data in self.values) else None

    def forget_changed(self) -> None:
        """Called after the functions have run. State that they change themselves is not watched."""
        self.tests = [test for test in self.tests if test.holds()]


def _data_of(value: Value) -> object:
    if value._alias is not None:
        value._alias.refresh(value)
    return value._data


def _functions(state: CapturedState) -> set[FunctionType]:
    return {thing for thing in state.seen.values() if type(thing) is FunctionType}
