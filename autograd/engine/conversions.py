"""Taking the numbers out of a Value, where no gradient and no branch is lost with them."""

import sys
from typing import Any

from autograd.core.hooks import Interceptor
from autograd.core.mode import MODE, TRACED
from autograd.core.value import Value
from autograd.engine.remedies import remedy_for_conversion
from autograd.errors import drops_gradient
from autograd.util.arrays import is_inexact
from autograd.util.call_site import is_called_by_library, is_in_installed_package
from autograd.util.ownership import is_engine
from autograd.util.stand_ins import THIS_THREAD

_PASS_THROUGH = (
    " The line is in a library: ag.passthrough(f) lets Values through its calls of np.asarray, "
    "math and SciPy."
)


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


def _is_tracked(value: Value) -> bool:
    return bool(value._tags & MODE.get().visible & ~TRACED) and is_inexact(value)


def read_if_constant(value: Value, how: str, remedy: str | None = None) -> Any:
    """The numbers, provided that no gradient is lost with them."""
    value = value._resolve()
    if _is_tracked(value):
        raise drops_gradient(how, remedy or _remedy(how))
    return read_guarded(value)


def _remedy(how: str) -> str:
    may_help = not THIS_THREAD.is_passing and is_in_installed_package()
    return remedy_for_conversion(how.endswith("(v)")) + (_PASS_THROUGH if may_help else "")


def refuse_while_passing(value: Value, how: str) -> None:
    """Code that was written for arrays does not mean to drop a gradient by `.item()` or `.data`.

    The frames are this one, the caller, the Value's method, and the code that used that.
    """
    if THIS_THREAD.is_passing and not is_engine(sys._getframe(3).f_globals):
        value = value._resolve()
        if _is_tracked(value) and not is_called_by_library():
            remedy = f"If that is meant, write ag.stop_gradient(v){how}."
            raise drops_gradient(f"Inside ag.passthrough, {how}", remedy)


def read_on_request(value: Value, how: str) -> Any:
    """The numbers, for a user who means to leave the gradient behind."""
    refuse_while_passing(value, how)
    if IN_CUSTOM_RULE in MODE.get().interceptors:
        return read_if_constant(value, how, "Use the Value itself.")
    return read_guarded(value)
