"""Linear algebra at zeros, extreme scales, singular matrices and repeated values."""

import itertools
import tracemalloc

import numpy as np
import pytest
import scipy.linalg
from numpy import linalg as la
from numpy.testing import assert_allclose, assert_array_equal

import autograd as ag
from autograd.testing.differences import slope


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def with_values(values, rows=None):
    """A matrix with these singular values up to rounding, symmetric unless `rows` is given."""
    n = len(values)
    v = la.qr(normal(n, n)).Q
    return (v if rows is None else la.qr(normal(rows, n) + 1).Q) * values @ v.T


def weighted(y):
    return np.sum(y * normal(*y.shape))


def gradients(f, x):
    """By the reverse sweep, compiled, and in forward mode."""
    return [ag.grad(f)(x), ag.jit(ag.grad(f))(x), ag.jacobian(f, mode="forward")(x)]


def assert_differences_agree(f, x, second=True):
    v = normal(*x.shape)[::-1]
    for gradient in gradients(f, x):
        assert_allclose(np.sum(gradient * v), slope(f, [x], [v]), rtol=1e-7)
    if second:
        assert_allclose(ag.hvp(f)(x, v), slope(ag.grad(f), [x], [v]), atol=1e-7)


@pytest.mark.parametrize(
    ("shape", "order"),
    [((3,), p) for p in (None, 1, 3, 4, 0.5, -1, np.inf, -np.inf)]
    + [((2, 3), p) for p in ("fro", "nuc", 1, 2, -2, np.inf)],
)
def test_a_norm_at_zero_has_gradient_zero_and_no_second_derivative(shape, order):
    def f(x):
        return la.norm(x, order)

    assert_array_equal(gradients(f, np.zeros(shape)), 0)
    for g in (f, lambda x: f(x) ** 2):
        assert np.isnan(ag.hessian(g)(np.zeros(shape)).reshape(-1)[0])


@pytest.mark.parametrize("order", [2, 3, -2])
@pytest.mark.parametrize("scale", [1e200, 1e-200, np.float32(1e30), np.float32(1e-30)])
def test_a_norm_neither_overflows_nor_underflows(order, scale):
    def f(x):
        return np.sum(la.norm(x, order, axis=0))

    x = np.array([[3, 1], [-4, 2]], type(scale))
    assert_allclose(f(ag.Value(x * scale)).data, f(x) * scale, rtol=1e-6)
    assert_allclose(ag.grad(f)(x * scale), ag.grad(f)(x), rtol=1e-6)
    assert_allclose(ag.hessian(f)(x * scale) * scale, ag.hessian(f)(x), rtol=1e-5)


def test_a_discarded_norm_leaves_no_nan():
    def f(x):
        return la.norm(x, axis=1)[0]

    x = np.array([[0.0, 2.0], [0.0, 0.0], [np.inf, np.nan]])
    expected = np.zeros((3, 2, 3, 2))
    expected[0, 0, 0, 0] = 0.5
    for hessian in (ag.hessian(f), ag.jit(ag.hessian(f))):
        assert_array_equal(hessian(x), expected)


def leibniz(a):
    n = len(a)
    orders = np.array(list(itertools.permutations(range(n))))
    picked = a[np.arange(n), orders]
    product = picked[:, 0] * picked[:, 1] * picked[:, 2] * picked[:, 3]
    return np.sum(la.det(np.eye(n)[orders]) * product)


@pytest.mark.parametrize("rank", range(5))
@pytest.mark.parametrize("make", [np.diag, lambda values: with_values(values, 4)])
def test_det_is_right_to_third_order_at_any_rank(rank, make):
    a, v = make(np.arange(1.0, 5) * (np.arange(4) < rank)), normal(4, 4)
    assert_allclose(gradients(la.det, a), [ag.grad(leibniz)(a)] * 3, atol=1e-12)
    assert_allclose(ag.hessian(la.det)(a), ag.hessian(leibniz)(a), atol=1e-12)
    third = [ag.grad(lambda a, f=f: weighted(ag.hvp(f)(a, v.T)))(a) for f in (la.det, leibniz)]
    assert_allclose(*third, atol=1e-11)


