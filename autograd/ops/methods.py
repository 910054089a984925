"""The operators, methods and NumPy protocols that make a `Value` act as an array.

Each one only hands over to an operation. `wiring.py` copies them onto the class.
"""

import math
import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from autograd.core import hooks
from autograd.core.mode import DIFFERENTIATING, MODE, TRACED, USER_TAG
from autograd.core.node import Node
from autograd.core.value import Value, value_of
from autograd.engine.aliasing import View, as_plain_array, root_of
from autograd.engine.conversions import read_guarded, read_if_constant, read_on_request
from autograd.engine.printing import as_text, formatted, pickled, unpickle
from autograd.engine.python_floats import PythonFloat
from autograd.engine.types import Array, Operand
from autograd.errors import unsupported
from autograd.ops.dispatch import FUNCTIONS, call_function, call_ufunc
from autograd.ops.elementwise import copies, piecewise
from autograd.ops.indexing import assignment, sorting
from autograd.ops.indexing.gathering import Flat
from autograd.ops.indexing.primitives import getitem
from autograd.ops.labels import with_labels
from autograd.ops.shapes import reshaping  # noqa: F401 (it enters reshape and transpose in the table)
from autograd.tracing.trace import current_trace

Method = Callable[..., Any]


# The types that have no labels to align.
POSITIONAL = {Value, PythonFloat, np.ndarray, float, int, np.float64, np.float32, complex}


def _unary(ufunc: np.ufunc) -> Method:
    def method(self: Value) -> Any:
        if type(self) in POSITIONAL:
            return FUNCTIONS[ufunc](self)
        return with_labels(ufunc, FUNCTIONS[ufunc], (self,))

    return method


def _binary(ufunc: np.ufunc) -> tuple[Method, Method, Method]:
    """The methods for `v + x`, `x + v` and `v += x`."""

    def left(self: Value, other: ArrayLike) -> Any:
        if type(self) in POSITIONAL and type(other) in POSITIONAL:
            return FUNCTIONS[ufunc](self, other)
        if getattr(type(other), "__array_ufunc__", True) is None:  # it opts out of ufuncs
            return NotImplemented
        if ufunc is np.multiply and hasattr(other, "tocsr"):
            return hooks.as_sparse(other).__rmul__(self)
        return with_labels(ufunc, FUNCTIONS[ufunc], (self, other))

    def right(self: Value, other: ArrayLike) -> Any:
        if type(self) in POSITIONAL and type(other) in POSITIONAL:
            return FUNCTIONS[ufunc](other, self)
        return with_labels(ufunc, FUNCTIONS[ufunc], (other, self))

    return left, right, lambda self, other: assignment.update(self, ufunc, other)


def _comparison(ufunc: np.ufunc) -> Method:
    compare = _binary(ufunc)[0]

    def method(self: Value, other: ArrayLike) -> Any:
        if other is None or isinstance(other, str):  # `v == None` and `v in ["auto"]` have answers
            return NotImplemented
        result = compare(self, other)
        # Traced Python numbers give a Python bool, whose arithmetic differs from NumPy's.
        kinds = {type(self._data), type(getattr(other, "_data", other))}
        return bool(result) if kinds <= {bool, int, float} else result

    return method


def _like(function: Callable[..., Any]) -> Method:
    """The method that does what NumPy's function of the same name does."""

    def method(self: Value, *args: Any, **kwargs: Any) -> Any:
        return call_function(function, (self, *args), kwargs)

    method.__name__ = function.__name__
    method.__doc__ = f"See `numpy.{function.__name__}`."
    return method


def _one_or_many(function: Method) -> Method:
    """The method that takes its sizes either as a tuple or one by one."""
    return lambda x, *sizes, **kwargs: function(
        x, *(sizes if len(sizes) < 2 else [sizes]), **kwargs
    )


def _foreign_attribute(name: str, instead: str) -> property:
    """An attribute that other libraries' arrays have."""

    def refuse(self: Value, *_: object) -> None:
        raise AttributeError(f"A Value has no .{name}. {instead}")

    return property(refuse, refuse)


