"""The implicit function theorem, as one primitive for every solver.

If F(x, p) = 0 defines x(p), a cotangent g of x gives p the cotangent -uᵀ ∂F/∂p, where Jᵀu = g and
J = ∂F/∂x. The parameters p are the Values that a trace of the function captures.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from autograd.core.hooks import Interceptor
from autograd.core.mode import MODE, TRACED, Mode
from autograd.core.node import tick
from autograd.core.value import Value, constant
from autograd.engine.operation import builtin
from autograd.engine.traits import MaskRule
from autograd.engine.types import Function
from autograd.errors import TraceError, unsupported
from autograd.ops.complex_rules import as_for_reals
from autograd.ops.dispatch import as_array
from autograd.scipy.optimize.jacobians import is_positive_definite, solve_transposed
from autograd.scipy.optimize.polishing import polish
from autograd.tracing.graph import Graph, GuardFailed
from autograd.tracing.state.pausing import paused
from autograd.tracing.trace import current_trace, record
from autograd.transforms.subroutine import pulled_back
from autograd.util.arrays import is_complex

COUNTS = ("status", "nit", "nfev", "njev", "nhev", "niter", "iterations", "function_calls")


class Found(NamedTuple):
    """What SciPy came back with."""

    x: Any
    report: Any = None  # its result object, which is a dict
    failure: str | None = None
    reach: float = np.inf  # how far from x the solution can be


class Problem(NamedTuple):
    name: str
    search: Callable[..., Found]  # (function, is_repeat, *starts), on plain numbers
    condition: Callable[[Function], Function] = lambda function: function  # zero at a solution
    bounds: tuple[Any, Any] | None = None  # only a minimum has them
    needs_python: bool = False  # as for a callback

    def residual(self, function: Function) -> Function:
        condition = self.condition(function)
        return lambda x: np.ravel(condition(x))


class Solution(NamedTuple):
    x: Any
    function: Function  # the user's, as it was traced: it holds near x
    report: Any
    counts: dict[str, Any]  # those of the report, which differ from call to call of a program


class _Numbers(Interceptor):
    """Every Value that exists so far counts as its numbers, even if it is being traced."""

    def __init__(self) -> None:
        self.outside, self.start = MODE.get(), tick()

    def resolve(self, value: Value) -> Value:
        return value if value._node.order > self.start else constant(self.of(value))

    def of(self, x: Any) -> Any:
        if not isinstance(x, Value):
            return x
        with MODE.using(self.outside):
            x, trace = x._resolve(), current_trace()
            return x._data if trace is None else trace.true_numbers(x)


def solve(problem: Problem, function: Function, *starts: Any) -> Solution:
    """Solve on the Python function, and record the solution as a function of what that captures."""
    starts, numbers = tuple(map(as_array, starts)), _Numbers()
    with paused():  # the trace below shows what the function reads
        x, report = _locate(problem, function, list(map(numbers.of, starts)), numbers)
    recording, _ = record(function, [x])
    recording.refuse_caught()
    if recording.written:
        raise TraceError(f"The function given to {problem.name} writes to a Value outside it.")
    inputs = [*starts, *recording.captured]
    names = [name for name in COUNTS if name in (report or ())]
    first = [np.copy(numbers.of(each)) for each in inputs], _results(x, report, names)
    equation = Equation(problem, recording.graph, len(starts), names, *first)
    x, *counts = implicit(*inputs, equation=equation)
    counts = [n if isinstance(n, Value) else int(n) for n in counts]
    return Solution(x, equation.function(inputs), report, dict(zip(names, counts)))


def _results(x: Any, report: Any, names: list[str]) -> tuple[Any, ...]:
    return x, *[np.int64(report[name]) for name in names]


def _locate(
    problem: Problem, function: Function, starts: Sequence[Any], numbers: _Numbers | None = None
) -> tuple[Any, Any]:
    """The solution and SciPy's report. Without `numbers`, the function is a graph's replay."""
    name = problem.name

    def plain(x: Any) -> Any:
        if isinstance(x, Value):  # SciPy has asked for a derivative
            return function(x)
        if is_complex(x) or is_complex(y := function(np.array(x, float)[()])):
            raise unsupported(f"{name} of complex numbers")
        return np.array(y)[()]

    with MODE.using(Mode(TRACED, () if numbers is None else (numbers,), False)):
        found = problem.search(plain, numbers is None, *[np.array(x)[()] for x in starts])
        if found.failure is not None:
            raise RuntimeError(f"{name} did not converge, so has no derivative: {found.failure}")
        x, residual = np.array(found.x, float)[()], problem.residual(function)
        _check_bounds(problem, x)
        if np.size(residual(x)) != x.size:
            raise ValueError(f"{name} needs as many equations as unknowns. Use least_squares.")
        with np.errstate(all="ignore"):
            polished = polish(residual, x)
    _check_bounds(problem, polished.x)
    if not polished.is_simple_root or np.any(abs(polished.x - x) > found.reach + polished.error):
        matrix = "Jacobian" if problem.bounds is None else "Hessian"
        raise np.linalg.LinAlgError(
            f"The result of {name} has no derivative: the {matrix} is singular there, as at a "
            "double root, or the result is not near a solution, as at a jump or a kink. Remove "
            "any unknowns that the problem leaves free, or tighten the tolerance."
        )
    if problem.bounds is not None and not is_positive_definite(polished.jacobian):
        raise np.linalg.LinAlgError(f"{name} stopped at a saddle or a maximum. Start elsewhere.")
    return polished.x, found.report


def _check_bounds(problem: Problem, x: Any) -> None:
    if problem.bounds is not None and np.any((x <= problem.bounds[0]) | (x >= problem.bounds[1])):
        raise NotImplementedError(
            f"A bound is active at the result of {problem.name}, which is not differentiable "
            "here. Fix that unknown, or change variables, as x = np.exp(u) does for x > 0."
        )


class Equation:
    """A traced problem. Its inputs are the starts, and then the parameters."""

    def __init__(
        self,
        problem: Problem,
        graph: Graph,
        starts: int,
        counts: list[str],
        first_inputs: list[Any],
        first_results: tuple[Any, ...],
    ) -> None:
        self.problem, self.graph, self.starts, self.counts = problem, graph, starts, counts
        self.first_inputs, self.first_results = first_inputs, first_results

    def function(self, inputs: Sequence[Any], guarded: bool = False) -> Function:
        return lambda x: self.graph.replay([x, *inputs[self.starts :]], guarded=guarded)[0]

    def run(self, inputs: Sequence[Any]) -> tuple[Any, ...]:
        pairs = zip(inputs, self.first_inputs)
        if all(np.array_equal(now, first, equal_nan=True) for now, first in pairs):
            return tuple([np.copy(y)[()] for y in self.first_results])
        if not self.problem.needs_python:
            with paused(), contextlib.suppress(GuardFailed):
                found = _locate(self.problem, self.function(inputs, True), inputs[: self.starts])
                return _results(*found, self.counts)
        raise GuardFailed(  # `jit` and `vmap` trace again, and a loop cannot
            f"{self.problem.name} cannot be repeated from its trace, since it has a callback, or "
            "its function branches in Python. Use np.where, or a Python loop in place of ag.scan."
        )


def _rule(g: Any, out: Any, *inputs: Any, masks: Any, wanted: Any, equation: Equation) -> Any:
    x = out[0]

    def residual(inputs: Sequence[Any]) -> Function:
        return equation.problem.residual(equation.function(inputs))

    u = solve_transposed(residual(inputs), x, np.ravel(g[0]))
    return pulled_back(lambda inputs: [residual(inputs)(x)], wanted, [-u], None, inputs)


implicit = builtin(
    lambda *inputs, equation: equation.run(inputs),
    vjp=_rule,
    name="implicit",
    mask_rule=MaskRule.DELEGATES,
)
as_for_reals(implicit)
