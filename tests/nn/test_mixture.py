import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import multivariate_normal

import autograd as ag
import nn

RNG = np.random.default_rng(0)
A, T = RNG.normal(size=(4, 12)), RNG.normal(size=(4, 2))  # three components, in two dimensions
PI, SIGMA, MU = softmax(A[:, :3], axis=1), np.exp(A[:, 3:6]), A[:, 6:].reshape(4, 3, 2)
JOINT = PI * [
    [multivariate_normal.pdf(T[n], MU[n, k], SIGMA[n, k] ** 2) for k in range(3)] for n in range(4)
]
EACH = -np.log(JOINT.sum(axis=1))
eager_and_compiled = pytest.mark.parametrize("wrap", [lambda f: f, ag.jit], ids=["eager", "jit"])


def test_the_loss_is_that_of_the_mixture_in_the_outputs():
    for found, expected in zip(nn.mixture_parameters(A, 3), (PI, SIGMA, MU)):
        assert_allclose(found, expected)
    assert_allclose(nn.mixture_nll(A, T, 3, "none"), EACH)
    assert_allclose(nn.mixture_nll(A.tolist(), T.tolist(), 3, "sum"), EACH.sum())
    assert_allclose(nn.mixture_nll(A.reshape(2, 2, 12), T.reshape(2, 2, 2), 3), EACH.mean())
    assert nn.mixture_nll(A.astype(np.float32), T, 3).dtype == np.float32
    assert nn.mixture_nll(A, T[:, 0], 4) == nn.mixture_nll(A, T[:, :1], 4)


def test_the_gradient_is_the_books():
    gamma, z = JOINT / JOINT.sum(axis=1, keepdims=True), (MU - T[:, None]) / SIGMA[..., None]
    by_means = ((gamma / SIGMA)[..., None] * z).reshape(4, 6)
    expected = np.hstack([PI - gamma, gamma * (2 - np.sum(z**2, axis=2)), by_means])
    assert_allclose(ag.grad(nn.mixture_nll)(A, T, 3, "sum"), expected)


@eager_and_compiled
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("log_sigma", [-20, -60, -400, -1000])
def test_a_far_target_and_a_collapsed_component_stay_finite(wrap, dtype, log_sigma):
    a = np.array([[0, 0, 0, log_sigma, 0, 0]], dtype)
    with np.errstate(all="ignore"):
        value, slope = wrap(ag.value_and_grad(lambda a: nn.mixture_nll(a, [100], 2)))(a)
    assert_allclose(value, 5000 + np.log(2) + np.log(2 * np.pi) / 2, rtol=1e-6)
    assert_allclose(slope, [[-0.5, 0.5, -9999, 0, -100, 0]], rtol=1e-6)


@eager_and_compiled
def test_a_weight_of_zero_drops_an_example(wrap):
    a, t, w = A.copy(), T.copy(), np.array([0.0, 1, 0, 3])
    a[0], t[2] = np.nan, np.nan
    step = wrap(ag.value_and_grad(lambda a, t, w: nn.mixture_nll(a, t, 3, weights=w)))
    value, slope = step(a, t, w)
    assert_allclose(value, np.average(EACH, weights=w))
    assert_allclose(slope, ag.grad(nn.mixture_nll)(A, T, 3, "sum") * w[:, None] / 4)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((A, T, 5), r"5 × \(D \+ 2\) outputs"),
        ((A, T, 6), r"6 × \(D \+ 2\) outputs"),
        ((A, T, 4), r"targets of shape \(4, 1\)"),
        ((A, T[:1], 3), r"targets of shape \(4, 2\)"),
        ((A, T, 0), "components must be at least 1"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        nn.mixture_nll(*arguments)
