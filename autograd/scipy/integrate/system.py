"""A differential equation as a graph, and the equations that its derivatives obey."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd.control.body import traced
from autograd.control.description import Keyed
from autograd.control.loops import call_body
from autograd.errors import TraceError, unsupported
from autograd.ops.dispatch import as_array
from autograd.tracing.graph import Graph
from autograd.tracing.trace import Recording
from autograd.transforms.forward import jvp
from autograd.transforms.subroutine import pulled_back
from autograd.transforms.vmap import vmap
from autograd.util.arrays import filled_like, is_complex
from autograd.util.trees import replaced

_TRACED_ONCE = (
    "The right-hand side of a differential equation is traced once, like the body of a loop. In "
    "place of an `if` on t or y, use np.where or ag.cond, or solve each interval on its own. "
    "Keep noise and changes of state, such as dropout and batch normalisation, outside the solve."
)


@dataclasses.dataclass(frozen=True, eq=False)
class System:
    """`graph` takes `(t, y, *parameters)` and gives dy/dt. The rest says how to solve it."""

    graph: Graph
    method: Any
    rtol: np.ndarray  # one for each state, as is `atol`
    atol: np.ndarray
    options: dict[str, Any]  # further ones of SciPy's solver

    def __call__(self, *inputs: Any) -> Any:
        return self.graph.replay(inputs, guarded=False)[0]

    @functools.cached_property
    def keyed(self) -> Keyed:
        return Keyed(self.graph)

    def derivative_atol(self) -> np.ndarray:
        """Derivatives are scaled to start at about 1, whatever the units of the state."""
        return np.where(self.atol > 0, np.minimum(self.atol, self.rtol), self.rtol)


def graph_of(function: Callable[..., Any], t: Any, y: Any) -> tuple[Graph, list[Any]]:
    """The graph of a user's `function(t, y)`, and the Values that it uses: the parameters."""

    def rates(t: Any, y: Any) -> Any:
        dy = as_array(call_body(function, t, y.copy()))
        if is_complex(y) or is_complex(dy):
            raise unsupported("A differential equation with a complex state")
        if dy.size not in (1, y.size):
            raise ValueError(f"The right-hand side gives {dy.size} rates for {y.size} states.")
        return np.broadcast_to(dy.astype(np.float64).ravel(), y.shape)

    try:
        recording = _record(rates, [t, y])
    except TraceError as error:
        raise TraceError(f"{_TRACED_ONCE} {error}") from error
    if recording.written or recording.caught:
        raise TraceError(recording.caught or f"{_TRACED_ONCE} It writes to an outside Value.")
    return recording.graph, recording.captured


def _record(function: Callable[..., Any], inputs: Sequence[Any]) -> Recording:
    return traced(function, lambda numbers: list(map(numbers, inputs)), may_not_run=False)


def with_tangents(system: System, places: list[int], inputs: list[Any]) -> System:
    """The system of the state and then its derivatives along some directions, end to end.

    `inputs` are its own. After the parameters come the directions of those at `places`, stacked.
    """
    size, end = len(system.atol), len(system.graph.inputs)
    count = len(inputs[1]) // size - 1

    def rates(t: Any, state: Any, *rest: Any) -> Any:
        y, parameters = state[:size], rest[: end - 2]

        def varied(y: Any, *chosen: Any) -> Any:
            return system(t, y, *replaced(parameters, places, chosen))

        def along(*tangents: Any) -> Any:
            return jvp(varied, (y, *[parameters[at] for at in places]), tangents)[1]

        slopes = vmap(along)(state[size:].reshape(count, size), *rest[end - 2 :])
        return np.concatenate([system(t, y, *parameters), slopes.ravel()])

    return dataclasses.replace(
        system,
        graph=_record(rates, inputs).graph,
        rtol=np.tile(system.rtol, count + 1),
        atol=np.concatenate([system.atol, np.tile(system.derivative_atol(), count)]),
    )


def adjoint_graph(system: System, places: list[int], inputs: list[Any]) -> Graph:
    """The rates of the cotangents of the state and of the parameters at `places`, end to end.

    Its `inputs` are `(t, cotangents, y, *parameters)`.
    """

    def rates(t: Any, cotangents: Any, y: Any, *parameters: Any) -> Any:
        given, chosen = [t, y, *parameters], [1, *[at + 2 for at in places]]
        wanted = [at in chosen for at in range(len(given))]
        seed = -cotangents[: len(y)]
        parts, _ = pulled_back(lambda given: [system(*given)], wanted, [seed], [None], given)
        found = [filled_like(given[at], 0) if parts[at] is None else parts[at] for at in chosen]
        return np.concatenate([np.ravel(part) for part in found])

    return _record(rates, inputs).graph