@pytest.mark.parametrize("scale", [1e200, 1e-200])
def test_the_gradient_of_det_survives_a_determinant_out_of_range(scale):
    with np.errstate(over="ignore"):
        gradient = ag.grad(la.det)(scale * np.array([[1.0, 2], [3, 5]]))
    assert_allclose(gradient / scale, [[5, -3], [-2, 1]])


@pytest.mark.parametrize("f", [lambda a: la.slogdet(a).logabsdet, lambda a: la.cond(a, 1)])
def test_a_singular_matrix_spoils_only_its_own_gradient(f):
    a = np.stack([normal(2, 2), np.ones((2, 2))])
    assert_allclose(f(ag.Value(a)).data, f(a))
    gradient = ag.grad(lambda a: np.sum(f(a)))(a)
    assert_allclose(gradient[0], ag.grad(f)(a[0]))
    assert np.isnan(gradient[1]).all()


REPEATED = [np.diag([1.0, 1, 3]), with_values([1.0, 1, 3])]


@pytest.mark.parametrize("a", REPEATED)
def test_functions_of_repeated_values_have_a_gradient_and_no_wrong_hessian(a):
    for values in (la.eigvalsh, la.svdvals):

        def f(a, values=values):
            return np.sum(values(a) ** 4)

        assert_differences_agree(f, a, second=False)
        assert np.isnan(ag.hvp(f)(a, normal(3, 3))[-1]).all()


@pytest.mark.parametrize("a", REPEATED)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_vectors_of_repeated_values_have_no_gradient(a, dtype):
    for vectors in (lambda a: la.eigh(a)[1], lambda a: la.svd(a).U, lambda a: la.svd(a).Vh):
        for gradient in gradients(lambda a, f=vectors: weighted(f(a)), a.astype(dtype)):
            assert np.isnan(gradient[-1]).all()


@pytest.mark.parametrize("a", [*REPEATED, np.diag([0.0, 0, 3])])
def test_a_simple_value_and_its_vector_do_not_suffer_from_other_repeats(a):
    assert_differences_agree(lambda a: la.eigvalsh(a)[-1], a)
    assert_differences_agree(lambda a: la.norm(a, 2), a)
    assert_differences_agree(lambda a: weighted(la.eigh(a)[1][:, -1]) ** 2, a, second=False)
    tall = np.concatenate([a, np.zeros((2, 3))])
    assert_differences_agree(lambda a: weighted(la.svd(a).U[:, 0]) ** 2, tall, second=False)


def test_tied_values_share_equally_but_tiny_ones_are_told_apart():
    assert_allclose(ag.grad(lambda a: la.eigvalsh(a)[0])(np.eye(2)), np.eye(2) / 2)
    rotation = la.qr(normal(3, 3)).Q
    assert_allclose(ag.grad(lambda a: la.norm(a, 2))(rotation), rotation / 3)
    graded = np.array([1e-20, 1e-18, 1])
    gradient = ag.grad(lambda a: np.sum(np.log(la.eigvalsh(a))))(np.diag(graded))
    assert_allclose(gradient, np.diag(1 / graded))


def test_a_full_svd_differentiates_all_but_an_arbitrary_basis():
    a = normal(5, 2)
    assert_differences_agree(lambda a: weighted(la.svd(a).U[:, :2] ** 2), a)
    assert np.isnan(ag.grad(lambda a: weighted(la.svd(a).U))(a)).all()


def test_the_factors_of_a_singular_matrix_multiply_back_to_it():
    def f(a):
        u, s, vh = la.svd(a)
        return weighted(u * s @ vh)

    assert_allclose(ag.grad(f)(np.diag([2.0, 1, 0])), normal(3, 3))


def test_qr_of_dependent_columns_gives_nan_and_of_a_triangle_does_not():
    dependent = normal(4, 1) * [1, 0.3]
    assert np.isnan(ag.grad(lambda a: weighted(la.qr(a).Q))(dependent)).all()
    triangle = np.triu(normal(4, 2))
    assert_differences_agree(lambda a: weighted(la.qr(a, "complete").Q[:, 1]) ** 2, triangle)
    assert np.isnan(ag.grad(lambda a: weighted(la.qr(a, "complete").Q))(triangle)).all()


@pytest.mark.parametrize("values", [[2, 2, 2], [2, 2, 0], [2, 0, 0], [2, 0.5, 0.5], [2, 2, 0.5]])
def test_pinv_and_lstsq_are_right_for_repeated_and_dropped_values(values):
    a = with_values(values, 4)
    assert_differences_agree(lambda a: weighted(la.pinv(a, 0.4)), a)
    assert_differences_agree(lambda a: weighted(la.lstsq(a.T, [1, 2, 3], 0.4)[0]), a)


