"""`jvp`, `jacobian` and the second derivatives."""

import itertools
import tracemalloc

import numpy as np
import pytest
from scipy.sparse.linalg import LinearOperator, cg, eigsh

import autograd as ag
from autograd.transforms import jacobian as jacobians
from tests.transforms.helpers import MODES, assert_same, counted, normal, opaque_sine

X = np.array([0.3, -0.8, 0.5])
A = normal(4, 3)
each_mode = pytest.mark.parametrize("mode", MODES)
eager_and_compiled = pytest.mark.parametrize("prepare", [lambda f: f, ag.jit], ids=["eager", "jit"])


def bowl(x):
    return np.sum(np.exp(A @ x))


def bowl_hessian(x):
    return A.T * np.exp(A @ x) @ A


@each_mode
def test_a_jacobian_is_nested_as_the_result_and_then_the_arguments(mode):
    def f(p, unused, s, *, power):
        return {"a": p["w"] ** power * s, "b": (np.sum(p["w"]) + p["c"], None)}

    p = {"w": X, "c": 1.0}
    J = ag.jacobian(f, (0, -1), mode)(p, "text", 2.0, power=2)
    assert_same(J["a"], ({"w": np.diag(4 * X), "c": np.zeros(3)}, X**2))
    assert_same(J["b"][0], ({"w": np.ones(3), "c": 1.0}, 0.0))
    assert J["b"][1] is None
    assert_same(ag.jacobian(f, 2, mode)(p, "text", 2.0, power=2)["a"], X**2)


def test_second_derivatives_of_nested_arguments():
    def f(p, s):
        return np.sum(p["w"] ** 3) * s**2

    p = {"w": X}
    (by_p, by_s), cross = ag.hessian(f, (0, 1))(p, 2.0), 12 * X**2
    assert_same(by_p["w"], ({"w": np.diag(24 * X)}, cross))
    assert_same(by_s, ({"w": cross}, 2 * np.sum(X**3)))
    assert_same(ag.hessian(f, 1)(p, 2.0), 2 * np.sum(X**3))
    assert_same(ag.hessian_diagonal(f, (0, 1))(p, 2.0), ({"w": 24 * X}, 2 * np.sum(X**3)))
    assert_same(ag.hvp(f)(p, {"w": [1, 2, 3]}, s=2.0), {"w": 24 * X * [1, 2, 3]})
    assert_same(ag.hessian_operator(f, p, 2.0) @ np.eye(3), np.diag(24 * X))


def test_jvp_of_nested_arguments_and_results():
    out, tangent = ag.jvp(lambda p, s: [p["w"] * s, {"s": s}], ({"w": X}, 2), ({"w": X}, 1))
    assert_same((out, tangent), ([2 * X, {"s": 2.0}], [3 * X, {"s": 1.0}]))
    assert type(tangent) is list and list(tangent[1]) == ["s"]


def test_constant_and_integer_results_have_zero_derivatives():
    def f(x):
        return np.ones(2), np.argmax(x), x > 0

    assert_same(ag.jvp(f, (X,), (X,))[1], (np.zeros(2), 0.0, np.zeros(3)))
    for mode in MODES:
        zeros = np.zeros((2, 3)), np.zeros(3), np.zeros((3, 3))
        assert_same(ag.jacobian(f, mode=mode)(X), zeros)
    assert_same(ag.hessian(np.sum)(X), np.zeros((3, 3)))
    assert_same(ag.hessian_operator(np.sum, X) @ X, np.zeros(3))


DERIVED = {
    "jvp": lambda f: lambda x: ag.jvp(f, (x,), (x,))[1],
    "forward": lambda f: ag.jacobian(f, mode="forward"),
    "reverse": lambda f: ag.jacobian(f, mode="reverse"),
    "hessian": ag.hessian,
    "hvp": lambda f: lambda x: ag.hvp(f)(x, x),
    "diagonal": ag.hessian_diagonal,
    "operator": lambda f: lambda x: ag.hessian_operator(f, x) @ np.ones(np.size(x), "f4"),
}


@pytest.mark.parametrize("name", DERIVED)
def test_input_as_users_bring_it(name):
    derived = DERIVED[name](lambda x: np.sum(np.sin(x) * x[::-1]))
    expected = derived(np.array([1.0, 2.0, 3.0]))
    for x in ([1, 2, 3], np.arange(1, 4), np.array([3.0, 0, 2, 0, 1])[::-2]):
        assert_same(derived(x), expected)
    assert_same(derived(np.float32([1, 2, 3])), expected.astype(np.float32), 1e-5)
    assert np.shape(derived(np.zeros(0))) == (0,) * np.ndim(expected)


@each_mode
def test_results_share_no_memory(mode):
    x, v = X.copy(), X.copy()

    def f(x, y):
        z = x + y
        return z, z, x

    arrays = ag.leaves([x, v, ag.jacobian(f, (0, 1), mode)(x, x), ag.jvp(f, (x, x), (v, v))])
    assert all(array.flags.writeable for array in arrays)
    assert not any(np.shares_memory(a, b) for a, b in itertools.combinations(arrays, 2))


