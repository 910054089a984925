"""The arguments of a call of a solver, for SciPy's attempt and for ours."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.optimize

from autograd.core.value import Value
from autograd.engine.conversions import read_if_constant
from autograd.engine.types import Function
from autograd.ops.dispatch import as_array
from autograd.ops.replacements import entered
from autograd.scipy.untracked import attempt, each_value, for_scipy
from autograd.util.stand_ins import original_of

Settings = dict[str, Any]  # the arguments of a call, by name

_FUNCTIONS = {"f", "fun", "func", "fprime", "fprime2", "jac", "hess", "hessp", "loss"}
_STARTS = {"a", "b", "x0", "x1"}
_PASSED_ON = {"args", "kwargs"}


def _by_scipy(original: Function, given: Settings) -> Any:
    plain = given | {name: for_scipy(given[name]) for name in given.keys() & (_FUNCTIONS | _STARTS)}
    try:
        return original(**plain)
    except ValueError:
        _evaluate_once(plain)  # SciPy may have asked for a derivative that we can give it
        raise


def _evaluate_once(plain: Settings) -> None:
    with contextlib.suppress(Exception):
        settings = {"args": (), **plain}
        bind_arguments(settings)
        settings["fun"](np.array(settings["x0"], float, ndmin=1))


def _constant(name: str, value: Value) -> Any:
    remedy = "Only `args`, and what the function closes over, can be differentiated."
    return np.copy(read_if_constant(value, f"A solver's `{name}`", remedy))[()]


def solver(body: Callable[[Function, Settings], Any]) -> Function:
    """Register `body(scipy_function, settings)` for the calls in which something is tracked."""
    original = original_of(getattr(scipy.optimize, body.__name__))
    signature = inspect.signature(original)

    @functools.wraps(original)
    def either(*args: Any, **kwargs: Any) -> Any:
        call = signature.bind(*args, **kwargs)
        if (result := attempt(lambda: _by_scipy(original, call.arguments))) is not None:
            return result
        call.apply_defaults()
        settings = dict(call.arguments)
        for name in settings.keys() - _STARTS - _PASSED_ON:
            settings[name] = each_value(functools.partial(_constant, name), settings[name])
        return body(original, settings)

    return entered("scipy.optimize", body.__name__, either)


def bind_arguments(settings: Settings, unpacks: bool = False) -> None:
    """Move `args` and `kwargs` into the functions that would get them.

    Some solvers unpack `args` of any type. To the others, anything but a tuple is one argument.
    """
    args, kwargs = settings.pop("args"), settings.pop("kwargs", None) or {}
    args = args if isinstance(args, tuple) else tuple(args) if unpacks else (args,)

    def bound(function: Function) -> Function:
        return lambda *own: function(*own, *args, **kwargs)

    for name in settings.keys() & _FUNCTIONS - {"loss"}:
        if callable(settings[name]):
            settings[name] = bound(settings[name])
    if settings.get("jac") is True:  # one function gives the value and the derivative
        both = settings["fun"]
        settings.update(fun=lambda x: both(x)[0], jac=lambda x: both(x)[1])


def take_function(settings: Settings, name: str) -> Function:
    """Remove the user's function from the settings, and make it give one array."""
    function = settings.pop(name)
    return lambda x: as_array(function(x.copy()))


def with_derivatives(settings: Settings, is_repeat: bool, **exact: Function) -> Settings:
    """The settings, with exact derivatives where the user gave none.

    A repeat has only the graph: the user's functions close over the Values of an earlier call.
    """
    kept = {name: settings[name] for name in exact if callable(settings[name]) and not is_repeat}
    return settings | exact | kept
