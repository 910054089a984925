"""Roots and fixed points."""

from typing import Any

import numpy as np

from autograd.engine.types import Function
from autograd.scipy.optimize.calls import (
    Settings,
    bind_arguments,
    solver,
    take_function,
    with_derivatives,
)
from autograd.scipy.optimize.implicit import Found, Problem, solve
from autograd.scipy.optimize.jacobians import matrix_of
from autograd.scipy.optimize.results import found_in, result_of
from autograd.transforms.reverse import grad


def _found_root(x: Any, report: Any, reach: float = np.inf) -> Found:
    return Found(x, report, None if report.converged else report.flag, reach)


@solver
def brentq(original: Function, settings: Settings) -> Any:
    bind_arguments(settings)
    function, bracket = take_function(settings, "f"), [settings.pop("a"), settings.pop("b")]
    is_full = settings.pop("full_output")

    def search(f: Function, _is_repeat: bool, a: Any, b: Any) -> Found:
        x, report = original(f, a, b, full_output=True, **settings)
        return _found_root(x, report, 2 * (settings["xtol"] + settings["rtol"] * abs(x)))

    solution = solve(Problem("brentq", search), function, *bracket)
    return (solution.x, result_of(solution, root=solution.x)) if is_full else solution.x


def _slopes(f: Function) -> Function:
    """The derivative of a function that treats each element alone."""
    return grad(lambda x: np.sum(f(x)))


@solver
def newton(original: Function, settings: Settings) -> Any:
    bind_arguments(settings, unpacks=True)
    function, is_full = take_function(settings, "func"), settings.pop("full_output")
    starts = [x for x in (settings.pop("x0"), settings.pop("x1")) if x is not None]

    def search(f: Function, is_repeat: bool, x0: Any, x1: Any = None) -> Found:
        # The derivatives that are given choose the method, and another might reach another root.
        exact = {"fprime": _slopes(f), "fprime2": _slopes(_slopes(f))}
        exact = {name: slopes for name, slopes in exact.items() if settings[name] is not None}
        chosen = with_derivatives(settings, is_repeat, **exact)
        found = original(f, x0, x1=x1, full_output=True, **chosen)
        if np.size(x0) == 1:
            return _found_root(*found)
        failure = None if found.converged.all() else "some elements failed"
        return Found(found.root, {"whole": found}, failure)

    solution = solve(Problem("newton", search), function, *starts)
    x = solution.x
    if not is_full:
        return x
    if "whole" not in solution.report:
        return x, result_of(solution, root=x)
    return solution.report["whole"]._replace(root=x, zero_der=np.zeros(x.shape, bool))


@solver
def root(original: Function, settings: Settings) -> Any:
    bind_arguments(settings)
    function, start = take_function(settings, "fun"), settings.pop("x0")
    takes_jacobian = settings["method"].lower() in ("hybr", "lm")
    by_columns = (settings["options"] or {}).get("col_deriv")

    def search(f: Function, is_repeat: bool, x0: Any) -> Found:
        def jac(x: Any) -> Any:
            matrix = matrix_of(f, x, sparse=False)
            return matrix.T if by_columns else matrix

        exact = {"jac": jac} if takes_jacobian else {}
        return found_in(original(f, x0, **with_derivatives(settings, is_repeat, **exact)))

    problem = Problem("root", search, needs_python=settings["callback"] is not None)
    solution = solve(problem, function, start)
    residual = np.reshape(solution.function(solution.x), np.shape(solution.report.fun))
    return result_of(solution, x=solution.x, fun=residual)


@solver
def fixed_point(original: Function, settings: Settings) -> Any:
    bind_arguments(settings, unpacks=True)
    function, start = take_function(settings, "func"), settings.pop("x0")

    def search(f: Function, _is_repeat: bool, x0: Any) -> Found:
        return Found(original(f, x0, **settings))

    return solve(Problem("fixed_point", search, lambda f: lambda x: f(x) - x), function, start).x
