"""The formulas of chapter 5, written out by hand, and its claims."""

import itertools
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

import autograd as ag
import nn

RNG = np.random.default_rng(0)
X, T = RNG.normal(size=(5, 2)), RNG.dirichlet(np.ones(3), size=5)

# A loss, its output function y(a), and M = ∂²E_n/∂a² for one example's y.
MATCHED = [
    (nn.squared_error, lambda a: a, lambda y: np.eye(len(y))),
    (nn.binary_cross_entropy, expit, lambda y: np.diag(y * (1 - y))),
    (nn.cross_entropy, partial(softmax, axis=1), lambda y: np.diag(y) - np.outer(y, y)),
]
HIDDEN = [
    (np.tanh, lambda a: np.cosh(a) ** -2),
    (nn.sigmoid, lambda a: expit(a) * expit(-a)),
    (nn.softplus, expit),
    (nn.relu, lambda a: a > 0),
]


def network():
    model = nn.MLP([2, 4, 3])
    for layer in model.layers:
        layer.bias.data = np.linspace(-0.5, 0.3, layer.bias.size)
    return model


def with_ones(z):
    return np.column_stack([z, np.ones(len(z))])


@pytest.mark.parametrize(("h", "slope"), HIDDEN)
@pytest.mark.parametrize(("loss", "output"), [each[:2] for each in MATCHED])
def test_backpropagation(loss, output, h, slope):
    first, second = network().layers
    a_j = first(X)
    z = h(a_j)
    a_k = second(z)
    loss(a_k, T, reduction="sum").backward()

    delta_k = output(a_k.data) - T
    delta_j = slope(a_j.data) * (delta_k @ second.weight.data.T)
    assert_allclose(a_k.grad, delta_k)
    assert_allclose(a_j.grad, delta_j)
    for layer, inputs, delta in (first, X, delta_j), (second, z.data, delta_k):
        assert_allclose(
            np.vstack([layer.weight.grad, layer.bias.grad]), with_ones(inputs).T @ delta
        )


def test_the_hinge_has_indicator_gradients_and_none_from_a_term_at_zero():
    x, labels = np.array([[1.0, 2], [3, 1], [0, 1], [2, 2]]), [0, 1, 2, 0]
    W, model = np.array([[1.0, 0, 2], [0, 0, -1]]), nn.MLP([2, 3])
    model.layers[0].weight.data = W
    nn.hinge(model(x), labels, reduction="sum").backward()

    expected, terms = np.zeros((2, 3)), []
    for (x_n, y), j in itertools.product(zip(x, labels), range(3)):
        if j != y:
            terms.append(x_n @ W[:, j] - x_n @ W[:, y] + 1)
            expected[:, j] += (terms[-1] > 0) * x_n
            expected[:, y] -= (terms[-1] > 0) * x_n
    assert set(np.sign(terms)) == {-1, 0, 1}
    assert_array_equal(model.layers[0].weight.grad, expected)


@ag.no_grad()
def test_the_jacobian_of_each_example():
    model = network()
    W1, b1, W2, _ = (w.data for w in model.parameters())
    J = np.einsum("ij,nj,jk->nki", W1, np.cosh(X @ W1 + b1) ** -2, W2)
    assert_allclose(nn.input_jacobian(model, X), J)