@pytest.mark.parametrize("scale", [1e200, 1e-200])
def test_pinv_and_svd_square_nothing_out_of_range(scale):
    a = normal(3, 2)
    for f in (lambda a, c: weighted(la.pinv(a) * c), lambda a, c: weighted(la.svd(a).U ** 2)):
        assert_allclose(ag.grad(f)(a * scale, scale) * scale, ag.grad(f)(a, 1))


def test_the_gradient_of_an_ill_conditioned_fit_is_as_good_as_by_qr():
    a = np.vander(np.linspace(0, 1, 30), 11)
    b = a @ np.ones(11)

    def by_qr(a):
        q, r = la.qr(a)
        return weighted(ag.solve_triangular(r, q.T @ b))

    expected = ag.grad(by_qr)(a)
    gradient = ag.grad(lambda a: weighted(la.lstsq(a, b)[0]))(a)
    assert_allclose(gradient, expected, rtol=0, atol=1e-6 * np.abs(expected).max())


@pytest.mark.parametrize(
    ("f", "shape"),
    [
        (lambda a: la.lstsq(a, np.ones(2000))[0], (2000, 3)),
        (la.pinv, (3, 2000)),
        (lambda a: la.qr(a).Q, (2000, 3)),
        (lambda a: la.solve(a, np.ones((200, 60, 1))), (60, 60)),
    ],
)
def test_no_rule_makes_an_array_far_larger_than_the_data(f, shape):
    a = normal(*shape)
    tracemalloc.start()
    ag.grad(lambda a: np.sum(f(a)))(a)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e6


@pytest.mark.parametrize("lower", [False, True])
def test_a_large_triangular_solve_reads_only_its_triangle(lower):
    a, b = normal(75, 75) + 20 * np.eye(75), normal(75, 2)
    expected = scipy.linalg.solve_triangular(a, b, lower=lower)
    a[~(np.tri(75, dtype=bool) if lower else np.tri(75, dtype=bool).T)] = np.nan
    assert_allclose(ag.solve_triangular(a, b, lower=lower, check_finite=False), expected)
    with pytest.raises(ValueError, match="NaN"):
        ag.solve_triangular(a, b, lower=lower)


@pytest.mark.parametrize("size", [1, 1e100, 1e-100])
def test_expm_keeps_its_accuracy_for_close_eigenvalues_and_any_cotangent(size):
    gradient = ag.grad(lambda a: size * weighted(ag.expm(a)))(np.diag([10, 10 + 1e-12]))
    assert_allclose(gradient / size, np.exp(10) * normal(2, 2), rtol=1e-10)


@pytest.mark.parametrize("function", [la.eigh, la.svd, la.qr, la.slogdet])
def test_results_are_numpys_named_tuples(function):
    assert type(function(ag.Value(np.eye(2)))) is type(function(np.eye(2)))


@pytest.mark.parametrize(
    "call",
    [
        *[la.inv, la.det, la.eigh, la.cholesky, la.slogdet],
        lambda a: la.solve(a, [1, 2]),
        lambda a: la.solve(a @ a.T, [1, 2]),
        lambda a: la.solve(np.eye(3), a),
        lambda a: la.lstsq(a, [1, 2, 3]),
        lambda a: la.matrix_power(a, 1),
        lambda a: la.matrix_power(a @ a.T, 0.5),
        lambda a: la.multi_dot([a, a[0], a]),
        lambda a: la.norm(a, 3),
        lambda a: la.norm(a[0], "fro"),
        lambda a: la.norm(a, axis=(0, 0)),
        lambda a: la.norm(a[None], 2),
        lambda a: la.pinv(a, 0.1, rtol=0.1),
        lambda a: la.qr(a, "thin"),
        lambda a: la.eigh(a @ a.T, "X"),
        lambda a: la.cond(a, 1),
    ],
)
def test_what_numpy_refuses_is_refused_alike(call):
    with pytest.raises((ValueError, TypeError)) as theirs:
        call(np.ones((2, 3)))
    with pytest.raises(theirs.type):
        call(ag.Value(np.ones((2, 3))))
