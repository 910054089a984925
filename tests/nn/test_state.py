"""Frozen parameters, buffers and noise are the same in each way to train."""

import copy
import gc
import pickle
import threading
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import autograd as ag
import nn
from nn._tree import roles
from nn.mode import evaluating

X = np.random.default_rng(0).normal(size=(12, 3))
T = X[:, ::-1] ** 2


class Network(nn.Module):
    def __init__(self):
        self.frozen = ag.stop_gradient(nn.Linear(3, 3, seed=1))
        self.first, self.last = nn.Linear(3, 3, seed=2), nn.Linear(3, 3, False, seed=3)
        self.last.weight = self.first.weight
        self.norm, self.unused = nn.BatchNorm(3), ag.Value([1.0])
        self.state = {"calls": nn.Buffer(0), "centre": nn.Buffer([0, 0, 0])}

    def __call__(self, x):
        z = np.tanh(self.norm(self.first(self.frozen(x))))
        if nn.is_training():
            self.state["calls"] += 1
            self.state["centre"][...] = 0.5 * self.state["centre"] + 0.5 * z.mean(0)
        return self.last(nn.Dropout(0.25)(z - self.state["centre"]))


ROLES = ["frozen"] * 2 + ["trainable"] * 4 + ["buffer"] * 2 + ["trainable"] + ["buffer"] * 2


def loss(model):
    return nn.squared_error(model(X), T) + nn.WeightDecay(0.01)(model)


def vector(model):
    with ag.no_grad():
        return ag.flatten(model)[0]


def by_backward(model, optimizer, steps=4):
    step = optimizer.stepper(model)
    for _ in range(steps):
        loss(model).backward()
        step()
    return model


def updater(optimizer):
    return lambda model, state: optimizer.update(model, ag.grad(loss)(model), state)


def by_update(model, optimizer, wrap=ag.jit):
    update, state = wrap(updater(optimizer)), optimizer.start(model)
    for _ in range(4):
        model, state = update(model, state)
    return model


@pytest.mark.parametrize(
    "optimizer", [nn.SGD(0.1, 0.5, max_norm=0.5), nn.AdamW(0.05, 0.5, epsilon=1e-3)]
)
@pytest.mark.parametrize(
    "loop",
    [by_update, ag.no_grad()(by_update), lambda *given: by_update(*given, wrap=lambda f: f)],
    ids=["compiled", "under no_grad", "eager"],
)
def test_the_loops_give_the_same_model(optimizer, loop):
    expected, model = Network(), Network()
    with nn.training(expected, seed=5):
        by_backward(expected, optimizer)
    with nn.training(model, seed=5):
        model = loop(model, optimizer)
    assert_allclose(vector(model), vector(expected), atol=1e-12)
    assert_array_equal(vector(model.frozen), vector(Network().frozen))
    assert roles(model) == roles(expected) == ROLES
    assert model.last.weight is model.first.weight and model.state["calls"] == 4


def test_a_compiled_loop_traces_once_keeps_no_graph_and_hands_over_to_backward():
    model, optimizer = Network(), nn.Adam(0.05, epsilon=1e-3)
    update, state = ag.jit(updater(optimizer)), optimizer.start(model)
    with nn.training(model, seed=0):
        for _ in range(4):
            model, state = update(model, state)
        assert update.stats[:3] == (1, 3, 0)
        assert not any(isinstance(leaf, ag.Value) for leaf in ag.leaves(state))
        assert [x.is_leaf for x in ag.leaves(model)] == [r == "trainable" for r in ROLES]
        assert type(model.norm.mean) is nn.Buffer
        by_backward(model, optimizer)
    expected = Network()
    with nn.training(expected, seed=0):
        by_backward(by_backward(expected, optimizer), optimizer)
    assert_allclose(vector(model), vector(expected), atol=1e-12)


def test_an_eager_update_lets_go_of_the_old_model():
    model, optimizer = nn.Linear(3, 3), nn.Adam()
    model, state = updater(optimizer)(model, optimizer.start(model))
    assert all(getattr(leaf, "is_constant", True) for leaf in ag.leaves(state))
    old = weakref.ref(model.weight)
    model, state = updater(optimizer)(model, state)
    gc.collect()
    assert old() is None and model.weight.is_leaf


def test_under_no_grad_update_gives_plain_arrays():
    with ag.no_grad():
        model = by_update(Network(), nn.SGD())
    assert not any(isinstance(leaf, ag.Value) for leaf in ag.leaves(model))


