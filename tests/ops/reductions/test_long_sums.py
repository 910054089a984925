"""Sums of many equal terms, where every rounding goes the same way."""

import numpy as np
import pytest
import scipy.sparse

import autograd as ag
import nn

N = 300_007  # a prime, so that every loop has a remainder
TENTH = float(np.float32(0.1))


def tenths(*shape, dtype=np.float32):
    return np.full(shape, 0.1, dtype)


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def eagerly(f):
    return lambda x, *others: f(ag.Value(x), *others).data


def in_a_batch(f):
    return lambda *args: ag.vmap(f)(*[np.stack([x, x]) for x in args])[1]


def assert_close(got, want, dtype=np.float32):
    assert got.dtype == dtype
    np.testing.assert_allclose(np.float64(got), want, rtol=1e-6 if dtype == np.float32 else 1e-3)


def add_at(x, index):
    totals = np.zeros_like(x, shape=(2,))
    np.add.at(totals, index, x)
    return totals[0]


# Name -> a function, its arguments for n terms, and its result in units of n / 10.
RESULTS = {
    "all": (np.sum, lambda n: [tenths(n, 2)], 2),
    "rows": (lambda x: x.sum(0), lambda n: [tenths(n, 3)], 1),
    "wide rows": (lambda x: x.sum(0), lambda n: [tenths(n, 17)], 1),
    "columns": (lambda x: x.sum(1), lambda n: [tenths(3, n)], 1),
    "transposed": (lambda x: x.T.sum(1), lambda n: [tenths(n, 2)], 1),
    "strided": (lambda x: x[::-1, :2].sum(), lambda n: [tenths(n, 3)], 2),
    "outer axes": (lambda x: x.sum((0, 2), keepdims=True), lambda n: [tenths(n, 2, 3)], 3),
    "mean": (lambda x: x.mean(0) * len(x), lambda n: [tenths(n, 2)], 1),
    "nanmean": (lambda x: np.nanmean(x, 0) * len(x), lambda n: [tenths(n, 2)], 1),
    "cumsum": (lambda x: np.cumsum(x, 0)[-1], lambda n: [tenths(n, 2)], 1),
    "vecdot": (np.vecdot, lambda n: [tenths(2, n), ones(2, n)], 1),
    "matmul": (lambda x, y: x.T @ y, lambda n: [tenths(n, 3), ones(n, 2)], 1),
    "einsum": (lambda x, y: np.einsum("ni,ni->i", x, y), lambda n: [tenths(n, 2), ones(n, 2)], 1),
    "norm": (lambda x: np.linalg.norm(x, axis=0) ** 2 / TENTH, lambda n: [tenths(n, 2)], 1),
    "add.at": (add_at, lambda n: [tenths(n), np.zeros(n, int)], 1),
}
GRADIENTS = {
    "bias": (lambda b, x: x + b, lambda n: [ones(2), ones(n, 2)]),
    "scalar": (lambda b, x: x * b, lambda n: [ones(), ones(n)]),
    "middle axis": (lambda b, x: x * b, lambda n: [ones(2, 1, 2), ones(2, n, 2)]),
    "weights": (lambda w, x: x @ w, lambda n: [ones(3, 2), ones(n, 3)]),
    "weight vector": (lambda w, x: x @ w, lambda n: [ones(3), ones(n, 3)]),
    "stacked rows": (lambda w, x: x @ w, lambda n: [ones(2, 2), ones(n, 1, 2)]),
    "matvec": (lambda w, x: np.matvec(w, x), lambda n: [ones(2, 2), ones(n, 2)]),
    "gather": (lambda w, i: w[i], lambda n: [ones(1, 2), np.zeros(n, np.int32)]),
    "cumsum": (lambda w, x: np.cumsum(np.concatenate([w, x])), lambda n: [ones(1), ones(n - 1)]),
    "kernel": (lambda w, x: np.convolve(x, w, "valid"), lambda n: [ones(3), ones(n + 2)]),
}


@pytest.mark.parametrize("way", [eagerly, ag.jit, in_a_batch])
@pytest.mark.parametrize("name", RESULTS)
def test_results(name, way):
    f, arguments, factor = RESULTS[name]
    assert_close(way(f)(*arguments(N)), factor * N * TENTH)


@pytest.mark.parametrize("way", [lambda f: f, ag.jit, in_a_batch], ids=["eager", "jit", "vmap"])
@pytest.mark.parametrize("name", GRADIENTS)
def test_gradients(name, way):
    f, arguments = GRADIENTS[name]
    gradient = ag.grad(lambda w, x: np.sum(f(w, x) * 0.1))
    assert_close(way(gradient)(*arguments(N)), N * TENTH)


