"""Primitives: the operations that the graph records, each with its one reverse rule."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy import float32, float64, ndarray

from autograd.core.mode import MODE, TRACED, Mode
from autograd.core.node import Args, Node
from autograd.core.value import Value, as_visible, value_of
from autograd.util.arrays import SMALL

Rule = Callable[..., Any]
_NUMBERS = {float, int, float64, float32, complex}


class Primitive:
    """`forward(*args, **kwargs)` computes a result from plain data, and
    `rules[i](g, out, *args, **kwargs)` gives the cotangent of argument i from that of the result.

    The library's own are `Operation`s (engine/operation.py), which override all but `apply`.
    """

    has_joint_rule = False  # `pull_back` takes the place of `rules`

    def __init__(self, forward: Rule, rules: Sequence[Rule | None], name: str) -> None:
        self.forward, self.rules, self.name = forward, tuple(rules), name
        self.allows_fast_path = True  # a call on small Values and numbers may skip `record`

    def apply(self, *args: Any, **kwargs: Any) -> Any:
        """Compute the result and, if any argument is a Value, record how."""
        mode = MODE.get()
        data: list[Any] = []
        parents: list[Node | None] = []
        tags, is_light = 0, self.allows_fast_path  # light: no array is worth copying or freeing
        for arg in args:
            if type(arg) is not Value:
                if type(arg) not in _NUMBERS and not isinstance(arg, Value):
                    arg, is_light = self.accept(arg), False
                if type(arg) in _NUMBERS or not isinstance(arg, Value):
                    parents.append(None)
                    data.append(arg)
                    continue
            if mode.intercepts or arg._alias is not None:
                arg = as_visible(arg, mode)
            tags |= arg._tags
            parents.append(arg._node)
            data.append(arg._data)
            if type(arg._data) is ndarray and arg._data.size > SMALL:
                is_light = False
        try:
            out = self.forward(*data, **kwargs) if kwargs else self.forward(*data)
        except Exception:
            if (out := self.failed(args, kwargs)) is None:
                raise
        if is_light and tags and not tags & TRACED:
            kind = type(out)
            if kind is float64 or (kind is ndarray and out.size <= SMALL and out.dtype.kind == "f"):
                return value_of(out, Node(self, parents, data, kwargs, out, tags), tags)
        return self.record(Node(self, parents, data, kwargs, out, tags), mode)

    __call__ = apply

    def accept(self, arg: Any) -> Any:
        """An argument that is neither a Value nor a number, as `forward` should get it."""
        return arg

    def failed(self, args: Args, kwargs: dict[str, Any]) -> Any:
        """Told that `forward` raised on these arguments. It may give a result after all."""

    def record(self, node: Node, mode: Mode) -> Any:
        """The result for the caller. This is where a node's arrays are copied or let go of."""
        return value_of(node.out, node, node.tags) if node.tags else node.out

    def as_value(self, data: Any, node: Node, tags: int) -> Any:
        """The result of a node, or an argument, for a rule that is being recorded."""
        return value_of(data, node, tags)

    def pull_back(self, node: Node, call: Args, tag: int) -> Args:
        """The cotangents of all the arguments, if `has_joint_rule`. `call` is (g, out, *args)."""
        raise NotImplementedError