@pytest.mark.parametrize(
    "remake",
    [
        copy.copy,
        copy.deepcopy,
        lambda m: pickle.loads(pickle.dumps(m)),
        lambda m: ag.tree_map(lambda x: 2 * x, m),
        lambda m: copy.deepcopy(ag.tree_map(lambda x: x.data, m)),
        ag.jit(lambda m: m),
        lambda m: pickle.loads(pickle.dumps(ag.no_grad()(ag.jit(lambda m: m))(m))),
    ],
)
def test_roles_are_kept(remake):
    model = remake(Network())
    assert roles(model) == ROLES and roles({"z": 1.0, "a": [model]}) == [*ROLES, "trainable"]
    assert len(model.parameters()) == len(model.named_parameters()) == 7


@pytest.mark.parametrize("block", [ag.no_grad, evaluating])
def test_new_values_unfreeze_parameters_but_not_buffers(block):
    with block():
        model = ag.tree_map(lambda p: ag.Value(p.data), Network())
        assert roles(model) == ["trainable"] * 2 + ROLES[2:]
    assert model.norm.mean.is_constant


def test_a_model_matches_its_frozen_copy_and_its_gradient():
    model = Network()
    for other in ag.stop_gradient(model), ag.grad(loss)(model):
        assert_allclose(
            vector(ag.tree_map(np.subtract, model, other)), vector(model) - vector(other)
        )


@pytest.mark.parametrize(
    "wrap", [ag.grad, lambda f: ag.jit(ag.grad(f)), lambda f: ag.grad(ag.jit(f))]
)
def test_only_trainable_leaves_have_a_gradient_and_writes_reach_the_caller(wrap):
    model = Network()
    with nn.training(model):
        gradient = wrap(loss)(model)
    moved = [bool(np.any(g != 0)) for g in ag.leaves(gradient)]
    assert not any(np.compress([role != "trainable" for role in ROLES], moved)) and moved[2]
    assert model.state["calls"] == 1 and np.all(model.norm.variance != 1)


@pytest.mark.parametrize("make", [nn.Buffer, np.array])
@pytest.mark.parametrize("wrap", [ag.grad, lambda f: ag.jit(ag.grad(f)), ag.hessian])
def test_an_assignment_that_would_be_lost_raises(make, wrap):
    class Centre(nn.Linear):
        def __call__(self, x):
            self.mean = self.mean + 1
            return np.sum(super().__call__(x))

    model = Centre(3, 1)
    model.mean = make([0.0])
    with pytest.raises(ag.TraceError, match="would be lost"):
        wrap(lambda m: m(X))(model)
    model(X)
    assert model.mean == 1 and len(model.parameters()) == 2


@pytest.mark.parametrize("view", [np.transpose, lambda w: w[::-1], lambda w: w.reshape(3, 3)])
def test_a_tie_by_a_view_raises(view):
    model = Network()
    model.last.weight = view(model.first.weight)
    for begin in nn.Adam().start, ag.no_grad()(nn.SGD().start), nn.Adam().stepper:
        with pytest.raises(ValueError, match=r"last\.weight is a view"):
            begin(model)


def test_a_parameter_that_is_computed_from_another_is_its_own_in_each_loop():
    def make():
        model = Network()
        model.last.weight = 0.5 * model.first.weight.T
        return model

    optimizer = nn.SGD(0.1)
    assert_allclose(vector(by_update(make(), optimizer)), vector(by_backward(make(), optimizer)))


@pytest.mark.parametrize("numbers", [np.ones(3), [1, 1, 1], np.ones(6, int)[::2], (1.0, 1.0, 1.0)])
def test_a_leaf_that_is_set_to_plain_numbers_keeps_its_role(numbers):
    model = Network()
    model.frozen.bias = model.first.bias = model.norm.mean = numbers
    assert roles(model) == ROLES and model.first.bias.is_leaf and model.first.bias.name == "bias"
    assert model.frozen.bias.tolist() == model.norm.mean.tolist() == [1, 1, 1]
    model.first.bias = None
    assert len(model.parameters()) == 6


def test_an_array_in_the_place_of_a_listed_parameter_is_one():
    model = nn.Module()
    model.weights = [ag.Value([1.0]), ag.Value([2.0])]
    model.weights[1] = np.array([3.0])
    assert ag.grad(lambda m: np.sum(m.weights[0] * m.weights[1]))(model).weights[1] == 1
    with pytest.raises(TypeError, match="plain arrays"):
        nn.SGD().stepper(model)


def test_a_stepper_follows_parameters_that_are_replaced():
    model = ag.stop_gradient(nn.Linear(1, 1))
    step = nn.SGD(1).stepper(model)
    model.weight, model.bias = ag.Value([[5.0]]), ag.Value([0.0])
    for start in 0, 7:
        model.bias = [start]
        model([2.0]).backward()
        step()
        assert model.bias.item() == start - 1
    assert model.weight.item() == 1
    model.bias = [0, 0]
    with pytest.raises(ValueError, match="new stepper"):
        step()


