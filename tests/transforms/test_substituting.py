from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import autograd as ag


def test_substitutes_hold_inside_the_block_and_in_this_thread_alone():
    a, b = ag.Value([1.0]), ag.Value([2.0])
    with ag.substituting((a, b), (b, a)), ThreadPoolExecutor(1) as pool:
        inside = 10 * a + b
        assert (a.item(), pool.submit(a.item).result()) == (2, 1)
    inside.backward()
    assert (inside.item(), a.grad, b.grad, a.item()) == (21, 1, 10, 1)


def test_blocks_nest():
    a, b = ag.Value(1.0), ag.Value(2.0)
    with ag.substituting(a, 3.0), ag.substituting(b, 2 * a):
        assert (a * b).item() == 18


def test_a_compiled_function_that_captures_the_value_follows_in_and_out():
    w = ag.Value([1.0, 2.0])
    total = ag.no_grad()(ag.jit(lambda: np.sum(w)))
    for _ in range(2):
        with ag.substituting(w, np.ones(2)):
            assert total() == 2
        assert total() == 3


def test_writing_to_data_inside_changes_neither_tree():
    w, other = ag.Value([1.0]), np.zeros(1)
    with ag.substituting(w, other):
        w.data[0] = 5
        w.data += 1
        w += 1
        assert w.item() == 7
        w.data = [9]
        assert w.item() == 9
    assert (w.item(), other[0]) == (1, 0)


@pytest.mark.parametrize(
    ("values", "substitutes", "cause"),
    [
        ({"a": ag.Value(1.0)}, {"b": 1.0}, "do not have the structure"),
        (np.ones(2), np.ones(2), "Only a Value"),
        (ag.Value([1.0]), np.ones(2), r"shape \(2,\)"),
        (ag.Value([1.0]), np.ones(1, np.float32), "float32"),
    ],
)
def test_trees_that_do_not_match_are_refused(values, substitutes, cause):
    with pytest.raises((TypeError, ValueError), match=cause), ag.substituting(values, substitutes):
        pass


def each_row(function):
    return lambda x: ag.vmap(function)(x[None])[0]


@pytest.mark.parametrize("wrap", [lambda f: f, ag.jit, ag.checkpoint, each_row])
def test_an_earlier_view_reads_and_writes_the_substitute(wrap):
    w = ag.Value([1.0, 2.0])

    def function(x):
        reversed_w = w[::-1]
        with ag.substituting(w, x):
            reversed_w[0] = 7
            return np.sum(reversed_w * reversed_w) + w[1]

    value, gradient = ag.value_and_grad(wrap(function))(np.array([10.0, 20.0]))
    assert (value.item(), gradient.tolist()) == (156, [20, 0])
    assert w.data.tolist() == [1, 2]


@pytest.mark.parametrize("wrap", [ag.jit, lambda f: ag.jit(ag.vmap(f, in_axes=(None, 0)))])
def test_an_argument_that_is_also_captured_has_one_substitute(wrap):
    w, other = ag.Value([1.0]), ag.Value([5.0])

    def function(v, x):
        with ag.substituting(v, np.reshape(x, 1)):
            return np.sum(v + w)

    compiled = wrap(function)
    assert [compiled(v, np.array([3.0])).item() for v in (other, w, other, w)] == [4, 6, 4, 6]


def test_a_primitive_may_not_close_over_a_value_that_has_a_substitute():
    w = ag.Value(2.0)
    scaled = ag.primitive(lambda x: x * w.data, lambda g, out, x: g * w.data)
    with pytest.raises(TypeError, match="closes over"), ag.substituting(w, 3.0):
        scaled(1.0)
