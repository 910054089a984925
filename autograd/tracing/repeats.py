"""Finding where a sequence repeats itself, as the steps of a loop do. It takes time n log n."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

LONGEST_PERIOD = 50_000
_BASE, _MIXER = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9)


class Repeat(NamedTuple):
    start: int
    period: int
    times: int

    @property
    def end(self) -> int:
        return self.start + self.period * self.times


def repeats_in(tokens: Sequence[int], least: int = 3) -> list[Repeat]:
    """The longest runs that do not overlap, in order, each of at least three iterations.

    What repeats within an iteration is found by a call on that alone.

    >>> from autograd.tracing.repeats import repeats_in
    >>> repeats_in([9, 1, 2, 2, 2, 1, 2, 2, 2, 1, 2, 2, 2, 9])
    [Repeat(start=1, period=4, times=3)]
    """
    is_free, chosen = np.ones(len(tokens), bool), []
    runs = runs_in(np.asarray(tokens, np.uint64)) if len(tokens) >= least else []
    for start, end, period in sorted(runs, key=lambda run: (run[0] - run[1], run[2])):
        free = np.flatnonzero(is_free[start:end]) + start  # longer runs can only cover its ends
        if len(free) >= least * period and free[-1] - free[0] == len(free) - 1:
            chosen.append(Repeat(int(free[0]), period, len(free) // period))
            is_free[chosen[-1].start : chosen[-1].end] = False
    return sorted(chosen)


def runs_in(tokens: np.ndarray) -> list[tuple[int, int, int]]:
    """The start, the end and the shortest period of each stretch of three periods or more."""
    runs: list[tuple[int, int, int]] = []
    latest = np.full(len(tokens), -1)  # for each place, the run with the longest period so far
    for period, first, last in _equal_blocks(tokens):
        start, end, known = first * period, (last + 1) * period, latest[first * period]
        if known >= 0 and period % runs[known][2] == 0 and runs[known][1] >= end:
            continue
        low, high = max(start - period, 0), min(end + period, len(tokens))
        differs = low + np.flatnonzero(tokens[low : high - period] != tokens[low + period : high])
        before, after = differs[differs < start], differs[differs >= start]
        start = int(before[-1]) + 1 if len(before) else low
        end = int(after[0]) + period if len(after) else high
        if end - start >= 3 * period:
            latest[start:end] = len(runs)
            runs.append((start, end, period))
    return runs


def _equal_blocks(tokens: np.ndarray) -> list[list[int]]:
    """Periods, each with the first and last of some blocks of that length that hash alike.

    Three iterations cover two blocks that start at multiples of the period, and those are equal.
    """
    powers = np.cumprod(np.full(len(tokens), _BASE))
    mixed = (tokens + np.uint64(1)) * _MIXER
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum((mixed ^ mixed >> 29) * powers)])
    periods = np.arange(1, min(len(tokens) // 3, LONGEST_PERIOD) + 1)
    pairs = len(tokens) // periods - 1
    period = np.repeat(periods, pairs)
    block = np.arange(len(period)) - np.repeat(np.cumsum(pairs) - pairs, pairs)
    a, b, c = (sums[(block + k) * period] for k in range(3))
    is_equal = (b - a) * powers[period - 1] == c - b
    goes_on = is_equal[:-1] & is_equal[1:] & (block[1:] > 0)
    starts, ends = is_equal & np.append(True, ~goes_on), is_equal & np.append(~goes_on, True)
    return np.column_stack([period[starts], block[starts], block[ends] + 1]).tolist()
