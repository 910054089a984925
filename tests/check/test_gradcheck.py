import math
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import autograd as ag
import nn

X = np.array([0.3, -1.2, 2.0])
W = ag.Value(X)
CUBE = ag.primitive(lambda x: x**3, lambda g, out, x: g * 3.003 * x**2, name="cube")
SHALLOW = ag.primitive(np.exp, lambda g, out, x: g * ag.stop_gradient(out), name="shallow")


def failure(function, *args, **options):
    with pytest.raises(ag.GradcheckError) as caught:
        ag.gradcheck(function, *args, **options)
    assert isinstance(caught.value, AssertionError)
    assert not caught.value.report
    return caught.value.report


def with_cube(x):
    return np.sum(CUBE(np.sin(x)) * x)


def stopped(x):
    return x * ag.stop_gradient(np.sin(x))


def under_no_grad(x):
    with ag.no_grad():
        constant = np.sin(x)
    return constant * x


def in_place(x):
    x[0] = x[1] ** 2
    return x


RIGHT = {
    "integer": (lambda x: x**3, 2),
    "list": (np.sin, [1, 2]),
    "data frame": (np.sin, pd.DataFrame({"a": [1.0, 2.0], "b": [3, 4]})),
    "float32": (np.tanh, X.astype(np.float32)),
    "cast": (lambda x: np.sin(x.astype(np.float32)), X),
    "nested": (lambda p: {"y": p["w"] * p["b"], "at": np.argmax(p["w"])}, {"w": X, "b": 2.0}),
    "settings": (lambda x, name, f: f(x), X, "sine", np.sin),
    "unused and empty": (lambda x, y, z: np.sin(x) + np.sum(z), X, X, np.zeros(0)),
    "closure": (lambda x: np.sin(W * x), W),
    "in place": (in_place, X),
    "jit": (ag.jit(lambda x: np.sin(x) * x), X),
    "stop": (stopped, X),
    "stop in jit": (ag.jit(stopped), X),
    "stop in vmap": (ag.vmap(stopped), X),
    "stop in checkpoint": (ag.checkpoint(stopped), X),
    "stop and data": (lambda x: stopped(x) if x.data[0] > 0 else x, X),
    "no_grad": (under_no_grad, X),
    "harmless data": (lambda x: ag.softmax(x - x.data.max()), X),
    "random": (lambda x, rng: x * x * rng.random(3), X, np.random.default_rng(0)),
    "discarded NaN": (lambda x: np.where(x > 0, np.sqrt(x), 0), X),
    "masked logit": (ag.softmax, np.array([1, -np.inf, 0])),
    "near a kink": (np.abs, np.array([1e-7, -1e-9])),
    "near an edge": (np.arcsin, 1 - 1e-7),
    "flat minimum": (lambda x: x**8, 0.0),
    "no curvature": (lambda x: np.log(np.exp(x)), X),
    "fast wave": (lambda x: np.sin(1e12 * x), 0.0),
    "mixed scales": (lambda x: np.sum(np.log(x)), np.logspace(-12, 12, 500)),
    "tiny": (lambda x: [np.exp(x), np.cos(x), 1 / x, np.std(x)], X * 1e-12),
    "huge": (lambda x: [x**3, 1 / x, np.linalg.norm(x)], X * 1e12),
}


@pytest.mark.parametrize("case", RIGHT)
def test_right_functions_pass(case):
    report = ag.gradcheck(*RIGHT[case])
    assert report, report
    assert [check.status for check in report.checks] == ["passed"] * 4
    assert W.grad is None


@pytest.mark.parametrize(
    ("function", "x", "reason"),
    [
        (np.abs, 0.0, "kink"),
        (np.max, np.ones(2), "kink"),
        (lambda x: x * abs(x), 0.0, "kink"),
        (lambda x: x if x > 0 else 2 * x, 0.0, "kink"),
        (np.floor, 1.0, "jumps"),
        (np.sqrt, 0.0, "edge"),
        (np.log, X, "find_nan"),
        (lambda x: 1 / (1 + np.exp(-x)), -1e4, "find_nan"),
        (lambda x: 1e15 + np.sin(x), 1.0, "offset"),
        (lambda x: (np.sin(x) + 1e20) - 1e20, 1.0, "Rounding"),
        (np.sin, 1e100, "rough"),
        (np.linalg.eigh, np.eye(2), "cannot settle"),
    ],
)
def test_what_differences_cannot_settle_is_inconclusive(function, x, reason):
    report = ag.gradcheck(function, x)
    assert (bool(report), report.status) == (False, "inconclusive")
    assert reason in str(report)


@pytest.mark.parametrize("wrap", [lambda f: f, ag.jit, ag.checkpoint, ag.vmap])
def test_a_fault_has_its_primitive_and_line(wrap):
    report = failure(wrap(with_cube), X)
    fault = report.fault
    assert (fault.primitive, fault.argument, fault.order) == ("cube", 0, 1)
    assert fault.line == (__file__, with_cube.__code__.co_firstlineno + 1)
    assert fault.claimed / fault.measured == pytest.approx(1.001)
    assert "CUBE(np.sin(x))" in str(report)


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_scale_hides_no_fault(scale):
    assert failure(CUBE, X * scale).fault.primitive == "cube"


