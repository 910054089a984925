import numpy as np
import pytest

import autograd as ag
import nn

X = np.array([4.0, -0.5, -2.0])
OPAQUE = ag.primitive(np.sin, lambda g, out, x: g / (np.asarray(x) - 4), name="opaque")


def root_of_square(x):
    y = x - 4
    return np.sum(np.sqrt(y * y))


@pytest.mark.parametrize(
    "function",
    [
        np.sin,
        lambda x: np.where(x > 0, np.sqrt(x), 0),
        lambda x: np.log(x)[0],
        lambda x: np.nansum(np.log(x)),
        lambda x: ag.softmax(x + np.array([0, -np.inf, 0])),
    ],
)
def test_what_is_discarded_does_not_count(function):
    assert ag.find_nan(function, X) is None


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: np.sum(np.exp(np.log(x))), ("log", "forward", "result", (1,))),
        (lambda x: np.sqrt(x)[0] + np.log1p(x), ("log1p", "forward", "result", (2,))),
        (lambda x: np.sum(np.log(x)[::2]), ("log", "forward", "result", (2,))),
        (lambda x: np.max(np.log(x)), ("log", "forward", "result", (1,))),
        (lambda x: np.log(x - x) * 0, ("log", "forward", "result", (0,))),
        (lambda x: 1 / (1 + np.exp(-x * 1e3)), ("exp", "forward", "gradient", (2,))),
        (lambda x: np.log(x) if x.data[0] else x, ("log", "forward", "result", (1,))),
        (lambda x: np.log(x)[:, None] @ np.ones((1, 2)), ("log", "forward", "result", (1,))),
        (OPAQUE, ("opaque", "backward", "gradient", (0,))),
    ],
)
def test_the_first_source_that_matters(function, expected):
    report = ag.find_nan(function, X)
    assert (report.operation, report.direction, report.reaches, report.entry) == expected


@pytest.mark.parametrize("wrap", [lambda f: f, ag.jit, ag.checkpoint])
def test_a_rule_is_reported_with_its_inputs_and_line(wrap):
    x = np.linspace(4, 5, 1000)  # large enough for the graph to drop what no rule reads
    report = ag.find_nan(wrap(root_of_square), x)
    assert (report.operation, report.direction) == ("sqrt", "backward")
    np.testing.assert_array_equal(report.inputs[0], (x - 4) ** 2)
    assert report.line.number == root_of_square.__code__.co_firstlineno + 2
    assert "np.sqrt(y * y)" in str(report)


def test_bad_data_is_named_as_the_source():
    inputs = np.array([[1.0, np.nan]])
    report = ag.find_nan(lambda model, inputs: model(inputs), nn.MLP([2, 2]), inputs)
    assert (report.source, report.entry) == ("inputs", (0, 1))
    assert ag.find_nan(lambda x: x + np.nan, X).source == "a constant"
    assert "data holds nan" in str(ag.find_nan(lambda data: data, inputs))


def test_precision_is_kept():
    assert ag.find_nan(np.exp, 100.0) is None
    assert ag.find_nan(np.exp, np.float32(100)).number == np.inf


def test_scopes_stay_text_in_html():
    assert "&lt;i&gt;" in ag.find_nan(ag.scope("<i>")(np.log), X)._repr_html_()


def test_an_error_in_a_backward_pass_names_the_operation():
    broken = ag.primitive(np.sin, lambda g, out, x: 1 // 0, name="broken")
    for run in (ag.find_nan, ag.gradcheck, lambda f, x: ag.grad(f)(x)):
        with pytest.raises(ZeroDivisionError, match="backward pass of broken"):
            run(broken, 1.0)


@pytest.mark.parametrize("name", ["1.variance", "2.weight", "2.bias"])
def test_the_source_is_named_in_a_model_with_buffers(name):
    model = nn.Sequential(nn.Linear(3, 2), nn.BatchNorm(2), nn.Linear(2, 1))
    layer, attribute = name.split(".")
    getattr(model.layers[int(layer)], attribute).data[0] = np.nan
    assert ag.find_nan(lambda m: m(X[None]), model).source == f"m.layers.{name}"
