"""Phases, and the edges of `eig`. The entries run on complex numbers in `test_complex.py`."""

import numpy as np
import pytest
from numpy import linalg as la
from numpy.testing import assert_allclose

import autograd as ag

ROTATION = np.array([[0.0, -2.0], [1.0, 0.5]])
SYMMETRIC = np.array([[2.0, 1.0], [1.0, 4.0]])


def drawn(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=(*shape, 2)) @ [1, 1j]


def thin_svd(a):
    return la.svd(a, full_matrices=False)


def assert_slope(f, a, step=1e-7):
    """Both modes agree with finite differences."""
    e = drawn(*a.shape, seed=1)
    e = e if np.iscomplexobj(a) else e.real
    expected = (f(a + step * e) - f(a - step * e)) / (2 * step)
    assert_allclose(np.vdot(ag.grad(f)(a), e).real, expected, rtol=1e-5)
    assert_allclose(ag.jvp(f, (a,), (e,))[1], expected, rtol=1e-5)


# LAPACK takes other paths for large matrices, and for very tall or wide ones.
@pytest.mark.parametrize(
    ("factor", "a"),
    [
        *[(thin_svd, drawn(*shape)) for shape in [(30, 30), (12, 3), (3, 12), (5, 4), (4, 5)]],
        (la.eigh, drawn(40, 40)),
        (lambda a: la.eigh(a, "U"), drawn(40, 40)),
        (la.eig, drawn(12, 12)),
        (lambda a: [y * y for y in la.eig(a)], drawn(12, 12).real),  # here the signs jump
        (lambda a: la.qr(a, "complete"), drawn(6, 3)),
        (la.slogdet, drawn(3, 3)),
    ],
)
def test_a_result_may_depend_on_the_phases(factor, a):
    assert_slope(lambda a: sum(np.sum(y * drawn(*y.shape, seed=2)).real for y in factor(a)), a)


def without_phase(a):
    return np.sum(abs(drawn(3) @ la.eigh(a)[1]) ** 2 * [1, 2, 5])


def with_anchors_near(size):
    a = np.diag([1.0, 2, 4]) + size * drawn(3, 3)
    a[2, 1] = 0.3 + 0.4j
    return a


@pytest.mark.parametrize("size", [0, 1e-13, 1e-4])
def test_a_small_anchor_does_not_harm_a_result_without_phase(size):
    a, e, gradient = with_anchors_near(size), drawn(3, 3, seed=1), ag.grad(without_phase)
    assert_slope(without_phase, a)
    expected = (gradient(a + 1e-4 * e) - gradient(a - 1e-4 * e)) / 2e-4
    assert_allclose(ag.hvp(without_phase)(a, e), expected, atol=1e-5)
    assert_allclose(ag.jvp(gradient, (a,), (e,))[1], expected, atol=1e-5)


def test_an_anchor_too_small_to_follow_twice_leaves_only_the_gradient():
    a, gradient = with_anchors_near(1e-7), ag.grad(without_phase)
    assert_allclose(gradient(a), gradient(with_anchors_near(0)), atol=1e-5)
    assert not np.isfinite(ag.hvp(without_phase)(a, drawn(3, 3))[1:, 0]).any()


def test_a_phase_that_jumps_has_no_derivative():
    found = ag.grad(lambda a: la.eigh(a)[1][1, 1].imag)(np.diag([1 + 0j, 2]))
    assert np.isnan(found).any()
    found = ag.grad(lambda a: la.svd(a)[0][0, 2].real)(drawn(3, 2))
    assert np.isnan(found).any()


def turned_element(c, angle=0.0):
    """±cos(angle + arg c), up to |c|², while the anchors are 1 and |c|."""
    a = np.diag([1.0, 2]) + np.array([[0, 0], [1, 0]]) * c
    return (la.eigh(a)[1][1, 1] * np.exp(1j * angle)).real


def test_a_small_anchor_magnifies_a_small_slope_by_the_phase():
    value, gradient = ag.value_and_grad(turned_element)(1e-7 + 0j, 1e-8)
    assert_allclose(gradient.imag / value, -0.1, rtol=1e-5)


@pytest.mark.parametrize("size", [0.0, 1e-10])
def test_a_result_that_is_stationary_in_a_phase_that_jumps_has_no_curvature(size):
    assert np.isnan(ag.grad(ag.grad(lambda y: turned_element(size + 1j * y)))(0.0))


def test_the_dtype_of_eig_follows_the_numbers():
    def radius(a):
        return np.max(abs(la.eigvals(a)))

    compiled, gradient = ag.jit(la.eig), ag.grad(radius)
    for a in [SYMMETRIC, ROTATION, SYMMETRIC, ROTATION.astype(np.float32)]:
        for ours, theirs in zip(compiled(a), la.eig(a)):
            assert_allclose(ours, theirs, strict=True)
        assert_slope(radius, a.astype(float))
    stack = np.stack([SYMMETRIC, ROTATION])
    assert_allclose(ag.vmap(la.eigvals)(stack), la.eigvals(stack), strict=True)
    assert_allclose(ag.vmap(gradient)(stack), list(map(gradient, stack)))


def test_eigvals_keeps_numpys_order():
    a = np.random.default_rng(0).normal(size=(250, 250))
    assert_allclose(la.eigvals(ag.Value(a)).data, la.eigvals(a))


def test_repeated_eigenvalues_share_unless_vectors_are_missing():
    gradient = ag.grad(lambda a: np.sum(la.eigvals(a) ** 2).real)
    basis = drawn(3, 3).real
    a = basis @ np.diag([2.0, 2, 5]) @ la.inv(basis)
    assert_allclose(gradient(a), 2 * a.T)
    assert_slope(lambda a: np.sum(abs(la.eig(a)[1][:, np.argmax(la.eigvals(a).real)])), a)
    assert np.isnan(ag.grad(lambda a: la.eig(a)[1][1, 0])(np.eye(2))).any()
    for jordan in np.eye(3, k=1), np.diag([2.0, 2, 5]) + np.diag([1.0, 0], 1):
        assert np.isnan(gradient(jordan)).all()
        assert np.isnan(gradient(basis @ jordan @ la.inv(basis))).all()


def test_the_determinant_of_a_singular_matrix():
    a = drawn(3, 2) @ drawn(2, 3)
    assert_slope(lambda a: la.det(a).imag, a)
    assert_slope(lambda a: la.det(a).imag, a * [1, 1, 0])


def test_a_norm_is_curved_at_an_element_that_is_zero():
    assert_allclose(ag.hvp(la.norm)(np.array([2j, 0]), np.array([0, 1 + 1j])), [0, 0.5 + 0.5j])


def test_forward_mode_sees_a_phase_that_jumps():
    assert np.isnan(ag.hvp(turned_element)(0j, 1j))
