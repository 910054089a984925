"""The numbers and the gradients of a backlog: by a program, once that has been paid for."""

from __future__ import annotations

import math
from array import array
from typing import Any

import numpy as np

from autograd.core.mode import ALL_TAGS
from autograd.core.node import Node
from autograd.core.value import Value
from autograd.deferred import costs
from autograd.deferred.backlog import Backlog, running
from autograd.deferred.calls import Prefix, decoded, finder
from autograd.deferred.levels import Levels
from autograd.tracing.graph import GuardFailed, Slot, guard
from autograd.tracing.trace import record
from autograd.transforms.tape import RESERVED, Tape
from autograd.util.arrays import filled_like
from autograd.util.refusals import ignoring_refusals
from autograd.util.trees import replaced

Gradients = list[tuple[Node, Any]]  # of the inputs that a result depends on; None is zero


class Use:
    """One use of the calls up to a prefix: their result (`tag` is 0), or its gradient too."""

    def __init__(self, last: Prefix, tag: int, takes_cotangent: bool) -> None:
        self.tag, self.takes_cotangent = tag, takes_cotangent
        self.is_pass = bool(tag) or last.kind is None  # that of the outermost transform
        self.work = last.work + costs.FIXED_COST if self.is_pass else last.work / 3
        self.cost = costs.compiling_cost(last.nodes, len(last.distinct))
        self.spent, self.sightings = 0.0, 0
        self.numbers: list[float] = []  # as first seen; the program has those that never changed
        self.varying: list[int] = []
        self.fixed: list[int] = []
        self.fixed_bits = b""
        self.reached: list[int] = []
        self.strides: object = None  # of inputs for which the result is known to be in C order
        self.program: Any = None  # True if it is due, and False if there can be none

    def run(self, backlog: Backlog, last: Prefix, cotangent: Any) -> list[Any] | None:
        """The result, then the gradient of each input in `reached`. None if there is no program."""
        self.sightings += 1
        if self.program is False or (self.program is None and not self._is_due(backlog, last)):
            return None
        inputs = self._inputs(backlog, last, cotangent)
        if self.program is None:
            return None
        if self.program is True:
            self.program, self.spent = self._compiled(backlog, last, inputs), 0.0
        try:
            outputs = self.program and self.program(*inputs)
        except GuardFailed:  # a small factorisation has met a pivot that it leaves to LAPACK
            return None
        if not outputs:
            return None
        result = outputs[0]
        if not math.isfinite(abs(np.vdot(result, result) if result.shape else result)):
            backlog.replay(last if last.kind else last.parent)  # NumPy warns, if it has cause to
        return outputs

    def _is_due(self, backlog: Backlog, last: Prefix) -> bool:
        # A read counts only the calls that no earlier read of this step has run.
        done = max(len(backlog.plain), len(backlog.results))
        self.spent += self.work * (1 if self.is_pass else max(0, 1 - done / (last.at + 1)))
        if self.sightings <= 3:
            self._inputs(backlog, last, None)  # to see which numbers change
        if not backlog.account.pays(self, last.at + 1):
            return False
        self._inputs(backlog, last, None)
        self.program = True
        return True

    def _inputs(self, backlog: Backlog, last: Prefix, cotangent: Any) -> list[Any]:
        inputs = backlog.inputs[: last.inputs]
        if last.numbers:
            numbers = backlog.numbers[: last.numbers]
            fixed = [numbers[at] for at in self.fixed] if self.varying else numbers
            if array("d", fixed).tobytes() != self.fixed_bits or not self.numbers:
                self._note_numbers(numbers)
            inputs += [float(numbers[at]) for at in self.varying]
        return [*inputs, cotangent] if self.takes_cotangent else inputs

    def _note_numbers(self, numbers: list[float]) -> None:
        self.numbers = self.numbers or numbers
        old, new = (np.array(each, float).view(np.int64) for each in (self.numbers, numbers))
        varies = old != new
        varies[self.varying] = True
        self.varying, self.fixed = (np.flatnonzero(side).tolist() for side in (varies, ~varies))
        self.fixed_bits, self.program = old[~varies].tobytes(), None

    def _compiled(self, backlog: Backlog, last: Prefix, inputs: list[Any]) -> Any:
        """The program, or False if these calls have none."""
        tags = [kind[3] or 0 for kind in backlog.kinds[: last.inputs]]
        wanted = [at for at, own in enumerate(tags) if own & self.tag]

        def function(*given: Any) -> list[Any]:
            arrays, varied = given[: last.inputs], given[last.inputs :]
            numbers = replaced(self.numbers, self.varying, varied)

            def forward(*variables: Any) -> Any:
                inputs, results = replaced(arrays, wanted, variables), []  # type: ignore[var-annotated]
                find = finder(results, inputs, iter(inputs), iter(numbers))
                for call in last.path():
                    args, kwargs = decoded(call.key, find)
                    results.append(call.key[0](*args, **kwargs))
                return results[-1]

            if not self.tag:
                return [forward()] if last.kind else forward()
            tape = Tape(forward, [arrays[at] for at in wanted])
            (value,), nodes = tape.outputs, [variable._node for variable in tape.variables]
            g = given[-1] if self.takes_cotangent else filled_like(value, 1)
            totals = tape.sweep([g], None, masks_out=False, keep=False).cotangents
            found = {at: totals.take(n, True) for at, n in zip(wanted, nodes) if n in totals}
            self.reached = list(found)
            return [
                value,
                *[filled_like(arrays[at], 0) if g is None else g for at, g in found.items()],
            ]

        try:
            with running(last, warns=False), ignoring_refusals():
                recording, _ = record(function, inputs, all_live=False)
                graph = recording.graph
                if any(step.op is guard for step in graph.steps):
                    return False
        except (TypeError, ValueError):  # a number that must be an integer, say, has changed
            return False
        outputs = recording.result_leaves(graph.outputs)
        graph = graph._replace(outputs=[y if type(y) is Slot else np.asarray(y) for y in outputs])
        return backlog.account.compile(graph)


