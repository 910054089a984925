"""What bodies may take and hold, and how loops go with the rest of the library."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import autograd as ag
import nn
from autograd.control import stepping
from tests.control import unrolled
from tests.transforms.helpers import assert_same, loop, normal, opaque_sine

XS = normal(5, 3)


def agree(function, *args, transform=ag.grad):
    found = transform(partial(function, ag))(*args)
    assert_same(found, transform(partial(function, unrolled))(*args), 1e-10)


def recurrence(m, w, xs=XS, wrap=lambda body: body):
    last, ys = m.scan(wrap(lambda h, x: (np.tanh(h * w + x), h @ x)), np.ones(3), xs)
    return last.sum() + (ys**2).sum()


def root(m, a):
    return m.while_loop(lambda x: abs(x * x - a) > 1e-3, lambda x: (x + a / x) / 2, a)


def branch(m, a):
    return m.cond(a > 1, lambda a: np.sin(a) * a, np.exp, a)


def powers(m, a):
    return m.scan(lambda c, _: (np.sin(c) * a, c), a, length=3)[1].sum()


@pytest.mark.parametrize("function", [powers, root, branch])
def test_third_derivatives(function):
    agree(function, 2.0, transform=lambda f: ag.grad(ag.grad(ag.grad(f))))


@pytest.mark.parametrize("function", [powers, root, branch])
def test_backward(function):
    a = ag.Value(2.0)
    function(ag, a).backward()
    assert a.grad == pytest.approx(ag.grad(partial(function, unrolled))(2.0), rel=1e-12)


@pytest.mark.parametrize("function", [powers, root, branch])
def test_vmap_of_vmap_and_an_empty_batch(function):
    batch, slope = np.array([[0.5, 9.0], [1.0, 400.0]]), ag.grad(partial(function, ag))
    expected = loop(ag.grad(partial(function, unrolled)), batch.ravel()).reshape(2, 2)
    assert_same(ag.vmap(ag.vmap(slope))(batch), expected)
    assert ag.vmap(slope)(np.zeros(0)).shape == (0,)


@pytest.mark.parametrize("function", [powers, root, branch])
def test_a_repeated_backward_pass_follows_its_numbers(function):
    for number in np.linspace(0.5, 9, 12):
        a = ag.Value(number)
        (2 * function(ag, a * 1)).backward()
        assert_same(a.grad, 2 * ag.grad(partial(function, unrolled))(number))


@pytest.mark.parametrize("wrap", [ag.checkpoint, ag.jit])
def test_a_transformed_body(wrap):
    expected = ag.hessian(partial(recurrence, unrolled))(XS[0])
    assert_same(ag.hessian(partial(recurrence, ag, wrap=wrap))(XS[0]), expected)


def test_a_gradient_inside_a_body():
    def descent(m, a):
        slope = ag.grad(lambda x: np.cos(a * x))
        return m.scan(lambda x, _: (x - 0.1 * slope(x), None), a, length=4)[0]

    agree(descent, 0.7)


def test_a_body_closes_over_a_module():
    def gradients(m):
        cell = nn.Linear(3, 3, seed=0)
        m.scan(lambda h, x: (np.tanh(cell(h) + x), None), np.ones(3), XS)[0].sum().backward()
        return [parameter.grad for parameter in cell.parameters()]

    assert_same(gradients(ag), gradients(unrolled))


def test_only_what_comes_from_a_value_is_one():
    def body(carry, x):
        return (carry[0] * x, carry[1] + 1), None

    (product, count), _ = ag.scan(body, (ag.Value(1.0), 0), np.array([2.0, 3.0]))
    assert (type(product), type(count), count) == (ag.Value, np.int64, 2)
    with ag.no_grad():
        assert ag.scan(body, (ag.Value(1.0), 0), np.array([2.0, 3.0]))[0][0] == 6


def test_later_changes_to_arrays_do_not_reach_the_gradient():
    w, xs, scale = ag.Value(2.0), np.array([1.0, 2.0]), np.array([3.0])
    last, _ = ag.scan(lambda c, x: (c + w * x * scale, None), np.zeros(1), xs)
    xs[:] = scale[:] = 0
    last.sum().backward()
    assert w.grad == 9


def test_a_body_writes_to_its_carry_and_not_to_the_callers():
    def body(carry, i):
        carry[i] = carry[i - 1] * 2
        return carry, carry

    start = np.ones(3)
    last, ys = ag.scan(body, start, np.arange(1, 3))
    assert (start.tolist(), last.tolist()) == ([1, 1, 1], [1, 2, 4])
    assert ys.tolist() == [[1, 2, 1], [1, 2, 4]]
    slope = ag.grad(lambda x: ag.scan(body, x, np.arange(1, 3))[0].sum())
    assert slope(start).tolist() == ag.jit(slope)(start).tolist() == [7, 0, 0]


def test_float32_stays_float32():
    xs = XS.astype(np.float32)

    def loss(w):
        total, ys = ag.scan(lambda c, x: (c * 0.5 + w @ x, c), 0.0, xs)
        scaled = ag.cond(total > 0, lambda y: y * 2.0, lambda y: 0.0, total)
        halved = ag.while_loop(lambda x: abs(x) > 0.1, lambda x: x / 2, total)
        return ys.sum() + scaled + halved

    assert [y.dtype for y in ag.value_and_grad(loss)(xs[0])] == [np.float32] * 2


def test_a_python_number_in_the_carry_keeps_its_digits_beside_float32():
    def body(carry, x):
        return (carry[0] + 0.1, carry[1] + x), None

    (time, total), _ = ag.scan(body, (0.1, 0), np.ones(1, np.float32))
    assert (time, time.dtype, total.dtype) == (0.2, np.float64, np.float32)


def test_a_float32_gradient_keeps_its_digits_over_many_iterations():
    xs = np.full(5000, 0.1, np.float32)
    slope = ag.grad(lambda w: ag.scan(lambda c, x: (c, w * x), (), xs)[1].sum())(np.float32(1))
    assert slope.dtype == np.float32
    assert slope == pytest.approx(500, rel=1e-6)


def test_integer_carries():
    def step(carry):
        n, count = carry
        return ag.cond(n % 2 == 0, lambda: n // 2, lambda: 3 * n + 1), count + 1

    def collatz(n):
        return ag.while_loop(lambda carry: carry[0] != 1, step, (n, 0))[1]

    assert ag.vmap(collatz)(np.array([1, 6, 27])).tolist() == [0, 8, 111]
    assert collatz(6).dtype == np.int64


def test_a_python_integer_in_the_carry_becomes_a_float():
    assert ag.scan(lambda c, x: (c + x, None), 0, np.array([0.5, 0.25]))[0] == 0.75


def test_a_python_float_in_the_carry_never_becomes_an_integer():
    assert ag.scan(lambda c, x: (x, c), 0.5, np.array([1.0, 2.0]))[1].tolist() == [0.5, 1]
    with pytest.raises(TypeError, match="carry changes"):
        ag.scan(lambda c, x: (x, c), 0.5, np.array([1, 2]))


@pytest.mark.parametrize("convert", [np.ndarray.tolist, pd.DataFrame])
def test_lists_and_data_frames_as_xs(convert):
    assert_same(recurrence(ag, 0.5, convert(XS)), recurrence(unrolled, 0.5))


def test_a_list_of_numbers_as_xs_and_a_list_of_arrays_as_a_tree():
    assert ag.scan(lambda c, x: (c + x, None), 0.0, [1.0, 2.0])[0] == 3
    assert_same(ag.scan(lambda c, x: (c, x[0] * x[1]), (), [XS, XS])[1], XS * XS)


@pytest.mark.parametrize("transform", [ag.grad, lambda f: ag.jit(ag.grad(f))])
def test_a_custom_primitive_and_a_large_solve_in_a_body(transform):
    def solved(m, A):
        def body(x, _):
            return opaque_sine(np.linalg.solve(A, x)) + 1, None

        return m.scan(body, np.ones(40), length=3)[0].sum()

    A = normal(40, 40) + 20 * np.eye(40)
    assert_same(transform(partial(solved, ag))(A), ag.grad(partial(solved, unrolled))(A), 1e-10)


def test_forward_mode_checks_a_custom_rule_in_a_body():
    def slopes(rule):
        sine = ag.primitive(np.sin, rule)
        f = ag.jacobian(
            lambda x: ag.scan(lambda c, _: (sine(c), None), x, length=2)[0], mode="forward"
        )
        return ag.vmap(f)(XS[0])

    assert_same(slopes(lambda g, out, x: g * np.cos(x)), np.cos(np.sin(XS[0])) * np.cos(XS[0]))
    with pytest.raises(ag.NotDifferentiableError, match="not linear"):
        slopes(lambda g, out, x: np.clip(g, -1, 1))


def test_a_plain_table_in_a_body():
    assert_same(ag.scan(lambda c, i: (c, ag.Value(XS)[i]), (), np.array([3, 1]))[1], XS[[3, 1]])


def classified(m, W, labels):
    def body(total, item):
        return total + nn.cross_entropy(item[0] @ W, item[1]), None

    return m.scan(body, 0.0, (normal(3, 2, 3), labels))[0]


@pytest.mark.parametrize("wrap", [lambda f: f, ag.jit])
def test_a_loss_in_a_body_checks_each_iterations_labels(wrap):
    W, labels = normal(3, 4), np.array([[0, 1], [3, 2], [1, 1]])
    slope = wrap(ag.grad(partial(classified, ag)))
    assert_same(slope(W, labels), ag.grad(partial(classified, unrolled))(W, labels))
    labels[2, 0] = -2
    with pytest.raises(ValueError, match="labels"):
        slope(W, labels)


def test_a_loss_in_a_body_under_vmap():
    W, labels = normal(3, 4), np.arange(12).reshape(2, 3, 2) % 4
    expected = loop(partial(classified, unrolled, W), labels)
    assert_same(ag.vmap(partial(classified, ag, W))(labels), expected)


@pytest.mark.parametrize("wrap", [lambda f: f, ag.jit])
def test_no_iterations(wrap):
    def scanned(w):
        last, ys = ag.scan(lambda h, x: (h * w + x, np.outer(h, x)), w, np.zeros((0, 3)))
        assert ys.shape == (0, 3, 3)
        return last.sum() + ys.sum()

    def never(x):
        return ag.while_loop(lambda x: x > 0, np.log, x)

    assert wrap(ag.grad(scanned))(np.ones(3)).tolist() == [1, 1, 1]
    assert wrap(ag.value_and_grad(never))(np.float64(-2)) == (-2, 1)


def test_a_loop_is_compiled_once_that_pays(monkeypatch):
    monkeypatch.setattr(stepping, "STEPS_A_COMPILATION", 100)
    monkeypatch.setattr(stepping, "STEPS_A_STEP", 0)
    for scale in 2.0, 3.0:  # the constant is part of what tells programs apart
        assert ag.scan(lambda c, x, s=scale: (c + s * x, None), 0.0, np.ones(90))[0] == 90 * scale
    assert ag.while_loop(lambda x: x < 90, lambda x: x + 1.5, 0.0) == 90


@pytest.mark.parametrize("function", [powers, root, branch])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_gradcheck(function, dtype):
    assert ag.gradcheck(partial(function, ag), dtype(2.0))


def test_gradcheck_names_a_wrong_rule_in_a_body():
    wrong = ag.primitive(np.sin, lambda g, out, x: g * np.sin(x), name="wrong_sine")
    with pytest.raises(ag.GradcheckError, match="wrong_sine"):
        ag.gradcheck(lambda x: ag.scan(lambda c, _: (wrong(c), None), x, length=3)[0], 1.0)


def test_find_nan_names_the_operation_in_a_body():
    def scanned(xs):
        return ag.scan(lambda c, x: (c + np.sqrt(x), c), 0.0, xs)[0]

    assert ag.find_nan(scanned, np.array([1.0, 4.0])) is None
    for last, direction in (-1.0, "forward"), (0.0, "backward"):
        report = ag.find_nan(scanned, np.array([1.0, last]))
        assert (report.operation, report.direction) == ("sqrt", direction)
    assert ag.find_nan(lambda x: ag.cond(x > 0, np.sqrt, np.negative, x), -1.0) is None


@pytest.mark.parametrize("function", [powers, root, branch])
def test_draw(function):
    assert "loop" in ag.draw(function(ag, ag.Value(2.0))).source
    assert "loop" in ag.draw(ag.grad(partial(function, ag)), 2.0).source


class Recurrent(nn.Module):
    def __init__(self, is_plain=False, centres=False):
        self.cell, self.is_plain, self.centres = nn.Linear(2, 2, seed=0), is_plain, centres

    def __call__(self, X):
        def body(h, x):
            return np.tanh(self.cell(h - h.mean(0) if self.centres else h) + x), h

        scan = unrolled.scan if self.is_plain else ag.scan
        last, states = scan(body, np.zeros((len(X), 2)), X.swapaxes(0, 1))
        return last + states.mean(0)


@pytest.mark.parametrize("derivative", [False, True])
def test_row_dependence(derivative):
    X, found = normal(6, 4, 2), partial(ag.row_dependence, derivative=derivative)
    assert found(Recurrent(), X) == "rows"
    assert found(Recurrent(centres=True), X) in ("mixed", "unknown")
    running = found(lambda X: ag.scan(lambda c, x: (c + x, c), X[0] * 0, X)[1], X)
    assert running in ("mixed", "unknown")


def test_a_loops_results_are_traced_in_one_order():
    assert {ag.row_dependence(Recurrent(), normal(6, 4, 2)) for _ in range(12)} == {"rows"}


def test_rows_that_share_a_test_are_not_independent():
    def halved(X):
        return ag.while_loop(lambda X: X.max() > 1, lambda X: X / 2, X)

    assert ag.row_dependence(halved, 9 * normal(6, 2)) in ("mixed", "unknown")


def test_fit_and_predict():
    X, t, models = normal(8, 4, 2), normal(8, 2), [Recurrent(), Recurrent(is_plain=True)]
    for model, compiles in zip(models, [True, False]):
        nn.fit(model, X, t, loss=nn.squared_error, epochs=3, progress=False, compile=compiles)
    assert_same(*[nn.predict(model, X) for model in models], 1e-10)
