"""`cg`. Its derivative solves with the true transpose, so it never assumes symmetry."""

import dataclasses
from typing import Any

import numpy as np
import scipy.sparse.linalg

from autograd.engine.operation import Operation
from autograd.engine.types import Array
from autograd.errors import UnsupportedError
from autograd.ops.complex_rules import holomorphic
from autograd.ops.dispatch import floating
from autograd.ops.families import stacked
from autograd.scipy.sparse.linalg.systems import SINGULAR, by_entries, solver, system
from autograd.sparsity.layout import Pattern
from autograd.sparsity.matrix import as_sparse, plain_index
from autograd.util.precision import wide

DEFAULT_RTOL = 1e-5  # SciPy's
TIGHT_RTOL = 1e-10  # for the derivative of a solve that had only an absolute tolerance


@dataclasses.dataclass(frozen=True)
class Settings:
    pattern: Pattern
    preconditioner: Any  # None, a LinearOperator, or the pattern of a matrix
    rtol: float
    atol: float
    maxiter: int | None
    transposed: bool = False

    def for_cotangent(self) -> "Settings":
        """`atol` is in the units of `b`, and says nothing about a cotangent."""
        rtol = self.rtol or TIGHT_RTOL
        return dataclasses.replace(self, rtol=rtol, atol=0.0, transposed=not self.transposed)


def _solve_one(data: Any, b: Any, start: Any, hints: Any, settings: Settings) -> np.ndarray:
    if not (np.isfinite(data).all() and np.isfinite(b).all()):
        return np.full_like(b, np.nan)
    if not b.any():
        return b
    A, M = settings.pattern.plain(data), settings.preconditioner
    M = M.plain(hints) if isinstance(M, Pattern) else M
    if settings.transposed:
        # Aᵀ x = b is solved as Aᴴ x̄ = b̄, since M is a preconditioner for A = Aᴴ.
        A, b, start = A.T.conj(), b.conj(), start.conj()
    scale = np.ldexp(1.0, np.frexp(abs(b).max())[1] - 1)  # squares of a tiny `b` would underflow
    b, rtol, atol = b / scale, settings.rtol, settings.atol / scale
    with np.errstate(all="ignore"):
        x, info = scipy.sparse.linalg.cg(
            A, b, start / scale, rtol=rtol, atol=atol, maxiter=settings.maxiter, M=M
        )
        # SciPy tests a running residual, which leaves the true one if the matrix is singular.
        residual = np.linalg.norm(A @ x - b) / np.linalg.norm(b)
    if info or not residual <= max(2 * rtol, 2 * atol / np.linalg.norm(b), DEFAULT_RTOL):
        which = " in the solve for its derivative" if settings.transposed else ""
        raise np.linalg.LinAlgError(
            f"cg did not converge{which}: the relative residual is {residual:.1e}. It needs a "
            "symmetric positive definite matrix. Raise maxiter, give M, or use spsolve."
        )
    if np.finfo(data.dtype).eps * np.linalg.norm(abs(A) @ abs(x)) > np.linalg.norm(b):
        raise np.linalg.LinAlgError(SINGULAR)  # rounding the entries alone could account for `b`
    return scale * (x.conj() if settings.transposed else x)


def _solve(data: Any, b: Any, start: Any, hints: Any, settings: Settings) -> np.ndarray:
    dtype = np.result_type(data, b)
    return np.vectorize(
        lambda *args: _solve_one(*args, settings=settings),  # type: ignore[misc]
        [dtype],
        signature="(e),(n),(n),(h)->(n)",
    )(data[..., None, :], b.astype(wide(dtype)), start, hints[..., None, :])


def _rule(
    g: Array, x: Array, data: Array, _b: Array, _start: Array, hints: Array, settings: Settings
) -> tuple[Array | None, ...]:
    start = np.zeros((1, g.shape[-1]))
    by_b = cg_solve(data, g, start, hints, settings=settings.for_cotangent())
    return by_entries(by_b, x, settings.pattern, settings.transposed), by_b, None, None


# `hints` are the entries of the preconditioner. Neither they nor `start` move the solution.
cg_solve: Operation = stacked(_solve, vjp=_rule, name="cg", core=(1, 2, 2, 1))
holomorphic(cg_solve)


@solver
def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = DEFAULT_RTOL,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Any = None,
) -> tuple[Array, int]:
    if callback is not None:
        raise UnsupportedError("cg takes no callback with Values: a compiled call would skip it.")
    data, pattern, sides = system(A, b)
    if len(sides) != 1:
        raise ValueError(f"cg takes one right-hand side, not {len(sides)}.")
    hints = np.zeros(0)
    if M is not None and not hasattr(M, "matvec"):
        M = as_sparse(M)
        hints, M = M.data, M.pattern
    # "Mb" asks SciPy for a start, and any start leads to the same solution.
    start = np.zeros(sides.shape) if x0 is None or isinstance(x0, str) else floating(x0)
    rtol, atol, maxiter = plain_index((rtol, atol, maxiter))
    settings = Settings(pattern, M, float(rtol), float(atol), maxiter)
    return cg_solve(data, sides, start.reshape(sides.shape), hints, settings=settings)[0], 0
