"""Drawings of functions: forward, backward and compiled."""

import numpy as np
import pytest

import autograd as ag
import nn
from tests.drawing.reading import Picture

X, LABELS = np.linspace(-1, 1, 600).reshape(200, 3), np.arange(200) % 2


def loss(model, X, t):
    return nn.cross_entropy(model(X), t)


def test_arguments_and_results_are_named_as_they_would_be_typed():
    scale = ag.Value(2.0, name="scale")

    def f(p, power, *rest):
        return {"y": p["w"] ** power * rest[0] * scale}

    picture = Picture(ag.draw(f, {"w": [1, 2]}, 2, 0.5))
    assert {"p['w']", "args[2]", "scale"} < set(picture.titles)
    assert picture["['y'] = multiply"].texts[-2:] == ["1", "4"]


def test_the_backward_pass_shows_each_rule_and_the_gradient():
    picture = Picture(ag.draw(ag.grad(lambda x: np.sin(np.exp(x))), 0.0))
    assert picture.clusters == ["backward"]
    assert {("x", "exp"), ("exp", "∂ sin"), ("∂ sin", "∂ exp"), ("exp", "∂ exp")} <= picture.edges
    assert picture["∂ exp"].texts[-1] == f"{np.cos(1):.4g}"


def test_the_backward_pass_of_a_model_mirrors_its_layers_and_has_all_its_numbers():
    picture = Picture(ag.draw(ag.grad(loss), nn.MLP([3, 4, 2]), X, LABELS))
    assert picture.clusters.count("layers.0: Linear 3→4") == 2
    expected = {"model.layers.0.weight", "∂ nn.cross_entropy", "layers.0.weight = ∂ matmul"}
    assert expected < set(picture.titles)
    assert "nn.cross_entropy" not in picture.titles  # its parts are needed, but not its result
    assert "not kept" not in picture.text and "NaN" not in picture.text


def test_a_backward_pass_leaves_the_scope_as_it_was_even_if_a_rule_fails():
    broken = ag.primitive(np.sin, lambda g, out, x: 1 / 0)
    x = ag.Value(1.0)
    with pytest.raises(ZeroDivisionError):
        ag.grad(broken)(x)
    assert (x + 1).scope == ""


@pytest.mark.parametrize("transform", [ag.hessian, ag.jacobian, ag.vmap, ag.checkpoint])
def test_transformed_functions_are_drawn(transform):
    function = transform(lambda x: np.sum(np.sin(x) ** 2))
    x = np.array([0.5, 1.0])
    with ag.no_grad():
        numbers = [f"{y:.4g}" for y in np.ravel(function(x))]
    picture = Picture(ag.draw(function, x))
    assert numbers in [node.texts[-len(numbers) :] for node in picture.nodes]


def test_a_result_may_be_an_argument_or_a_constant():
    assert Picture(ag.draw(lambda x: x, 1.0)).titles == ["x"]
    assert Picture(ag.draw(ag.grad(lambda x: 3 * x), 1.0)).titles == ["3"]


def test_arguments_are_left_as_they_were():
    def doubled(x):
        x *= 2
        return x

    x = np.ones(2)
    assert Picture(ag.draw(doubled, x))["multiply"].texts[-2:] == ["2", "2"]
    assert x.tolist() == [1.0, 1.0]


def test_a_compiled_function_shows_what_was_fused_and_what_was_not():
    compiled = ag.jit(lambda A, b: np.tanh(np.linalg.solve(A, b)) * 3 + 1)
    args = np.eye(40), np.ones(40)
    picture = Picture(ag.draw(compiled, *args))
    assert picture["loop 40"].texts[1:] == ["tanh, multiply, add"]
    assert "a call to NumPy" in picture["solve"].texts[1]
    assert picture.edges == {
        ("A", "solve"),
        ("b", "solve"),
        ("solve", "loop 40"),
        ("loop 40", "result"),
    }
    assert "tanh" in Picture(ag.draw(compiled, *args, primitives=True)).titles


def test_a_compiled_gradient_names_its_results():
    picture = Picture(ag.draw(ag.jit(ag.grad(loss)), nn.MLP([3, 4, 2]), X, LABELS))
    assert picture["layers.0.weight"].texts[1] == "(3, 4) float64"
    assert "machine code" in picture.clusters


def test_a_compiled_method_shows_its_guard():
    class Gate:
        @ag.jit
        def apply(self, x):
            return x * 2 if x[0] > 0 else x

    assert "guard" in Picture(ag.draw(Gate().apply, np.ones(3))).titles


def test_what_cannot_be_drawn_is_named():
    with pytest.raises(TypeError, match="returned no array"):
        ag.draw(lambda x: None, 1.0)
    with pytest.raises(ag.TraceError, match="draw its result"):
        ag.draw(lambda x: x.data, 1.0)


def test_what_follows_a_buffer_keeps_its_own_name():
    model = nn.Sequential(nn.BatchNorm(2), nn.Linear(2, 1))
    picture = Picture(ag.draw(lambda m, rows: m(rows), model, np.ones((3, 2))))
    assert {("rows", "subtract"), ("m.layers.1.weight", "matmul")} <= picture.edges
