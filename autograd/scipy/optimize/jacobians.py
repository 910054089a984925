"""Jacobians as matrices, dense or sparse by their size, and systems of equations with them."""

from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg

from autograd.engine.types import Function
from autograd.sparsity.derivatives import sparse_jacobian
from autograd.transforms.jacobian import jacobian

MOST_DENSE = 200  # unknowns


def is_large(x: Any) -> bool:
    return bool(np.size(x) > MOST_DENSE)


def matrix_of(function: Function, x: Any, sparse: bool | None = None) -> Any:
    """The Jacobian, with a column for each element of `x`."""
    if is_large(x) if sparse is None else sparse:
        return sparse_jacobian(function)(x)
    return np.reshape(jacobian(function)(x), (-1, np.size(x)))


def solve_transposed(function: Function, x: Any, b: Any) -> Any:
    """The solution of Jᵀu = b, in differentiable operations."""
    matrix = matrix_of(function, x)
    if not is_large(x):
        return np.linalg.solve(matrix.T, b)
    from autograd.scipy.sparse.linalg import spsolve

    return spsolve(matrix.T, b)


def inverse_of(matrix: Any) -> Function:
    """The function that solves with a plain matrix. It gives NaN if that is exactly singular."""
    if not scipy.sparse.issparse(matrix):
        factors, pivots, zero_at = scipy.linalg.lapack.dgetrf(matrix)
        return lambda b: (
            b * np.nan if zero_at else scipy.linalg.lapack.dgetrs(factors, pivots, b)[0]
        )
    try:
        return scipy.sparse.linalg.splu(matrix.tocsc()).solve
    except RuntimeError:
        return lambda b: b * np.nan


def is_positive_definite(matrix: Any) -> bool:
    if not scipy.sparse.issparse(matrix):
        return not scipy.linalg.lapack.dpotrf(matrix)[1]
    # Elimination along the diagonal has positive pivots exactly then.
    lu = scipy.sparse.linalg.splu(
        matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
    )
    return np.array_equal(lu.perm_r, lu.perm_c) and bool(np.all(lu.U.diagonal() > 0))
