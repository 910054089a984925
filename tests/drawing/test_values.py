"""Drawings of the graph behind a Value."""

import graphlib

import numpy as np
import pytest
import scipy.sparse

import autograd as ag
import nn
from autograd.drawing.style import ALARM, GRADIENTS
from autograd.util.arrays import SMALL
from tests.drawing.reading import Picture


def test_a_node_shows_name_operation_shape_numbers_and_then_its_gradient():
    w = ag.Value(np.array([1, 2], np.float32), name="w")
    y = w * 3
    y.name = "y"
    total = np.sum(y * y)
    before = Picture(ag.draw(total))
    assert before["y = multiply"].texts == ["y = multiply", "(2,) float32", "3", "6"]
    assert before.edges == {
        ("w", "y = multiply"),
        ("3", "y = multiply"),
        ("y = multiply", "multiply"),
        ("multiply", "np.sum"),
    }
    total.backward()
    assert Picture(ag.draw(total))["w"].texts[-3:] == ["grad", "18", "36"]


@pytest.mark.parametrize(
    ("data", "lines"),
    [
        (np.arange(101.0), ["0 to 100", "mean 50, std 29.2"]),
        (np.tile([-1e300, 1e300], 4), ["-1e+300 to 1e+300", "mean 0, std 1e+300"]),
        (np.ones((2, 2, 2)), ["all 1"]),
        (np.zeros((0, 3)), ["empty"]),
        (np.full(300, np.nan), ["300 of 300 NaN"]),
        ([1, 1, 1, np.nan, np.inf, -np.inf], ["finite: all 1", "1 of 6 NaN", "2 of 6 inf"]),
    ],
)
def test_many_numbers_are_summarized(data, lines):
    assert Picture(ag.draw(ag.Value(data, name="x")))["x"].texts[2:] == lines


def test_parameters_constants_operations_and_results_look_different():
    picture = Picture(ag.draw(np.exp(ag.Value(1.0, name="w") * 2)))
    assert len({frozenset(node.fills) for node in picture.nodes}) == 4


def test_a_larger_gradient_has_a_deeper_colour():
    a, b, c = (ag.Value(1.0, name=name) for name in "abc")
    total = 1e-6 * a + b + 1e6 * c
    total.backward()
    picture = Picture(ag.draw(total))
    shades = [picture[name].fills & set(GRADIENTS) for name in "abc"]
    assert shades == [{GRADIENTS[0]}, {GRADIENTS[2]}, {GRADIENTS[4]}]


def test_nans_stand_out_in_numbers_and_in_gradients():
    x, fine = ag.Value(-np.ones(300), name="x"), ag.Value(1.0, name="fine")
    with np.errstate(invalid="ignore"):
        total = np.sqrt(np.sum(np.negative(-x))) + fine
    total.backward()
    picture = Picture(ag.draw(total))
    assert ALARM in picture["sqrt"].fills
    assert ALARM in picture["x"].strokes - picture["x"].fills
    assert picture["x"].texts[-1] == "300 of 300 NaN"
    assert ALARM not in picture["fine"].strokes | picture["fine"].fills


def test_an_array_that_was_let_go_is_not_taken_for_nans():
    x = ag.Value(np.ones(2 * SMALL))
    picture = Picture(ag.draw(ag.grad(lambda x: np.sum(np.sin(x + np.ones(x.size)) ** 2))(x)))
    assert "numbers not kept" in picture.text
    assert "NaN" not in picture.text


def test_operations_are_as_the_user_called_them_until_opened():
    spread = np.std(ag.Value([1.0, 2.0, 4.0], name="x"))
    assert Picture(ag.draw(spread)).titles == ["x", "np.std"]
    opened = Picture(ag.draw(spread, primitives=True))
    assert "np.std" in opened.clusters
    assert "subtract" in opened.titles and "np.std" not in opened.titles


def test_each_result_of_an_operation_has_its_own_inputs():
    a, b = ag.Value(1.0, name="a"), ag.Value(2.0, name="b")
    p, q = ag.scope("both")(lambda: (np.sin(np.sin(a)), np.sin(a * b)))()
    edges = Picture(ag.draw({"p": p, "q": q})).edges
    assert edges == {("a", "['p'] = both"), ("a", "['q'] = both"), ("b", "['q'] = both")}


def test_an_operation_with_very_many_results_is_opened():
    parts = np.split(ag.Value(np.arange(20.0)), 20)
    assert Picture(ag.draw(parts)).clusters == ["np.split"]


