import subprocess
import sys

import numpy as np
import pytest
from scipy import integrate, optimize, stats
from scipy.spatial import distance
from scipy.special import logsumexp
from sklearn import preprocessing
from sklearn.metrics import pairwise

import autograd as ag

X, U = np.random.default_rng(0).uniform(0.2, 0.9, (2, 6))
PRIOR = stats.gamma(2.0, scale=3.0)
FUNCTIONS = {
    "rosen": optimize.rosen,
    "cosine": lambda x: distance.cosine(x, U),
    "entropy": lambda x: stats.entropy(x, U),
    "skew": stats.skew,
    "simpson": integrate.simpson,
    "imported by name": lambda x: logsumexp(x, b=U),
    "distribution": lambda x: stats.norm.logpdf(U, x[0], x[1]),
    "frozen before": lambda x: PRIOR.logpdf(x),
    "frozen meanwhile": lambda x: stats.norm(x[0], x[1]).cdf(U),
    "r_": lambda x: np.r_[x, 1.0] ** 2,
    "rbf_kernel": lambda x: pairwise.rbf_kernel(x.reshape(3, 2), U.reshape(3, 2)),
    "normalize": lambda x: preprocessing.normalize(x.reshape(3, 2)),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_matches_central_differences(name):
    def loss(x):
        return np.sum(np.sin(FUNCTIONS[name](x)))

    differences = [(loss(X + h) - loss(X - h)) / 2e-7 for h in np.eye(6) * 1e-7]
    np.testing.assert_allclose(ag.grad(ag.passthrough(loss))(X), differences, rtol=1e-5, atol=1e-7)


def test_a_method_that_was_looked_up_before():
    assert ag.grad(ag.passthrough(stats.norm.logpdf))(2.0) == -2


def test_plain_distributions_are_scipys():
    assert type(ag.passthrough(lambda: stats.gamma(2.0))()) is type(PRIOR)


def test_compiled_code_gets_the_originals():
    rng = np.random.default_rng(0)
    with pytest.raises(ag.ConversionError):
        ag.passthrough(rng.multivariate_normal)(ag.Value([0.0, 0.0]), np.eye(2))


def test_the_error_names_passthrough_only_in_a_library():
    with pytest.raises(ag.ConversionError, match=r"ag\.passthrough"):
        distance.cosine(ag.Value(X), U)
    with pytest.raises(ag.ConversionError) as caught:
        np.asarray(ag.Value(X))
    assert "in a library" not in str(caught.value)


def test_scipy_is_imported_only_by_others():
    script = """
import sys, autograd as ag
ag.passthrough(len)([])
assert "scipy" not in sys.modules
def f(x):
    from scipy.special import logsumexp
    return logsumexp([x, x], b=[1, 2])
assert abs(ag.grad(ag.passthrough(f))(0.0) - 1) < 1e-12
assert "scipy.stats" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
