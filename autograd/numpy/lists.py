"""NumPy's functions and ufuncs, for lists that hold Values. NumPy's hooks do not look in those."""

import functools
import importlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from autograd.core.value import Value
from autograd.engine.types import Function
from autograd.numpy.converting import stacked
from autograd.ops.shapes.joining import holds_values

_DISPATCHER = type(np.sum)


def _listed_value(args: Iterable[Any]) -> Value | None:
    """The first Value that is inside a list or a tuple among the arguments."""
    for arg in args:
        if issubclass(type(arg), list | tuple) and holds_values(arg):
            while not isinstance(arg, Value):
                arg = next(filter(holds_values, arg))
            return arg
    return None


def taking_lists(function: Function) -> Function:
    """A function that NumPy dispatches, with the Values in its lists taking part in that."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        found = _listed_value((*args, *kwargs.values()))
        if found is None:
            return function(*args, **kwargs)
        return Value.__array_function__(found, function, (Value,), args, kwargs)

    call.__module__ = f"autograd.{function.__module__}"  # pickles find it by this
    return call


def _joined(arg: Any) -> Any:
    return stacked(arg) if issubclass(type(arg), list | tuple) and holds_values(arg) else arg


class Ufunc:
    """A ufunc whose operands may be lists that hold Values. It passes for the ufunc itself."""

    def __init__(self, ufunc: np.ufunc) -> None:
        self.__wrapped__, self.__doc__ = ufunc, ufunc.__doc__

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.__wrapped__(*map(_joined, args), **kwargs)

    def outer(self, a: Any, b: Any, /, **kwargs: Any) -> Any:
        return self.__wrapped__.outer(_joined(a), _joined(b), **kwargs)

    def reduce(self, array: Any, *args: Any, **kwargs: Any) -> Any:
        return self.__wrapped__.reduce(_joined(array), *args, **kwargs)

    def accumulate(self, array: Any, *args: Any, **kwargs: Any) -> Any:
        return self.__wrapped__.accumulate(_joined(array), *args, **kwargs)

    def reduceat(self, array: Any, *args: Any, **kwargs: Any) -> Any:
        return self.__wrapped__.reduceat(_joined(array), *args, **kwargs)

    def at(self, a: Any, indices: Any, /, *b: Any) -> None:
        self.__wrapped__.at(a, indices, *map(_joined, b))

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return np.ufunc

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.__wrapped__

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return _ufunc, (self.__wrapped__,)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)


@functools.cache  # so that aliases, such as abs and absolute, stay one object
def _ufunc(ufunc: np.ufunc) -> Ufunc:
    return Ufunc(ufunc)


_function = functools.cache(taking_lists)


def functions_of(module: str) -> dict[str, Any]:
    """The public functions and ufuncs of one of NumPy's modules, made to take lists."""
    wrappers: dict[type, Function] = {np.ufunc: _ufunc, _DISPATCHER: _function}
    members = vars(importlib.import_module(module))
    return {
        name: wrappers[type(member)](member)
        for name, member in members.items()
        if type(member) in wrappers and not name.startswith("_")
    }
