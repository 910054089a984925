from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax
from scipy.stats import multivariate_normal

import autograd as ag
import nn
from nn.analysis import laplace

RNG = np.random.default_rng(0)
X, NEW, T = RNG.normal(size=(30, 2)), 2 * RNG.normal(size=(5, 2)), RNG.normal(size=(30, 3))
T[:, :2] += X
PHI, NEW_PHI = (np.column_stack([x, np.ones(len(x))]) for x in (X, NEW))
ALPHA, BETA = 0.7, 2.5
COVARIANCE = np.linalg.inv(ALPHA * np.eye(3) + BETA * PHI.T @ PHI)
MEAN = BETA * COVARIANCE @ PHI.T @ T
close = partial(assert_allclose, rtol=1e-10, atol=1e-12)
regression = partial(nn.Laplace, loss=nn.squared_error, alpha=ALPHA, beta=BETA)
untrained = pytest.mark.filterwarnings("ignore:The weights are not the most probable")


def linear(w, **settings):
    layer = nn.Linear(2, w.shape[1], **settings)
    layer.weight.data, layer.bias.data = w[:2], w[2]
    return layer


def marginal(phi, t):
    covariance = np.eye(len(t)) / BETA + phi @ phi.T / ALPHA
    return np.sum(multivariate_normal.logpdf(t.T, cov=covariance))


@pytest.mark.parametrize("hessian", ["gauss_newton", "exact"])
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("K", [1, 3])
def test_a_linear_model_has_the_closed_form(K, hessian, monkeypatch):
    monkeypatch.setattr(laplace, "BLOCK_ENTRIES", 30)
    m, t = MEAN[:, :K], T[:, :K]
    posterior = regression(linear(m), X, t.squeeze(), hessian=hessian)
    close(posterior.log_evidence, marginal(PHI, t))
    close(posterior.covariance, np.kron(COVARIANCE, np.eye(K)))
    mean, variance = posterior.predict(NEW)
    close(mean, NEW_PHI @ m)
    close(variance, np.outer(1 / BETA + np.diag(NEW_PHI @ COVARIANCE @ NEW_PHI.T), np.ones(K)))
    eigenvalues = np.linalg.eigvalsh(BETA * PHI.T @ PHI)
    gamma = K * np.sum(eigenvalues / (ALPHA + eigenvalues))
    expected = gamma / np.sum(m**2), (t.size - gamma) / np.sum((PHI @ m - t) ** 2)
    close(posterior.reestimate(), expected)


def logistic_mode(labels, K):
    """The most probable weights of softmax regression, their precision and the log evidence."""

    def error(w):
        log_y = log_softmax(PHI @ w.reshape(3, K), axis=1)
        slope = PHI.T @ (np.exp(log_y) - np.eye(K)[labels])
        return ALPHA / 2 * w @ w - log_y[range(30), labels].sum(), slope.ravel() + ALPHA * w

    found = minimize(error, np.zeros(3 * K), jac=True)
    w = found.x.reshape(3, K)
    A = ALPHA * np.eye(3 * K)
    for phi, y in zip(PHI, softmax(PHI @ w, axis=1)):
        A += np.kron(np.outer(phi, phi), np.diag(y) - np.outer(y, y))
    return w, A, -found.fun - np.linalg.slogdet(A / ALPHA)[1] / 2


def test_two_classes_have_the_books_formulas_with_one_output_or_two():
    labels = (T[:, 0] > 0).astype(int)
    w, _, evidence = logistic_mode(labels, 2)
    v, alpha = w[:, 1] - w[:, 0], ALPHA / 2  # the difference of two weights has twice the variance
    y = expit(PHI @ v)
    S = np.linalg.inv(alpha * np.eye(3) + PHI.T * y * (1 - y) @ PHI)
    expected = expit(NEW_PHI @ v / np.sqrt(1 + np.pi / 8 * np.diag(NEW_PHI @ S @ NEW_PHI.T)))
    one = nn.Laplace(linear(v[:, None]), X, labels, nn.binary_cross_entropy, alpha)
    two = nn.Laplace(linear(w), X, labels, nn.cross_entropy, ALPHA)
    close([one.log_evidence, two.log_evidence], evidence)
    close(one.predict(NEW), expected[:, None])
    close(two.predict(NEW), np.column_stack([1 - expected, expected]))
    close(one.reestimate(), ((3 - alpha * np.trace(S)) / (v @ v), 1))


def test_three_classes_are_near_the_average_over_the_posterior():
    labels = T.argmax(axis=1)
    w, A, evidence = logistic_mode(labels, 3)
    posterior = nn.Laplace(linear(w), X, labels, nn.cross_entropy, ALPHA)
    close(posterior.log_evidence, evidence)
    close(posterior.covariance, np.linalg.inv(A))
    draws = np.random.default_rng(1).multivariate_normal(w.ravel(), np.linalg.inv(A), 50_000)
    average = softmax(NEW_PHI @ draws.reshape(-1, 3, 3), axis=-1).mean(axis=0)
    found = posterior.predict(NEW)
    assert np.abs(found - average).max() < np.abs(softmax(NEW_PHI @ w, 1) - average).max() / 2
    for phi, row in zip(NEW_PHI, found):
        pairs = np.array([[np.kron(phi, j - k) for j in np.eye(3)] for k in np.eye(3)])
        variances = np.einsum("kju,uv,kjv->kj", pairs, np.linalg.inv(A), pairs)
        y = 1 / np.exp(pairs @ w.ravel() / np.sqrt(1 + np.pi / 8 * variances)).sum(axis=1)
        close(row, y / y.sum())


