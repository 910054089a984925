"""The fast path does a function's writes, and steps aside when an array has a second name."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import autograd as ag
import nn

pytestmark = pytest.mark.filterwarnings("ignore:ag.jit runs")


def update(a, b):
    a += 1
    a *= b
    return a.sum() + b.sum()


def numbers(x):
    return x.data if isinstance(x, ag.Value) else x


def warmed(first, second):
    compiled = ag.jit(update)
    for _ in range(2):
        compiled(first(np.ones(4)), second(np.ones(4)))
    return compiled


@pytest.mark.parametrize("kind", [np.array, nn.Buffer])
def test_a_write_reaches_the_caller_by_the_fast_path(kind, monkeypatch):
    compiled, a, b = warmed(kind, kind), kind(np.arange(4.0)), kind(np.full(4, 2.0))
    monkeypatch.setattr(compiled, "_look_up", None)
    assert [compiled(a, b), compiled(a, b)] == [28, 56]
    assert_array_equal(numbers(a), [6, 10, 14, 18])


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        (np.array, np.array, lambda x: (x, x)),
        (np.array, np.array, lambda x: (x, x[:])),
        (nn.Buffer, nn.Buffer, lambda x: (x, x)),
        (nn.Buffer, nn.Buffer, lambda x: (x, x[:])),
        (nn.Buffer, np.array, lambda x: (x, x.data)),
        (nn.Buffer, np.array, lambda x: (x, x.data[:])),
        (np.array, nn.Buffer, lambda x: (x.data, x)),
    ],
)
@pytest.mark.parametrize("is_warm", [False, True])
def test_a_write_is_seen_through_a_second_name(first, second, names, is_warm):
    compiled = warmed(first, second) if is_warm else ag.jit(update)
    x = (nn.Buffer if nn.Buffer in (first, second) else np.array)(np.ones(4))
    assert compiled(*names(x)) == 32
    assert_array_equal(numbers(x), [4, 4, 4, 4])


def test_a_captured_array_may_become_the_written_argument():
    captured = np.ones(4)
    compiled = ag.jit(lambda a: update(a, captured))
    assert [compiled(np.ones(4)), compiled(np.ones(4)), compiled(captured)] == [12, 12, 32]
    assert_array_equal(captured, [4, 4, 4, 4])


def test_a_write_to_a_read_only_array_raises():
    compiled, a = warmed(np.array, np.array), np.ones(4)
    a.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        compiled(a, np.ones(4))
