"""A graph as a function of plain arrays, which writes in place into those that nothing else holds.

It runs from a table, since compiling a line of Python for each step takes ten times as long.
"""

import functools
import math
import sys
from collections.abc import Callable
from operator import itemgetter
from typing import Any, NoReturn

import numpy as np

from autograd.engine.operation import identity, pick, stop
from autograd.ops.indexing.primitives import accumulate, assign, take
from autograd.tracing.graph import Graph, GuardFailed, Slot, Step, check_result, guard

Refusal = Callable[[Step], NoReturn]


def _holders(items: list[Any], at: int) -> int:
    return sys.getrefcount(items[at])


_ONE_HOLDER = _holders([np.empty(1)], 0)


def is_own(items: list[Any], at: int) -> bool:
    """Whether this item is the only way to reach its memory. Any view would hold it too."""
    if type(items[at]) is not np.ndarray or _holders(items, at) != _ONE_HOLDER:
        return False
    return bool(items[at].flags.owndata and items[at].flags.writeable)


def _fail(_step: Step) -> NoReturn:
    raise GuardFailed


def as_python(graph: Graph, refuse: Refusal = _fail) -> Callable[[list[Any]], list[Any]]:
    """The function from a list of inputs to that of the outputs, which may be views or constants.

    It empties the list, and may write into an input that nothing else holds. It calls `refuse`
    with a guard that fails, or a step whose result has another shape than the recorded one.
    """
    first = len(graph.inputs)
    blank: list[Any] = [None] * (first + len(graph.steps))  # the slots, and then the constants

    def place(constant: object) -> int:
        blank.append(constant)
        return len(blank) - 1

    outputs = [int(y) if type(y) is Slot else place(y) for y in graph.outputs]
    needed, written = set(outputs), set()  # by the steps after the present one
    table: list[Any] = []
    function: Any
    gather: Any
    for at, step in zip(reversed(range(first, first + len(graph.steps))), reversed(graph.steps)):
        op, places, target = step.op, [], None
        dead: tuple[int, ...] = () if at in needed else (at,)
        for arg in step.args:
            if type(arg) is not Slot:
                arg = place(arg)
            elif arg not in needed:
                needed.add(arg)
                dead += (arg,)
            places.append(arg)
        if op is take and len(places) == 1:
            function = itemgetter(step.kwargs["index"])
            if places[0] in written and _is_small_view(graph, step):
                function = functools.partial(_copied, step.kwargs["index"])
        else:
            function = _function(step, refuse)
        if op is assign or op is accumulate:
            if places[1] in dead and places.count(places[1]) == 1:
                target = places[1]
                written.add(target)
        elif (op is identity or op is stop) and at in written:
            written.add(places[0])
        if len(places) > 1:
            gather = itemgetter(*places)
        else:
            gather = itemgetter(slice(places[0], places[0] + 1) if places else slice(0))
        table.append((function, gather, at, dead, target))
    table.reverse()

    def run(inputs: list[Any]) -> list[Any]:
        known = inputs + blank[first:]
        inputs.clear()
        for function, gather, at, dead, target in table:
            if target is not None and is_own(known, target):
                known[at] = function(*gather(known), in_place=True)
            else:
                known[at] = function(*gather(known))
            for slot in dead:
                known[slot] = None
        return [known[at] for at in outputs]

    return run


def _is_small_view(graph: Graph, step: Step) -> bool:
    """Copying such a part costs less than copying the array for a write while the part is held."""
    shape = step.spec.shape
    return bool(shape) and 2 * math.prod(shape) < math.prod(graph.spec_of(step.args[0]).shape)


def _copied(index: tuple[Any, ...], x: np.ndarray) -> np.ndarray:
    return x[index].copy()


def _function(step: Step, refuse: Refusal) -> Any:
    op = step.op
    if op is pick:
        return itemgetter(step.kwargs["at"])
    forward = functools.partial(op.forward, **step.kwargs) if step.kwargs else op.forward
    if op is guard:
        return lambda *args: forward(*args).all() or refuse(step)
    if not op.is_opaque:
        return forward

    def checked(*args: Any) -> Any:
        result = forward(*args)
        try:
            return check_result(result, step.spec)
        except GuardFailed:
            refuse(step)

    return checked
