import math

import numpy as np
import pytest
import scipy.integrate
from hypothesis import strategies as st

import autograd as ag
import nn
from autograd.errors import ConversionError, NotDifferentiableError, TraceError
from autograd.scipy.integrate import odeint, solution, solve_ivp
from autograd.testing.strategies import Domain, Form
from tests.ops.entries import Entry, checks_of

TIGHT = {"rtol": 1e-9, "atol": 1e-9}
TIMES = np.array([0.0, 0.4, 1.0])


def by_solve_ivp(solve):
    return lambda y0, k: (
        solve(lambda t, y: t - k * y, (0, 0.1), y0, t_eval=[0.1], rtol=1e-13, atol=1e-13).y
    )


def by_its_own_steps(solve):
    return lambda y0, k: solve(lambda t, y: -k * y, (0, 0.1), y0, rtol=1e-13, atol=1e-13).y[:, -1]


def by_odeint(solve):
    return lambda y0, k: solve(lambda y, t: t - k * y, y0, [0, 0.1], rtol=1e-13, atol=1e-14)


ENTRIES = [
    Entry(
        function,
        Domain(0.5, 1),
        Domain(0.5, 1),
        call=adapted(function),
        reference=adapted(getattr(scipy.integrate, function.__name__)),
        forms=st.just(Form([(1,), ()], {})),
        examples=1,
        name=f"scipy.integrate.{function.__name__}",
    )
    for function, adapted in [
        (solve_ivp, by_solve_ivp),
        (solve_ivp, by_its_own_steps),
        (odeint, by_odeint),
    ]
]
test_entry = checks_of(ENTRIES)


def solved(x, method="RK45"):
    y0, k, t0, t = x
    return solve_ivp(lambda t, y: [-k * t * y[0]], (t0, t), [y0], method, [t], **TIGHT).y[0, 0]


def exact(x):
    y0, k, t0, t = x
    return y0 * np.exp(-k * (t**2 - t0**2) / 2)


def close(found, expected, tolerance=1e-6):
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


@pytest.fixture(params=["forward", "adjoint"])
def either_way(request, monkeypatch):
    if request.param == "adjoint":
        monkeypatch.setattr(solution, "MOST_FORWARD", 0)


@pytest.mark.parametrize("method", ["DOP853", "BDF", "Radau", "LSODA"])
def test_gradient_by_state_parameter_and_times(method, either_way):
    x = np.array([1.5, 0.7, 0.9, 0.2])  # backward in time
    close(ag.grad(solved)(x, method), ag.grad(exact)(x))


def test_second_order_and_forward_mode(either_way):
    x, v = np.array([1.5, 0.7, 0.2, 0.9]), np.array([1.0, -2.0, 0.5, 0.3])
    close(ag.hvp(solved)(x, v), ag.hvp(exact)(x, v))
    close(ag.jvp(solved, (x,), (v * 1e-20,))[1] * 1e20, ag.grad(exact)(x) @ v)


def test_each_example_takes_its_own_steps():
    xs = np.array([[1.5, 0.7, 0.2, 0.9], [0, 3, 1, 0.1], [1, 0, 0, 1], [1, 1, 0.5, 0.5]])
    close(ag.vmap(ag.grad(solved))(xs), ag.vmap(ag.grad(exact))(xs))


def test_derivatives_where_the_state_stands_still(either_way):
    def end(p):
        forced = lambda t, y: (p + p**2) * np.cos(9 * t) - y  # noqa: E731
        return solve_ivp(forced, (0, 1), [0.0], **TIGHT).y[0, -1]

    slope = (np.cos(9) + 9 * np.sin(9) - np.exp(-1)) / 82
    close([ag.grad(end)(0.0), ag.grad(ag.grad(end))(0.0)], [slope, 2 * slope], 1e-7)


@pytest.mark.parametrize("options", [{}, {"method": "RK23", "max_step": 0.05, "first_step": 0.01}])
def test_the_loop_takes_the_steps_of_scipy(options):
    def run(y0):
        found = solve_ivp(lambda t, y: [y[1], -9 * y[0]], (0, 1), y0, t_eval=TIMES, **options)
        return found.y, found.success

    y0 = np.array([1.0, 0.0])
    ys, success = ag.jit(run)(y0)
    assert success
    close(ys, run(y0)[0], 1e-12)


