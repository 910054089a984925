import itertools

import numpy as np
import pytest

import autograd as ag
from tests.compiler.inspection import compile_for, numpy_calls

SPECIAL = [-np.inf, -2, -1, -0.5, -0.0, 0, 0.5, 1, 2, 3, np.inf, np.nan]


@pytest.fixture(autouse=True)
def quietly():
    with np.errstate(all="ignore"):
        yield


def assert_same(got, want):
    np.testing.assert_allclose(got, want, rtol=1e-6)
    assert (np.signbit(got) == np.signbit(want))[want == 0].all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_powers(dtype):
    power, bases = ag.jit(np.power), np.array(SPECIAL, dtype)
    x, y = np.array(list(itertools.product(SPECIAL, SPECIAL)), dtype).T
    assert_same(power(x, y), np.power(x.copy(), y.copy()))
    exponents = [
        form for y in SPECIAL for form in (y, np.full(1, y, dtype), np.full_like(bases, y))
    ]
    constant = ag.jit(lambda x: [np.power(x, y) for y in exponents])(bases)
    for y, result in zip(exponents, constant):
        assert_same(result, np.power(bases, y))
        assert_same(power(bases, y), np.power(bases, y))


@pytest.mark.parametrize("to", [np.int8, np.uint8, np.int32, np.uint32, np.int64, np.uint64])
def test_casts_out_of_range(to):
    x = np.array([*SPECIAL, 300, -300, 2.0**31, 2.0**32 + 1, 2.0**63, -1e19, 1e30])
    for f in lambda x: x.astype(to), lambda x: x.astype(np.float32).astype(to):
        np.testing.assert_array_equal(ag.jit(f)(x), f(x), strict=True)


@pytest.mark.parametrize("position", [2.0**32 + 1, -(2.0**32), 1e30])
def test_a_huge_position_does_not_wrap_into_a_table(position):
    look_up = ag.jit(lambda table, x: table[np.floor(x).astype(np.int32)])
    assert look_up(np.arange(2.0), np.ones(1)) == 1
    with pytest.raises(IndexError):
        look_up(np.arange(2.0), np.array([position]))


def native(function, *args):
    program = compile_for(function, *args)
    assert numpy_calls(program) == []
    return program(*args)[0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("ufunc", [np.hypot, np.arctan2, np.remainder])
def test_functions_of_two_numbers(ufunc, dtype):
    info = np.finfo(dtype)
    numbers = [*SPECIAL, info.max, -info.max, info.tiny, 3 * info.smallest_subnormal]
    x, y = np.array(list(itertools.product(numbers, numbers)), dtype).T.copy()
    assert_same(native(ufunc, x, y), ufunc(x, y))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_remainders_are_exact(dtype):
    rng = np.random.default_rng(0)
    y = rng.normal(size=20_000).astype(dtype)
    multiples = (y * np.round(rng.normal(size=y.size) * 10 ** rng.uniform(0, 18, y.size))).astype(
        dtype
    )
    for x in multiples, np.nextafter(multiples, 0), np.nextafter(multiples, np.inf), y[::-1] * 9:
        np.testing.assert_array_equal(native(np.remainder, x, y), x % y)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_lengths_at_every_scale(dtype):
    info = np.finfo(dtype)
    scales = np.ldexp(dtype(1), np.arange(info.minexp - info.nmant, info.maxexp - 3))
    rows = scales[:, None] * np.array([3, 0, -4], dtype)
    np.testing.assert_array_equal(native(lambda x: np.linalg.norm(x, axis=1), rows), 5 * scales)


TRIPLES = np.array(list(itertools.product(SPECIAL, repeat=3)))


@pytest.mark.parametrize("function", [np.argmax, np.argmin, np.linalg.norm, np.prod, np.cumprod])
def test_reductions_of_special_values(function):
    assert_same(native(lambda x: function(x, axis=1), TRIPLES), function(TRIPLES, axis=1))


@pytest.mark.parametrize("side", ["left", "right"])
def test_searching_among_special_values(side):
    table, x = np.repeat(SPECIAL, 2), np.array([*SPECIAL, 0.7])
    found = native(lambda table, x: np.searchsorted(table, x, side), table, x)
    np.testing.assert_array_equal(found, np.searchsorted(table, x, side), strict=True)


@pytest.mark.parametrize("mode", ["valid", "same", "full"])
def test_an_infinity_in_a_kernel_meets_no_padding(mode):
    a, v = np.arange(1.0, 30), np.array([np.inf, 2, 3, 4])
    assert_same(native(lambda a, v: np.convolve(a, v, mode), a, v), np.convolve(a, v, mode))


@pytest.mark.parametrize("first", [np.inf, 0.0, 1e300])
def test_the_curvature_of_a_product_with_a_special_factor(first):
    x, curvature = np.array([first, 2.0, 3.0, 1e-300]), ag.hvp(np.prod)
    assert_same(native(curvature, x, x[::-1].copy()), curvature(x, x[::-1]))


@pytest.mark.parametrize(("side", "want"), [(b"left", 1), (b"right", 3)])
def test_a_side_given_as_bytes(side, want):
    search = ag.jit(lambda table, x: np.searchsorted(table, x, side))
    for _ in range(2):
        assert search(np.array([0.0, 1, 1, 2]), np.ones(1)) == want


def test_a_short_running_sum_keeps_the_sign_of_zero():
    assert_same(native(lambda x: np.cumsum(x, 1), TRIPLES), np.cumsum(TRIPLES, 1))


def test_a_short_running_sum_overflows_only_where_numpy_does():
    x = np.array([1e308, 1e308, -1e308, -1e308, 1, 1, 1, 1])
    assert_same(native(np.cumsum, x), np.array([1e308, *[np.inf] * 7]))
    slopes = ag.grad(lambda x, weights: np.sum(np.cumsum(x) * weights))
    assert_same(native(slopes, np.zeros(3), x[:3]), np.array([1e308, 0, -1e308]))
