"""Products with a constant SciPy sparse matrix."""

import math
from typing import Any

import numpy as np

from autograd.engine.types import Array
from autograd.ops.complex_rules import holomorphic
from autograd.ops.dispatch import as_array
from autograd.ops.families import stacked
from autograd.util.arrays import as_numbers
from autograd.util.precision import loses_digits, wide


def _each_row_times(x: Array, matrix: Any) -> Array:
    rows = x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
    dtype = np.promote_types(x.dtype, matrix.dtype)
    if loses_digits(dtype, min(matrix.nnz, matrix.shape[0])):
        product = (rows.astype(wide(dtype)) @ matrix).astype(dtype)
    else:
        product = rows @ matrix
    return product.reshape(*x.shape[:-1], matrix.shape[1])


times_sparse: Any = stacked(
    _each_row_times,
    lambda g, _out, _x, matrix: times_sparse(g, matrix=matrix.T),
    name="sparse_matmul",
    core=(1,),
)
holomorphic(times_sparse)


def sparse_product(a: Any, b: Any) -> Array:
    """`a @ b`, where one of the two is sparse. That one is copied, as the rule will read it."""
    if hasattr(a, "pattern") or hasattr(b, "pattern"):  # its entries are Values
        return a @ b if hasattr(a, "pattern") else b.__rmatmul__(a)
    on_left = hasattr(a, "tocsr")
    matrix, x = (
        (a.tocsr(copy=True).T, as_array(b)) if on_left else (b.tocsr(copy=True), as_array(a))
    )
    as_numbers(matrix.data)
    flips = on_left and x.ndim > 1
    if matrix.ndim != 2 or not x.ndim or x.shape[-1 - flips] != matrix.shape[0]:
        raise ValueError(f"matmul: shapes {a.shape} and {b.shape} do not match.")
    return times_sparse(x.mT, matrix=matrix).mT if flips else times_sparse(x, matrix=matrix)