@pytest.mark.parametrize("way", [lambda f: f, ag.jit], ids=["eager", "jit"])
@pytest.mark.parametrize("name", GRADIENTS)
def test_float16_counts_beyond_2048(name, way):
    f, arguments = GRADIENTS[name]
    halves = [x.astype(np.float16) if x.dtype.kind == "f" else x for x in arguments(5000)]
    assert_close(way(ag.grad(lambda w, x: np.sum(f(w, x), dtype="f4")))(*halves), 5000, np.float16)


@pytest.mark.parametrize("way", [eagerly, ag.jit])
def test_spreads(way):
    x = tenths(N - 1, 2)
    x[::2] *= -1
    assert_close(way(lambda x: np.var(x, 0))(x), TENTH**2)
    assert_close(way(lambda x: np.std(x, 0))(x), TENTH)


@pytest.mark.parametrize("way", [lambda f: f, ag.jit], ids=["eager", "jit"])
def test_sparse_products_and_sums_of_logarithms(way):
    matrix = scipy.sparse.csr_array(tenths(N, 2))
    assert_close(way(ag.grad(lambda w: np.sum(np.matmul(matrix, w))))(ones(2)), N * TENTH)
    log_sum = ag.value_and_grad(lambda b, x: np.sum(np.logaddexp.reduce(x + b, 0)))
    value, slope = way(log_sum)(ones(2), np.log(tenths(N, 2) + np.eye(N, 2, dtype="f4")))
    assert_close(value, 2 + 2 * np.log(N * TENTH + 1))
    assert_close(slope, 1)


def test_a_constant_that_is_summed_while_compiling():
    assert_close(ag.jit(ag.grad(lambda b: np.mean(b + ones(N, 2))))(ones(2)), 0.5)


@pytest.mark.parametrize("way", [lambda f: f, ag.jit], ids=["eager", "jit"])
@pytest.mark.parametrize(
    "read",
    [lambda w, i: w[i], lambda w, i: w.T[:, i - len(w)], lambda w, i: w[i[:, None], [0, 1]]],
    ids=["rows", "columns from the end", "two arrays"],
)
def test_a_frequent_row_of_a_large_table(read, way):
    index = np.concatenate([np.full(20_000, 7), np.arange(50)])
    slope = way(ag.grad(lambda w, i: np.sum(read(w, i) * 0.1)))(ones(50_000, 2), index)
    assert_close(slope, TENTH * np.bincount(index, minlength=50_000)[:, None] * [1, 1])


@pytest.mark.parametrize("use", [lambda w: w * 0.1, lambda w: w[0] * 0.1], ids=["whole", "element"])
@pytest.mark.parametrize(("dtype", "uses"), [(np.float32, 20_000), (np.float16, 3000)])
def test_many_uses_of_one_value(use, dtype, uses):
    def f(w):
        return np.sum(sum(use(w) for _ in range(uses)))

    w = ag.Value(ones(1, dtype=dtype))
    f(w * 1).backward()
    for slope in w.grad, ag.grad(f)(w.data):
        assert_close(slope, uses * float(dtype(0.1)), dtype)


@pytest.mark.parametrize("way", [lambda f: f, ag.jit], ids=["eager", "jit"])
def test_many_short_gathers(way):
    slope = ag.grad(lambda w, batches: sum(np.sum(w[i] * 0.1) for i in batches))
    assert_close(way(slope)(ones(1), np.zeros((60, 1000), int)), 60_000 * TENTH)


def test_many_uses_in_a_second_derivative():
    slope = ag.grad(lambda x: sum(x * x for _ in range(2100)))
    assert_close(ag.grad(slope)(np.float16(1)), 4200, np.float16)


def test_many_uses_in_compiled_code():
    weights = np.float32([1] * 1100 + [2**24] + [1] * 1024)  # in float32, 2**24 + 1 is 2**24
    slope = ag.jit(ag.grad(lambda x, weights: sum(x * w for w in weights)))
    assert_close(slope(np.float32(1), weights), 2**24 + 2124)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((1031,), 0), ((5, 4099), 1), ((4099, 37), 0), ((41, 3, 53), (0, 2)), ((700, 9, 11), None)],
)
def test_compiled_runs_take_each_term_once(shape, axis):
    x = np.random.default_rng(0).integers(-9, 9, shape).astype(np.float32)
    np.testing.assert_array_equal(ag.jit(lambda x: np.sum(x + 1, axis))(x), np.sum(x + 1, axis))


def test_softmax_and_losses_of_plain_arrays():
    assert_close(ag.softmax(np.log(tenths(N, 2) + np.eye(N, 2, dtype="f4")), 0)[5], 1 / (N + 10))
    halves = ones(70_000, dtype=np.float16)
    assert_close(nn.squared_error(3 * halves, halves), 2, np.float16)
