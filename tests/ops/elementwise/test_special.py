import subprocess
import sys

import numpy as np
import pytest
from scipy import special as sp

import autograd as ag
from autograd.ops.dispatch import register_special
from autograd.testing.strategies import POSITIVE, REAL, Domain
from tests.ops.elementwise.test_ufuncs import check_derivatives, few
from tests.ops.entries import checks_of

register_special()  # so that the coverage test finds them in the registry from the start

ENTRIES = [
    *[few(f, REAL) for f in (sp.expit, sp.log_expit, sp.erf, sp.erfc, sp.ndtr, sp.log_ndtr)],
    *[few(f, REAL) for f in (sp.i0, sp.i1, sp.j0, sp.j1)],
    few(np.i0, REAL, name="numpy-i0"),
    *[few(f, Domain(0.15, 0.85)) for f in (sp.logit, sp.erfinv, sp.ndtri)],
    *[few(f, POSITIVE) for f in (sp.gamma, sp.gammaln, sp.digamma, sp.entr)],
    few(sp.gammaln, Domain(-2.8, -2.2), name="gammaln-negative"),
    *[few(f, POSITIVE, POSITIVE) for f in (sp.beta, sp.betaln, sp.rel_entr)],
    *[few(f, REAL, POSITIVE) for f in (sp.xlogy, sp.xlog1py)],
]

test_entry = checks_of(ENTRIES)


@pytest.mark.parametrize(
    ("function", "x", "expected"),
    [
        (sp.expit, 60.0, [np.exp(-60), -np.exp(-60)]),
        (sp.expit, -900.0, [0, 0]),
        (sp.expit, 0.0, [0.25, 0, -0.125]),
        (sp.log_expit, 60.0, [np.exp(-60), -np.exp(-60)]),
        (sp.log_expit, -900.0, [1, 0]),
        (sp.erf, 1e200, [0, 0]),
        (sp.log_ndtr, -1e9, [1e9, -1, 2e-27]),
        (sp.log_ndtr, 30.0, np.exp(-450) / np.sqrt(2 * np.pi) * np.array([1, -30])),
        (sp.log_ndtr, 50.0, [0, 0]),
        (sp.gammaln, 1.0, [-np.euler_gamma, np.pi**2 / 6, -2 * sp.zeta(3), np.pi**4 / 15]),
        # B(a, 1) = 1 / a
        (lambda a: sp.betaln(a, 1.0), 1e18, [-1e-18, 1e-36, -2e-54]),
        (lambda a: sp.betaln(1.0, a), 1001.0, [-1 / 1001, 1001.0**-2]),
        (lambda a: sp.beta(a, 1.0), 1e9, [-1e-18, 2e-27]),
        (lambda y: sp.xlogy(0.0, y), 0.0, [0, 0, 0]),
        (lambda y: sp.xlog1py(0.0, y), -1.0, [0, 0]),
        (lambda y: sp.rel_entr(0.0, y), 0.0, [0, 0]),
        (lambda x: sp.rel_entr(x, 1e-200), 1e200, [1 + 400 * np.log(10), 1e-200]),
        (lambda x: sp.xlogy(x, np.int8(3)), 1.0, [np.log(3)]),
        (sp.entr, 0.0, [np.inf]),
        (sp.i0, 0.0, [0, 1 / 2, 0, 3 / 8]),
        (sp.i1, 0.0, [1 / 2, 0, 3 / 8]),
        (sp.j0, 0.0, [0, -1 / 2, 0, 3 / 8]),
        (sp.j1, 0.0, [1 / 2, 0, -3 / 8]),
    ],
)
def test_derivatives_in_tails_and_at_limits(function, x, expected):
    check_derivatives(function, x, expected)


def test_the_series_for_log_ndtr_meets_the_formula():
    curvature = ag.grad(ag.grad(sp.log_ndtr))
    np.testing.assert_allclose(curvature(-20.0), curvature(-20 - 1e-13), rtol=1e-12)


def test_other_special_functions_are_refused_by_name():
    with pytest.raises(ag.UnsupportedError, match="dawsn"):
        sp.dawsn(ag.Value(1.0))


def test_scipy_can_first_be_imported_during_a_trace():
    program = """
import sys, numpy as np, autograd as ag
def f(x):
    y = np.i0(x)
    from scipy.special import expit
    return y + expit(x)
fast = ag.jit(ag.grad(f))
assert "scipy" not in sys.modules
assert [fast(0.0) for _ in range(3)] == [0.25] * 3
"""
    subprocess.run([sys.executable, "-c", program], check=True)
