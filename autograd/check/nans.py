"""`find_nan`: follow each NaN or infinity in the result and the gradient back to its source."""

import contextlib
import dataclasses
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from autograd.check.arguments import Arguments
from autograd.check.blame import subscript
from autograd.check.comparison import Function
from autograd.check.display import Displayed, Page, summary, whereabouts
from autograd.check.history import Call, CallLog, Datum
from autograd.check.origins import Line
from autograd.core.mode import no_grad
from autograd.engine.operation import identity
from autograd.engine.traits import Family, MaskRule
from autograd.engine.types import Operand
from autograd.transforms.arguments import Argnums
from autograd.transforms.tape import Tape
from autograd.util.arrays import filled_like, is_complex, is_inexact
from autograd.util.trees import replaced


@dataclasses.dataclass(repr=False)
class NanReport(Displayed):
    """The first operation whose NaN or infinity matters. See `find_nan`."""

    operation: str
    direction: str  # "forward" or "backward"
    number: complex  # NaN or an infinity
    entry: tuple[int, ...]  # where that is
    reaches: str  # "result" or "gradient"
    inputs: list[Any]
    line: Line | None = None
    scope: str = ""
    cotangent: Any = None  # that the rule got, in the backward pass
    source: str | None = None  # what held the number already, if the operation did not make it

    def _page(self) -> Page:
        if self.operation == "return":
            event = f"{self.source} holds {self.number}"
        elif self.source is not None:
            event = f"{self.operation!r} gets {self.number} from {self.source}"
        else:
            actor = "the rule of " * (self.direction == "backward") + repr(self.operation)
            event = f"{actor} gives {self.number}"
        headline = f"In the {self.direction} pass {event}, which reaches the {self.reaches}"
        facts = whereabouts(self.line, self.scope, self.inputs)
        if isinstance(self.cotangent, np.ndarray | np.generic):
            facts.append(("cotangent", summary(self.cotangent)))
        if self.entry:
            facts.append(("first entry", subscript(self.entry)))
        return Page("failed", headline, (), facts)


def find_nan(function: Function, *args: object, argnums: Argnums | None = None) -> NanReport | None:
    """The first operation whose NaN or infinity reaches the result or the gradient, or None.

    One that is discarded on the way, as by `np.where`, does not count. The gradient is that of
    the sum of the results with respect to the arguments that `gradcheck` would take, in their own
    precision.

    >>> report = ag.find_nan(lambda x: np.sum(np.sqrt(x)), np.array([4.0, 0.0]))
    >>> report.operation, report.direction, report.entry
    ('sqrt', 'backward', (1,))
    """
    arguments = Arguments(function, args, argnums)

    def results_and_gradient(*point: Operand) -> tuple[list[Any], list[Any]]:
        tape = Tape(arguments, point)
        ones = [filled_like(y, 1) if is_inexact(y) else None for y in tape.outputs]
        return tape.outputs, tape.pull(ones)

    with no_grad(), np.errstate(all="ignore"):
        history = CallLog(results_and_gradient, arguments.point)
        names = dict(zip(history.inputs, arguments.names))
        for datum, value in history.outer.items():
            if name := arguments.names_by_id.get(id(value)):
                names[datum] = name
        split = len(history.outputs) - len(arguments.point)
        ends = {"result": history.outputs[:split], "gradient": history.outputs[split:]}
        found = [_first_source(history, ys, reaches, names) for reaches, ys in ends.items()]
    return min(filter(None, found), key=lambda source: source[0], default=(0, None))[1]


