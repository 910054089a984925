"""The operators, methods and NumPy protocols that make a `Value` act as an array.

Each one only hands over to the registry: the operations themselves are in `ops`.
"""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from autograd.errors import unsupported
from autograd.support.registry import FUNCTIONS, METHODS

Method = Callable[..., Any]


# The types that have no labels to align. `Value` adds itself.
POSITIONAL: set[type] = {np.ndarray, float, int, np.float64, np.float32}


def _unary(ufunc: np.ufunc) -> Method:
    def method(self: Any) -> Any:
        if type(self) in POSITIONAL:
            return FUNCTIONS[ufunc](self)
        return METHODS["with_labels"](ufunc, FUNCTIONS[ufunc], (self,))

    return method


def _binary(ufunc: np.ufunc) -> tuple[Method, Method, Method]:
    """The methods for `v + x`, `x + v` and `v += x`."""

    def left(self: Any, other: Any) -> Any:
        if type(self) in POSITIONAL and type(other) in POSITIONAL:
            return FUNCTIONS[ufunc](self, other)
        return METHODS["with_labels"](ufunc, FUNCTIONS[ufunc], (self, other))

    def right(self: Any, other: Any) -> Any:
        if type(self) in POSITIONAL and type(other) in POSITIONAL:
            return FUNCTIONS[ufunc](other, self)
        return METHODS["with_labels"](ufunc, FUNCTIONS[ufunc], (other, self))

    return left, right, lambda self, other: METHODS["update"](self, ufunc, other)


def _comparison(ufunc: np.ufunc) -> Method:
    compare = _binary(ufunc)[0]

    def method(self: Any, other: Any) -> Any:
        if other is None or isinstance(other, str):  # `v == None` and `v in ["auto"]` have answers
            return NotImplemented
        result = compare(self, other)
        # Traced Python numbers give a Python bool, whose arithmetic differs from NumPy's.
        kinds = {type(self._data), type(getattr(other, "_data", other))}
        return bool(result) if kinds <= {bool, int, float} else result

    return method


def _like(function: Callable[..., Any]) -> Method:
    """The method that does what NumPy's function of the same name does."""

    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        return METHODS["call_function"](function, (self, *args), kwargs)

    method.__name__ = function.__name__
    method.__doc__ = f"See `numpy.{function.__name__}`."
    return method


def _named(name: str) -> Method:
    return lambda self, *args, **kwargs: METHODS[name](self, *args, **kwargs)


def _habit(name: str, instead: str) -> Any:
    """An attribute that other libraries' arrays have."""

    def refuse(self: Any, *_: Any) -> None:
        raise AttributeError(f"A Value has no .{name}. {instead}")

    return property(refuse, refuse)


