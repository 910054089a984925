"""`vmap` gives what a loop gives, or a clear error."""

import itertools
import random

import numpy as np
import pandas as pd
import pytest

import autograd as ag
from tests.transforms.helpers import assert_same, counted, loop, normal, opaque_sine

XS = normal(4, 3)
eager_and_compiled = pytest.mark.parametrize("prepare", [lambda f: f, ag.jit], ids=["eager", "jit"])


@pytest.mark.parametrize("in_axis", range(-3, 3))
@pytest.mark.parametrize("out_axis", [0, 1, -1, -2])
def test_any_axes(in_axis, out_axis):
    f, calls = counted(lambda x: np.sin(x) @ x[0])
    x = normal(2, 3, 4)
    found = ag.vmap(f, in_axis, out_axis)(x)
    assert len(calls) == 1
    assert_same(found, np.moveaxis(loop(f, np.moveaxis(x, in_axis, 0)), 0, out_axis))


def test_nested_axes():
    def f(p, pair, label, *, scale):
        return {"y": p["w"] * p["x"] * pair[0] * scale, "rest": (2 * p["w"], pair[1], label)}

    w = normal(3)
    mapped = ag.vmap(f, ({"w": None, "x": -1}, 0, None), {"y": 1, "rest": (None, 0, None)})
    found = mapped({"w": w, "x": XS.T}, (XS, XS[:, 0]), "label", scale=2)
    assert_same((found["y"], found["rest"][:2]), ((2 * w * XS**2).T, (2 * w, XS[:, 0])))
    assert found["rest"][2] == "label"


def test_a_shared_result_is_repeated():
    assert_same(ag.vmap(lambda x: (1.5, np.ones(2)))(XS), (np.full(4, 1.5), np.ones((4, 2))))


@eager_and_compiled
def test_vmap_nests(prepare):
    ys = normal(5, 3)
    assert_same(prepare(ag.vmap(ag.vmap(np.dot, (None, 0)), (0, None)))(XS, ys), XS @ ys.T)
    assert_same(prepare(ag.vmap(lambda x: ag.vmap(lambda y: x @ y)(ys)))(XS), XS @ ys.T)
    assert_same(prepare(ag.vmap(ag.vmap(np.sin), 1))(XS), np.sin(XS.T))


def test_input_as_users_bring_it():
    f = ag.vmap(lambda x, w: x @ w, (0, None))
    w = np.array([1.0, 2.0, 3.0])
    for xs in (XS.tolist(), pd.DataFrame(XS), np.asfortranarray(XS)):
        assert_same(f(xs, w), XS @ w)
    assert_same(f(XS, [1, 2, 3]), XS @ w)
    assert_same(f(np.eye(3, dtype=int), np.arange(3)), np.arange(3))
    assert_same(ag.vmap(lambda x, s: x * s, (0, None))(np.float32(XS), 2.0), np.float32(2 * XS))


def test_a_shared_argument_reaches_the_function_as_it_is():
    table = {"scale": [2.0, 3.0], "names": ["a", "b"], "rows": np.array([0, 2])}
    f = ag.vmap(
        lambda x, t, n: x[t["rows"]][:n] * t["scale"][t["names"].index("b")], (0, None, None)
    )
    assert_same(f(XS, table, 1), 3 * XS[:, :1])


@eager_and_compiled
def test_batched_integers_as_indices(prepare):
    labels = np.array([2, 0, -1, 1])
    for f in (lambda x, k: x[k], lambda x, k: np.eye(3)[k] * x, lambda x, k: np.sum(x[:k])):
        assert_same(prepare(ag.vmap(f))(XS, labels), loop(f, XS, labels))
    with pytest.raises(IndexError):
        prepare(ag.vmap(lambda x, k: x[k]))(XS, np.array([0, 1, 3, 0]))


@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.max(np.sin(x).reshape(-1, 1) @ x[None], axis=0),
        lambda x: (x[np.argmax(x)], x[[0, 0]], x > 0),
        ag.grad(lambda x: np.sum(x[1:] ** 2)),
        ag.hessian(lambda x: x @ x),
        ag.checkpoint(np.sin),
        ag.primitive(np.sort, lambda g, out, x: g),
        lambda x: x if x[0] > 0 else -x,
        lambda x: np.add.at(x, 0, 1) or x,
    ],
)
@eager_and_compiled
def test_an_empty_batch(f, prepare):
    xs = np.float32(XS)
    assert_same(prepare(ag.vmap(f))(xs[:0]), ag.tree_map(lambda y: y[:0], loop(f, xs)))


