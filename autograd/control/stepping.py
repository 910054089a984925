"""Running a loop on plain arrays: by NumPy, and as a program once that has been paid for."""

from __future__ import annotations

import collections
import itertools
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NoReturn

import numpy as np

from autograd.control.description import Loop
from autograd.tracing.graph import Graph, GuardFailed, Spec, Step, guard
from autograd.transforms.plain import as_python

STEPS_A_COMPILATION = 60_000  # NumPy runs about so many in the time that a small one takes
STEPS_A_STEP = 600  # and so many more for each step that is compiled
KEPT = 64

compile_graph: Callable[[Graph], Callable[..., Any]]  # see `wiring.py`, as for the next
may_compile: Callable[[], bool]

_spent: collections.OrderedDict[Hashable, Any] = collections.OrderedDict()  # steps, or a program
_lock = threading.Lock()


def run(step: Step, args: Sequence[Any]) -> tuple[Any, ...]:
    """The results of a loop's step, whose own arguments are the slots from 0 on."""
    loop: Loop = step.kwargs["loop"]
    size, function = _size(loop.body), None
    allowance = STEPS_A_COMPILATION + STEPS_A_STEP * size
    if not may_compile():  # noqa: F821
        return iterate(loop, as_python(loop.body, _refuse), args)
    key = loop.key, *map(Spec.of, args)
    known = _spent.get(key, 0)
    if type(known) is int and loop.length is None:  # its length shows only as it runs
        function = as_python(loop.body, _refuse)
        results = iterate(loop, function, args, max(allowance - known, 0) // size)
        _note(key, known + size * int(results[1] - args[2]))
        if not results[0]:
            return results
        args = [args[0], *results, *args[1 + loop.carries :]]
    elif type(known) is int and (spent := known + size * int(args[0])) < allowance:
        _note(key, spent)
        return iterate(loop, as_python(loop.body, _refuse), args)
    if type(known) is int:
        known = compile_graph(Graph.of_step(step, list(map(Spec.of, args))))  # noqa: F821
    _note(key, known)
    try:
        return tuple(known(*args))
    except GuardFailed:  # NumPy names the cause
        return iterate(loop, function or as_python(loop.body, _refuse), args)


def _note(key: Hashable, entry: object) -> None:
    with _lock:
        _spent[key] = entry
        _spent.move_to_end(key)
        if len(_spent) > KEPT:
            _spent.popitem(last=False)


def _size(graph: Graph) -> int:
    """Roughly the steps that NumPy runs for it."""
    loops = [step.kwargs["loop"] for step in graph.steps if "loop" in step.kwargs]
    return 2 + len(graph.steps) + sum(_size(x.body) * min(x.length or 8, 8) for x in loops)


def iterate(
    loop: Loop, body: Callable[..., Any], args: Sequence[Any], most: int | None = None
) -> tuple[Any, ...]:
    """The loop in Python. One with no length stops after `most` iterations, if not before."""
    carry, xs, constants = loop.split(args[1:])
    ys = [np.zeros(spec.shape, spec.dtype) for spec in loop.specs[loop.carries :]]
    if loop.length is None:
        for _ in itertools.count() if most is None else range(most):
            if not carry[0]:
                break
            carry += constants
            carry = body(carry)
    else:
        trips = range(min(int(args[0]), loop.length))
        for at in reversed(trips) if loop.reverse else trips:
            carry += [x[at] for x in xs] + constants
            carry = body(carry)  # which alone holds the carry now, and so may write into it
            for y in reversed(ys):
                y[at] = carry.pop()
    return *[np.array(x, spec.dtype, order="C")[()] for x, spec in zip(carry, loop.specs)], *ys


class PathChanged(ValueError, GuardFailed):
    """An error in the body of a `scan`. For a rolled `for` loop, `jit` traces again."""


def _refuse(step: Step) -> NoReturn:
    if step.op is not guard:
        raise PathChanged(
            f"The result of {step.op.name} changes its shape from one iteration to another. In the "
            "body of a loop, use np.where in place of a mask as an index."
        ) from None
    raise PathChanged(
        "A check of its input that a loss or a layer passed in the first iteration, such as that "
        "of the labels, fails in a later one. Call it on that iteration's input to see the cause."
    )
