"""Transforms nest, plain arrays give plain arrays, and live Values stay differentiable."""

import itertools

import numpy as np
import pytest

import autograd as ag

DERIVATIVES = {
    "grad": ag.grad,
    "value_and_grad": lambda f: lambda x: ag.value_and_grad(f)(x)[1],
    "vjp": lambda f: lambda x: ag.vjp(f, x)[1](1.0)[0],
}


def is_plain(x):
    return isinstance(x, np.ndarray | np.generic)


@pytest.mark.parametrize("names", list(itertools.product(DERIVATIVES, repeat=3)), ids="-".join)
def test_transforms_nest_in_any_order(names):
    def f(x):
        return x**5

    for name in names:
        f = DERIVATIVES[name](f)
    assert is_plain(f(2.0))
    assert f(2.0) == 240


@pytest.mark.parametrize("inner", DERIVATIVES.values(), ids=DERIVATIVES)
@pytest.mark.parametrize("outer", DERIVATIVES.values(), ids=DERIVATIVES)
def test_an_inner_variable_is_not_taken_for_an_outer(outer, inner):
    assert outer(lambda x: x * inner(lambda y: x + y)(1.0))(3.0) == 1
    assert outer(lambda x: x * inner(lambda y: x * y)(x))(3.0) == 6
    assert outer(lambda x: x * inner(lambda y: x)(x))(3.0) == 0
    assert outer(lambda x: inner(lambda y: inner(lambda z: x * y * z)(y))(x))(3.0) == 1


def test_the_same_value_twice_is_two_variables():
    v = ag.Value(3.0)
    assert [g.item() for g in ag.grad(lambda x, y: x * y**2, (0, 1))(v, v)] == [9, 18]


def test_a_pullback_is_differentiable_in_its_cotangent_and_its_primal():
    _, pullback = ag.vjp(np.sin, 1.0)
    assert ag.grad(lambda g: pullback(g * g)[0])(3.0) == pytest.approx(6 * np.cos(1))

    def f(x):
        _, pullback = ag.vjp(lambda y: y**3, x)
        return ag.grad(lambda g: pullback(g)[0])(1.0)

    assert ag.grad(f)(2.0) == 12


def test_a_variable_that_escaped_one_transform_is_a_constant_to_the_next():
    escaped = []
    ag.grad(lambda x: escaped.append(x * 2) or x)(3.0)
    assert ag.grad(lambda x: x * escaped[0])(1.0) == 6


def test_plain_arrays_in_give_plain_arrays_out():
    def f(p):
        return np.sum(p["w"] * p["b"]), {"seen": p["w"] * 2, "blank": np.zeros_like(p["w"])}

    results = ag.value_and_grad(f, has_aux=True)({"w": np.ones(2), "b": 2.0, "unused": 1.0})
    out, pullback = ag.vjp(np.exp, np.ones(2))
    assert all(map(is_plain, ag.leaves((results, out, pullback(out)))))


def test_a_gradient_at_a_live_argument_is_differentiable():
    w = ag.Value([1.0, 2.0])
    g = ag.grad(lambda x: np.sum(x**3))(w)
    assert w.grad is None
    np.sum(g).backward()
    assert w.grad.tolist() == [6, 12]


def test_results_that_depend_on_a_live_closure_are_differentiable():
    w = ag.Value(2.0)
    (value, aux), g = ag.value_and_grad(lambda x: (x * w**2, x * w), has_aux=True)(3.0)
    (value + 10 * aux + 100 * g).backward()
    assert w.grad == 12 + 30 + 400


def test_a_gradient_at_a_live_argument_is_a_value_even_where_it_is_constant():
    p = {"linear": ag.Value([1.0, 2.0]), "unused": ag.Value(1.0)}
    g = ag.grad(lambda p: np.sum(3 * p["linear"]))(p)
    assert [type(leaf) for leaf in ag.leaves(g)] == [ag.Value, ag.Value]
    assert (g["linear"].tolist(), g["unused"].item()) == ([3, 3], 0)


@pytest.mark.parametrize(
    "function",
    [
        lambda w: w * 2,
        lambda w: w[0],
        lambda w: w[0, 1],
        lambda w: w[[0, 0]],
        lambda w: w.T,
        lambda w: w.ravel("F"),
        lambda w: w.copy(),
        lambda w: np.zeros_like(w),
        lambda w: np.stack([w, w]),
        lambda w: ag.array([w[0, 0], 1.0]),
        lambda w: ag.stop_gradient(w),
        lambda w: ag.softmax(w),
        lambda w: ag.flatten(w)[0],
        lambda w: np.linalg.inv(w),
        lambda w: np.array(w),
        lambda w: ag.grad(lambda x: np.sum(x * w))(w),
        lambda w: ag.value_and_grad(lambda x: np.sum(x * w))(w)[0],
        lambda w: ag.vjp(lambda x: x * w, w)[1](w)[0],
    ],
)
def test_under_no_grad_results_are_plain_arrays(function):
    data = np.array([[1.0, 2.0], [3.0, 5.0]])
    w = ag.Value(data)
    with ag.no_grad():
        result = function(w)
    assert is_plain(result)
    np.testing.assert_array_equal(result, function(data))


def test_a_transform_under_no_grad_differentiates_its_own_arguments():
    w = ag.Value(2.0)
    with ag.no_grad():
        assert ag.grad(ag.grad(lambda x: w * x**3))(w) == 24


def test_no_grad_inside_a_transform_makes_its_variable_a_constant():
    def f(x):
        with ag.no_grad():
            frozen = ag.grad(lambda y: x * y * y)(x)
        return x * frozen

    assert ag.grad(f)(3.0) == 18


def test_no_grad_decorates_nests_and_ends_on_an_error():
    w = ag.Value(1.0)

    @ag.no_grad()
    def failing():
        with ag.no_grad():
            pass
        assert is_plain(w * 2)
        raise KeyError

    for _ in range(2):
        with pytest.raises(KeyError):
            failing()
    assert isinstance(w * 2, ag.Value)


def test_stop_gradient_holds_at_every_order_and_over_trees():
    def f(x):
        frozen = ag.stop_gradient({"x": x, "label": "text"})
        assert frozen["label"] == "text"
        return x**2 * frozen["x"]

    assert (ag.grad(f)(3.0), ag.grad(ag.grad(f))(3.0)) == (18, 6)
    w = ag.Value(3.0)
    f(w).backward()
    assert w.grad == 18
