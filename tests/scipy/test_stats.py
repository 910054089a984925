import pickle

import numpy as np
import pytest
import scipy.stats
from hypothesis import strategies as st

import autograd as ag
from autograd.ops.replacements import REPLACEMENTS
from autograd.scipy import stats
from autograd.testing.strategies import POSITIVE, REAL, Domain, Form
from autograd.util.trees import replaced
from tests.ops.entries import Entry, checks_of

UNIT, COUNT = Domain(0.15, 0.85), Domain(0, 5, int)
# The domains of the point and of the shapes.
DOMAINS = {
    **dict.fromkeys(["norm", "cauchy", "laplace", "logistic"], (REAL,)),
    **dict.fromkeys(["gamma", "chi2", "lognorm", "weibull_min"], (Domain(0.5, 2), POSITIVE)),
    "t": (REAL, POSITIVE),
    "beta": (UNIT, POSITIVE, POSITIVE),
    "expon": (POSITIVE,),
    "uniform": (UNIT,),
    "poisson": (COUNT, POSITIVE),
    "bernoulli": (Domain(0, 2, int), UNIT),
    "binom": (COUNT, Domain(5, 9, int), UNIT),
    "nbinom": (COUNT, POSITIVE, UNIT),
}


def methods(name):
    density = "pmf" if DOMAINS[name][0].kind is int else "pdf"
    return [prefix + method for prefix in ("", "log") for method in (density, "cdf", "sf")]


def entry(name, call, *domains, shapes):
    def reference(*args):  # SciPy subtracts loc in the precision of its arguments
        return call(getattr(scipy.stats, name), *[np.asarray(x, float) for x in args])

    def ours(*args):
        return call(getattr(stats, name), *[x * np.float64(1) for x in args])

    forms = st.just(Form(shapes))
    return Entry(ours, *domains, reference=reference, name=f"stats.{name}", forms=forms, examples=1)


def univariate(name):
    domains, log_density = DOMAINS[name], methods(name)[3]
    if name in ("norm", "expon", "uniform", "lognorm"):  # all share the code for loc and scale
        domains += Domain(-0.1, 0.1), Domain(1, 1.2)

    def call(distribution, *args):
        return np.stack([getattr(distribution, method)(*args) for method in (log_density, "sf")])

    return entry(name, call, *domains, shapes=[(2,)] + [()] * (len(domains) - 1))


def normal(d, x, mean, root):
    cov = root @ root.T + np.eye(2)
    return d.logpdf(x, mean, cov) + d(mean, cov).pdf(x) + d.entropy(mean, cov)


def dirichlet(d, x, alpha):
    return d.logpdf(x, alpha) + d(alpha).pdf(x)


ENTRIES = [
    *map(univariate, DOMAINS),
    entry("multivariate_normal", normal, REAL, REAL, REAL, shapes=[(3, 2), (2,), (2, 2)]),
    entry("dirichlet", dirichlet, Domain(0.1, 0.4), POSITIVE, shapes=[(2, 2), (3,)]),
]

test_entry = checks_of(ENTRIES)


