"""The loop primitive, and `repeat`, which makes one of a Python function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd.control import stepping
from autograd.control.body import traced
from autograd.control.description import Body, Loop
from autograd.core.mode import EAGER, MODE, TRACED, USER_TAG
from autograd.core.value import Value, as_visible
from autograd.engine.operation import PRIMITIVES
from autograd.engine.traits import Family, MaskRule
from autograd.errors import TraceError
from autograd.tracing.graph import Graph, Slot, Step
from autograd.tracing.pretending import Costly
from autograd.tracing.trace import current_trace
from autograd.util.arrays import made_up

pull_back: Callable[..., Any]  # see `reverse.py`, which makes loops in turn


def _forward(*args: Any, loop: Loop) -> tuple[Any, ...]:
    step = Step(repeated, tuple(map(Slot, range(len(args)))), {"loop": loop}, loop.specs, None)
    with MODE.using(EAGER):
        return stepping.run(step, args)


def _pretend(*args: Any, loop: Loop) -> tuple[Any, ...]:
    carry = [np.array(x)[()] for x in args[1 : 1 + loop.carries]]
    return *carry, *[made_up(*spec[:2]) for spec in loop.specs[loop.carries :]]


def _rule(g: Any, out: Any, *args: Any, masks: Any, wanted: Any, loop: Loop) -> Any:
    return pull_back(loop, g, masks, wanted, out, args)  # noqa: F821


repeated = PRIMITIVES["loop"] = Costly(
    _forward, _pretend, "loop", vjp=_rule, family=Family.LOOP, mask_rule=MaskRule.DELEGATES
)


def repeat(
    body: Body,
    carry: Sequence[Any],
    xs: Sequence[Any] = (),
    length: int | None = None,
    reverse: bool = False,
    trips: Any = None,
    constants: Sequence[Any] = (),
) -> tuple[list[Any], list[Any]]:
    """The last carry and the ys, where `body(carry, items)` gives the next carry and more items.

    The arguments are as in `Loop`. The body gets the `constants` after its items, and the Values
    that it closes over become further ones.
    """
    count, trace = len(carry), current_trace()
    unrolls = trace is not None and trace.unrolls and trace.parent is None
    if unrolls and length != 0 and (trips is None or trips == length):
        return _unrolled(body, carry, xs, length, reverse, constants)

    def flat(*inputs: Value) -> list[Any]:
        held = [x._held() for x in inputs]  # so that the body may write to its carry
        following, items = body(held[:count], held[count:])
        if any(x._resolve()._node is not old._node for x, old in zip(held[count:], inputs[count:])):
            raise TraceError("The body of a loop writes to an item of xs. Write to a copy of it.")
        return [y if isinstance(y, Value) else np.asarray(y) for y in (*following, *items)]

    def examples(numbers: Callable[[Any], Any]) -> list[Any]:
        first = -1 if reverse and trips is None else 0
        items = [numbers(x)[first] if length else made_up(x.shape[1:], x.dtype) for x in xs]
        return [*[np.asarray(numbers(x))[()] for x in carry], *items, *map(numbers, constants)]

    recording = traced(flat, examples, may_not_run=not length or trips is not None)
    if recording.written or recording.caught:
        raise TraceError(
            recording.caught
            or "The body of a loop writes to a Value from outside, which each iteration would have "
            "to see. Pass that Value in the carry."
        )
    graph = recording.graph
    graph = graph._replace(outputs=recording.result_leaves(graph.outputs))
    loop = Loop(graph, count, len(xs), length, reverse, trips is not None)
    runs = np.int64(length or 0) if trips is None else trips
    results = apply(loop, [runs, *carry, *xs, *constants, *recording.captured])
    return results[:count], results[count:]


def _unrolled(
    body: Body,
    carry: Sequence[Any],
    xs: Sequence[Any],
    length: int | None,
    reverse: bool,
    constants: Sequence[Any],
) -> tuple[list[Any], list[Any]]:
    """The same as a Python loop, for a check that follows each operation."""
    rows: list[Sequence[Any]] = []
    while carry[0] if length is None else len(rows) < length:
        at = -1 - len(rows) if reverse else len(rows)
        carry, items = body([x.copy() for x in carry], [*[x[at] for x in xs], *constants])
        rows.append(items)
    return list(carry), [np.stack(column) for column in zip(*rows[:: -1 if reverse else 1])]


def apply(loop: Loop, args: Sequence[Any]) -> list[Any]:
    """The results: Values where they are computed from one, and plain arrays elsewhere."""
    mode, is_traced = MODE.get(), current_trace() is not None
    args = [as_visible(x, mode) for x in args]
    # A trace takes every float for the user's, but most are never differentiated.
    swept = ~(TRACED | USER_TAG * is_traced)
    tags = [x._tags if isinstance(x, Value) else 0 for x in args[1:]]
    count = len(loop.specs)
    if loop.length is not None and not loop.has_history and any(own & swept for own in tags):
        loop = with_history(loop)
    results = list(repeated(*args, loop=loop))[:count]
    if not is_traced and any(tags):
        live = [at for at, own in enumerate(tags) if own]
        inputs, outputs = loop.spreading(live, loop.body.sources())
        for at, y in enumerate(results):
            is_live = outputs[at] or (at < loop.carries and at in inputs)
            results[at] = np.copy(y._data)[()] if isinstance(y, Value) and not is_live else y
    return results


def with_history(loop: Loop) -> Loop:
    inputs, steps, outputs = loop.body
    body = Graph(inputs, steps, [*outputs, *map(Slot, range(loop.carries))])
    return Loop(body, loop.carries, loop.scanned, loop.length, loop.reverse, loop.stops_early, True)
