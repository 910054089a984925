"""Operations that users add with `primitive`."""

import math

import numpy as np
import pytest

import autograd as ag
from autograd.testing.factory import check_operation
from autograd.testing.strategies import POSITIVE, REAL

hypot = ag.primitive(np.hypot, lambda g, out, x, y: g * x / out, lambda g, out, x, y: g * y / out)


def polar_vjp(g, out, r, angle):
    return (g[0] * out[0] + g[1] * out[1]) / r, g[1] * out[0] - g[0] * out[1]


def to_plane(r, angle):
    return r * np.cos(angle), r * np.sin(angle)


def test_one_rule_for_each_argument():
    check_operation(hypot, POSITIVE, REAL, reference=np.hypot)


@pytest.mark.parametrize("elementwise", [False, True])
def test_a_joint_rule_and_a_tuple_of_results(elementwise):
    polar = ag.primitive(to_plane, vjp=polar_vjp, elementwise=elementwise)
    check_operation(polar, POSITIVE, REAL, reference=to_plane, examples=10)
    # An unused result has a cotangent of zeros, and so have discarded elements.
    g = ag.grad(lambda r: polar(r, 0.0)[0][1])(np.array([1.0, 2.0]))
    assert g.tolist() == [0, 1]


def test_a_joint_rule_runs_once_and_may_give_none():
    calls = []
    first = ag.primitive(lambda x, y: x, vjp=lambda g, out, x, y: calls.append(g) or (g, None))
    assert ag.grad(first, (0, 1))(1.0, 2.0) == (1, 0)
    assert len(calls) == 1


def test_an_integer_result_is_a_plain_array():
    def rule(g, out, x):
        return g[0][np.argsort(out[1])]

    sort = ag.primitive(lambda x: (np.sort(x), np.argsort(x)), rule)
    x = ag.Value([3.0, 1.0, 2.0])
    ordered, order = sort(x)
    assert type(order) is np.ndarray
    order[:] = 0
    ordered.backward([1, 2, 3])
    assert x.grad.tolist() == [3, 1, 2]


def test_keywords_and_settings_reach_the_forward_function_and_the_rule():
    op = ag.primitive(
        lambda x, mode, *, power=2: {"up": 1, "down": -1}[mode] * x**power,
        lambda g, out, x, mode, power=2: g * power * out / x,
    )
    assert ag.grad(op)(2.0, "up") == 4
    assert ag.grad(ag.grad(op))(2.0, "down", power=3) == -12
    with pytest.raises(ag.ConversionError, match=r"by keyword \(power=\)"):
        op(2.0, "up", power=ag.Value(3.0))


def test_plain_arguments_give_plain_results_and_lists_of_values_are_joined():
    assert type(hypot([3.0], 4)) is np.ndarray
    assert ag.grad(lambda x: np.sum(hypot([x, 0.0], 4)))(3.0) == 0.6


@pytest.mark.parametrize(
    "cosine",
    [math.cos, lambda x: np.cos(np.asarray(x)), lambda x: np.cos(x.item()), np.vectorize(math.cos)],
)
@pytest.mark.parametrize("joint", [False, True])
def test_a_rule_that_refuses_values_is_first_order(cosine, joint):
    if joint:
        sine = ag.primitive(math.sin, vjp=lambda g, out, x: (g * cosine(x),), name="sine")
    else:
        sine = ag.primitive(math.sin, lambda g, out, x: g * cosine(x), name="sine")
    assert ag.grad(sine)(1.0) == math.cos(1)
    at_live_value = ag.grad(sine)(ag.Value(1.0))
    assert at_live_value.item() == math.cos(1)
    for again in (at_live_value.backward, lambda: ag.grad(ag.grad(sine))(1.0)):
        with pytest.raises(ag.NotDifferentiableError, match="'sine'"):
            again()


def test_a_rule_that_reads_data_does_not_give_a_wrong_second_derivative():
    square = ag.primitive(
        np.square, lambda g, out, x: g * 2 * (x.data if isinstance(x, ag.Value) else x)
    )
    with pytest.raises(ag.NotDifferentiableError, match="'square'"):
        ag.grad(ag.grad(square))(3.0)


@pytest.mark.parametrize("wrap", [lambda f: f, ag.jit, ag.checkpoint])
@pytest.mark.parametrize(
    "tame",
    [lambda g: np.clip(g, -0.01, 0.01), lambda g: np.clip(g, -5, 5), lambda g: np.maximum(g, 0)],
)
def test_a_rule_that_is_not_linear_serves_reverse_mode_alone(tame, wrap):
    tamed = ag.primitive(lambda x: x, lambda g, out, x: tame(g), name="tamed")
    function = wrap(lambda x: tamed(x) * np.array([10.0, 20.0]))
    with pytest.raises(ag.NotDifferentiableError, match="'tamed' is not linear"):
        ag.jvp(function, (1.0,), (1.0,))
    np.testing.assert_allclose(ag.jacobian(function)(1.0), tame(np.array([10.0, 20.0])))


