"""The ways into the engine, beside subclassing `Primitive` and `Sweep`. `wiring.py` fills them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from autograd.core.backward import Gradients, Step, Totals
    from autograd.core.node import Node
    from autograd.core.value import Value

BACKWARD = "calls backward()"  # the one action for `Interceptor.read` that takes no numbers out

lend_data: Callable[[Value], Any]  # engine/aliasing.py: the array that `.data` gives
set_data: Callable[[Value, Any], None]  # engine/aliasing.py
new_totals: Callable[[], Totals]  # engine/accumulate.py: sums that are sparse or long
mend_gradients: Callable[[Gradients, Node, Any], Gradients]  # engine/masks.py: 0 × ∞, if discarded
swept: Callable[[Node], None]  # deferred/recorder.py: told of each `backward`
join_values: Callable[[Any], Any]  # ops/shapes/joining.py: one array from a list that holds Values
as_sparse: Callable[[Any], Any]  # sparsity/matrix.py: a SciPy matrix as one that takes Values


class Alias(Protocol):
    """Something else that can change a Value: the array from `.data`, or what it is a view of."""

    def refresh(self, value: Value) -> None:
        """Bring the Value up to date."""


class Interceptor:
    """Sees the Values that are used while it is in the mode. Traces and `substituting` are such."""

    is_recorder = False  # it puts TRACED on its inputs, and gets the calls after `read` too

    def resolve(self, value: Value) -> Value:
        """What stands for `value`."""
        return value

    def read(self, value: Value, action: str) -> Value:
        """The numbers are about to leave the graph, as by `.data`. It may raise."""
        return value

    def hide(self, value: Value) -> Value:
        """A Value with TRACED and a tag that is not visible, as a constant."""
        raise NotImplementedError

    def guard(self, value: Value) -> None:
        """Python has looked at a Value with TRACED, and acted on what it saw."""

    def true_numbers(self, value: Value) -> Any:
        """Those of a Value with TRACED, whose own may be made up."""
        return value._data

    def recorded(self, node: Node) -> None:
        """Told of each new node with TRACED."""

    def around_rules(self, step: Step) -> Step:
        """What a sweep calls for each node, in place of its own `step`."""
        return step
