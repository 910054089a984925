"""Products of many matrices: chains, powers and the exponential."""

import operator
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from autograd.engine.operation import Operation
from autograd.engine.types import Array
from autograd.ops.complex_rules import holomorphic
from autograd.ops.dispatch import as_array, floating, implements
from autograd.ops.families import stacked
from autograd.ops.linalg.matrices import blocks, eye_like, magnitude, require_matrix
from autograd.ops.linalg.solving import for_lapack, inv
from autograd.ops.shapes.creation import assignable
from autograd.util.scopes import scope


def _cheapest_splits(sides: list[int]) -> dict[tuple[int, int], int]:
    """For each run [i, j) of a chain of matrices with these sides, where its last product is."""
    count = len(sides) - 1
    costs, splits = {(i, i + 1): 0 for i in range(count)}, {}
    for span in range(2, count + 1):
        for i, j in zip(range(count), range(span, count + 1)):
            costs[i, j], splits[i, j] = min(
                (costs[i, k] + costs[k, j] + sides[i] * sides[k] * sides[j], k)
                for k in range(i + 1, j)
            )
    return splits


@implements(np.linalg.multi_dot, arrays=0)
def _multi_dot(arrays: Iterable[ArrayLike]) -> Array:
    chain = list(map(as_array, arrays))
    if len(chain) < 2:
        raise ValueError("multi_dot expects at least two arrays.")
    if len(chain) == 2:
        return np.dot(*chain)
    first, *middle, last = chain
    if {first.ndim, last.ndim} - {1, 2} or any(a.ndim != 2 for a in middle):
        shapes = [a.shape for a in chain]
        raise np.linalg.LinAlgError(f"multi_dot takes matrices, or vectors at its ends: {shapes}.")
    ends = len(first) if first.ndim == 2 else 1, last.shape[1] if last.ndim == 2 else 1
    splits = _cheapest_splits([ends[0], *map(len, chain[1:]), ends[1]])

    def product(i: int, j: int) -> Array:
        return chain[i] if j == i + 1 else product(i, splits[i, j]) @ product(splits[i, j], j)

    return product(0, len(chain))


@implements(np.linalg.matrix_power, view=True)
def _matrix_power(a: Array, n: int) -> Array:
    require_matrix(a, square=True)
    n = operator.index(n)
    if not n:
        return assignable(np.broadcast_to(eye_like(a), a.shape).copy())
    power = base = a[...] if n > 0 else inv(a)
    for digit in f"{abs(n):b}"[1:]:
        power = power @ power @ base if digit == "1" else power @ power
    return power


def _exponential(a: np.ndarray) -> Array:
    import scipy.linalg

    return scipy.linalg.expm(a)


def _exponential_slope(a: np.ndarray, e: np.ndarray) -> Array:
    """The derivative of exp at A along E: the upper right block of exp([[A, E], [0, A]])."""
    n, size = a.shape[-1], magnitude(e)  # a large E would cost squarings, and so accuracy
    stack = np.broadcast_shapes(a.shape[:-2], e.shape[:-2])
    whole = np.zeros((*stack, 2 * n + 2, 2 * n + 2), np.result_type(a, e, np.float64))
    whole[..., :-2, :-2] = blocks([[a, e / size], [np.zeros_like(a), a]])
    # A further block keeps SciPy from its formula for triangles, which cancels on close diagonals.
    whole[..., -1, -2] = whole[..., -2, -1] = 1
    return (_exponential(whole)[..., :n, n:-2] * size).astype(np.result_type(a, e), copy=False)


def _second_derivative(g: Array, _out: Array, a: Array, e: Array) -> Array:
    n, size, zeros = a.shape[-1], magnitude(e), np.zeros(a.shape[-2:], a.dtype)
    at = blocks([[a.mT, (e / size).mT], [zeros, a.mT]])
    return exponential_slope(at, blocks([[g, zeros], [zeros, g]]))[..., :n, n:] * size


exponential_slope: Operation = stacked(
    _exponential_slope,
    _second_derivative,
    lambda g, _out, a, _e: exponential_slope(a.mT, g),
    name="expm_slope",
    core=(2, 2),
)
exponential = stacked(_exponential, lambda g, _out, a: exponential_slope(a.mT, g), name="expm")
holomorphic(exponential_slope)
holomorphic(exponential)


@scope("ag.expm")
def expm(A: ArrayLike) -> Array:
    """The twin of `scipy.linalg.expm`: the exponential of a matrix, or of each in a stack.

    >>> ag.expm([[0.0, 2.0], [0.0, 0.0]])
    array([[1., 2.],
           [0., 1.]])
    """
    (a,) = for_lapack(floating(A))
    a = a.reshape(1, 1) if a.size == 1 and a.ndim < 2 else a
    require_matrix(a, square=True)
    return exponential(a)
