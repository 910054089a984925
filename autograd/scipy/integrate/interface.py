"""`solve_ivp` and `odeint`: SciPy's arguments and results, around `solution.solve`."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.integrate
from scipy.integrate._ivp.ivp import MESSAGES, METHODS, OdeResult

from autograd.core.mode import TRACED
from autograd.core.value import Value
from autograd.engine.conversions import read_guarded
from autograd.engine.types import Function
from autograd.errors import drops_gradient, unsupported
from autograd.ops.dispatch import as_array
from autograd.ops.replacements import entered
from autograd.scipy.integrate import stepping
from autograd.scipy.integrate.jumps import noticing_comparisons
from autograd.scipy.integrate.solution import solve
from autograd.scipy.integrate.system import System, graph_of
from autograd.scipy.untracked import attempt, for_scipy
from autograd.tracing.noise import IS_MAPPING
from autograd.util.arrays import is_complex
from autograd.util.stand_ins import original_of

_SOLVE_IVP, _ODEINT = original_of(scipy.integrate.solve_ivp), original_of(scipy.integrate.odeint)
_ABOUT_THE_JACOBIAN = "jac", "jac_sparsity", "lband", "uband"  # the graph gives the exact one
_ODEINT_TOLERANCE = 1.49012e-8
_FAILED = "The step size became too small, or the state is not finite. The result is NaN."


def _registered(function: Function) -> Function:
    """Unlike with `replaces`, the arguments do not show whether a call is ours."""
    functools.update_wrapper(function, original_of(getattr(scipy.integrate, function.__name__)))
    return entered("scipy.integrate", function.__name__, function)


@_registered
def solve_ivp(
    fun: Function,
    t_span: Any,
    y0: Any,
    method: Any = "RK45",
    t_eval: Any = None,
    dense_output: bool = False,
    events: Any = None,
    vectorized: bool = False,
    args: Any = None,
    **options: Any,
) -> Any:
    def rates(t: Any, y: Any) -> Any:
        return fun(t, y[:, None] if vectorized else y, *(() if args is None else args))

    def by_scipy() -> Any:
        span, start = for_scipy(t_span), for_scipy(y0)
        plain = {name: for_scipy(x) for name, x in options.items()}
        rest = for_scipy(t_eval), dense_output, for_scipy(events), vectorized, args
        with noticing_comparisons(rates, span[0], start):
            return _SOLVE_IVP(for_scipy(fun), span, start, method, *rest, **plain)

    t_span = list(t_span)
    if (result := _attempt(by_scipy)) is not None:
        return result
    if events is not None:
        raise drops_gradient("An event", "Solve up to a time, and find that time with brentq.")
    if dense_output:
        raise drops_gradient("dense_output", "Pass the times as t_eval, which may be a Value.")
    method = METHODS.get(method, method)
    if not (isinstance(method, type) and issubclass(method, scipy.integrate.OdeSolver)):
        raise ValueError(f"`method` must be one of {', '.join(METHODS)}, or an OdeSolver class.")

    (t0, end), y0 = map(_real, t_span), _real(y0)
    system, parameters = _system(rates, t0, y0, method, **options)
    if t_eval is None:
        steps = functools.partial(stepping.inner_times, system)
        inner = stepping.on_arrays(y0, t0, end, *parameters, function=steps)
        t_eval = np.concatenate([t0[None], inner, end[None]])
    times = _real(t_eval).copy()
    ys, counts = _solved(system, y0, t0, end, times, parameters)
    success = _known(~np.any(np.isnan(ys)))
    return OdeResult(
        t=times,
        y=ys.T,
        sol=None,
        t_events=None,
        y_events=None,
        **dict(zip(("nfev", "njev", "nlu"), map(_known, counts))),
        status=success * 1 - 1,
        message="See `success`." if _is_traced(success) else MESSAGES[0] if success else _FAILED,
        success=success,
    )


@_registered
def odeint(
    func: Function,
    y0: Any,
    t: Any,
    args: Any = (),
    Dfun: Function | None = None,
    col_deriv: int = 0,
    full_output: int = 0,
    ml: int | None = None,
    mu: int | None = None,
    rtol: Any = None,
    atol: Any = None,
    tcrit: Any = None,
    h0: float = 0.0,
    hmax: float = 0.0,
    hmin: float = 0.0,
    ixpr: int = 0,
    mxstep: int = 0,
    mxhnil: int = 0,
    mxordn: int = 12,
    mxords: int = 5,
    printmessg: int = 0,
    tfirst: bool = False,
) -> Any:
    settings = rtol, atol, tcrit, h0, hmax, hmin, ixpr, mxstep, mxhnil, mxordn, mxords, printmessg

    def rates(t: Any, y: Any) -> Any:
        return func(t, y, *args) if tfirst else func(y, t, *args)

    def by_scipy() -> Any:
        start, times = for_scipy(y0), for_scipy(t)
        rest = for_scipy(Dfun), col_deriv, full_output, ml, mu, *settings, tfirst
        with noticing_comparisons(rates, np.ravel(times)[0], start):
            return _ODEINT(for_scipy(func), start, times, args, *rest)

    if (result := _attempt(by_scipy)) is not None:
        return result
    if tcrit is not None:
        raise drops_gradient("tcrit", "Solve each interval between critical times on its own.")

    y0, times = np.atleast_1d(_real(y0)), _real(t)
    rtol, atol = (_ODEINT_TOLERANCE if x is None else x for x in (rtol, atol))
    steps = {"first_step": abs(h0), "max_step": hmax, "min_step": hmin}
    steps = {name: size for name, size in steps.items() if size}
    system, parameters = _system(rates, times[0], y0, METHODS["LSODA"], rtol, atol, **steps)
    ys, _ = _solved(system, y0, times[0], times[-1], times, parameters)
    if _known(np.any(np.isnan(ys))) is True:
        warnings.warn(_FAILED, scipy.integrate.ODEintWarning, stacklevel=2)
    if not full_output:
        return ys
    # Only SciPy's own call can give its report.
    y0, times, *fixed = (
        read_guarded(x) if isinstance(x, Value) else x for x in (y0, times, *parameters)
    )
    report = _ODEINT(
        lambda y, t: system(t, y, *fixed), y0, times, (), None, 0, True, ml, mu, *settings
    )
    return ys, report[1]


def _attempt(by_scipy: Callable[[], Any]) -> Any:
    # Refuse `ag.generator()`, as tracing does. With dropout the steps would shrink almost to zero.
    with IS_MAPPING.using(True):
        return attempt(by_scipy)


def _real(x: Any) -> Any:
    x = as_array(x)
    if is_complex(x):
        raise unsupported("A differential equation with a complex state")
    return x.astype(np.float64)[()]


def _is_traced(x: Any) -> bool:
    return isinstance(x, Value) and bool(x._resolve()._tags & TRACED)


def _known(x: Any) -> Any:
    """A flag or a count as a Python number, unless a trace would then depend on it."""
    return x if _is_traced(x) else x.item()


def _system(
    rates: Callable[..., Any],
    t0: Any,
    y0: Any,
    method: Any,
    rtol: Any = 1e-3,
    atol: Any = 1e-6,
    **options: Any,
) -> tuple[System, list[Any]]:
    if y0.ndim != 1:
        raise ValueError("`y0` must be 1-dimensional.")
    rtol, atol = (np.full(y0.shape, np.asarray(x), float) for x in (rtol, atol))
    options = {name: x for name, x in options.items() if name not in _ABOUT_THE_JACOBIAN}
    for name in {"first_step", "max_step"} & options.keys():
        if options[name] is not None:
            options[name] = float(options[name])
            if not options[name] > 0:
                raise ValueError(f"`{name}` must be positive.")
    if np.any(atol < 0):
        raise ValueError("`atol` must be positive.")
    graph, parameters = graph_of(rates, t0, y0)
    rtol = np.maximum(rtol, 100 * np.finfo(float).eps)
    return System(graph, method, rtol, atol, options), parameters


def _solved(system: System, y0: Any, t0: Any, end: Any, times: Any, parameters: list[Any]) -> Any:
    if times.ndim != 1:
        raise ValueError("The times must be 1-dimensional.")
    gaps = np.diff(np.concatenate([t0[None], times, end[None]]))
    are_sorted = _known(np.all(gaps >= 0) | np.all(gaps <= 0))
    if are_sorted is False:
        raise ValueError("The times must be sorted, and lie between the start and the end.")
    if _is_traced(are_sorted):  # a program cannot raise, so it fails at the start
        y0 = y0 * np.where(are_sorted, 1.0, np.nan)
    return solve(system, y0, t0, end, times, *parameters)
