"""The methods that a Value has while some thread records. At other times it pays nothing."""

import functools
import sys
import threading
from typing import Any

import numpy as np

from autograd.core.node import Args
from autograd.core.value import Value
from autograd.deferred.calls import Fixed, Nested, Prefix, assigned, decoded
from autograd.deferred.values import Deferred, DeferredView
from autograd.engine.aliasing import root_of
from autograd.engine.types import Function
from autograd.ops.indexing.assignment import refuse_shuffle, setitem
from autograd.ops.indexing.primitives import getitem
from autograd.ops.methods import ArrayMethods
from autograd.util import purity
from autograd.util.arrays import laid_out_like
from autograd.util.call_site import is_assigning

_ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"]
_OPERATORS = [*_ARITHMETIC, *[f"r{name}" for name in _ARITHMETIC], "neg", "pos", "abs"]
_OPERATORS += ["lt", "le", "gt", "ge", "eq", "ne"]
_METHODS = """__getitem__ all any argmax argmin argsort astype clip copy cumprod cumsum diagonal dot
flatten max mean min prod ravel repeat reshape round squeeze std sum swapaxes trace transpose var"""
_OWN = vars(ArrayMethods)
_NONE: dict[str, Any] = {}


@functools.cache
def _ufunc(ufunc: np.ufunc, method: str) -> Function:
    return lambda *args, **kwargs: _OWN["__array_ufunc__"](None, ufunc, method, *args, **kwargs)


@functools.cache
def _function(function: Function) -> Function:
    return lambda *args, **kwargs: _OWN["__array_function__"](None, function, (), args, kwargs)


def _recording_methods(thread: Any) -> dict[str, Any]:
    # Each puts the call off, or else runs it at once.

    def operator(own: Function) -> Function:
        def recording(*args: Any) -> Any:
            result = thread.recorder.put_off(own, args, _NONE, True)
            return own(*args) if result is None else result

        return functools.wraps(own)(recording)

    def method(own: Function) -> Function:
        def recording(*args: Any, **kwargs: Any) -> Any:
            result = thread.recorder.put_off(own, args, kwargs)
            return own(*args, **kwargs) if result is None else result

        return functools.wraps(own)(recording)

    def array_ufunc(self: Value, ufunc: np.ufunc, how: str, *args: Any, **kwargs: Any) -> Any:
        result = thread.recorder.put_off(_ufunc(ufunc, how), args, kwargs, how == "__call__")
        return _ufunc(ufunc, how)(*args, **kwargs) if result is None else result

    def array_function(self: Value, function: Function, _: Any, args: Args, kwargs: Any) -> Any:
        result = thread.recorder.put_off(_function(function), args, kwargs)
        return _function(function)(*args, **kwargs) if result is None else result

    return {
        **{f"__{name}__": operator(_OWN[f"__{name}__"]) for name in _OPERATORS},
        **{name: method(_OWN[name]) for name in _METHODS.split()},
        **{name: property(method(_OWN[name].fget)) for name in ("T", "mT")},
        "__array_ufunc__": array_ufunc,
        "__array_function__": array_function,
    }


class Switch:
    """Counts the threads that record, each through `thread.recorder`."""

    def __init__(self, thread: Any) -> None:
        self.thread, self.methods = thread, _recording_methods(thread)
        self.count, self.lock = 0, threading.Lock()

    def turn(self, is_on: bool) -> None:
        with self.lock:
            self.count += 1 if is_on else -1
            if self.count == is_on:  # the first has begun, or the last has ended
                for name, method in self.methods.items():
                    setattr(Value, name, method if is_on else _OWN[name])
                purity.defer = self._call if is_on else None

    def _call(self, function: Function, args: Args, kwargs: dict[str, Any]) -> Any:
        result = self.thread.recorder.put_off(function, args, kwargs)
        return function(*args, **kwargs or _NONE) if result is None else result


def _repoint(value: Deferred, new: Any) -> bool:
    """Let a Value stand for the result of a write to it. Its views notice that by themselves."""
    if type(value) is type(new) is Deferred and new.prefix.kind[:3] == value.prefix.kind[:3]:
        value.prefix, value._tags = new.prefix, new._tags
        return True
    return False


def _is_writable(value: Deferred) -> bool:
    """Whether nothing else is a name for its numbers, nor can be but a view that is put off."""
    is_array = value.prefix.kind.type is np.ndarray
    return is_array and type(value) is Deferred and value._alias is None and value.backlog.is_open


def _in_place(name: str) -> Function:
    def updated(x: Value, other: Any) -> Any:
        """What `x += other` and its kin leave in `x`, which keeps its layout."""
        new = _OWN[f"__{name}__"](x, other)
        if isinstance(new, Value) and (new.shape, new.dtype) == (x.shape, x.dtype):
            new._data = laid_out_like(new._data, x._data)
        return new

    def method(self: Deferred, other: Any) -> Any:
        function, _, source, *_ = self.prefix.key
        may_be_leaf = type(source) is not Prefix or source.outcome.is_view
        if function is getitem and may_be_leaf:  # `leaf[i] -= step` leaves it a leaf
            return _OWN[f"__i{name}__"](self, other)
        if self.prefix.kind.type is not np.ndarray:  # scalars are immutable
            return getattr(self, f"__{name}__")(other)
        if _is_writable(self) and _repoint(self, _put_off(updated, self, other)):
            return self
        if type(self) is DeferredView and self.is_current() and (index := _basic_index(self)):
            parent = self.viewed[0]
            if type(parent) is Deferred and _is_writable(parent):
                new = getattr(self, f"__{name}__")(other)
                is_alike = type(new) is Deferred and new.prefix.kind[:3] == self.prefix.kind[:3]
                if is_alike and _put_off_write(parent, index[0], new):
                    return self
        return _OWN[f"__i{name}__"](self, other)

    return method


def _basic_index(view: DeferredView) -> list[Any]:
    """The index that made a view, if that is of integers and slices. Otherwise nothing."""

    def is_basic(part: Any, containers: tuple[type, ...] = (tuple, slice)) -> bool:
        if type(part) is Nested:
            return part.type in containers and all(is_basic(p, (slice,)) for p in part.parts)
        return type(part) is Fixed and part.type is not bool

    function, _, _, *index = view.prefix.key
    is_plain = function is getitem and is_basic(index[0])
    return decoded((function, (), *index), id)[0] if is_plain else []


def _put_off_write(value: Deferred, index: Any, new: Any) -> bool:
    return _is_writable(value) and _repoint(value, _put_off(assigned, value, index, new))


def _put_off(function: Function, value: Deferred, *args: Any) -> Any:
    recorder: Any = value.backlog.account
    if recorder.thread != threading.get_ident():
        return None
    return recorder.put_off(function, (value, *args), _NONE, function is not assigned)


def _setitem(self: Deferred, index: Any, new: Any) -> None:
    caller = sys._getframe(1)
    is_row = type(index) is int and isinstance(new, Value)
    if is_row and not is_assigning(caller) and new is not self is root_of(new):
        refuse_shuffle(caller)
    is_own_view = type(new) is DeferredView and new.viewed[0] is self
    if is_own_view and repr(_basic_index(new)) == repr([index]):
        return  # the second half of `x[i] += y`, whose first half wrote through the view
    if not _put_off_write(self, index, new):
        setitem(self, index, new)


for _name in _ARITHMETIC:
    setattr(Deferred, f"__i{_name}__", _in_place(_name))
Deferred.__setitem__ = _setitem  # type: ignore[method-assign]
