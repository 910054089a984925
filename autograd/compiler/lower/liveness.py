"""Which steps of a graph its results need, looking inside loops."""

import functools
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from autograd.control.description import Loop
from autograd.control.primitive import repeated
from autograd.engine.operation import pick
from autograd.tracing.graph import Graph, Slot, Step, guard


class Live(NamedTuple):
    slots: set[int]
    results: dict[int, set[int]]  # of each step that has several


def must_run(step: Step) -> bool:
    """Whether a step checks something, or may have effects."""
    if step.op is repeated:
        return any(map(must_run, step.kwargs["loop"].body.steps))
    return step.op is guard or (step.op.is_opaque and step.op is not pick)


def live_in(graph: Graph, outputs: Iterable[Any]) -> Live:
    live = Live({y for y in outputs if type(y) is Slot}, defaultdict(set))
    for at in range(len(graph.inputs) + len(graph.steps) - 1, len(graph.inputs) - 1, -1):
        step = graph.steps[at - len(graph.inputs)]
        if at not in live.slots and not must_run(step):
            continue
        args = step.args
        if step.op is pick:
            live.results[args[0]].add(step.kwargs["at"])
        elif step.op is repeated:
            inside = live_in_loop(step.kwargs["loop"], frozenset(live.results[at]))[1].slots
            args = tuple([x for n, x in enumerate(args, -1) if n < 0 or n in inside])
        live.slots.update([at, *[arg for arg in args if type(arg) is Slot]])
    return live


@functools.lru_cache(maxsize=64)
def live_in_loop(loop: Loop, results: frozenset[int]) -> tuple[list[int], Live]:
    """The results that are wanted or that later iterations need, and the slots of the body."""
    outputs = set(results) | ({0} if loop.length is None else set())
    while True:
        live = live_in(loop.body, [loop.body.outputs[at] for at in outputs])
        carried = {at for at in range(loop.carries) if at in live.slots or at in outputs}
        if carried <= outputs:
            live.slots.update(carried)  # one that the body overwrites still has a start
            return sorted(outputs), live
        outputs |= carried
