"""Changing an array after the forward pass never corrupts a gradient."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import autograd as ag
from autograd.util.arrays import SMALL

sizes = pytest.mark.parametrize("n", [4, 2 * SMALL])
product = ag.primitive(np.multiply, lambda g, out, x, y: g * y, lambda g, out, x, y: g * x)
scaled = ag.primitive(lambda x, by: x * by, lambda g, out, x, by: g * by)


def assign(w, index):
    y = w * w
    y[index] = w[::-1][: len(index)]
    return y


@sizes
@pytest.mark.parametrize(
    "function",
    [
        lambda w, c: w * c,
        lambda w, c: w * c[::-1],
        lambda w, c: w * c[0, ...],
        lambda w, c: w[0] * c[0, ...],
        lambda w, c: w * np.broadcast_to(c, (3, len(c))),
        lambda w, c: w * pd.Series(c, copy=False),
        lambda w, c: w @ c,
        lambda w, c: c**w,
        lambda w, c: np.maximum(w, c),
        lambda w, c: np.concatenate([w, c]) ** 2,
        lambda w, c: w * np.asarray(c, like=w),
        lambda w, c: w * np.full(len(c), c, like=w),
        lambda w, c: product(w, c),
        lambda w, c: scaled(w, by=c),
    ],
)
def test_changing_a_constant(function, n):
    start, c = np.linspace(1, 2, n), np.linspace(2, 1, n)
    expected = ag.grad(lambda w: np.sum(function(w, c)))(start)
    w = ag.Value(start)
    loss = np.sum(function(w, c))
    _, pullback = ag.vjp(lambda w: np.sum(function(w, c)), start)
    c[...] = start[...] = 7
    loss.backward()
    np.testing.assert_array_equal(w.grad, expected)
    np.testing.assert_array_equal(pullback(1.0)[0], expected)


@sizes
@pytest.mark.parametrize(
    ("function", "make"),
    [
        (lambda w, i: w[i], lambda n: np.arange(n) // 2),
        (lambda w, i: w[i], lambda n: list(range(n // 2))),
        (lambda w, i: w[i], lambda n: np.arange(n) % 2 == 1),
        (lambda w, i: np.where(i, w, 0), lambda n: np.arange(n) % 2 == 1),
        (assign, lambda n: np.arange(n) // 2),
    ],
)
def test_changing_an_index(function, make, n):
    start, index = np.linspace(1, 2, n), make(n)
    expected = ag.grad(lambda w: np.sum(function(w, index)))(start)
    w = ag.Value(start)
    loss = np.sum(function(w, index))
    index[:] = [0] * len(index)
    loss.backward()
    np.testing.assert_array_equal(w.grad, expected)


@sizes
def test_a_buffer_refilled_between_uses_counts_with_each_content(n):
    w, buffer, loss = ag.Value(np.ones(n)), np.zeros(n), 0
    for step in (1, 10, 100):
        buffer[-1] = step
        loss = loss + w @ buffer
    loss.backward()
    assert w.grad[-1] == 111


@sizes
@pytest.mark.parametrize("how", ["in place", "by element", "rebound", "held earlier"])
def test_changing_data(how, n):
    w = ag.Value(np.full(n, 2.0))
    held = w.data if how == "held earlier" else None
    hidden = np.exp(w)
    loss = np.sum(w * w + hidden)
    if how == "in place":
        w.data += 3
    elif how == "by element":
        w.data[:] = 5
    elif how == "rebound":
        w.data = np.full(n, 5)
    else:
        held[:] = 5
    hidden.data[:] = 0
    later = np.sum(w * w)
    loss.backward()
    np.testing.assert_allclose(w.grad, 4 + np.exp(2))
    w.grad = None
    later.backward()
    np.testing.assert_array_equal(w.grad, 10)


@sizes
def test_changing_a_result_or_a_cotangent(n):
    out, pullback = ag.vjp(np.exp, np.zeros(n))
    out[:] = 9
    np.testing.assert_array_equal(pullback(np.ones(n))[0], 1)
    w, seed = ag.Value(np.zeros(n)), np.ones(n)
    w.backward(seed)
    seed[:] = 9
    np.testing.assert_array_equal(w.grad, 1)


@sizes
def test_changing_a_result_of_no_grad(n):
    w = ag.Value(np.ones(n))
    loss = np.sum(w * w)
    with ag.no_grad():
        for result in (w.copy(), ag.stop_gradient(w), w[:], w.T):
            result[:] = 9
    loss.backward()
    np.testing.assert_array_equal(w.grad, 2)


@ag.eager()  # a deferred step keeps its inputs in place of its results
def memory_kept_by(function):
    tracemalloc.start()
    try:
        result = function()  # noqa: F841 (kept alive while measuring)
        return tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def test_only_what_a_rule_reads_is_copied():
    w, big = ag.Value(np.ones(100_000)), np.ones(100_000)
    assert memory_kept_by(lambda: w + big) < 1.1 * big.nbytes  # the result alone
    assert memory_kept_by(lambda: w * w) < 1.1 * big.nbytes
    assert memory_kept_by(lambda: w * big) > 1.9 * big.nbytes


def test_a_matrix_used_in_every_step_is_copied_once():
    matrix, w = np.eye(300), ag.Value(np.ones(300))
    assert memory_kept_by(lambda: [matrix @ w for _ in range(20)]) < 1.5 * matrix.nbytes


SCALE = np.array(2.0)


class Scaling:
    def __init__(self):
        self.factors = {"c": np.array([2.0])}

    def forward(self, x):
        return x * self.factor()

    def rule(self, g, out, x):
        return g * self.factor()

    def factor(self):
        return self.factors["c"][0]


def by_array():
    c = np.array(2.0)
    return ag.primitive(lambda x: x * c, lambda g, out, x: g * c), lambda: c.fill(9)


def by_rebinding():
    c = 2.0

    def change():
        nonlocal c
        c = 9.0

    return ag.primitive(lambda x: x * c, vjp=lambda g, out, x: (g * c,)), change


def by_global():
    SCALE.fill(2)
    op = ag.primitive(lambda x: x * SCALE, lambda g, out, x: g * SCALE, elementwise=True)
    return op, lambda: SCALE.fill(9)


def by_attribute():
    scaling = Scaling()
    return ag.primitive(scaling.forward, scaling.rule), lambda: scaling.factors["c"].fill(9)


@pytest.mark.parametrize("wrap", [lambda f: f, ag.checkpoint, ag.jit])
@pytest.mark.parametrize("make", [by_array, by_rebinding, by_global, by_attribute])
def test_a_change_to_what_a_rule_closes_over_is_noticed(make, wrap):
    (op, change), x = make(), ag.Value(3.0)
    function = wrap(lambda x: op(x))
    function(x).backward()
    assert x.grad == 2
    before, x.grad = function(x), None
    change()
    with pytest.raises(RuntimeError, match=r"closes over `\w+`, which has changed"):
        before.backward()
    function(x).backward()
    assert x.grad == 9


def test_a_change_to_what_a_repeated_forward_function_closes_over_is_noticed():
    c, x = np.array(2.0), ag.Value(3.0)
    shift = ag.primitive(lambda x: x + c, lambda g, out, x: g)
    y = ag.checkpoint(lambda x: shift(x) ** 2)(x)
    c.fill(9)
    with pytest.raises(RuntimeError, match="forward function"):
        y.backward()


def test_a_forward_function_that_leaves_a_note_for_its_rule_serves_one_call_at_a_time():
    notes = {}
    square = ag.primitive(
        lambda x: notes.update(x=x.copy()) or x * x, lambda g, out, x: 2 * g * notes["x"]
    )
    assert ag.grad(square)(3.0) == 6
    with pytest.raises(RuntimeError, match="`notes`"):
        ag.grad(lambda x: square(square(x)))(3.0)


@pytest.mark.parametrize("wrap", [lambda f: f, ag.checkpoint])
def test_what_the_functions_count_themselves_is_no_change(wrap):
    forwards, backwards = [0], [0]

    def forward(x):
        forwards[0] += 1
        return 2 * x

    def rule(g, out, x):
        backwards[0] += 1
        return 2 * g

    double = ag.primitive(forward, rule)
    assert ag.grad(wrap(lambda x: double(double(x))))(1.0) == 4
    assert backwards == [2]


def test_a_custom_rule_may_read_its_arguments_in_any_way():
    relu = ag.primitive(lambda x: np.maximum(x, 0), lambda g, out, x: g * eval("(x > 0) * out"))
    assert np.all(ag.grad(lambda x: np.sum(relu(x * 1.0)))(np.ones(2 * SMALL)) == 1)
