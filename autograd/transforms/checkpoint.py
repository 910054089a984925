"""`checkpoint`: compute again in the backward pass, in place of storing."""

from __future__ import annotations

from typing import Any

from autograd.core.mode import MODE
from autograd.tracing.trace import record
from autograd.transforms.arguments import Function
from autograd.transforms.subroutine import Subroutine
from autograd.transforms.wrapper import transform, wraps


@transform
def checkpoint(function: Function) -> Function:
    """The same function, keeping only its inputs for the backward pass, which repeats its steps.

    Values that it closes over are differentiated too. The steps are repeated from a recording, so
    the function itself runs once: later changes to its variables, and random draws, do no harm.

    >>> wiggle = ag.checkpoint(lambda x: np.sin(np.sin(x)))
    >>> float(ag.grad(wiggle)(0.0))
    1.0
    """

    @wraps(function)
    def checkpointed(*args: Any, **kwargs: Any) -> Any:
        if MODE.get().gives_arrays:
            return function(*args, **kwargs)
        # To the trace, Values among the arguments are captured like any others.
        recording, numbers = record(lambda: function(*args, **kwargs), [], all_live=False)
        # A recording would miss a write that reaches an array through another name for it.
        if recording.caught or recording.writes_overlap(recording.captured):
            return function(*args, **kwargs)
        graph, known = recording.graph, [numbers]
        del numbers
        body = Subroutine(graph, lambda *inputs: known.pop() if known else graph.replay(inputs))
        return recording.finish(recording.captured, body(recording.captured))

    return checkpointed