def test_an_overflow_is_rejected_and_a_failure_is_nan():
    def end(k):
        fun = lambda t, y: -k * y**9  # noqa: E731
        return solve_ivp(fun, (0, 9), [2.0], t_eval=[9], first_step=9, **TIGHT).y[0, 0]

    expected = ag.value_and_grad(lambda k: (2.0**-8 + 72 * k) ** -0.125)(1.0)
    for both in ag.value_and_grad(end), ag.jit(ag.value_and_grad(end)):
        close(both(1.0), expected)
        assert np.isnan(both(-1.0)).all()
    assert solve_ivp(lambda t, y: y * y, (0, 2), ag.Value([1.0])).status == -1
    with pytest.warns(scipy.integrate.ODEintWarning):
        assert np.isnan(odeint(lambda y, t: y * y, ag.Value([1.0]), [0, 2]).data).all()


def test_a_closure_with_backward_has_the_form_of_scipy():
    k = ag.Value(0.7)
    ours = solve_ivp(lambda t, y: -k * y, (0, 3), [1.0, 2.0])
    theirs = scipy.integrate.solve_ivp(lambda t, y: -0.7 * y, (0, 3), [1.0, 2.0])
    assert ours.keys() == theirs.keys()
    assert (ours.success, ours.nfev, ours.message) == (True, theirs.nfev, theirs.message)
    close(ours.y.data, theirs.y, 1e-12)
    ours.y[0, -1].backward()
    close(k.grad, -3 * np.exp(-2.1), 1e-3)
    assert np.array_equal(solve_ivp(lambda t, y: -k.data * y, (0, 3), [1.0, 2.0]).y, theirs.y)
    with ag.no_grad():
        assert np.array_equal(solve_ivp(lambda t, y: -k * y, (0, 3), [1.0, 2.0]).y, theirs.y)


def test_stiff_odeint_through_passthrough(either_way):
    def end(k):
        fun = lambda y, t, k: np.array([-k * y[0], 1e7 * (y[0] - y[1])])  # noqa: E731
        ys, report = scipy.integrate.odeint(fun, [1, 0], [0, 1, 1], (k,), full_output=True)
        assert report["nst"][0] < 1000
        return ys[-1, 1]

    close(ag.grad(ag.passthrough(end))(2.0), -np.exp(-2))


def test_math_in_the_right_hand_side_through_passthrough():
    def end(k):
        fun = lambda t, y: -k * y * math.cos(t)  # noqa: E731
        return scipy.integrate.solve_ivp(fun, (0, 1), [1], t_eval=[1], **TIGHT).y[0, 0]

    close(ag.jit(ag.grad(ag.passthrough(end)))(1.0), -np.sin(1) * np.exp(-np.sin(1)))


def test_a_large_sparse_system():
    wave = np.cos(2 * np.pi * np.arange(2000) / 2000)

    def height(y0):
        heat = lambda t, u: 1e5 * (np.roll(u, 1) - 2 * u + np.roll(u, -1))  # noqa: E731
        return odeint(heat, y0, [0, 1], tfirst=True, rtol=1e-6, atol=1e-6)[-1] @ wave

    close(ag.grad(height)(wave), wave * np.exp(2e5 * (wave[1] - 1)), 1e-4)


def test_a_stiff_adjoint_far_from_time_zero(monkeypatch):
    def robertson(t, y, k):
        slow, fast = k[0] * y[0] - k[2] * y[1] * y[2], k[1] * y[1] ** 2
        return [-slow, slow - fast, fast]

    def left(k):
        settings = {"args": (k,), "rtol": 1e-7, "atol": 1e-11}
        return solve_ivp(robertson, (0, 1e4), [1, 0, 0], "BDF", [1e4], **settings).y[0, 0]

    k = np.array([0.04, 3e7, 1e4])
    forward = ag.grad(left)(k)
    monkeypatch.setattr(solution, "MOST_FORWARD", 0)
    close(ag.grad(left)(k) * k, forward * k)


def test_jit_follows_a_changing_number_of_steps():
    def total(k):
        return solve_ivp(lambda t, y: -k * y, (0, 2), [1.0], "BDF").y.sum()

    compiled = ag.jit(ag.value_and_grad(total))
    for k in 1.0, 5.0:
        close(compiled(k), ag.value_and_grad(total)(k), 1e-10)


