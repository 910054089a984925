"""Refusing a derivative that would miss a jump in the right-hand side.

If the time of a jump depends on what is differentiated, the derivative has a term for it, which no
rule gives. A switch between pieces that meet, as in `np.where(y > 0, y, 0)`, has no such term.
"""

from functools import partial
from typing import Any

import numpy as np

from autograd.control.description import Keyed
from autograd.engine.operation import PRIMITIVES
from autograd.errors import NotDifferentiableError
from autograd.ops.elementwise.arithmetic import zero_rule
from autograd.scipy.integrate import stepping
from autograd.scipy.integrate.system import System
from autograd.tracing.graph import Graph, Slot, Step, guard
from autograd.util.arrays import is_inexact

HALVINGS = 40  # of a step, after which a continuous function differs by far less than
LEAST_JUMP = 1e-6  # this share of its size


def refuse_jumps(system: System, places: list[int], *inputs: Any) -> None:
    """`inputs` are `(y0, t0, end, *parameters)`, and the parameters at `places` vary."""
    graph, varied = system.graph, sum(1 << at for at in [1, *[at + 2 for at in places]])
    everything = list(map(Slot, range(len(graph.inputs) + len(graph.steps))))
    sources = graph._replace(outputs=everything).sources()
    switches = [
        slot
        for slot, step in zip(everything[len(graph.inputs) :], graph.steps)
        if _is_discrete(step)
        and any(type(arg) is Slot and sources[arg] & varied for arg in step.args)
    ]
    if switches:
        watching = graph._replace(outputs=[*graph.outputs, *switches])
        stepping.on_arrays(*inputs, function=partial(_follow, system, watching))


def _is_discrete(step: Step) -> bool:
    """Whether its result changes only by jumps, as that of a comparison or of `np.floor` does."""
    if type(step.spec) is list or step.op is guard:
        return False
    is_flat = set(step.op.rules) == {zero_rule} or step.op is PRIMITIVES["heaviside"]
    return is_flat or not is_inexact(step.spec)


def _follow(system: System, watching: Graph, y0: Any, t0: Any, end: Any, *parameters: Any) -> Any:
    """Solve, and compare the rates on the two sides of each point at which a switch changes."""
    evaluate = stepping.compiled(Keyed(watching))[0]

    def at(piece: Any, t: float) -> tuple[Any, Any]:
        rates, *switches = evaluate(np.float64(t), piece(t), *parameters)
        return rates, np.concatenate([np.ravel(x) for x in switches])

    for piece in stepping.pieces(system, y0, t0, end, parameters):
        low = piece.t_old
        (first, setting), (last, final) = at(piece, low), at(piece, piece.t)
        while low != piece.t and not np.array_equal(setting, final, equal_nan=True):
            high = piece.t
            for _ in range(HALVINGS):
                middle = (low + high) / 2
                is_same = np.array_equal(at(piece, middle)[1], setting, equal_nan=True)
                low, high = (middle, high) if is_same else (low, middle)
            (before, _), (after, setting) = at(piece, low), at(piece, high)
            negligible = system.derivative_atol() / abs(end - t0)
            if np.any(abs(after - before) > LEAST_JUMP * (abs(first) + abs(last)) + negligible):
                raise NotDifferentiableError(
                    f"The right-hand side, or a lower derivative of it, jumps at t = {high:.6g}, "
                    "a time that depends on the state or on a differentiated parameter. Solve each "
                    "side on its own, with that time in t_span, or smooth the jump."
                )
            low = high
    return np.True_
