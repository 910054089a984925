"""A trace makes up the results of a loop, which nothing that follows may notice."""

from functools import partial

import numpy as np
import pytest

import autograd as ag
import nn
from tests.control import unrolled
from tests.transforms.helpers import assert_same, counted, loop, normal


def checked_log(x):
    if np.any(x <= 0):
        raise ValueError("not positive")
    return np.log(x)


LOG = ag.primitive(checked_log, lambda g, out, x: g / x, name="checked_log")


def assigned(_m, A, ys):
    ys[0] = A[0]
    A[1] *= 2
    return ys.sum() + A.sum()


def caught(_m, A, _ys):
    try:
        return np.linalg.cholesky(A).sum()
    except np.linalg.LinAlgError:
        return A.sum()


USES = {
    "if": lambda m, A, ys: A.sum() if A[0, 1] > 0 else -ys.sum(),
    "mask": lambda m, A, ys: ys[ys > 0].mean(),
    "item": lambda m, A, ys: A.sum() * np.argmax(ys).item(),
    "solve": lambda m, A, ys: np.linalg.solve(A, ys[0]).sum(),
    "custom": lambda m, A, ys: LOG(A[0, 0]),
    "custom of a solve": lambda m, A, ys: LOG(np.linalg.inv(A)[0, 0]),
    "labels": lambda m, A, ys: nn.cross_entropy(A, (A[0] > -99).astype(int) * 2 - 1),
    "jit": lambda m, A, ys: ag.jit(lambda a: a if a > 0 else 0 * a)(A[0, 0] * 1),
    "checkpoint": lambda m, A, ys: ag.checkpoint(lambda A: np.linalg.inv(A).sum())(A),
    "vmap": lambda m, A, ys: ag.vmap(lambda y: np.linalg.solve(A, y))(ys).sum(),
    "solve in a loop": lambda m, A, ys: m.scan(
        lambda c, y: (np.linalg.solve(A, c + y), None), ys[0], ys
    )[0].sum(),
    "custom in a loop": lambda m, A, ys: m.scan(lambda c, a: (c, LOG(a)), (), A[0] ** 2)[1].sum(),
    "assigned": assigned,
    "caught": caught,
}


def after_a_loop(m, use, xs):
    return use(m, *m.scan(lambda A, x: (A + np.outer(x, x), np.sin(x)), np.zeros((2, 2)), xs))


@pytest.mark.parametrize("name", USES)
def test_what_follows_sees_the_true_numbers(name):
    ours, plain = (ag.value_and_grad(partial(after_a_loop, m, USES[name])) for m in (ag, unrolled))
    compiled = ag.jit(ours)
    for xs in normal(4, 2), normal(4, 2) * [1, -1]:
        assert_same(compiled(xs), plain(xs), 1e-10)


@pytest.mark.parametrize("name", ["solve", "custom", "solve in a loop", "custom in a loop"])
def test_and_so_under_vmap(name):
    ours, plain = (partial(after_a_loop, m, USES[name]) for m in (ag, unrolled))
    assert_same(ag.vmap(ours)(normal(3, 4, 2)), loop(plain, normal(3, 4, 2)), 1e-10)


@pytest.mark.parametrize("name", ["solve", "custom", "solve in a loop", "custom in a loop"])
def test_and_so_in_the_body_of_another_loop(name):
    def outer(m, xs):
        return m.scan(lambda c, x: (c + after_a_loop(m, USES[name], x), None), 0.0, xs)[0]

    ours, plain = (ag.grad(partial(outer, m)) for m in (ag, unrolled))
    assert_same(ours(normal(3, 4, 2)), plain(normal(3, 4, 2)), 1e-10)


def test_one_trace_serves_every_predicate_and_count():
    def f(m, x):
        x = m.cond(x > 0, np.exp, np.cos, x) + 2
        return m.while_loop(lambda x: x < 50, lambda x: 1.1 * x, x)

    counting, calls = counted(ag.value_and_grad(partial(f, ag)))
    compiled = ag.jit(ag.pure(counting))
    for x in np.array([-1.0, 3.0, 9.0]):
        assert_same(compiled(x), ag.value_and_grad(partial(f, unrolled))(x))
    assert len(calls) == 1


@pytest.mark.parametrize("kind", ["scan", "while_loop", "cond"])
def test_jit_follows_the_state_that_a_body_reads(kind):
    scale, settings = np.ones(1), {"shift": 0.0}

    def step(x):
        return x * scale[0] + settings["shift"]

    compiled = ag.jit(
        {
            "scan": lambda x: ag.scan(lambda c, _: (step(c), None), x, length=1)[0],
            "while_loop": lambda x: ag.while_loop(lambda c: c < 2, lambda c: step(c) + 1, x) - 1,
            "cond": lambda x: ag.cond(x > 0, step, np.negative, x),
        }[kind]
    )
    assert compiled(np.float64(1)) == 1
    scale[0] = 3
    assert compiled(np.float64(1)) == 3
    settings["shift"] = 2.0
    assert compiled(np.float64(1)) == 5


def test_tracing_leaves_numpys_error_state_alone():
    before = np.geterr()
    ag.vmap(lambda x: ag.cond(x > 0, np.sin, np.cos, x))(np.ones(2))
    assert np.geterr() == before
