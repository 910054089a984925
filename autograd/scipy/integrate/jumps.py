"""Refusing a derivative that would miss a jump in the right-hand side.

If the time of a jump depends on what is differentiated, the derivative has a term for it, which no
rule gives. A switch between pieces that meet, as in `np.where(y > 0, y, 0)`, has no such term.
"""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from autograd.control.description import Keyed
from autograd.core.hooks import Interceptor
from autograd.core.mode import MODE, Mode
from autograd.core.node import tick
from autograd.core.value import Value
from autograd.engine.operation import PRIMITIVES
from autograd.engine.traits import Family
from autograd.errors import NotDifferentiableError
from autograd.ops.elementwise.arithmetic import zero_rule
from autograd.scipy.integrate import stepping
from autograd.scipy.integrate.system import System, graph_of
from autograd.scipy.untracked import Tracked
from autograd.tracing.graph import Graph, Slot, Spec, Step, guard
from autograd.util.arrays import is_complex, is_inexact
from autograd.util.refusals import ignoring_refusals

HALVINGS = 40  # of a step, after which a continuous function differs by far less than
LEAST_JUMP = 1e-6  # this share of its size
# A primitive with a slope that also jumps -> one that changes there, and the arguments for that.
_WRAPS = {
    PRIMITIVES["remainder"]: (PRIMITIVES["floor_divide"], slice(2)),
    PRIMITIVES["fmod"]: (PRIMITIVES["floor_divide"], slice(2)),
    PRIMITIVES["copysign"]: (PRIMITIVES["signbit"], slice(1, 2)),
    PRIMITIVES["arctan2"]: (PRIMITIVES["signbit"], slice(1)),
}


class _Noticing(Interceptor):
    """Notes the use of a tracked Value from outside."""

    def __init__(self) -> None:
        self.has_seen, self.start, self.visible = False, tick(), MODE.get().visible

    def resolve(self, value: Value) -> Value:
        self.has_seen |= bool(value._tags & self.visible) and value._node.order < self.start
        return value


@contextlib.contextmanager
def noticing_comparisons(rates: Callable[..., Any], t: Any, y: Any) -> Iterator[None]:
    """Raises `Tracked` after a block in which `rates` only compared with a tracked Value.

    No result shows that. A function that took the Value's numbers on purpose cannot be traced, or
    has a graph whose result does not depend on it.
    """
    mode, uses = MODE.get(), _Noticing()
    with MODE.using(Mode(mode.visible, (*mode.interceptors, uses), mode.frees_unread)):
        yield
    if uses.has_seen and not is_complex(np.asarray(y)):
        with contextlib.suppress(TypeError), ignoring_refusals():
            graph, _ = graph_of(rates, np.float64(t), np.array(y, float, ndmin=1))
            if graph.sources(differentiable=False)[0] >> 2:  # the inputs after t and y
                raise Tracked


def refuse_jumps(system: System, places: list[int], *inputs: Any) -> None:
    """`inputs` are `(y0, t0, end, *parameters)`, and the parameters at `places` vary."""
    graph = system.graph
    steps, switches = list(graph.steps), []
    for slot, step in _switching(graph, {1, *[at + 2 for at in places]}):
        if step.op in _WRAPS:
            op, chosen = _WRAPS[step.op]
            args, slot = step.args[chosen], Slot(len(graph.inputs) + len(steps))
            spec = step.spec if len(args) == 2 else Spec(graph.spec_of(*args).shape, np.dtype(bool))
            steps.append(Step(op, args, {}, spec, None))
        switches.append(slot)
    if switches:
        watching = Graph(graph.inputs, steps, [*graph.outputs, *switches])
        stepping.on_arrays(*inputs, function=partial(_follow, system, watching))


def _switching(graph: Graph, varied: set[int]) -> Iterator[tuple[Slot, Step]]:
    """The steps whose results may jump as these inputs vary."""
    everything = list(map(Slot, range(len(graph.inputs) + len(graph.steps))))
    sources, bits = graph._replace(outputs=everything).sources(), sum(1 << at for at in varied)
    for slot, step in zip(everything[len(graph.inputs) :], graph.steps):
        moving = {at for at, x in enumerate(step.args) if type(x) is Slot and sources[x] & bits}
        if not moving:
            continue
        if step.op in _WRAPS or _is_discrete(step):
            yield slot, step
        elif step.op.family is Family.LOOP:
            loop = step.kwargs["loop"]
            inputs, _ = loop.spreading([at - 1 for at in moving if at], loop.body.sources())
            _refuse_switches(loop.body, inputs)
        elif step.op.family is Family.SUBROUTINE:
            _refuse_switches(step.kwargs["body"].graph, moving)


def _refuse_switches(body: Graph, varied: set[int]) -> None:
    if any(_switching(body, varied)):
        raise NotDifferentiableError(
            "The right-hand side compares or rounds something that varies, in the body of a loop, "
            "a branch or a checkpoint, where a jump could not be noticed. Write that part with "
            "np.where and Python's loops."
        )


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
