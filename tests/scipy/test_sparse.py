import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
from hypothesis import strategies as st

import autograd as ag
from autograd.scipy import sparse
from autograd.testing.differences import slope
from autograd.testing.strategies import REAL, Form
from tests.ops.entries import Entry, checks_of

# Out of order, and with one place twice.
PLACES = np.array([2, 0, 1, 0, 2, 1]), np.array([0, 1, 1, 1, 2, 2])
DATA = np.array([1.0, -2.0, 3.0, 0.5, 4.0, -1.5])
CONSTANT = scipy.sparse.csr_array(np.array([[4.0, 1, 0], [1, 5, 2], [0, 2, 6]]))
DENSE = np.arange(1.0, 10).reshape(3, 3)


def dominant(sp, data):
    return sp.coo_array((data / 8, PLACES)) + CONSTANT


def definite(sp, data):
    A = sp.csr_array((data / 4, PLACES))
    return sp.csr_array((np.conj(data) / 4, PLACES)).T @ A + CONSTANT


def entry(function, call, shapes):
    return Entry(
        function,
        *[REAL] * len(shapes),
        call=lambda *args: call(sparse, *args),
        reference=lambda *args: call(scipy.sparse, *args),
        forms=st.just(Form(shapes, {})),
        examples=1,
        name=f"scipy.sparse.{function.__name__}",
    )


ENTRIES = [
    entry(sparse.coo_array, lambda sp, d, x: sp.coo_array((d, PLACES)) @ x, [(6,), (3,)]),
    entry(sparse.csr_array, lambda sp, d: definite(sp, d)[[2, 0]][:, 1:].toarray(), [(6,)]),
    entry(sparse.csc_array, lambda sp, d: sp.csc_array((d, PLACES)).sum(axis=0), [(6,)]),
    entry(sparse.diags_array, lambda sp, d: sp.diags_array(d, offsets=1).toarray(), [(2,)]),
    entry(sparse.diags, lambda sp, d: sp.diags(d, -1) * DENSE, [(2,)]),
    entry(
        sparse.linalg.spsolve,
        lambda sp, d, b: sp.linalg.spsolve(dominant(sp, d), b),
        [(6,), (3, 2)],
    ),
    entry(
        sparse.linalg.cg,
        lambda sp, d, b: sp.linalg.cg(definite(sp, d), b, rtol=1e-14)[0],
        [(6,), (3,)],
    ),
]
test_entry = checks_of(ENTRIES)

CLASSES = [f"{form}_{kind}" for form in ("coo", "csr", "csc") for kind in ("array", "matrix")]
UNEVEN = np.random.default_rng(0).random(30) + 0.1
KEEP = np.array([True, False, True])
EXPRESSIONS = {
    "products": lambda A, x: DENSE @ A @ (A @ x) + x @ A,
    "stored products": lambda A, x: (CONSTANT @ A @ A.T @ CONSTANT).toarray(),
    "sums": lambda A, x: (CONSTANT - A + sum([A.T, A]) - CONSTANT.T).toarray(),
    "scaled": lambda A, x: (x[0] * A * 2 - np.float64(3) * A / x[1]).toarray(),
    "scaled constant": lambda A, x: (x[0] * CONSTANT + A).toarray(),
    "star": lambda A, x: (A * A.T + CONSTANT * A + scipy.sparse.eye(3, k=1) * A).toarray(),
    "multiply": lambda A, x: (A.multiply(A) + A.multiply(x) + A.multiply(x[:, None])).toarray(),
    "diagonal": lambda A, x: np.concatenate([A.diagonal(k) for k in (0, 1, -2, 4)]) * A.sum(),
    "selected": lambda A, x: A.tocsr()[KEEP][:, [2, 2, 1]].toarray() + A.tocsc()[0, 1],
    "order": lambda A, x: np.concatenate(
        [B.data for B in (A, A.T, A.tocsr(), A.tocsc(), A.tocoo(), A.T.tocsr().tocsc().tocoo())]
    ),
}


