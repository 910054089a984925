"""`scipy.sparse`, for entries that are Values too. The matrix is in `sparsity/matrix.py`."""

from autograd.ops.replacements import others_from
from autograd.scipy.sparse import linalg
from autograd.scipy.sparse.building import (
    coo_array,
    coo_matrix,
    csc_array,
    csc_matrix,
    csr_array,
    csr_matrix,
    diags,
    diags_array,
    issparse,
)

__all__ = [
    "coo_array",
    "coo_matrix",
    "csc_array",
    "csc_matrix",
    "csr_array",
    "csr_matrix",
    "diags",
    "diags_array",
    "issparse",
    "linalg",
]
__getattr__ = others_from("scipy.sparse")