@pytest.mark.parametrize("transform", [lambda f: f, ag.jit], ids=["eager", "jit"])
def test_a_jump_that_moves_raises_and_a_kink_does_not(transform):
    def slope(fun):
        def end(p):
            return solve_ivp(fun, (0, 2), [0.0], t_eval=[2], args=(p,), **TIGHT).y[0, 0]

        return transform(ag.grad(end))(0.5)

    close(slope(lambda t, y, p: np.where(t < 1, p, 0.0)), 1)
    close(slope(lambda t, y, p: np.where(t < p, p - t, 0.0)), 0.5)
    for fun in lambda t, y, p: np.where(t < p, 1.0, 0.0), lambda t, y, p: p + np.floor(3 * y):
        with pytest.raises(NotDifferentiableError, match="jumps"):
            slope(fun)
    close(slope(lambda t, y, p: np.arctan2(p, 1 + 0 * y)), 2 / 1.25)
    for fun in (
        lambda t, y, p: p + (3 * y) % 1,
        lambda t, y, p: p + np.fmod(3 * y, 1),
        lambda t, y, p: np.copysign(1, p - t),
        lambda t, y, p: np.arctan2(p - t, -1),
        lambda t, y, p: ag.cond(t < 3, lambda: np.where(np.less(t, p), 1.0, 0.0), lambda: 0 * p),
    ):
        with pytest.raises(NotDifferentiableError, match="jump"):
            slope(fun)


@pytest.mark.parametrize("transform", [lambda f: f, ag.jit], ids=["eager", "jit"])
def test_the_gauss_newton_matrix_needs_no_second_derivative_of_a_kink(transform, either_way):
    def end(p):  # p[0] + p[1]² / 2
        return solve_ivp(
            lambda t, y: [1, np.maximum(p[1] - y[0], 0)], (0, 1), [0, p[0]], t_eval=[1], **TIGHT
        ).y[1, 0]

    def linearised(v, p):
        return sum(ag.jvp(end, (p,), (v,))) ** 2 / 2

    found = transform(ag.hessian(linearised))(np.zeros(2), np.array([1.0, 0.5]))
    close(found, [[1, 0.5], [0.5, 0.25]])


def test_rates_that_are_written_into_an_array_like_the_state():
    def end(k):
        def fun(t, y):
            dy = np.zeros_like(y)
            dy[0] = -k * y[0]
            return dy

        return solve_ivp(fun, (0, 1), [1.0], **TIGHT).y[0, -1]

    close(ag.grad(end)(2.0), -np.exp(-2))


def test_a_branch_on_a_parameter():
    def end(k, **options):
        fun = lambda t, y: -k * y if k > 0 else y  # noqa: E731
        return solve_ivp(fun, (0, 1), [1.0], t_eval=[1], **TIGHT, **options).y[0, 0]

    compiled = ag.jit(ag.value_and_grad(end))
    close([compiled(2.0), compiled(-2.0)], [[np.exp(-2), -np.exp(-2)], [np.e, 0]])
    close(end(ag.Value(-2.0), dense_output=True), np.e)  # the rates do not use k: SciPy's call


def test_dropout_raises_even_if_nothing_is_tracked():
    dropout = nn.Dropout(0.5)
    with nn.training(dropout), pytest.raises(TraceError, match="dropout"):
        solve_ivp(lambda t, y: dropout(y), (0, 0.01), [1.0])


def test_gradcheck():
    ag.gradcheck(by_solve_ivp(solve_ivp), np.ones(1), 0.5)


def test_what_raises():
    k = ag.Value(1.0)
    with pytest.raises(TraceError, match=r"np\.where"):
        solve_ivp(lambda t, y: -k * y if t > 0.5 else -y, (0, 1), [1.0])
    with pytest.raises(ConversionError, match="event"):
        solve_ivp(lambda t, y: -y, (0, 1), [1.0], events=lambda t, y: y[0] - k / 2)
    with pytest.raises(ConversionError, match="t_eval"):
        solve_ivp(lambda t, y: -k * y, (0, 1), [1.0], dense_output=True)
    with pytest.raises(ValueError, match="sorted"):
        solve_ivp(lambda t, y: -y, (0, 1), [k], t_eval=[2.0])
