"""A graph as an interactive page. The files below load when the first one is explored.

`contents` gathers the `views` and the `arrays`. `page` packs them with `script.js`, which draws.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from autograd.drawing import boxes_for

if TYPE_CHECKING:
    from autograd.drawing.explorer.page import Explorer


def explore(
    subject: object,
    /,
    *args: Any,
    depth: int | None = None,
    primitives: bool = False,
    max_nodes: int | None = None,
) -> Explorer:
    """The graph that `draw` shows, as a page on which to open boxes and read their numbers.

    It also searches by name, finds the first NaN, and steps through the backward pass. The result
    shows itself in a notebook, and its `save(path)` writes one HTML file. The page holds every
    node: `depth` and `max_nodes` shape only the plain drawing that shows where scripts cannot run.

    >>> w = ag.Value([1.0, 2.0], name="w")
    >>> loss = np.sum(np.tanh(w))
    >>> loss.backward()
    >>> ag.explore(loss)
    <explorer of a graph: trust the notebook to see it, or call .save(path)>
    """
    from autograd.drawing import folding, tracing
    from autograd.drawing.explorer.contents import contents_of
    from autograd.drawing.explorer.page import Explorer

    with tracing.noting_lines() as log:
        boxes = boxes_for(subject, args, primitives)
    contents = contents_of(boxes, log)
    return Explorer(contents, folding.fitted(boxes, depth, max_nodes).pipe(format="svg"))
