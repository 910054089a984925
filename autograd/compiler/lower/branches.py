"""Small branches in a loop's body, as steps that run either way and a choice between them.

The steps can then move out of the loop. A costly one that cannot stays behind its jump.
"""

import dataclasses
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from autograd.compiler.codegen.operations import OPERATIONS
from autograd.compiler.lower.liveness import must_run
from autograd.compiler.lower.motion import traced
from autograd.control.description import Loop
from autograd.engine.operation import PRIMITIVES
from autograd.engine.traits import Family
from autograd.tracing.graph import Graph, Slot, Step, apply_step

LARGEST = 8  # elements in a step
_COSTLY = {
    PRIMITIVES[ufunc.__name__]
    for ufunc, (_, cost, _) in OPERATIONS.items()
    if isinstance(ufunc, np.ufunc) and cost > 8
}


def without_jumps(loop: Loop) -> Loop:
    if any(map(must_run, loop.body.steps)):
        return loop
    varying = _depending(loop.body, range(loop.carries))
    chosen = {id(step) for step in loop.body.steps if _is_worth_flattening(step, varying)}
    if not chosen:
        return loop

    def apply(step: Step, args: list[Any]) -> Any:
        return _flat(step.kwargs["loop"], args) if id(step) in chosen else apply_step(step, args)

    body = traced(lambda *inputs: loop.body.replay(inputs, apply), loop.body.inputs)
    return dataclasses.replace(loop, body=body)


def _depending(graph: Graph, inputs: Iterable[int]) -> set[int]:
    found = set(inputs)
    for at, step in enumerate(graph.steps, len(graph.inputs)):
        if any(type(arg) is Slot and arg in found for arg in step.args):
            found.add(at)
    return found


def _is_worth_flattening(step: Step, varying: set[int]) -> bool:
    if step.op.family is not Family.LOOP or (branch := step.kwargs["loop"]).length != 1:
        return False
    body = branch.body
    inputs = [at for at, arg in enumerate(step.args[1:]) if type(arg) is Slot and arg in varying]
    stuck = _depending(body, inputs)
    return all(
        inner.op.family in (Family.ELEMENTWISE, Family.SHAPE, Family.REDUCTION)
        and not inner.op.may_fail
        and math.prod(inner.spec.shape) <= LARGEST
        and not (inner.op in _COSTLY and at in stuck)
        for at, inner in enumerate(body.steps, len(body.inputs))
    )


def _flat(branch: Loop, args: list[Any]) -> tuple[Any, ...]:
    carry, xs, constants = branch.split(args[1:])
    outputs = branch.body.replay([*carry, *[x[0] for x in xs], *constants])
    idle = [*carry, *[spec.dtype.type(0) for spec in branch.specs[len(carry) :]]]
    chosen = [np.where(args[0] > 0, y, old) for y, old in zip(outputs, idle)]
    return tuple([y.reshape(spec.shape) for y, spec in zip(chosen, branch.specs)])
