"""Random bodies, against the unrolled Python loop. `m` is either `ag` or `unrolled`."""

from functools import partial

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import autograd as ag
from tests.control import unrolled
from tests.transforms.helpers import assert_same, loop, normal

SIZE = 3
MATRIX = normal(SIZE, SIZE) / 2


def assigned(_m, a, b):
    a = a + b  # a Value, if either is
    a[1] = a[0] * b[2]
    return a


def branch(m, a, b):
    return m.cond(a[0] > 0.1, lambda a: np.log(a[0]) * b, lambda a: np.cos(a), a)


def inner_scan(m, a, b):
    total, ys = m.scan(lambda c, x: (np.sin(c + x) * b[0], c * x), a[0], b, reverse=True)
    return total + ys


def inner_while(m, a, b):
    return m.while_loop(lambda c: c @ c > 0.3, lambda c: c * (0.5 + 0.1 * np.sin(b)), a)


OPERATIONS = {
    "sum": lambda m, a, b: a + b,
    "product": lambda m, a, b: np.tanh(a * b),
    "matrix": lambda m, a, b: np.sin(MATRIX @ a),
    "outer": lambda m, a, b: np.tanh(np.outer(a, b) @ a),
    "softmax": lambda m, a, b: ag.softmax(a) * b.mean(),
    "where": lambda m, a, b: np.where(a > 0.05, a, b / 2),
    "gather": lambda m, a, b: a * (a + b)[np.argmax(a + np.arange(SIZE) / 7)],
    "slices": lambda m, a, b: np.concatenate([a[1:], b[:1]]),
    "stopped": lambda m, a, b: ag.stop_gradient(a) * np.cos(b),
    "constant": lambda m, a, b: np.arange(SIZE) / 3,
    "assigned": assigned,
    "branch": branch,
    "scan": inner_scan,
    "while": inner_while,
}
PHASES = [Phase.generate]  # the programs are short, and shrinking them takes minutes
PLACES = st.integers(0, 7)
STEPS = st.tuples(st.sampled_from(list(OPERATIONS)), PLACES, PLACES)
PROGRAMS = st.fixed_dictionaries(
    {
        "steps": st.lists(STEPS, min_size=1, max_size=3),
        "outputs": st.tuples(PLACES, PLACES),
        "kind": st.sampled_from(["scan", "reverse", "while", "cond"]),
        "used": st.sampled_from([slice(None), slice(0, 1), slice(-1, None), slice(0, 0)]),
    }
)


def run(m, z, steps, outputs, kind, used):
    h, k, w, xs = z[0], z[1], z[2], z[3:]

    def body(carry, x):
        known = [carry["h"], carry["k"][0], x, w]
        for name, a, b in steps:
            known.append(OPERATIONS[name](m, known[-1 - a % len(known)], known[b % len(known)]))
        k, y = (known[at % len(known)] for at in outputs)
        return {"h": known[-1], "k": (k,)}, y

    carry = {"h": h, "k": (k,)}
    if kind == "while":
        _, carry = m.while_loop(
            lambda c: c[0] < 2, lambda c: (c[0] + 1, body(c[1], xs[0])[0]), (h[0], carry)
        )
        rest = 0
    elif kind == "cond":
        carry, rest = m.cond(w[0] > 0, body, lambda c, x: (c, x * x), carry, xs[0])
    else:
        carry, ys = m.scan(body, carry, xs, reverse=kind == "reverse")
        rest = ys[used].sum(0)
    return np.sin(carry["h"]) + carry["k"][0][0] * h + rest


def total(f):
    return lambda z: np.sum(f(z) ** 2)


def hvp(f):
    return lambda z: ag.hvp(total(f))(z, normal(6, SIZE))


def grad(f):
    return ag.grad(total(f))


TRANSFORMS = {
    "value": lambda f: f,
    "grad": grad,
    "forward": partial(ag.jacobian, mode="forward"),
    "reverse": partial(ag.jacobian, mode="reverse"),
    "hvp": hvp,
}


def both(program):
    return partial(run, ag, **program), partial(run, unrolled, **program)


def examples(count):
    repeatable = settings(max_examples=count, deadline=None, derandomize=True, phases=PHASES)
    return lambda test: repeatable(given(program=PROGRAMS, seed=st.integers(0, 99))(test))


@pytest.mark.parametrize("name", TRANSFORMS)
@examples(12)
def test_a_transform(name, program, seed):
    ours, plain = map(TRANSFORMS[name], both(program))
    z = normal(6, SIZE, seed=seed)
    assert_same(ours(z), plain(z), 1e-10)


@pytest.mark.parametrize("name", ["value", "grad", "hvp"])
@examples(6)
def test_vmap_of_a_transform(name, program, seed):
    ours, plain = map(TRANSFORMS[name], both(program))
    batch = normal(3, 6, SIZE, seed=seed)
    assert_same(ag.vmap(ours)(batch), loop(plain, batch), 1e-10)


@examples(6)
def test_the_gradient_of_vmap_with_a_shared_part(program, seed):
    ours, plain = both(program)
    shared, batch = normal(3, SIZE, seed=seed), normal(3, 3, SIZE, seed=seed)

    def loss(mapped, f, shared, batch):
        return np.sum(mapped(lambda own: f(np.concatenate([own, shared])), batch) ** 2)

    found = ag.grad(partial(loss, lambda f, x: ag.vmap(f)(x), ours), (0, 1))(shared, batch)
    assert_same(found, ag.grad(partial(loss, loop, plain), (0, 1))(shared, batch), 1e-10)


@pytest.mark.parametrize("name", [*TRANSFORMS, "vmap"])
@examples(2)
def test_compiled_and_then_on_other_numbers(name, program, seed):
    ours, plain = map(TRANSFORMS.get(name, grad), both(program))
    shape = (6, SIZE)
    if name == "vmap":
        ours, plain, shape = ag.vmap(ours), partial(loop, plain), (2, *shape)
    compiled = ag.jit(ours)
    for z in normal(2, *shape, seed=seed):
        assert_same(compiled(z), plain(z), 1e-10)
