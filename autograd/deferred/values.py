"""The Values that stand for the results of calls that were put off."""

from __future__ import annotations

import copy
import weakref
from typing import Any

import numpy as np

from autograd.core.backward import Sweep, accumulate, seed
from autograd.core.mode import ALL_TAGS, MODE
from autograd.core.node import Node
from autograd.core.value import Value
from autograd.deferred.backlog import REPLAYING, Backlog
from autograd.deferred.calls import Prefix
from autograd.deferred.programs import Gradients, gradients, numbers
from autograd.engine.aliasing import View, point, root_of
from autograd.engine.masks import has_nan

# What a view was taken of, the root behind that, and the root's prefix or the root as it was then.
Viewed = tuple[Value, Value, Any]
_set_class = vars(object)["__class__"].__set__


def _on_settling(name: str) -> Any:
    """An attribute that only the plain Value has."""

    def get(self: Deferred) -> Any:
        self.settle()
        return getattr(self, name)

    def put(self: Deferred, new: Any) -> None:
        self.settle()
        setattr(self, name, new)

    return property(get, put)


class Deferred(Value):
    """The result of a call that was put off. It becomes a plain Value once its node is needed."""

    __slots__ = ()
    # These two take the slots that the node and the data will have.
    backlog: Backlog = vars(Value)["_node"]
    prefix: Prefix = vars(Value)["_data"]
    _node: Node = _on_settling("_node")
    is_variable = False

    def settle(self) -> None:
        with REPLAYING:
            if type(self) is Deferred:
                real = self.backlog.settle(self.prefix)
                _set_class(self, Value)
                point(self, real)

    @_on_settling("_data").getter
    def _data(self) -> Any:
        backlog, prefix = self.backlog, self.prefix
        if prefix not in backlog.read:
            backlog.read[prefix] = numbers(backlog, prefix)
        return backlog.read[prefix]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.prefix.kind.shape

    @property
    def dtype(self) -> np.dtype:
        return self.prefix.kind.dtype

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self.prefix.kind.type

    def __hash__(self) -> int:
        return id(self) >> 4

    def backward(self, cotangent: Any = None) -> None:
        self._resolve()
        if isinstance(self, Deferred) and not MODE.get().interceptors:
            backlog, prefix = self.backlog, self.prefix
            g = seed(prefix.kind.shape, prefix.kind.dtype, cotangent)
            found = None if backlog.swept else gradients(backlog, prefix, ALL_TAGS, g)
            if found is not None and _pass_on(found):
                backlog.swept = prefix, g
                return
        Value.backward(self, cotangent)

    def _held(self) -> Value:
        return self.backlog.value(self.prefix)

    def _pulled_back(self, cotangent: Any, tag: int) -> Gradients | None:
        return gradients(self.backlog, self.prefix, tag, cotangent)


def _deferred(backlog: Backlog, prefix: Prefix) -> Deferred:
    value = object.__new__(Deferred)
    value.backlog, value.prefix, value._tags, value._alias = backlog, prefix, prefix.tags, None
    return value


Backlog.value = _deferred  # type: ignore[assignment]


def _pass_on(found: Gradients) -> bool:
    """Finish `backward` from the gradients of the inputs. False if that takes their masks too."""
    if not any(node.op for node, _ in found):
        accumulate(found, are_shared=False)
        return True
    sweep, behind = Sweep(), {}  # type: ignore[var-annotated]
    for node, g in found:
        sweep.send(node, g)
    sweep.run(behind)
    if has_nan(behind):
        return False
    accumulate(behind.items())
    return True


class DeferredView(Deferred):
    """One that may be a view. Whoever asks for its alias gets the real one."""

    __slots__ = ()
    viewed: Viewed = vars(Value)["_alias"]
    _alias: Any = _on_settling("_alias")

    @staticmethod
    def of(backlog: Backlog, parent: Value) -> DeferredView:
        """The result of the last call."""
        view = object.__new__(DeferredView)
        view.backlog, view.prefix, view._tags = backlog, backlog.prefix, backlog.prefix.tags
        if type(parent) is DeferredView:
            view.viewed = parent, *parent.viewed[1:]
        elif type(parent) is Deferred:
            view.viewed = parent, parent, parent.prefix
        else:
            view.viewed = parent, (root := root_of(parent)), root._held()
        return view

    def settle(self) -> None:
        with REPLAYING:
            if type(self) is DeferredView:
                viewed, backlog, prefix = self.viewed, self.backlog, self.prefix
                real = backlog.settle(prefix)
                _set_class(self, Value)
                point(self, real)
                self._alias = real._alias and _rerooted(real, backlog.viewed[prefix], viewed)

    def is_current(self) -> bool:
        """Whether nothing has been written to the Values behind it."""
        parent, root, then = self.viewed
        if type(parent) is DeferredView:
            return parent.is_current()
        if type(root) is Deferred:
            return root.prefix is then and root._alias is None
        is_same = type(then) is Value and root._data is then._data and root._node is then._node
        return is_same and root._alias is None and root_of(parent) is root

    def _resolve(self) -> Value:
        is_known = not MODE.get().interceptors and self.is_current()
        return self if is_known else Value._resolve(self)


def _rerooted(view: Value, old: Value, viewed: Viewed) -> View:
    """The link of a view of `old`, as that of a view of the user's own Value."""
    link: Any = copy.copy(view._alias)
    new, root, then = viewed
    if link.parent is not old:
        if link.parent._alias is None:  # a copy on the way, which nobody else has
            return link
        new = link.parent._held()
        new._alias = _rerooted(link.parent, old, viewed)
    link.parent, link.root = new, root_of(new)
    if type(link.root) is Deferred:
        link.root.settle()
    elif link.root is root and type(then) is Value:
        link.seen_node, link.seen_data = then._node, weakref.ref(then._data)
    return link