def test_layers_are_clusters_that_hold_their_parameters():
    drawing = ag.draw(nn.cross_entropy(nn.MLP([3, 4, 2])(np.ones((5, 3))), [0, 1, 0, 1, 1]))
    picture = Picture(drawing)
    assert picture.clusters == ["MLP", "layers.0: Linear 3→4", "layers.1: Linear 4→2"]
    assert ("add", "nn.cross_entropy") in picture.edges
    for layer in "Linear 3→4", "Linear 4→2":
        inside = drawing.source.split(layer)[1].split("}")[0]
        assert inside.count(">weight<") == inside.count(">bias<") == 1


def _overwritten(x):
    y = x * 1
    y[0] = 5
    y[[1]] += x[0]
    return y


@pytest.mark.parametrize(
    ("function", "title"),
    [
        (_overwritten, "setitem"),
        (lambda x: np.linalg.eigh(x)[0], "np.linalg.eigh"),
        (lambda x: np.matmul(scipy.sparse.eye_array(2, format="csr"), x), "sparse_matmul"),
        (lambda x: ag.jit(np.sin)(x), "jit or checkpoint"),
        (lambda x: ag.checkpoint(np.sin)(x), "jit or checkpoint"),
        (lambda x: np.where(np.eye(2, dtype=bool), x, ag.stop_gradient(x)), "np.where"),
        (ag.primitive(lambda x: (x + 1, x + 2), vjp=lambda g, out, x: [g[0]], name="two"), "two"),
    ],
)
def test_every_kind_of_node_is_drawn(function, title):
    x = ag.Value([[2.0, 1.0], [1.0, 3.0]])
    total = np.sum(ag.leaves(function(x))[0])
    total.backward()
    assert title in Picture(ag.draw(total)).titles
    assert title in Picture(ag.draw(total, primitives=True)).text


def test_drawing_changes_no_gradient_and_is_repeatable():
    w = ag.Value([1.0, 2.0])
    total = np.sum(w * w)
    total.backward()
    assert ag.draw(total).source == ag.draw(total).source
    total.backward()
    assert w.grad.tolist() == [4.0, 8.0]


def test_a_huge_graph_is_cut_down_and_says_what_is_missing():
    x = ag.Value(0.5, name="x")
    for step in range(100_000):  # the Thue-Morse sequence has nothing three times in a row
        x = (np.sin, np.cos)[step.bit_count() % 2](x) if step != 60_000 else x * np.nan
    picture = Picture(ag.draw(x))
    gaps = [int(t.split()[0].replace(",", "")) for t in picture.titles if t.endswith("left out")]
    assert len(picture.nodes) < 40 and len(gaps) == 2
    assert sum(gaps) + len(picture.nodes) - len(gaps) == 100_002
    assert f"of 100,002 nodes; {sum(gaps):,} left out" in picture.text
    assert f"{gaps[0] // 2:,} × sin" in picture.text
    assert {("x", "sin"), ("NaN", "multiply")} <= picture.edges


@pytest.mark.parametrize("most", [1, 20, 120])
def test_a_wide_graph_is_cut_without_making_a_cycle(most):
    values = [ag.Value(float(k)) for k in range(300)]
    picture = Picture(ag.draw(np.sin(np.stack(values)) + sum(values), max_nodes=most))
    assert len(picture.nodes) < 40
    order = graphlib.TopologicalSorter()
    for source, target in picture.links:
        order.add(target, source)
    assert len(list(order.static_order())) == len(picture.nodes)


def test_a_dense_graph_is_cut_too():
    values = [ag.Value(1.0)]
    for _ in range(50):
        values.append(np.sum(np.stack(values)))
    assert "left out" in Picture(ag.draw(values[-1])).text


def test_scopes_may_nest_deeper_than_python_recurses():
    x, scopes = ag.Value(1.0), [ag.scope("deep") for _ in range(2000)]
    for scope in scopes:
        scope.__enter__()
    y = np.sin(x)
    for scope in scopes:
        scope.__exit__()
    assert "sin" in Picture(ag.draw(y)).titles


def test_bad_input_is_named():
    with pytest.raises(TypeError, match="got ndarray"):
        ag.draw(np.ones(3))
    with pytest.raises(TypeError, match="pass a list"):
        ag.draw(ag.Value(1.0), ag.Value(2.0))
    with pytest.raises(ValueError, match="max_nodes"):
        ag.draw(ag.Value(1.0), max_nodes=0)
