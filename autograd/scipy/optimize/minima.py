"""Minima, as roots of the gradient."""

from typing import Any

import numpy as np
import scipy.optimize
from scipy.sparse import issparse

from autograd.engine.types import Function
from autograd.errors import unsupported
from autograd.ops.dispatch import as_array
from autograd.scipy.optimize.calls import (
    Settings,
    bind_arguments,
    solver,
    take_function,
    with_derivatives,
)
from autograd.scipy.optimize.implicit import Found, Problem, solve
from autograd.scipy.optimize.jacobians import is_large, matrix_of
from autograd.scipy.optimize.results import found_in, result_of
from autograd.tracing.graph import guard
from autograd.tracing.trace import record
from autograd.transforms.curvature import hvp
from autograd.transforms.reverse import grad

_WITHOUT_GRADIENT = ("nelder-mead", "powell", "cobyla", "cobyqa")
_WITH_HESSIAN = ("dogleg", "trust-exact")
_WITH_PRODUCTS = ("newton-cg", "trust-ncg", "trust-krylov", "trust-constr")

# Of a squared residual.
_LOSSES: dict[str, Function] = {
    "linear": lambda z: z,
    "soft_l1": lambda z: 2 * z / (np.sqrt(1 + z) + 1),
    "huber": lambda z: np.where(z <= 1, z, 2 * np.sqrt(np.maximum(z, 1)) - 1),
    "cauchy": np.log1p,
    "arctan": np.arctan,
}


def _limits(bounds: Any, in_pairs: bool) -> tuple[Any, Any]:
    """The lower and upper bounds, from a `Bounds`, a pair for each unknown, or one pair."""
    if isinstance(bounds, scipy.optimize.Bounds):
        return bounds.lb, bounds.ub
    if bounds is None:
        return -np.inf, np.inf
    low, high = zip(*bounds) if in_pairs else bounds
    return np.array(low, float), np.array(high, float)  # None is NaN, which no number reaches


@solver
def minimize(original: Function, settings: Settings) -> Any:
    if settings["constraints"]:
        raise NotImplementedError(
            "minimize with constraints is not differentiable. Eliminate them by a change of "
            "variables, or solve the Lagrange conditions with root."
        )
    bind_arguments(settings)
    given, start = take_function(settings, "fun"), settings.pop("x0")
    method = settings["method"].lower() if isinstance(settings["method"], str) else None
    is_custom = callable(settings["method"])

    def search(f: Function, is_repeat: bool, x0: Any) -> Found:
        exact = {} if method in _WITHOUT_GRADIENT else {"jac": grad(f)}
        if method in _WITH_HESSIAN or callable(settings["hess"]):
            sparse = is_large(x0) and method in _WITH_PRODUCTS
            exact["hess"] = lambda x: matrix_of(grad(f), x, sparse)
        is_free = method in _WITH_PRODUCTS and settings["hess"] is None
        if is_free or callable(settings["hessp"]):
            exact["hessp"] = lambda x, v: hvp(f)(x, np.asarray(v, float))
        return found_in(original(f, x0, **with_derivatives(settings, is_repeat, **exact)))

    bounds = _limits(settings["bounds"], in_pairs=True)
    problem = Problem("minimize", search, grad, bounds, is_custom or bool(settings["callback"]))
    solution = solve(problem, lambda x: np.reshape(given(x), ()), start)
    x, f = solution.x, solution.function
    # In the result of trust-constr, `jac` is that of the constraints.
    fields = {"x": x, "fun": f(x), "grad" if method == "trust-constr" else "jac": grad(f)(x)}
    if "hess" in solution.report:
        fields["hess"] = matrix_of(grad(f), x, issparse(solution.report.hess))
    return result_of(solution, **fields)


def _traced_loss(loss: Function, z: np.ndarray) -> Function:
    """The user's loss as it is now, whatever later happens to the variables that it reads."""
    recording, _ = record(lambda z: as_array(loss(z)), [z])
    if recording.captured or any(step.op is guard for step in recording.graph.steps):
        raise unsupported("A `loss` that closes over Values, or branches in Python,")
    return lambda z: recording.graph.replay([z])[0]


@solver
def least_squares(original: Function, settings: Settings) -> Any:
    bind_arguments(settings, unpacks=True)
    given, start = take_function(settings, "fun"), settings.pop("x0")
    loss, scale = settings["loss"], settings["f_scale"]
    needs_dense = settings["method"] == "lm" or settings["tr_solver"] == "exact"
    is_sparse = settings["jac_sparsity"] is not None

    def cost(r: Any) -> Any:
        z = (r / scale) ** 2
        return scale**2 / 2 * np.sum(loss(z)[0] if callable(loss) else _LOSSES[loss](z))

    def gradient(f: Function) -> Function:
        return grad(lambda x: cost(f(x)))

    def search(f: Function, is_repeat: bool, x0: Any) -> Found:
        nonlocal is_sparse
        sparse = not needs_dense and (is_sparse or (not is_repeat and is_large(x0)))
        chosen = with_derivatives(settings, is_repeat, jac=lambda x: matrix_of(f, x, sparse))
        report = original(f, x0, **chosen)
        is_sparse = not isinstance(report.jac, np.ndarray)  # a repeat takes the same way
        if report.active_mask.any():  # the iterates stay just inside
            report.x = np.choose(report.active_mask + 1, [bounds[0], report.x, bounds[1]])
        return found_in(report)

    bounds = _limits(settings["bounds"], in_pairs=False)
    is_python = callable(loss) or settings["callback"] is not None
    problem = Problem("least_squares", search, gradient, bounds, is_python)
    solution = solve(problem, lambda x: np.atleast_1d(given(x)), start)
    x, f = solution.x, solution.function
    if callable(loss):  # from here on, the rule calls it too
        loss = _traced_loss(loss, (solution.report.fun / scale) ** 2)
    r, slope = f(x), gradient(f)(x)
    weights: Any = 1.0
    if loss != "linear":  # SciPy scales the rows, so that JᵀJ is the Gauss-Newton Hessian
        curvature = grad(lambda r: np.sum(grad(cost)(r)))(r)
        weights = np.sqrt(np.maximum(curvature, np.finfo(float).eps))
    jac = matrix_of(lambda x: weights * f(x), x, is_sparse)
    fields = {"cost": cost(r), "fun": r, "jac": jac, "grad": slope}
    return result_of(solution, x=x, optimality=np.max(np.abs(slope)), **fields)