def test_an_empty_batch_of_indices():
    assert_same(ag.vmap(lambda x, k: x[k])(np.zeros((0, 1)), np.zeros(0, int)), np.zeros(0))


def halve(x):
    while np.sum(x * x) > 0.1:
        x = x / 2
    return x


@eager_and_compiled
@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.sin(x) if x[0] > 0 else x**2,
        halve,
        lambda x: np.sum(x[x > 0] ** 2),
        lambda x: x * x[0].item(),
        lambda x: ag.checkpoint(halve)(x),
    ],
)
def test_examples_may_take_different_paths(f, prepare):
    xs = XS * [[1], [-1], [5], [-5]]
    assert len(set(xs[:, 0] > 0)) == 2
    gradient = ag.grad(lambda x: np.sum(f(x)))
    assert_same(prepare(ag.vmap(f))(xs), loop(f, xs))
    assert_same(prepare(ag.vmap(gradient))(xs), loop(gradient, xs))
    assert_same(ag.grad(lambda xs: np.sum(ag.vmap(f)(xs)))(xs), loop(gradient, xs))


def test_a_branch_that_all_take_needs_no_loop():
    f, calls = counted(lambda x: x if x[0] > -100 else -x)
    assert_same(ag.vmap(f)(XS), XS)
    assert len(calls) == 1


def test_a_shared_result_may_be_left_unbatched_beside_a_branch():
    f = ag.vmap(lambda x, w: (x if x > 0 else -x, 2 * w), (0, None), (0, None))
    assert_same(f(np.array([1.0, -2.0]), XS), (np.array([1.0, 2.0]), 2 * XS))


def test_masks_that_keep_equally_many():
    xs = np.array([[1.0, -1.0, 2.0], [-3.0, 4.0, 5.0]])
    assert_same(ag.vmap(lambda x: x[x > 0])(xs), np.array([[1.0, 2.0], [4.0, 5.0]]))


def test_a_write_to_an_argument_is_that_of_a_loop():
    def f(x, total):
        x[0] = 0
        total += x
        return total

    xs, total, expected = XS.copy(), np.zeros(3), XS * [0, 1, 1]
    assert_same(ag.vmap(f, (0, None))(xs, total), np.cumsum(expected, axis=0))
    assert_same((xs, total), (expected, np.sum(expected, axis=0)))


@pytest.mark.parametrize("elementwise", [False, True])
def test_a_custom_primitive_runs_in_a_loop_unless_it_is_elementwise(elementwise):
    forward, calls = counted(lambda x, y: (x * y, x + y))
    both = ag.primitive(
        forward,
        vjp=lambda g, out, x, y: (g[0] * y + g[1], g[0] * x + g[1]),
        elementwise=elementwise,
    )
    assert_same(ag.vmap(both)(XS, XS[:, 0]), (XS * XS[:, :1], XS + XS[:, :1]))
    assert len(calls) == 1 + (1 if elementwise else len(XS))
    gradient = ag.grad(lambda x, y: np.sum(np.sin(both(x, y)[0])), (0, 1))
    assert_same(ag.vmap(gradient, (0, None))(XS, 2.0), loop(lambda x: gradient(x, 2.0), XS))
    assert_same(ag.vmap(gradient, (None, 0))(2.0, XS), loop(lambda y: gradient(2.0, y), XS))


@eager_and_compiled
def test_a_rule_that_refuses_values(prepare):
    assert_same(prepare(ag.vmap(ag.grad(lambda x: np.sum(opaque_sine(x)))))(XS), np.cos(XS))
    assert_same(prepare(ag.grad(lambda xs: np.sum(ag.vmap(opaque_sine)(xs))))(XS), np.cos(XS))


def test_results_share_no_memory():
    xs, w = XS.copy(), normal(3)
    f = ag.vmap(lambda x, w: (x, x, x[1:], w, w), (0, None), (0, 0, 0, 0, None))
    arrays = [xs, w, *f(xs, w)]
    assert all(array.flags.writeable for array in arrays)
    assert not any(np.shares_memory(a, b) for a, b in itertools.combinations(arrays, 2))


def test_only_what_a_live_value_reaches_is_a_value():
    w = ag.Value(2.0)
    live, plain = ag.vmap(lambda x: (w * x, np.sin(x)))(XS)
    assert_same((live.data, plain), (2 * XS, np.sin(XS)))
    assert isinstance(live, ag.Value)


def test_plain_arrays_in_give_plain_arrays_out():
    def f(x):
        y = np.zeros_like(x)
        y[0] = x[1]
        return y, np.ones_like(x), ag.stop_gradient(x)

    assert_same(ag.vmap(f)(XS), loop(f, XS))


RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    "draw", [np.random.rand, random.random, RNG.normal, lambda: np.random.default_rng().normal()]
)
def test_a_random_draw_is_refused(draw):
    with pytest.raises(ag.TraceError, match="pass it as an argument"):
        ag.vmap(lambda x: x + draw())(XS)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ag.vmap(np.add)(XS, XS[:2]), r"args\[0\] has 4, args\[1\] has 2"),
        (lambda: ag.vmap(np.add)(XS, XS[:1]), r"args\[0\] has 4, args\[1\] has 1"),
        (lambda: ag.vmap(len)({"a": XS, "b": XS.T}), r"args\[0\]\['b'\] has 3"),
        (lambda: ag.vmap(np.add)(XS, 1.0), r"axis 0 of args\[1\].*Use None"),
        (lambda: ag.vmap(np.sin, -3)(XS), r"in_axes asks for axis -3 of args\[0\]"),
        (lambda: ag.vmap(np.add, (0,))(XS, XS), r"in_axes=\(0,\) must be"),
        (lambda: ag.vmap(np.sin, 0.5)(XS), "in_axes=0.5 must be"),
        (lambda: ag.vmap(np.sin, None)(XS), "at least one"),
        (lambda: ag.vmap(np.sin, 0, 2)(XS), "out_axes"),
        (lambda: ag.vmap(np.sin, 0, (0, 0))(XS), r"out_axes=\(0, 0\) must be"),
        (lambda: ag.vmap(np.sin, 0, None)(XS), "out_axes is None"),
        (lambda: ag.vmap(lambda x: x if x > 0 else -x, 0, None)([1, -2]), "out_axes is None"),
        (lambda: ag.vmap(lambda x: x[x > 0])(np.tri(2)), r"\(1,\) for example 0, \(2,\) for ex"),
        (lambda: ag.vmap(lambda x: (x,) if x > 0 else [x])([1, -1]), "different shapes"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_an_argument_that_is_no_array_is_named():
    with pytest.raises(TypeError, match=r"args\[1\].*Use None"):
        ag.vmap(lambda x, how: x)(XS, "fast")


def test_examples_and_shared_arguments_keep_their_types():
    frame, series = pd.DataFrame(XS, columns=list("abc")), pd.Series([1.0, 2.0, 4.0])
    assert_same(ag.vmap(lambda row: row.std() + row["b"])(frame), XS.std(1, ddof=1) + XS[:, 1])
    assert_same(ag.vmap(lambda column: column.var(), 1)(frame), XS.var(0, ddof=1))
    assert_same(ag.vmap(lambda row: row * 2)(frame), 2 * XS)
    shared = ag.vmap(lambda x, s: (x * s).std(), (0, None))
    assert_same(shared(XS, series), (XS * [1, 2, 4]).std(1, ddof=1))
    assert_same(
        ag.vmap(lambda row: np.array(row * 2), 1)([[1.0, 2.0]]), np.array([[1.0] * 2, [2] * 2])
    )
    assert_same(ag.vmap(lambda n: float(1 << n))([1, 70]), np.array([2.0, 2.0**70]))
    masked = np.ma.array([[1.0, 9.0], [9.0, 3.0]], mask=[[0, 1], [1, 0]])
    assert_same(ag.vmap(lambda row: row.mean())(masked), np.array([1.0, 3.0]))


@eager_and_compiled
@pytest.mark.filterwarnings("ignore:ag.jit runs")
@pytest.mark.parametrize("kind", ["iterator", "list", "variable", "array", "argument"])
def test_state_that_the_function_changes_moves_on_with_each_example(kind, prepare):
    numbers, stack, count, total = iter([1, 2, 3]), [3, 2, 1], 0, np.zeros(1)

    def counter(state):
        nonlocal count
        count += 1
        return count

    def argument(state):
        state["n"] += 1
        return state["n"]

    take = {
        "iterator": lambda state: next(numbers),
        "list": lambda state: stack.pop(),
        "variable": counter,
        "array": lambda state: np.add(total, 1, out=total)[0],
        "argument": argument,
    }[kind]
    mapped = prepare(ag.vmap(lambda x, state: x * take(state), (0, None)))
    assert_same(mapped(np.ones(3), {"n": 0}), np.array([1.0, 2.0, 3.0]))


def test_an_error_that_one_example_catches():
    def f(x):
        with np.errstate(invalid="raise"):
            try:
                return np.sqrt(x)
            except FloatingPointError:
                return 0 * x

    assert_same(ag.vmap(f)(np.array([4.0, -1.0])), np.array([2.0, 0.0]))
