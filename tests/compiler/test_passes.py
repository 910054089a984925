"""What each pass does to a small program."""

import numpy as np
import pytest

import autograd as ag
from autograd.compiler.codegen import llvm
from autograd.compiler.ir.kernels import Buffer
from autograd.compiler.ir.strides import Window, compose, whole
from autograd.compiler.schedule import memory
from tests.compiler.inspection import (
    compile_for,
    kernels,
    numpy_calls,
    operations,
    programs,
    stages,
)
from tests.random_programs import assert_trees_close

X = np.random.default_rng(0).normal(size=(40, 24))


def test_common_subexpressions_and_dead_code():
    program = compile_for(lambda x: [np.log(x * x), np.exp(x) + np.exp(x)][1], X)
    assert operations(program) == ["add", "exp"]


def test_algebra():
    program = compile_for(lambda x: np.negative(-np.exp(x * 1) / 1) ** 2, X)
    assert operations(program) == ["exp", "multiply"]


def test_work_on_a_broadcast_is_done_once():
    program = compile_for(lambda x: np.exp(np.broadcast_to(x[0], x.shape)) + x, X)
    assert [kernel.shape for kernel in kernels(program)] == [(1, 24), (40, 24)]


def test_a_piece_of_a_join_is_read_directly():
    program = compile_for(lambda x: np.stack([np.exp(x), np.sin(x)])[1], X)
    assert operations(program) == ["sin"]


def test_views_compose_unless_that_takes_division():
    transposed = whole((2, 3)).pick([1, 0])
    assert compose(whole((3, 2)).pick([1, 0]), transposed) == whole((2, 3))
    assert compose(Window((6,), (1,)), transposed) is None


def test_a_product_takes_in_what_follows_it():
    (kernel,) = kernels(compile_for(lambda x, w: np.tanh(x @ w + 1), X, X[:24]))
    assert kernel.summed == (24,)
    assert 1 < np.prod(list(kernel.tile.values())) <= llvm.current().registers


def test_a_stencil_and_its_gradient_need_no_temporary():
    gradient = ag.grad(lambda x: np.sum((x[1:] - x[:-1] ** 2) ** 2))
    written = {s.access.buffer for k in kernels(compile_for(gradient, X.ravel())) for s in k.stores}
    assert len(written) == 1


def test_a_short_last_axis_is_vectorised_over_the_batch(each_width):
    program = compile_for(lambda x: np.sum(np.exp(x[:, :1] * [1.0, 2.0, 3.0]), axis=1), X)
    assert {kernel.extents[kernel.vector] for kernel in kernels(program)} == {40}


def test_blocks_keep_intermediates_small():
    program = compile_for(lambda x, w: np.tanh(x @ w).T @ x, np.tile(X, (500, 1)), X[:24])
    (blocked,) = [stage for stage in stages(program) if stage.blocks > 1]
    hidden = blocked.kernels[0].stores[0].access.buffer
    assert hidden.shape == (20000, 24)
    assert hidden.nbytes < 200_000


def test_buffers_share_memory_only_when_their_lives_do_not_meet():
    a, b, c = (Buffer((100,), np.dtype(float)) for _ in "abc")
    offsets, _ = memory.plan([[a], [a, b], [b, c]])
    assert offsets[a] == offsets[c]
    assert abs(offsets[a] - offsets[b]) >= 800


def test_a_long_loop_compiles_a_bounded_number_of_kernels():
    def swing(state, steps):
        angle, speed = state
        for step in range(steps):
            angle, speed = angle + 0.01 * speed, speed - 1e-5 * step * np.sin(angle)
        return angle

    short, long = (compile_for(ag.grad(swing), np.array([1.0, 0.0]), n) for n in (300, 1500))
    assert len(long.llvm) < 1.5 * len(short.llvm)


def test_a_product_reads_through_a_reshape_that_merges_axes():
    def convolve(x, w):
        return np.lib.stride_tricks.sliding_window_view(x, (3, 3)).reshape(-1, 9) @ w

    (kernel,) = kernels(compile_for(convolve, X, X[:9, :8].copy()))
    assert (kernel.shape, kernel.summed) == ((38, 22, 8), (3, 3))


def test_identity_seeds_select_in_place_of_multiplying():
    jacobian = ag.jacobian(lambda w, x: np.tanh(x @ w.reshape(24, 4)), mode="forward")
    w = X[:4].ravel() / 5
    program = compile_for(jacobian, w, X)
    assert [kernel.shape for kernel in kernels(program) if kernel.summed] == [(40, 4)]
    np.testing.assert_allclose(program(w, X)[0], jacobian(w, X), atol=1e-12)


