"""Nested arguments, `vjp`, `has_aux`, `flatten`, `array` and `scope`."""

import collections

import numpy as np
import pytest

import autograd as ag

Pair = collections.namedtuple("Pair", "first second")


def test_a_gradient_is_nested_like_its_argument():
    p = {"layers": [Pair(np.ones(2), 2.0), (np.float32(3),)], "absent": None, "list": [1, 2]}
    g = ag.grad(lambda p: sum(np.sum(leaf**2) for leaf in ag.leaves(p)))(p)
    assert ag.tree_map(lambda leaf: leaf.tolist(), g) == {
        "layers": [Pair([2, 2], 4), (6,)],
        "absent": None,
        "list": [2, 4],
    }
    assert list(g) == list(p)


def test_argnums_choose_and_other_arguments_pass_untouched():
    def f(x, label, y, *, scale):
        assert label == "text"
        return scale * x * y**2

    assert ag.grad(f, -1)(2.0, "text", 3.0, scale=10) == 120
    assert ag.grad(f, (2, 0))(2.0, "text", 3.0, scale=10) == (120, 90)
    assert ag.grad(f).__name__ == "f"


def test_has_aux_passes_anything_along():
    def f(x):
        return x**2, {"double": 2 * x, "label": "text", "none": None}

    aux = {"double": 6, "label": "text", "none": None}
    assert ag.grad(f, has_aux=True)(3.0) == (6, aux)
    assert ag.value_and_grad(f, has_aux=True)(3.0) == ((9, aux), 6)
    assert ag.grad(lambda x: ag.grad(f, has_aux=True)(x)[1]["double"])(3.0) == 2


def test_vjp_takes_and_gives_trees_and_can_be_pulled_again():
    out, pullback = ag.vjp(lambda x, p: {"a": x * p["w"], "b": (x, x, 1.0)}, 2.0, {"w": 3.0})
    assert out == {"a": 6, "b": (2, 2, 1)}
    assert pullback({"a": 1, "b": (10, 100, 1000)}) == (113, {"w": 2})
    assert pullback({"a": 2, "b": (0, 0, 0)}) == (6, {"w": 4})


def test_flatten_round_trips_shapes_and_dtypes_in_fresh_memory():
    tree = {"a": np.ones((2, 3), np.float32).T, "b": (2, np.zeros((0, 2))), "c": None}
    vector, unflatten = ag.flatten(tree)
    assert vector.tolist() == [1] * 6 + [2]
    back = unflatten(vector)
    vector[:] = 0
    np.testing.assert_array_equal(back["a"], tree["a"], strict=True)
    assert (back["b"][0], back["b"][1].shape, back["c"]) == (2, (0, 2), None)
    assert ag.flatten({})[0].shape == (0,)
    with pytest.raises(ValueError, match=r"7 numbers, got shape \(6,\)"):
        unflatten(np.ones(6))


def test_flatten_is_differentiable_both_ways():
    tree = {"a": np.array([1.0, 2.0]), "b": 3.0}
    vector, unflatten = ag.flatten(tree)
    assert ag.grad(lambda v: unflatten(v)["a"][1] * unflatten(v)["b"])(vector).tolist() == [0, 3, 2]
    g = ag.grad(lambda tree: ag.flatten(tree)[0] @ [4, 5, 6])(tree)
    assert (g["a"].tolist(), g["b"]) == ([4, 5], 6)


def test_array_joins_values_numbers_and_arrays():
    x = ag.Value(np.float32(2))
    joined = ag.array([[x, 1], (x * x, 0.5), np.float32([7, 8])])
    assert (joined.dtype, joined.tolist()) == (np.float32, [[2, 1], [4, 0.5], [7, 8]])
    np.sum(joined).backward()
    assert x.grad == 5
    assert type(ag.array([[1.0, 2.0]])) is np.ndarray


def test_scopes_nest_decorate_and_end_on_an_error():
    @ag.scope("loss")
    def loss(x):
        return x * x

    x = ag.Value(1.0)
    with pytest.raises(KeyError), ag.scope("model"):
        with ag.scope("layer"):
            inner = x + 1
        outer, mean = loss(x), np.mean(x)
        raise KeyError
    assert [v.scope for v in (inner, outer, mean)] == ["model/layer", "model/loss", "model/np.mean"]
    assert (x + 1).scope == ""


def test_an_error_in_a_rule_names_the_primitive_and_its_scope():
    broken = ag.primitive(np.exp, lambda g, out, x: {}["missing"], name="broken")
    with ag.scope("layer"):
        y = broken(ag.Value(1.0))
    with pytest.raises(KeyError) as caught:
        y.backward()
    assert caught.value.__notes__ == ["Raised in the backward pass of broken in layer."]
