"""`vmap` of a loop: one loop over a batched body, in which each example stops on its own."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from autograd.control.description import Loop
from autograd.control.primitive import repeat
from autograd.control.sized import sized
from autograd.engine.operation import pick, stop
from autograd.engine.traits import Family, MaskRule
from autograd.tracing.graph import Graph, Step, guard
from autograd.tracing.trace import Trace, record
from autograd.transforms.batching import (
    RULES,
    Batched,
    example,
    replay_batched,
    unwrapped,
    with_batch,
)
from autograd.util.arrays import made_up, shape_of
from autograd.util.call_site import IS_CHECKING


def _loop(step: Step, args: list[Any], size: int) -> tuple[Any, ...]:
    loop: Loop = step.kwargs["loop"]
    trips, *inputs = args
    sources = loop.body.sources(differentiable=False)
    varied, varies = loop.spreading(
        [at for at, x in enumerate(inputs) if type(x) is Batched], sources
    )
    is_ragged = 0 in varied if loop.length is None else type(trips) is Batched
    if is_ragged:
        varied, varies = varied | set(range(loop.carries)), [True] * len(varies)
    varies[: loop.carries] = [at in varied for at in range(loop.carries)]
    carry, xs, constants = loop.split(inputs)
    carry = [with_batch(x, size) if flag else x for x, flag in zip(carry, varies)]
    xs = [np.moveaxis(x.data, 0, 1) if type(x) is Batched else x for x in xs]
    constants = list(map(unwrapped, constants))

    def of_batch(carry: list[Any], items: list[Any], is_active: Any) -> list[Any]:
        given = [Batched(x) if at in varied else x for at, x in enumerate([*carry, *items])]
        if is_active is not None and size and not _is_elementwise(loop.body):
            given = [_from_an_active(x, is_active) for x in given]
        with IS_CHECKING.using(True):  # the only guards that a body can have
            outputs = replay_batched(loop.body, given)
        outputs = [with_batch(y, size) if flag else y for y, flag in zip(outputs, varies)]
        if is_active is None:
            return outputs
        idle = [*carry, *[y.dtype.type(0) for y in outputs[len(carry) :]]]
        return [np.where(_along(is_active, y), y, old) for y, old in zip(outputs, idle)]

    def plain(carry: list[Any], items: list[Any]) -> tuple[list[Any], list[Any]]:
        outputs = of_batch(carry, items, None)
        return outputs[: len(carry)], outputs[len(carry) :]

    def bounded(carry: list[Any], items: list[Any]) -> tuple[list[Any], list[Any]]:
        outputs = of_batch(carry, items[1:], items[0] < trips.data)
        return outputs[: len(carry)], outputs[len(carry) :]

    def unbounded(carry: list[Any], items: list[Any]) -> tuple[list[Any], list[Any]]:
        outputs = of_batch(carry[2:], items, carry[2])
        return [np.any(outputs[0]), carry[1] + 1, *outputs], []

    if not is_ragged:
        counts = trips if loop.stops_early else None
        last, ys = repeat(plain, carry, xs, loop.length, loop.reverse, counts, constants)
    elif loop.length is None:
        last, ys = repeat(unbounded, [np.any(carry[0]), np.int64(0), *carry], constants=constants)
        last = last[2:]
    else:
        most, xs = np.max(trips.data, initial=0), [np.arange(loop.length), *xs]
        last, ys = repeat(bounded, carry, xs, loop.length, loop.reverse, most, constants)
    results = [*last, *[np.moveaxis(y, 0, 1) if f else y for y, f in zip(ys, varies[len(last) :])]]
    return tuple([Batched(y) if flag else y for y, flag in zip(results, varies)])


def _is_elementwise(graph: Graph) -> bool:
    """Then no number makes a step fail, and masks keep what is discarded out of the gradient."""
    ops = {step.op for step in graph.steps} - {pick}
    return not any(
        op.may_fail
        or op is guard
        or op.family is Family.INDEX
        or (op.differentiable and op.mask_rule is MaskRule.MIXES)
        for op in ops
    )


def _from_an_active(x: Any, is_active: Any) -> Any:
    """An example that has stopped borrows the inputs of one that has not, which are safe."""
    if type(x) is not Batched:
        return x
    borrowed = stop(np.take(x.data, np.argmax(is_active), axis=0))
    return Batched(np.where(_along(is_active, x.data), x.data, borrowed))


def _along(flags: Any, like: Any) -> Any:
    return flags.reshape(flags.shape + (1,) * (like.ndim - 1))


def _sized(step: Step, args: list[Any], size: int) -> tuple[Any, ...]:
    function, varies = step.kwargs["function"], [type(x) is Batched for x in args]

    def of_batch(capacity: int, *data: Any) -> Sequence[Any]:
        inputs = [Batched(x) if flag else x for x, flag in zip(data, varies)]
        first = [example(x, 0) if size else _any_example(x) for x in inputs]
        trace = Trace(all_live=False, may_pretend=True)
        recording, _ = record(lambda *xs: function(capacity, *xs), first, trace=trace)
        outputs = recording.result_leaves(replay_batched(recording.graph, inputs))
        return [with_batch(y, size) for y in outputs]

    specs = [spec._replace(shape=(size, *spec.shape)) for spec in step.kwargs["specs"]]
    return tuple(map(Batched, sized(*map(unwrapped, args), function=of_batch, specs=specs)))


def _any_example(x: Any) -> Any:
    return made_up(shape_of(x), x.data.dtype) if type(x) is Batched else x


RULES[Family.LOOP], RULES[Family.SIZED] = _loop, _sized
