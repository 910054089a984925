"""SciPy's explicit Runge-Kutta methods, step for step, as loops that compile."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.integrate import RK23, RK45

from autograd.control.loops import scan, while_loop
from autograd.scipy.integrate.system import System

METHODS = RK23, RK45
SAFETY, LEAST_FACTOR, MOST_FACTOR = 0.9, 0.2, 10.0  # of a change in the step size


class Progress(NamedTuple):
    t: Any
    y: Any
    slope: Any
    size: Any  # of the next attempt; NaN once the solve has failed
    was_rejected: Any
    attempts: Any
    start: Any  # the time from which the last attempt started, and the state there
    y_start: Any
    polynomial: list[Any]  # its dense output, from the linear term up


def integrate(system: System, y0: Any, t0: Any, end: Any, times: Any, *parameters: Any) -> Any:
    """What `stepping.integrate` gives. Nothing is differentiated through these steps."""
    method, direction = system.method, np.where(end < t0, -1.0, 1.0)
    largest, exponent = system.options.get("max_step", np.inf), -1 / _order(system)

    def rates(t: Any, y: Any) -> Any:
        return system(t, y, *parameters)

    def attempt(now: Progress) -> Progress:
        size, least = np.minimum(now.size, largest), 10 * np.finfo(float).eps * abs(now.t) + 1e-300
        t = now.t + direction * np.maximum(size, least)
        t = np.where(direction * (t - end) > 0, end, t)
        h, stages = t - now.t, [now.slope]
        for weights, share in zip(method.A[1:], method.C[1:]):
            stages.append(rates(now.t + share * h, now.y + h * _combined(weights, stages)))
        y = now.y + h * _combined(method.B, stages)
        stages.append(rates(t, y))
        scale = system.atol + system.rtol * np.maximum(abs(now.y), abs(y))
        error = _norm(h * _combined(method.E, stages) / scale)
        is_accepted, factor = error < 1, SAFETY * error**exponent
        growth = np.minimum(factor, np.where(now.was_rejected, 1.0, MOST_FACTOR))
        # The comparison is false for the NaN of an overflow, which so shrinks the step too.
        shrunk = abs(h) * np.where(factor > LEAST_FACTOR, factor, LEAST_FACTOR)
        return Progress(
            np.where(is_accepted, t, now.t),
            np.where(is_accepted, y, now.y),
            np.where(is_accepted, stages[-1], now.slope),
            np.where(is_accepted, abs(h) * growth, np.where(shrunk < least, np.nan, shrunk)),
            ~is_accepted,
            now.attempts + 1,
            now.t,
            now.y,
            [h * _combined(weights, stages) for weights in method.P.T],
        )

    def advance(now: Progress, time: Any) -> tuple[Progress, Any]:
        now = while_loop(
            lambda now: (direction * (time - now.t) > 0) & (now.size > 0), attempt, now
        )
        share = (time - now.start) / np.where(now.t == now.start, 1.0, now.t - now.start)
        change = 0.0
        for term in reversed(now.polynomial):
            change = (change + term) * share
        return now, now.y_start + change

    slope = rates(t0, y0)
    given = system.options.get("first_step")
    size = given or _first_step(system, rates, y0, slope, t0, end)
    flat = [np.zeros(y0.shape)] * method.P.shape[1]
    first = Progress(t0, y0, slope, np.float64(1) * size, np.False_, np.int64(0), t0, y0, flat)
    last, ys = scan(advance, first, np.append(times, end))
    has_arrived = (last.t == end) & np.all(np.isfinite(ys))
    counts = ((1 if given else 2) + method.n_stages * last.attempts) * np.array([1, 0, 0])
    return np.where(has_arrived, ys[:-1], np.nan), counts


def _order(system: System) -> int:
    return int(system.method.error_estimator_order) + 1


def _combined(weights: np.ndarray, stages: Sequence[Any]) -> Any:
    first, *rest = [weight * stage for weight, stage in zip(weights, stages) if weight]
    return sum(rest, first)


def _norm(x: Any) -> Any:
    return np.sqrt(np.mean(x * x))


def _first_step(system: System, rates: Any, y0: Any, slope: Any, t0: Any, end: Any) -> Any:
    """From Hairer, Nørsett and Wanner, "Solving Ordinary Differential Equations I", II.4."""
    scale = system.atol + system.rtol * abs(y0)
    height, speed = _norm(y0 / scale), _norm(slope / scale)
    trial = np.where(np.minimum(height, speed) < 1e-5, 1e-6, 0.01 * height / (speed + 1e-300))
    trial = np.minimum(trial, abs(end - t0))
    h = np.sign(end - t0) * trial
    bend = _norm((rates(t0 + h, y0 + h * slope) - slope) / scale) / (trial + 1e-300)
    most = np.where(bend > speed, bend, speed)
    size = (0.01 / (most + 1e-300)) ** (1 / _order(system))
    return np.minimum(100 * trial, np.where(most <= 1e-15, np.maximum(1e-6, trial / 1000), size))
