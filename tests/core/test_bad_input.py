"""Bad input gets an error that names the cause, and the Values involved still work."""

import types

import numpy as np
import pytest

import autograd as ag
from autograd.util.arrays import SMALL

ATTEMPTS = [
    ("x.backward()", ValueError, r"needs a scalar.*shape \(\d+, 3\).*cotangent"),
    ("x.backward([1, 2])", ValueError, r"cotangent has shape \(2,\)"),
    ("x.backward('a')", TypeError, "strings"),
    ("x + np.ones(5)", ValueError, r"shapes \(\d+,3\) \(5,\)"),
    ("x @ np.ones(5)", ValueError, r"matmul: shapes \(\d+, 3\) and \(5,\)"),
    ("x @ 2.0", ValueError, "matmul: shapes"),
    ("x += np.ones((2, 1, 3))", ValueError, "cannot be written into shape"),
    ("x[0] += np.ones(5)", ValueError, "shapes"),
    ("x[0] = np.ones(5)", ValueError, r"shape \(5,\) into shape \(3,\)"),
    ("x[[0, 1]] = x[:, :2]", ValueError, "shape mismatch"),
    ("x.reshape(7)", ValueError, "cannot reshape"),
    ("x.sum(axis=2)", ValueError, "axis 2 is out of bounds"),
    ("x.transpose(0, 0)", ValueError, "repeated axis"),
    ("np.concatenate([x, x[0]])", ValueError, "same number of dimensions"),
    ("ag.array([x[0], x[0, 0]])", ValueError, "same shape"),
    ("np.max(x[:0])", ValueError, "zero-size"),
    ("x[100000]", IndexError, "100000 is out of bounds"),
    ("x[[0, 100000]] = x[0]", IndexError, "100000 is out of bounds"),
    ("np.add.at(x, [0, 100000], 1)", IndexError, "100000 is out of bounds"),
    ("x[0, 0, 0] = 1", IndexError, "too many indices"),
    ("x[np.ones(7, bool)]", IndexError, "boolean index did not match"),
    ("x[0.5]", IndexError, "integers or booleans"),
    ("x[x]", IndexError, "integers or booleans"),
    ("x['a']", IndexError, "integers or booleans"),
    ("x + 'a'", TypeError, "strings"),
    ("x[0] = '1'", TypeError, "strings"),
    ("x *= 1j", TypeError, "complex128 cannot be written"),
    ("x * None", TypeError, "NoneType"),
    ("x * np.ma.ones(3)", TypeError, "Masked arrays"),
    ("x.data = np.ones(5)", ValueError, r"to shape \(5,\)"),
    ("x.grad = 'a'", TypeError, "strings"),
    ("bool(x)", ValueError, "ambiguous"),
    ("len(x[0, 0])", TypeError, "scalar Value has no len"),
    ("ag.Value(['1', '2'])", TypeError, "strings"),
    ("ag.Value([1, None])", TypeError, "Expected numbers"),
    ("ag.Value([[1], [1, 2]])", ValueError, "inhomogeneous"),
    ("ag.Value({'w': 1})", TypeError, "got dict"),
    ("ag.array(np.array(['a']))", TypeError, "strings"),
    ("ag.grad(x)", TypeError, "Expected a function"),
    ("ag.grad(np.exp)(x)", ValueError, r"returns a scalar.*shape \(\d+, 3\)"),
    ("ag.grad(lambda x: (x, x))(x)", TypeError, "has_aux=True"),
    ("ag.grad(lambda x: None)(x)", TypeError, "returned None"),
    ("ag.grad(lambda x: 'a')(x)", TypeError, "must return numbers"),
    ("ag.grad(np.sum, has_aux=True)(x)", TypeError, "must return a pair"),
    ("ag.grad(np.sum, 1)(x)", TypeError, "argnums=1 is out of range"),
    ("ag.grad(np.sum, (0, -1))(x)", ValueError, "twice"),
    ("ag.grad(np.sum)({'w': x, 'name': 'a'})", TypeError, "strings"),
    ("ag.grad(lambda x: 1 / 0)(x)", ZeroDivisionError, "division"),
    ("ag.vjp(np.exp, x)[1](1.0)", ValueError, r"cotangent has shape \(\)"),
    ("ag.vjp(lambda x: (x, x), x)[1](x)", ValueError, "structure"),
]


@pytest.mark.parametrize("rows", [2, SMALL])
@pytest.mark.parametrize(("attempt", "error", "cause"), ATTEMPTS, ids=[a[0] for a in ATTEMPTS])
def test_the_cause_is_named_and_nothing_is_lost(attempt, error, cause, rows):
    data = np.arange(3.0 * rows).reshape(rows, 3) / rows
    leaf = ag.Value(data)
    filled = np.zeros_like(leaf)
    filled[...] = leaf
    for x in (leaf, filled):
        with pytest.raises(error, match=cause):
            exec(attempt, {"x": x, "np": np, "ag": ag})
        assert x.grad is None
    np.sum(filled * leaf).backward()
    np.testing.assert_array_equal(leaf.grad, 2 * data)
    np.testing.assert_array_equal(filled.grad, data)
    assert ag.grad(np.square)(3.0) == 6


def test_a_backward_pass_that_fails_changes_no_gradient():
    w = ag.Value(1.0)
    broken = ag.primitive(np.exp, lambda g, out, x: 1 / 0)
    (2 * w).backward()
    with pytest.raises(ZeroDivisionError):
        (broken(w) + w).backward()
    assert w.grad == 2


@pytest.mark.parametrize(
    ("name", "remedy"),
    [("detach", "stop_gradient"), ("at", "Assign"), ("numpy", "data"), ("requires_grad", "Each")],
)
def test_the_habits_of_other_libraries_get_their_translation(name, remedy):
    with pytest.raises(AttributeError, match=remedy):
        getattr(ag.Value(1.0), name)


def test_an_object_that_holds_arrays_is_told_how_to_become_a_tree():
    with pytest.raises(TypeError, match="register_tree"):
        ag.grad(lambda p: p.w)(types.SimpleNamespace(w=1.0))
