"""`gradcheck`: compare the whole function with differences, and explain any mismatch."""

import operator

import numpy as np

from autograd.check.arguments import Arguments
from autograd.check.blame import blame, describe
from autograd.check.comparison import ENTRIES, Comparison, Function, Outcome
from autograd.check.history import CallLog
from autograd.check.report import (
    FAILED,
    INCONCLUSIVE,
    PASSED,
    SKIPPED,
    Check,
    GradcheckError,
    Report,
)
from autograd.check.tolerance import NOT_FINITE
from autograd.core.mode import no_grad
from autograd.errors import NotDifferentiableError, TraceError
from autograd.transforms.arguments import Argnums, plain_copy
from autograd.transforms.tape import Tape
from autograd.util.arrays import agrees
from autograd.util.precision import wide
from autograd.util.trees import leaves


def gradcheck(
    function: Function, *args: object, order: int = 2, argnums: Argnums | None = None, seed: int = 0
) -> Report:
    """Check the derivatives of `function` at `args` against finite differences, in float64.

    Reverse and forward mode are checked at each order up to `order`, with respect to every float
    in the arguments, or in those that `argnums` picks. A mismatch raises `GradcheckError`, which
    names the wrong rule. What differences cannot settle gives a report that is false.

    >>> report = ag.gradcheck(lambda w, x: np.tanh(x @ w), np.ones(2), np.eye(2))
    >>> bool(report)
    True
    """
    __tracebackhide__ = True
    if operator.index(order) < 1:
        raise ValueError(f"order must be at least 1, not {order}.")
    with no_grad(), np.errstate(all="ignore"):
        report = _GradcheckRun(Arguments(function, args, argnums), seed).run(order)
    if report.status == FAILED:
        raise GradcheckError(report)
    return report


