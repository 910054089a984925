"""Linear systems whose matrix need not be factorised on each call."""

import contextlib
from typing import Any

import numpy as np

from autograd.compiler.ir.strides import whole
from autograd.compiler.ir.tensors import Kind, Tensor
from autograd.compiler.lower.expansions import (
    LARGEST_TRIANGLE,
    SMALL_MATRIX,
    Expansion,
)
from autograd.compiler.lower.refusal import NoLowering
from autograd.compiler.lower.simplify import Simplifier, as_numpy
from autograd.engine.types import Array
from autograd.ops.linalg.factors import cholesky

# Relative, of an inverse. Up to here, one step of refinement leaves as small a residual as
# elimination does. No inverse in float32 is so good, and NumPy solves those in float64.
LARGEST_ERROR = 1e-9


def shortcut(make: Simplifier, a: Tensor, b: Tensor) -> tuple[Expansion, list[Tensor], Any] | None:
    """A function that solves `a x = b`, its arguments and its keywords, if there is one."""
    if factor := _cholesky_factor(a):
        return _solve_by_factor, [factor, b], {"transposed": factor is not a}
    is_constant = a.base.kind is Kind.CONSTANT and len(a.shape) == 2
    if is_constant and a.shape[0] > SMALL_MATRIX and 0 < b.size <= a.size:
        matrix = as_numpy(a)
        with contextlib.suppress(np.linalg.LinAlgError):  # each call will raise it
            inverse = np.linalg.inv(matrix)
            condition = np.linalg.norm(matrix, 1) * np.linalg.norm(inverse, 1)
            if condition * np.finfo(a.dtype).eps <= LARGEST_ERROR:
                return _solve_by_inverse, [make.constant(matrix), make.constant(inverse), b], {}
    return None


def _solve_by_inverse(a: Array, inverse: Array, b: Array) -> Array:
    x = inverse @ b
    return x + inverse @ (b - a @ x)


def _cholesky_factor(x: Tensor) -> Tensor | None:
    """The lower Cholesky factor that `x` is, or is the transpose of."""
    if x.kind is Kind.VIEW and len(x.shape) == 2 and x.detail == whole(x.shape).pick([1, 0]):
        x = x.args[0] if x.args[0].shape == x.shape else x
    is_factor = x.kind is Kind.CALL and x.detail.step.op is cholesky
    return x if is_factor and not x.detail.step.kwargs["upper"] else None


def _solve_by_factor(lower: Array, b: Array, transposed: bool) -> Array:
    """NumPy has no triangular solver, so its users hand a Cholesky factor to the general one."""
    n, columns = b.shape[-2:]
    if lower.ndim > 2 or b.ndim > 2 or not 0 < n <= LARGEST_TRIANGLE or columns > SMALL_MATRIX:
        raise NoLowering
    diagonal = np.diagonal(lower)[:, None]
    # Whole columns, zeros and all, so that every step of the substitution is the same kernel.
    multiples = np.where(np.eye(n, dtype=bool), 0, lower if transposed else lower.T)
    multiples, x = multiples.astype(np.float64) / diagonal, b.T.astype(np.float64)  # as NumPy does
    for k in reversed(range(n)) if transposed else range(n):
        x = x - x[:, k, None] * multiples[k]
    return (x.T / diagonal).astype(b.dtype)