class ArrayProtocols:
    __slots__ = ()
    __array_priority__ = __pandas_priority__ = 10_000  # so that `other * v` comes to us

    shape: Any
    dtype: Any
    _convert: Method
    _decide: Method

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        return METHODS["call_ufunc"](ufunc, method, args, kwargs)

    def __array_function__(self, function: Method, types: Any, args: Any, kwargs: Any) -> Any:
        return METHODS["call_function"](function, args, kwargs)

    def __float__(self) -> float:
        return float(self._convert("float(v)"))

    def __complex__(self) -> complex:
        return complex(self._convert("complex(v)"))

    def __int__(self) -> int:
        return int(self._convert("int(v)"))

    def __index__(self) -> int:
        if self.shape or self.dtype.kind not in "iu":
            raise TypeError(f"A {self.dtype} Value of shape {self.shape} is not an integer.")
        return operator.index(self._decide())

    def __bool__(self) -> bool:
        # A trace then depends on the outcome of the test, not on the number tested.
        return bool(self._decide() if self.dtype == bool else self != 0)

    def __round__(self: Any, ndigits: int | None = None) -> Any:
        rounded = np.round(self, ndigits or 0)
        return int(rounded.item()) if ndigits is None else rounded

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("A scalar Value has no len() and cannot be iterated over.")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, item: Any) -> bool:
        return bool(np.any(self == item))

    def __getitem__(self, index: Any) -> Any:
        return METHODS["getitem"](self, index)

    def __setitem__(self, index: Any, new: Any) -> None:
        if type(index) is int and getattr(getattr(new, "_link", None), "parent", None) is self:
            METHODS["refuse_shuffle"](sys._getframe(1))
        METHODS["setitem"](self, index, new)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    flat = property(_named("flat"), _named("set_flat"))
    T = property(_like(np.transpose))
    mT = property(_like(np.matrix_transpose))
    real = property(_like(np.real))
    imag = property(_like(np.imag))

    __neg__ = _unary(np.negative)
    __pos__ = _unary(np.positive)
    __abs__ = _unary(np.absolute)
    __invert__ = _unary(np.invert)
    __add__, __radd__, __iadd__ = _binary(np.add)
    __sub__, __rsub__, __isub__ = _binary(np.subtract)
    __mul__, __rmul__, __imul__ = _binary(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _binary(np.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _binary(np.floor_divide)
    __mod__, __rmod__, __imod__ = _binary(np.remainder)
    __divmod__, __rdivmod__ = _binary(np.divmod)[:2]
    __pow__, __rpow__, __ipow__ = _binary(np.power)
    __matmul__, __rmatmul__, __imatmul__ = _binary(np.matmul)
    __and__, __rand__, __iand__ = _binary(np.bitwise_and)
    __or__, __ror__, __ior__ = _binary(np.bitwise_or)
    __xor__, __rxor__, __ixor__ = _binary(np.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = _binary(np.left_shift)
    __rshift__, __rrshift__, __irshift__ = _binary(np.right_shift)
    __lt__, __le__ = _comparison(np.less), _comparison(np.less_equal)
    __gt__, __ge__ = _comparison(np.greater), _comparison(np.greater_equal)
    __eq__, __ne__ = _comparison(np.equal), _comparison(np.not_equal)

    all = _like(np.all)
    any = _like(np.any)
    argmax = _like(np.argmax)
    argmin = _like(np.argmin)
    argpartition = _like(np.argpartition)
    argsort = _like(np.argsort)
    choose = _like(np.choose)
    conj = conjugate = _unary(np.conjugate)
    cumprod = _like(np.cumprod)
    cumsum = _like(np.cumsum)
    diagonal = _like(np.diagonal)
    dot = _like(np.dot)
    max = _like(np.max)
    mean = _like(np.mean)
    min = _like(np.min)
    nonzero = _like(np.nonzero)
    prod = _like(np.prod)
    ravel = _like(np.ravel)
    repeat = _like(np.repeat)
    round = _like(np.round)
    searchsorted = _like(np.searchsorted)
    squeeze = _like(np.squeeze)
    std = _like(np.std)
    sum = _like(np.sum)
    swapaxes = _like(np.swapaxes)
    take = _like(np.take)
    trace = _like(np.trace)
    var = _like(np.var)

    # These differ from the function of the same name, or have none.
    astype = _named("astype")
    clip = _named("clip")
    compress = _named("compress")
    copy = __copy__ = _named("copy")
    __deepcopy__ = _named("deep_copy")
    fill = _named("fill")
    flatten = _named("flatten")
    partition = _named("partition")
    reshape = _named("reshape")
    sort = _named("sort")
    transpose = _named("transpose")

    def view(self, *args: Any, **kwargs: Any) -> Any:
        """Refused: `np.matrix` and masked arrays call this on what passes for an array."""
        raise unsupported("A view as another type, such as np.matrix or a masked array,")

    at = _habit("at", "Assign as in NumPy, to a copy if need be: y = x.copy(); y[i] = new.")
    detach = _habit("detach", "Use ag.stop_gradient(v), or v.data for a plain array.")
    numpy = _habit("numpy", "Its numbers are in v.data.")
    requires_grad = _habit("requires_grad", "Each Value gets one. See ag.stop_gradient.")
