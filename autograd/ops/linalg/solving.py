"""Linear systems and inverses."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike

from autograd.engine.operation import Operation
from autograd.engine.types import Array, Function
from autograd.ops.complex_rules import holomorphic
from autograd.ops.dispatch import as_array, implements
from autograd.ops.families import stacked
from autograd.ops.linalg.matrices import adjoint, eye_like, require_matrix, triangle
from autograd.ops.products.matrices import summed_over_stack
from autograd.util.scopes import scope

MAX_UNSPLIT = 32  # a triangle up to this size is not split


def _all_at_once(solver: Function, a: Array, b: Any) -> Array:
    """If one matrix meets a whole stack, solve for all of it as one block of columns."""
    if a.ndim > 2 or b.ndim == 2:
        return solver(a, b)
    columns = np.moveaxis(b, -2, 0)
    x = solver(a, columns.reshape(len(a), math.prod(columns.shape[1:])))
    return np.moveaxis(x.reshape(columns.shape), 0, -2)


def _solve_rule(g: Array, x: Array, a: Array, _b: Array) -> tuple[Array, ...]:
    by_b = solve(a.mT, g)
    return summed_over_stack(-by_b.mT, x.mT, a.ndim), by_b


solve: Operation = stacked(
    lambda a, b: _all_at_once(np.linalg.solve, a, b), vjp=_solve_rule, name="solve", core=(2, 2)
)
inv = stacked(np.linalg.inv, lambda g, out, _a: -(out.mT @ g @ out.mT), name="inv")
implements(np.linalg.inv)(lambda a: inv(a))


def _back_substitute(a: Array, b: Array) -> Array:
    """Solve with the upper triangle of `a`, by halves, so that most of the work is products.

    SciPy's solver takes stacks in a Python loop, and has a BLAS of its own, whose threads would
    compete with those of NumPy's in the products before and after it.
    """
    half = a.shape[-1] // 2
    if a.shape[-1] <= MAX_UNSPLIT:  # elimination finds nothing to do in an upper triangle
        return np.linalg.solve(triangle(a, lower=False), b)
    last = _back_substitute(a[..., half:, half:], b[..., half:, :])
    rest = b[..., :half, :] - a[..., :half, half:] @ last
    return np.concatenate([_back_substitute(a[..., :half, :half], rest), last], axis=-2)


def _substitute(a: Array, b: Array, lower: bool, unit: bool = False, check: bool = False) -> Array:
    if check and not (np.isfinite(a).all() and np.isfinite(b).all()):
        raise ValueError("The arrays must not contain infs or NaNs, unless check_finite=False.")
    a = np.where(eye_like(a), 1, a) if unit else a
    if not lower:
        return _all_at_once(_back_substitute, a, b)
    x = _all_at_once(_back_substitute, a[..., ::-1, ::-1].copy(), b[..., ::-1, :])
    return x[..., ::-1, :].copy()


def _substitute_rule(
    g: Array, x: Array, a: Array, _b: Array, lower: bool, unit: bool = False, check: bool = False
) -> tuple[Array, ...]:
    by_b = substitute(a.mT, g, lower=not lower, unit=unit)
    return triangle(summed_over_stack(-by_b.mT, x.mT, a.ndim), lower, not unit), by_b


substitute: Operation = stacked(
    _substitute, vjp=_substitute_rule, name="solve_triangular", core=(2, 2)
)


# Of the lower triangle.
triangular_inverse = stacked(
    lambda a: _substitute(a, np.broadcast_to(eye_like(a), a.shape), lower=True),
    lambda g, out, _a: triangle(-(out.mT @ g @ out.mT), lower=True),
    name="triangular_inverse",
)
for _op in solve, inv, substitute, triangular_inverse:
    holomorphic(_op)


def _solved(op: Function, a: Array, b: Array, **kwargs: Any) -> Array:
    """Apply a solver to `b`, which is a vector only if it has exactly one axis."""
    require_matrix(a, square=True)
    if not b.ndim or b.shape[-min(b.ndim, 2)] != a.shape[-1]:
        raise ValueError(f"Cannot solve: the shapes {a.shape} and {b.shape} do not match.")
    return op(a, b[:, None], **kwargs)[..., 0] if b.ndim == 1 else op(a, b, **kwargs)


@implements(np.linalg.solve, arrays=2)
def _solve(a: Array, b: Array) -> Array:
    return _solved(solve, a, b)


@implements(np.linalg.tensorsolve, arrays=2)
def _tensorsolve(a: Any, b: Array, axes: Any = None) -> Array:
    if axes is not None:
        a = np.moveaxis(a, normalize_axis_tuple(axes, a.ndim), range(-len(axes), 0))
    shape = a.shape[b.ndim - a.ndim :]
    square = a.reshape(math.prod(a.shape[: b.ndim]), math.prod(shape))
    return _solve(square, b.reshape(b.size)).reshape(shape)


@implements(np.linalg.tensorinv)
def _tensorinv(a: Array, ind: int = 2) -> Array:
    if ind <= 0:
        raise ValueError(f"tensorinv: ind must be positive, not {ind}.")
    rows, columns = a.shape[:ind], a.shape[ind:]
    return inv(a.reshape(math.prod(rows), math.prod(columns))).reshape(columns + rows)


def for_lapack(*arrays: Any) -> list[Any]:
    """The arrays in the one precision in which SciPy would work on them."""
    arrays = tuple(map(as_array, arrays))
    dtype = np.result_type(np.float32, *[array.dtype for array in arrays])
    return [array.astype(dtype, copy=False) for array in arrays]


@scope("ag.solve_triangular")
def solve_triangular(
    a: ArrayLike,
    b: ArrayLike,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Any:
    """The twin of `scipy.linalg.solve_triangular`. `overwrite_b` is a permission that goes unused.

    >>> ag.solve_triangular([[2.0, 0.0], [1.0, 1.0]], [2.0, 3.0], lower=True)
    array([1., 2.])
    """
    if trans not in (0, 1, 2, "N", "T", "C"):
        raise ValueError(f"trans must be 0, 1, 2, 'N', 'T' or 'C', not {trans!r}.")
    a, b = for_lapack(a, b)
    if trans not in (0, "N"):
        a, lower = a.mT if trans in (1, "T") else adjoint(a), not lower
    flags = {"lower": bool(lower), "unit": bool(unit_diagonal), "check": bool(check_finite)}
    return _solved(substitute, a, b, **flags)


@scope("ag.cho_solve")
def cho_solve(
    c_and_lower: tuple[Any, bool], b: Any, overwrite_b: bool = False, check_finite: bool = True
) -> Any:
    """The twin of `scipy.linalg.cho_solve`: solve A x = b, given a Cholesky factor of A.

    >>> L = np.linalg.cholesky([[4.0, 2.0], [2.0, 2.0]])
    >>> ag.cho_solve((L, True), [6.0, 4.0])
    array([1., 1.])
    """
    if not isinstance(c_and_lower, tuple | list) or len(c_and_lower) != 2:
        raise TypeError("cho_solve takes a pair first: the factor, and whether it is lower.")
    c, b = for_lapack(c_and_lower[0], b)
    require_matrix(c, square=True)

    def both_factors(factor: Array, columns: Array) -> Array:
        halfway = substitute(factor, columns, lower=True, check=bool(check_finite))
        return substitute(adjoint(factor), halfway, lower=False)

    return _solved(both_factors, c if c_and_lower[1] else adjoint(c), b)