@pytest.mark.parametrize("entries", [1, 6, 11, 12, 13, 24, 36, 41])
def test_any_size_of_block_gives_the_same(monkeypatch, entries):
    monkeypatch.setattr(jacobians, "BLOCK_ENTRIES", entries)
    B, x = normal(7, 6), normal(2, 3)
    for mode in MODES:
        J = ag.jacobian(lambda x: np.sin(B @ x.ravel()), mode=mode)(x)
        assert_same(J, (np.cos(B @ x.ravel())[:, None] * B).reshape(7, 2, 3))
    assert_same(ag.hessian(bowl)(X), bowl_hessian(X))
    assert_same(ag.hessian_diagonal(bowl)(X), np.diag(bowl_hessian(X)))


def test_blocks_compile_and_are_differentiated(monkeypatch):
    monkeypatch.setattr(jacobians, "BLOCK_ENTRIES", 8)
    assert_same(ag.jit(ag.hessian(bowl))(X), bowl_hessian(X))
    trace = ag.grad(lambda x: np.sum(ag.hessian_diagonal(bowl)(x)))
    assert_same(trace(X), (np.sum(A**2, axis=1) * np.exp(A @ X)) @ A)


@ag.eager()  # it would measure the compiler
def peak_bytes(function, *args):
    tracemalloc.start()
    try:
        function(*args)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("wrap", [lambda f: f, ag.checkpoint], ids=["plain", "checkpoint"])
def test_blocks_bound_the_memory(monkeypatch, wrap):
    monkeypatch.setattr(jacobians, "BLOCK_ENTRIES", 1 << 15)
    wide = wrap(lambda x: np.sum(np.sin(x[:, None] * x), axis=1))
    assert peak_bytes(ag.jacobian(wide), normal(128)) < 128**3 * 8 / 4


def test_the_diagonal_never_holds_the_matrix(monkeypatch):
    monkeypatch.setattr(jacobians, "BLOCK_ENTRIES", 1 << 14)
    diagonal = ag.hessian_diagonal(lambda x: np.sum(np.sin(x)) ** 2)
    assert peak_bytes(diagonal, normal(1000)) < 1000**2 * 8 / 4


@pytest.mark.parametrize(("rows", "columns"), [(50, 2), (2, 50)])
def test_auto_sends_the_fewer_seeds_and_all_at_once(rows, columns):
    shapes = []
    spy = ag.primitive(
        lambda x: shapes.append(np.shape(x)) or x, lambda g, out, x: spy(g), elementwise=True
    )
    B, C = normal(rows, 7), normal(7, columns)
    f, calls = counted(lambda x: B @ spy(C @ x))
    assert_same(ag.jacobian(f)(normal(columns)), B @ C)
    assert [shape for shape in shapes if shape != (7,)] == [(2, 7)]
    assert len(calls) == 1


@eager_and_compiled
def test_auto_goes_in_reverse_where_a_rule_refuses_values(prepare):
    J = prepare(ag.jacobian(lambda x: opaque_sine(A @ x)))(X)
    assert_same(J, np.cos(A @ X)[:, None] * A)


@pytest.mark.parametrize("wrap", [ag.checkpoint, ag.jit, ag.vmap])
def test_such_a_rule_may_be_inside_another_transform(wrap):
    f = wrap(opaque_sine)
    assert_same(ag.jacobian(lambda x: f(A @ x))(X), np.cos(A @ X)[:, None] * A)


@pytest.mark.parametrize("name", [name for name in DERIVED if name != "reverse"])
def test_a_rule_that_refuses_values_is_named(name):
    with pytest.raises(ag.NotDifferentiableError, match="opaque_sine"):
        DERIVED[name](lambda x: np.sum(opaque_sine(x)))(X)


@each_mode
def test_a_rule_that_branches_on_its_cotangent(mode):
    def rule(g, out, x):
        return g * np.cos(x) if np.any(g) else np.zeros(x.shape)

    sine = ag.primitive(np.sin, rule)
    J = ag.jacobian(lambda x: np.concatenate([x, sine(x)]), mode=mode)(X)
    assert_same(J, np.vstack([np.eye(3), np.diag(np.cos(X))]))
    # Equal cotangents of these two results would cancel.
    J = ag.jacobian(lambda x: sine(x) * [[1], [-1]], mode=mode)(X)
    assert_same(J, np.stack([np.diag(np.cos(X)), -np.diag(np.cos(X))]))


def test_forward_mode_needs_only_the_cotangent_to_be_a_value():
    sine = ag.primitive(np.sin, lambda g, out, x: g * np.cos(np.asarray(x)))
    assert_same(ag.jvp(sine, (X,), (X,))[1], np.cos(X) * X)


