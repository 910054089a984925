"""Loops in machine code."""

import os
import signal
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose

import autograd as ag
from autograd.compiler.ir.kernels import LoopKernel
from tests.compiler.inspection import kernels, numpy_calls, programs

RNG = np.random.default_rng(0)


def compiled(function, *args):
    """The native loops of a function, which gives what it gives eagerly."""
    fast = ag.jit(function)
    with ag.eager():
        expected = function(*args)
    for ours, theirs in zip(ag.leaves(fast(*args)), ag.leaves(expected), strict=True):
        assert_allclose(ours, theirs, rtol=1e-10, atol=1e-13)
    (program,) = programs(fast)
    loops = [kernel for kernel in kernels(program) if isinstance(kernel, LoopKernel)]
    return loops, numpy_calls(program)


def operations(loop):
    return [getattr(op.what, "__name__", op.what) for k in loop.kernels for op in k.ops]


def test_only_the_recurrence_stays_in_the_loop():
    def f(a, xs):
        def step(state, x):
            s, total = state
            return (np.sin(a) * s + np.exp(x), total - np.log(s)), np.cos(s)

        return ag.scan(step, (1.0, 0.0), xs)

    (loop,), calls = compiled(f, 0.5, RNG.normal(size=50))
    assert not calls and not {"sin", "exp", "log", "cos"} & set(operations(loop))
    assert loop.how.carries == 1


def test_a_gradient_that_only_adds_up_is_one_product_and_nothing_unread_is_stored():
    def loss(W, xs):
        return np.sum(ag.scan(lambda h, x: (np.tanh(W @ h + x), h * 2), np.ones(40), xs)[0])

    W, xs = RNG.normal(size=(40, 40)) / 8, RNG.normal(size=(30, 40))
    (forward, backward), _ = compiled(ag.grad(loss), W, xs)
    assert all(buffer.shape != W.shape for buffer in backward.outputs)
    assert len(forward.outputs) == 2
    (alone,), _ = compiled(loss, W, xs)
    assert len(alone.outputs) == 1


@pytest.mark.parametrize("reverse", [False, True])
def test_a_large_carry_is_written_in_place(reverse):
    def f(a):
        def step(a, i):
            a[i] = a[i - 1] * 0.5 + a[i]
            a[i - 1] += 0.25 * a[i]
            return a, a[i]

        return ag.scan(step, a, np.arange(1, 300), reverse=reverse)

    (loop,), _ = compiled(f, RNG.normal(size=300))
    assert loop.outputs[0] is loop.inputs[0]
    compiled(ag.grad(lambda a: np.sum(f(a)[0] ** 2) + np.sum(f(a)[1])), RNG.normal(size=300))


def test_large_carries_may_swap_or_be_read_after_a_write():
    def step(state, i):
        a, b = state
        new = a.copy()
        new[i] = b[i] + 1
        return (b, new), (a, np.sum(a * new))

    compiled(lambda *ab: ag.scan(step, ab, np.arange(20)), *RNG.normal(size=(2, 100)))


def test_a_body_with_a_numpy_step_runs_compiled_between_its_calls():
    def f(A, xs):
        return ag.scan(
            lambda h, x: (np.sort(np.linalg.solve(A + np.diag(h), x) ** 2), h), xs[0], xs
        )

    assert compiled(f, 9 * np.eye(8), RNG.uniform(size=(5, 8))) == ([], ["loop"])


def test_a_bad_index_in_a_late_iteration_raises():
    walk = ag.jit(lambda table: ag.scan(lambda i, _: (table[i], i), 0, length=40))
    assert walk(np.array([1, 2, 0]))[0] == 1
    with pytest.raises(IndexError):
        walk(np.array([1, 2, 7]))


@pytest.mark.skipif(os.name == "nt", reason="it has no os.kill for a signal to itself")
def test_ctrl_c_stops_a_loop_that_never_ends():
    halve = ag.jit(lambda x: ag.while_loop(lambda x: x > 1, lambda x: x / 2, x))
    assert halve(8.0) == 1
    threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        halve(np.inf)
    assert halve(6.0) == 0.75
