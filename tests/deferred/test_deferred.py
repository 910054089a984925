"""Deferred evaluation cannot be told from immediate evaluation."""

import copy
import gc
import tracemalloc
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partialmethod

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

import autograd as ag
import nn
from autograd.compiler.program import Program
from autograd.deferred import costs
from autograd.deferred.recorder import Recorder
from tests.deferred.forcing import deferring, using
from tests.deferred.scripts import deferred_equals_immediate

X = np.random.default_rng(0).normal(size=(8, 3))
W = np.array([0.5, -1.0, 0.25])


def loss(w, rate=1.0, X=X):
    return np.mean(np.tanh(X @ w) ** 2) * rate


def test_random_scripts_see_the_same():
    served = [deferred_equals_immediate(seed, 3 if seed < 8 else 99) for seed in range(120)]
    assert sum(map(bool, served)) > 80


class Counting(Recorder):
    steps_served = 0

    def served(self, calls):
        self.steps_served += 1
        super().served(calls)


def train(steps, batches=(X,)):
    """In a thread's account of its own, with nothing forced."""
    w, losses = ag.Value(W), []
    with using(Counting()) as account:
        for step in range(steps):
            value = loss(w, 1 / (1 + step), batches[step % len(batches)])
            losses.append(value.item())
            value.backward()
            w -= 0.1 * w.grad
    return losses, account


def test_a_loop_compiles_once_it_has_paid_and_repeats_bit_for_bit():
    assert train(200)[1].programs == 0
    (first, account), (second, _) = train(4500), train(4500)
    assert first == second
    assert account.programs == 1 and account.steps_served > 500  # whatever the rate is
    with ag.eager():
        immediate, account = train(4500)
    assert account.programs == 0
    assert_allclose(first, immediate, rtol=1e-10)


def test_a_smaller_last_batch_is_a_second_graph():
    account = train(24_000, [X, X, X[:3]])[1]
    assert account.programs == 2


def test_a_loop_that_always_needs_its_graph_stops_being_recorded():
    w = ag.Value(W)
    with using(Counting()) as account:
        for _ in range(6000):
            value = loss(w)
            value.backward()
            assert value.grad == 1
        assert account.steps_served < 30 and not account.patience


def test_results_that_are_only_read_do_not_pile_up():
    w = ag.Value(W)
    with using(Counting()) as account:
        while not account.patience:
            loss(w).backward()
        for _ in range(2000):
            latest = loss(w)
            latest.item()
        assert not account.patience and account.prefixes < 500


@pytest.mark.parametrize("replays", [0, 99])
def test_transforms_are_served(replays):
    with ag.eager():
        expected = ag.value_and_grad(loss)(W), ag.vjp(np.sin, W)[1](W), ag.hvp(loss)(W, W)
    with deferring(replays) as account:
        found = ag.value_and_grad(loss)(W), ag.vjp(np.sin, W)[1](W), ag.hvp(loss)(W, W)
    assert account.steps_served >= 2
    for ours, theirs in zip(ag.leaves(found), ag.leaves(expected)):
        assert type(ours) is type(theirs)
        assert_allclose(ours, theirs)


def test_inner_nodes_are_read_at_the_numbers_of_their_step():
    with deferring() as account:
        w, inputs = ag.Value(W), X.copy()
        a = inputs @ w
        value = np.sum(a * a)
        value.backward()
        w.data[:] = inputs[:] = 0
        assert account.steps_served == 1
        assert_allclose(a.data, X @ W)
        assert_allclose(a.grad, 2 * X @ W)
        assert_allclose(w.grad, 2 * X.T @ X @ W)
        assert "grad" in ag.draw(value).source


def test_a_leaf_that_the_result_does_not_depend_on_gets_no_gradient():
    with deferring() as account:
        used, flat, unused = ag.Value(W), ag.Value(W), ag.Value(W)
        aside = np.sin(unused)
        np.sum(used * np.floor(flat)).backward()
        assert account.steps_served == 1
    assert unused.grad is aside.grad is None and flat.grad.tolist() == [0, 0, 0]