@untrained
def test_a_network_uses_the_hessian_that_is_asked_for():
    model, summed = nn.MLP([2, 3, 3], seed=0), partial(nn.squared_error, reduction="sum")
    for name, matrix in ("gauss_newton", nn.gauss_newton), ("exact", nn.hessian):
        with ag.no_grad():
            A = 500 * np.eye(21) + BETA * matrix(model, X, T, summed)
        found = regression(model, X, T, loss=summed, alpha=500, hessian=name)
        close(found.covariance, np.linalg.inv(A))
    with pytest.raises(ValueError, match="not positive definite"):
        regression(model, X, T, hessian="exact")


def test_frozen_and_absent_weights_are_left_out():
    first, mask = nn.Linear(2, 3, seed=0), np.array([[1], [0], [1]])
    first.weight, first.bias = ag.stop_gradient(first.weight), ag.stop_gradient(first.bias)
    phi = np.column_stack([np.tanh(X @ first.weight.data)[:, [0, 2]], np.ones(30)])
    m = np.linalg.solve(ALPHA / BETA * np.eye(3) + phi.T @ phi, phi.T @ T[:, 0])
    last = nn.Linear(3, 1, mask=mask)
    last.weight.data, last.bias.data = [[m[0]], [5], [m[1]]], m[2:]
    model = nn.Sequential(first, np.tanh, last)
    for same in model, ag.tree_map(lambda x: x.data, model):
        posterior = regression(same, X, T[:, 0])
        close(posterior.mean, m)
        close(posterior.log_evidence, marginal(phi, T[:, :1]))


@untrained
def test_buffers_are_constants_and_training_is_off():
    norm = nn.BatchNorm(2, epsilon=0)
    norm.mean[...], norm.variance[...] = 1, 4
    model = nn.Sequential(norm, nn.Dropout())
    with nn.training(model):
        posterior = regression(model, X, T[:, :2])
    phi = ((X - 1) / 2)[..., None] * np.eye(2)
    phi = np.concatenate([phi, np.tile(np.eye(2), (30, 1, 1))], axis=2).reshape(60, 4)
    close(posterior.covariance, np.linalg.inv(ALPHA * np.eye(4) + BETA * phi.T @ phi))
    close(norm.mean.data, 1)


@untrained
def test_a_masked_weight_that_another_layer_uses_is_free():
    masked, dense = nn.Linear(2, 2, bias=False, mask=np.eye(2)), nn.Linear(2, 2, bias=False)
    dense.weight = masked.weight
    assert regression(nn.Sequential(masked, dense), X, X).mean.shape == (4,)


def test_inputs_as_users_bring_them():
    class Keyed(nn.Module):
        def __init__(self):
            self.layer = linear(MEAN)

        def __call__(self, parts):
            return self.layer(np.column_stack([parts[0], X[parts[1], 1]]))

    ids, expected = np.arange(30), regression(linear(MEAN), X, T)
    for model, inputs in [
        (Keyed(), (X[:, 0], ids)),
        (Keyed(), {0: X[:, 0].tolist(), 1: pd.Series(ids)}),
        (linear(MEAN), pd.DataFrame(X)),
    ]:
        posterior = regression(model, inputs, T.tolist(), loss=nn.gaussian_nll)
        close(posterior.log_evidence, expected.log_evidence)
        close(posterior.predict(inputs), expected.predict(X))
    close(regression(linear(MEAN, dtype=np.float32), X, T).covariance, expected.covariance)


def test_a_frame_in_another_order_raises():
    frame = pd.DataFrame(X, columns=["u", "v"])
    with pytest.raises(ValueError, match="in another order"):
        regression(linear(MEAN), frame, T).predict(frame[["v", "u"]])
    fitted = linear(MEAN)
    nn.fit(fitted, frame, T, loss=nn.squared_error, epochs=1, progress=False)
    with pytest.raises(ValueError, match="in another order"):
        regression(fitted, frame[["v", "u"]], T)
    with pytest.raises(ValueError, match="different orders"):
        regression(linear(MEAN), frame, pd.DataFrame(T)[::-1])


def test_later_training_leaves_the_posterior_as_it_was():
    model = linear(MEAN)
    posterior = regression(model, X, T)
    before = posterior.predict(NEW)
    model.weight.data[:] = 0
    close(posterior.predict(NEW), before)


def test_weights_far_from_the_mode_warn():
    with pytest.warns(UserWarning, match="biases=True") as caught:
        regression(linear(MEAN + 1), X, T)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"loss": nn.hinge}, "knows the likelihoods"),
        ({"loss": lambda y, t: nn.squared_error(y, t)}, "knows the likelihoods"),
        ({"loss": partial(nn.gaussian_nll, precision=2)}, "knows the likelihoods"),
        ({"loss": nn.cross_entropy}, "beta must be 1"),
        ({"alpha": 0}, "must be positive"),
        ({"beta": -1}, "beta must lie"),
        ({"hessian": "diagonal"}, "hessian must be"),
        ({"t": T * np.nan}, "NaN"),
        ({"t": T[:5]}, "one target"),
        ({"X": X[:, [0, 0]] * 1e6}, "near singular"),
        ({"model": nn.Sequential(linear(MEAN), lambda a: a + ag.generator().random())}, "noise"),
        ({"model": np.tanh}, "takes an nn.Module"),
        ({"model": nn.Linear(200, 100)}, "has 20,100"),
    ],
)
def test_what_it_cannot_do_raises(change, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        regression(**{"model": linear(MEAN), "X": X, "t": T} | change)


def test_reestimates_that_are_no_precisions_raise():
    with pytest.raises(ValueError, match="no precisions"):
        regression(linear(0 * MEAN), X, 0 * T).reestimate()
