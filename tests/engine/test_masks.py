"""A discarded element contributes exactly zero: in both modes, at second order, in a batch."""

import numpy as np
import pytest

import autograd as ag
from tests.transforms.helpers import MODES, assert_same

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

X = np.array([-1.0, 0.0, 4.0])
ONES = np.ones(3)


def overwritten(x):
    y = np.sqrt(x)
    y[:2] = 0
    return y


# Each is the square root of the last element, and flat in the others.
DISCARDS = {
    "where": lambda x: np.where(x > 0, np.sqrt(x), 0),
    "index": lambda x: np.sqrt(x)[2:],
    "index array": lambda x: np.sqrt(x)[[2]],
    "mask": lambda x: np.sqrt(x)[X > 0],
    "maximum": lambda x: np.maximum(np.sqrt(np.abs(x)), 1.5),
    "max": lambda x: np.max(np.sqrt(np.abs(x))),
    "assignment": overwritten,
    "through shapes": lambda x: np.sum(np.stack([np.sqrt(x), 0 * x]).T, axis=1)[2],
    "from a checkpoint": lambda x: ag.checkpoint(np.sqrt)(x)[2],
    "in a checkpoint": lambda x: ag.checkpoint(lambda y: y[2])(np.sqrt(x)),
    "from vmap": lambda x: ag.vmap(np.sqrt)(x)[2],
}


@pytest.mark.parametrize("name", DISCARDS)
def test_a_discarded_element_contributes_zero(name):
    def f(x):
        return np.sum(DISCARDS[name](x))

    first, second = np.array([0, 0, 1 / 4]), np.array([0, 0, -1 / 32])
    assert_same(ag.jvp(f, (X,), (ONES,))[1], 1 / 4)
    assert_same(ag.hvp(f)(X, ONES), second)
    assert_same(ag.hessian(f)(X), np.diag(second))
    assert_same(ag.hessian_diagonal(f)(X), second)
    assert_same(ag.hessian_operator(f, X) @ ONES, second)
    assert_same(ag.vmap(ag.grad(f))(np.stack([X, X])), np.stack([first, first]))
    for inner in MODES:
        assert_same(ag.jacobian(f, mode=inner)(X), first)
        for outer in MODES:
            assert_same(ag.jacobian(ag.jacobian(f, mode=inner), mode=outer)(X), np.diag(second))


@pytest.mark.parametrize("wrap", [lambda f: f, ag.checkpoint, ag.jit, ag.vmap])
@pytest.mark.parametrize("mode", MODES)
def test_an_infinite_slope_stays_in_its_own_entry(mode, wrap):
    jacobian, x = ag.jacobian(wrap(np.sqrt), mode=mode), np.array([0.0, 4.0])
    for run in (jacobian, ag.jit(jacobian)):
        np.testing.assert_array_equal(run(x), [[np.inf, 0], [0, 0.25]])


def test_an_infinite_curvature_stays_in_its_own_entry():
    f, x = lambda x: np.sum(x**1.5), np.array([0.0, 4.0])
    np.testing.assert_array_equal(ag.hessian(f)(x), [[np.inf, 0], [0, 0.375]])
    np.testing.assert_array_equal(ag.hessian_diagonal(f)(x), [np.inf, 0.375])


@pytest.mark.parametrize("mode", MODES)
def test_a_true_zero_times_infinity_is_never_zero(mode):
    def f(x):
        return np.sqrt(x) ** 2

    for slope in (ag.jacobian(f, mode=mode)(np.zeros(2))[0, 0], ag.jvp(f, (0.0,), (1.0,))[1]):
        assert slope == 1 or np.isnan(slope)


@pytest.mark.filterwarnings("error")
def test_discarded_elements_give_no_warning():
    def f(x):
        with np.errstate(invalid="ignore"):
            return np.sum(np.where(x > 0, np.sqrt(x), 0))

    assert_same(ag.hessian(f)(X), np.diag([0, 0, -1 / 32]))
    assert_same(ag.vmap(ag.grad(f))(X), np.array([0, 0, 1 / 4]))
