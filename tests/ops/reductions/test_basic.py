import numpy as np
import pytest
import scipy.special
from hypothesis import strategies as st

import autograd as ag
from autograd.testing.strategies import BOOLEAN, REAL, axes_of, axis_of, reducing, single
from tests.ops.entries import Entry, checks_of

FILLED = reducing(empty=False)
ONE_AXIS = reducing(empty=False, axis=lambda s: st.none() | (axis_of(s) if s else st.none()))
ALONG = single(1, empty=False, axis=axes_of)

ENTRIES = [
    Entry(np.sum, REAL, forms=reducing()),
    Entry(np.sum, REAL, forms=reducing(initial=st.just(1.5), dtype=st.just(float)), name="sum-all"),
    *[Entry(f, REAL, forms=FILLED) for f in (np.mean, np.max, np.amax, np.min, np.amin)],
    Entry(np.max, REAL, forms=reducing(initial=st.just(0.5)), name="max-initial"),
    *[Entry(f, BOOLEAN, forms=reducing()) for f in (np.any, np.all)],
    *[Entry(f, REAL, forms=ONE_AXIS) for f in (np.argmax, np.argmin)],
    Entry(
        ag.logsumexp,
        REAL,
        forms=single(1, empty=False, axis=axes_of, keepdims=st.booleans()),
        reference=scipy.special.logsumexp,
    ),
    Entry(ag.sigmoid, REAL, reference=scipy.special.expit),
    Entry(ag.softmax, REAL, forms=ALONG, reference=scipy.special.softmax),
    Entry(ag.log_softmax, REAL, forms=ALONG, reference=scipy.special.log_softmax),
]

test_entry = checks_of(ENTRIES)


def test_ties_share_equally():
    assert ag.grad(np.max)([3.0, 1.0, 3.0]).tolist() == [0.5, 0, 0.5]


def test_softmax_is_finite_for_huge_and_infinite_activations():
    x = np.array([1e4, 1e4, -np.inf])
    assert ag.grad(ag.logsumexp)(x).tolist() == [0.5, 0.5, 0]
    assert ag.grad(lambda x: ag.log_softmax(x)[0])(x).tolist() == [0.5, -0.5, 0]
    assert ag.grad(lambda x: ag.softmax(x)[0])(x).tolist() == [0.25, -0.25, 0]


def test_a_dominant_entry_keeps_its_tiny_slope():
    x, tiny = np.array([50.0, 0.0]), np.exp(-50)
    for wrap in (ag.jit, lambda function: function):
        for function in (ag.softmax, ag.log_softmax):
            np.testing.assert_allclose(wrap(ag.jacobian(function))(x)[0], [tiny, -tiny])
        np.testing.assert_allclose(wrap(ag.hessian(ag.logsumexp))(x)[0], [tiny, -tiny])


@pytest.mark.parametrize("function", [np.sum, np.prod])
def test_initial_takes_the_dtype_of_the_result(function):
    counts = np.array([2, 3])
    assert ag.jit(lambda x: function(x, initial=2.5))(counts) == function(counts, initial=2.5)


@pytest.mark.parametrize("function", [np.sum, np.max, np.min])
@pytest.mark.parametrize("axis", [-1, 0, (0, 2), (2, 3), 1])
@pytest.mark.parametrize("keepdims", [False, True])
def test_a_large_array_reduces_along_short_axes_as_in_numpy(function, axis, keepdims):
    x = np.random.default_rng(0).integers(-9, 9, (2, 500, 3, 4)).astype(np.float32)[::-1]
    x[1, 7, 2, 0], x[0, 9, 1, 1] = np.nan, np.inf
    found = function(ag.Value(x), axis=axis, keepdims=keepdims).data
    np.testing.assert_array_equal(found, function(x, axis=axis, keepdims=keepdims), strict=True)


def test_softmax_takes_complex_numbers():
    z = np.array([0.5 + 1j, -1.0, 2j])
    y = np.exp(z) / np.exp(z).sum()
    gradient = ag.grad(lambda z: ag.softmax(z)[0].real)
    for function in (gradient, ag.jit(gradient)):
        np.testing.assert_allclose(function(z), np.conj(y[0] * (np.eye(3)[0] - y)))
