"""Fitting a differential equation through an adaptive solver."""

import numpy as np
from rows import Row

TOLERANCE = 1e-8  # of the solvers, relative and absolute, as in the example


def predator_prey(m, rates, times, observed):
    def growth(state, _t, rates):
        prey, predators = state
        changes = prey * (rates[0] - rates[1] * predators), predators * (rates[2] * prey - rates[3])
        return m.xp.stack(changes)

    start = m.constant(np.array([1.0, 0.5]))
    path = m.odeint(growth, start, times, rates, rtol=TOLERANCE, atol=TOLERANCE)
    return ((path.T - observed) ** 2).mean()


def observations(count, rng):
    return np.array([1.2, 0.9, 0.7, 1.1]), np.arange(count) / 5, rng.uniform(0.5, 2, (2, count))


# Two adaptive solvers take different steps, and the errors of some hundred steps add up.
ROWS = {
    "ode-fit": Row(
        "grad", predator_prey, lambda rng: observations(50, rng), "ode_fit", 100 * TOLERANCE
    )
}
