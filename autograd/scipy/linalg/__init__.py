"""`scipy.linalg`, for Values too. The `overwrite_*` keywords are accepted and ignored."""

from autograd.ops.linalg import powers
from autograd.ops.replacements import others_from, replaces
from autograd.scipy.linalg.banded import solve_banded, solveh_banded
from autograd.scipy.linalg.building import block_diag, toeplitz
from autograd.scipy.linalg.equations import (
    solve_continuous_lyapunov,
    solve_discrete_lyapunov,
    solve_sylvester,
    sqrtm,
)
from autograd.scipy.linalg.factors import cho_factor, cholesky, lu, lu_factor, lu_solve, qr
from autograd.scipy.linalg.solvers import (
    cho_solve,
    det,
    inv,
    lstsq,
    pinv,
    pinvh,
    solve,
    solve_triangular,
)
from autograd.scipy.linalg.spectra import eig, eigh, eigvals, eigvalsh, norm, svd, svdvals

expm = replaces("scipy.linalg")(powers.expm)

__all__ = [
    "block_diag",
    "cho_factor",
    "cho_solve",
    "cholesky",
    "det",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "expm",
    "inv",
    "lstsq",
    "lu",
    "lu_factor",
    "lu_solve",
    "norm",
    "pinv",
    "pinvh",
    "qr",
    "solve",
    "solve_banded",
    "solve_continuous_lyapunov",
    "solve_discrete_lyapunov",
    "solve_sylvester",
    "solve_triangular",
    "solveh_banded",
    "sqrtm",
    "svd",
    "svdvals",
    "toeplitz",
]
__getattr__ = others_from("scipy.linalg")
