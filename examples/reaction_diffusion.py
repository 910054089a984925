"""Solve a stiff system of 2,000 states with SciPy, given a sparse Jacobian that nobody wrote."""

import numpy as np
from scipy.integrate import solve_ivp

import autograd as ag


def brusselator(t, state):
    """Two species that react and diffuse on a ring."""
    u, v = both = state.reshape(2, -1)
    spread = (np.roll(both, 1, axis=1) - 2 * both + np.roll(both, -1, axis=1)) * len(u) ** 2 / 50
    return (np.stack([1 + u * u * v - 4 * u, 3 * u - u * u * v]) + spread).ravel()


jacobian = ag.jit(ag.sparse_jacobian(brusselator, argnums=1))


def start(cells=1000):
    return np.concatenate([1 + np.sin(2 * np.pi * np.arange(cells) / cells), np.full(cells, 3.0)])


def solve(state):
    return solve_ivp(brusselator, (0, 10), state, method="BDF", jac=jacobian, rtol=1e-6)


if __name__ == "__main__":
    solution = solve(start())
    print(f"{len(solution.t)} steps, {solution.njev} Jacobians")
    print("mean concentrations:", solution.y[:, -1].reshape(2, -1).mean(axis=1).round(2))
