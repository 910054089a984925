"""A graph cut down to what its sparsity pattern rests on, so equal outlines have equal patterns.

Only steps that carry a derivative stay. Of any other argument the shape stays, as a `Spec`. The
exceptions are indices, and where a constant matrix has its zeros.
"""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from autograd.engine.operation import pick
from autograd.engine.traits import Family
from autograd.ops.indexing.primitives import take
from autograd.ops.products.matrices import matmul, matvec
from autograd.ops.products.sparse import times_sparse
from autograd.tracing.graph import Graph, Slot, Step
from autograd.util.arrays import is_inexact

Reader = Callable[[list[Slot]], list[np.ndarray]]


def outline(graph: Graph, tracked: Iterable[int], read: Reader | None = None) -> Graph:
    """`read` gives the numbers in some slots. Without it, a computed index may be any."""
    live = {at for at in tracked if is_inexact(graph.inputs[at])}
    steps = []
    for at, step in enumerate(graph.steps, len(graph.inputs)):
        op = step.op
        args = [
            x if _is_in(x, live) and _has_rule(step, k) else graph.spec_of(x)
            for k, x in enumerate(step.args)
        ]
        if Slot in map(type, args) and (type(step.spec) is list or is_inexact(step.spec)):
            live.add(at)
        if op.family is Family.INDEX:
            first = 1 if op is take else 2
            args[first:] = [x if read or type(x) is not Slot else None for x in step.args[first:]]
        steps.append(Step(op, tuple(args), step.kwargs, step.spec, None))
    outputs = [y if _is_in(y, live) else graph.spec_of(y) for y in graph.outputs]
    needed = {y for y in outputs if type(y) is Slot}
    indices: dict[Slot, None] = {}
    for at in reversed(range(len(steps))):
        step = steps[at]
        if len(graph.inputs) + at in needed:
            needed.update(x for x in step.args if _is_in(x, live))
            indices.update({x: None for x in step.args if type(x) is Slot and x not in live})
            steps[at] = step._replace(kwargs=_settings(graph.steps[at]))
        else:
            steps[at] = Step(step.op, (), {}, None, None)
    if read and indices:
        numbers = dict(zip(indices, read(list(indices))))
        for at, step in enumerate(steps):
            args = [numbers.get(x, x) if type(x) is Slot else x for x in step.args]
            steps[at] = step._replace(args=tuple(args))
    return Graph(graph.inputs, steps, outputs)


def _is_in(arg: object, slots: set[int]) -> bool:
    return type(arg) is Slot and arg in slots


def _has_rule(step: Step, position: int) -> bool:
    return step.op.has_joint_rule or any(step.op.rules[position : position + 1])


def _settings(step: Step) -> dict[str, Any]:
    op, kwargs = step.op, step.kwargs
    if op.family is Family.SUBROUTINE:
        body = kwargs["body"].graph
        return {"body": outline(body, range(len(body.inputs)))}
    if op.family is Family.LOOP:
        body = kwargs["loop"].body
        body = outline(body, range(len(body.inputs)))
        return {"loop": dataclasses.replace(kwargs["loop"], body=body)}
    if op is times_sparse:
        return {"entries": kwargs["matrix"].tocoo().coords}
    for at, x in enumerate(step.args[: {matmul: 2, matvec: 1}.get(op, 0)]):
        if type(x) is np.ndarray and x.ndim == 2 and not x.all():
            return {"entries": np.nonzero(x if at else x.T)}
    if op is not pick and op.family in (Family.ELEMENTWISE, Family.OPAQUE, Family.SIZED):
        return {"spec": step.spec}
    return kwargs
