"""Lowering a loop: to one native loop if its body is small and native, or else to one in Python."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from autograd.compiler.codegen.operations import cost
from autograd.compiler.ir.tensors import (
    BOOL,
    WHERE,
    Kind,
    Lowered,
    NativeLoop,
    Tensor,
    TensorArg,
    is_native,
)
from autograd.compiler.lower.branches import without_jumps
from autograd.compiler.lower.liveness import must_run
from autograd.compiler.lower.motion import Motion, Place
from autograd.control import sized, stepping
from autograd.control.description import Loop
from autograd.engine.operation import PRIMITIVES, Operation
from autograd.engine.traits import Family
from autograd.tracing.graph import Graph, Slot, Step, ancestors

if TYPE_CHECKING:
    from autograd.compiler.lower.lowering import Lowering

LARGEST_BODY = 1 << 22  # operations; a larger one is worth sharing among threads
CHEAP_BRANCH = 12  # operations, up to which both branches run and one is selected


def lower_loop(make: Lowering, step: Step, args: list[Any], results: set[int]) -> list[Any]:
    """A tensor for each of `results`. The arguments that those do not need may be None."""
    loop: Loop = step.kwargs["loop"]
    if loop.length == 0:
        empty = [make.constant(np.zeros(*spec[:2])) for spec in loop.specs[loop.carries :]]
        return [*[x if x is None else make.tensor(x) for x in args[1 : 1 + loop.carries]], *empty]
    try:
        parts = Parts(Motion(without_jumps(loop), frozenset(results), is_bold=True))
    except (ValueError, IndexError, ArithmeticError):  # a step has refused made-up numbers
        parts = Parts(Motion(loop, frozenset(results), is_bold=False))
    return parts.lower(make, args)


class Parts:
    """The graphs before, inside and after a loop, each with the slots that it takes and gives."""

    def __init__(self, motion: Motion) -> None:
        self.motion, body = motion, motion.body
        inputs = [Slot(at) for at in range(len(body.inputs)) if at in motion.live.slots]
        inside, after = motion.placed(Place.INSIDE), motion.placed(Place.AFTER)
        carried = [body.outputs[at] for at in motion.carries]
        factors = [
            arg
            for terms in motion.terms.values()
            for _, term in terms
            for arg in (motion.steps[term].args if term in motion.products else [term])
        ]
        self.stacks = [*[body.outputs[at] for at in motion.ys], *factors]
        after = [at for at in after if at not in motion.products]
        self.kept = motion.read_by(after, self.stacks, Place.INSIDE)
        self.items = motion.read_by(inside, carried, Place.AHEAD)
        self.constants = motion.read_by(inside, carried, Place.FIXED)
        late = motion.read_by(after, self.stacks, Place.FIXED, Place.AHEAD)
        self.early = [x for x in dict.fromkeys([*self.items, *late]) if motion.places[x]]
        ahead = motion.placed(Place.AHEAD)
        self.fixed = motion.read_by(ahead, [*self.constants, *late], Place.FIXED)

        self.of_fixed = [x for x in inputs if motion.places[x] is Place.FIXED]
        self.fixed_graph = motion.part(self.of_fixed, self.fixed)
        self.of_early = [*[x for x in inputs if motion.places[x] is Place.AHEAD], *self.fixed]
        self.early = [x for x in self.early if x not in self.of_early]
        self.early_graph = motion.for_all(self.of_early, self.early) if self.early else None
        given = [*map(Slot, motion.carries), *self.items, *self.constants]
        checks = [Slot(at) for at in inside if must_run(motion.steps[at])]
        core = motion.part(given, [*carried, *self.kept, *checks])
        core = core._replace(outputs=core.outputs[: len(core.outputs) - len(checks)])
        loop = motion.loop
        sizes = len(carried), len(self.items), loop.length
        self.loop = Loop(core, *sizes, loop.reverse, loop.stops_early)
        self.of_late = [*self.kept, *late]
        is_plain = all(
            type(y) is Slot and y in self.of_late and motion.places[y] for y in self.stacks
        )
        self.late_graph = None if is_plain else motion.for_all(self.of_late, self.stacks)

    def lower(self, make: Lowering, args: list[Any]) -> list[Any]:
        motion = self.motion
        known: dict[int, Any] = dict(enumerate(args[1:]))

        def run(graph: Graph, given: list[Slot]) -> list[Any]:
            found = make.inline(graph, [known[x] for x in given])
            return [TensorArg(t, graph.spec_of(y).weak) for t, y in zip(found, graph.outputs)]

        known.update(zip(self.fixed, run(self.fixed_graph, self.of_fixed)))
        if self.early_graph is not None:
            known.update(zip(self.early, run(self.early_graph, self.of_early)))
        given = [known[at] for at in (*motion.carries, *self.items, *self.constants)]
        starts = {at: make.tensor(known[at]) for at in motion.terms}
        found = repeated(make, self.loop, args[0], given)
        results: list[Any] = [None] * len(motion.loop.specs)
        for at, last in zip(motion.carries, found):
            results[at] = last
        known.update(zip(self.kept, map(TensorArg, found[len(motion.carries) :])))
        late = (
            run(self.late_graph, self.of_late) if self.late_graph else map(known.get, self.stacks)
        )
        stacks = map(make.tensor, late)  # type: ignore[arg-type]
        for at in motion.ys:
            results[at] = next(stacks)
        for at, terms in motion.terms.items():
            results[at] = starts[at]
            for op, term in terms:
                is_product = term in motion.products
                total = _product(make, next(stacks), next(stacks)) if is_product else None
                total = total or make.reduce(np.add, [next(stacks)], [0])
                how = np.add if op is PRIMITIVES["add"] else np.subtract
                results[at] = make.map(how, [results[at], total], total.dtype)
        return results


def _product(make: Lowering, a: Tensor, b: Tensor) -> Tensor:
    """The sum of a stack of matrix products."""
    (length, rows, inner), columns = a.shape, b.shape[-1]
    a = make.reshape(make.transpose(a, [1, 0, 2]), (rows, 1, length, inner))
    b = make.reshape(make.transpose(b, [2, 0, 1]), (1, columns, length, inner))
    factors = [make.broadcast(x, (rows, columns, length, inner)) for x in (a, b)]
    return make.reduce(np.add, factors, [2, 3])


def repeated(make: Lowering, loop: Loop, trips: Any, args: list[Any]) -> list[Tensor]:
    if not loop.body.steps and not loop.body.outputs:
        return []
    tensors, inner = list(map(make.tensor, args)), type(make)()
    inputs = [
        inner.fresh(Kind.INPUT, (), at, *spec[:2]) for at, spec in enumerate(loop.body.inputs)
    ]
    operands = [TensorArg(x, spec.weak) for x, spec in zip(inputs, loop.body.inputs)]
    for at in range(loop.carries + loop.scanned, len(inputs)):  # so that constants still fold
        if tensors[at].kind is Kind.FILL:
            known = inner.fill(tensors[at].detail, tensors[at].shape, tensors[at].dtype)
            operands[at] = operands[at]._replace(tensor=known)
    outputs = inner.inline(loop.body, operands)
    body = Lowered(inputs, outputs, list(dict.fromkeys(inner.checks)), inner.probes)
    inside = ancestors([*inputs, *outputs, *body.checks, *body.probes], links="args")
    work = sum(map(_work, inside))
    are_native = all(t.kind is not Kind.CALL and t.size and is_native(t.dtype) for t in inside)
    if not are_native or work > LARGEST_BODY:
        return _in_python(make, loop, trips, args)
    is_safe = not body.checks and not any(t.kind is Kind.LOOP for t in inside)
    if loop.length == 1 and (not loop.stops_early or (is_safe and work <= CHEAP_BRANCH)):
        return _once(make, loop, trips, args)
    how = NativeLoop(body, loop.carries, loop.scanned, loop.length, loop.reverse, work)
    call = make.fresh(Kind.LOOP, [make.tensor(trips, np.dtype(np.int64)), *tensors], how, (), BOOL)
    kinds = [*[spec[:2] for spec in loop.specs], ((), BOOL)]
    *results, holds = [make.fresh(Kind.RESULT, [call], at, *kind) for at, kind in enumerate(kinds)]
    if body.checks:
        make.require(holds)
    return results


def _work(tensor: Tensor) -> int:
    if tensor.kind is Kind.LOOP:
        return tensor.detail.work * min(tensor.detail.length or 8, 8)
    if tensor.kind in (Kind.REDUCE, Kind.SCATTER):
        return tensor.args[-1].size
    return tensor.size * (
        cost(tensor.detail) if tensor.kind is Kind.MAP else tensor.kind is Kind.GATHER
    )


def _once(make: Lowering, loop: Loop, trips: Any, args: list[Any]) -> list[Tensor]:
    """A loop of one iteration, as a branch is, with no jump."""
    carry, xs, constants = loop.split(args)
    items = [TensorArg(make.reshape(x, x.shape[1:])) for x in map(make.tensor, xs)]
    outputs = make.inline(loop.body, [*carry, *items, *constants])
    if loop.stops_early:
        runs = make.cast(make.tensor(trips), BOOL)
        idle = [
            *map(make.tensor, carry),
            *[make.fill(0, (), y.dtype) for y in outputs[len(carry) :]],
        ]
        outputs = [make.map(WHERE, [runs, y, old], y.dtype) for y, old in zip(outputs, idle)]
    return [make.reshape(y, spec.shape) for y, spec in zip(outputs, loop.specs)]


def _in_python(make: Lowering, loop: Loop, trips: Any, args: list[Any]) -> list[Tensor]:
    body = stepping.compile_graph(loop.body)
    forward = functools.partial(_iterate, loop, body)
    return _call(make, forward, "loop", loop.specs, [trips, *args])


def _iterate(loop: Loop, body: Any, *args: Any) -> tuple[Any, ...]:
    return stepping.iterate(loop, lambda inputs: list(body(*inputs)), args)


def lower_sized(make: Lowering, step: Step, args: list[Any]) -> list[Tensor]:
    return _call(make, sized.compiled(**step.kwargs), "sized", step.spec, args)


def _call(make: Lowering, forward: Any, name: str, specs: Any, args: list[Any]) -> list[Tensor]:
    family = Family.LOOP if specs else Family.OPAQUE  # one with no results is kept for its checks
    return make.call(Step(Operation(forward, [], name, family=family), (), {}, specs, None), args)
