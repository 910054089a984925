"""Dense systems, inverses and least squares."""

from typing import Any

import numpy as np

from autograd.engine.operation import stop
from autograd.engine.types import Array
from autograd.errors import unsupported
from autograd.ops.linalg import solving
from autograd.ops.linalg.matrices import eye_like, require_matrix
from autograd.ops.replacements import replaces
from autograd.scipy.linalg.arguments import checked, hermitian, require_square, structured
from autograd.util.precision import wide

solve_triangular = replaces("scipy.linalg")(solving.solve_triangular)
cho_solve = replaces("scipy.linalg")(solving.cho_solve)

_DEFINITE = ("pos", "positive definite")


def _solve_definite(a: Array, b: Array) -> Array:
    """By the Cholesky factor, which raises unless the matrix is positive definite."""
    return solving.cho_solve((np.linalg.cholesky(a), True), b, check_finite=False)


@replaces("scipy.linalg")
def solve(
    a: Any,
    b: Any,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: str | None = None,
    transposed: bool = False,
) -> Array:
    a, b = checked(check_finite, a, b)
    a, b = structured(np.atleast_2d(a), assume_a, lower), np.atleast_1d(b)
    solver: Any = _solve_definite if assume_a in _DEFINITE else np.linalg.solve
    if a.size == 1 and b.size:  # SciPy divides by a lone number, whatever the shape of b
        return solver(a.reshape(1, 1), b.reshape(1, -1)).reshape(
            np.broadcast_shapes(a.shape[:-1] if b.ndim == 1 else a.shape, b.shape)
        )
    return solver(a.mT if transposed else a, b)


@replaces("scipy.linalg")
def inv(
    a: Any,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    assume_a: str | None = None,
    lower: bool = False,
) -> Array:
    (a,) = checked(check_finite, a)
    read = structured(a, assume_a, lower)
    if assume_a in _DEFINITE:
        return _solve_definite(read, eye_like(a))
    inverse = np.linalg.inv(read)
    # SciPy inverts a diagonal in place, and leaves the rest as it was.
    return np.where(eye_like(a) != 0, inverse, a) if assume_a == "diagonal" else inverse


@replaces("scipy.linalg")
def det(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    (a,) = checked(check_finite, a)
    require_square(a)
    return np.linalg.det(a.astype(wide(a.dtype), copy=False))


def _pseudoinverse(a: Array, atol: Any, rtol: Any, return_rank: bool) -> Any:
    require_matrix(a)
    rtol = max(a.shape[-2:]) * np.finfo(a.dtype).eps if rtol is None else rtol
    if rtol < 0 or (atol is not None and atol < 0):
        raise ValueError("atol and rtol values must be positive.")
    if atol is not None:
        largest = np.max(np.linalg.svdvals(stop(a)), axis=-1, initial=0)
        rtol = rtol + atol / np.where(largest == 0, 1, largest)
    inverse = np.linalg.pinv(a, rtol=rtol)
    return (inverse, np.linalg.matrix_rank(a, rtol=rtol)) if return_rank else inverse


@replaces("scipy.linalg")
def pinv(
    a: Any,
    *,
    atol: float | None = None,
    rtol: float | None = None,
    return_rank: bool = False,
    check_finite: bool = True,
) -> Any:
    (a,) = checked(check_finite, a)
    return _pseudoinverse(a, atol, rtol, return_rank)


@replaces("scipy.linalg")
def pinvh(
    a: Any,
    atol: float | None = None,
    rtol: float | None = None,
    lower: bool = True,
    return_rank: bool = False,
    check_finite: bool = True,
) -> Any:
    (a,) = checked(check_finite, a)
    return _pseudoinverse(hermitian(a, lower), atol, rtol, return_rank)


@replaces("scipy.linalg")
def lstsq(
    a: Any,
    b: Any,
    cond: float | None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    lapack_driver: str | None = None,
) -> tuple[Any, ...]:
    if lapack_driver not in (None, "gelsd", "gelss"):  # gelsy truncates in another way
        raise unsupported(f"scipy.linalg.lstsq with lapack_driver={lapack_driver!r}")
    a, b = checked(check_finite, a, b)
    x, residues, rank, s = np.linalg.lstsq(a, b, np.finfo(a.dtype).eps if cond is None else cond)
    return x, residues[0] if b.ndim == 1 and residues.size else residues, rank.astype(np.intp), s
