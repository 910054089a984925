import itertools

import numpy as np
import pytest

import autograd as ag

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
