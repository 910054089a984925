"""Complex arithmetic in machine code."""

import itertools

import numpy as np
import pytest

import autograd as ag
from autograd.compiler.ir.tensors import Tensor
from autograd.compiler.program import Program
from autograd.compiler.replay import replaying
from autograd.tracing.trace import record

RNG = np.random.default_rng(0)
Z, W = RNG.normal(size=(2, 5, 7)) + 1j * RNG.normal(size=(2, 5, 7))


def compiled(function, *args):
    """The results of the program and of its replay, and the names of its NumPy steps."""
    graph = record(function, args)[0].graph
    program = Program(graph, is_paid=True)
    names = {step.detail.step.op.name for step in program.steps if isinstance(step, Tensor)}
    assert program.steps
    return program(*args), replaying(graph)(*args), names - {"as pairs", "as complex"}


def assert_close(found, expected):
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(found, expected, 200 * np.finfo(found.dtype).eps)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_edges_are_numpys(dtype):
    info = np.finfo(dtype)
    overflowing = np.log(info.max) + 0.25
    reals = [0.0, -0.0, 0.75, -2.5, np.inf, -np.inf, np.nan, info.max / 4, info.tiny, overflowing]
    z = np.array([complex(*pair) for pair in itertools.product(reals, repeat=2)], dtype)

    def functions(z):
        unary = np.abs, np.sign, np.exp, np.angle, np.conj, np.negative
        return [*[f(z) for f in unary], z[:, None] / z, z[:, None] - z, z * 2, z * (0.5 + 1j)]

    with np.errstate(all="ignore"):
        results, _, calls = compiled(functions, z)
        assert not calls
        for found, expected in zip(results, functions(z), strict=True):
            assert found.dtype == expected.dtype
            for part in np.real, np.imag:
                np.testing.assert_allclose(part(found), part(expected), 8 * info.eps, info.tiny)


def moves(z, w):
    y = np.concatenate([z.T[::-1], w.real.T]).astype(np.complex64)
    y[1, 2:] = 1j
    return y[[0, 1, 3]], np.where(z.real > 0, z, 2.0).sum(0), np.sum(z**2 * W)


def gradient(z, w):
    return ag.grad(lambda z, w: np.sum(abs(np.exp(z) / w - 1) ** 2), (0, 1))(z, w)


def with_numpy_steps(z, w):
    return np.log(z * w) + 1, (z + 1) @ w.T, z[:0] * 2


def loops(z, w):
    last, ys = ag.scan(lambda c, x: (c * x / 2 + 1j, abs(c)), z[0], w)
    small = ag.while_loop(lambda c: abs(c) > 0.1, lambda c: c * 0.5j, z[0, 0])
    none = ag.scan(lambda c, x: (c * x, c), z[0], w[:0])[1]
    return last, ys, small, none, ag.cond(z[0, 0].real > 0, np.conj, np.square, w)


def loop_gradients(z, w):
    def loss(z, w):
        carry, sizes = ag.scan(lambda c, x: (c * w[0, 0] / 2 + x, abs(c)), z[0, 0], z.ravel())
        for k in range(40):  # rolled
            carry = carry * np.exp(0.1j * k) + w[1, 1]
        return sizes.sum() + carry.imag

    return ag.grad(loss, (0, 1))(z, w)


@pytest.mark.parametrize("function", [moves, gradient, with_numpy_steps, loops, loop_gradients])
def test_compiled_equals_eager(function):
    results, replayed, calls = compiled(function, Z, W)
    assert not calls or function not in (moves, gradient)
    for found, again, expected in zip(results, replayed, function(Z, W), strict=True):
        assert_close(found, expected)
        assert_close(again, expected)


def test_a_long_loop_sums_its_gradient_in_double_precision():
    def loss(w, xs):
        return ag.scan(lambda c, x: (c, (w * x).real), np.float32(0), xs)[1].sum()

    xs = np.full(20_000, 0.1 + 0.3j, np.complex64)
    assert_close(ag.grad(loss)(np.complex64(1), xs), np.conj(xs[0]) * len(xs))


@pytest.mark.parametrize(
    "shape, axes, dtype, is_native",
    [
        ((2, 8, 32), (1, 2), np.complex128, True),
        ((9, 64), (1,), np.complex64, True),
        ((2, 1, 4, 9), (2, 0, 1), np.float64, True),
        ((12, 8), (0, 1), np.complex128, False),
        ((16,), (0,), np.complex128, False),
    ],
)
def test_fourier_transforms(shape, axes, dtype, is_native):
    def transforms(z):
        norms = "backward", "ortho", "forward"
        return [f(z, axes=axes, norm=norm) for f in (np.fft.fftn, np.fft.ifftn) for norm in norms]

    z = RNG.normal(size=shape).astype(dtype)
    z = z + 1j * z[::-1] ** 2 if np.iscomplexobj(z) else z
    results, _, calls = compiled(transforms, z)
    assert is_native == (not calls)
    for found, expected in zip(results, transforms(z), strict=True):
        assert found.dtype == expected.dtype
        assert np.linalg.norm(found - expected) < 8 * np.finfo(dtype).eps * np.linalg.norm(expected)


def test_results_share_no_memory():
    def function(z):
        y = z * 2
        return y, y, +z, z.real, np.stack([y.real, y.imag], -1)

    for a, b in itertools.combinations([Z, *compiled(function, Z)[0]], 2):
        assert not np.shares_memory(a, b)
