"""Copies, conversions and caught errors do not let a gradient or a write leave the graph."""

import copy
import dataclasses
import math
import pickle
import random

import numpy as np
import pytest

import autograd as ag
import nn

pytestmark = pytest.mark.filterwarnings("ignore:ag.jit runs .* eagerly, since it catches")
X = np.array([3.0, 4.0])
wrappers = pytest.mark.parametrize(
    "gradient",
    [
        ag.grad,
        lambda f: ag.jit(ag.grad(f)),
        lambda f: ag.grad(ag.jit(f)),
        lambda f: ag.grad(ag.checkpoint(f)),
        lambda f: ag.jacobian(f, mode="forward"),
        lambda f: lambda x: ag.vmap(ag.grad(f))(x[None])[0],
    ],
)
Pair = dataclasses.make_dataclass("Pair", ["a", "b"])


@wrappers
@pytest.mark.parametrize(
    "clone",
    [
        copy.copy,
        copy.deepcopy,
        lambda x: copy.deepcopy({"x": [x[::-1]]})["x"][0][::-1],
        lambda x: copy.deepcopy(2 * x) / 2,
        lambda x: ag.array(dataclasses.astuple(Pair(*x))),
    ],
)
def test_a_copy_stays_connected(clone, gradient):
    assert gradient(lambda x: np.sum(clone(x) ** 2 + x))(X).tolist() == [7, 9]


def test_a_deep_copy_is_an_array_of_its_own():
    def f(x):
        y = copy.deepcopy(x)
        y[0] = 0
        return np.sum(x * y)

    assert ag.grad(f)(X).tolist() == [0, 8]


@pytest.mark.parametrize("wrap", [lambda f: f, ag.jit, ag.checkpoint])
def test_the_copy_of_a_users_leaf_is_a_new_leaf_and_that_of_a_result_is_not(wrap):
    f = wrap(lambda x: np.sum(copy.deepcopy(x) * x))
    w = ag.Value(X)
    f(w).backward()
    assert w.grad.tolist() == [3, 4]
    w.grad = None
    f(w * 1).backward()
    assert w.grad.tolist() == [6, 8]


def test_a_model_is_copied_with_its_gradient_only_while_it_is_differentiated():
    model = nn.Linear(2, 1, seed=0)
    with ag.no_grad():
        twin = copy.deepcopy(model)
        gradient = ag.grad(lambda model: np.sum(copy.deepcopy(model)(X)))(model)
    assert copy.deepcopy(ag.stop_gradient(model)).weight.is_constant
    np.sum(twin(X)).backward()
    assert model.weight.grad is None
    assert twin.weight.grad.tolist() == gradient.weight.tolist() == [[3], [4]]


def test_a_variable_is_not_pickled():
    with pytest.raises(ag.ConversionError, match="Pickling"):
        ag.grad(lambda x: pickle.loads(pickle.dumps(x)) * x)(1.0)


def test_a_converted_constant_is_the_same_array():
    def f(x):
        w = np.zeros_like(x)
        plain = np.asarray(w)
        plain[0] = 1
        w[1] = 5
        assert plain.tolist() == [1, 5]
        np.array(w)[:] = 9
        return np.sum(w * x)

    assert ag.grad(f)(X).tolist() == ag.jit(ag.grad(f))(X).tolist() == [1, 5]
    leaf = ag.Value(X)
    with ag.no_grad():
        np.asarray(leaf)[0] = 7
    assert leaf.tolist() == [7, 4]


def test_a_conversion_that_cannot_follow_a_write_raises():
    def through_a_view(x):
        np.asarray(np.zeros_like(x)[:1])[0] = 1

    def written_later(x):
        w = np.zeros_like(x)
        plain = np.asarray(w)
        w[0] = x[0]
        return np.sum(plain * x)

    def traced(index):
        np.asarray(index)[0] = 1

    with pytest.raises(ValueError, match="read-only"):
        ag.grad(through_a_view)(X)
    with pytest.raises(ag.ConversionError, match=r"np\.asarray"):
        ag.grad(written_later)(X)
    with pytest.raises(ValueError, match="read-only"):
        ag.jit(traced)(np.zeros(2, int))


@pytest.mark.filterwarnings("ignore:you are shuffling")
@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])
def test_numpys_shuffle_permutes_elements_and_refuses_rows(make):
    vector, expected = ag.Value(np.arange(6.0)), np.arange(6.0)
    make(0).shuffle(vector)
    make(0).shuffle(expected)
    assert vector.tolist() == expected.tolist()
    matrix = ag.Value(np.arange(12.0).reshape(6, 2))
    with pytest.raises(ag.UnsupportedError, match="permutation"):
        make(0).shuffle(matrix)
    assert matrix.data.ravel().tolist() == list(range(12))


def test_pythons_own_swap_gives_what_it_gives_on_an_array():
    array = np.arange(12.0).reshape(6, 2)
    value = ag.Value(array)
    for x in array, value:
        random.Random(0).shuffle(x)
    assert value.tolist() == array.tolist()


def or_else(function, fallback):
    def guarded(x):
        try:
            return function(x)
        except Exception:
            return fallback(x)

    return guarded


def into_plain(x):
    out = np.zeros(1)
    out[0] = x[0]
    return out[0]


REFUSED = [lambda x: np.sum(np.asarray(x) ** 2), lambda x: np.sort_complex(x)[0].real, into_plain]


@wrappers
@pytest.mark.parametrize("function", REFUSED)
@pytest.mark.parametrize("fallback", [lambda x: 1e10, lambda x: 1e10 + np.sum(x)])
def test_a_caught_refusal_is_raised_again(function, fallback, gradient):
    with pytest.raises((ag.ConversionError, ag.UnsupportedError)):
        gradient(or_else(function, fallback))(X)


def test_a_refusal_that_passes_through_an_inner_transform_is_raised_again():
    inner = or_else(ag.grad(lambda x: float(x) ** 2), lambda x: 0.0)
    with pytest.raises(ag.ConversionError):
        ag.grad(inner)(3.0)


@wrappers
def test_another_way_to_the_same_result_stands(gradient):
    exp = or_else(math.exp, np.exp)
    np.testing.assert_allclose(gradient(lambda x: exp(x[0]) + x[1])(X), [math.exp(3), 1])


@pytest.mark.parametrize("function", REFUSED)
def test_jit_and_vmap_give_what_a_function_that_catches_gives(function):
    guarded = or_else(function, lambda x: 1e10)
    assert ag.jit(guarded)(X) == function(X)
    assert ag.vmap(guarded)(np.stack([X, 2 * X])).tolist() == [function(X), function(2 * X)]
