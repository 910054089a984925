"""`Value`: an array that remembers how it was computed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from autograd.core import hooks
from autograd.core.backward import backward
from autograd.core.mode import MODE, TRACED, USER_TAG, Mode
from autograd.core.node import Node, leaf
from autograd.util.arrays import as_floats, dtype_of

if TYPE_CHECKING:  # `wiring.py` copies the operators and NumPy's methods from this class
    from autograd.ops.methods import ArrayMethods
else:
    ArrayMethods = object


class Value(ArrayMethods):
    """A scalar or an array whose every use in NumPy code is recorded, for `backward`.

    The data is copied. Integers and lists become float64; float32 stays float32.

    >>> w = ag.Value([1.0, 2.0], name="w")
    >>> np.sum(w**2).backward()
    >>> w.grad
    array([2., 4.])
    """

    # Nodes never change, so assignment points a Value at a new one. The graph shares `_data`.
    __slots__ = ("__weakref__", "_alias", "_data", "_node", "_tags")

    def __init__(self, data: Any, name: str | None = None) -> None:
        self._data: Any = as_floats(data)
        self._node, self._tags = leaf(self._data, USER_TAG), USER_TAG
        self._node.name = name
        self._alias: hooks.Alias | None = None

    def backward(self, cotangent: Any = None) -> None:
        """Backpropagate, filling `.grad` on every node behind this one.

        Leaves accumulate across calls; inner nodes show the latest pass. A result that is not a
        scalar needs a `cotangent` of its own shape.

        >>> x = ag.Value([1.0, 2.0])
        >>> (x * x).backward([1.0, 0.5])
        >>> x.grad
        array([2., 2.])
        """
        backward(self._read(hooks.BACKWARD)._node, cotangent)

    @property
    def data(self) -> Any:
        """The numbers, as plain NumPy. Changing them affects later operations, not earlier ones.

        >>> w = ag.Value([1.0, 2.0])
        >>> w.data -= 0.5
        >>> w.data
        array([0.5, 1.5])
        """
        return hooks.lend_data(self)

    @data.setter
    def data(self, new: Any) -> None:
        hooks.set_data(self, new)

    @property
    def grad(self) -> Any:
        """The gradient that `backward` left here, or None. Set it to None to clear it."""
        if MODE.get().recorder is not None:
            self._read("reads .grad")
        node = self._node
        if node.grad_is_shared:
            node.grad, node.grad_is_shared = node.grad.copy(), False
        return node.grad

    @grad.setter
    def grad(self, new: Any) -> None:
        if new is not None and new is not self._node.grad:
            new = np.broadcast_to(as_floats(new), self.shape).astype(self.dtype)[()]
        self._node.grad, self._node.grad_is_shared = new, False

    @property
    def shape(self) -> tuple[int, ...]:
        return getattr(self._data, "shape", ())

    @property
    def dtype(self) -> np.dtype:
        return dtype_of(self._data)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `isinstance` and `np.isscalar` take the branch that the plain numbers would."""
        return type(self._data)

    def _resolve(self) -> Value:
        """This Value, or what stands for it in the present mode, up to date."""
        for interceptor in MODE.get().interceptors:
            self = interceptor.resolve(self)
        if self._alias is not None:
            self._alias.refresh(self)
        return self

    def _read(self, action: str) -> Value:
        """The same, for code that takes its numbers out of the graph."""
        self = self._resolve()
        for interceptor in MODE.get().interceptors:
            self = interceptor.read(self, action)
        return self


_new = object.__new__


def value_of(data: Any, node: Node, tags: int) -> Value:
    """A Value for a node that exists already."""
    value = _new(Value)
    value._data, value._node, value._tags = data, node, tags
    value._alias = None
    return value


def constant(data: Any) -> Value:
    """A Value that nobody differentiates, and that can be assigned into."""
    return value_of(data, leaf(data, 0), 0)


def as_visible(arg: Any, mode: Mode) -> Any:
    """An argument as operations see it: resolved, and without the tags that the mode hides."""
    if not isinstance(arg, Value):
        return arg
    arg = arg._resolve()
    tags = arg._tags & mode.visible
    if tags == arg._tags:
        return arg
    if tags & TRACED and mode.recorder is not None:
        return mode.recorder.hide(arg)
    return value_of(arg._data, arg._node, tags) if tags else constant(arg._data)