@pytest.mark.parametrize("through", ["backward", "grad"])
def test_a_discarded_element_stays_zero_across_a_step_that_runs_at_once(through):
    root = ag.primitive(lambda x: x, lambda g, out, x: g, elementwise=True)

    def f(x):
        return np.sum(root(np.sqrt(x))[1:] * 2)

    with deferring():
        w = ag.Value([0.0, 4.0])
        gradient = ag.grad(f)(w.data) if through == "grad" else f(w).backward() or w.grad
    assert gradient.tolist() == [0, 0.5]


@pytest.mark.parametrize(
    ("step", "good", "bad", "error"),
    [
        (lambda h, i: h[i], np.array([0, 1]), np.array([0, 8]), IndexError),
        (lambda h, i: np.take(h, i), np.array([0, 1]), np.array([0, 8]), IndexError),
        (
            lambda h, m: np.linalg.cholesky(m * h[0] ** 2),
            np.eye(2),
            -np.eye(2),
            np.linalg.LinAlgError,
        ),
        (lambda h, c: h + c, np.ones(8), np.ones(7), ValueError),
        (lambda h, c: np.average(h, weights=c), np.ones(8), np.zeros(8), ZeroDivisionError),
        (
            lambda h, t: nn.cross_entropy(h.reshape(4, 2), t),
            np.ones(4, int),
            np.full(4, 2),
            ValueError,
        ),
    ],
)
def test_an_error_is_raised_on_its_line(step, good, bad, error):
    with deferring():
        w = ag.Value(W)
        for _ in range(2):
            np.sum(step(X @ w, good)).backward()
        hidden = X @ w
        with pytest.raises(error):
            step(hidden, bad)
        np.sum(step(hidden, good)).backward()


@pytest.mark.parametrize("replays", [0, 99])
def test_a_result_that_is_not_finite_warns_or_raises(replays):
    with deferring(replays):
        w = ag.Value(-1.0)
        with pytest.warns(RuntimeWarning, match="invalid value encountered in log"):
            (2 * np.log(w)).backward()
        with np.errstate(invalid="raise"), pytest.raises(FloatingPointError):
            np.log(w)
        with warnings.catch_warnings(action="error"), pytest.raises(RuntimeWarning):
            np.log(w)


def test_predict_gives_the_same_bits():
    model = nn.MLP([3, 4, 2], seed=0)
    before = nn.predict(model, X)
    with deferring(0):
        np.sum(model(X)).backward()
        assert_array_equal(nn.predict(model, X), before)


def test_a_deferred_value_serves_a_later_trace_or_another_thread():
    with deferring():
        w = ag.Value(W)
        first, second = 2 * w, 3 * w
        np.sum(ag.jit(lambda x: x * first)(np.ones(3))).backward()
        with ThreadPoolExecutor(1) as pool:
            pool.submit(lambda: np.sum(second * 2).backward()).result()
    assert w.grad.tolist() == [8, 8, 8]


def test_threads_do_not_disturb_each_other():
    def gradients(scale):
        with deferring() as account:
            return [ag.grad(loss)(W, scale) for _ in range(50)], account.steps_served

    with ThreadPoolExecutor(4) as pool:
        for scale, (found, served) in enumerate(pool.map(gradients, [0.0, 1.0, 2.0, 3.0])):
            assert served == 50
            assert_allclose(found, [scale * ag.grad(loss)(W)] * 50)


def test_a_step_is_freed_by_reference_counting():
    with deferring():
        w, big = ag.Value(np.ones(100_000)), np.ones(100_000)
        gc.disable()
        tracemalloc.start()
        try:
            for settles in [False, True] * 5:
                value = np.sum(np.sin(w * big).T)
                value.backward()
                assert not settles or value.grad == 1
                alive, value, w.grad = weakref.ref(value), None, None
                assert alive() is None
            assert tracemalloc.get_traced_memory()[0] < 8 * big.nbytes  # what tracing left behind
        finally:
            tracemalloc.stop()
            gc.enable()


