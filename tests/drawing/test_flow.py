"""ag.gradient_flow: its rows, its shares, its table and its plot."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import autograd as ag
import nn

X = np.random.default_rng(0).normal(size=(20, 4))


def flow_of(loss, **options):
    loss.backward()
    return ag.gradient_flow(loss, **options)


def size(x):
    return pytest.approx(np.sqrt(np.mean(np.square(x))))


def recurrent(count):
    W, h, loss, states = ag.Value(0.5 * np.eye(4)), X[0], 0, []
    for _ in range(count):
        h = np.tanh(h @ W + X[1])
        loss = loss + np.sum(h**2)
        states.append(h)
    return flow_of(loss), states


@pytest.mark.parametrize("count", [1, 2, 6])
def test_an_mlp_has_a_row_for_each_layer(count):
    model = nn.MLP([4, *[5] * count, 3], np.tanh)
    rows = flow_of(nn.cross_entropy(model(X), np.zeros(20, int))).rows
    assert [row.shape for row in rows] == [(20, 5)] * count + [(20, 3)]
    assert [row.saturated is None for row in rows] == [False] * count + [True]
    first = model.layers[0]
    assert rows[0].activation == size(np.tanh(first(X)).data)
    assert rows[0].parameter_gradient == size(np.append(first.weight.grad, first.bias.grad))


def test_plain_layers_end_at_their_activations():
    hidden = np.tanh(X @ ag.Value(np.ones((4, 3))))
    y = hidden @ ag.Value(np.ones((3, 2))) + ag.Value(np.ones(2))
    rows = flow_of(np.mean((y - X[:, :2]) ** 2)).rows
    assert [row.gradient for row in rows] == [size(hidden.grad), size(y.grad)]


def test_a_loop_has_a_row_for_each_state():
    flow, states = recurrent(50)
    assert [row.gradient for row in flow.rows] == [size(h.grad) for h in states]
    assert "10 more in .rows" in str(flow)


def test_depth_opens_equal_blocks():
    h = X
    for at in range(4):
        with ag.scope("block"):
            for name, width in ("up", 8), ("down", 4):
                with ag.scope(name):
                    h = h @ ag.Value(np.full((h.shape[1], width), 0.1 + at))
    loss = h.sum()
    assert [len(flow_of(loss, depth=depth).rows) for depth in (None, 1, 2)] == [4, 4, 8]


@pytest.mark.parametrize(
    ("function", "saturated", "dead"),
    [
        (np.tanh, 0.5, 0),
        (ag.sigmoid, 0.5, 0),
        (lambda a: 1 / (1 + np.exp(-a)), 0.5, 0),
        (nn.gelu, 0.25, 0),
        (nn.relu, 0.5, 0.5),
        (lambda a: np.maximum(a, 0), 0.5, 0.5),
        (lambda a: np.clip(a, -1, 1), 0.5, 0),
        (lambda a: np.where(a > 0, a, a / 5), 0, 0),
        (np.square, None, None),
        (np.exp, None, None),
        (ag.scope("tanh")(lambda a: a / 100), None, None),
    ],
)
def test_shares_come_from_the_slope(function, saturated, dead):
    a = ag.Value(np.tile([[-6.0, 0.2], [-0.2, 6.0]], (200, 50)))
    (row,) = flow_of(function(a).sum()).rows
    assert (row.saturated, row.dead) == (saturated, dead)


def test_a_tiny_gradient_is_not_rounded_to_zero():
    (row,) = flow_of(np.tanh(ag.Value(np.ones(3))).sum() * 1e-200).rows
    assert row.gradient == 1e-200


def test_names_stay_text():
    with ag.scope("<b>$^$"):
        y = np.tanh(ag.Value(X))
    flow = flow_of(y.sum())
    assert "&lt;b&gt;" in flow._repr_html_()
    figure = Figure()
    assert flow.plot(figure.subplots(2))[1].get_xticklabels()[0].get_text() == "<b>$^$"
    figure.draw_without_rendering()


def test_the_plot_shows_the_rows():
    flow, _ = recurrent(30)
    sizes, _ = flow.plot(Figure().subplots(2))
    assert list(sizes.lines[1].get_ydata()) == [row.gradient for row in flow.rows]
    with pytest.raises(ValueError, match="two axes"):
        flow.plot(Figure().subplots())


def test_bad_input():
    with pytest.raises(TypeError, match="not a float"):
        ag.gradient_flow(1.0)
    with pytest.raises(ValueError, match="no layers"):
        ag.gradient_flow(ag.Value(1.0))
    with pytest.raises(ValueError, match="backward"):
        ag.gradient_flow(ag.Value(1.0) * 2)
    with pytest.raises(ValueError, match="depth"):
        flow_of(ag.Value(1.0) * 2, depth=0)
