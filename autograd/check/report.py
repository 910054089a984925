"""What `gradcheck` found."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from autograd.check.display import Displayed, Page, whereabouts
from autograd.check.origins import Line

PASSED, FAILED, INCONCLUSIVE, SKIPPED = "passed", "failed", "inconclusive", "skipped"


class Fault(NamedTuple):
    """A wrong rule."""

    primitive: str
    argument: int  # whose rule it is
    order: int  # the lowest at which it is wrong
    mode: str
    entry: tuple[int, ...] | None  # the worst of the input; None if none stands out
    slope: str  # which derivative the next two numbers are
    claimed: float
    measured: float
    inputs: list[Any]
    line: Line | None
    scope: str
    remarks: list[str]


class Check(NamedTuple):
    """One order of derivative, in one mode."""

    order: int
    mode: str
    status: str
    error: float = np.nan  # relative, at the worst place
    where: str = ""
    curve: Any = None  # steps, and the errors of plain and of extrapolated differences there

    @property
    def title(self) -> str:
        if self.order == 2:
            return f"Hessian-vector, {self.mode}"
        return f"{self.mode} mode" if self.order == 1 else f"order {self.order}, {self.mode}"


@dataclasses.dataclass(repr=False)
class Report(Displayed):
    """The result of `gradcheck`. It is true only if `status` is "passed".

    >>> report = ag.gradcheck(np.abs, 0.0)
    >>> bool(report), report.status
    (False, 'inconclusive')
    """

    status: str
    checks: list[Check]
    notes: list[str]
    fault: Fault | None = None

    def __bool__(self) -> bool:
        return self.status == PASSED

    def _page(self) -> Page:
        table = [("check", "result", "error", "worst at")] + [
            (c.title, c.status, "" if np.isnan(c.error) else f"{c.error:.0e}", c.where)
            for c in self.checks
        ]
        headline = f"gradcheck {'is ' * (self.status == INCONCLUSIVE)}{self.status}"
        if (fault := self.fault) is None:
            return Page(self.status, headline, table, (), self.notes)
        headline += (
            f": the rule of {fault.primitive!r} for argument {fault.argument} is wrong at "
            f"order {fault.order}{' in forward mode' * (fault.mode == 'forward')}"
        )
        facts = [
            ("worst entry", fault.slope),
            ("rule gives", f"{fault.claimed:.9g}"),
            ("should be", f"{fault.measured:.9g}"),
            *whereabouts(fault.line, fault.scope, fault.inputs),
        ]
        return Page(self.status, headline, table, facts, fault.remarks + self.notes)

    def plot(self, ax: Any = None) -> Any:
        """Plot error against step size at each order's worst place, and return matplotlib's axes.

        A right derivative makes a V, between rounding and truncation. A wrong one makes a floor.

        >>> ag.gradcheck(np.sin, 1.0).plot().get_xlabel()
        'step size'
        """
        import matplotlib.pyplot as plt

        ax = ax or plt.subplots(figsize=(6, 3.6), layout="constrained")[1]
        for check in self.checks:
            if check.curve is not None:
                steps, *errors = check.curve
                plain, better = np.maximum(errors, 1e-17)  # a log axis has no zero
                (line,) = ax.loglog(steps, plain, "o-", markersize=3, label=check.title)
                label = "the same, extrapolated"
                ax.loglog(steps, better, ":", color=line.get_color(), label=label)
        ax.set(xlabel="step size", ylabel="relative error", title=f"gradcheck: {self.status}")
        ax.set_ylim(bottom=3e-18)  # the same on every plot, so that a floor looks high
        ax.legend(fontsize="small")
        return ax


class GradcheckError(AssertionError):
    """A derivative contradicts finite differences. `report.fault` names the rule.

    >>> cube = ag.primitive(lambda x: x**3, lambda g, out, x: g * 2 * x**2, name="cube")
    >>> try:
    ...     ag.gradcheck(cube, 2.0)
    ... except ag.GradcheckError as error:
    ...     error.report.fault.primitive
    'cube'
    """

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report
