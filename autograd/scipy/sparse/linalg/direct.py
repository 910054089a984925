"""`spsolve`, by SuperLU."""

import math
from typing import Any

import numpy as np
import scipy.sparse.linalg

from autograd.engine.operation import Operation
from autograd.engine.types import Array
from autograd.ops.complex_rules import holomorphic
from autograd.ops.families import stacked
from autograd.scipy.sparse.linalg.systems import SINGULAR, by_entries, solver, system
from autograd.sparsity.layout import Pattern
from autograd.util.precision import wide

_ROWS = slice(None), slice(None)


class Factors:
    """The LU factors that one solve shares with those of its derivatives.

    A compiled program passes the same instance on each call, so the entries are compared.
    """

    def __init__(self, pattern: Pattern, ordering: str | None) -> None:
        self.pattern, self.ordering = pattern, ordering
        self._latest: tuple[Any, list[Any]] = None, []

    def of(self, entries: np.ndarray, dtype: np.dtype) -> list[Any]:
        """One factorisation for each row of `entries`, or None where it is not finite."""
        key, (known, factors) = (dtype, entries.dtype, entries.tobytes()), self._latest
        if key != known:
            factors = [self._factor(x, dtype) if np.isfinite(x).all() else None for x in entries]
            self._latest = key, factors
        return factors

    def _factor(self, data: np.ndarray, dtype: np.dtype) -> Any:
        try:
            lu = scipy.sparse.linalg.splu(self.pattern.plain(data.astype(dtype)), self.ordering)
        except RuntimeError as error:
            raise np.linalg.LinAlgError(f"{SINGULAR} SuperLU says: {error}") from None
        if _has_cancelled_pivot(lu, data.dtype):
            raise np.linalg.LinAlgError(SINGULAR)
        return lu


def _has_cancelled_pivot(lu: Any, given: np.dtype) -> bool:
    """Whether a pivot is only the rounding error of the terms that it was summed from.

    SuperLU notices only an exact zero. Unlike a condition number, this passes badly scaled rows.
    """
    upper, count = abs(lu.U), lu.shape[0] + 16
    # The elimination rounds in double precision, and the entries were rounded to their own.
    noise = count * np.finfo(float).eps + math.sqrt(count) * float(np.finfo(given).eps)
    least = upper.diagonal() / noise
    # L has entries of about 1 at most, so the columns of U clear nearly every pivot.
    suspects = np.flatnonzero(least <= 2 * np.ravel(upper.sum(axis=0)))
    if not len(suspects):
        return False
    terms = abs(lu.L[suspects]).multiply(upper[:, suspects].T)
    return bool(np.any(least[suspects] <= np.ravel(terms.sum(axis=1))))


def _solve(data: np.ndarray, b: np.ndarray, factors: Factors, transposed: bool) -> np.ndarray:
    stack, dtype = data.shape[:-1], np.result_type(data, b)
    shape = (*np.broadcast_shapes(stack, b.shape[:-2]), *b.shape[-2:])
    x, b = np.full(shape, np.nan, dtype), np.broadcast_to(b, shape)
    if not x.size:
        return x
    entries = data.reshape(math.prod(stack), data.shape[-1])
    for at, lu in zip(np.ndindex(stack), factors.of(entries, wide(dtype))):
        if lu is not None:  # all the right-hand sides that share this matrix go at once
            index = (..., *[k if n > 1 else slice(None) for k, n in zip(at, stack)], *_ROWS)
            sides = b[index].reshape(-1, shape[-1]).T.astype(wide(dtype))
            x[index] = lu.solve(sides, "T" if transposed else "N").T.reshape(b[index].shape)
    return x


def _rule(
    g: Array, x: Array, data: Array, _b: Array, factors: Factors, transposed: bool
) -> tuple[Array, Array]:
    by_b = lu_solve(data, g, factors=factors, transposed=not transposed)
    return by_entries(by_b, x, factors.pattern, transposed), by_b


lu_solve: Operation = stacked(_solve, vjp=_rule, name="spsolve", core=(1, 2))
holomorphic(lu_solve)


@solver
def spsolve(A: Any, b: Any, permc_spec: str | None = None, use_umfpack: bool = True) -> Array:
    data, pattern, sides = system(A, b)
    x = lu_solve(data, sides, factors=Factors(pattern, permc_spec), transposed=False)
    return x[0] if len(x) == 1 else x.T  # SciPy flattens a single column