@pytest.mark.parametrize(("loss", "output", "curvature"), MATCHED)
@ag.no_grad()
def test_the_blocks_of_a_two_layer_hessian(loss, output, curvature):
    model, E = network(), partial(loss, reduction="sum")
    W1, b1, W2, b2 = (w.data for w in model.parameters())
    z = np.tanh(X @ W1 + b1)
    y, h1, h2 = output(z @ W2 + b2), 1 - z**2, -2 * z * (1 - z**2)
    M, delta, x, z = np.array([curvature(row) for row in y]), y - T, with_ones(X), with_ones(z)

    def blocks(delta):
        """A bias is a weight from a unit fixed at 1. Capitals stand for primed indices."""
        second = np.einsum("nj,nJ,nkK->jkJK", z, z, M)
        first = np.einsum("ni,nI,nj,jJ,jk,nk->ijIJ", x, x, h2, np.eye(4), W2, delta)
        first += np.einsum("ni,nI,nj,nJ,jk,JK,nkK->ijIJ", x, x, h1, h1, W2, W2, M)
        mixed = np.einsum("ni,nj,nk,jJ->ijJk", x, h1, delta, np.eye(4, 5))
        mixed += np.einsum("ni,nj,nJ,jK,nkK->ijJk", x, h1, z, W2, M)
        mixed = mixed.reshape(12, 15)
        return np.block([[first.reshape(12, 12), mixed], [mixed.T, second.reshape(15, 15)]])

    H, outer_product, v = blocks(delta), blocks(0 * delta), np.arange(27.0)
    assert_allclose(nn.hessian(model, X, T, E), H, atol=1e-13)
    assert_allclose(nn.hessian_diagonal(model, X, T, E), np.diag(H))
    assert_allclose(nn.hessian_product(model, X, T, v, E), H @ v)
    assert_allclose(nn.gauss_newton(model, X, T, E), outer_product, atol=1e-13)
    assert_allclose(nn.gauss_newton_product(model, X, T, v, E), outer_product @ v)
    prior = nn.WeightDecay(0.5, biases=True)
    assert_allclose(nn.gauss_newton(model, X, T, E, prior), outer_product + np.eye(27) / 2)


def test_sign_flips_and_permutations_of_hidden_units_leave_the_outputs_alone():
    model, other = network(), network()
    W1, b1, W2, _ = (w.data for w in model.parameters())
    order, signs = [2, 0, 3, 1], np.array([1, -1, -1, 1])
    other.layers[0].weight.data = W1[:, order] * signs
    other.layers[0].bias.data = b1[order] * signs
    assert not np.allclose(other(X).data, model(X).data)
    other.layers[1].weight.data = W2[order] * signs[:, None]
    assert_allclose(other(X).data, model(X).data)


@ag.no_grad()
def test_decay_by_layer_is_consistent_under_rescaled_data():
    a, b, c, d = 3.0, -1.0, 0.5, 2.0  # x → ax + b and t → ct + d

    def ratio(decay, rescaled_decay, seed):
        model, other = nn.MLP([2, 4, 3], seed=seed), nn.MLP([2, 4, 3])
        W1, b1, W2, b2 = (w.data for w in model.parameters())
        for w, new in zip(other.parameters(), [W1 / a, b1 - b / a * W1.sum(0), c * W2, c * b2 + d]):
            w.data = new
        E = nn.squared_error(model(X), T) + decay(model, X)
        return (nn.squared_error(other(a * X + b), c * T + d) + rescaled_decay(other, X)) / E

    # The error is multiplied by c² at all weights, so the minima correspond.
    by_layer = nn.WeightDecay([0.1, 0.2]), nn.WeightDecay([0.1 * (a * c) ** 2, 0.2])
    assert_allclose([ratio(*by_layer, seed) for seed in range(3)], c**2)
    for strength in (0.1, 0.1 * (a * c) ** 2):
        single = nn.WeightDecay(0.1), nn.WeightDecay(strength)
        assert not np.allclose([ratio(*single, seed) for seed in range(3)], c**2, rtol=0.01)


@ag.no_grad()
def test_small_input_noise_adds_the_tikhonov_penalty():
    model, sigma = network(), 1e-3
    nodes, weights = np.polynomial.hermite_e.hermegauss(5)  # the expectation, by quadrature
    expected_loss = sum(
        p * q * nn.squared_error(model(X + sigma * np.array([u, v])), model(X))
        for (u, p), (v, q) in itertools.product(zip(nodes, weights / weights.sum()), repeat=2)
    )
    assert_allclose(expected_loss, nn.Tikhonov(sigma**2)(model, X), rtol=1e-5)


@ag.no_grad()
def test_small_random_transformations_add_the_tangent_penalty():
    model, sigma = nn.MLP([20, 4, 3]), 1e-5
    images, turn = np.random.default_rng(1).random((3, 20)), partial(nn.rotate, shape=(4, 5))
    losses = [nn.squared_error(model(turn(images, xi)), model(images)) for xi in (sigma, -sigma)]
    penalty = nn.TangentProp(sigma**2, nn.tangents_of(turn))(model, images)
    assert_allclose(np.mean(losses), penalty, rtol=1e-4)
