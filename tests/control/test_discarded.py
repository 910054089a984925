"""What did not run, or was not used, contributes exactly zero, whatever it holds."""

import numpy as np
import pytest

import autograd as ag
import nn
from tests.transforms.helpers import assert_same, loop, opaque_sine

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
either_way = pytest.mark.parametrize("wrap", [lambda f: f, ag.jit], ids=["plain", "jit"])


@either_way
@pytest.mark.parametrize("bad", [np.nan, np.inf, -1.0, 0.0])
def test_unused_iterations(wrap, bad):
    def early(w, xs):
        return ag.scan(lambda c, x: (c * np.sqrt(w * x), c * np.sqrt(x)), w, xs)[1][:2].sum()

    slopes = wrap(ag.grad(early, (0, 1)))(np.float64(1), np.array([4.0, 1.0, bad, bad]))
    assert_same(slopes, (5.0, np.array([0.5, 1, 0, 0])))


def test_unused_iterations_at_the_second_order():
    def early(w):
        xs = np.array([2.0, np.nan, np.inf])
        return ag.scan(lambda c, x: (c * w * x, c), w, xs)[1][1]

    assert ag.grad(ag.grad(early))(3.0) == ag.hessian(early)(3.0) == 4
    assert ag.jvp(early, (3.0,), (1.0,))[1] == 12


def test_an_unused_part_of_the_carry():
    def first(x):
        return ag.scan(lambda c, _: (np.sqrt(c), None), x, length=2)[0][0]

    assert ag.grad(first)(np.array([1.0, -1.0, 0.0])).tolist() == [0.25, 0, 0]


@either_way
def test_an_untaken_branch(wrap):
    def f(w, x):
        return ag.cond(x > 0, lambda: w * np.sqrt(w * x), lambda: w * w)

    def summed(w, xs):
        return ag.vmap(f, (None, 0))(w, xs).sum()

    w, xs = np.float64(1), np.array([4.0, -1.0, 0.0, np.nan, -np.inf])
    assert_same(wrap(ag.grad(summed, (0, 1)))(w, xs), (11.0, np.array([0.25, 0, 0, 0, 0])))
    assert_same(wrap(ag.grad(ag.grad(summed)))(w, xs), 9.5)
    assert wrap(ag.grad(f, (0, 1)))(w, xs[3]) == (2, 0)


@either_way
@pytest.mark.parametrize("order", [1, -1])
def test_a_singular_matrix_in_an_untaken_branch(wrap, order):
    def f(A):
        return ag.cond(A[0, 0] > 0, lambda: np.linalg.inv(A).sum(), lambda: A.sum())

    batch = np.stack([np.zeros((2, 2)), 2 * np.eye(2)])[::order]
    expected = np.stack([np.ones((2, 2)), np.full((2, 2), -0.25)])[::order]
    assert_same(wrap(ag.vmap(ag.grad(f)))(batch), expected)
    assert_same(loop(wrap(ag.grad(f)), batch), expected)


@either_way
@pytest.mark.parametrize("order", [1, -1])
def test_a_bad_index_in_an_untaken_branch(wrap, order):
    def summed(table, indices):
        look_up = ag.vmap(lambda i: ag.cond(i < 3, lambda: table[i] ** 2, lambda: 0.0))
        return look_up(indices).sum()

    slope = wrap(ag.grad(summed))(np.array([np.inf, 2.0, 3.0]), np.array([7, 1, 3, 2])[::order])
    assert slope.tolist() == [0, 4, 6]


def test_bad_labels_in_an_untaken_branch():
    def loss(a, t):
        return ag.cond(t[0] < 2, lambda: nn.cross_entropy(a, t), lambda: 0.0)

    slopes = ag.vmap(ag.grad(loss))(np.zeros((2, 1, 2)), np.array([[5], [1]]))
    assert slopes.tolist() == [[[0, 0]], [[0.5, -0.5]]]


def test_a_custom_primitive_in_an_untaken_branch():
    def summed(xs):
        return ag.vmap(lambda x: ag.cond(x < 1, opaque_sine, np.zeros_like, x))(xs).sum()

    assert ag.grad(summed)(np.array([np.inf, 0.0])).tolist() == [0, 1]


def test_an_example_is_not_spoilt_by_the_one_whose_inputs_it_borrows():
    def f(A):
        return ag.cond(A[0, 0] > 0, lambda: np.sqrt(np.linalg.inv(A)).sum(), lambda: A.sum())

    batch = np.stack([np.eye(2), np.zeros((2, 2))])
    assert ag.grad(lambda batch: ag.vmap(f)(batch).sum())(batch)[1].tolist() == [[1, 1], [1, 1]]


@either_way
def test_a_finished_example(wrap):
    def logs(w, x):
        return ag.while_loop(lambda x: x > 0, lambda x: w * np.log(x), x)

    def plain(w, x):
        while x > 0:
            x = w * np.log(x)
        return x

    w, xs = np.float64(1), np.array([0.0, -3.0, 0.5, 20.0])
    expected = loop(lambda x: ag.grad(plain, (0, 1))(w, x), xs)
    assert_same(wrap(ag.vmap(ag.grad(logs, (0, 1)), (None, 0)))(w, xs), expected)
    summed = ag.grad(lambda w, xs: ag.vmap(logs, (None, 0))(w, xs).sum(), (0, 1))
    assert_same(wrap(summed)(w, xs), (expected[0].sum(), expected[1]))


@pytest.mark.parametrize("mode", ["forward", "reverse"])
def test_a_finished_example_at_the_second_order(mode):
    def summed(xs):
        return ag.vmap(lambda x: ag.while_loop(lambda x: x > 0, np.log, x))(xs).sum()

    curvature = ag.jacobian(ag.grad(summed), mode=mode)(np.array([0.0, -3.0, 0.5]))
    assert_same(curvature, np.diag([0.0, 0, -4]))


@either_way
def test_a_finished_example_has_run_off_the_end_of_its_array(wrap):
    def rest(xs, start):
        def add(carry):
            return carry[0] + 1, carry[1] + xs[carry[0]] ** 2

        return ag.while_loop(lambda carry: carry[0] < 3, add, (start, 0.0))[1]

    slopes = wrap(ag.vmap(ag.grad(rest), (None, 0)))(np.arange(1.0, 4), np.array([3, 0, 2]))
    assert slopes.tolist() == [[0, 0, 0], [2, 4, 6], [0, 0, 6]]


def test_a_loop_that_would_never_end_in_an_untaken_branch():
    def doubled(x):
        return ag.while_loop(lambda x: x < 8, lambda x: 2 * x, x)

    slope = ag.grad(lambda x: ag.cond(x > 0, doubled, np.negative, x))
    assert ag.vmap(slope)(np.array([0.0, 1.0, -1.0])).tolist() == [-1, 8, -1]
    assert slope(0.0) == -1
