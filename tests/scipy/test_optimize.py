import math

import numpy as np
import pytest
import scipy.optimize
from hypothesis import strategies as st

import autograd as ag
from autograd.errors import ConversionError
from autograd.scipy import optimize
from autograd.scipy.integrate import solve_ivp
from autograd.testing import POSITIVE
from autograd.testing.strategies import Form
from tests.ops.entries import Entry, checks_of

T = np.array([0.0, 0.5, 1.0, 2.0])
Y = np.array([1.0, 0.2, 0.9, -0.3])


def cubic(x, p):
    return x**3 + x - p


def polished(solve):
    """On plain numbers a call is SciPy's, too rough for finite differences."""
    return lambda p: ag.vjp(solve, p)[0]


def entry(function, solve, shape=()):
    forms = st.just(Form((shape,), {}))
    return Entry(function, POSITIVE, call=polished(solve), forms=forms, examples=1)


def fitted(p, **options):
    return optimize.least_squares(lambda x: np.exp(-x[0] * T) * p - Y, [1.0], **options)


ENTRIES = [
    entry(optimize.brentq, lambda p: optimize.brentq(cubic, 0, 2, args=(p,))),
    entry(optimize.newton, lambda p: optimize.newton(cubic, np.ones(2), args=(p,)), (2,)),
    entry(optimize.root, lambda p: optimize.root(lambda x: [x[0] ** 2 - p], [1.0]).x),
    entry(optimize.fixed_point, lambda p: optimize.fixed_point(lambda x: p / (1 + x), 1.0)),
    entry(optimize.minimize, lambda p: optimize.minimize(lambda x: np.exp(x) - p * x, [0.0]).x),
    entry(
        optimize.least_squares,
        lambda p: optimize.least_squares(lambda x: [x[0] ** 2 - p, x[0] - 1], 1.0).x,
    ),
]
test_entries = checks_of(ENTRIES)


def test_an_untracked_call_is_scipys():
    def f(x):
        return math.cos(x[0]) + x[0] ** 2 / 9

    ours, theirs = optimize.minimize(f, [2.0]), scipy.optimize.minimize(f, [2.0])
    assert (ours.x, ours.nfev, ours.hess_inv) == (theirs.x, theirs.nfev, theirs.hess_inv)


def test_backward_gives_the_bracket_nothing_and_polishes_a_loose_solve():
    p, end = ag.Value(2.0), ag.Value(3.3)
    x, report = optimize.brentq(lambda x: cubic(x, p), 0, end, xtol=1e-2, full_output=True)
    report.root.backward()
    assert (x.item(), p.grad) == pytest.approx((1, 0.25), rel=1e-14)
    assert not end.grad


def test_a_program_is_reused_and_follows_branches():
    def f(p):
        return optimize.newton(cubic, 1.0, lambda x, p: 3 * x**2 + 1, (p,))

    slope = ag.jit(ag.grad(f))
    assert [slope(np.array(p)) for p in (2.0, 10.0)] == pytest.approx([1 / 4, 1 / 13])
    assert slope.stats.traces == 1

    def kinked(p):
        return optimize.brentq(lambda x: (x if x > 0 else 2 * x) - p, -5, 5)

    slope = ag.jit(ag.grad(kinked))
    assert [slope(np.array(p)) for p in (1.0, -1.0, 2.0)] == [1, 0.5, 1]
    assert ag.vmap(ag.grad(kinked))(np.array([1.0, -1.0])).tolist() == [1, 0.5]
    outer = ag.grad(lambda p: optimize.brentq(lambda q: kinked(q) - p, -4, 4))
    assert outer(-1.0) == pytest.approx(2)


def test_a_function_may_write_values_into_an_array_like_x():
    def solved(p):
        def residual(x):
            r = np.zeros_like(x)
            r[0] = x[0] ** 2 - p
            return r

        return optimize.root(residual, [1.0]).x[0]

    assert ag.grad(solved)(4.0) == pytest.approx(0.25)


def test_solves_nest_and_pass_through():
    def f(p):
        inner = lambda q: scipy.optimize.brentq(cubic, -9, 9, args=(q,))  # noqa: E731
        return scipy.optimize.brentq(lambda q: inner(q) - p, 0, 20)

    assert ag.grad(ag.grad(ag.passthrough(f)))(1.5) == pytest.approx(9)