@pytest.mark.parametrize("size", [5, 3000])
def test_the_argument_and_the_worst_entry_are_named(size):
    def by_y(g, out, x, y):
        return g * x * np.where(np.arange(size) == 3, 1.5, 1)

    product = ag.primitive(np.multiply, lambda g, out, x, y: g * y, by_y)
    x = np.linspace(1, 2, size)
    fault = failure(lambda y: np.sum(product(np.cos(y), y + x.copy())), x).fault
    assert (fault.argument, fault.entry) == (1, (3,))


@pytest.mark.parametrize(
    ("rule", "mode"),
    [
        (lambda g, out, x: np.cos(x), "reverse"),
        (lambda g, out, x: 0 * g, "reverse"),
        (lambda g, out, x: np.nan * g, "reverse"),
        (lambda g, out, x: ag.stop_gradient(g) * np.cos(x), "forward"),
    ],
)
def test_common_slips_are_caught(rule, mode):
    fault = failure(ag.primitive(np.sin, rule), 100.0).fault
    assert (fault.primitive, fault.mode) == ("sin", mode)


def test_a_rule_that_is_right_only_to_first_order():
    assert ag.gradcheck(SHALLOW, X, order=1)
    report = failure(lambda x: SHALLOW(x) * x, X)
    assert (report.fault.primitive, report.fault.order) == ("shallow", 2)
    assert "stop_gradient" in str(report)
    assert "'shallow'" in str(failure(ag.grad(SHALLOW), 1.0))


def test_third_order():
    exp = ag.primitive(np.exp, lambda g, out, x: g * SHALLOW(x), name="deeper")
    assert ag.gradcheck(exp, 1.0)
    assert failure(exp, 1.0, order=3).fault.order == 3


def test_a_rule_that_refuses_values_is_first_order_only():
    sine = ag.primitive(math.sin, lambda g, out, x: g * math.cos(x))
    assert ag.gradcheck(sine, 1.0, order=1)
    report = ag.gradcheck(sine, 1.0)
    assert report.status == "inconclusive"
    assert "First order only" in str(report)


def test_untraceable_functions_are_explained():
    assert failure(lambda x: with_cube(x) if x.data[0] else x, X).fault.primitive == "cube"
    for leaky in (lambda x: x * x.data, lambda x: x * x[0].item()):
        assert f"{__file__}:{leaky.__code__.co_firstlineno}" in str(failure(leaky, X))


def test_a_model_with_labels():
    inputs = np.random.default_rng(0).normal(size=(4, 30))
    model = nn.MLP([30, 20, 3], activation=nn.relu, dtype=np.float32)
    report = ag.gradcheck(
        lambda net, t: nn.cross_entropy(net(inputs), t), model, [0, 1, 2, 0], order=1
    )
    assert report
    assert "net.layers." in str(report)
    assert all(parameter.grad is None for parameter in model.parameters())


def test_argnums_picks_integers():
    assert ag.gradcheck(lambda x, n: x * CUBE(n), 1.0, 2)
    assert failure(lambda x, n: x * CUBE(n), 1.0, 2, argnums=1).fault.primitive == "cube"


def test_the_work_on_a_large_input_does_not_grow_with_it():
    calls = []
    assert ag.gradcheck(lambda x: calls.append(0) or np.sum(np.tanh(x)), np.linspace(1, 2, 10**4))
    assert len(calls) < 200


def test_bad_calls():
    with pytest.raises(ValueError, match="as arguments"):
        ag.gradcheck(lambda: W * W)
    with pytest.raises(ValueError, match="no floating-point"):
        ag.gradcheck(np.argmax, X)
    with pytest.raises(ValueError, match="at least 1"):
        ag.gradcheck(np.sin, X, order=0)
    with pytest.raises(TypeError, match="a function"):
        ag.gradcheck(X, np.sin)


def test_names_stay_text_in_html_and_errors_pickle():
    report = failure(ag.primitive(np.sin, lambda g, out, x: g, name="<b>&"), 1.0)
    assert "&lt;b&gt;&amp;" in report._repr_html_()
    assert "<b>" not in report._repr_html_()
    assert str(pickle.loads(pickle.dumps(ag.GradcheckError(report)))) == str(report)


def test_the_plot_dips_only_for_a_right_derivative():
    def lowest(report):
        return np.nanmin(report.plot(Figure().subplots()).lines[0].get_ydata())

    assert lowest(ag.gradcheck(np.sin, 1.0)) < 1e-9
    assert lowest(failure(ag.primitive(np.sin, lambda g, out, x: g * 1.1 * np.cos(x)), 1.0)) > 1e-2


def test_checking_loads_no_heavy_package():
    code = (
        "import sys, autograd as ag; assert ag.gradcheck(lambda x: x * x, 1.0);"
        "assert not {'scipy', 'matplotlib', 'hypothesis'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("wrap", [lambda f: f, ag.jit, ag.checkpoint])
def test_buffers_keep_their_numbers(wrap):
    model = nn.Sequential(nn.BatchNorm(1), nn.Linear(1, 1, seed=0))
    with nn.training(model):
        assert ag.gradcheck(wrap(lambda m: np.sin(m(X[:, None]))), model, order=1)
        assert ag.gradcheck(wrap(lambda x: np.sin(model(x))), X[:, None], order=1)
    norm = model.layers[0]
    assert (norm.mean.item(), norm.variance.item()) == (0, 1)


def test_each_call_starts_from_the_same_state_which_a_view_writes_to():
    state = nn.Buffer([1.0, 1.0])
    first, seen = state[:1], set()

    def f(x):
        first[...] = first + 1
        seen.add(state[0].item())
        return x * first

    assert ag.gradcheck(f, X)
    assert max(seen) == 2 and state.data.tolist() == [1, 1]
