"""`scipy.sparse.linalg`, for Values too. SciPy solves, and a second solve gives the derivative."""

from autograd.ops.replacements import others_from
from autograd.scipy.sparse.linalg.direct import spsolve
from autograd.scipy.sparse.linalg.iterative import cg

__all__ = ["cg", "spsolve"]
__getattr__ = others_from("scipy.sparse.linalg")
