"""Taking the numbers out of a Value, where no gradient and no branch is lost with them."""

from typing import Any

from autograd.core.hooks import Interceptor
from autograd.core.mode import MODE, TRACED
from autograd.core.value import Value
from autograd.engine.remedies import remedy_for_conversion
from autograd.errors import drops_gradient
from autograd.util.arrays import is_inexact


class InCustomRule(Interceptor):
    """A user's rule is being differentiated, so no tracked number may leave the graph."""

    def read(self, value: Value, action: str) -> Value:
        if value._tags:
            raise drops_gradient(f"A rule that {action}", "Use the Value itself.")
        return value


IN_CUSTOM_RULE = InCustomRule()


def read_guarded(value: Value) -> Any:
    """The numbers, for Python to act on. A trace holds only while they stay the same."""
    value, recorder = value._resolve(), MODE.get().recorder
    if value._tags & TRACED and recorder is not None:
        recorder.guard(value)
        return recorder.true_numbers(value)
    return value._data


def read_if_constant(value: Value, how: str, remedy: str | None = None) -> Any:
    """The numbers, provided that no gradient is lost with them."""
    value = value._resolve()
    if value._tags & MODE.get().visible & ~TRACED and is_inexact(value):
        raise drops_gradient(how, remedy or remedy_for_conversion(how.endswith("(v)")))
    return read_guarded(value)


def read_on_request(value: Value, how: str) -> Any:
    """The numbers, for a user who means to leave the gradient behind."""
    if IN_CUSTOM_RULE in MODE.get().interceptors:
        return read_if_constant(value, how, "Use the Value itself.")
    return read_guarded(value)
