"""Newton's method takes SciPy's solution to full precision, and shows whether it is a simple root.

A root is simple if the Jacobian stays clear of singular wherever rounding might have put the root.
The test is on the spectral radius of J⁻¹ΔJ, which no choice of units changes.
"""

import contextlib
import itertools
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from autograd.engine.traits import Family, MaskRule
from autograd.engine.types import Function
from autograd.scipy.optimize.jacobians import inverse_of, matrix_of
from autograd.tracing.graph import GuardFailed, Slot, Step, apply_step
from autograd.tracing.trace import record
from autograd.transforms.tape import Tape
from autograd.util.arrays import is_inexact

EPS = np.finfo(float).eps
ITERATIONS = 12
ULPS = 16  # the size of a simulated rounding error
MOST_DOUBT = 0.02  # the relative change of the Jacobian under such errors
MOST_DRIFT = 0.9  # and between SciPy's solution and ours


class Polished(NamedTuple):
    x: Any
    jacobian: Any
    error: float  # how far rounding may have moved x
    is_simple_root: bool


def polish(residual: Function, x: Any) -> Polished:
    """`residual` takes an array like `x`, and gives a flat one of the same size."""
    sizes: list[float] = []
    first = matrix = matrix_of(residual, x)
    while True:
        inverse = inverse_of(matrix)
        # With x tracked, a solve inside the function is polished too.
        step = inverse(Tape(residual, [x]).outputs[0]).reshape(x.shape)
        sizes.append(_size(step))
        if not np.isfinite(sizes[-1]):
            return Polished(x, matrix, np.nan, False)
        is_done = np.all(np.abs(step) <= EPS * np.abs(x)) or sizes[-1] <= EPS**2 * sizes[0]
        # One step may be longer than the last, as along a curved valley.
        is_stuck = len(sizes) > 2 and sizes[-1] >= sizes[-2]
        if is_done or is_stuck or len(sizes) > ITERATIONS:
            break
        x = x - step
        matrix = matrix_of(residual, x)

    exact, rounded = _with_rounding_errors(residual, x)
    noise = [inverse(np.nan_to_num(rounded(x, seed) - exact)).reshape(x.shape) for seed in range(3)]
    shift = max(noise, key=_size)
    nearby = matrix_of(lambda x: rounded(x, 3), x - step + shift)
    error = 8 * _size(shift) + EPS * sizes[0]
    is_simple_root = (
        sizes[-1] <= error + np.sqrt(EPS) * _size(x)
        and _radius(inverse, _entries_rounded(nearby) - matrix) < MOST_DOUBT
        and _radius(inverse, first - matrix) < MOST_DRIFT
    )
    return Polished(x, matrix, error, is_simple_root)


def _size(x: Any) -> float:
    return float(np.max(np.abs(x), initial=0))


def _scatter(shape: tuple[int, ...], seed: int) -> np.ndarray:
    """Numbers of either sign and of size 0.5 to 1, with no pattern, and the same on each call."""
    waves = np.sin((np.arange(np.prod(shape, dtype=int)) + 1.7 * seed + 1) ** 2).reshape(shape)
    return np.asarray(np.copysign(0.5, waves) + waves / 2)


def _rounded(y: Any, seed: int) -> Any:
    if type(y) is tuple:
        return tuple([_rounded(part, seed) for part in y])
    if not is_inexact(y):
        return y
    dtype = np.finfo(y.dtype).dtype
    return y * (1 + ULPS * np.finfo(dtype).eps * _scatter(y.shape, seed)).astype(dtype)


def _entries_rounded(matrix: Any) -> Any:
    if not scipy.sparse.issparse(matrix):
        return _rounded(matrix, 0)
    matrix.data = _rounded(matrix.data, 0)
    return matrix


def _with_rounding_errors(residual: Function, x: Any) -> tuple[Any, Function]:
    """The residual at `x`, and a version of it that makes a small error in each step."""
    recording, (exact, *_) = record(residual, [x])
    graph = recording.graph
    # Steps that x does not reach stay exact, since they may compute an exponent or an index.
    slots = range(len(graph.inputs), len(graph.inputs) + len(graph.steps))
    sources = graph._replace(outputs=list(map(Slot, slots))).sources()
    inexact = {id(step) for step, bits in zip(graph.steps, sources) if bits & 1 and _rounds(step)}

    def rounded(x: Any, seed: int) -> Any:
        seeds = itertools.count(seed, 4)

        def apply(step: Step, args: list[Any]) -> Any:
            y = apply_step(step, args)
            return _rounded(y, next(seeds)) if id(step) in inexact else y

        # A solve inside the function may not run from its graph, or may take an error for failure.
        with contextlib.suppress(GuardFailed):
            y = graph.replay([x, *recording.captured], apply, guarded=False)[0]
            if not np.any(np.isnan(y)):
                return y
        return _rounded(residual(x), seed)

    return exact, rounded


def _rounds(step: Step) -> bool:
    only_moves = step.op.family in (Family.SHAPE, Family.INDEX)
    return not only_moves and step.op.mask_rule is not MaskRule.SELECTS


def _radius(inverse: Function, change: Any) -> float:
    """The spectral radius of J⁻¹ΔJ, roughly, by power iteration."""
    v, growths = _scatter(change.shape[:1], 0), []
    for _ in range(6):
        v = inverse(change @ v)
        growths.append(_size(v))
        if not growths[-1] > 0:  # zero or NaN
            return growths[-1]
        v = v / growths[-1]
    return float(np.sqrt(growths[-1] * growths[-2]))  # eigenvalues may come in pairs
