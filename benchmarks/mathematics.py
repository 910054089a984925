"""The functions that are differentiated, written once over an array namespace."""

import itertools
import math

import numpy as np
import scipy.special

FLAT_SIZES = (12, 16, 3)  # the network whose weights come as one vector


def weight_shapes(sizes):
    return [shape for m, n in itertools.pairwise(sizes) for shape in [(m, n), (n,)]]


class Mathematics:
    """A library overrides the building blocks where it has a faster ordinary form."""

    special = scipy.special

    def __init__(self, xp):
        self.xp = xp

    def affine(self, x, weight, bias):
        return x @ weight + bias

    def cross_entropy(self, a, one_hot):
        xp = self.xp
        shifted = a - xp.max(a, axis=1, keepdims=True)
        log_y = shifted - xp.log(xp.sum(xp.exp(shifted), axis=1, keepdims=True))
        return -xp.sum(one_hot * log_y) / len(one_hot)

    def iterate(self, step, state, times):
        for _ in range(times):
            state = step(*state)
        return state

    def constant(self, array):
        return array

    def scan(self, step, state, items):
        results = []
        for item in items:
            state, result = step(state, item)
            results.append(result)
        return state, self.xp.stack(results)

    def fold(self, step, weights, state, items):
        for item in items:
            state = step(self, weights, state, item)
        return state

    def assign(self, x, index, new):
        x[index] = new
        return x

    def tanh(self, a):
        return self.xp.tanh(a)

    def relu(self, a):
        return self.xp.maximum(a, 0)

    def sigmoid(self, a):
        return 1 / (1 + self.xp.exp(-a))

    def softplus(self, a):
        return self.xp.logaddexp(a, 0)

    def logsumexp(self, x, axis):
        peak = self.xp.max(x, axis=axis, keepdims=True)
        return self.xp.log(self.xp.exp(x - peak).sum(axis)) + peak.squeeze(axis)

    def squared_error(self, a, t):
        return ((a - t) ** 2).sum() / (2 * len(t))

    def binary_cross_entropy(self, a, t):
        return (self.softplus(a) - t * a).sum() / len(t)

    def hinge(self, a, one_hot):
        margins = a - (a * one_hot).sum(1)[:, None] + 1
        return (self.relu(margins) * (1 - one_hot)).sum() / len(one_hot)

    def convolve(self, x, kernels, biases):
        fields = np.lib.stride_tricks.sliding_window_view(x, kernels.shape[2:], (2, 3))
        return np.einsum("nchwij,kcij->nkhw", fields, kernels) + biases[:, None, None]

    def max_pool(self, x):
        n, c, h, w = x.shape
        return x.reshape(n, c, h // 2, 2, w // 2, 2).max((3, 5))

    def sort(self, x):
        return self.xp.sort(x)

    def median(self, x):
        return self.xp.median(x, axis=-1)

    def repeat(self, x, times):
        return self.xp.repeat(x, times, -1)

    def pad(self, x, width):
        return self.xp.pad(x, width, "reflect")

    def correlate(self, x, kernel):
        return self.xp.correlate(x, kernel)

    def copy(self, x):
        return x.copy()

    def outputs(self, weights, X):
        W1, b1, W2, b2 = weights
        return self.affine(self.xp.tanh(self.affine(X, W1, b1)), W2, b2)

    def loss(self, weights, X, T):
        return self.cross_entropy(self.outputs(weights, X), T)

    def flat_outputs(self, vector, X):
        weights, start = [], 0
        for shape in weight_shapes(FLAT_SIZES):
            end = start + math.prod(shape)
            weights.append(vector[start:end].reshape(shape))
            start = end
        return self.outputs(weights, X)

    def flat_loss(self, vector, X, T):
        return self.cross_entropy(self.flat_outputs(vector, X), T)

    def example_error(self, vector, x, t):
        return 0.5 * self.xp.sum((self.flat_outputs(vector, x) - t) ** 2)

    def rosenbrock(self, x):
        return self.xp.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    def oscillator(self, x):
        """1,000 scalar operations, of the kinds that micrograd has."""
        speed = 0 * x
        for _ in range(166):
            speed = speed + x * x * x * -0.01
            x = x + speed * 0.01
        return x

    def pendulum(self, angle):
        def euler_step(angle, speed):
            return angle + 0.01 * speed, speed - 0.01 * 9.81 * self.xp.sin(angle)

        return self.iterate(euler_step, (angle, 0 * angle), 200)[0]
