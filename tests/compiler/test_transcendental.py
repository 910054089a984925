import numpy as np
import pytest
from scipy.special import betaln, erf, erfc, ndtr, psi, xlog1py, xlogy

import autograd as ag
from tests.compiler.inspection import compile_for, numpy_calls, programs

FUNCTIONS = [np.exp, np.log, np.log1p, np.tanh, np.sin, np.cos, np.sqrt, np.expm1, np.arctan]
FUNCTIONS += [lambda x, y=y: x**y for y in (0.25, -1.75, 3, 7, 11.5, 83.25, -2)]
FUNCTIONS += [np.sinh, np.cosh]
FUNCTIONS += [lambda x, f=f: f(x, np.roll(x, 20_011)) for f in (np.hypot, np.arctan2)]
FUNCTIONS += [lambda x: 1.25**x, lambda x: np.abs(x) ** x[::-1]]


def samples(dtype):
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    every_scale = rng.integers(0, 256, 200_000 * info.bits // 8, np.uint8).view(dtype)
    edges = np.log([info.max, info.tiny, info.smallest_subnormal])
    near = [rng.normal(c, s, 20_000) for c in (0, 1, -1, *edges) for s in (1e-4, 0.3, 30)]
    special = [0, np.inf, np.nan, 1, info.max, info.tiny, info.smallest_subnormal]
    zeros_of_waves = np.arange(60_000) * np.pi / 2
    x = np.concatenate([*near, zeros_of_waves, special, np.negative(special)]).astype(dtype)
    return np.concatenate([x, every_scale[~np.isnan(every_scale)]])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_within_four_ulp_with_the_same_special_values(each_width, dtype):
    x = samples(dtype)
    compiled = ag.jit(lambda x: [function(x) for function in FUNCTIONS])
    with np.errstate(all="ignore"):
        results = compiled(x)
        assert numpy_calls(*programs(compiled)) == []
        for function, found in zip(FUNCTIONS, results):
            expected = function(x.astype(np.float64)).astype(dtype)
            finite = np.isfinite(expected)
            np.testing.assert_array_equal(found[~finite], expected[~finite])
            assert (np.signbit(found) == np.signbit(expected))[finite].all(), function
            ulps = np.abs(found - expected)[finite] / np.spacing(np.abs(expected[finite]))
            assert ulps.max() <= 4, function


@pytest.mark.parametrize("dtype, tolerance", [(np.float32, 1e-4), (np.float64, 1e-10)])
@pytest.mark.parametrize("wrap", [ag.jit, lambda function: function])
def test_slope_of_tanh_keeps_its_digits_in_the_tails(dtype, tolerance, wrap):
    x = np.linspace(-40, 40, 4001).astype(dtype)
    found = wrap(ag.grad(lambda x: np.sum(np.tanh(x))))(x)
    np.testing.assert_allclose(found, np.cosh(x.astype(np.float64)) ** -2, rtol=tolerance)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_error_functions_keep_their_digits_in_the_tails(dtype):
    x, info, functions = samples(dtype), np.finfo(dtype), (erf, erfc, ndtr)
    compiled = ag.jit(lambda x: [function(x) for function in functions])
    results = compiled(x)
    assert numpy_calls(*programs(compiled)) == []
    for function, found in zip(functions, results):
        expected = function(x.astype(np.float64))
        is_exact = ~np.isfinite(x) | (x == 0)
        np.testing.assert_array_equal(found[is_exact], expected[is_exact])
        # In a tail that falls to zero, the last digit of x alone moves the result by x² digits.
        tail = np.where((expected < 0.5) & (function is not erf), np.clip(x, -40, 40), 0)
        allowed = (8 + 2 * tail**2) * info.eps * np.abs(expected) + info.tiny
        assert np.all((np.abs(found - expected) <= allowed)[~is_exact]), function


def test_digamma():
    rng = np.random.default_rng(0)
    edges = [0.0, -0.0, -1, -7, 1, 9, np.inf, -np.inf, np.nan, 1e-300, 1e300]
    x = np.concatenate([edges, rng.uniform(-30, 30, 5000), 10 ** rng.uniform(-20, 20, 5000)])
    assert not numpy_calls(compile_for(lambda x: psi(x), x))
    expected, left = psi(x), (x < 0) & (x != np.floor(x))  # SciPy loses digits beside the poles
    expected[left] = psi(x[left] + 31) - np.sum(1 / (x[left, None] + np.arange(31)), axis=1)
    np.testing.assert_allclose(ag.jit(lambda x: psi(x))(x), expected, rtol=1e-14, atol=1e-14)


def test_the_slope_of_betaln_keeps_its_digits_for_a_short_step():
    a, b = np.meshgrid(10.0 ** np.arange(-8, 12), 10.0 ** np.arange(-12, 12))
    a, b = np.append(a, [-2.5, 3, 3]), np.append(b, [0.25, -2.75, np.inf])
    slope = ag.grad(lambda a: np.sum(betaln(a, b)))
    assert not numpy_calls(compile_for(slope, a))
    np.testing.assert_allclose(ag.jit(slope)(a), slope(a), rtol=1e-11)


@pytest.mark.parametrize("function", [xlogy, xlog1py])
def test_a_product_with_a_logarithm(function):
    x, y = np.meshgrid(*[[0.0, 1, -1, 0.5, -2, np.inf, np.nan]] * 2)
    compiled = ag.jit(lambda x, y: function(x, y))
    np.testing.assert_allclose(compiled(x, y), function(x, y), rtol=1e-15)
