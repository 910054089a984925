"""When a graph is replayed through NumPy in place of being compiled, and how."""

import gc
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import autograd as ag
from autograd.compiler import estimates, program
from autograd.compiler.program import Program
from autograd.compiler.replay import replaying
from autograd.ops.indexing.primitives import accumulate, assign
from autograd.tracing.trace import record
from tests.compiler.inspection import programs


def graph_of(function, *args):
    return record(function, args)[0].graph


def substitution(x):
    """No two iterations have the same shapes."""
    x = x.copy()
    for i in range(1, len(x)):
        x[i] -= x[:i] @ np.sin(x[:i]) / len(x)
    return np.sum(x * x)


def scattered(x):
    x = x.copy()
    for i in range(1, 20):
        x[i * i : i * i + i] = np.sin(x[:i])
    return x


@pytest.fixture
def copies(monkeypatch):
    """For each write that runs, whether it copied its array."""
    found = []
    for op in (assign, accumulate):

        def forward(*args, write=op.forward, **kwargs):
            found.append(not kwargs.get("in_place"))
            return write(*args, **kwargs)

        monkeypatch.setattr(op, "forward", forward)
    return found


def test_a_small_graph_compiles_at_once():
    compiled = ag.jit(ag.grad(substitution))
    compiled(np.ones(4))
    assert programs(compiled)[0].llvm


def test_a_long_graph_is_replayed():
    compiled, x = ag.jit(ag.grad(substitution)), np.linspace(0, 1, 300)
    for scale in (1, 2, 3):
        assert_allclose(compiled(scale * x), ag.grad(substitution)(scale * x))
    assert compiled.stats[:3] == (1, 2, 0)
    assert not programs(compiled)[0].llvm


def test_it_compiles_once_the_calls_have_paid(monkeypatch):
    monkeypatch.setattr(estimates, "WAIT", 0)
    monkeypatch.setattr(program, "compiling_cost", lambda graph: 5 * len(graph.steps))
    compiled, x = ag.jit(ag.grad(substitution)), np.linspace(0, 1, 5)
    is_native = []
    for _ in range(10):
        assert_allclose(compiled(x), ag.grad(substitution)(x))
        is_native.append(bool(programs(compiled)[0].llvm))
    assert is_native == sorted(is_native)
    assert not is_native[3] and is_native[-1]


def test_what_is_paid_for_compiles_at_once(monkeypatch):
    monkeypatch.setattr(estimates, "WAIT", 0)
    graph = graph_of(np.sin, np.ones(3))
    assert not Program(graph).llvm
    assert Program(graph, is_paid=True).llvm


def test_small_writes_to_a_large_array_stay_with_numpy():
    x = np.ones(1_000_000)
    replayed = Program(graph_of(scattered, x), is_paid=True)
    assert_array_equal(replayed(x)[0], scattered(x))
    assert not replayed.llvm


def test_the_body_of_a_loop_counts_once():
    def summed(xs):
        return ag.scan(lambda total, x: (np.sin(total) + x, None), 0.0, xs)[0]

    short, long = (graph_of(summed, np.ones(n)) for n in (10, 1000))
    assert estimates.compiling_cost(short) == estimates.compiling_cost(long)
    assert estimates.work_of(long).replayed > 20 * estimates.work_of(short).replayed


def test_an_element_loop_copies_its_array_a_few_times_in_all(copies):
    x = np.linspace(0, 1, 100)
    run = replaying(graph_of(ag.grad(substitution), x))
    copies.clear()
    run(x)
    assert len(copies) > 400
    assert sum(copies) < 60  # while the parts that the backward pass reads exceed half the array


def test_a_loop_writes_into_its_carry(copies):
    def marked(carry, i):
        carry[i] = 1.0
        return carry, None

    start = np.zeros(50)
    with ag.eager():
        result = ag.scan(marked, start, np.arange(50))[0]
    assert result.all() and not start.any()
    assert sum(copies[-50:]) == 1


def keeps_a_view(x):
    y = x * 2
    old = y.reshape(2, -1).T
    kept = old.copy()
    y[0] = 7.0
    return kept, y


def keeps_a_version(x):
    y = x * 2
    y[0] = 1.0
    z = y.copy()
    z[1] = 2.0
    return y, z, z


def shifts(x):
    y = x * 2
    y[1:] = y[:-1]
    y[:] += y[::-1]
    return (y,)


def writes_to_a_copy_of_its_input(x):
    y = x.copy()
    y[0] = 5.0
    return y, x


def adds_to_a_constant(x):
    return (ag.grad(lambda x: x[0] * x[1])(x),)


@pytest.mark.parametrize(
    "function",
    [keeps_a_view, keeps_a_version, shifts, writes_to_a_copy_of_its_input, adds_to_a_constant],
)
def test_writes_reach_nothing_else(function):
    x = np.arange(1.0, 9.0)
    run = replaying(graph_of(function, x))
    results = [*run(x), *run(x)]
    for ours, expected in zip(results, 2 * function(np.arange(1.0, 9.0)), strict=True):
        assert_array_equal(ours, expected)
    assert_array_equal(x, np.arange(1.0, 9.0))
    for at, y in enumerate(results):
        assert not any(np.shares_memory(y, other) for other in [x, *results[:at]])


def test_a_replay_checks_branches(monkeypatch):
    monkeypatch.setattr(estimates, "WAIT", 0)
    compiled = ag.jit(lambda x: x * 2 if x.sum() > 0 else x * 3)
    assert [compiled(np.full(1, x))[0] for x in (1.0, -1.0, 2.0)] == [2, -3, 4]


def test_state_that_only_a_users_rule_reads_is_followed():
    scale = [2.0]
    same = ag.primitive(lambda x: x + 0, lambda g, out, x: g * scale[0])
    compiled = ag.jit(ag.grad(lambda x: np.sum(np.sin(same(x)))))
    assert compiled(np.zeros(1)) == 2
    scale[0] = 3.0
    assert compiled(np.zeros(1)) == 3


@pytest.mark.parametrize("collects", [True, False])
def test_a_trace_that_raises_leaves_the_collector_and_the_profiler_as_they_were(collects):
    hook = sys.getprofile()
    (gc.enable if collects else gc.disable)()
    try:
        with pytest.raises(IndexError):
            ag.jit(lambda x: ag.grad(substitution)(x)[9])(np.ones(3))
        assert (gc.isenabled(), sys.getprofile()) == (collects, hook)
    finally:
        gc.enable()
