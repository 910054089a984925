"""`apply_along_axis`, `piecewise`, `polyfit` and `unique`."""

import numpy as np
import pytest

import autograd as ag
from autograd.testing.strategies import POSITIVE, REAL
from tests.ops.entries import Entry, checks_of
from tests.ops.shapes.test_rearranging import either, fixed

SIGNS = np.array([-1, 1, 0, 1])
GRID = np.arange(5, dtype=np.float32) - 2


def along(x, axis):
    return np.apply_along_axis(lambda row, k: np.outer(row, np.sin(k * row)), axis, x, 2)


def piecewise(x, c):
    return np.piecewise(x, [SIGNS < 0, SIGNS > 0], [np.sin, lambda part: part * part, c])


def polyfit(x, y, w, cov):
    return np.polyfit(GRID + np.sin(x) / 4, y, 1, w=1 + np.tanh(w), cov=cov)


def unique(x, axis):
    return np.unique((GRID[:3] + np.sin(x) / 4)[[[2, 0], [1, 0], [2, 0]],], axis=axis)


ENTRIES = [
    Entry(
        np.apply_along_axis, REAL, call=along, forms=fixed((2, 3), axis=either([0, -1])), examples=3
    ),
    Entry(np.piecewise, REAL, REAL, call=piecewise, forms=fixed((4,), ()), examples=3),
    Entry(
        np.polyfit,
        REAL,
        REAL,
        POSITIVE,
        call=polyfit,
        forms=fixed((5,), (5, 2), (5,), cov=either([False, "unscaled", True])),
        examples=3,
    ),
    Entry(np.unique, REAL, call=unique, forms=fixed((3,), axis=either([None, 0, 1])), examples=3),
]
test_entries = checks_of(ENTRIES)


@pytest.mark.parametrize("equal_nan", [True, False])
def test_unique_gives_all_that_numpy_gives(equal_nan):
    x = np.array([[2, np.nan, -1], [np.nan, 2, 0]])
    found = np.unique(ag.Value(x), True, True, True, equal_nan=equal_nan)
    np.testing.assert_equal(
        (found[0].data, *found[1:]), np.unique(x, True, True, True, equal_nan=equal_nan)
    )


def test_the_first_of_equal_elements_gets_the_gradient():
    gradient = ag.jit(ag.grad(lambda x: np.unique(x).sum()))
    assert gradient(np.array([2.0, 1.0, 2.0])).tolist() == [1, 1, 0]
    assert gradient(np.array([1.0, 1.0, 2.0])).tolist() == [1, 0, 1]


def test_piecewise_calls_each_function_on_its_own_part():
    gradient = ag.jit(ag.grad(lambda x: np.piecewise(x, [x > 0], [np.log, 1]).sum()))
    assert gradient(np.array([-1.0, 2.0])).tolist() == [0, 0.5]
    assert gradient(np.array([4.0, 2.0])).tolist() == [0.25, 0.5]
    assert ag.grad(lambda x: np.piecewise(x, [x < 0, x >= 0], [0, np.square]))(3.0) == 6
