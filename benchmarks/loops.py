"""Long loops over small steps. `m` is a library's `Mathematics`."""

from functools import partial

import numpy as np
from applications import gated_recurrent, sequences
from models import kalman_filter
from rows import Row

STEPS = 5000


def garch(m, parameters, returns):
    """The negative log likelihood of GARCH(1, 1)."""
    omega, alpha, beta = parameters[0], parameters[1], parameters[2]

    def step(variance, r):
        return omega + alpha * r * r + beta * variance, m.xp.log(variance) + r * r / variance

    return m.scan(step, returns.var(), returns)[1].sum() / 2


def threshold_filter(m, parameters, observations):
    """Exponential smoothing, which follows a surprise beyond a threshold only in part."""
    gain, damping = parameters[0], parameters[1]

    def step(level, observation):
        surprise = observation - level
        move = m.cond(
            abs(surprise) < 1, lambda s: gain * s, lambda s: damping * m.xp.tanh(s), surprise
        )
        return level + move, surprise * surprise

    return m.scan(step, observations[0], observations)[1].mean()


def kepler(m, eccentricity, mean_anomaly):
    """The eccentric anomaly, by Newton's method."""

    def residual(anomaly):
        return anomaly - eccentricity * m.xp.sin(anomaly) - mean_anomaly

    def improved(anomaly):
        return anomaly - residual(anomaly) / (1 - eccentricity * m.xp.cos(anomaly))

    return m.while_loop(lambda anomaly: abs(residual(anomaly)) > 1e-12, improved, mean_anomaly)


def returns(steps, rng):
    return np.array([0.1, 0.1, 0.8]), rng.normal(size=steps)


def track(rng):
    return np.log([0.3, 0.1, 1.0]), rng.normal(size=(STEPS, 2)).cumsum(0)


def levels(rng):
    return np.array([0.3, 0.5]), 0.3 * rng.normal(size=STEPS).cumsum() + rng.normal(size=STEPS)


def orbits(rng):
    return rng.uniform(0, 0.8, 2000), rng.uniform(0, 2 * np.pi, 2000)


PLAIN_ROWS = {
    "garch": Row("grad", garch, partial(returns, STEPS)),
    "garch-hessian": Row("hessian", garch, partial(returns, STEPS)),
    "kalman": Row("grad", kalman_filter, track),
    "kalman-hessian": Row("hessian", kalman_filter, track),
    "gru-1000": Row("grad", gated_recurrent, partial(sequences, 1000)),
}
ROWS = PLAIN_ROWS | {
    "threshold": Row("grad", threshold_filter, levels),
    "kepler": Row("per-input", kepler, orbits),
    "garch-50000": Row("grad", garch, partial(returns, 10 * STEPS)),
}