def test_scipys_own_solver_names_the_way_out():
    # Not brentq, whose C code goes on with our error pending, and may raise one of its own.
    with pytest.raises(ConversionError, match=r"autograd\.scipy\.optimize\.minimize"):
        ag.grad(lambda p: scipy.optimize.minimize(lambda x: cubic(x[0], p) ** 2, [1.0]).x[0])(1.0)


@pytest.mark.parametrize(
    "solve",
    [
        lambda p: optimize.newton(lambda x: x**2 - (p - 1), 1.0, maxiter=99),
        lambda p: optimize.newton(lambda x: x * x - 2 * x + p, 2.0, lambda x: 2 * x - 2),
        lambda p: optimize.newton(lambda x: np.cos(x) - p, 1e-9, lambda x: -np.sin(x)),
        lambda p: optimize.brentq(lambda x: (x - p) ** 3, 0, 3, maxiter=500),
        lambda p: optimize.brentq(lambda x: np.where(x > p, 5 * p - x, x - 9), 0, 3),
        lambda p: optimize.root(lambda x: np.outer([0.1, 0.3], [0.7, 0.9]) @ (x - p), [1, 1]).x[0],
        lambda p: optimize.minimize(lambda x: (x[0] + x[1] / 3 - p) ** 2, [0, 0]).x[0],
        lambda p: optimize.minimize(lambda x: -((x[0] - p) ** 2), [1.0]).x[0],
    ],
)
def test_a_singular_or_false_solution_raises(solve):
    with pytest.raises(np.linalg.LinAlgError):
        ag.grad(solve)(1.0)


def test_failures_constraints_and_active_bounds_raise():
    p = ag.Value(2.0)
    with pytest.raises(RuntimeError, match="converge"):
        optimize.root(lambda x: x**2 + p, [1.0])

    def f(x):
        return (x[0] - p) ** 2

    with pytest.raises(NotImplementedError, match="constraints"):
        optimize.minimize(f, [0.0], constraints={"type": "ineq", "fun": lambda x: x})
    with pytest.raises(NotImplementedError, match="bound"):
        optimize.minimize(f, [0.0], bounds=[(None, 1)])
    with pytest.raises(NotImplementedError, match="bound"):
        optimize.least_squares(lambda x: x - p, [0.0], bounds=(-1, 1))
    with pytest.raises(ConversionError, match="hess_inv"):
        optimize.minimize(f, [0.0]).hess_inv @ np.ones(1)


@pytest.mark.parametrize(
    "method", ["Nelder-Mead", "L-BFGS-B", "Newton-CG", "dogleg", "trust-constr"]
)
def test_the_methods_of_minimize(method):
    def least(p):
        return optimize.minimize(lambda x: np.exp(x[0]) - p * x[0], [0.5], method=method).fun

    assert ag.grad(least)(2.0) == pytest.approx(-np.log(2), rel=1e-13)


def own_loss(z):
    return np.stack([np.log1p(z), 1 / (1 + z), -1 / (1 + z) ** 2])


@pytest.mark.parametrize("loss", ["linear", "soft_l1", "huber", "cauchy", "arctan", own_loss])
def test_the_fields_of_least_squares(loss):
    def fields(p):
        fit = fitted(p, loss=loss, f_scale=0.8)
        return np.hstack([fit.x, fit.cost, fit.fun, fit.grad, fit.jac.ravel()])

    value, slope = ag.jvp(fields, (1.1,), (1.0,))
    np.testing.assert_allclose(value, fields(1.1), atol=1e-3)
    after, before = (polished(fields)(1.1 + step) for step in (1e-6, -1e-6))
    np.testing.assert_allclose(slope, (after - before) / 2e-6, atol=1e-7)


def test_a_large_system_is_sparse():
    def total(p):
        return np.sum(optimize.newton(cubic, np.full(20_000, 0.9), args=(p,)))

    assert ag.grad(total)(2.0) == pytest.approx(20_000 / 4)
    assert ag.grad(ag.grad(total))(2.0) == pytest.approx(-20_000 * 6 / 4**3)


@pytest.mark.parametrize("rtol", [1e-3, 1e-10])
def test_shooting_through_a_differential_equation(rtol):
    def speed(k):  # with which a spring reaches 1 at time 1
        def miss(v):
            swing = solve_ivp(lambda t, u: [u[1], -(k**2) * u[0]], (0, 1), [0.0, v], rtol=rtol)
            return swing.y[0, -1] - 1

        return optimize.brentq(miss, 0.5, 5)

    exact = ag.grad(lambda k: k / np.sin(k))(0.8)
    assert ag.grad(speed)(0.8) == pytest.approx(exact, rel=max(rtol, 1e-5))
