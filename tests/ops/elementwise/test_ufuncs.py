"""The ufuncs beyond arithmetic, and the functions that choose and test."""

import numpy as np
import pytest
from hypothesis import strategies as st

import autograd as ag
from autograd.ops.dispatch import FUNCTIONS
from autograd.testing.strategies import (
    BOOLEAN,
    COMPLEX,
    INTEGER,
    POSITIVE,
    REAL,
    Domain,
    Form,
    shapes,
    single,
)
from tests.ops.elementwise.test_arithmetic import DIVIDEND, DIVISOR
from tests.ops.entries import Entry, checks_of

UNIT = Domain(-0.8, 0.8)
TWO_SHAPES = st.tuples(shapes(0, 2), shapes(0, 2)).map(Form)
BOUNDS = single(min=st.sampled_from([None, -1.0]), max=st.sampled_from([None, 0.5]))
TOLERANT = TWO_SHAPES.map(lambda form: Form([form.shapes[0]] * 2, {"rtol": 0.5, "atol": 1.0}))


def few(*args, **options):
    return Entry(*args, examples=6, **options)


ENTRIES = [
    Entry(np._core.umath.clip, REAL, REAL, REAL, name="clip-ufunc"),
    *[few(f, REAL) for f in (np.exp2, np.expm1, np.sinh, np.cosh, np.arcsinh, np.sinc, np.fabs)],
    *[few(f, REAL) for f in (np.deg2rad, np.radians, np.rad2deg, np.degrees, np.conjugate)],
    *[few(f, POSITIVE) for f in (np.log2, np.log10, np.cbrt, np.reciprocal)],
    *[few(f, UNIT) for f in (np.tan, np.arcsin, np.arccos, np.arctanh)],
    few(np.arccosh, Domain(1.2, 4)),
    *[few(f, REAL, REAL) for f in (np.logaddexp, np.logaddexp2, np.fmax, np.fmin)],
    *[few(f, REAL, REAL) for f in (np.copysign, np.nextafter)],
    *[few(f, POSITIVE, REAL) for f in (np.hypot, np.arctan2, np.float_power)],
    *[few(f, DIVIDEND, DIVISOR) for f in (np.fmod, np.divmod)],
    *[few(f, DIVIDEND) for f in (np.modf, np.frexp, np.spacing, np.fix)],
    few(np.heaviside, Domain(-1, 2, int), REAL),
    few(np.ldexp, REAL, Domain(-3, 3, int)),
    *[few(f, INTEGER, INTEGER) for f in (np.gcd, np.lcm, np.array_equiv)],
    few(np.bitwise_count, INTEGER),
    few(np.subtract, REAL, REAL, call=np.subtract.outer, forms=TWO_SHAPES, name="outer"),
    few(np.clip, REAL, REAL, REAL),
    few(np.clip, REAL, forms=BOUNDS, name="clip-keywords"),
    few(np.select, BOOLEAN, REAL, REAL, call=lambda c, x, y: np.select([c, x > y], [x, y], 0.5)),
    few(np.nan_to_num, REAL, call=lambda x: np.nan_to_num(np.where(x > 1, np.nan, x), nan=2.0)),
    *[few(f, REAL, REAL, forms=TOLERANT) for f in (np.isclose, np.allclose)],
    few(np.array_equal, BOOLEAN, BOOLEAN),
    *[few(f, REAL) for f in (np.real, np.imag, np.isreal, np.iscomplex, np.isposinf, np.isneginf)],
    *[few(f, REAL) for f in (np.isrealobj, np.iscomplexobj, np.angle, np.real_if_close)],
    *[
        Entry(f, COMPLEX, name=f"complex {f.__name__}")
        for f in (np.real, np.imag, np.angle, abs, np.sign)
    ],
    Entry(np.nan_to_num, COMPLEX, name="complex nan_to_num", examples=6),
    Entry(lambda x, z: np.exp(1j * x) * z, REAL, COMPLEX, name="real beside complex"),
]

test_entry = checks_of(ENTRIES)


def check_derivatives(function, x, expected, rtol=1e-10):
    """The first few derivatives at a point, in both modes and compiled."""
    reverse = forward = function
    for value in expected:
        reverse = ag.grad(reverse)
        forward = lambda x, f=forward: ag.jvp(f, (x,), (1.0,))[1]  # noqa: E731
        with np.errstate(all="ignore"):
            found = [reverse(x), forward(x), ag.jit(reverse)(np.float64(x))]
        np.testing.assert_allclose(found, value, rtol=rtol)


def test_every_real_ufunc_is_known():
    ufuncs = {f for f in vars(np).values() if isinstance(f, np.ufunc)}
    assert ufuncs - set(FUNCTIONS) == {np.isnat}


