"""`Value`: an array that remembers how it was computed."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd.context import LIVE, MODE, TRACED
from autograd.errors import drops_gradient, untraceable
from autograd.node import Node, leaf
from autograd.remedies import remedy_for_conversion
from autograd.support.arrays import as_floats, laid_out_like
from autograd.support.keeping import held_only_by, same_bits
from autograd.support.protocols import POSITIONAL, ArrayProtocols
from autograd.support.registry import METHODS


class Value(ArrayProtocols):
    """A scalar or an array whose every use in NumPy code is recorded, for `backward`.

    The data is copied. Integers and lists become float64; float32 stays float32.

    >>> w = ag.Value([1.0, 2.0], name="w")
    >>> np.sum(w**2).backward()
    >>> w.grad
    array([2., 4.])
    """

    # A Value is a handle: assignment points it at a new node. The graph shares `_data`, so users
    # never get hold of it. `_link` is set while something else can change what the Value holds.
    __slots__ = ("__weakref__", "_data", "_link", "_node", "_tags")
    _data: Any
    _node: Node
    _tags: int
    _link: Any

    def __init__(self, data: Any, name: str | None = None) -> None:
        self._data = as_floats(data)
        self._node = leaf(self._data, LIVE)
        self._node.name = name
        self._tags = LIVE
        self._link = None

    def backward(self, cotangent: Any = None) -> None:
        """Backpropagate, filling `.grad` on every node behind this one.

        Leaves accumulate across calls; inner nodes show the latest pass. A result that is not a
        scalar needs a `cotangent` of its own shape.

        >>> x = ag.Value([1.0, 2.0])
        >>> (x * x).backward([1.0, 0.5])
        >>> x.grad
        array([2., 2.])
        """
        METHODS["backward"](self, cotangent)

    @property
    def data(self) -> Any:
        """The numbers, as plain NumPy. Changing them affects later operations, not earlier ones.

        >>> w = ag.Value([1.0, 2.0])
        >>> w.data -= 0.5
        >>> w.data
        array([0.5, 1.5])
        """
        mode = MODE.get()
        if type(self._link) is Loan and mode.trace is None and mode.substitutes is None:
            return self._link.array
        current = self._untraced("reads .data")
        data = current._data
        if type(data) is not np.ndarray:
            return data
        if current._link is None:
            current._link = Loan(data.copy("K"))
        # That of a view is read-only, since a write there would miss the Value behind it.
        is_lent = type(current._link) is Loan
        return current._link.array if is_lent else np.broadcast_to(data, data.shape)

    @data.setter
    def data(self, new: Any) -> None:
        if MODE.get().substitutes is not None:
            self = self._current()
        if type(self._link) is Loan and new is self._link.array:  # `w.data -= step`
            self._link.changed = True
            return
        self._untraced("sets .data")
        if self._link is not None and type(self._link) is not Loan:
            raise ValueError("This Value is a view of another: set the .data of that one.")
        if isinstance(new, Value):
            new = new._convert("Setting .data", "Assign w[...] = v, or else w.data = v.data.")
        new = as_floats(new)
        if new.shape != self.shape:
            raise ValueError(f"Cannot set .data of shape {self.shape} to shape {new.shape}.")
        self._data, self._link = laid_out_like(new.astype(self.dtype, copy=False), self._data), None
        self._show_on_leaf()

    @property
    def grad(self) -> Any:
        """The gradient that `backward` left here, or None. Set it to None to clear it."""
        node = self._node
        if MODE.get().trace is not None:
            self._untraced("reads .grad")
        if type(node.grad) is tuple:  # may be shared with other nodes: copy on first reading
            node.grad = node.grad[0]
            if not held_only_by(node, "grad"):
                node.grad = node.grad.copy()
        return node.grad

    @grad.setter
    def grad(self, new: Any) -> None:
        if new is not None and new is not self._node.grad:
            new = np.broadcast_to(as_floats(new), self.shape).astype(self.dtype)[()]
        self._node.grad = new

    @property
    def name(self) -> str | None:
        """The label in drawings and messages."""
        return self._node.name

    @name.setter
    def name(self, new: str | None) -> None:
        self._node.name = new

    @property
    def scope(self) -> str:
        """The names of the scopes that this Value was made in, joined by slashes."""
        return str(self._node.scope or "")

    @property
    def is_constant(self) -> bool:
        """Whether no gradient flows to this Value, as after `stop_gradient`.

        >>> ag.Value(1.0).is_constant, ag.stop_gradient(ag.Value(1.0)).is_constant
        (False, True)
        """
        return not self._tags & ~TRACED

    @property
    def shape(self) -> tuple[int, ...]:
        return getattr(self._data, "shape", ())

    @property
    def dtype(self) -> np.dtype:
        try:
            return self._data.dtype
        except AttributeError:  # a traced Python number
            return np.dtype(type(self._data))

    @property
    def _mask(self) -> Any:
        # np.ma takes the `_data` of anything that has one. It asks for this too, and so is caught.
        raise TypeError("Masked arrays are not supported: use .filled(...) and np.where.")

    def _current(self) -> Value:
        """This Value up to date, or what stands in for it under `substituting` and in a trace."""
        mode, value = MODE.get(), self
        if mode.substitutes is not None:
            if id(getattr(self._link, "root", None)) in mode.substitutes:
                return self._link.taken_again()
            value = mode.substitutes.get(id(self), self)
            if value is None:
                raise TypeError(
                    "A primitive closes over a Value that has a substitute, as the parameters have "
                    "in nn.fit. Pass each Value that it uses as an argument."
                )
        if mode.trace is not None:
            value = mode.trace.admit(value)
        if value._link is not None:
            value._link.refresh(value)
        return value

    def _untraced(self, action: str) -> Value:
        value = self._current()
        if value._tags & TRACED and MODE.get().trace is not None:
            raise untraceable(f"The function {action} of a traced Value", "Use the Value itself")
        if value._tags and MODE.get().sealed:
            raise drops_gradient(f"A rule that {action}", "Use the Value itself.")
        return value

    def _decide(self) -> Any:
        """The numbers, for Python to act on. A trace holds only while they stay the same."""
        value = self._current()
        trace = MODE.get().trace
        if value._tags & TRACED and trace is not None:
            trace.guard(value)
        return value._data

    def _convert(self, how: str, remedy: str | None = None) -> Any:
        """The numbers, provided that no gradient is lost with them."""
        value, mode = self._current(), MODE.get()
        if value._tags & mode.visible & ~TRACED and value.dtype.kind == "f":
            raise drops_gradient(how, remedy or remedy_for_conversion(how.endswith("(v)")))
        return value._decide()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        data = self._convert("Making a plain array")
        if copy or type(data) is not np.ndarray or np.dtype(dtype or data.dtype) != data.dtype:
            return np.array(data, dtype, copy=copy)
        # As in NumPy, this is the same array under another name.
        current = self._current()
        if type(current._link) not in (Loan, type(None)):
            return np.broadcast_to(data, data.shape)  # read-only, like the .data of any view
        current._link = current._link or Loan(data.copy("K"))
        current._link.is_converted = True
        array = current._link.array
        return np.broadcast_to(array, array.shape) if current._tags & TRACED else array

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        # So that `isinstance` and `np.isscalar` take the branch that the plain numbers would.
        return type(self._data)

    def _show_on_leaf(self) -> None:
        if self._node.op is None:
            self._node.out = self._data

    def item(self, *index: Any) -> Any:
        """One element as a Python number, with no gradient.

        >>> ag.Value(2.0).item()
        2.0
        """
        return np.asarray(self._plain(".item()")).item(*index)

    def tolist(self) -> Any:
        """The numbers as nested lists, with no gradient."""
        return np.asarray(self._plain(".tolist()")).tolist()

    def _plain(self, how: str) -> Any:
        return self._convert(how, "Use the Value itself.") if MODE.get().sealed else self._decide()

    def __hash__(self) -> int:
        # A traced Python number is still a number to a dict.
        return hash(self._decide()) if type(self._data) is float else id(self) >> 4

    def __format__(self, spec: str) -> str:
        return format(self._decide(), spec) if spec else repr(self)

    def __repr__(self) -> str:
        value = self._current()
        parts = [np.array2string(np.asarray(value._data), separator=", ", prefix="Value(")]
        if "..." in parts[0] or (0 in self.shape and self.ndim > 1):  # the numbers do not show it
            parts.append(f"shape={self.shape}")
        if self.dtype != np.float64:
            parts.append(f"dtype={self.dtype}")
        if self.name is not None:
            parts.append(f"name={self.name!r}")
        if value._node.op is not None:
            parts.append(f"op={value._node.op.name}")
        return f"Value({', '.join(parts)})"

    def _repr_html_(self) -> str:
        return METHODS["as_html"](self)

    def __reduce__(self) -> tuple[Any, ...]:
        value = self._untraced("pickles the numbers")
        is_own_leaf = value._tags == LIVE and value._node.op is None
        if not is_own_leaf:  # the graph would stay behind
            value._convert("Pickling", "Pickle v.data, or ag.stop_gradient(v).")
        state = {"name": self.name, "grad": self.grad}
        return Value if is_own_leaf else constant, (value._data,), (None, state)


class Loan:
    """The array that `.data` handed out, which its holder may change at any time."""

    __slots__ = ("array", "changed", "is_converted")

    def __init__(self, array: np.ndarray) -> None:
        self.array = array
        self.changed = False
        self.is_converted = False  # by np.asarray, which promises that no gradient is lost

    def refresh(self, value: Value) -> None:
        returned = held_only_by(self, "array")
        if self.changed or not same_bits(self.array, value._data):
            value._data = self.array if returned else self.array.copy("K")
            value._show_on_leaf()
            self.changed = False
        if returned:
            value._link = None


POSITIONAL.add(Value)
_new = object.__new__


def handle(data: Any, node: Node, tags: int, kind: Any = Value) -> Any:
    """A Value for a node that exists already."""
    value = _new(kind)
    value._data = data
    value._node = node
    value._tags = tags
    value._link = None
    return value


def constant(data: Any) -> Value:
    """A Value that nobody differentiates, and that can be assigned into."""
    return handle(data, leaf(data, 0), 0)
