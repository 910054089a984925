"""A function whose arrays inside have a length that is known only when it runs.

The backward pass of a `while` loop is one, since it stores each carry. From outside its shapes are
fixed, so it is a step like any other. Its derivative, and `vmap` of it, are such functions again.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd.control import stepping
from autograd.core.mode import EAGER, MODE
from autograd.core.value import Value
from autograd.engine.operation import PRIMITIVES
from autograd.engine.traits import Family, MaskRule
from autograd.tracing.graph import GuardFailed, Spec
from autograd.tracing.pretending import Costly
from autograd.tracing.trace import Trace, record
from autograd.transforms.subroutine import pulled_back
from autograd.util.arrays import filled_like, made_up
from autograd.util.trees import replaced

Function = Callable[..., Sequence[Any]]  # of a capacity, a count that is no more, and arrays
LEAST_CAPACITY = 16


def _forward(*args: Any, function: Function, specs: list[Spec]) -> tuple[Any, ...]:
    with MODE.using(EAGER):
        results = function(int(np.max(args[0], initial=0)), *args)
    plain = [y._data if isinstance(y, Value) else y for y in results]
    return tuple([np.array(y, spec.dtype, order="C")[()] for y, spec in zip(plain, specs)])


def compiled(function: Function, specs: list[Spec]) -> Callable[..., Any]:
    """The same as the step, by one program for each capacity, which goes by powers of two."""
    programs: dict[int, Callable[..., Any]] = {}

    def run(*args: Any) -> tuple[Any, ...]:
        capacity = max(LEAST_CAPACITY, 1 << int(np.max(args[0], initial=1) - 1).bit_length())
        if capacity not in programs:
            with MODE.using(EAGER):
                trace = Trace(all_live=False, may_pretend=True)
                recording, _ = record(functools.partial(function, capacity), args, trace=trace)
            outputs = recording.result_leaves(recording.graph.outputs)
            programs[capacity] = stepping.compile_graph(recording.graph._replace(outputs=outputs))
        try:
            return programs[capacity](*args)
        except GuardFailed:
            return _forward(*args, function=function, specs=specs)

    return run


def pull_back_sized(
    function: Function, g: Any, masks: Any, wanted: Sequence[bool], args: Sequence[Any]
) -> tuple[list[Any], list[Any]]:
    """The cotangents of `(count, *arrays)` and their masks, through `function`."""
    places = [at for at, is_wanted in enumerate(wanted) if is_wanted and at]
    seeds = [*g, *masks]
    given = [at for at, seed in enumerate(seeds) if seed is not None]
    count, outputs, is_wanted = len(args), len(g), [at in places for at in range(len(args))]

    def pulled(capacity: int, *everything: Any) -> list[Any]:
        inputs = everything[:count]
        both = replaced([None] * (2 * outputs), given, everything[count:])
        forward = lambda inputs: function(capacity, *inputs)  # noqa: E731
        parts, kept = pulled_back(forward, is_wanted, both[:outputs], both[outputs:], inputs)
        return [
            filled_like(inputs[at], ones and parts[at] is not None)
            if side[at] is None
            else side[at]
            for side, ones in ((parts, False), (kept, True))
            for at in places
        ]

    specs = [Spec.of(args[at])._replace(weak=False) for at in places] * 2
    found = sized(*args, *[seeds[at] for at in given], function=pulled, specs=specs)
    nothing = [None] * count
    return replaced(nothing, places, found), replaced(nothing, places, found[len(places) :])


sized = PRIMITIVES["sized"] = Costly(
    _forward,
    lambda *_, function, specs: tuple([made_up(*spec[:2]) for spec in specs]),
    "sized",
    vjp=lambda g, _out, *args, masks, wanted, function, specs: pull_back_sized(
        function, g, masks, wanted, args
    ),
    family=Family.SIZED,
    mask_rule=MaskRule.DELEGATES,
)