def served_and_equal(function, *args, replays=0):
    with ag.eager():
        expected = function(*args)
    with deferring(replays) as account:
        for _ in range(2):
            found = function(*args)
    for ours, theirs in zip(ag.leaves(found), ag.leaves(expected), strict=True):
        assert type(ours) is type(theirs)
        assert_allclose(ours, theirs, rtol=1e-12, atol=1e-15)
    return account.steps_served == 2


def by_backward(function):
    def gradient(w):
        function(w := ag.Value(w)).backward()
        return w.grad

    return gradient


def heated(w):
    u = np.outer(w, w)
    u[0] = 1.0
    u[1:, 1:] += np.sin(u[:-1, :-1])
    return np.sum(u * u)


@pytest.mark.parametrize(
    "function",
    [
        ag.jacobian(lambda w: np.tanh(X @ w)),
        ag.hessian(loss),
        ag.hessian_diagonal(loss),
        lambda w: ag.jvp(np.sin, (w,), (w,)),
        ag.value_and_grad(lambda w: (loss(w), {"hidden": X @ w, "name": 1}), has_aux=True),
        by_backward(lambda w: np.sum(ag.jvp(lambda X: np.tanh(X @ w), (X,), (X,))[1] ** 2)),
        by_backward(lambda w: np.sum(ag.jacobian(lambda x: np.tanh(x * w))(X[0]) ** 2)),
        by_backward(lambda w: np.linalg.slogdet(np.outer(w, w) + np.eye(3))[1]),
        by_backward(lambda w: np.sum(np.multiply(*np.split(np.sin(w), [2])))),
        by_backward(lambda w: np.sum(np.tanh(sliding_window_view(np.sin(np.arange(3e3)), 3) @ w))),
        by_backward(heated),
    ],
)
def test_one_program_serves_the_whole_step(function):
    assert served_and_equal(function, W)


def test_a_wide_graph_of_scalars_needs_no_compiler():
    def steps():
        weights, unused, seen = list(map(ag.Value, np.linspace(-1, 1, 20))), ag.Value(1.0), []
        for step in range(4):
            np.log(unused - 1 + step)  # infinite at first, and no part of the loss
            outputs = [nn.relu(w * x + step / 8) ** 2 for w in weights for x in X.ravel().tolist()]
            while len(outputs) > 15:
                outputs = [a + b for a, b in zip(outputs[::2], outputs[1::2])]
            value = sum(outputs)
            seen += [outputs[3].item(), value.item()]
            value.backward()
        assert unused.grad is None
        return [*seen, *[w.grad for w in weights], outputs[0].grad]

    with warnings.catch_warnings(action="ignore"):
        with ag.eager():
            expected = steps()
        with deferring(99) as account:
            account.pays = lambda *_: False
            assert_allclose(steps(), expected, rtol=1e-13)
    assert account.steps_served == 3


@pytest.mark.parametrize("optimizer", [nn.SGD(lambda n: 1 / (9 + n), 0.5), nn.AdamW(max_norm=1)])
def test_a_stepper_compiles_once_it_has_paid_and_follows_its_settings(optimizer, monkeypatch):
    def trained():
        w, rule = ag.Value(W), copy.copy(optimizer)
        step = rule.stepper(w)
        for n in range(30):
            rule.max_norm, w.grad = 1 / (1 + n), np.cos(w.data)
            step()
        w.grad = np.full(3, np.inf)
        with pytest.warns(RuntimeWarning):
            step()
        return step.state, w.data

    monkeypatch.setattr(costs, "_MARGIN", 0)
    monkeypatch.setattr(Program, "__init__", partialmethod(counted, made := []))
    with ag.eager():
        expected = trained()
    assert not made
    for ours, theirs in zip(ag.leaves(trained()), ag.leaves(expected)):
        assert_allclose(ours, theirs, rtol=1e-12)
    assert len(made) == 1


def counted(program, made, graph, initialise=Program.__init__, **options):
    made.append(initialise(program, graph, **options))


def test_fit_without_compiling_defers_nothing():
    with deferring() as account:
        nn.fit(nn.Linear(3, 1), X, X[:, :1], loss=nn.squared_error, epochs=3, compile=False)
    assert not account.steps_served
