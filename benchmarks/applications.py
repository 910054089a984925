"""Whole jobs of the kinds that users bring. `m` is a library's `Mathematics`."""

from functools import partial

import numpy as np
from generated import dense
from models import Network
from rows import Row

HIDDEN = 32
TANH = Network("tanh", "squared_error", "none")


def mixture_density(m, weights, X, T):
    a = TANH.outputs(m, weights, X)
    scores, means, log_scales = a[:, :3], a[:, 3:6], a[:, 6:]
    terms = scores - log_scales - ((T[:, :1] - means) * m.xp.exp(-log_scales)) ** 2 / 2
    return (m.logsumexp(scores, 1) - m.logsumexp(terms, 1)).mean()


def poisson(m, weights, X, T):
    """The mean squared residual of ∇²u - u = t."""

    def curvature(axis):
        along = m.constant(np.tile(np.eye(2)[axis], (len(X), 1)))
        return m.jvp(lambda X: m.jvp(partial(TANH.outputs, m, weights), X, along), X, along)

    return ((curvature(0) + curvature(1) - TANH.outputs(m, weights, X) - T) ** 2).mean()


def leapfrog(m, w, momentum, X):
    """One trajectory of Hamiltonian Monte Carlo for logistic regression."""

    def step(w, momentum):
        force = m.jacobian(lambda w: m.softplus(X @ w).sum() + w @ w / 2, w)
        momentum = momentum - 0.01 * force
        return w + 0.01 * momentum, momentum

    return m.iterate(step, (w, momentum), 20)[0]


def gated_step(m, weights, h, x):
    Wz, Uz, bz, Wr, Ur, br, Wh, Uh, bh = weights
    z, r = m.sigmoid(m.affine(x, Wz, bz) + h @ Uz), m.sigmoid(m.affine(x, Wr, br) + h @ Ur)
    return (1 - z) * h + z * m.tanh(m.affine(x, Wh, bh) + (r * h) @ Uh)


def gated_recurrent(m, weights, sequence):
    start = m.constant(np.zeros((sequence.shape[1], HIDDEN)))
    return (m.fold(gated_step, weights, start, sequence) ** 2).mean()


def sequences(length, rng):
    shapes = [(2, HIDDEN), (HIDDEN, HIDDEN), (HIDDEN,)] * 3
    return [rng.normal(0, 0.1, shape) for shape in shapes], rng.normal(size=(length, 32, 2))


def phase_retrieval(m, phase, pupils, measured):
    field = m.xp.fft.fft2(pupils * m.xp.exp(1j * phase), norm="ortho")
    return ((abs(field) - measured) ** 2).sum()


def wavefront(side, rng):
    pupils = np.exp(2j * np.pi * rng.uniform(size=(3, side, side)))
    return rng.normal(size=(side, side)), pupils, rng.rayleigh(size=pupils.shape)


ROWS = {
    "mixture-density": Row("grad", mixture_density, partial(dense, 1000, (1, 20, 9), np.float64)),
    "poisson": Row("grad", poisson, partial(dense, 1024, (2, 32, 32, 1), np.float64)),
    "leapfrog": Row(
        "call", leapfrog, lambda rng: [*rng.normal(size=(2, 10)), rng.normal(size=(500, 10))]
    ),
    "gru-200": Row("grad", gated_recurrent, partial(sequences, 200)),
    "phase-retrieval": Row("grad", phase_retrieval, partial(wavefront, 64), "phase_retrieval"),
}
