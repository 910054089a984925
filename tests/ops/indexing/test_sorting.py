"""Sorting, searching, quantiles, differences and interpolation."""

import numpy as np
import pytest
from hypothesis import strategies as st

import autograd as ag
from autograd.testing.strategies import POSITIVE, REAL, Domain, axis_of, reducing, single
from tests.ops.entries import checks_of
from tests.ops.shapes.test_rearranging import Entry, axis_or_none, either, fixed

METHODS = [
    *("linear", "hazen", "weibull", "median_unbiased", "normal_unbiased", "midpoint"),
    *("interpolated_inverted_cdf", "averaged_inverted_cdf", "inverted_cdf"),
    *("lower", "higher", "nearest", "closest_observation"),
]
HOLES = np.array([[0, np.nan, 0, 0], [0, 0, 0, 0], [np.nan, 0, 0, 0]], np.float32)
AXES = {"axis": either([1, None, -2, (1, 0)]), "keepdims": st.booleans()}


def sides(x):
    """Partitioning leaves the order on either side open."""
    return np.sort(x[:2]), x[2], np.sort(x[3:])


def quantile(function, whole, holes=0):
    def call(a, q, **keywords):
        # In double precision, so that rounding cannot move q across a rank.
        return function(a + holes, whole * q.astype(float), **keywords)

    forms = fixed((3, 4), (2,), method=either(METHODS), **AXES)
    return Entry(function, REAL, Domain(0, 1), call=call, forms=forms)


def interp(x, xp, fp, left, period):
    return np.interp(x, np.sort(xp) + 0 * left, fp, left, period=period)


ENTRIES = [
    *[Entry(f, REAL, forms=single(1, axis=axis_or_none)) for f in (np.sort, np.argsort)],
    Entry(np.partition, REAL, call=lambda x: sides(np.partition(x, 2, 0)), forms=fixed((5,))),
    Entry(np.argpartition, REAL, call=lambda x: x.argpartition(1, 0)[1], forms=fixed((4, 2))),
    Entry(
        np.searchsorted,
        REAL,
        REAL,
        call=lambda a, v, side: np.searchsorted(a, v, side, np.argsort(a)),
        forms=fixed((4,), (2, 3), side=either(["left", "right"])),
    ),
    Entry(
        np.digitize,
        REAL,
        REAL,
        call=lambda x, bins, right: np.digitize(x, -np.sort(bins), right),
        forms=fixed((), (4,), right=st.booleans()),
    ),
    Entry(np.median, REAL, forms=reducing(empty=False)),
    Entry(
        np.nanmedian,
        REAL,
        call=lambda a, **k: np.nanmedian(a + HOLES, **k),
        forms=fixed((3, 4), **AXES),
    ),
    quantile(np.quantile, 1),
    quantile(np.percentile, 100),
    quantile(np.nanquantile, 1, HOLES),
    quantile(np.nanpercentile, 100, HOLES),
    Entry(np.diff, REAL, forms=single(1, n=either([1, 2, 0]), axis=axis_of, prepend=st.just(1.0))),
    Entry(
        np.ediff1d,
        REAL,
        REAL,
        call=lambda x, end, **k: np.ediff1d(x + 0 * end[0], end, **k),
        forms=fixed((2, 3), (2,), to_begin=either([None, 1.0])),
    ),
    Entry(
        np.unwrap,
        Domain(0, 1),
        call=lambda x, **k: np.unwrap(x + np.array([0, 6, 0, -6], np.int8), **k),
        forms=fixed((2, 4), axis=either([0, -1])),
    ),
    Entry(np.trapezoid, REAL, REAL, forms=fixed((3, 3), (3,), axis=either([0, -1]))),
    Entry(np.gradient, REAL, forms=fixed((3, 4), axis=AXES["axis"], edge_order=either([1, 2]))),
    Entry(
        np.gradient,
        REAL,
        Domain(0, 1),
        POSITIVE,
        call=lambda f, x, h, **k: np.gradient(f.astype(float), x + 2.0 * np.arange(4), h, **k),
        forms=fixed((4, 3), (4,), (), edge_order=either([1, 2])),
        name="gradient-by-spacing",
    ),
    Entry(
        np.interp,
        *[REAL] * 4,
        call=interp,
        forms=fixed((5,), (3,), (3,), (), period=either([None, 5])),
    ),
    Entry(np.polyval, REAL, REAL, forms=fixed((4,), (2, 3)) | fixed((1, 2), ())),
    Entry(np.vander, REAL, forms=fixed((3,), N=either([None, 0, 4]), increasing=st.booleans())),
]

