"""Threads share Values, and nothing else."""

import contextvars
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import autograd as ag


def in_threads(function, count=4):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(function, range(count)))


def test_no_grad_and_scope_hold_for_their_own_thread():
    w, barrier = ag.Value(1.0), threading.Barrier(2, timeout=60)

    def work(number):
        with ag.no_grad() if number else ag.scope("mine"):
            barrier.wait()
            result = w * 2
            barrier.wait()
        return result

    recorded, plain = in_threads(work, 2)
    assert (recorded.scope, type(plain)) == ("mine", np.float64)


def test_nested_transforms_run_side_by_side():
    barrier = threading.Barrier(4, timeout=60)

    def work(number):
        def f(x):
            barrier.wait()
            return number * x**3

        return [ag.grad(ag.grad(f))(float(x)) for x in range(10)]

    assert in_threads(work) == [[6 * number * x for x in range(10)] for number in range(4)]


def test_a_transformed_function_may_use_threads():
    assert ag.grad(lambda x: sum(in_threads(lambda power: x**power)))(2.0) == 1 + 4 + 12


def test_backward_from_several_threads_loses_no_gradient():
    w = ag.Value(np.ones(200_000))  # so large that NumPy lets other threads run while it adds
    in_threads(lambda _: [np.sum(w).backward() for _ in range(25)])
    np.testing.assert_array_equal(w.grad, 100)


def test_a_thread_that_inherits_a_context_does_not_inherit_no_grad():
    w = ag.Value(1.0)
    with ag.no_grad(), ThreadPoolExecutor(1) as pool:
        assert type(pool.submit(contextvars.copy_context().run, lambda: w * 2).result()) is ag.Value