@pytest.mark.parametrize(
    ("function", "x", "expected"),
    [
        (np.arctan, 1e100, [1e-200, -2e-300]),
        (np.arctan, np.inf, [0, 0]),
        (np.arctan, 0.0, [1, 0, -2]),
        (lambda y: np.arctan2(y, 4e200), 3e200, [1.6e-201]),
        (lambda x: np.arctan2(3e-200, x), 4e-200, [-1.2e199]),
        (lambda y: np.arctan2(y, np.inf), 1.0, [0, 0]),
        (lambda y: np.arctan2(y, 0.0), 0.0, [np.nan]),
        (lambda x: np.hypot(x, 0.0), 0.0, [0, np.nan]),
        (lambda x: np.hypot(x, 1e-10), 1.0, [1, 1e-20]),
        (lambda x: np.hypot(x, 1.0), -np.inf, [-1, 0]),
        (np.arcsinh, -1e150, [1e-150, 1e-300]),
        (np.arccosh, 1e200, [1e-200]),
        (np.arcsin, 1e-20, [1, 1e-20]),
        (np.arctanh, 1 - 2.0**-40, [2.0**39]),
        (np.expm1, -100.0, [np.exp(-100)] * 2),
        (np.log10, 1e308, [1e-308 / np.log(10)]),
        (lambda x: np.logaddexp(x, 0.0), 60.0, [1, np.exp(-60), -np.exp(-60)]),
        (lambda x: np.logaddexp(x, 0.0), -60.0, [np.exp(-60)] * 3),
        (lambda x: np.logaddexp(x, 1e300), 1e300, [0.5, 0.25, 0]),
        (lambda x: np.logaddexp(x, -np.inf), 1.0, [1, 0]),
        (lambda x: np.logaddexp2(x - np.inf, x - np.inf), 1.0, [1, 0]),
        (np.sinc, 0.0, [0, -(np.pi**2) / 3, 0, np.pi**4 / 5]),
        (np.sinc, 1.0, [-1, 2, np.pi**2 - 6]),
        (lambda x: np.sum(x ** np.arange(5)), 0.0, [1, 2, 6, 24, 0]),
        (lambda x: np.sum(x ** np.arange(3)), 1e-320, [1, 2]),
        (lambda y: np.inf**y, -1.0, [0, 0]),
        (lambda x: ag.grad(lambda y: x**y)(1.0), 0.0, [-np.inf]),
        (lambda x: ag.grad(lambda y: x**y)(2.0), 0.0, [0]),
        (lambda y: np.fmod(1.0, y), 0.1, [-9]),
        (lambda x: np.fmax(np.sqrt(x), x), -1.0, [1, 0]),
        (lambda x: np.nan_to_num(np.log(x), neginf=0) + x, 0.0, [1, 0]),
        (lambda x: np.select([x > 0], [np.sqrt(x)], x), -1.0, [1, 0]),
        (lambda x: np.clip(x, 0, 1), 1.0, [0.5]),
        (lambda x: np.exp(ag.logsumexp(np.log(x))), 0.0, [np.nan]),
    ],
)
def test_derivatives_at_the_edges(function, x, expected):
    check_derivatives(function, x, expected)


def test_a_large_cotangent_survives_a_slope_that_would_underflow():
    np.testing.assert_allclose(ag.grad(lambda x: 1e300 * np.arctan(x))(1e200), 1e-100)


def test_methods_and_divmod():
    x = ag.Value([-1.5, 3.5])
    assert [y.tolist() for y in divmod(x, 2)] == [[-1, 1], [0.5, 1.5]]
    assert [y.tolist() for y in divmod(7, x)] == [[-5, 2], [-0.5, 0]]
    assert x.clip(0).tolist() == [0, 3.5]
    assert x.clip(max=0).tolist() == [-1.5, 0]
    assert (x.real + x.imag + x.conj()).tolist() == [-3, 7]


def test_dtype_names_the_result_and_not_the_arguments():
    assert np.less(ag.Value([1.0, 3.0]), 2.0, dtype=bool).tolist() == [True, False]
    assert np.ldexp(ag.Value(np.float32(1)), np.int32(2), dtype=float).dtype == np.float64


def test_tests_of_special_numbers_match_numpy():
    x = np.array([np.nan, np.inf, -np.inf, 1.0])
    for f in (
        lambda x: np.isclose(x[:, None], x, equal_nan=True),
        lambda x: np.array_equal(x, x, equal_nan=True),
        lambda x: np.allclose(x, x),
        lambda x: np.nan_to_num(x, posinf=5.0),
        np.isposinf,
        np.isneginf,
    ):
        np.testing.assert_array_equal(ag.jit(f)(x), f(x))


def test_tests_stay_traced():
    traces = []

    @ag.jit
    def f(x):
        traces.append(None)
        return np.isclose(x, 1), np.allclose(x, 1), np.count_nonzero(x), np.array_equal(x, [1, 1])

    for x, count in ([1.0, 1.0], 2), ([0.0, 1.0], 1), ([0.0, 0.0], 0):
        assert f(np.array(x))[1:] == (count == 2, count, count == 2)
    assert len(traces) == 1


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: np.clip(x, 0), TypeError, "a_max"),
        (lambda x: np.nan_to_num(x, copy=False), ag.UnsupportedError, "copy"),
        (lambda x: np.select([x], [x]), TypeError, "boolean"),
        (lambda x: np.add.outer(x, x, where=False), ag.UnsupportedError, "where"),
    ],
)
def test_refusals(call, error, words):
    with pytest.raises(error, match=words):
        call(ag.Value([1.0, 2.0]))
