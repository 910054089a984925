"""SciPy's solvers, run on plain arrays with a compiled right-hand side and its exact Jacobian."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from scipy.integrate import BDF, LSODA, OdeSolution, Radau

from autograd.control.description import Keyed
from autograd.engine.operation import builtin
from autograd.jit_cache.cache import jit
from autograd.scipy.integrate.system import System, adjoint_graph
from autograd.sparsity.derivatives import sparse_jacobian
from autograd.tracing.state.pausing import paused
from autograd.util.stand_ins import passing

MOST_DENSE = 200  # states; a larger Jacobian stays sparse
KEPT = 32  # compiled systems


def run(*args: Any, function: Callable[..., Any]) -> Any:
    """Call a function of plain arrays, apart from any trace. A trial step may well overflow."""
    with paused(), passing(False):
        return contextvars.Context().run(_quietly, function, args)


def _quietly(function: Callable[..., Any], args: Any) -> Any:
    with np.errstate(all="ignore"):
        return function(*map(np.asarray, args))


# One step of a graph, with no derivative.
on_arrays = builtin(run, name="ode_steps")


class _Failed(Exception):
    """The solver cannot reach the end."""


@lru_cache(KEPT)
def compiled(keyed: Keyed) -> tuple[Any, Any]:
    """A graph as a function, and its Jacobian with respect to the state."""

    def outputs(*inputs: Any) -> Any:
        return keyed.graph.replay(inputs, guarded=False)

    return jit(outputs), jit(sparse_jacobian(outputs, argnums=1))


def _steps(
    system: System, y0: Any, t0: Any, end: Any, inputs: Callable[..., Sequence[Any]]
) -> Iterator[Any]:
    """The solver, after each of its steps. `inputs(t, y)` gives those of the system's graph."""
    rates, jacobian = compiled(system.keyed)
    method, options, is_small = system.method, dict(system.options), len(y0) <= MOST_DENSE

    def fun(t: float, y: np.ndarray) -> Any:
        return rates(*inputs(np.float64(t), y))[0]

    def jac(t: float, y: np.ndarray) -> Any:
        matrix = jacobian(*inputs(np.float64(t), y))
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
        for solver in _steps(system, y0, t0, end, lambda t, y: (t, y, *parameters)):
            counts[:] = solver.nfev, solver.njev, solver.nlu
            passed = int(np.searchsorted(rising, direction * solver.t, side="right"))
            if passed > done:
                ys[done:passed], done = solver.dense_output()(times[done:passed]).T, passed
        ys[times == t0] = y0
    except _Failed:
        ys[:] = np.nan
    return ys, counts


def pieces(system: System, y0: Any, t0: Any, end: Any, parameters: Any) -> Iterator[Any]:
    """The dense output of each step, as far as the solver gets."""
    with contextlib.suppress(_Failed):
        for solver in _steps(system, y0, t0, end, lambda t, y: (t, y, *parameters)):
            yield solver.dense_output()


def inner_times(system: System, y0: Any, t0: Any, end: Any, *parameters: Any) -> np.ndarray:
    """Those at which the solver's steps meet."""
    return np.array([piece.t for piece in pieces(system, y0, t0, end, parameters)][:-1])


def adjoint(
    system: System, places: list[int], g: Any, y0: Any, t0: Any, end: Any, times: Any, *given: Any
) -> tuple[np.ndarray]:
    """The cotangents of `y0` and of the `given` parameters at `places`, end to end.

    The state is interpolated from a forward solve, since solving for it backward is unstable.
    """
    units = np.concatenate([np.ones(len(y0)), *[unit_of(given[at]).ravel() for at in places]])
    total, scale = np.zeros(len(units)), np.max(abs(g), initial=0)
    if scale == 0:
        return (total,)
    path = list(pieces(system, y0, t0, end, given))
    if not (path and path[-1].t == end and np.isfinite(scale)):
        return (total * np.nan,)
    state = OdeSolution([t0, *[piece.t for piece in path]], path)
    backward = dataclasses.replace(
        system,
        graph=adjoint_graph(system, places, [t0[()], total, y0, *given]),
        atol=system.derivative_atol().min() / units,
        options={name: x for name, x in system.options.items() if name != "first_step"},
    )

    def inputs(origin: float, elapsed: float, cotangents: np.ndarray) -> tuple[Any, ...]:
        return origin + elapsed, cotangents, state(origin + elapsed), *given

    # The solver starts afresh wherever the cotangent jumps. It counts time from there, since a
    # stiff system then needs steps that a large time could not resolve.
    jumps = np.flatnonzero(g.any(axis=1))[::-1]
    for at, stop in zip(jumps, [*times[jumps[1:]], t0]):
        total[: len(y0)] += g[at] / scale
        if (origin := times[at]) != stop:
            try:
                *_, solver = _steps(backward, total, 0.0, stop - origin, partial(inputs, origin))
            except _Failed:
                return (total * np.nan,)
            total = solver.y.copy()
    return (total * scale,)


def unit_of(x: Any) -> Any:
    """A typical change of an input. By a large input the derivative is small, but still matters."""
    return np.maximum(abs(x), 1.0)
