"""A whole recorded function as one node, whose rule runs the function again."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd.core.mode import MODE
from autograd.core.value import Value, as_visible
from autograd.engine.operation import builtin
from autograd.engine.traits import Family, MaskRule
from autograd.ops.complex_rules import as_for_reals
from autograd.ops.families import elementwise
from autograd.tracing.graph import Graph
from autograd.tracing.trace import current_trace
from autograd.transforms.tape import Tape
from autograd.util.trees import replaced

# Marks the inputs of a recomputation. Without it the compiler would merge the repeated steps with
# the first ones, and so keep their results after all.
again = elementwise(lambda x: x, lambda g, _out, _x: g, name="recompute", mask_rule=MaskRule.PASSES)


class Subroutine:
    """`run` computes the graph's outputs from plain arrays. `prepare` may compile the rule."""

    def __init__(
        self,
        graph: Graph,
        run: Callable[..., Sequence[Any]],
        prepare: Callable[[Any], Any] = lambda function: function,
    ) -> None:
        self.graph = graph
        self.run = run
        self.sources = graph.sources()
        self.pull = prepare(lambda *args: _pull(graph, *args))

    def __call__(self, inputs: Sequence[Any]) -> list[Any]:
        """The outputs: Values where they are computed from one, and plain arrays elsewhere."""
        mode = MODE.get()
        inputs = [as_visible(x, mode) for x in inputs]
        live = sum(1 << at for at, x in enumerate(inputs) if isinstance(x, Value) and x._tags)
        outputs = list(subroutine(*inputs, body=self))
        for at, y in enumerate(outputs):
            if isinstance(y, Value) and current_trace() is None and not self.sources[at] & live:
                outputs[at] = np.copy(y._data)[()]
        return outputs


def _pull(graph: Graph, wanted: Any, cotangents: Any, masks: Any, inputs: Any) -> Any:
    def repeated(inputs: Sequence[Any]) -> Any:
        # The forward pass has settled every guard.
        return graph.replay([again(x) if np.ndim(x) else x for x in inputs], guarded=False)

    return pulled_back(repeated, wanted, cotangents, masks, inputs)


def pulled_back(
    function: Callable[..., Any], wanted: Any, cotangents: Any, masks: Any, inputs: Any
) -> Any:
    """The cotangents of a function's list of inputs, and their masks, by running it again."""
    positions = [at for at, is_wanted in enumerate(wanted) if is_wanted]
    chosen = [inputs[at] for at in positions]
    tape = Tape(lambda *chosen: function(replaced(inputs, positions, chosen)), chosen)
    sweep = tape.sweep(cotangents, masks, masks_out=True, keep=False)
    nodes = replaced([None] * len(inputs), positions, [x._node for x in tape.variables])
    return tuple(
        tuple([totals.take(node, True) if node in totals else None for node in nodes])
        for totals in (sweep.cotangents, sweep.masks)
    )


subroutine = builtin(
    lambda *inputs, body: tuple(body.run(*inputs)),
    vjp=lambda g, _out, *inputs, masks, wanted, body: body.pull(tuple(wanted), g, masks, inputs),
    name="subroutine",
    family=Family.SUBROUTINE,
    mask_rule=MaskRule.DELEGATES,
)
as_for_reals(subroutine)
