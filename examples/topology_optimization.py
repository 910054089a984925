"""Lay out a little copper on a heated plate, so that the heat reaches a sink on its left edge."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

import autograd as ag
from autograd.scipy import sparse

SHARE = 0.3  # of the plate that copper should cover
# A square element's conductance between its four corners, taken in turn around it.
ELEMENT = np.array([[4, -1, -2, -1], [-1, 4, -1, -2], [-2, -1, 4, -1], [-1, -2, -1, 4]]) / 6


def density(design):
    """Between 0 and 1, and blurred, which rules out checkerboards."""
    x = np.pad(expit(design), 1, mode="edge")
    return (4 * x[1:-1, 1:-1] + x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:]) / 8


def objective(design, rows, columns, free):
    """The mean temperature, and a penalty on the amount of copper."""
    copper = density(design)
    conductivity = 1e-3 + copper**3  # the cube makes grey a poor buy
    K = sparse.coo_array((np.outer(conductivity, ELEMENT).ravel(), (rows, columns))).tocsr()
    temperature = sparse.linalg.spsolve(K[free][:, free], np.full(len(free), 1 / len(free)))
    return np.log(temperature.mean()) + 100 * (copper.mean() - SHARE) ** 2


def problem(size=40):
    """A starting point, the places of the elements' entries, and the nodes outside the sink."""
    node = np.arange((size + 1) ** 2).reshape(size + 1, size + 1)
    corners = np.stack([node[:-1, :-1], node[:-1, 1:], node[1:, 1:], node[1:, :-1]], axis=-1)
    rows, columns = np.repeat(corners, 4, axis=-1).ravel(), np.tile(corners, 4).ravel()
    free = np.setdiff1d(node, node[size // 2 - 2 : size // 2 + 3, 0])
    return np.full((size, size), -1.0), rows, columns, free


if __name__ == "__main__":
    start, *mesh = problem()
    flat = ag.jit(ag.value_and_grad(lambda x: objective(x.reshape(start.shape), *mesh)))
    fit = minimize(flat, start.ravel(), method="L-BFGS-B", jac=True, options={"maxiter": 100})
    for row in density(fit.x.reshape(start.shape)):
        print("".join("##" if cell > 0.5 else "  " for cell in row))
    print(f"the objective fell from {objective(start, *mesh):.2f} to {fit.fun:.2f}")
