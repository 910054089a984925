"""What the solvers of `A x = b` share. Their primitives take each right-hand side as a row."""

from typing import Any

import numpy as np
import scipy.sparse.linalg

from autograd.engine.types import Array
from autograd.ops.dispatch import floating
from autograd.ops.replacements import replaces
from autograd.sparsity.layout import Pattern
from autograd.sparsity.matrix import as_sparse, holds_entries, refusal

SINGULAR = "The sparse matrix is singular, to within rounding."
solver = replaces("scipy.sparse.linalg", is_ours=holds_entries)


def system(A: Any, b: Any) -> tuple[Array, Pattern, Array]:
    """The matrix's entries and its pattern, which is CSC with no repeats, and `b` as rows."""
    if isinstance(A, scipy.sparse.linalg.LinearOperator):
        raise TypeError("The derivative needs a matrix's entries, which a LinearOperator hides.")
    if hasattr(b, "tocsr"):
        raise refusal("A sparse right-hand side")
    matrix, b = as_sparse(A).summed("csc"), floating(b)
    if b.ndim not in (1, 2) or matrix.shape != (len(b), len(b)):
        raise ValueError(f"A must be square and fit b, but they are {matrix.shape} and {b.shape}.")
    return floating(matrix.data), matrix.pattern, np.atleast_2d(b.T)


def by_entries(by_b: Array, x: Array, pattern: Pattern, transposed: bool) -> Array:
    """The cotangent of the entries: minus the outer product of `by_b` and `x`, on the pattern."""
    rows, columns = pattern.coords[:: -1 if transposed else 1]
    return -np.sum(by_b[..., rows] * x[..., columns], axis=-2)
