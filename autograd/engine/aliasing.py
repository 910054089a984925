"""Second names for a Value's numbers: the array that `.data` lends, and views.

The graph shares a Value's array, so users get a copy, and each operation first collects what they
changed in it. A view is taken again once the Value behind it has been written to.
"""

import weakref
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from autograd.core.mode import MODE, TRACED
from autograd.core.value import Value
from autograd.engine.conversions import read_if_constant, refuse_while_passing
from autograd.engine.operation import Operation
from autograd.engine.traits import Family
from autograd.util.arrays import as_floats, laid_out_like
from autograd.util.memory import held_only_by, same_bits


class DataAlias:
    """The array that `.data` handed out, which its holder may change at any time."""

    __slots__ = ("array", "changed", "is_converted")

    def __init__(self, array: np.ndarray) -> None:
        self.array = array
        self.changed = False
        self.is_converted = False  # by np.asarray, which promises that no gradient is lost

    def refresh(self, value: Value) -> None:
        returned = held_only_by(self, "array")
        if self.changed or not same_bits(self.array, value._data):
            _replace_data(value, self.array if returned else self.array.copy("K"))
            self.changed = False
        if returned:
            value._alias = None


def _replace_data(value: Value, data: Any) -> None:
    value._data = data
    if value._node.op is None:
        value._node.out = data


def lend_data(value: Value) -> Any:
    refuse_while_passing(value, ".data")
    if type(value._alias) is DataAlias and not MODE.get().interceptors:
        return value._alias.array
    return _lent(value._read("reads .data"))


def _lent(value: Value) -> Any:
    data = value._data
    if type(data) is not np.ndarray:
        return data
    if value._alias is None:
        value._alias = DataAlias(data.copy("K"))
    # That of a view is read-only, since a write there would miss the Value behind it.
    return value._alias.array if type(value._alias) is DataAlias else _read_only(data)


def _read_only(array: np.ndarray) -> np.ndarray:
    return np.broadcast_to(array, array.shape)


def set_data(value: Value, new: Any) -> None:
    if type(value._alias) is DataAlias and new is value._alias.array:  # `w.data -= step`
        value._alias.changed = True
        return
    value = value._read("sets .data")
    if type(value._alias) is View:
        raise ValueError("This Value is a view of another: set the .data of that one.")
    if isinstance(new, Value):
        new = read_if_constant(new, "Setting .data", "Assign w[...] = v, or else w.data = v.data.")
    new = as_floats(new)
    if new.shape != value.shape:
        raise ValueError(f"Cannot set .data of shape {value.shape} to shape {new.shape}.")
    _replace_data(value, laid_out_like(new.astype(value.dtype, copy=False), value._data))
    value._alias = None


def as_plain_array(
    value: Value, dtype: DTypeLike | None = None, copy: bool | None = None
) -> np.ndarray:
    """`np.array` and `np.asarray`. As in NumPy, the latter is the same array under another name."""
    data = read_if_constant(value, "Making a plain array")
    if copy or type(data) is not np.ndarray or np.dtype(dtype or data.dtype) != data.dtype:
        return np.array(data, dtype, copy=copy)
    value = value._resolve()
    array = _lent(value)
    if type(value._alias) is DataAlias:
        value._alias.is_converted = True
    return _read_only(array) if value._tags & TRACED else array


def root_of(value: Value) -> Value:
    """The Value that this one is a view of, or else itself."""
    return value._alias.root if type(value._alias) is View else value


class View:
    """The link from a Value to its `parent`: the view is `op(parent, *extra, **kwargs)`."""

    __slots__ = ("extra", "kwargs", "op", "parent", "root", "seen_data", "seen_node", "visible")

    def __init__(self, op: Operation, parent: Value, extra: Any, kwargs: Any, visible: int) -> None:
        self.op = op
        self.parent = parent
        self.extra = extra
        self.kwargs = kwargs
        self.visible = visible
        self.root: Value = root_of(parent)
        self.see()

    def see(self) -> None:
        self.seen_node = self.root._node
        self.seen_data = weakref.ref(self.root._data)

    def is_stale(self) -> bool:
        return self.root._node is not self.seen_node or self.root._data is not self.seen_data()

    def refresh(self, value: Value) -> None:
        """Take the view again if the root has been written to since."""
        if self.root._alias is not None:
            self.root._alias.refresh(self.root)
        stale = []
        while type(value._alias) is View and value._alias.is_stale():
            stale.append(value)
            value = value._alias.parent
        for value in reversed(stale):
            link: Any = value._alias
            point(value, link.taken_again())
            link.see()

    def taken_again(self) -> Value:
        with MODE.using(MODE.get().with_visible(self.visible)):
            return view(self.op, self.parent, *self.extra, **self.kwargs)


def point(value: Value, to: Value) -> None:
    value._data, value._node, value._tags = to._data, to._node, to._tags


def view(op: Operation, x: Any, *extra: Any, **kwargs: Any) -> Any:
    """Apply a primitive whose result NumPy may give as a view of `x`."""
    if not isinstance(x, Value):
        return op.apply(x, *extra, **kwargs)
    mode = MODE.get()
    if mode.gives_arrays:
        return op.apply(x.data, *extra, **kwargs)
    if mode.intercepts:
        x = x._resolve()
    out = op.apply(x, *extra, **kwargs)
    if isinstance(out, Value) and type(out._data) is np.ndarray and type(x._data) is np.ndarray:
        base = out._data.base
        shares = base is not None and (base is x._data or base is x._data.base)
        # A view made by strides alone has a base of NumPy's own making, which is no array.
        by_strides = base is not None and not isinstance(base, np.ndarray)
        if shares or by_strides or (op.family is Family.INDEX and not extra):
            out._alias = View(op, x, extra, kwargs, mode.visible)
    return out
