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
        (ag.Value(1.0), (1.0, 2.0), "2 substitutes for 1"),
        (np.ones(2), np.ones(2), "Only a Value"),
        (ag.Value([1.0]), np.ones(2), r"shape \(2,\)"),
        (ag.Value([1.0]), np.ones(1, np.float32), "float32"),
    ],
)
def test_trees_that_do_not_match_are_refused(values, substitutes, cause):
    with pytest.raises((TypeError, ValueError), match=cause), ag.substituting(values, substitutes):
        pass
