"""What a graph costs to compile and to run, in microseconds.

They come from counts and sizes alone, never from a clock, so that a script repeats exactly.
"""

import math
from typing import NamedTuple

from autograd.engine.operation import identity, pick, stop
from autograd.engine.traits import Family
from autograd.ops.fourier.transforms import fourier
from autograd.ops.indexing.primitives import accumulate, assign, take
from autograd.tracing.graph import Graph, Slot, Step

WAIT = 420_000  # of the half second that a first call may add; the rest is for imports
_TRIPS = 100  # assumed of a loop whose length shows only as it runs
_WEIGHTS = {identity: 0, stop: 0, assign: 3, accumulate: 3}  # a write cuts its array into pieces
_WEIGHTS[fourier] = 200  # it may be written out, stage by stage


class Work(NamedTuple):
    """What one run of a graph does."""

    steps: float = 0
    elements: float = 0  # that NumPy reads or writes
    rebuilt: float = 0  # elements of arrays that machine code builds again for a write by slice

    @property
    def replayed(self) -> float:
        return self.steps + self.elements / 1500

    @property
    def native(self) -> float:
        return self.steps / 50 + self.elements / 5000 + self.rebuilt / 16_000

    @property
    def spare(self) -> float:
        """What is left for compiling, of five eager calls and `WAIT`, after a trace and a run."""
        return WAIT + 2 * self.replayed


def work_of(graph: Graph, carries: int = 0) -> Work:
    specs = [*graph.inputs, *[step.spec for step in graph.steps]]
    sizes = [0 if type(spec) is list else math.prod(spec.shape) for spec in specs]
    steps: float = len(graph.steps)
    elements = rebuilt = 0.0
    written = set(range(carries))  # and the results of writes: a replay edits these in place
    for at, step in enumerate(graph.steps, len(graph.inputs)):
        op, args = step.op, step.args
        if op is assign or op is accumulate:
            is_chained = type(args[1]) is Slot and args[1] in written
            part = sizes[args[0]] if type(args[0]) is Slot else 1
            elements += part if is_chained else sizes[at]
            rebuilt += sizes[at] - part if is_chained and len(args) == 2 else 0
            written.add(at)
        elif op is take:
            elements += sizes[at]
        elif op is identity or op is stop:
            if type(args[0]) is Slot and args[0] in written:
                written.add(at)
        elif body := _body(step):
            loop = step.kwargs.get("loop")
            inner = work_of(body, loop.carries if loop else 0)
            trips = (loop.length or _TRIPS) if loop else 1
            steps, elements = steps + trips * inner.steps, elements + trips * inner.elements
            rebuilt += 0 if loop else inner.rebuilt  # a loop compiles in a replay too
        elif op.family is not Family.SHAPE and op is not pick:
            elements += max([sizes[at], *[sizes[arg] for arg in args if type(arg) is Slot]])
    return Work(steps, elements, rebuilt)


def compiling_cost(graph: Graph) -> float:
    """A loop's body counts once. Steps that differ in kind or shape each need their own code."""
    graphs, count, distinct = [graph], 0, set()
    while graphs:
        steps = graphs.pop().steps
        count += sum(_WEIGHTS.get(step.op, 1) for step in steps)
        distinct |= {(step.op, step.spec) for step in steps if type(step.spec) is not list}
        graphs += [body for step in steps if type(step.spec) is list and (body := _body(step))]
    return 60_000 + 170 * count + 2_000 * len(distinct)


def _body(step: Step) -> Graph | None:
    if step.op.family is Family.LOOP:
        return step.kwargs["loop"].body
    return step.kwargs["body"].graph if step.op.family is Family.SUBROUTINE else None
