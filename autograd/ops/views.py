"""Views: Values that follow, and write to, the Value they were taken from, as NumPy's do."""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np

from autograd.context import MODE, entering
from autograd.primitive import Primitive
from autograd.support.traits import Family
from autograd.value import Value


class View:
    """The link from a Value to its `parent`: the view is `op(parent, *extra, **kwargs)`."""

    __slots__ = ("extra", "kwargs", "op", "parent", "root", "seen_data", "seen_node", "visible")

    def __init__(self, op: Primitive, parent: Value, extra: Any, kwargs: Any, visible: int) -> None:
        self.op = op
        self.parent = parent
        self.extra = extra
        self.kwargs = kwargs
        self.visible = visible
        self.root: Value = parent._link.root if type(parent._link) is View else parent
        self.see()

    def see(self) -> None:
        self.seen_node = self.root._node
        self.seen_data = weakref.ref(self.root._data)

    def is_stale(self) -> bool:
        return self.root._node is not self.seen_node or self.root._data is not self.seen_data()

    def refresh(self, value: Value) -> None:
        """Take the view again if the root has been written to since."""
        if self.root._link is not None:
            self.root._link.refresh(self.root)
        stale = []
        while type(value._link) is View and value._link.is_stale():
            stale.append(value)
            value = value._link.parent
        for value in reversed(stale):
            point(value, value._link.taken_again())
            value._link.see()

    def taken_again(self) -> Value:
        with entering(MODE.get().seeing(self.visible)):
            return view(self.op, self.parent, *self.extra, **self.kwargs)


def point(value: Value, to: Value) -> None:
    value._data, value._node, value._tags = to._data, to._node, to._tags


def view(op: Primitive, x: Any, *extra: Any, **kwargs: Any) -> Any:
    """Apply a primitive whose result NumPy may give as a view of `x`."""
    if not isinstance(x, Value):
        return op.apply(x, *extra, **kwargs)
    mode = MODE.get()
    if mode.gives_arrays:
        return op.apply(x.data, *extra, **kwargs)
    if mode.filters:
        x = x._current()
    out = op.apply(x, *extra, **kwargs)
    if isinstance(out, Value) and type(out._data) is np.ndarray and type(x._data) is np.ndarray:
        base = out._data.base
        shares = base is not None and (base is x._data or base is x._data.base)
        # A view made by strides alone has a base of NumPy's own making, which is no array.
        by_strides = base is not None and not isinstance(base, np.ndarray)
        if shares or by_strides or (op.family is Family.INDEX and not extra):
            out._link = View(op, x, extra, kwargs, mode.visible)
    return out