def _of_constant(name: str) -> property:
    """An attribute of an array's memory, which only a Value with no gradient can hand out."""

    def get(self: Value) -> Any:
        if self._resolve()._tags:
            raise AttributeError(f"A tracked Value has no .{name}. Its numbers are in v.data.")
        return getattr(as_plain_array(self), name)

    return property(get)


class ArrayMethods:
    __array_priority__ = __pandas_priority__ = 10_000  # so that `other * v` comes to us

    __array__ = as_plain_array
    __repr__, __format__ = as_text, formatted
    __reduce__, __setstate__ = pickled, unpickle

    @property
    def name(self: Any) -> str | None:
        """The label in drawings and messages."""
        return self._node.name

    @name.setter
    def name(self: Any, new: str | None) -> None:
        self._node.name = new

    @property
    def scope(self: Any) -> str:
        """The names of the scopes that this Value was made in, joined by slashes."""
        return str(self._node.scope or "")

    @property
    def is_constant(self: Any) -> bool:
        """Whether no gradient flows to this Value, as after `stop_gradient`.

        Under `jit` and `vmap`, it is false of a Value that stands for a plain array.

        >>> ag.Value(1.0).is_constant, ag.stop_gradient(ag.Value(1.0)).is_constant
        (False, True)
        """
        trace = current_trace()
        if self._tags == TRACED and trace is not None:
            return trace.stands_for_constant(self._node)
        return not self._tags & ~TRACED

    @property
    def is_variable(self: Any) -> bool:
        """Whether `ag.Value` or `ag.as_leaf` made this, and it is no constant.

        >>> w = ag.Value(1.0)
        >>> w.is_variable, (2 * w).is_variable
        (True, False)
        """
        value = self._resolve()
        return type(value._alias) is not View and assignment.stands_for_users_leaf(value)

    @property
    def is_leaf(self: Any) -> bool:
        """Whether this is a variable that `backward` would reach.

        It is not under `no_grad`, nor inside a derivative transform, whose gradient a new leaf
        would cut.

        >>> w = ag.Value(1.0)
        >>> w.is_leaf, (2 * w).is_leaf
        (True, False)
        """
        trace = current_trace()
        visible = MODE.get().visible & (trace.outermost().outside.visible if trace else USER_TAG)
        return self.is_variable and bool(visible & USER_TAG) and not DIFFERENTIATING.get()

    def item(self: Any, *index: int) -> float:
        """One element as a Python number, with no gradient.

        >>> ag.Value(2.0).item()
        2.0
        """
        return np.asarray(read_on_request(self, ".item()")).item(*index)

    def tolist(self: Any) -> Any:
        """The numbers as nested lists, with no gradient."""
        return np.asarray(read_on_request(self, ".tolist()")).tolist()

    def _held(self: Any) -> Value:
        """The same node under a name of its own, which no later assignment moves."""
        return value_of(self._data, self._node, self._tags)

    def _pulled_back(self, cotangent: Operand, tag: int) -> list[tuple[Node, Any]] | None:
        """The cotangents some way behind this Value, if they can be had without a sweep."""
        return None

    def __hash__(self: Any) -> int:
        # A traced Python number is still a number to a dict.
        return hash(read_guarded(self)) if type(self._data) is float else id(self) >> 4

    @property
    def _mask(self) -> NoReturn:
        # np.ma takes the `_data` of anything that has one. It asks for this too, and so is caught.
        raise TypeError("Masked arrays are not supported: use .filled(...) and np.where.")

    def __array_ufunc__(self: Any, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        if method == "__call__":
            if not POSITIONAL.issuperset(map(type, args)):
                return with_labels(ufunc, lambda *x: call_ufunc(ufunc, method, x, kwargs), args)
            if not kwargs and ufunc in FUNCTIONS and MODE.get().recorder is None:
                return FUNCTIONS[ufunc](*args)
        return call_ufunc(ufunc, method, args, kwargs)

    def __array_function__(self: Any, function: Method, types: Any, args: Any, kwargs: Any) -> Any:
        known = FUNCTIONS.get(function)
        return known(*args, **kwargs) if known else call_function(function, args, kwargs)

    def __float__(self: Any) -> float:
        return float(read_if_constant(self, "float(v)"))

    def __complex__(self: Any) -> complex:
        return complex(read_if_constant(self, "complex(v)"))

    def __int__(self: Any) -> int:
        return int(read_if_constant(self, "int(v)"))

    def __index__(self: Any) -> int:
        if self.shape or self.dtype.kind not in "iu":
            raise TypeError(f"A {self.dtype} Value of shape {self.shape} is not an integer.")
        return operator.index(read_guarded(self))

    def __bool__(self: Any) -> bool:
        # A trace then depends on the outcome of the test, not on the number tested.
        return bool(read_guarded(self) if self.dtype == bool else self != 0)

    def __round__(self: Any, ndigits: int | None = None) -> Any:
        rounded = np.round(self, ndigits or 0)
        return int(rounded.item()) if ndigits is None else rounded

    def __len__(self: Any) -> int:
        if not self.shape:
            raise TypeError("A scalar Value has no len() and cannot be iterated over.")
        return self.shape[0]

    def __iter__(self: Any) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self: Any, item: object) -> bool:
        return bool(np.any(self == item))

    __getitem__ = getitem

    def __setitem__(self: Any, index: object, new: Operand) -> None:
        if type(index) is int and isinstance(new, Value) and new is not self is root_of(new):
            assignment.refuse_shuffle(sys._getframe(1))
        assignment.setitem(self, index, new)

    @property
    def ndim(self: Any) -> int:
        return len(self.shape)

    @property
    def size(self: Any) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self: Any) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self: Any) -> int:
        return self.size * self.itemsize

    device = "cpu"

    def to_device(self: Any, device: str, /, *, stream: None = None) -> Array:
        """The Value itself, since there is only the CPU."""
        np.empty(0).to_device(device, stream=stream)  # type: ignore[arg-type]  # validates
        return self

    flags, strides, ctypes = map(_of_constant, ["flags", "strides", "ctypes"])
    tobytes, tofile = map(_of_constant, ["tobytes", "tofile"])
    flat = property(Flat, lambda self, new: Flat(self).__setitem__(..., new))
    T = property(_like(np.transpose))
    mT = property(_like(np.matrix_transpose))
    real = property(_like(np.real), lambda self, new: self.real.__setitem__(..., new))
    imag = property(_like(np.imag), assignment.set_imaginary_part)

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
    astype, clip, fill = copies.astype, piecewise.clip, assignment.fill
    copy = __copy__ = copies.copy
    __deepcopy__ = copies.deep_copy
    sort, partition = sorting.sort, sorting.partition
    reshape, transpose = _one_or_many(FUNCTIONS[np.reshape]), _one_or_many(FUNCTIONS[np.transpose])

    def compress(self: Any, condition: ArrayLike, *args: Any, **kwargs: Any) -> Array:
        return FUNCTIONS[np.compress](condition, self, *args, **kwargs)

    def flatten(self: Any, order: str = "C") -> Array:
        return self.ravel(order).copy()

    def view(self, *args: object, **kwargs: object) -> NoReturn:
        """Refused: `np.matrix` and masked arrays call this on what passes for an array."""
        raise unsupported("A view as another type, such as np.matrix or a masked array,")

    at = _foreign_attribute(
        "at", "Assign as in NumPy, to a copy if need be: y = x.copy(); y[i] = new."
    )
    detach = _foreign_attribute("detach", "Use ag.stop_gradient(v), or v.data for a plain array.")
    numpy = _foreign_attribute("numpy", "Its numbers are in v.data.")
    relu = _foreign_attribute("relu", "Activations are functions: nn.relu(v).")
    sigmoid = _foreign_attribute("sigmoid", "Activations are functions: ag.sigmoid(v).")
    softmax = _foreign_attribute("softmax", "Activations are functions: ag.softmax(v, axis).")
    requires_grad = _foreign_attribute(
        "requires_grad", "Each Value gets one. See ag.stop_gradient."
    )
