"""Finite differences over a ladder of steps, with an estimate of their own error."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from autograd.util.precision import wide

EPSILON = np.finfo(np.float64).eps
RATIO = 3.7  # of one step to the next. Powers of two would fall in with rounding, and hide it.
WINDOW = 4  # neighbouring steps that make one estimate
FIRST_STEP = 2.0**-6  # relative to the number that is moved


def moved(point: Sequence[Any], direction: Sequence[Any], step: float) -> list[Any]:
    """The arrays of `point`, a step further along `direction`, where None is zero."""
    return [
        x if v is None else np.asarray(_widened(x) + step * _widened(v))
        for x, v in zip(point, direction)
    ]


def _widened(x: Any) -> np.ndarray:
    return np.asarray(x, wide(np.asarray(x).dtype))


def extrapolated(coarse: np.ndarray, fine: np.ndarray, shrinkage: float) -> np.ndarray:
    """Richardson's limit of two estimates, whose leading errors are in the ratio `shrinkage`."""
    return fine + (fine - coarse) / (shrinkage - 1)


class Estimates(NamedTuple):
    """A row for each window of steps, the longest first, and a column for each number read."""

    step: np.ndarray  # the shortest of the window
    slope: np.ndarray
    error: np.ndarray  # bounds that of `slope`; infinite where the function is not finite
    central: np.ndarray  # the plain central difference
    secant: np.ndarray  # the steeper of the two one-sided slopes
    jump: np.ndarray  # half of the difference between those, in the limit


class Ladder:
    """Samples of a function of one number on both sides of 0.

    `sample(step)` gives the changes in the numbers read, and the sizes of those numbers. `length`
    is the size of the input that is moved, and `reach` the largest size worth trying for it.
    """

    def __init__(
        self, sample: Callable[[float], tuple[Any, Any]], length: float, reach: float
    ) -> None:
        self.sample, self.length, self.reach = sample, length, reach
        self.first = FIRST_STEP * (length or reach)
        shortest = max(4 * EPSILON * length if length else 1e-20 * reach, 1e-300)
        self.top, self.bottom = self._rung(reach / 2) + 1, self._rung(shortest)
        self.rungs: dict[int, Any] = {}

    def _rung(self, step: float) -> int:
        return math.floor((math.log(self.first) - math.log(step)) / math.log(RATIO))

    def widening(self) -> Iterator[Estimates]:
        """Estimates from more and more steps: first the likely ones, then shorter and longer."""
        high, low, stride = 0, WINDOW, 2
        yield self.estimates(high, low)
        while high > self.top or low < self.bottom:
            stride += stride // 2
            high, low = max(high - stride, self.top), min(low + stride, self.bottom)
            yield self.estimates(high, low)

    def estimates(self, high: int, low: int) -> Estimates:
        rungs = range(high, max(low, high + WINDOW - 1) + 1)
        steps = np.exp(math.log(self.first) - math.log(RATIO) * np.array(rungs))
        for rung, step in zip(rungs, steps):
            if rung not in self.rungs:
                (ahead, size), (behind, other) = self.sample(step), self.sample(-step)
                self.rungs[rung] = ahead, behind, np.maximum(size, other)
        ahead, behind, size = np.array([self.rungs[rung] for rung in rungs]).swapaxes(0, 1)
        h = steps[:, None]

        central = (ahead - behind) / (2 * h)
        slopes = _limits(central, 2, 4)
        jump = _limits((ahead + behind) / (2 * h), 1, 3, 5)
        last = slice(WINDOW - 1, None)
        slope, h = slopes[1:], h[last]
        # The input is rounded as well as the result.
        rounding = (EPSILON * size[last] + EPSILON * self.length * np.abs(slope)) / h
        error = np.abs(slope - slopes[:-1]) + np.abs(jump) + rounding
        is_finite = np.isfinite(error)
        # Whatever roughness shorter steps have met is in the longer ones too, even if by luck it
        # does not show there.
        roughness = np.maximum.accumulate(np.where(is_finite, error * h, 0)[::-1])[::-1]
        secant = np.maximum(np.abs(ahead), np.abs(behind))[last] / h
        error = np.where(is_finite, np.maximum(error, roughness / h), np.inf)
        return Estimates(h, slope, error, central[last], secant, jump)


def _limits(rows: np.ndarray, *powers: int) -> np.ndarray:
    """Remove the errors that go as these powers of the step. Each costs a row."""
    for power in powers:
        rows = extrapolated(rows[:-1], rows[1:], RATIO**power)
    return rows
