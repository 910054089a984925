"""Which stretches of a graph to roll: their steps repeat, and their slots move by equal strides."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from autograd.compiler.roll.table import Table
from autograd.compiler.roll.writer import LARGE
from autograd.engine.traits import Family
from autograd.tracing.graph import Step
from autograd.tracing.repeats import Repeat

FEWEST = 6  # iterations
FUSED_STEPS = 2000  # so many elementwise steps compile in a fraction of a second
FUSED_SIZE = 1 << 14  # from so many elements, a step compiles in about the time that NumPy runs it
Run = tuple[int, int, int]  # the start, the end and the period


def _pays(steps: int, period: int, least: int) -> bool:
    return steps >= max(FEWEST * period, least)


def innermost(runs: list[Run], length: int, least: int) -> tuple[list[Run], list[Run]]:
    """The long runs that hold no other, in order, and those that are left for later."""
    is_free, chosen, later = np.ones(length, bool), [], []
    long = [run for run in runs if _pays(run[1] - run[0], run[2], least)]
    for start, end, period in sorted(long, key=lambda run: run[2]):
        free = np.flatnonzero(is_free[start:end]) + start
        if _pays(len(free), period, least) and free[-1] - free[0] == len(free) - 1:
            chosen.append((int(free[0]), int(free[-1]) + 1, period))
            is_free[free] = False
        else:
            later.append((start, end, period))
    return sorted(chosen), later


def stretches(table: Table, start: int, end: int, period: int, least: int) -> list[Repeat]:
    """The parts of a run that are wired alike. The wiring may repeat less often than the steps."""
    best: list[Repeat] = []
    if _fuses(table.graph.steps[start : start + period], end - start):
        return best
    for size in range(period, 5 * period, period):
        if not _pays(end - start, size, least) or 2 * _covered(best) > end - start:
            break
        cut = start + _narrowest(table, start + (end - start) // size // 2 * size, size)
        parts = _regular(table, Repeat(cut, size, (end - cut) // size))
        found = [part for part in parts if _pays(part.end - part.start, size, least)]
        best = max(best, found, key=_covered)
    return best


def _fuses(steps: list[Step], length: int) -> bool:
    """Whether all iterations become one pass over large arrays, if they are left unrolled."""
    if any(step.op.family is not Family.ELEMENTWISE for step in steps):
        return False
    size = sum(math.prod(step.spec.shape) for step in steps) // len(steps)
    return size > (LARGE if length <= FUSED_STEPS else FUSED_SIZE)


def _covered(repeats: list[Repeat]) -> int:
    return sum(repeat.end - repeat.start for repeat in repeats)


def _narrowest(table: Table, start: int, period: int) -> int:
    """How far into this iteration to cut, so that the least is carried to the next."""
    row, following = table.rows(Repeat(start, period, 2))
    users = np.repeat(np.arange(period), np.diff(table.offsets[start : start + period + 1]))
    reach: dict[int, int] = {}
    moves = (row >= 0) & (following - row == period)
    for user, source in zip(users[moves].tolist(), (row[moves] - table.first - start).tolist()):
        reach[source % period] = max(reach.get(source % period, 0), min(user - source, period))
    changes = [0] * (2 * period + 1)
    for source, distance in reach.items():
        spec = table.specs[table.first + start + source]
        weight = (
            1 << 62 if type(spec) is list else 16 + math.prod(spec.shape)
        )  # no tuple is carried
        changes[source + 1] += weight
        changes[source + 1 + distance] -= weight
    live = list(itertools.accumulate(changes))
    return min(range(period), key=lambda cut: live[cut] + live[cut + period])


def _regular(table: Table, repeat: Repeat) -> Iterator[Repeat]:
    start, period, times = repeat
    rows = table.rows(repeat)
    slots = rows[:, rows[0] >= 0] - table.first
    strides = slots[1:] - slots[:-1]
    breaks = (np.flatnonzero((strides[1:] != strides[:-1]).any(axis=1)) + 1).tolist()
    free = 0
    for low, high in zip([0, *breaks], [*breaks, times - 1]):
        low = max(low, free)
        if high - low < FEWEST - 2:
            continue
        if low > free:  # the iteration before fits too, if only its carry comes from elsewhere
            edge = start + (low - 1) * period
            is_carry = (strides[low] == period) & (slots[low] >= edge) & (slots[low - 1] < edge)
            is_carry &= slots[low] < edge + period
            low -= bool((is_carry | (strides[low - 1] == strides[low])).all())
        free = high + 1
        yield Repeat(start + low * period, period, free - low)


def shared_operands(table: Table, repeats: list[Repeat]) -> list[np.ndarray]:
    """For each repeat, which operands are the same throughout all those with its steps.

    Only those are written into a body, so that the inner loops of a nest come out equal.
    """
    keys = [table.tokens[r.start : r.start + r.period].tobytes() for r in repeats]
    firsts: dict[bytes, np.ndarray] = {}
    shared: dict[bytes, np.ndarray] = {}
    for key, repeat in zip(keys, repeats):
        rows = table.rows(repeat)
        shared[key] = shared.get(key, True) & (rows == firsts.setdefault(key, rows[0])).all(axis=0)
    return [shared[key] for key in keys]
