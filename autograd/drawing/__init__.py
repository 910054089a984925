"""Pictures of graphs. The files below, and Graphviz, load when the first one is drawn.

`tracing` finds the nodes. `steps` makes `boxes` of them, or `fusion` of a compiled function's
kernels. `groups` arranges those as a tree, `folding` makes that fit a page, and failing that
`truncate` cuts it down. `style` writes DOT, and `layout` renders it.
`notebook` is the HTML form of a Value, and `summary` describes an array for both.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from autograd.core.value import Value
from autograd.jit_cache.cache import Compiled

if TYPE_CHECKING:
    from autograd.drawing.boxes import Box
    from autograd.drawing.layout import Drawing


def draw(
    subject: object,
    /,
    *args: Any,
    depth: int | None = None,
    primitives: bool = False,
    max_nodes: int | None = None,
) -> Drawing:
    """The graph behind a Value (or nested Values), or that of a function called with `args`.

    Scopes are open as deep as fits a page, or to `depth`, and what repeats is drawn once if need
    be. `max_nodes` takes the place of the page. `primitives=True` opens operations such as
    `np.std`. A function from `ag.jit` shows its fused loops. The result is a `graphviz.Digraph`
    that shows itself in a notebook, and whose `pipe` and `render` use pygraphviz, or else `dot`.

    >>> w = ag.Value([1.0, 2.0], name="w")
    >>> "np.std" in ag.draw(np.std(w)).pipe(format="svg", encoding="utf-8")
    True
    >>> "∂ sin" in ag.draw(ag.grad(np.sin), 1.0).source
    True
    """
    from autograd.drawing import folding

    return folding.fitted(boxes_for(subject, args, primitives), depth, max_nodes)


def boxes_for(subject: object, args: tuple[Any, ...], primitives: bool) -> list[Box]:
    from autograd.drawing import steps, tracing

    if not callable(subject):
        if args:
            raise TypeError(
                "Only a function is drawn with arguments. To draw several Values, pass a list."
            )
        return steps.boxes_of(tracing.of_values(subject), primitives)
    if isinstance(getattr(subject, "__func__", subject), Compiled) and not primitives:
        from autograd.drawing import fusion

        return fusion.boxes_of(tracing.of_function(subject, args))
    return steps.boxes_of(tracing.of_function(subject, args), primitives)


def as_html(value: Value) -> str:
    from autograd.drawing.notebook import card

    return card(value)
