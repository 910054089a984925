"""The graph: nodes that point to the nodes they were computed from, and never the other way."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from autograd.support.scopes import SCOPE

if TYPE_CHECKING:
    from autograd.primitive import Primitive

tick = itertools.count().__next__

# In place of `grad` on a node whose array was overwritten: no Value is left to read it.
UNREACHABLE = object()


class Node:
    """One call `out = op(*args, **kwargs)`, or a leaf if `op` is None.

    `args` holds plain data, and `parents` the node behind each argument (None for a constant).
    A large array that no rule reads may be replaced by a stand-in of its shape and dtype.
    """

    __slots__ = ("args", "grad", "kwargs", "name", "op", "order", "out", "parents", "scope", "tags")

    def __init__(
        self,
        op: Primitive | None,
        parents: Sequence[Node | None],
        args: Sequence[Any],
        kwargs: dict[str, Any],
        out: Any,
        tags: int,
    ) -> None:
        self.op = op
        self.parents = parents
        self.args = args
        self.kwargs = kwargs
        self.out = out
        self.tags = tags
        self.order: float = tick()  # parents are always older, so this sorts any graph
        self.scope = SCOPE.get()
        self.grad: Any = None
        self.name: str | None = None

    def __lt__(self, other: Node) -> bool:
        return self.order < other.order

    def gradient(self) -> Any:
        """What `backward` left here, for reading only. In a tuple, it may be another's too."""
        if self.grad is UNREACHABLE:
            return None
        return self.grad[0] if type(self.grad) is tuple else self.grad


def leaf(data: Any, tags: int) -> Node:
    return Node(None, (), (), {}, data, tags)


def ancestors(
    roots: Iterable[Any], follow: Callable[[Any], Any] = bool, links: str = "parents"
) -> list[Any]:
    """The roots and every node behind them that `follow` accepts, oldest first."""
    found = set(roots)
    stack = list(found)
    while stack:
        for parent in getattr(stack.pop(), links):
            if parent is not None and parent not in found and follow(parent):
                found.add(parent)
                stack.append(parent)
    return sorted(found, key=lambda node: node.order)
