"""Spreads, weighted means, covariances and the reductions that pass over NaN."""

import numpy as np
import pytest
from hypothesis import strategies as st

import autograd as ag
from autograd.testing.strategies import INTEGER, POSITIVE, REAL, Form, reducing
from tests.ops.elementwise.test_ufuncs import few
from tests.ops.entries import checks_of
from tests.ops.reductions.test_basic import FILLED
from tests.ops.reductions.test_scans import FLATTENING, NEAR_ONE


def forms(*shapes, **keywords):
    drawn = st.fixed_dictionaries({key: st.sampled_from(some) for key, some in keywords.items()})
    return drawn.map(lambda chosen: Form(shapes, chosen))


def with_gaps(function):
    gaps = np.where(np.eye(4, 5), np.nan, 0).astype(np.float32)
    return lambda x, **keywords: function(x + gaps, **keywords)


EITHER = [False, True]
TABLE = {"axis": [None, 0, -1, (1, 0)], "keepdims": EITHER}
SPREAD = forms((4, 5), ddof=[0, 1], **TABLE)

ENTRIES = [
    *[few(f, REAL, forms=SPREAD) for f in (np.var, np.std)],
    few(np.var, REAL, forms=reducing(False, correction=st.just(0.5)), name="var-correction"),
    *[few(f, REAL, forms=SPREAD, call=with_gaps(f)) for f in (np.nanvar, np.nanstd)],
    *[
        few(f, NEAR_ONE, forms=forms((4, 5), **TABLE), call=with_gaps(f))
        for f in (np.nansum, np.nanprod, np.nanmean, np.nanmax, np.nanmin)
    ],
    *[
        few(f, NEAR_ONE, forms=forms((4, 5), axis=[None, 0, -1]), call=with_gaps(f))
        for f in (np.nancumsum, np.nancumprod, np.nanargmax, np.nanargmin)
    ],
    few(np.nancumsum, INTEGER, forms=FLATTENING, name="nancumsum-integer"),
    few(np.ptp, REAL, forms=FILLED),
    few(np.count_nonzero, INTEGER, forms=reducing()),
    few(np.average, REAL, forms=reducing(False, returned=st.booleans())),
    few(
        np.average,
        REAL,
        POSITIVE,
        call=lambda a, w, **keywords: np.average(a, (2, 0), w, **keywords),
        forms=forms((2, 3, 4), (4, 2), returned=EITHER, keepdims=EITHER),
        name="average-weights",
    ),
    few(np.cov, REAL, REAL, forms=forms((3, 3), (3,), rowvar=EITHER, bias=EITHER, ddof=[None, 2])),
    few(
        np.cov,
        REAL,
        POSITIVE,
        call=lambda m, w, **keywords: np.cov(m, aweights=w, **keywords),
        forms=forms((2, 4), (4,), fweights=[None, [1, 2, 3, 1]], ddof=[0, 1]),
        name="cov-weights",
    ),
    few(np.corrcoef, REAL, REAL, forms=forms((4, 4), (4,), rowvar=EITHER)),
]

test_entry = checks_of(ENTRIES)


@pytest.mark.parametrize("std", [np.std, np.nanstd])
@pytest.mark.parametrize("wrap", [lambda f: f, ag.jit])
def test_std_without_spread(std, wrap):
    x = np.full(3, 0.1)  # whose mean is not quite 0.1
    assert wrap(ag.grad(std))(x).tolist() == [0, 0, 0]
    assert np.isnan(wrap(ag.hessian(std))(x)).all()


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_std_at_any_scale(scale):
    x = np.array([1.0, 2.0, 6.0])
    np.testing.assert_allclose(ag.grad(np.std)(x * scale), (x - 3) / (3 * x.std()))


@pytest.mark.parametrize("f", [np.nanmean, np.nanvar, np.nanstd, np.nanmax, np.nanprod])
def test_a_row_of_nan_leaves_the_others_alone(f):
    def total(x):
        return np.nansum(f(np.sqrt(x), axis=1))

    x = np.array([[1.0, 4.0, 2.0, -1.0], [-1.0, -1.0, -2.0, -3.0]])
    with np.errstate(all="ignore"):
        gradient, hessian = ag.grad(total)(x), ag.hessian(total)(x)
    clean = x[:1, :3]
    np.testing.assert_allclose(gradient, np.pad(ag.grad(total)(clean), (0, 1)))
    np.testing.assert_allclose(hessian, np.pad(ag.hessian(total)(clean), (0, 1)))


def test_perfect_correlation_is_no_kink():
    t = np.array([-1.0, 0.0, 1.0])
    bend = np.array([1.0, -2.0, 1.0])
    curvature = ag.grad(ag.grad(lambda e: np.corrcoef(t + e * bend, t)[0, 1]))(0.0)
    np.testing.assert_allclose(curvature, -3)


def test_weights_are_checked_in_every_compiled_call():
    average = ag.jit(lambda w: np.average([1.0, 3.0], weights=w))
    assert [average(np.ones(2)) for _ in range(2)] == [2, 2]
    with pytest.raises(ZeroDivisionError):
        average(np.array([1.0, -1.0]))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: np.var(x, mean=0.0), ag.UnsupportedError, "mean="),
        (lambda x: np.std(x, ddof=1, correction=1), ValueError, "correction"),
        (lambda x: np.nansum(x, out=np.zeros(())), ag.UnsupportedError, "out="),
        (lambda x: np.average(x, weights=[1.0]), TypeError, "Axis"),
        (lambda x: np.cov(x, aweights=[1, -1]), ValueError, "negative"),
        (lambda x: np.cov(x, fweights=[1, 0.5]), TypeError, "integer"),
        (lambda x: np.nanargmax(x * np.nan), ValueError, "All-NaN"),
    ],
)
def test_refusals(call, error, words):
    with pytest.raises(error, match=words):
        call(ag.Value([1.0, 2.0]))


@pytest.mark.parametrize("wrap", [lambda f: f, ag.jit], ids=["eager", "compiled"])
@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.std(x[0]),
        lambda x: np.sum(np.std(x[None], axis=0)),
        lambda x: np.nanstd(x + np.array([0, np.nan])),
    ],
)
def test_std_of_one_number_is_flat(f, wrap):
    assert wrap(ag.hessian(f))(np.array([2.0, 5.0])).tolist() == [[0, 0], [0, 0]]