def _use(last: Prefix, tag: int, takes_cotangent: bool) -> Use:
    uses = last.uses = last.uses or {}
    if (use := uses.get((tag, takes_cotangent))) is None:
        use = uses[tag, takes_cotangent] = Use(last, tag, takes_cotangent)
    return use


def _found(backlog: Backlog, last: Prefix, use: Use, outputs: list[Any]) -> Gradients:
    result = outputs[0]
    backlog.read.setdefault(last, np.asarray(result) if last.kind.type is np.ndarray else result)
    return list(zip(map(backlog.nodes.__getitem__, use.reached), outputs[1:]))  # type: ignore[arg-type]


def _levelled(backlog: Backlog, wanted: Prefix) -> tuple[Levels, Tape] | None:
    """All the calls so far as operations on vectors, if they are many scalars that came before."""
    last = backlog.prefix
    if not last.is_on_scalars or last.at < costs.MANY_SCALARS or not backlog.is_open:
        return None
    if type(backlog.ahead) is tuple:  # a step that reads as it goes would run them again and again
        return backlog.ahead if wanted.at <= backlog.ahead[0].last.at else None
    if last.levels is None or backlog.plain:
        last.levels = last.levels or False
        return None
    levels = last.levels = last.levels or Levels(last)
    if not levels.is_wide:
        return None
    with running(last, warns=False), RESERVED.using(0):
        backlog.ahead = levels, levels.run(backlog)
    return backlog.ahead


def _is_in_c_order(backlog: Backlog, last: Prefix, use: Use) -> bool:
    """Whether NumPy's result would be, as a program's is. That decides which reshapes are views."""
    if len(last.kind.shape) < 2:
        return True
    strides = [x.strides for x in backlog.inputs[: last.inputs]]
    if use.strides != strides:
        use.strides = strides if backlog.compute(last).flags.c_contiguous else None
        return False
    return True


def numbers(backlog: Backlog, last: Prefix) -> Any:
    """The result of the last call. If its gradient usually follows, that is found with it."""
    if last.at < max(len(backlog.plain), len(backlog.results)):
        return backlog.compute(last)
    if (levelled := _levelled(backlog, last)) is not None:
        number = levelled[1].roots[0]._data[levelled[0].last.inputs + last.at]
        return number if math.isfinite(number) else backlog.compute(last)
    uses = (last.uses or {}).values()
    ahead = [use for use in uses if use.tag and use.program and not use.takes_cotangent]
    use = ahead[0] if ahead else _use(last, 0, False)
    if not _is_in_c_order(backlog, last, use) or (outputs := use.run(backlog, last, None)) is None:
        return backlog.compute(last)
    backlog.ahead = [last, use.tag, _found(backlog, last, use, outputs)]
    return backlog.read[last]


def gradients(backlog: Backlog, last: Prefix, tag: int, cotangent: Any) -> Gradients | None:
    """Those of the inputs that carry `tag`, or None if the ordinary engine must find them."""
    is_one, ahead = not last.kind.shape and cotangent == 1, backlog.ahead
    if not backlog.is_open:
        return None
    if type(ahead) is list and is_one and ahead[0] is last and ahead[1] == tag:
        found = ahead[2]
    elif tag == ALL_TAGS and (levelled := _levelled(backlog, last)) is not None:
        found = _pulled_through(*levelled, backlog, last, cotangent)
    elif (outputs := (use := _use(last, tag, not is_one)).run(backlog, last, cotangent)) is None:
        return None
    else:
        found = _found(backlog, last, use, outputs)
    backlog.is_served, backlog.ahead = True, ahead if type(ahead) is tuple else None
    backlog.account.served(last.at + 1)
    return found


def _pulled_through(
    levels: Levels, tape: Tape, backlog: Backlog, last: Prefix, g: Any
) -> Gradients:
    numbers(backlog, last)  # NumPy warns, if it has cause to
    mask = np.zeros(tape.roots[0].shape)
    mask[levels.last.inputs + last.at] = 1
    with running(last, warns=False):
        (gradient,) = tape.pull([np.where(mask, g, 0)], [mask])
    nodes: list[Any] = backlog.nodes
    return [(nodes[at], gradient[at]) for at in levels.reached(last) if backlog.kinds[at][3]]


def results_of_pass(backlog: Backlog, last: Prefix) -> list[Any]:
    """The plain arrays that the outermost transform gives."""
    if (outputs := _use(last, 0, False).run(backlog, last, None)) is None:
        try:
            results = backlog.replay(last)
        finally:
            backlog.drop_last()
        return [np.copy(y._data)[()] if isinstance(y, Value) else y for y in results]
    backlog.is_served = True
    backlog.account.served(last.at + 1)
    return outputs