test_entry = checks_of(ENTRIES)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n", [1, 4, 5])
def test_each_method_on_and_between_ranks(method, n):
    a, q = np.random.default_rng(n).normal(size=(2, n)), np.arange(41) / 40
    for function in np.quantile, np.nanquantile:
        expected = function(a, q, -1, method=method)
        np.testing.assert_allclose(
            function(ag.Value(a), q, -1, method=method).data, expected, 1e-13
        )


inf, nan = np.inf, np.nan
KNOTS = [0.0, 1.0, 3.0]
# The function, a point, and there the gradient and the diagonal of the Hessian.
EDGES = {
    "sort at a tie": (lambda x: np.sum(np.sort(x) ** 3), [2, 1, 2], [12, 3, 12], [12, 6, 12]),
    "sort discards": (lambda x: np.sort(np.sqrt(x))[-1], [4, 0], [1 / 4, 0], [-1 / 32, 0]),
    "median shares ties": (np.median, [3, 1, 3, 3, 7], [1 / 3, 0, 1 / 3, 1 / 3, 0], [0] * 5),
    "median of a pair": (lambda x: np.median(x) ** 2, [2, 2], [2, 2], [0.5, 0.5]),
    "median discards": (lambda x: np.median(np.sqrt(x)), [0, 4, 9], [0, 1 / 4, 0], [0, -1 / 32, 0]),
    "median near overflow": (np.median, [1e308, 1.7e308], [0.5, 0.5], [0, 0]),
    "quantile on a rank": (
        lambda x: np.quantile(np.sqrt(x), 1.0),
        [0, 4],
        [0, 1 / 4],
        [0, -1 / 32],
    ),
    "quantile beside infinity": (lambda x: np.quantile(x, 0.5), [-inf, 1, inf], [0, 1, 0], [0] * 3),
    "quantile by q at its ends": (lambda q: np.quantile(KNOTS, q).sum(), [0, 1], [2, 4], [0, 0]),
    "many quantiles with ties": (
        lambda x: np.quantile(x, np.arange(17) / 16, method="lower").sum(),
        [1, 0, 1],
        [4.5, 8, 4.5],
        [0] * 3,
    ),
    "nanmedian": (lambda x: np.nanmedian(x * [3, nan, 1]), [1, 1, 1], [1.5, 0, 0.5], [0] * 3),
    "nanquantile of nothing": (lambda x: np.nanquantile(x * nan, 0.3), [1, 2], [0, 0], [0, 0]),
    "interp outside": (
        lambda x: np.interp(x, KNOTS, KNOTS).sum(),
        [-inf, 2, inf],
        [0, 1, 0],
        [0] * 3,
    ),
    "interp on knots": (lambda x: np.interp(x, KNOTS, [0, 2, 8]).sum(), KNOTS, [2, 3, 3], [0] * 3),
    "interp at a jump": (lambda f: np.interp(1, [0, 1, 1], f), [1, 2, 3], [0, 0, 1], [0] * 3),
    "interp discards": (
        lambda f: np.interp(0, [0, 1], np.sqrt(f)),
        [4, 0],
        [1 / 4, 0],
        [-1 / 32, 0],
    ),
    "interp over a huge range": (
        lambda x: np.interp(x, [0, 1e200], [0, 3e200]).sum(),
        [1e199],
        [3],
        [0],
    ),
    "unwrap by its period": (
        lambda period: np.unwrap([0, 7, 15] + 0 * period, period=period[0]).sum(),
        [8],
        [-3],
        [0],
    ),
    "polyval at zero": (lambda x: np.polyval([1, 3, 2, 5], x).sum(), [0], [2], [6]),
    "vander at zero": (lambda x: np.vander(x, 4).sum(), [0, 1e-200], [1, 1], [2, 2]),
}


@pytest.mark.parametrize("edge", EDGES)
def test_edges(edge):
    f, x, gradient, curvature = EDGES[edge]

    def derivatives(x):
        return ag.grad(f)(x), ag.jacobian(f, mode="forward")(x), np.diag(ag.hessian(f)(x))

    for run in derivatives, ag.jit(derivatives):
        np.testing.assert_allclose(run(np.array(x, float)), [gradient, gradient, curvature], 1e-14)


@pytest.mark.parametrize("period", [4, 5])
def test_unwrap_keeps_integers(period):
    x = np.array([0, 2, 0, 3, 9, 1, -7])
    found = ag.jit(lambda x: np.unwrap(x, period=period))(x)
    np.testing.assert_array_equal(found, np.unwrap(x, period=period), strict=True)


@pytest.mark.parametrize("ties", [False, True])
def test_a_long_sort_keeps_ties_in_order(ties):
    x = np.random.default_rng(0).normal(size=1000).round(1 if ties else 15)
    ranks = ag.grad(lambda x: np.sort(x) @ np.arange(1000))(x)
    np.testing.assert_array_equal(np.argsort(ranks), np.argsort(x, stable=True))
