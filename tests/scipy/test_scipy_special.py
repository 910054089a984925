from functools import partial

import numpy as np
import pytest
from scipy import integrate, stats
from scipy import special as sp

import autograd as ag
import autograd.scipy
from autograd.ops.dispatch import register_special
from autograd.scipy import special
from autograd.testing.strategies import COMPLEX, POSITIVE, REAL, Domain, reducing
from tests.ops.elementwise.test_ufuncs import check_derivatives
from tests.ops.entries import Entry, checks_of
from tests.ops.shapes.test_rearranging import fixed

register_special()
few, UNIT = partial(Entry, examples=2), Domain(0.15, 0.85)


def ours(name, *domains, wrap=lambda f: f, label="", **options):
    call, reference = wrap(getattr(special, name)), wrap(getattr(sp, name))
    return few(call, *domains, reference=reference, name=f"special.{name}{label}", **options)


def of_order(function, order):
    return few(function, POSITIVE, call=lambda x: function(order, x))


ENTRIES = [
    *[few(f, REAL) for f in (sp.expm1, sp.erfcx, sp.rgamma, sp.gammasgn, sp.i0e, sp.i1e)],
    *[few(f, POSITIVE) for f in (sp.log1p, sp.y0, sp.y1, sp.k0, sp.k1, sp.k0e, sp.k1e)],
    *[of_order(f, 1.3) for f in (sp.jv, sp.yv, sp.iv, sp.kv, sp.jve, sp.yve, sp.ive, sp.kve)],
    *[of_order(f, 2) for f in (sp.yn, sp.kn)],
    few(sp.erfcinv, UNIT),
    few(sp.wofz, COMPLEX),
    few(sp.wofz, REAL, name="wofz-real"),
    few(sp.erfcx, COMPLEX, name="erfcx-complex"),
    *[few(f, POSITIVE, POSITIVE) for f in (sp.gammainc, sp.gammaincc)],
    *[few(f, POSITIVE, POSITIVE, UNIT) for f in (sp.betainc, sp.betaincc)],
    few(sp.stdtr, POSITIVE, REAL),
    *[ours(f, REAL, forms=fixed((2, 3))) for f in ("softmax", "log_softmax")],
    ours("logsumexp", REAL, forms=reducing(empty=False)),
    ours("logsumexp", REAL, POSITIVE, wrap=lambda f: lambda a, b: f(a, b=b), label="-b"),
    ours("polygamma", POSITIVE, wrap=lambda f: lambda x: f(2, x)),
    ours("multigammaln", Domain(1.5, 4), wrap=lambda f: lambda x: f(x, 3)),
]

test_entry = checks_of(ENTRIES)


@pytest.mark.parametrize(
    ("function", "x", "expected"),
    [
        (sp.erfcx, 1e8, np.array([-1e-16, 2e-24]) / np.sqrt(np.pi)),
        (sp.rgamma, 0.0, [1, 2 * np.euler_gamma]),
        (sp.rgamma, -3.0, [-6]),
        (sp.i1e, 0.0, [0.5]),
        (lambda x: sp.jv(np.uint8(0), x), 0.0, [0, -0.5]),
        (lambda a: sp.gammainc(a, 0.0), 2.0, [0, 0]),
        (lambda t: sp.stdtr(1.0, t), 0.0, [1 / np.pi, 0]),
        # I(a, 1, x) = x ** a
        (lambda a: sp.betainc(a, 1, 1e-9), 20.0, 1e-180 * np.log(1e-9) ** np.array([1, 2])),
        (lambda a: sp.betainc(a, 1, 0.9), 2.0, 0.81 * np.log(0.9) ** np.array([1, 2])),
        (lambda b: sp.betaincc(1, b, 0.5), 500.0, 0.5**500 * np.log(0.5) ** np.array([1, 2])),
        (lambda b: special.logsumexp([0.0, 1.0], b=[1.0, b]), 0.0, [np.e, -(np.e**2)]),
        (lambda a: special.logsumexp([a, 1e3], b=[2.0, 0.0]), 0.0, [1, 0]),
    ],
)
def test_derivatives_in_tails_and_at_limits(function, x, expected):
    check_derivatives(function, x, expected)


@pytest.mark.parametrize(("a", "x"), [(0.01, 0.5), (1, 2), (3, 200), (50, 5), (300, 310)])
def test_the_incomplete_gamma_function_by_its_shape_agrees_with_quadrature(a, x):
    def weight(u, order):
        score = np.log(u) - sp.psi(a)
        return stats.gamma.pdf(u, a) * (score if order == 1 else score**2 - sp.polygamma(1, a))

    function, ends = (sp.gammainc, (0, x)) if x < a else (sp.gammaincc, (x, x + 400))
    for order in 1, 2:
        function = ag.grad(function)
        expected = integrate.quad(weight, *ends, (order,), epsabs=0, epsrel=1e-12)[0]
        np.testing.assert_allclose(function(float(a), float(x)), expected, rtol=2e-12)


def test_the_series_for_erfcx_meets_the_recurrence():
    slope = ag.grad(sp.erfcx)
    np.testing.assert_allclose(slope(7.0), slope(np.nextafter(7, 8)), rtol=1e-13)


@pytest.mark.parametrize("t", [-0.5, 3.0])
def test_the_expansion_for_stdtr_meets_the_continued_fraction(t):
    slope, df = ag.grad(sp.stdtr), 1000 + 50 * t**4
    for f in slope, ag.grad(slope):
        np.testing.assert_allclose(f(df, t), f(df + 1e-10, t), rtol=1e-9)


def test_logsumexp_gives_the_sign():
    a, b = np.array([[1.0, 2.0], [3.0, 1.0], [1.0, 1.0]]), np.array([1.0, -1.0])
    found = special.logsumexp(ag.Value(a), 1, b, return_sign=True)
    np.testing.assert_allclose([x.data for x in found], sp.logsumexp(a, 1, b, return_sign=True))
    np.testing.assert_allclose(special.logsumexp(ag.Value(a), 1, b).data, sp.logsumexp(a, 1, b))


@pytest.mark.parametrize(
    "function", [sp.jv, sp.kve, special.polygamma, ag.grad(ag.grad(sp.gammainc))]
)
def test_a_parameter_without_a_rule_raises(function):
    with pytest.raises(ag.UnsupportedError, match="derivative"):
        ag.grad(function)(1.0, 2.0)


def test_other_names_are_scipys():
    assert autograd.scipy.special.erf is sp.erf
    assert autograd.scipy.constants.pi == np.pi
    assert not hasattr(autograd.scipy, "nothing")
