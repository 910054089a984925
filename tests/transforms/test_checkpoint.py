"""`checkpoint` changes what is stored, and no result."""

import weakref

import numpy as np
import pytest

import autograd as ag
from autograd.engine.operation import PRIMITIVES
from tests.transforms.helpers import assert_same, counted, normal

X = normal(3)


@ag.eager()  # it measures what the graph keeps
def test_inner_arrays_are_dropped_and_computed_again():
    made = []

    def noting_exp(x):
        made.append(weakref.ref(out := np.exp(x)))
        return out

    def steps(x):
        for _ in range(5):
            x = np.exp(-x)
        return x

    def alive_and_made(wrap):
        made.clear()
        x = y = ag.Value(normal(300))
        for _ in range(4):
            y = wrap(steps)(y)
        alive = sum(array() is not None for array in made)
        np.sum(y).backward()
        return (alive, len(made)), x.grad

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(PRIMITIVES["exp"], "forward", noting_exp)
        (stored, expected), (recomputed, found) = map(alive_and_made, (lambda f: f, ag.checkpoint))
    assert (stored, recomputed) == ((20, 20), (4, 40))
    assert_same(found, expected)


def assert_no_effect(program):
    """`program(wrap, x)` has the same derivatives whether `wrap` checkpoints or does nothing."""

    def results(wrap):
        def f(x):
            return np.sum(np.sin(program(wrap, x)))

        x = ag.Value(X)
        f(x).backward()
        return f(X), x.grad, ag.hessian(f)(X), ag.jit(ag.grad(f))(X)

    assert_same(results(ag.checkpoint), results(lambda f: f))


def test_closures_and_loop_variables():
    def program(wrap, x):
        y = np.ones(3)
        for k in range(3):
            w = x * k
            y = wrap(lambda y: np.sin(y * w + k) + x[k])(y)  # noqa: B023
        return y

    assert_no_effect(program)


def test_nesting():
    def program(wrap, x):
        inner = wrap(lambda y: np.sin(y) * x)
        return wrap(lambda y: inner(wrap(inner)(y)) * y)(x)

    assert_no_effect(program)


def test_nested_arguments_keywords_and_results():
    def program(wrap, x):
        def f(p, count, *, scale):
            return {"y": p[0][:count] * scale, "best": np.argmax(p[1]), "unused": p[1], "as": "is"}

        out = wrap(f)((x, np.cos(x)), 2, scale=x[0])
        return out["y"] * x[out["best"]] * {"is": 2}[out["as"]]

    assert_no_effect(program)


def test_writes_to_arguments_and_results():
    def program(wrap, x):
        def step(state):
            state[0] = np.sin(state[1])
            state *= state
            return state * 2

        state = x * 1.0
        out = wrap(step)(state)
        out[1] = x[0]
        return out * state

    assert_no_effect(program)


def test_a_write_that_shows_in_another_argument():
    def program(wrap, x):
        def step(state, tail):
            state[2] = np.sin(state[0])
            return tail * 2

        state = x * 1.0
        return wrap(step)(state, state[1:])

    assert_no_effect(program)


def test_an_array_changed_later():
    def program(wrap, x):
        c = np.arange(3.0)
        y = wrap(lambda x, d: np.sin(x * c) + d * x)(x, c)
        c[:] = 7
        return y

    assert_no_effect(program)


def test_the_function_runs_once_so_a_draw_is_not_repeated():
    rng = np.random.default_rng(0)
    f, calls = counted(lambda x: x * rng.normal(size=3))
    x = ag.Value(np.ones(3))
    y = ag.checkpoint(f)(x)
    for passes in (1, 2):
        np.sum(y).backward()
        assert_same(x.grad, passes * y.data)
    assert len(calls) == 1


def test_a_parameter_changed_later():
    w = ag.Value(X)
    y = ag.checkpoint(lambda: np.sum(np.sin(w)))()
    w.data += 1
    y.backward()
    assert_same(w.grad, np.cos(X))


def test_plain_arrays_give_plain_arrays_and_float32_stays():
    f, x = ag.checkpoint(lambda x: 2 * np.sin(x)), np.float32(X)
    assert_same(f(x), 2 * np.sin(x))
    assert_same(ag.grad(lambda x: np.sum(f(x)))(x), 2 * np.cos(x))