def test_a_rule_that_is_linear_where_it_is_traced_is_still_tried_elsewhere():
    guided = ag.primitive(lambda x: np.maximum(x, 0), lambda g, out, x: g * (x > 0) * (g > 0))

    def slope(x):
        return ag.jvp(guided, (x,), (1.0,))[1]

    compiled = ag.jit(slope)
    assert compiled(-1.0) == 0
    for call in lambda: compiled(1.0), lambda: ag.vmap(slope)(np.array([-1.0, 1.0])):
        with pytest.raises(ag.NotDifferentiableError, match="not linear"):
            call()


def test_linear_rules_pass_with_subnormal_slopes_integer_results_and_closures():
    bell = ag.primitive(lambda x: np.exp(-x * x), lambda g, out, x: g * out * -2 * x)
    assert ag.jvp(bell, (np.float32(10),), (1.0,))[1] < 0
    counted = ag.primitive(lambda x: (2 * x, np.uint8(1)), vjp=lambda g, out, x: (2 * g[0],))
    assert ag.jvp(lambda x: counted(x)[0], (1.0,), (1.0,))[1] == 2
    three = ag.Value(3.0)
    with ag.no_grad():
        tripled = ag.primitive(lambda x: 3 * x, lambda g, out, x: g * three)
        assert ag.jvp(tripled, (1.0,), (1.0,))[1] == 3


def test_a_rule_may_call_a_transform():
    cube = ag.primitive(lambda x: x**3, lambda g, out, x: g * ag.grad(lambda y: y**3)(x))
    assert ag.grad(ag.grad(cube))(2.0) == 12


def test_an_argument_without_a_rule_fails_only_when_differentiated():
    scale = ag.primitive(np.multiply, lambda g, out, x, y: g * y, name="scale")
    assert ag.grad(lambda x: scale(x, ag.stop_gradient(x)))(3.0) == 3
    with pytest.raises(ag.NotDifferentiableError, match="'scale' has no rule for argument 1"):
        ag.grad(scale, 1)(2.0, 3.0)


def test_the_result_of_an_earlier_transform_is_a_constant_to_the_next():
    scale = ag.primitive(np.multiply, lambda g, out, x, y: g * y)
    earlier, _ = ag.value_and_grad(np.square)(ag.Value(3.0))
    assert ag.grad(lambda x: scale(x, earlier))(2.0).item() == 9


@pytest.mark.parametrize("elementwise", [False, True])
@pytest.mark.parametrize(
    "wrong", [np.sum, lambda g: g[:2], lambda g: g[:, None], lambda g: g * np.ones((3, 3))]
)
def test_a_rule_that_returns_the_wrong_shape_is_named(wrong, elementwise):
    op = ag.primitive(np.exp, lambda g, out, x: wrong(g), name="bent", elementwise=elementwise)
    x = ag.Value(np.ones(3))
    for loss in (np.sum(op(x)), op(x)[0]):
        with pytest.raises(ValueError, match=r"rule of 'bent' returned shape .* shape \(3,\)"):
            loss.backward()
    assert x.grad is None


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ag.primitive(np.exp), "one rule for each argument, or vjp="),
        (lambda: ag.primitive(np.exp, np.exp, vjp=np.exp), "one rule for each argument, or vjp="),
        (lambda: ag.primitive(np.exp, "rule"), "must be callable"),
        (lambda: ag.primitive(np.exp, lambda g, out, x: None), "'exp' returned None"),
        (lambda: ag.primitive(np.exp, lambda g, out, x: g * 1j), "complex numbers for real"),
        (lambda: ag.primitive(np.exp, vjp=lambda g, out, x: g), "tuple of 1 cotangents"),
        (lambda: ag.primitive(str, lambda g, out, x: g), "'str' did not return numbers"),
        (lambda: ag.primitive(lambda x: x * ag.Value(2), np.exp), "returned a Value"),
    ],
)
def test_a_malformed_primitive_is_explained(make, message):
    with pytest.raises(TypeError, match=message):
        ag.grad(make())(1.0)


def test_foreign_code_cannot_change_the_graph():
    buffer = np.zeros(2)

    def doubled(g, out, x):
        g *= 2
        return g

    double = ag.primitive(lambda x: np.multiply(x, 2, out=buffer), doubled)
    x = ag.Value([1.0, 2.0])
    a, b = double(x), double(10 * x)
    np.sum(a + b).backward()
    assert (a.tolist(), a.grad.tolist(), x.grad.tolist()) == ([2, 4], [1, 1], [22, 22])
    with pytest.raises(ValueError, match="read-only"):
        ag.primitive(lambda x: np.negative(x, out=x), doubled)(x)
    assert x.tolist() == [1, 2]


def test_a_rule_that_updates_a_value_does_not_disturb_the_next_rule():
    def by_x(g, out, x, y):
        y *= g
        return y

    product = ag.primitive(np.multiply, by_x, lambda g, out, x, y: g * out / y)
    x, y = ag.Value([2.0]), ag.Value([3.0])
    gradients = ag.grad(lambda x, y: 5 * np.sum(product(x, y)), (0, 1))(x, y)
    assert [g.tolist() for g in gradients] == [[15], [10]]
