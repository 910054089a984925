"""Blocks on small arrays, where every way to cut and to group is quick to try."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

import autograd as ag
from autograd.compiler.runtime import sharing
from autograd.compiler.runtime.tables import Plan
from autograd.compiler.schedule import blocking
from tests.compiler.inspection import programs, stages
from tests.random_programs import MixedProgram, Program, assert_trees_close

SIZES = (1, 2, 3, 4, 9, 16, 24, 33, 70, 130, 256)
EAGER_TO_CUT = {"WORTH_SPLITTING": 50, "WORTH_LEADING": 4, "BLOCK_BYTES": 2048, "LARGE_BYTES": 4096}


def blocks_in_checked_program(seed):
    program = (Program, MixedProgram)[seed % 2](seed, SIZES)
    compiled = ag.jit(program.with_gradient)
    assert_trees_close(compiled(*program.inputs), program.with_gradient(*program.inputs), 1e-9)
    return sum(stage.blocks - 1 for each in programs(compiled) for stage in stages(each))


def test_random_programs_in_small_blocks(monkeypatch, each_width):
    for name, value in EAGER_TO_CUT.items():
        monkeypatch.setattr(blocking, name, value)
    assert sum(map(blocks_in_checked_program, range(12))) > 0


def test_a_short_program_gives_the_same_bits_in_every_phase_of_its_trials():
    x = np.random.default_rng(0).normal(size=(500, 24))
    compiled = ag.jit(lambda x: np.tanh(x @ x[:24]).T @ x)
    first = compiled(x)
    assert 0 < max(stage.work for stage in stages(*programs(compiled))) < 250_000
    assert all(np.array_equal(compiled(x), first) for _ in range(100))


@pytest.mark.parametrize("alone, shared, shares", [(2, 1, True), (1, 2, False), (1.05, 1, False)])
def test_threads_are_kept_only_for_a_clear_gain(monkeypatch, alone, shared, shares):
    times = itertools.accumulate([0, 9, alone, 9, shared])
    monkeypatch.setattr(sharing, "time", SimpleNamespace(perf_counter=lambda: next(times)))
    trials = sharing.Trials(plan := np.zeros(len(Plan), np.int64))
    ways = [(trials(), bool(plan[Plan.SHARES]))[1] for _ in range(5)]
    assert ways == [False, False, True, True, shares]