class _GradcheckRun:
    def __init__(self, arguments: Arguments, seed: int) -> None:
        self.names, self.seed = arguments.names, seed
        self.point = [x.astype(wide(x.dtype)) for x in arguments.point]
        if not any(x.size for x in self.point):
            raise ValueError(
                "gradcheck needs some numbers to differentiate by: pass the arrays or the model "
                "as arguments, as in ag.gradcheck(f, x)."
            )
        self.notes: list[str] = []
        if arguments.held:
            held = ", ".join(arguments.held)
            self.notes.append(f"Integers are held fixed unless argnums= picks them: {held}.")
        self.arguments = arguments
        self.function: Function = arguments
        self.history: CallLog | None = None
        self._choose_function()
        self.checks: list[Check] = []
        self.outcomes: dict[tuple[int, str], Outcome] = {}

    def _choose_function(self) -> None:
        """Take the function's recording in its place, if differences of itself would mislead."""
        try:
            self.history = CallLog(self.function, self.point)
            self.arguments.state = self.history.written()
        except TraceError as error:
            self.notes.append(f"No rule can be named, as there is no recording. {error}")
        first, second = (Tape(self.function, self.point).outputs for _ in range(2))
        is_repeatable = self.is_repeatable = len(first) == len(second) and all(
            np.array_equal(a, b, equal_nan=True) for a, b in zip(first, second)
        )
        if self.history is None:
            return
        calls = self.history.calls
        stops = {id(call) for call in calls if call.is_stop and call.origin.rule is None}
        reasons = {
            "What stop_gradient or no_grad gives is held fixed.": stops,
            "The function differs from call to call, so one call was checked.": not is_repeatable,
            "Steps in lower precision were done in float64.": any(c.is_narrow for c in calls),
        }
        if any(reasons.values()):
            self.function = self.history.replayed(lambda call: id(call) in stops)
            self.notes += [reason for reason, holds in reasons.items() if holds]
            if self.history.log.leaks:
                self.notes.append(f"Numbers that leave the graph are held fixed: {self._leaks()}.")

    def run(self, highest: int) -> Report:
        if (difference := self._difference_from_plain()) is not None:
            return Report(FAILED, [], [difference])
        for order in range(1, highest + 1):
            self._check(order)
            if any(check.status == FAILED for check in self.checks):
                return self._explain()
        return self._report()

    def _difference_from_plain(self) -> str | None:
        """How the function's result on Values differs from that on plain numbers, if it does."""
        if not self.is_repeatable:
            return None
        given = self.arguments.given
        results = Tape(self.arguments, given).outputs
        if not all(np.isfinite(y).all() for y in results):
            return None
        try:
            plain = leaves(self.arguments(*map(plain_copy, given)))
        except (AttributeError, TypeError):  # it is written for Values alone
            return None
        # Beside the size of its inputs, a result may be nothing but rounding.
        noise = 1e-12 * max(np.max(np.abs(x), where=np.isfinite(x), initial=0) for x in self.point)
        if len(plain) == len(results) and all(agrees(*ys, noise) for ys in zip(plain, results)):
            return None
        return (
            "The function gives another result on Values than on plain numbers, so its derivative "
            "is that of another function. Look for a test such as `type(x) is np.ndarray` or "
            "`hasattr`, and use `isinstance` or `np.ndim` there."
        )

    def _report(self) -> Report:
        # Forward mode is a second way to the same derivative, so it may be out of reach.
        is_settled = all(
            check.status == PASSED or (check.status, check.mode) == (SKIPPED, "forward")
            for check in self.checks
        )
        status = PASSED if is_settled else INCONCLUSIVE
        return Report(status, self.checks, list(dict.fromkeys(self.notes)))

    def _check(self, order: int) -> None:
        comparison = Comparison(self.function, self.point, order, self.seed, ENTRIES)
        if not comparison.readings:
            raise ValueError("The function returns no floating-point numbers to differentiate.")
        for mode in ("reverse", "forward"):
            try:
                outcome = self.outcomes[order, mode] = comparison.compare(mode)
            except NotDifferentiableError as error:
                if not self.checks:
                    raise
                self.checks.append(Check(order, mode, SKIPPED))
                self.notes.append(f"First order only, which order=1 checks. {error}")
                continue
            worst = outcome.worst
            status = FAILED if outcome.refuted.any() else PASSED
            if worst.obstacle or (status == PASSED and not comparison.is_finite):
                status = INCONCLUSIVE
                reason = worst.obstacle if comparison.is_finite else NOT_FINITE
                if all(check.status != INCONCLUSIVE for check in self.checks):
                    self.notes.append(f"Differences cannot settle it: {reason}.")
            result = "result" if len(comparison.results) == 1 else f"result {worst.reading.array}"
            if order > 1:
                result = f"{'gradient' if order == 2 else 'derivative'} of "
                result += self.names[worst.reading.array]
            where = describe(worst, result, self.names[worst.probe.array])
            is_news = mode == "reverse" or status != self.checks[-1].status
            curve = comparison.curve(worst) if is_news else None
            error_size = np.nan if status == INCONCLUSIVE else worst.error
            self.checks.append(Check(order, mode, status, error_size, where, curve))

    def _explain(self) -> Report:
        """Differences can be fooled, so a mismatch counts only once its cause is found."""
        failed = [(c.order, c.mode) for c in self.checks if c.status == FAILED]
        if self.history is None:
            return Report(FAILED, self.checks, self.notes)
        # Any check may have failed because of a rule that is wrong in the plainest way.
        fault = blame(self.history, list(dict.fromkeys([(1, "reverse"), *failed])), self.seed)
        cause = None if fault else self._cause_outside_rules(self.history, *failed[0])
        if fault or cause:
            notes = list(dict.fromkeys([cause, *self.notes] if cause else self.notes))
            return Report(FAILED, self.checks, notes, fault)
        self.checks = [
            check._replace(status=INCONCLUSIVE) if check.status == FAILED else check
            for check in self.checks
        ]
        if np.isfinite(self.outcomes[failed[0]].worst.claimed):
            self.notes.append(
                "Differences disagree, but with no single rule. Rounding inside the function, or "
                "a kink in one of its steps, does that."
            )
        else:
            self.notes.append(f"No rule is wrong, but {NOT_FINITE}.")
        return self._report()

    def _cause_outside_rules(self, history: CallLog, order: int, mode: str) -> str | None:
        """If the recorded steps are right where the function is wrong, how the two differ."""
        steps = history.replayed(lambda call: call.is_stop)
        outcome = Comparison(steps, self.point, order, self.seed, ENTRIES).compare(mode)
        refuted = self.outcomes[order, mode].refuted
        if outcome.passed.shape != refuted.shape or not (outcome.passed & refuted).any():
            return None
        for call in history.calls:
            if call.is_stop and call.origin.rule is not None:
                return (
                    f"The function differentiates the rule of {call.origin.rule.name!r} "
                    f"({call.origin.line}), in which a stop_gradient hides a part of the slope."
                )
        if history.log.leaks:
            return (
                "Every rule is right, but no gradient follows numbers that leave the graph by "
                f".data or .item(): {self._leaks()}. If that is meant, use ag.stop_gradient."
            )
        return (
            "Every recorded step is right, but the function does more than those: try it without "
            "ag.jit, and look for state that it changes."
        )

    def _leaks(self) -> str:
        assert self.history is not None
        return ", ".join(list(dict.fromkeys(map(str, self.history.log.leaks)))[:5])
