"""From a wrong derivative to the wrong rule: check each primitive on the inputs that it got."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from autograd.check.comparison import (
    ENTRIES,
    Comparison,
    Finding,
    Pattern,
    cotangents_for,
)
from autograd.check.history import Call, CallLog, widened, widened_keywords
from autograd.check.report import Fault
from autograd.engine.traits import Family
from autograd.errors import NotDifferentiableError
from autograd.transforms.tape import Tape
from autograd.util.trees import replaced

_SAMPLED_ENTRIES = 8


class Isolated:
    """One call as a function of those of its arguments that vary, `point`."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.constraint = constraint = call.step.op.constraint
        self.free = constraint.__code__.co_argcount if constraint else len(call.args)
        self.positions = [at for at, x in enumerate(call.args[: self.free]) if x.varies]
        self.args = [widened(x.data) for x in call.args]
        self.point = [np.asarray(self.args[at])[()] for at in self.positions]

    def __call__(self, *point: Any) -> Any:
        args, step = replaced(self.args, self.positions, point), self.call.step
        valid = self.constraint(*args[: self.free]) if self.constraint else ()
        return step.op.apply(*valid, *args[len(valid) :], **widened_keywords(step.kwargs))

    def mismatch(self, order: int, mode: str, seed: int) -> Finding | None:
        """The worst entry at which differences contradict the rules, if there is one."""
        quick = Comparison(self, self.point, order, seed, entries=0)
        if not (quick.probes and quick.readings) or quick.compare(mode).passed.all():
            return None
        full = Comparison(self, self.point, order, seed, ENTRIES)
        # A direction crosses every kink in its array, and most single entries cross none.
        large = {probe.array for probe in full.probes if probe.entry is None}
        sampled = [
            Pattern(array, tuple(full.rng.integers(self.point[array].shape).tolist()))
            for array in sorted(large) * _SAMPLED_ENTRIES
        ]
        outcome = full.compare(mode, full.probes + sampled)
        return full.narrowed(mode, outcome.worst) if outcome.refuted.any() else None

    def rules(self, seed: int) -> CallLog:
        """What the call and its rules do, as a function of its arguments and its cotangents."""
        outputs = Tape(self, self.point).outputs
        given = [np.float64(0) if g is None else g for g in cotangents_for(outputs, seed)]
        count = len(self.point)

        def pull(*args: Any) -> Any:
            return Tape(self, args[:count]).pull(args[count:])

        return CallLog(pull, [*self.point, *given])


def blame(history: CallLog, checks: Sequence[tuple[int, str]], seed: int) -> Fault | None:
    """The first wrong rule, by the first of the `checks` (an order and a mode) that finds one."""
    for order, mode in checks:
        for suspect, finding in _mismatches(history, order, mode, seed):
            call, remarks = suspect.call, []
            if (order, mode) != (1, "reverse") or call.step.op.family is Family.SUBROUTINE:
                # The rule has been differentiated, so the fault may lie with one that it calls.
                inside = suspect.rules(seed)
                for culprit, deeper in _mismatches(inside, 1, "reverse", seed):
                    if culprit.call.step.op is not call.step.op:
                        remark = f"It is called by the rule of {call.step.op.name!r}."
                        return _fault(culprit, deeper, 1, "reverse", call, [remark])
                if any(inner.is_stop for inner in inside.calls):
                    remarks.append("A stop_gradient in the rule hides a part of its slope.")
            return _fault(suspect, finding, order, mode, call, remarks)
    return None


def _mismatches(
    history: CallLog, order: int, mode: str, seed: int
) -> Iterator[tuple[Isolated, Finding]]:
    has_stops = any(call.is_stop for call in history.calls)
    for call in history.calls:
        if has_stops and call.step.op.family is Family.SUBROUTINE:
            continue  # differences would pass through a stop inside it
        if any(y.varies for y in call.results) and (suspect := Isolated(call)).point:
            try:
                finding = suspect.mismatch(order, mode, seed)
            except NotDifferentiableError:
                continue
            if finding is not None:
                yield suspect, finding


def _fault(
    culprit: Isolated, finding: Finding, order: int, mode: str, place: Call, remarks: list[str]
) -> Fault:
    call, probe, reading = culprit.call, finding.probe, finding.reading
    # Beyond first order the readings are the rules' results, one for each argument.
    argument = culprit.positions[reading.array if order > 1 else probe.array]
    by = f"argument {culprit.positions[probe.array]}"
    result = f"the cotangent of argument {argument}" if order > 1 else "the result"
    if order == 1 and len(call.results) > 1:
        result = f"result {reading.array}"
    return Fault(
        primitive=call.step.op.name,
        argument=argument,
        order=order,
        mode=mode,
        entry=probe.entry,
        slope=describe(finding, result, by),
        claimed=finding.claimed,
        measured=finding.measured,
        inputs=[x.data for x in call.args],
        line=place.origin.line,
        scope=str(place.step.scope or ""),
        remarks=remarks,
    )


def describe(finding: Finding, result: str, by: str) -> str:
    """Which slope a finding is about, given the names of its two arrays."""
    reading, probe = finding.reading.entry, finding.probe.entry
    result, by = finding.reading.part + result, finding.probe.part + by
    result = f"a weighted sum of {result}" if reading is None else result + subscript(reading)
    return f"{result} " + (
        f"along a random direction in {by}" if probe is None else f"by {by}{subscript(probe)}"
    )


def subscript(entry: tuple[int, ...]) -> str:
    return str(list(entry)) if entry else ""
