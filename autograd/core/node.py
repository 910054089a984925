"""The graph: nodes that point to the nodes they were computed from, and never the other way."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from autograd.util.scopes import SCOPE, Scope

if TYPE_CHECKING:
    from autograd.core.primitive import Primitive

Args = Sequence[Any]
tick = itertools.count().__next__


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """One call `out = op(*args, **kwargs)`, or a leaf if `op` is None."""

    op: Primitive | None
    parents: Sequence[Node | None]  # the node behind each argument; None for a constant
    args: Args  # plain data
    kwargs: dict[str, Any]
    out: Any
    tags: int  # who tracks the result: see `mode`
    order: float = field(init=False, default_factory=tick)  # parents are always older
    scope: Scope | None = field(init=False, default_factory=SCOPE.get)
    name: str | None = None
    grad: Any = None
    keeps_grad: bool = True  # false if no Value can ask for it
    grad_is_shared: bool = False  # perhaps with other nodes, so it is copied when first read
    mark: object = None  # for operations that need to recognise their own nodes

    def __lt__(self, other: Node) -> bool:
        return self.order < other.order


def leaf(data: object, tags: int) -> Node:
    return Node(None, (), (), {}, data, tags)