@pytest.mark.parametrize("name", CLASSES)
@pytest.mark.parametrize("expression", EXPRESSIONS.values(), ids=EXPRESSIONS)
def test_the_matrix_acts_as_scipys(name, expression):
    def f(data):
        return expression(getattr(sparse, name)((data, PLACES)), data[:3])

    value, tangent = ag.jvp(f, (DATA,), (DATA[::-1],))
    np.testing.assert_allclose(value, f(DATA), rtol=1e-13)
    np.testing.assert_allclose(tangent, f(DATA + 1e-30j * DATA[::-1]).imag * 1e30, rtol=1e-12)


def test_compressed_input_keeps_its_order_and_its_repeats():
    parts = np.array([2, 0, 0, 1, 2, 1]), np.array([0, 3, 3, 6])
    ours, theirs = (sparse.csr_array((data, *parts)) for data in (ag.Value(DATA), DATA))
    assert (ours.nnz, ours.shape, ours.dtype) == (theirs.nnz, theirs.shape, theirs.dtype)
    np.testing.assert_array_equal(ours.tocsc().data.data, theirs.tocsc().data)
    np.testing.assert_array_equal(ours.tocsc().indices, theirs.tocsc().indices)
    np.testing.assert_array_equal(ours.sum(axis=1).data, theirs.sum(axis=1))


def test_diagonals_broadcast():
    k = ag.Value(2.0)
    A = sparse.diags_array([k, -2 * k, [1.0, 2, 3]], offsets=[-1, 0, 1], shape=(3, 4))
    assert A.toarray().tolist() == [[-4, 1, 0, 0], [2, -4, 2, 0], [0, 2, -4, 3]]


def test_an_entry_that_is_zero_stays():
    def f(x):
        A = sparse.csr_array(x)
        return (A - A.T + sparse.diags_array(x[0])).multiply(DENSE).sum()

    np.testing.assert_array_equal(ag.grad(f)(np.zeros((3, 3))), ag.grad(f)(DENSE))


def test_the_classes_are_scipys_for_plain_arrays():
    ours, theirs = (sparse.csr_array((data, PLACES)) for data in (ag.Value(DATA), DATA))
    assert type(theirs) is scipy.sparse.csr_array
    for A in ours, theirs:
        assert sparse.issparse(A)
        assert isinstance(A, sparse.csr_array)
        assert not isinstance(A, (sparse.csc_array, sparse.csr_matrix))
    made = ag.jit(lambda data: sparse.csc_array((data, PLACES)))(DATA)
    assert type(made) is scipy.sparse.csc_array


@pytest.mark.parametrize(
    "misuse",
    [
        lambda A: A + 1,
        lambda A: A == A,
        lambda A: A**2,
        lambda A: A.tolil(),
        lambda A: np.sum(A),
        lambda A: sparse.csr_matrix(A).sum(axis=0),
        lambda A: sparse.csr_matrix(A) + DENSE,
    ],
)
def test_the_rest_is_refused(misuse):
    with pytest.raises((TypeError, AttributeError), match=r"not supported|np\.matrix"):
        misuse(sparse.csr_array((ag.Value(DATA), PLACES)))


def test_a_large_matrix_is_never_dense():
    n = 50_000

    def f(k):
        A = sparse.diags_array([k[1:], 4 * k, k[1:]], offsets=[-1, 0, 1])
        return sparse.linalg.spsolve((A @ A).multiply(k)[1:, 1:], k[1:]).sum()

    assert np.isfinite(ag.grad(f)(np.ones(n))).all()


def solved(data):
    return np.sum(sparse.linalg.spsolve(dominant(sparse, data), data[:3]) ** 2)


@pytest.mark.parametrize(
    ("transform", "count"),
    [
        (ag.grad, 1),
        (ag.hessian, 1),
        (lambda f: lambda x: ag.jvp(f, (x,), (x,)), 1),
        (lambda f: ag.jit(ag.grad(f)), 1),
        (lambda f: lambda x: ag.Value.backward(f(ag.Value(x))), 1),
        (lambda f: lambda x: ag.grad(lambda X: ag.vmap(f)(X).sum())(np.stack([x, 2 * x])), 3),
    ],
)
def test_one_factorisation_serves_both_passes(transform, count, monkeypatch):
    calls, splu, f = [], scipy.sparse.linalg.splu, transform(solved)
    for step in range(3):
        f(DATA + step)
    monkeypatch.setattr(scipy.sparse.linalg, "splu", lambda *a: calls.append(1) or splu(*a))
    f(DATA - 1)
    assert 1 <= len(calls) <= count  # vmap also traces one example


