"""The sparse matrices equal the dense ones, have no more entries than needed, and are cheap."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import autograd as ag
from autograd.sparsity import colouring, derivatives

X = np.random.default_rng(0).uniform(0.5, 1.5, 12)
BAND = np.eye(12) - 2 * np.eye(12, k=1)
square = ag.primitive(lambda x: x**2, lambda g, out, x: 2 * g * x)
first_order = ag.primitive(np.sinh, lambda g, out, x: np.cosh(x) * np.asarray(g), elementwise=True)


def filled(x):
    out = np.zeros_like(x)
    for i in range(1, len(x)):
        out[i] = x[i] * x[i - 1]
        out[i - 1] += np.sin(x[i])
    return out


def scattered(x):
    out = np.zeros_like(x[:5])
    np.add.at(out, np.arange(12) % 4, x**2)
    return out


def running_total(x):
    total = 0
    for item in x:
        total = total + item**2
    return total


EXACT = {
    "stencil": lambda x: np.roll(x, 1) * x - np.roll(x, -1),
    "grid": lambda x: np.diff(np.pad(x.reshape(3, 4), 1) ** 2, axis=0),
    "filled": filled,
    "scattered": scattered,
    "total": running_total,
    "rows": lambda x: np.linalg.norm(x.reshape(4, 3), axis=1),
    "blocks": lambda x: np.linalg.inv(x.reshape(3, 2, 2)),
    "product": lambda x: x[:6].reshape(2, 3) @ x[6:].reshape(3, 2),
    "band": lambda x: BAND @ np.sin(x) + np.cos(x) @ BAND,
    "band of columns": lambda x: BAND[:4, :4] @ x.reshape(4, 3) ** 2,
    "sparse": lambda x: np.matmul(scipy.sparse.csr_array(BAND), x**2),
    "convolution": lambda x: np.convolve(x[3:], x[:3], "same"),
    "cumsum": lambda x: np.cumsum(x**2)[::-2],
    "arrow": lambda x: np.append(x[0] * x[1:], np.sum(x**2)),
    "part of a dense one": lambda x: (x - np.mean(x**2))[:2],
    "checkpoint": ag.checkpoint(lambda x: x[1:] * x[:-1]),
    "scan": lambda x: ag.scan(lambda h, y: (y**2, h * y), x[0], x[1:], reverse=True)[1],
    "stopped": lambda x: x * ag.stop_gradient(x[::-1]),
    "constant": lambda x: np.ones(3),
}
SAFE = {
    "custom": square,
    "while": lambda x: ag.while_loop(lambda y: y.sum() < 50, lambda y: y * 1.1 + y[0], x),
    "cond": lambda x: ag.cond(x[0] > 1, lambda y: y**2, lambda y: np.roll(y, 1) * 2, x),
    "index in a body": lambda x: ag.scan(lambda h, i: (h, x[i] * h), x[0], np.arange(3))[1],
    "if": lambda x: x[:3] ** 2 if x[0] > 1 else x[3:6] ** 3,
    "sort": lambda x: np.sort(x) ** 2,
    "where": lambda x: np.where(x > 1, x**2, np.roll(x, 1) ** 3),
}


def dense(derivative, x):
    return derivative(x).reshape(-1, x.size)


@pytest.mark.parametrize("name", EXACT)
def test_the_pattern_is_exact(name):
    found, expected = ag.sparse_jacobian(EXACT[name])(X), dense(ag.jacobian(EXACT[name]), X)
    assert type(found) is scipy.sparse.csr_array and found.has_canonical_format
    assert_allclose(found.toarray(), expected, atol=1e-13)
    assert found.nnz == np.count_nonzero(expected)


@pytest.mark.parametrize("name", [*EXACT, *SAFE])
@pytest.mark.parametrize("wrap", [lambda f: f, ag.jit], ids=["eager", "jit"])
def test_they_hold_at_other_points(name, wrap):
    def loss(x):
        return np.sum(np.sin(f(x)))

    f = (EXACT | SAFE)[name]
    both = wrap(lambda x: (ag.sparse_jacobian(f)(x), ag.sparse_hessian(loss)(x)))
    for x in X, 2 - X:
        jacobian, hessian = both(x)
        assert_allclose(jacobian.toarray(), dense(ag.jacobian(f), x), atol=1e-12)
        assert_allclose(hessian.toarray(), ag.hessian(loss)(x), rtol=1e-9, atol=1e-12)


def test_zeros_at_one_point_stay_in_the_pattern():
    found = ag.sparse_jacobian(lambda x, w: np.where(x > 0, x * w, x[::-1]))(
        np.ones(4), np.zeros(4)
    )
    assert found.nnz == 8 and not found.data.any()


@pytest.mark.parametrize("wrap", [lambda f: f, ag.jit], ids=["eager", "jit"])
def test_an_index_that_changes_finds_the_pattern_again(wrap):
    derivative = wrap(ag.sparse_jacobian(lambda x, index: x[index] ** 2))
    index = np.array([0, 1])
    for _ in range(3):
        index += 2
        assert_array_equal(derivative(X, index).toarray(), np.diag(2 * X)[index])


def test_the_plan_is_kept_and_the_result_is_the_callers():
    derivative = ag.sparse_jacobian(lambda t, x: t * x[1:] * x[:-1], argnums=1)
    derivative(0.0, X).eliminate_zeros()
    found = derivatives._plan.cache_info().misses
    assert derivative(2.0, X + 1).nnz == 22
    assert derivatives._plan.cache_info().misses == found


def test_trees_dtypes_and_complex_numbers():
    def f(p):
        return {"b": p["w"] * p["s"], "a": p["s"] ** 2}

    found = ag.sparse_jacobian(f)({"w": np.array([1, 2]), "s": 3})
    assert_array_equal(found.toarray(), [[6, 0, 0], [1, 3, 0], [2, 0, 3]])
    assert ag.sparse_jacobian(np.sin)(X.astype(np.float32)).dtype == np.float32
    assert ag.sparse_jacobian(np.sin)(np.zeros(0)).shape == (0, 0)
    assert_allclose(ag.sparse_jacobian(lambda x: x**2 * 1j)(X).diagonal(), 2j * X)
    assert_allclose(ag.sparse_jacobian(lambda z: abs(z) ** 2)(X * 1j).diagonal(), 2j * X)


def test_a_rule_without_forward_mode():
    assert_allclose(ag.sparse_jacobian(first_order)(X).toarray(), np.diag(np.cosh(X)))


def test_an_infinite_entry_does_not_spread():
    found = ag.sparse_jacobian(lambda x: np.sqrt(x[1:]) + x[:-1])(np.array([1.0, 0.0, 4.0]))
    assert_array_equal(found.toarray(), [[1, np.inf, 0], [0, 1, 0.25]])


def test_the_entries_are_differentiable():
    def f(w):
        return np.sum(ag.sparse_jacobian(lambda x: w * x**3)(X * w).data)

    assert_allclose(ag.grad(f)(2.0), np.sum(36 * X**2))


def test_dense_lines_cost_few_products():
    arrow = scipy.sparse.lil_array(np.eye(200) + np.eye(200, k=1) + np.eye(200, k=-1) > 0)
    arrow[7] = arrow[:, 7] = True
    for plan in (
        colouring.plan_for(arrow.tocsr(), True, True),
        colouring.symmetric_plan(arrow.tocsr()),
    ):
        assert plan.rows.max() + plan.columns.max() + 2 <= 5


@pytest.mark.parametrize("f", [lambda x: x - x.mean(), lambda x: x * np.exp(x).sum() + x[::-1]])
def test_a_pattern_too_large_is_refused(f):
    with pytest.raises(ValueError, match="beyond the limit"):
        ag.sparse_jacobian(f)(np.ones(100_000))
