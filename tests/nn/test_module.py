"""A module is a tree whose leaves are its parameters."""

import copy
import functools
import gc
import pickle
import weakref
from collections import OrderedDict, namedtuple
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import autograd as ag
import nn
from nn._tree import MARKS

Pair = namedtuple("Pair", "left right")


class Bag(nn.Module):
    def __init__(self, **attributes):
        vars(self).update(attributes)


def same_structure(a, b):
    try:
        ag.tree_map(lambda x, y: x, a, b)
    except ValueError:
        return False
    return True


def assorted():
    a, b, c, d, e = (ag.Value(np.full(2, float(n))) for n in range(5))
    inner = Bag(own=e, tied=a, mask=np.eye(2))
    model = Bag(
        first=a,
        items=[1.5, (b, None), {"z": c, "a": "text"}],
        pair=Pair(OrderedDict(d=d), np.ones(2)),
        inner=inner,
        again=inner,
    )
    inner.parent = model
    return model, [a, b, c, d, e]


def test_parameters_are_the_values_each_once_in_order():
    model, values = assorted()
    assert list(map(id, model.parameters())) == list(map(id, values))
    assert list(map(id, ag.leaves(model))) == list(map(id, values))


def test_a_rebuilt_module_keeps_containers_constants_and_sharing():
    model, _ = assorted()
    new = ag.tree_map(lambda w: ag.Value(w.data + 10), model)
    assert new.first is new.inner.tied and new.again is new.inner and new.inner.parent is new
    assert new.items[0] == 1.5 and list(new.items[2]) == ["z", "a"]
    assert type(new.pair) is Pair and type(new.pair.left) is OrderedDict
    assert_array_equal(new.pair.left["d"].data, [13, 13])
    assert_array_equal(new.inner.mask, np.eye(2))
    assert_array_equal(model.first.data, [0, 0])
    assert vars(new).keys() - {MARKS} == vars(model).keys()


ONE_ARRAY = np.zeros(2)


@pytest.mark.parametrize(
    "leaf", [lambda w: w.data, lambda w: 0, lambda w: "text", lambda w: ONE_ARRAY, lambda w: print]
)
def test_any_leaves_give_the_same_structure(leaf):
    model, values = assorted()
    new = ag.tree_map(leaf, model)
    assert len(new.parameters()) == len(values)
    for other in new, copy.deepcopy(new), pickle.loads(pickle.dumps(new)):
        assert same_structure(model, other) and same_structure(other, model)


def test_a_gradient_can_be_taken_apart_and_edited():
    model = nn.MLP([2, 3, 1])
    with ag.no_grad():
        gradient = ag.grad(lambda m: np.sum(m(np.ones(2))))(model)
    assert type(gradient) is nn.MLP and type(gradient.layers[0].weight) is np.ndarray
    assert same_structure(model.layers[1], gradient.layers[1])
    gradient.layers[1].bias = np.array([7.0])
    assert_array_equal(ag.tree_map(lambda w, g: w.data - g, model, gradient).layers[1].bias, [-7])


def test_grad_and_backward_agree_and_sum_over_a_tied_parameter():
    w = ag.Value(3.0)
    model = Bag(a=w, inner=Bag(b=w))
    gradient = ag.grad(lambda m: m.a * m.inner.b)(model)
    (model.a * model.inner.b).backward()
    assert gradient.a is gradient.inner.b
    assert gradient.a.item() == w.grad == 6
    model.zero_grad()
    assert w.grad is None


def test_parameters_can_be_tied_after_rebuilding():
    model = ag.tree_map(lambda w: ag.Value(w.data), Bag(a=ag.Value(1.0), b=ag.Value(2.0)))
    model.b = model.a
    assert len(model.parameters()) == 1


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (1, 1.0),
        (1, True),
        (0.0, -0.0),
        (1.0, np.float64(1)),
        (np.tanh, np.sin),
        ([1], (1,)),
        ({"a": 1, "b": 1}, {"b": 1, "a": 1}),
        (np.zeros(2), np.ones(2)),
        (np.zeros(2), np.zeros((2, 1))),
        (np.zeros(2), np.zeros(2, int)),
        (SimpleNamespace(rate=1), SimpleNamespace(rate=2)),
    ],
)
def test_constants_that_could_behave_differently_differ(a, b):
    assert same_structure(Bag(x=a), Bag(x=a))
    assert not same_structure(Bag(x=a), Bag(x=b))


def test_equal_constants_are_the_same_structure():
    def make():
        return Bag(net=nn.MLP([2, 3, 1]), mask=np.eye(3)[::2], missing=float("nan"), name="a")

    assert same_structure(make(), make())


def test_a_constant_array_changed_in_place_changes_the_structure():
    model = Bag(w=ag.Value(1.0), mask=np.ones(2))
    before = ag.tree_map(lambda w: w, model)
    model.mask[0] = 0
    assert not same_structure(model, before)
    assert_array_equal(before.mask, [1, 1])


def test_jit_follows_the_parameters_and_the_constants_of_a_model():
    model = Bag(w=ag.Value([1.0, 2.0]), mask=np.ones(2), scale=1.0)
    total = ag.jit(lambda m: np.sum(m.w * m.mask) * m.scale)
    with ag.no_grad():
        assert total(model) == 3
        model.mask[0] = 0
        assert total(model) == 2
        model.scale = 5.0
        assert total(model) == 10
        model.w.data += 1
        assert total(model) == 15


def test_stored_methods_and_lambdas_use_the_new_parameters():
    class Chain(nn.Module):
        def __init__(self):
            w = self.w = ag.Value(2.0)
            self.steps = [self.scale, lambda x: self.w * x, lambda x: w * x, lambda x, w=w: w * x]

        def scale(self, x):
            return self.w * x

        def __call__(self, x):
            return functools.reduce(lambda x, step: step(x), self.steps, x)

    with ag.no_grad():
        gradient = ag.grad(lambda m: m(1.0))(Chain())
    assert gradient.w == 4 * 2.0**3
    assert same_structure(Chain(), gradient)


@pytest.mark.parametrize(
    "hide", [lambda w: SimpleNamespace(w=w), lambda w: functools.partial(np.multiply, w)]
)
def test_a_value_out_of_reach_is_refused(hide):
    with pytest.raises(TypeError, match="no gradient would reach it"):
        ag.grad(lambda m: m.w)(Bag(w=ag.Value(1.0), hidden=hide(ag.Value(2.0))))


def test_a_frozen_dataclass_can_be_a_module():
    @dataclass(frozen=True)
    class Scale(nn.Module):
        w: ag.Value
        power: int

    assert_allclose(ag.grad(lambda m: m.w**m.power)(Scale(ag.Value(2.0), 3)).w.data, 12)


def test_slots_are_refused():
    with pytest.raises(TypeError, match="__slots__"):

        class Slotted(nn.Module):
            __slots__ = ("w",)


def test_a_rebuilt_module_is_freed_by_reference_counting():
    gc.disable()
    try:
        weight = weakref.ref(ag.tree_map(lambda w: w * 2, nn.MLP([2, 2])).layers[0].weight)
        assert weight() is None
    finally:
        gc.enable()


def test_a_module_with_only_forward_is_told_what_to_call_it():
    class Torchlike(nn.Module):
        def forward(self, x):
            return x

    with pytest.raises(TypeError, match="rename its forward to __call__"):
        Torchlike()(1.0)
