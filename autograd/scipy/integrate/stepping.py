"""SciPy's solvers, run on plain arrays with a compiled right-hand side and its exact Jacobian."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy.integrate import BDF, LSODA, OdeSolution, Radau

from autograd.control.description import Keyed
from autograd.core.mode import EAGER, MODE
from autograd.engine.operation import builtin
from autograd.jit_cache.cache import jit
from autograd.scipy.integrate.system import System, adjoint_graph
from autograd.sparsity.derivatives import sparse_jacobian
from autograd.util.stand_ins import passing

MOST_DENSE = 200  # states; a larger Jacobian stays sparse
KEPT = 32  # compiled systems


def _run(*args: Any, function: Callable[..., Any]) -> Any:
    # A trial step may overflow, and is then rejected.
    with MODE.using(EAGER), passing(False), np.errstate(all="ignore"):
        return function(*map(np.asarray, args))


# One step of a graph, with no derivative, that calls a function of this file.
on_arrays = builtin(_run, name="ode_steps")


class _Failed(Exception):
    """The solver cannot reach the end."""


@functools.lru_cache(KEPT)
def _compiled(keyed: Keyed) -> tuple[Any, Any]:
    def rates(*inputs: Any) -> Any:
        return keyed.graph.replay(inputs, guarded=False)[0]

    return jit(rates), jit(sparse_jacobian(rates, argnums=1))


def _steps(
    system: System, y0: Any, t0: Any, end: Any, parameters: Callable[[float], Sequence[Any]]
) -> Iterator[Any]:
    """The solver, after each of its steps."""
    rates, jacobian = _compiled(system.keyed)
    method, options, is_small = system.method, dict(system.options), len(y0) <= MOST_DENSE

    def fun(t: float, y: np.ndarray) -> Any:
        return rates(np.float64(t), y, *parameters(t))

    def jac(t: float, y: np.ndarray) -> Any:
        matrix = jacobian(np.float64(t), y, *parameters(t))
        return matrix.toarray() if is_small else matrix

    if method is LSODA and not is_small:  # it takes no sparse matrix
        method = BDF
        options.pop("min_step", None)
    if issubclass(method, (BDF, Radau, LSODA)):
        options["jac"] = jac
    if not (np.isfinite([t0, end]).all() and np.isfinite([y0, fun(t0, y0)]).all()):
        raise _Failed  # SciPy would never stop
    rtol = system.rtol.min()
    solver = method(fun, float(t0), y0.copy(), float(end), rtol=rtol, atol=system.atol, **options)
    while solver.status == "running":
        solver.step()
        is_stuck = solver.status == "running" and solver.t == solver.t_old
        if solver.status == "failed" or is_stuck or not np.isfinite(solver.y).all():
            raise _Failed
        yield solver


def integrate(system: System, y0: Any, t0: Any, end: Any, times: Any, *parameters: Any) -> Any:
    """The state at each time, all NaN if the solve fails, and SciPy's `[nfev, njev, nlu]`."""
    ys, counts, done = np.empty((len(times), len(y0))), np.zeros(3, np.int64), 0
    direction = -1 if end < t0 else 1
    rising = direction * times
    try:
        for solver in _steps(system, y0, t0, end, lambda _: parameters):
            counts[:] = solver.nfev, solver.njev, solver.nlu
            passed = int(np.searchsorted(rising, direction * solver.t, side="right"))
            if passed > done:
                ys[done:passed], done = solver.dense_output()(times[done:passed]).T, passed
        ys[times == t0] = y0
    except _Failed:
        ys[:] = np.nan
    return ys, counts


def inner_times(system: System, y0: Any, t0: Any, end: Any, *parameters: Any) -> np.ndarray:
    """Those at which the solver's steps meet."""
    with contextlib.suppress(_Failed):
        return np.array([s.t for s in _steps(system, y0, t0, end, lambda _: parameters)][:-1])
    return np.zeros(0)


def adjoint(
    system: System, places: list[int], g: Any, y0: Any, t0: Any, end: Any, times: Any, *given: Any
) -> np.ndarray:
    """The cotangents of `y0` and of the `given` parameters at `places`, end to end.

    The state is interpolated from a forward solve, since solving for it backward is unstable.
    """
    units = np.concatenate([np.ones(len(y0)), *[unit_of(given[at]).ravel() for at in places]])
    total, scale = np.zeros(len(units)), np.max(abs(g), initial=0)
    if scale == 0:
        return total
    backward = dataclasses.replace(
        system,
        graph=adjoint_graph(system, places, [t0[()], total, y0, *given]),
        atol=system.derivative_atol().min() / units,
        options={name: x for name, x in system.options.items() if name != "first_step"},
    )
    try:
        pieces = [s.dense_output() for s in _steps(system, y0, t0, end, lambda _: given)]
        state = OdeSolution([t0, *[piece.t for piece in pieces]], pieces)
        # The solver starts afresh wherever the cotangent jumps.
        jumps = np.flatnonzero(g.any(axis=1))[::-1]
        for at, stop in zip(jumps, [*times[jumps[1:]], t0]):
            total[: len(y0)] += g[at] / scale
            if times[at] != stop:
                *_, solver = _steps(backward, total, times[at], stop, lambda t: (state(t), *given))
                total = solver.y.copy()
    except _Failed:
        return total * np.nan
    return total * scale


def unit_of(x: Any) -> Any:
    """A typical change of an input. By a large input the derivative is small, but still matters."""
    return np.maximum(abs(x), 1.0)