def _first_source(
    history: CallLog, ends: list[Datum], reaches: str, names: dict[Datum, str]
) -> tuple[int, NanReport] | None:
    """Walk back from `ends` with a mask of the elements that spoil them. Gives the time too."""
    masks = {y: bad for y in ends if (bad := _not_finite(y.data)).any()}
    # A checkpoint's own steps are in the history too.
    calls = [call for call in history.calls if call.step.op.family is not Family.SUBROUTINE]
    computed = {y for call in calls for y in call.results}
    for call in calls:  # a tape copies each argument, and the copy keeps the name
        if call.step.op is identity and call.args[0] in names:
            names[call.results[0]] = names[call.args[0]]

    first = None
    for y, mask in masks.items():  # if no operation is found, it was returned as it came
        number, entry = _first_entry(y.data, mask)
        source = names.get(y, "a constant")
        report = NanReport("return", "forward", number, entry, reaches, [y.data], source=source)
        first = len(calls), report
    for time, call in reversed(list(enumerate(calls))):
        spoilt = [masks.pop(y, None) for y in call.results]
        if call.results[0] in names or all(mask is None for mask in spoilt):
            continue
        passed_on, made = _causes(call, spoilt)
        for x, mask in zip(call.args, passed_on):
            if mask.any():
                masks[x] = masks.get(x, False) | mask
                if x in names or x not in computed:
                    source = names.get(x, "a constant")
                    first = time, _report(call, x, mask, reaches, source)
        for y, mask in zip(call.results, made):
            if mask is not None and mask.any():
                first = time, _report(call, y, mask, reaches, None)
    return first


def _causes(call: Call, spoilt: list[Any]) -> tuple[list[Any], list[Any]]:
    """The elements of the arguments that spoil the results, and those that the call spoils."""
    op, args = call.step.op, [x.data for x in call.args]
    suspects = list(map(_not_finite, args))
    selects = op.mask_rule is MaskRule.SELECTS
    if op.family is Family.ELEMENTWISE and len(spoilt) == 1 and not selects:
        (mask,) = spoilt
        causes = [_gathered(mask & bad, bad.shape) for bad in suspects]
        for bad in suspects:
            mask = mask & ~bad
        return causes, [mask]
    can_sweep = op.differentiable and not op.is_opaque and op.mask_rule is not MaskRule.DELEGATES
    if can_sweep and any(bad.any() for bad in suspects):
        with contextlib.suppress(np.linalg.LinAlgError):  # then any of them may be the cause
            suspects = [bad & used for bad, used in zip(suspects, _used(call, spoilt, suspects))]
    return suspects, [] if any(bad.any() for bad in suspects) else spoilt


def _used(call: Call, spoilt: list[Any], suspects: list[Any]) -> list[Any]:
    """Which elements of each argument the spoilt results depend on: those that a NaN sent back
    from these results arrives at. Only a selection needs the real arguments for that."""
    op, args = call.step.op, [x.data for x in call.args]
    positions = [at for at, bad in enumerate(suspects) if bad.any()]
    if op.mask_rule is not MaskRule.SELECTS:
        for at in positions:
            args[at] = np.where(suspects[at], 0.5, args[at])

    def apply(*point: Operand) -> Any:
        return op.apply(*replaced(args, positions, point), **call.step.kwargs)

    dye = [None if mask is None else np.where(mask, np.nan, 0.0) for mask in spoilt]
    arrived = dict(zip(positions, Tape(apply, [args[at] for at in positions]).pull(dye)))
    return [np.isnan(arrived.get(at, 0.0)) for at in range(len(args))]


def _not_finite(data: ArrayLike) -> np.ndarray:
    return np.asarray(~np.isfinite(data) if is_inexact(data) else False)


def _gathered(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A mask of a broadcast result, as one of an argument."""
    padded = (1,) * (np.ndim(mask) - len(shape)) + shape
    stretched = tuple([axis for axis, length in enumerate(padded) if length == 1])
    return np.any(mask, stretched).reshape(shape)


def _first_entry(data: ArrayLike, mask: np.ndarray) -> tuple[complex, tuple[int, ...]]:
    entry = tuple(np.argwhere(mask)[0].tolist())
    number = np.asarray(data)[entry]
    return complex(number) if is_complex(number) else float(number), entry


def _report(call: Call, at: Datum, mask: np.ndarray, reaches: str, source: str | None) -> NanReport:
    number, entry = _first_entry(at.data, mask)
    line, rule = call.origin
    if rule is None:
        inputs, scope = [x.data for x in call.args], str(call.step.scope or "")
        name, direction, cotangent = call.step.op.name, "forward", None
    else:
        (name, scope, inputs, cotangent), direction = rule, "backward"
    return NanReport(
        name, direction, number, entry, reaches, inputs, line, scope, cotangent, source
    )
