"""Pictures of graphs. The files below, and Graphviz, load when the first one is drawn.

`tracing` finds the nodes. `steps` makes `boxes` of them, or `fusion` of a compiled function's
kernels. `truncate` cuts a large graph down, `style` writes DOT, and `layout` renders it.
`notebook` is the HTML form of a Value, and `summary` describes an array for both.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from autograd.core.value import Value
from autograd.jit_cache.cache import Compiled

if TYPE_CHECKING:
    from autograd.drawing.layout import Drawing


def draw(subject: object, /, *args: Any, primitives: bool = False, max_nodes: int = 120) -> Drawing:
    """The graph behind a Value (or nested Values), or that of a function called with `args`.

    The result is a `graphviz.Digraph` that shows itself in a notebook, and whose `pipe` and
    `render` use pygraphviz, or else `dot`. `primitives=True` opens operations such as `np.std`. A
    graph of more than `max_nodes` is cut down. A function from `ag.jit` shows its fused loops.

    >>> w = ag.Value([1.0, 2.0], name="w")
    >>> "np.std" in ag.draw(np.std(w)).pipe(format="svg", encoding="utf-8")
    True
    >>> "∂ sin" in ag.draw(ag.grad(np.sin), 1.0).source
    True
    """
    from autograd.drawing import steps, style, tracing, truncate

    if not isinstance(max_nodes, int) or max_nodes < 1:
        raise ValueError(f"max_nodes must be a positive integer, not {max_nodes!r}.")
    if not callable(subject):
        if args:
            raise TypeError(
                "Only a function is drawn with arguments. To draw several Values, pass a list."
            )
        boxes = steps.boxes_of(tracing.of_values(subject), primitives)
    elif isinstance(getattr(subject, "__func__", subject), Compiled) and not primitives:
        from autograd.drawing import fusion

        boxes = fusion.boxes_of(tracing.of_function(subject, args))
    else:
        boxes = steps.boxes_of(tracing.of_function(subject, args), primitives)
    return style.picture(*truncate.cut(boxes, max_nodes))


def as_html(value: Value) -> str:
    from autograd.drawing.notebook import card

    return card(value)