@pytest.mark.parametrize("is_inside", [False, True])
def test_compiled_code_follows_the_flag_and_gets_new_noise(is_inside):
    layer = nn.Dropout()

    def noisy(function, x):
        with nn.training(layer):
            return function(x)

    compiled = ag.jit((lambda x: noisy(layer, x)) if is_inside else layer)
    first, second, _ = (noisy(compiled, X) for _ in range(3))
    assert not np.array_equal(first, second) and compiled.stats[:3] == (1, 2, 0)
    assert np.array_equal(compiled(X), X) != is_inside


def test_the_flag_is_the_threads_own_and_can_be_turned_off():
    seen = []
    with nn.training(nn.Dropout()):
        thread = threading.Thread(target=lambda: seen.append(nn.is_training()))
        thread.start()
        thread.join()
        with evaluating():
            seen.append(nn.is_training())
        seen.append(nn.is_training())
    assert seen == [False, False, True]
    with pytest.raises(TypeError, match="model comes first"), nn.training(0):
        pass


def test_pytorchs_names_get_a_hint_and_stay_free():
    model = nn.Linear(1, 1)
    for name in "eval", "train", "training":
        with pytest.raises(AttributeError, match=r"nn\.(is_)?training"):
            getattr(model, name)
        setattr(model, name, 1)
        assert getattr(model, name) == 1


@pytest.mark.parametrize("as_arrays", [False, True])
@ag.no_grad()
def test_a_compiled_function_notices_that_a_layer_was_frozen(as_arrays):
    gradient = ag.jit(ag.grad(lambda m: np.sum(m(X))))
    free, frozen = nn.Linear(3, 1), nn.Linear(3, 1)
    frozen.bias = FROZEN_BIAS
    if as_arrays:
        free, frozen = (ag.tree_map(lambda p: p.data, model) for model in (free, frozen))
    assert [gradient(model).bias[0] for model in (free, frozen) * 3] == [12, 0] * 3


FROZEN_BIAS = ag.stop_gradient(ag.Value([0.0]))


@pytest.mark.parametrize(
    ("outer", "inner"), [(lambda f: f, lambda f: f), (ag.jit, lambda f: f), (lambda f: f, ag.jit)]
)
def test_a_step_from_leaves_can_be_differentiated_by_a_setting(outer, inner):
    model, optimizer = nn.Linear(1, 1), nn.SGD(0.5)
    model.weight = [[4]]

    @inner
    def step(model, strength):
        gradient = ag.grad(nn.WeightDecay(strength))(model)
        return optimizer.update(model, gradient, optimizer.start(model))[0]

    assert step(model, np.float64(1)).weight.is_leaf
    assert outer(ag.grad(lambda s: step(model, s).weight.sum()))(np.float64(1)) == -2


def test_a_compiled_function_may_copy_and_then_draw():
    noisy = ag.jit(lambda x: copy.deepcopy([x])[0] + nn.generator().normal())
    assert noisy(np.zeros(1)) != noisy(np.zeros(1))


def _stepped(model):
    with ag.no_grad():
        return ag.tree_map(lambda w: w * 0.5, model)


def _with_frozen_head(model):
    model = copy.copy(model)
    model.layers = [model.layers[0], ag.stop_gradient(model.layers[1])]
    return model


@pytest.mark.parametrize("prepare", [lambda f: f, ag.jit])
@pytest.mark.parametrize("is_plain", [False, True])
@pytest.mark.parametrize("change", [lambda m: m, _stepped, lambda m: ag.tree_map(np.sin, m)])
def test_a_trace_freezes_only_what_the_user_froze(change, is_plain, prepare):
    model = _with_frozen_head(nn.Sequential(nn.Linear(3, 2), nn.Linear(2, 1)))

    def gradient(model, x):
        return ag.leaves(ag.grad(lambda m: np.sum(m(x) ** 2))(change(model)))

    with ag.no_grad():
        model = ag.tree_map(np.copy, model) if is_plain else model
        expected = [np.stack(column) for column in zip(*[gradient(model, x) for x in X])]
        found = prepare(ag.vmap(gradient, (None, 0)))(model, X)
    assert [bool(g.any()) for g in found] == [True, True, False, False]
    for ours, theirs in zip(found, expected):
        assert_allclose(ours, theirs, atol=1e-14)


def test_a_model_can_be_frozen_or_built_inside_vmap():
    def gradient(model, x):
        return ag.leaves(ag.grad(lambda m: np.sum(m(x)))(_with_frozen_head(model)))

    model = nn.Sequential(nn.Linear(3, 2), nn.Linear(2, 1))
    found = ag.vmap(gradient, (None, 0))(model, X)
    assert [bool(np.any(g != 0)) for g in found] == [True, True, False, False]
    built = ag.vmap(lambda x: nn.Linear(3, 2, seed=0)(x))(X)
    assert_allclose(built.data, nn.predict(nn.Linear(3, 2, seed=0), X))