def test_a_compiled_solve_follows_the_entries_and_the_indices():
    def f(data, free):
        return sparse.linalg.spsolve(dominant(sparse, data)[free][:, free], data[:2]).sum()

    compiled = ag.jit(ag.grad(f))
    for scale, free in (1, [0, 1]), (2, [0, 1]), (2, [2, 0]):
        args = scale * DATA, np.array(free)
        np.testing.assert_allclose(compiled(*args), ag.grad(f)(*args), rtol=1e-12)


def cg(A, b, **options):
    return sparse.linalg.cg(A, b, **{"rtol": 1e-12} | options)[0]


@pytest.mark.parametrize("solve", [sparse.linalg.spsolve, cg])
def test_a_constant_matrix(solve):
    found = ag.jacobian(lambda b: solve(CONSTANT, b))(np.ones(3))
    np.testing.assert_allclose(found, np.linalg.inv(CONSTANT.toarray()), rtol=1e-10)


@pytest.mark.parametrize("solve", [sparse.linalg.spsolve, cg])
@pytest.mark.parametrize("weights", [np.ones(30), UNEVEN, UNEVEN.astype(np.float32)])
def test_a_singular_matrix_raises(solve, weights):
    D = scipy.sparse.diags_array([-1, 1], offsets=[0, 1], shape=(30, 31), dtype=weights.dtype)
    with pytest.raises(np.linalg.LinAlgError):
        solve(D.T @ sparse.diags_array(ag.Value(weights)) @ D, np.ones(31))


def test_bad_scaling_is_not_singular():
    A = sparse.diags_array(ag.Value([1e30, 1, 1e-30])) @ CONSTANT
    np.testing.assert_allclose(sparse.linalg.spsolve(A, A @ np.ones(3)).data, 1, rtol=1e-12)


@pytest.mark.parametrize("scale", [1e-8, 1e-200])
def test_cg_is_accurate_for_a_tiny_cotangent(scale):
    def f(data, solve):
        return scale * solve(definite(sparse, data), np.ones(3))[0]

    def preconditioned(A, b):
        return cg(A, b, x0=A.diagonal(), rtol=0, atol=1e-11, M=sparse.diags_array(1 / A.diagonal()))

    expected = ag.grad(f)(DATA, sparse.linalg.spsolve)
    np.testing.assert_allclose(ag.grad(f)(DATA, preconditioned), expected, rtol=1e-8)


def test_cg_raises_if_either_solve_does_not_converge():
    with pytest.raises(np.linalg.LinAlgError, match="did not converge:"):
        cg(CONSTANT, ag.Value(np.ones(3)), maxiter=1)
    with pytest.raises(np.linalg.LinAlgError, match="its derivative"):
        ag.grad(lambda b: cg(CONSTANT, b, maxiter=1)[0])(np.zeros(3))


def test_cg_does_not_assume_symmetry():
    def f(data, solve):
        return solve(dominant(sparse, data), np.ones(3))[0]

    found = ag.grad(f)(DATA / 4, lambda A, b: cg(A, b, maxiter=1000))
    np.testing.assert_allclose(found, ag.grad(f)(DATA / 4, sparse.linalg.spsolve), rtol=1e-8)


@pytest.mark.parametrize("name", CLASSES)
def test_passthrough_leads_here(name):
    def f(data):
        A = getattr(scipy.sparse, name)((data / 8, PLACES)).tocsr() + CONSTANT * data[0]
        assert scipy.sparse.issparse(A)
        assert isinstance(CONSTANT.copy(), scipy.sparse.csr_array)
        x = scipy.sparse.linalg.spsolve(A, CONSTANT @ data[:3])
        B = scipy.sparse.diags_array(data[:3] ** 2) + CONSTANT
        return scipy.sparse.linalg.cg(B, x, rtol=1e-14)[0].sum()

    before = scipy.sparse.csr_array.__init__
    value, gradient = ag.value_and_grad(ag.passthrough(f))(DATA)
    assert value == pytest.approx(f(DATA), rel=1e-12)
    assert gradient @ DATA[::-1] == pytest.approx(slope(f, [DATA], [DATA[::-1]]), rel=1e-7)
    assert scipy.sparse.csr_array.__init__ is before
