import numpy as np
import pytest
from hypothesis import strategies as st

import autograd as ag
from autograd.testing.strategies import REAL, Form, shapes
from tests.ops.entries import Entry, checks_of
from tests.ops.indexing.test_primitives import by_arguments, writes


def at(ufunc):
    def call(x, new, index):
        x = x + 0 * np.sum(new)  # a copy, and a Value if either is
        ufunc.at(x, index, new)
        return x

    return call


def reduceat(ufunc):
    return lambda x, indices, axis: ufunc.reduceat(x, indices, axis)


@st.composite
def segments(draw):
    shape = draw(shapes(1).filter(all))
    axis = draw(st.integers(-len(shape), len(shape) - 1))
    starts = draw(st.lists(st.integers(0, shape[axis] - 1), max_size=4))
    return Form([shape], {"indices": starts, "axis": axis})


EXTREMES = np.maximum, np.minimum
ENTRIES = [
    *[Entry((f, "at"), REAL, REAL, call=at(f), forms=writes()) for f in EXTREMES],
    *[
        Entry((f, "reduceat"), REAL, call=reduceat(f), forms=segments())
        for f in (np.add, *EXTREMES)
    ],
    by_arguments(at(np.maximum), "maximum.at-by-arguments", REAL, REAL),
]

test_entry = checks_of(ENTRIES)


def test_ties_share_the_gradient():
    x, new = ag.Value([2.0, 0.0]), ag.Value([2.0, 2.0, 1.0, 5.0])
    at(np.maximum)(x, new, [0, 0, 0, 1]).sum().backward()
    np.testing.assert_allclose(x.grad, [1 / 3, 0])
    np.testing.assert_allclose(new.grad, [1 / 3, 1 / 3, 0, 1])


@pytest.mark.parametrize("transform", [lambda f: f, ag.jit])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_largest_message_to_each_node(transform, dtype):
    def total(messages, receivers):
        largest = np.full(5000, -np.inf, dtype, like=messages)
        np.maximum.at(largest, receivers[:2], np.sqrt(messages[:2]))
        np.maximum.at(largest, receivers[2:], np.sqrt(messages[2:]))
        np.add.at(largest, receivers, 1.0)
        return largest[:2].sum()

    gradient = transform(ag.grad(total))
    messages = np.array([0.0, 0.01, 0.04, 0.09])  # the loser's slope is infinite
    np.testing.assert_allclose(gradient(messages, np.array([0, 0, 1, 1])), [0, 5, 0, 5 / 3], 1e-6)
    np.testing.assert_allclose(gradient(messages, np.array([1, 0, 1, 0])), [0, 0, 2.5, 5 / 3], 1e-6)


def test_a_leaf_raised_to_a_constant_stays_a_leaf():
    w = ag.Value([-1.0, 2.0])
    np.maximum.at(w, [0, 1], 0.5)
    np.sum(w * w).backward()
    np.testing.assert_array_equal(w.grad, [1, 4])


@pytest.mark.parametrize("ufunc", [np.add, *EXTREMES])
def test_compiled_segments_follow_their_starts(ufunc):
    compiled, x = ag.jit(lambda x, starts: ufunc.reduceat(x, starts)), np.sin(np.arange(6.0))
    for starts in np.array([[0, 2, 4], [0, 1, 5], [0, 3, 3], [4, 0, 2]]):
        np.testing.assert_allclose(compiled(x, starts), ufunc.reduceat(x, starts), 1e-14)
    for starts in np.array([[0, 2, 6], [-1, 2, 4]]):
        with pytest.raises(IndexError, match="outside"):
            compiled(x, starts)