@each_mode
def test_a_primitive_with_several_results(mode):
    polar = ag.primitive(
        lambda r, a: (r * np.cos(a), r * np.sin(a), np.argmax(a)),
        vjp=lambda g, out, r, a: (
            (g[0] * out[0] + g[1] * out[1]) / r,
            g[1] * out[0] - g[0] * out[1],
        ),
    )
    J = ag.jacobian(lambda r, a: polar(r, a)[:2], (0, 1), mode)(2.0, X)
    cos, sin = np.cos(X), np.sin(X)
    assert_same(J, ((cos, np.diag(-2 * sin)), (sin, np.diag(2 * cos))))
    assert_same(ag.hessian(lambda a: np.sum(polar(2.0, a)[1]))(X), np.diag(-2 * sin))


def test_the_operator_serves_scipy_and_evaluates_the_function_once():
    f, calls = counted(bowl)
    x, H = X.copy(), bowl_hessian(X)
    operator = ag.hessian_operator(f, x)
    x[:] = 0
    assert isinstance(operator, LinearOperator)
    assert_same(cg(operator, X, rtol=1e-12)[0], np.linalg.solve(H, X), 1e-9)
    assert_same(eigsh(operator, 1, v0=X)[0], np.linalg.eigvalsh(H)[-1:], 1e-9)
    assert_same((operator.T @ X, operator @ A.T, operator @ [1, 0, 0]), (H @ X, H @ A.T, H[0]))
    assert len(calls) == 1


def test_the_operator_takes_live_values_as_constants():
    w = ag.Value(2.0)
    operator = ag.hessian_operator(lambda x: w * bowl(x), ag.Value(X))
    assert_same(operator @ X, 2 * bowl_hessian(X) @ X)
    # The transform borrows the tag that the operator's tape once had.
    assert_same(ag.grad(lambda x: x @ (operator @ X))(X), 2 * bowl_hessian(X) @ X)


@each_mode
def test_a_pullback_can_be_transformed(mode):
    pullback = ag.vjp(lambda x: np.sin(A @ x), X)[1]
    J = np.cos(A @ X)[:, None] * A
    assert_same(ag.vmap(pullback)(np.eye(4)), (J,))
    assert_same(ag.jacobian(pullback, mode=mode)(np.ones(4)), (J.T,))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ag.jvp(np.sin, (X,), (X[:2],)), ValueError, r"tangent\[0\] has shape \(2,\)"),
        (lambda: ag.jvp(np.add, (X, X), (X, 1.0)), ValueError, r"tangent\[1\] has shape \(\)"),
        (lambda: ag.jvp(np.add, (X, X), (X,)), ValueError, "tangent.*structure"),
        (lambda: ag.jvp(lambda p: p["w"], ({"w": X},), ({"v": X},)), ValueError, "tangent.*'w'"),
        (lambda: ag.jvp(np.sin, (X,), ({"w": X},)), TypeError, r"tangent\[0\] is not an array"),
        (lambda: ag.jvp(np.sin, (X,), (X * 1j,)), TypeError, r"tangent\[0\] is complex"),
        (lambda: ag.jvp(np.sin, X, (X,)), TypeError, "primals must be a tuple"),
        (lambda: ag.jvp(np.sin, (X,), X), TypeError, "tangents must be a tuple"),
        (lambda: ag.hvp(bowl)(X, X[:2]), ValueError, r"vector v has shape \(2,\), not \(3,\)"),
        (lambda: ag.hessian(np.sin)(X), ValueError, r"hessian needs.*scalar.*\(3,\)"),
        (lambda: ag.hvp(np.sin)(X, X), ValueError, "hvp needs.*scalar"),
        (lambda: ag.hessian_diagonal(np.sin)(X), ValueError, "hessian_diagonal needs.*scalar"),
        (lambda: ag.hessian_operator(np.sin, X), ValueError, "hessian_operator needs.*scalar"),
        (lambda: ag.hessian_operator(bowl, X) @ (X * 1j), TypeError, "is complex"),
        (lambda: ag.hessian(lambda x: (x[0], x[1]))(X), TypeError, "hessian.*scalar.*shapes..$"),
        (lambda: ag.jacobian(np.sin, 1)(X), TypeError, "argnums=1 is out of range"),
        (lambda: ag.hessian(bowl, (0, -2))(X), TypeError, r"argnums=\(0, -2\) is out of range"),
        (lambda: ag.hessian_diagonal(bowl, 1)(X), TypeError, "argnums=1 is out of range"),
        (lambda: ag.jacobian(np.sin, (0, 0))(X), ValueError, "argnums.*twice"),
        (lambda: ag.jacobian(np.sin, "forward")(X), TypeError, "argnums.*'forward'"),
        (lambda: ag.jacobian(np.sin, mode="fwd"), ValueError, "mode must be.*'fwd'"),
        (lambda: ag.jacobian(np.sin)(np.ones(20_000)), ValueError, "hvp.*hessian_operator"),
        *[
            (lambda t=transform: t(X), TypeError, "Expected a function")
            for transform in (ag.jacobian, ag.hessian, ag.hvp, ag.vmap, ag.checkpoint)
        ],
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_huge_hessian_is_refused_before_the_function_runs():
    f, calls = counted(np.sum)
    with pytest.raises(ValueError, match=r"20,000 × 20,000.*ag\.hvp or ag\.hessian_operator"):
        ag.hessian(f)(np.ones(20_000))
    assert not calls
