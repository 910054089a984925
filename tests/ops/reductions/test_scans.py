"""Products, scans, and the `reduce` and `accumulate` of ufuncs."""

import functools

import numpy as np
import pytest
from hypothesis import strategies as st

import autograd as ag
from autograd.testing.strategies import BOOLEAN, INTEGER, REAL, Domain, axis_of, reducing, single
from tests.ops.elementwise.test_ufuncs import few
from tests.ops.entries import Entry, checks_of

NEAR_ONE = Domain(0.7, 1.3)
ALONG = single(1, axis=axis_of)
FLATTENING = single(axis=lambda shape: st.none() | (axis_of(shape) if shape else st.just(0)))
STANDARD = single(1, axis=axis_of, include_initial=st.booleans())
ONE_AXIS = single(1, empty=False, axis=axis_of, keepdims=st.booleans())
UFUNCS = {
    **dict.fromkeys([np.add, np.subtract, np.logaddexp, np.logaddexp2], REAL),
    **dict.fromkeys([np.maximum, np.minimum, np.fmax, np.fmin], REAL),
    **dict.fromkeys([np.multiply, np.divide, np.power, np.hypot], NEAR_ONE),
    **dict.fromkeys([np.logical_and, np.logical_or, np.logical_xor], BOOLEAN),
    **dict.fromkeys([np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.gcd, np.lcm], INTEGER),
}


def method(ufunc, how, forms, **options):
    call = getattr(ufunc, how)
    return Entry((ufunc, how), UFUNCS[ufunc], call=call, forms=forms, examples=4, **options)


def power_by_fold(x, axis=0, keepdims=False):
    """NumPy's own `power.reduce` gives wrong numbers on processors with AVX-512."""
    result = functools.reduce(np.power, np.moveaxis(x, axis, 0))
    return np.expand_dims(result, axis) if keepdims else result


ENTRIES = [
    Entry(np.prod, NEAR_ONE, forms=reducing(initial=st.sampled_from([1, 1.5])), examples=12),
    few(np.cumsum, REAL, forms=FLATTENING),
    few(np.cumprod, NEAR_ONE, forms=FLATTENING),
    few(np.cumulative_sum, REAL, forms=STANDARD),
    few(np.cumulative_prod, REAL, forms=STANDARD),
    *[method(f, "accumulate", ALONG) for f in UFUNCS],
    *[method(f, "reduce", ONE_AXIS) for f in UFUNCS if f is not np.power],
    method(np.power, "reduce", ONE_AXIS, reference=power_by_fold),
    *[
        method(f, "reduce", reducing(initial=st.just(0.5)), name=f"{f.__name__}.reduce-initial")
        for f in (np.maximum, np.logaddexp, np.hypot)
    ],
]

test_entry = checks_of(ENTRIES)


def by_hand(ufunc, x):
    return np.stack([functools.reduce(ufunc, x[: n + 1]) for n in range(len(x))])


@pytest.mark.parametrize("x", [[2.0, 0, 3, 0, 5], [0.0, 0, 0, 2, 3], [1.0, 2, 4, -2, 0]])
def test_products_with_zeros_are_exact_to_third_order(x):
    for ours, theirs in [
        (np.prod, lambda x: by_hand(np.multiply, x)[-1]),
        (np.cumprod, lambda x: by_hand(np.multiply, x)),
    ]:
        for _ in range(3):
            ours, theirs = ag.jacobian(ours), ag.jacobian(theirs)
            np.testing.assert_array_equal(ours(x), theirs(x))


@pytest.mark.parametrize("scan", [np.cumsum, np.cumprod, np.logaddexp.accumulate])
@pytest.mark.parametrize("mode", ["forward", "reverse"])
def test_what_follows_the_last_result_in_use_is_discarded(scan, mode):
    def f(x):
        return scan(np.sqrt(x))[1]

    x = np.array([4.0, 9.0, -1.0, 0.0, np.inf])
    for derive in (functools.partial(ag.jacobian, mode=mode), ag.hessian):
        short = derive(f)(x[:2])
        for ours in derive(f), ag.jit(derive(f)):
            with np.errstate(all="ignore"):
                np.testing.assert_allclose(ours(x), np.pad(short, (0, 3)), rtol=1e-13)


def test_a_running_maximum_shares_ties_as_max_does():
    x = np.array([0.0, 2, 1, 2, 2, 3, 3])
    expected = ag.jacobian(lambda x: np.stack([np.max(x[: n + 1]) for n in range(7)]))(x)
    np.testing.assert_allclose(ag.jacobian(np.maximum.accumulate)(x), expected)


def test_an_infinite_cotangent_stays_in_its_run():
    gradient = ag.grad(lambda x: np.sum(np.sqrt(np.minimum.accumulate(x))))([4.0, 5.0, 0.0])
    assert gradient.tolist() == [0.5, 0, np.inf]


@pytest.mark.parametrize("f", [np.logaddexp.reduce, lambda x: np.logaddexp.accumulate(x)[-1]])
def test_log_sums_with_infinities_and_in_the_tail(f):
    x = np.array([-np.inf, -np.inf, 1e3, 1e3 - 60])
    np.testing.assert_allclose(ag.grad(f)(x), [0, 0, 1, np.exp(-60)], rtol=1e-12)
    expected = np.pad([[1, -1], [-1, 1]], (2, 0)) * np.exp(-60)
    np.testing.assert_allclose(ag.hessian(f)(x), expected, rtol=1e-12)
    assert ag.grad(f)([-np.inf, -np.inf]).tolist() == [0.5, 0.5]


def test_prod_of_extreme_factors():
    np.testing.assert_allclose(ag.grad(np.prod)([1e-200, 1e-200, 3.0]), [3e-200, 3e-200, 0])
    gradient = ag.grad(np.prod)([1e-200, 1e-100, 1e200, 1e200])
    np.testing.assert_allclose(gradient, [1e300, 1e200, 1e-100, 1e-100])


@pytest.mark.parametrize(
    "call",
    [
        lambda x: np.subtract.reduce(x, axis=(0, 1)),
        lambda x: np.subtract.reduce(x[:0]),
        lambda x: np.add.accumulate(x, axis=None),
        lambda x: np.add.accumulate(x[0, 0]),
        lambda x: np.gcd.reduce(x),
        lambda x: np.cumulative_sum(x),
        lambda x: np.cumprod(x, axis=2),
    ],
)
def test_what_numpy_refuses_is_refused(call):
    with pytest.raises((TypeError, ValueError)) as refusal:
        call(np.ones((2, 2)))
    with pytest.raises(refusal.type):
        call(ag.Value(np.ones((2, 2))))