@pytest.mark.parametrize("name", DOMAINS)
def test_two_derivatives_of_the_tails_that_the_entries_leave_out(name):
    point, *domains = DOMAINS[name]
    shapes = [6 if domain.kind is int else 0.45 if domain is UNIT else 1.7 for domain in domains]
    # Points on both sides of the median, where the logarithms change their formulas.
    if point.kind is int:
        args = [np.array([0] if name == "bernoulli" else [1, 4]), *shapes]
    else:
        x = [0.2, 0.9] if point is UNIT else [-0.7, 2.6] if point is REAL else [0.3, 2.6]
        args = [np.array(x), *shapes, 0.05, 1.1]
    free = [at for at, arg in enumerate(args) if np.asarray(arg).dtype.kind == "f"]

    def tails(moves, module=stats):
        moved = replaced(args, free, [args[at] + moves[n] for n, at in enumerate(free)])
        methods = [getattr(getattr(module, name), key) for key in ("cdf", "logcdf", "logsf")]
        return np.stack([method(*moved) for method in methods])

    def total(moves):
        return np.sum(tails(moves) * [[1], [2], [3]])

    def differences(f):
        return np.stack([(f(h) - f(-h)) / 2e-5 for h in 1e-5 * np.eye(len(free))], axis=-1)

    zero = np.zeros(len(free))
    slopes = differences(lambda moves: tails(moves, scipy.stats))
    np.testing.assert_allclose(ag.jacobian(tails)(zero), slopes, rtol=1e-6, atol=1e-8)
    curvatures = differences(ag.grad(total))
    np.testing.assert_allclose(ag.hessian(total)(zero), curvatures, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("name", DOMAINS)
def test_edges_tails_and_invalid_parameters_give_what_scipy_gives(name):
    x = np.array([-30, -1, 0, 1e-9, 0.5, 1, 2, 6, 30, np.nan])[:, None]
    shapes = [[6, 0, -1, 2.5] if d.kind is int else [0.3, 1, -1, 2] for d in DOMAINS[name][1:]]
    keywords = {} if "pmf" in methods(name) else {"scale": np.array([2.0, -1, 0])[:, None, None]}
    for method in methods(name):
        with np.errstate(all="ignore"):
            expected = getattr(getattr(scipy.stats, name), method)(x, *shapes, **keywords)
            found = getattr(getattr(stats, name)(*shapes, **keywords), method)(ag.Value(x))
        if method in ("logcdf", "logsf") and "pmf" in methods(name):
            # SciPy's logarithms of discrete tails lose the digits near 0, and miss invalid shapes.
            found = np.exp(found)
            expected = getattr(getattr(scipy.stats, name), method[3:])(x, *shapes)
        np.testing.assert_allclose(found.data, expected, rtol=1e-12, err_msg=method)


@pytest.mark.parametrize("name", [name for name in DOMAINS if DOMAINS[name][0] is not REAL])
def test_the_gradient_is_zero_outside_the_support(name):
    shapes = [5 if domain.kind is int else 0.5 for domain in DOMAINS[name][1:]]
    for method in methods(name):

        def f(last, method=method):  # the last shape, or else loc
            return getattr(getattr(stats, name), method)([-1, np.inf], *shapes[:-1], last).sum()

        assert ag.grad(f)(0.5) == ag.grad(ag.grad(f))(0.5) == 0


def test_infinite_bounds_and_ends_without_density_leak_no_nan():
    def f(s):
        return stats.norm.cdf(np.inf, 0, s) + stats.gamma.pdf(0.0, s, scale=s)

    assert ag.grad(f)(2.0) == ag.jit(ag.grad(f))(2.0) == 0


def test_an_invalid_parameter_has_a_nan_gradient_unless_it_is_discarded():
    s = np.array([-1.0, 1.0])
    gradient = ag.grad(lambda s, kept: stats.norm.logpdf(0, 0, s)[kept].sum())
    np.testing.assert_array_equal(gradient(s, [0, 1]), [np.nan, -1])
    np.testing.assert_array_equal(gradient(s, [1]), [0, -1])


def test_t_with_infinite_degrees_of_freedom_is_normal():
    found = ag.value_and_grad(stats.t.logpdf)(2.0, np.inf)
    np.testing.assert_allclose(found, [scipy.stats.norm.logpdf(2), -2], rtol=1e-13)


def test_tails_keep_their_digits():
    np.testing.assert_allclose(ag.grad(stats.norm.logsf)(1e6), -1e6, rtol=1e-11)
    np.testing.assert_allclose(ag.grad(stats.gamma.logcdf)(100.0, 1), np.exp(-100), rtol=1e-13)
    np.testing.assert_allclose(ag.grad(stats.t.logcdf)(-1e20, 3), 3e-20, rtol=1e-13)


@pytest.mark.parametrize(
    ("x", "mean", "cov", "singular"),
    [
        (0.5, None, 2, False),
        ([0.5, 1, 2], 1, 2, False),
        ([[0.5, 1]], [0, 0], [1, 2], False),
        (np.ones((2, 3, 2)), [0, 1], 3, False),
        ([[1, 1], [1, 2]], [0, 0], np.ones((2, 2)), True),
    ],
)
def test_the_forms_of_multivariate_normal(x, mean, cov, singular):
    found = stats.multivariate_normal(mean, cov, singular).logpdf(ag.Value(np.array(x, float)))
    expected = scipy.stats.multivariate_normal.logpdf(x, mean, cov, singular)
    np.testing.assert_allclose(found.data, expected, strict=True)


@pytest.mark.parametrize(
    "function",
    [
        lambda k: stats.poisson.logpmf(k, 2),
        lambda n: stats.binom.cdf(1, n, 0.5),
        lambda x: stats.multivariate_normal.cdf(x),
        lambda cov: stats.multivariate_normal.pdf(0, 0, cov, allow_singular=True),
    ],
)
def test_what_has_no_derivative_raises(function):
    with pytest.raises(ag.UnsupportedError):
        ag.grad(function)(3.0)


def test_the_rest_is_scipys():
    assert REPLACEMENTS["scipy.stats", "norm"] is pickle.loads(pickle.dumps(stats.norm))
    assert stats.norm.ppf == scipy.stats.norm.ppf
    assert stats.skew is scipy.stats.skew
    assert pickle.loads(pickle.dumps(stats.gamma(a=2, scale=3))).mean() == 6
