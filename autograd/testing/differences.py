"""Finite differences: derivatives that owe nothing to any rule."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd.check.differences import extrapolated, moved
from autograd.util.precision import wide

STEP = 2.0**-15


def slope(
    function: Callable[..., Any], point: Sequence[Any], direction: Sequence[Any]
) -> np.ndarray:
    """The derivative of `function(*point)` along `direction`, in float64.

    It is a five-point central difference, whose error is of the order of `STEP` to the fourth.

    >>> round(float(slope(np.multiply, [2.0, 3.0], [1.0, 0.0])), 9)
    3.0
    """

    def at(step: float) -> np.ndarray:
        result = np.asarray(function(*moved(point, direction, step)))
        return result.astype(wide(result.dtype))

    coarse, fine = ((at(step) - at(-step)) / (2 * step) for step in (2 * STEP, STEP))
    return extrapolated(coarse, fine, 2**2)
