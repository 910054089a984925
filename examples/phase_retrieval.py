"""Recover the phase of a wavefront from images of a star, which record only its intensity."""

import numpy as np
from scipy.optimize import minimize

import autograd as ag


def amplitudes(phase, pupils):
    """The modulus of the field on the detector, behind each of the known complex pupils."""
    return np.abs(np.fft.fft2(pupils * np.exp(1j * phase), norm="ortho"))


def objective(phase, pupils, measured):
    return np.sum((amplitudes(phase, pupils) - measured) ** 2)


def problem(size=64):
    """A flat wavefront to start from, and the data: coma and astigmatism, at three foci."""
    y, x = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    r2 = x**2 + y**2
    pupils = np.exp(-2 * r2 + 1j * np.multiply.outer([-8, 0, 8], r2))
    return np.zeros((size, size)), pupils, amplitudes((3 * r2 - 2) * x / 4 + x * y, pupils)


if __name__ == "__main__":
    start, *data = problem()
    misfit = ag.jit(ag.value_and_grad(lambda x: objective(x.reshape(start.shape), *data)))
    fit = minimize(misfit, start.ravel(), method="L-BFGS-B", jac=True)
    print(f"misfit: {objective(start, *data):.3g} at first, {fit.fun:.3g} after {fit.nit} steps")