@pytest.mark.parametrize(
    ("part", "solves"),
    [
        (np.linalg.cholesky, 0),
        (lambda a: np.linalg.cholesky(a).T, 0),
        (lambda a: np.linalg.cholesky(a, upper=True), 2),
        (lambda a: np.linalg.cholesky(a)[::-1], 2),
    ],
)
def test_a_solve_with_a_cholesky_factor_factorizes_nothing_again(part, solves):
    x = np.linspace(0, 3, 21)
    args = np.exp(-((x[:, None] - x) ** 2)) + 1e-6 * np.eye(21), np.sin(x)
    function = ag.value_and_grad(lambda a, b: np.sum(np.linalg.solve(part(a), b) ** 2), (0, 1))
    compiled = ag.jit(function)
    assert_trees_close(compiled(*args), function(*args), 1e-8)
    assert numpy_calls(programs(compiled)[0]) == ["cholesky", *["solve"] * solves]


@pytest.mark.parametrize("ridge, solves", [(1e-3, 0), (1e-9, 2)])
def test_a_constant_matrix_is_factorized_once_if_it_is_well_conditioned(ridge, solves):
    x = np.linspace(0, 3, 40)
    a = np.exp(-((x[:, None] - x - 0.1) ** 2)) + ridge * np.eye(40)
    both = ag.jit(lambda b: (np.linalg.solve(a, b), np.linalg.solve(a.T, b)))
    for matrix, y in zip((a, a.T), both(np.sin(x))):
        assert np.abs(matrix @ y - np.sin(x)).max() <= 1e-15 * 40 * np.abs(y).max()
    assert numpy_calls(programs(both)[0]) == ["solve"] * solves


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
@pytest.mark.parametrize("shape, axis", [((3000,), 0), ((9, 20), 0), ((3, 11, 5), 1)])
def test_a_running_sum_is_native(shape, axis, dtype):
    x = (np.random.default_rng(0).normal(size=shape) * 9).astype(dtype)
    program = compile_for(lambda x: np.cumsum(x, axis), x)
    assert numpy_calls(program) == []
    wide = np.promote_types(dtype, float) if shape[axis] > 1024 else dtype
    np.testing.assert_array_equal(program(x)[0], np.cumsum(x, axis, wide).astype(dtype))


def test_a_write_through_a_mask_is_native_and_follows_the_mask():
    def loss(x):
        y = x.copy()
        y[y > 0] = y[y > 0] ** 3
        return np.sum(y * X)

    compiled = ag.jit(ag.grad(loss))
    for x in X, X[::-1].copy(), -X, np.abs(X), X:  # as many true, fewer or more, and all
        np.testing.assert_allclose(compiled(x), np.where(x > 0, 3 * x**2, 1) * X)
    assert [numpy_calls(program) for program in programs(compiled)] == [[]] * 3


@pytest.mark.parametrize("dtype", [np.float64, np.float32, bool, np.int16])
@pytest.mark.parametrize("shape", [(700, 2), (400, 3), (3, 400), (70, 37), (5, 9, 41), (6, 200)])
def test_transposes_go_by_strips(each_width, shape, dtype):
    x = (np.random.default_rng(0).normal(size=shape) * 1.5).round().astype(dtype)
    other = x.T[::-1].copy()
    program = compile_for(lambda x, y: (x.T, np.maximum(x.T, y), np.maximum(x, y.T)), x, other)
    assert any(kernel.tile for kernel in kernels(program))
    expected = x.T, np.maximum(x.T, other), np.maximum(x, other.T)
    for found, wanted in zip(program(x, other), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)


def test_a_product_is_made_in_the_shape_that_its_readers_see():
    def taps(x, w):
        y = (x @ w).reshape(40, 16, 3)
        return y[..., 0] + y[..., 1] * y[..., 2]

    w = np.tile(X[:24], 2) * np.arange(48)
    program = compile_for(taps, X, w)
    assert [kernel.shape for kernel in kernels(program) if kernel.summed] == [(40, 16, 3)]
    np.testing.assert_allclose(program(X, w)[0], taps(X, w), rtol=1e-9)


def test_an_equal_graph_is_compiled_once():
    first, second, other = (compile_for(lambda x, c=c: np.exp(x) * c, X) for c in (2, 2, 3))
    assert first.run is second.run
    np.testing.assert_allclose(other(X)[0], np.exp(X) * 3)


def test_graphs_that_differ_in_the_sign_of_a_zero_are_not_equal():
    for c in complex(-1, 0.0), complex(-1, -0.0):
        angle = ag.jit(lambda x, c=c: np.angle(np.where(x > 0, c, x)))(np.ones(3))
        np.testing.assert_allclose(angle, np.angle(c))
