"""What `backward` leaves on the graph, and when the graph is freed."""

import copy
import gc
import itertools
import pickle
import sys
import tracemalloc

import numpy as np
import pytest

import autograd as ag
from autograd.core.node import Node
from autograd.util.arrays import SMALL


@pytest.fixture
def no_collector():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


def nodes_alive():
    return sum(type(thing) is Node for thing in gc.get_objects())


@pytest.mark.parametrize("n", [2, 2 * SMALL])
def test_every_node_has_its_gradient(n):
    x = ag.Value(np.full(n, 3.0))
    a = x * 2
    b = a + x
    flat = np.floor(b)
    loss = np.sum(b * b + flat)
    assert a.grad is None
    loss.backward()
    assert loss.grad == 1
    for node, expected in [(flat, 1), (b, 18), (a, 18), (x, 54)]:
        np.testing.assert_array_equal(node.grad, np.full(n, float(expected)), strict=True)


def test_leaves_accumulate_and_inner_nodes_show_the_latest_pass():
    x = ag.Value([1.0, 2.0])
    a = x * 3
    np.sum(a).backward()
    first = x.grad
    np.sum(a * 10).backward()
    assert (x.grad.tolist(), a.grad.tolist(), first.tolist()) == ([33, 33], [10, 10], [3, 3])
    x.grad = None
    a.backward([1, 2])
    assert x.grad.tolist() == [3, 6]


def test_a_gradient_can_be_edited_and_then_accumulates():
    x = ag.Value([1.0, 2.0])
    np.sum(x).backward()
    x.grad *= 5
    x.grad[0] = 0
    np.sum(x).backward()
    assert x.grad.tolist() == [1, 6]


@pytest.mark.parametrize("n", [2, 2 * SMALL])
def test_no_two_gradients_share_memory(n):
    x, y, seed = ag.Value(np.ones(n)), ag.Value(np.ones(n)), np.ones((1, n))
    total = x + y
    same = total.copy()
    row = same.reshape(1, n)
    row.backward(seed)
    arrays = [seed, x.data, *[v.grad for v in (x, y, total, same, row)]]
    arrays += ag.grad(lambda x, y: np.sum((x + y) * 2), (0, 1))(np.ones(n), np.ones(n))
    arrays += ag.vjp(lambda x, y: x + y, seed, seed)[1](seed)
    assert all(array.flags.writeable for array in arrays)
    assert not any(np.shares_memory(a, b) for a, b in itertools.combinations(arrays, 2))


def test_the_graph_can_be_walked_again():
    x = ag.Value(np.linspace(1, 2, 2 * SMALL))
    y = np.exp(x)
    y[::2] = y[1::2] * x[::2]
    loss = np.sum(y * y)
    loss.backward()
    once = x.grad.copy()
    loss.backward()
    np.testing.assert_array_equal(x.grad, 2 * once)


def test_shared_subexpressions_are_visited_once():
    x = y = ag.Value(1.0)
    for _ in range(200):
        y = y + y
    y.backward()
    assert x.grad == 2.0**200


@ag.eager()  # it counts the nodes
def test_a_chain_of_200_000_operations_differentiates_and_is_freed(no_collector):
    def chain(x):
        for _ in range(100_000):
            x = x * 1.00001 + 1e-3
        return x

    x = ag.Value(1.0)
    before = nodes_alive()
    y = chain(x)
    y.backward()
    assert x.grad == pytest.approx(1.00001**100_000)
    assert nodes_alive() == before + 200_000
    del y
    assert nodes_alive() == before
    assert ag.grad(chain)(1.0) == x.grad
    assert nodes_alive() == before


def test_views_masks_and_higher_orders_do_not_recurse():
    def f(x):
        root = view = np.exp(x)
        for _ in range(2 * sys.getrecursionlimit()):
            view = view[::-1]
        view[0] = 0
        root[1] *= 2
        return view[1]

    assert ag.grad(lambda x: ag.grad(f)(x)[1])(np.zeros(2)).tolist() == [0, 2]


def test_no_feature_makes_a_cycle(no_collector):
    pair = ag.primitive(lambda x: (x, 2 * x), lambda g, out, x: g[0] + 2 * g[1])
    opaque = ag.primitive(np.sin, lambda g, out, x: g * np.cos(np.asarray(x)))

    def f(x):
        with ag.scope("block"):
            y = ag.array([*pair(opaque(x))])
        row = y[0]
        row += y.data[1]
        return np.sum(np.where(y > 0, y, 0))

    before = nodes_alive()
    f(ag.Value(np.ones(2 * SMALL))).backward()
    ag.grad(f)(ag.Value(np.ones(2 * SMALL)))
    assert nodes_alive() == before


@ag.eager()  # it measures the sweep
def test_grad_frees_as_it_goes():
    held = []

    def note(g, out, x):
        held.append(tracemalloc.get_traced_memory()[0])
        return g

    probe = ag.primitive(np.copy, note)

    def f(x):
        x = probe(x)
        for _ in range(50):
            x = np.sin(x)
        return np.sum(probe(x))

    x = np.ones(10_000)
    tracemalloc.start()
    try:
        ag.grad(f)(x)
    finally:
        tracemalloc.stop()
    assert held[0] > 50 * x.nbytes
    assert held[1] < 10 * x.nbytes


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda v: pickle.loads(pickle.dumps(v))])
def test_a_deep_copy_is_a_leaf_with_the_same_numbers_name_and_gradient(clone):
    w = ag.Value(np.ones(2, np.float32), name="w")
    np.sum(w).backward()
    twin = clone(w)
    np.sum(twin).backward()
    assert (twin.name, twin.dtype, twin.tolist()) == ("w", np.float32, [1, 1])
    assert (twin.grad.tolist(), w.grad.tolist()) == ([2, 2], [1, 1])
