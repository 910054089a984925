import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from llvmlite import binding

import autograd as ag
from autograd.compiler.codegen import llvm
from tests.compiler.inspection import compile_for, numpy_calls, programs, stages
from tests.random_programs import (
    LARGE_SIZES,
    SMALL_SIZES,
    MixedProgram,
    Program,
    assert_trees_close,
)


@settings(
    max_examples=30,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(seed=st.integers(0, 2**32), large=st.booleans(), single=st.booleans())
def test_random_programs_and_their_gradients(each_width, seed, large, single):
    dtype = np.float32 if single else np.float64
    program = Program(seed, LARGE_SIZES if large else SMALL_SIZES, dtype=dtype, smooth=single)
    gradient = ag.grad(program.scalar, tuple(range(len(program.inputs))))

    def both(*inputs):
        return program(*inputs), gradient(*inputs)

    compiled = ag.jit(both)
    assert_trees_close(compiled(*program.inputs), both(*program.inputs), 2e-3 if single else 1e-9)
    assert programs(compiled)


@pytest.mark.parametrize("seed", range(8))
def test_random_programs_with_calls_gathers_and_scatters(seed):
    program = MixedProgram(seed, LARGE_SIZES if seed % 4 == 0 else SMALL_SIZES)
    for function in program, ag.grad(program.scalar):
        compiled = ag.jit(function)
        assert_trees_close(compiled(*program.inputs), function(*program.inputs), 1e-9)
        assert programs(compiled)


def network_loss(weights, x, labels):
    z = np.tanh(x @ weights[0] + weights[1]) @ weights[2]
    return -np.mean(ag.log_softmax(z)[np.arange(len(x)), labels])


def network(n, d, m, k, dtype=np.float64):
    rng = np.random.default_rng(0)
    weights = [rng.normal(size=s).astype(dtype) / 4 for s in [(d, m), (m,), (m, k)]]
    return weights, rng.normal(size=(n, d)).astype(dtype), rng.integers(k, size=n)


@pytest.mark.parametrize(
    "sizes", [(1, 1, 1, 2), (33, 2, 17, 3), (65, 63, 31, 10), (5003, 7, 29, 3)]
)
def test_networks_are_native_throughout(each_width, sizes):
    args, gradient = network(*sizes), ag.grad(network_loss)
    compiled = ag.jit(gradient)
    assert_trees_close(compiled(*args), gradient(*args), 1e-12)
    assert numpy_calls(*programs(compiled)) == []


def test_large_products_go_to_blas():
    args, gradient = network(1100, 700, 700, 4, np.float32), ag.grad(network_loss)
    compiled = ag.jit(gradient)
    assert_trees_close(compiled(*args), gradient(*args), 1e-4)
    assert numpy_calls(*programs(compiled)) == ["matmul", "matmul"]


def test_results_do_not_depend_on_the_number_of_threads(monkeypatch):
    args, results = network(5003, 7, 29, 3), []
    for threads in "1", "3", "2":
        monkeypatch.setenv("VALUEGRAD_NUM_THREADS", threads)
        compiled = ag.jit(ag.grad(network_loss))
        results += [compiled(*args) for _ in range(10)]
    assert max(stage.blocks for stage in stages(*programs(compiled))) > 3
    for result in results:
        assert_trees_close(result, results[0], 0)


@pytest.mark.parametrize("shape, axis", [((4_000_000,), 0), ((2, 2_000_000), 1)])
def test_long_sums_are_accurate(shape, axis):
    x = np.random.default_rng(0).uniform(1, 2, shape).astype(np.float32)
    found = ag.jit(lambda x: x.sum(axis))(x)
    np.testing.assert_allclose(found, x.sum(axis, np.float64), rtol=5e-7)


@pytest.mark.parametrize(
    "target, instruction",
    [
        (llvm.Machine("x86_64-linux-gnu", "skylake-avx512", "", 64, 32), "zmm"),
        (llvm.Machine("x86_64-linux-gnu", "haswell", "", 32, 16), "ymm"),
        (llvm.Machine("aarch64-linux-gnu", "neoverse-n1", "", 16, 32), "fmla"),
    ],
)
def test_code_generates_for_other_processors(target, instruction):
    widths = {"vector_bytes": target.vector_bytes, "registers": target.registers}
    token = llvm.TARGET_OVERRIDE.set(llvm.host()._replace(**widths))
    try:
        program = compile_for(ag.grad(network_loss), *network(65, 63, 31, 10))
    finally:
        llvm.TARGET_OVERRIDE.reset(token)
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    assert instruction in llvm.target_machine(target).emit_assembly(
        binding.parse_assembly(program.llvm)
    )


def unaligned(x):
    copy = np.ndarray(x.shape, x.dtype, bytearray(x.nbytes + 1), offset=1)
    copy[...] = x
    return copy


LAYOUTS = {
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "transposed": np.asfortranarray,
    "read-only": lambda x: np.broadcast_to(x, x.shape),
    "unaligned": unaligned,
    "byte-swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "list": np.ndarray.tolist,
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("clean_first", [False, True])
def test_any_layout(layout, clean_first):
    x = np.random.default_rng(0).normal(size=(9, 5))
    compiled = ag.jit(lambda x: np.tanh(x).T @ x)
    for given_x in [x] * clean_first + [layout(x)] * 2:
        np.testing.assert_allclose(compiled(given_x), np.tanh(x).T @ x)


@pytest.mark.parametrize("shape", [(), (0,), (0, 3), (3, 0), (1, 1)])
def test_empty_and_zero_dimensional(shape):
    def function(x):
        y = np.concatenate([np.exp(x).reshape(-1), np.ones(2)])
        return x, x * 2, np.sum(x), y, x[..., None] @ np.ones((1, 2)), ag.grad(np.sum)(x)

    x, compiled = np.ones(shape), ag.jit(function)
    for _ in range(2):
        assert_trees_close(compiled(x), function(x), 1e-15)


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u1", "i2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "g"]
)
def test_every_real_dtype(dtype):
    def function(x):
        arithmetic = x * x + x, x / 2, x * 0.5, np.sqrt(x), np.maximum(x, x[::-1]), x < 300
        return *arithmetic, x, x[1:], x.sum(), x.max(), x.mean(), x @ x, np.any(x), x.astype(bool)

    x = (np.arange(11) % 7).astype(dtype)
    for found, expected in zip(ag.jit(function)(x), function(x), strict=True):
        assert found.dtype == expected.dtype
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (5, 3, 3), (4, 4)])
def test_small_linear_algebra_is_native(shape):
    def function(a):
        spread = a @ a.mT + np.eye(shape[-1])
        return np.linalg.solve(a, spread), np.linalg.inv(a), *np.linalg.slogdet(a), root(spread)

    root, a = np.linalg.cholesky, np.random.default_rng(0).normal(size=shape)
    compiled = ag.jit(function)
    assert_trees_close(compiled(a), function(a), 1e-12)
    assert numpy_calls(*programs(compiled)) == []
    with pytest.raises(np.linalg.LinAlgError):
        compiled(np.zeros(shape))
