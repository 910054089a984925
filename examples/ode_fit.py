"""Recover the rates of a predator-prey system by differentiating through `solve_ivp`."""

import numpy as np
from scipy.optimize import minimize

import autograd as ag
from autograd.scipy.integrate import solve_ivp


def growth(t, state, rates):
    prey, predators = state
    return [prey * (rates[0] - rates[1] * predators), predators * (rates[2] * prey - rates[3])]


def populations(rates, times):
    span, start = (0, times[-1]), [1.0, 0.5]
    return solve_ivp(growth, span, start, t_eval=times, args=(rates,), rtol=1e-8, atol=1e-8).y


def objective(rates, times, observed):
    return np.mean((populations(rates, times) - observed) ** 2)


def problem(size=50):
    """A starting point and the data."""
    times = np.arange(size) / 5
    return np.ones(4), times, populations(np.array([1.2, 0.9, 0.7, 1.1]), times)


if __name__ == "__main__":
    start, *data = problem()
    fit = minimize(ag.jit(ag.value_and_grad(objective)), start, tuple(data), "BFGS", jac=True)
    print("rates:", fit.x.round(2))
