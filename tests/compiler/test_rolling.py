"""Plain `for` loops come out of the graph as loops, and give what they gave unrolled."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import autograd as ag
from autograd.compiler.pipeline import compile_graph
from autograd.compiler.roll import rolled
from autograd.tracing.graph import GuardFailed, Slot, Spec
from autograd.tracing.trace import record
from examples import heat_equation, hidden_markov_model, kalman_filter, runge_kutta


def numbers(*shape, dtype=float):
    return np.random.default_rng(shape).uniform(0.1, 0.9, shape).astype(dtype)


def graph_of(function, *args):
    return record(function, args)[0].graph


def loops_in(graph):
    return [step.kwargs["loop"] for step in graph.steps if "loop" in step.kwargs]


def size_of(graph):
    """Counts arguments too, so that a concatenation of every iteration shows."""
    own = sum(1 + len(step.args) // 4 for step in graph.steps)
    return own + sum(size_of(loop.body) for loop in loops_in(graph))


def outputs_of(graph, args):
    def checked(step, args):
        result = step.op.forward(*args, **step.kwargs)
        assert type(step.spec) is list or Spec.of(result)[:2] == step.spec[:2]
        return result

    with np.errstate(all="ignore"):
        return graph.replay(args, checked)


def check(function, *args, short=24, native=False):
    """The rolled graph, once it has given what the unrolled one does."""
    graph = graph_of(function, *args)
    short = rolled(graph, short)
    for at, step in enumerate(short.steps, len(short.inputs)):
        assert all(arg < at for arg in step.args if type(arg) is Slot)
    found = compile_graph(short)[2](*args) if native else outputs_of(short, args)
    for actual, expected in zip(found, outputs_of(graph, args), strict=True):
        dtype = np.asarray(expected).dtype
        assert np.asarray(actual).dtype == dtype
        tolerance = 1e-4 if dtype == np.float32 else 1e-9
        np.testing.assert_allclose(actual, expected, tolerance, tolerance)
    return short


def garch(p, x):
    variance, total = np.var(x), 0.0
    for item in x[:, 0]:
        total = total + np.log(variance) + item**2 / variance
        variance = p[0] + p[1] * item**2 + p[2] * variance
    return total


def appended(p, x):
    h, path = np.zeros(3, p.dtype), []
    for t in range(len(x)):
        h = np.tanh(h * p + x[t] + 0.01 * t) / (t + 1)
        path.append(h)
    return np.sum(np.stack(path, axis=1) ** 2 * x.T) + np.sum(np.concatenate(path[::-2]))


def lagged(p, x):
    path = [p, 2 * p, p * p]
    for item in x:
        path.append(np.sin(path[-1] * path[-3]) + item)
    return np.sum(path[-1] * path[-2] + path[len(x) // 2])


def windows(p, x):
    a = x * p
    for t in range(2, len(x) - 1):
        a[t : t + 2, 1:] = np.sin(a[t - 2 : t, :2] * p[1:]) + a[-t, t % 3]
    return np.sum(a**2)


def by_column(p, x):
    total, columns = 0.0, x.T * 2
    for t in reversed(range(len(x))):
        total = np.cos(total) + p @ columns[..., t]
    return total


def swapped(p, x):
    a, b = p, x[0]
    for _ in range(len(x)):
        a, b = np.sin(b * p) + a, a
    return np.sum(a * b)


def nested(p, x):
    a = x[:14, :1] * x[:14, 1] * p[0]
    for _ in range(len(x) // 15):
        for i in range(1, 13):
            a[i, 1:] += a[i - 1, :-1] * p[1]
            for j in range(1, 13):
                a[i, j] = np.sin(a[i, j - 1] + a[i, j])
    return np.sum(a**2)


@pytest.mark.parametrize("function", [garch, appended, lagged, windows, by_column, swapped])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_gradient_rolls_to_a_size_that_does_not_grow(function, dtype):
    p, gradient = numbers(3, dtype=dtype), ag.value_and_grad(function)
    sizes = [size_of(check(gradient, p, numbers(n, 3, dtype=dtype))) for n in (72, 144)]
    assert sizes[1] <= sizes[0] < 300


@pytest.mark.parametrize("function", [garch, appended, windows])
def test_a_rolled_gradient_runs_as_machine_code(function):
    assert loops_in(check(ag.grad(function), numbers(3), numbers(40, 3), native=True))


def test_nested_loops_roll_into_each_other():
    graph = check(ag.grad(nested), numbers(3), numbers(150, 3), short=100)
    assert size_of(graph) < 800
    assert any(loops_in(loop.body) for loop in loops_in(graph))


@pytest.mark.parametrize(
    ("example", "size"), [(kalman_filter, 40), (runge_kutta, 60), (hidden_markov_model, 100)]
)
def test_the_examples_roll(example, size):
    assert size_of(check(ag.grad(example.objective), *example.problem(size), short=200)) < 700


def test_a_stencil_rolls():
    gradient = ag.grad(lambda u: np.sum(heat_equation.diffuse(u, 40) ** 2))
    assert size_of(check(gradient, numbers(8, 8))) < 100


def test_a_hessian_rolls():
    assert size_of(check(ag.hessian(garch), numbers(3), numbers(100, 3))) < 700


def test_a_short_graph_is_left_alone():
    graph = graph_of(ag.grad(garch), numbers(3), numbers(8, 3))
    assert rolled(graph) is graph


def test_the_weights_of_layers_are_not_stacked():
    def network(x, *weights):
        for w in weights:
            x = np.tanh(x @ w) + x
        return x

    graph = graph_of(network, numbers(2, 20), *[numbers(20, 20) + k for k in range(12)])
    assert rolled(graph, 8) is graph


def test_elementwise_steps_on_large_arrays_are_left_to_fuse():
    def logistic(x):
        for _ in range(100):
            x = x + 0.01 * x * (1 - x)
        return x.sum()

    assert not loops_in(check(ag.grad(logistic), numbers(1000)))
    assert loops_in(check(ag.grad(logistic), numbers(10)))


def test_wiring_without_a_pattern_is_left_alone():
    def tangle(p):
        made = [p]
        for at in np.random.default_rng(0).random(100):
            made.append(np.sin(made[-1] + made[int(at * len(made))]))
        return made[-1]

    assert not loops_in(check(tangle, numbers(3)))


def test_a_python_float_is_carried():
    def clock(p, step):
        t = 0.0
        for _ in range(40):
            t = t + step
            p = np.sin(p * t)
        return p

    assert loops_in(check(clock, numbers(3), 0.1))
    check(clock, numbers(3, dtype=np.float32), 0.1)


@pytest.mark.parametrize("signs", [np.ones(60), np.sign(numbers(60) - 0.5)])
def test_a_guard_in_a_loop_still_fails(signs):
    def signed(p, x):
        for item in x:
            p = np.sin(p) * (0.5 if item > 0 else 0.25)
        return p + x[0]

    p, other = numbers(3), signs.copy()
    other[30] *= -1
    graph = check(signed, p, signs)
    assert size_of(graph) < 30
    for run in (lambda *args: outputs_of(graph, args), compile_graph(graph)[2]):
        with pytest.raises(GuardFailed):
            run(p, other)


# Each gives the next state from the earlier ones, an array to write to, the data and the count.
def _write(path, a, p, x, t):
    a[t] = path[-1] * p
    return a[t - 1] + a[t]


def _add(path, a, p, x, t):
    a[t : t + 2, t % 3] += path[-1][:2]
    return path[-1] * a[t + 1]


STATEMENTS = [
    lambda path, a, p, x, t: path[-1] * p + x[t],
    lambda path, a, p, x, t: path[-1] - path[-2] * path[-3],
    lambda path, a, p, x, t: path[-1] + path[t // 2],
    lambda path, a, p, x, t: path[-1] * np.cos(t) + t / 7,
    lambda path, a, p, x, t: path[-1] @ x[t : t + 3],
    lambda path, a, p, x, t: path[-1] + x[[t, 0, t * t % 5], t % 3] * p[t % 2],
    lambda path, a, p, x, t: np.where(path[-1] > x[-t], p, path[-2]),
    lambda path, a, p, x, t: path[-1] * p if t % 2 else path[-2] + p,
    lambda path, a, p, x, t: path[-1] if t else p * p,
    lambda path, a, p, x, t: path[-1] + sum(a[t + k, ::-1] * p for k in range(8)),
    _write,
    _add,
]
ENDINGS = [
    lambda path, a: path[-1] + a.sum(axis=0),
    lambda path, a: np.stack(path).mean(axis=0) + a[3],
    lambda path, a: sum(path[::2]) * path[-2],
]
TRANSFORMS = {
    "value": lambda f: f,
    "gradient": lambda f: ag.grad(lambda p, x: f(p, x).sum(), argnums=(0, 1)),
    "jacobian": ag.jacobian,
    "hessian-vector": lambda f: ag.grad(lambda p, x: ag.grad(lambda p: f(p, x).sum())(p) @ x[0]),
    "vmap": lambda f: lambda p, x: ag.vmap(lambda q: f(q, x))(p * x[:2]),
}


@pytest.mark.parametrize("transform", TRANSFORMS)
@settings(max_examples=15, deadline=None)
@given(
    st.lists(st.sampled_from(STATEMENTS), min_size=1, max_size=3),
    st.sampled_from(ENDINGS),
    st.integers(8, 20),
    st.sampled_from([np.float64, np.float32]),
)
def test_random_loops_give_the_same_rolled(transform, statements, ending, length, dtype):
    def function(p, x):
        path, a = [p, x[0], p + 1], x * p
        for t in range(length):
            for statement in statements:
                path.append(np.sin(statement(path, a, p, x, t)))
        return ending(path, a)

    args = numbers(3, dtype=dtype), numbers(length + 8, 3, dtype=dtype)
    check(TRANSFORMS[transform](function), *args, short=8)
