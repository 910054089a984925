"""Primitives that the compiler writes out in simpler operations, so that they fuse."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.compiler.ir.strides import Shape
from autograd.compiler.lower import branchless, digamma, error_function, small_matrices
from autograd.compiler.lower.refusal import NoLowering
from autograd.core.mode import EAGER, MODE
from autograd.engine.operation import PRIMITIVES, Operation
from autograd.engine.types import Array, Operand
from autograd.ops.elementwise.arithmetic import power_log
from autograd.ops.elementwise.special.gamma import polygamma_drop
from autograd.ops.elementwise.special.logarithms import quotient
from autograd.ops.elementwise.transcendental import cosine, exp_neg_abs, logistic, safe_difference
from autograd.ops.linalg.determinants import slogdet
from autograd.ops.linalg.factors import cholesky
from autograd.ops.linalg.solving import inv, solve, triangular_inverse
from autograd.ops.reductions.folds import log_sum
from autograd.ops.reductions.scans import running_sum
from autograd.ops.reductions.softmax import log_softmax_p, logsumexp, softmax_p
from autograd.tracing.graph import Graph
from autograd.tracing.trace import record

Expansion = Callable[..., Any]
SMALL_MATRIX = 4  # rows and columns
LARGEST_TRIANGLE = 256  # beyond this, LAPACK is quicker


# Both use `exp_neg_abs`, as their rules do, so a value and its slope share one exponential.


def _logaddexp(x: Operand, y: Array) -> Array:
    return np.maximum(x, y) + np.log1p(exp_neg_abs(safe_difference(x, y)))


def _expit(x: Array) -> Array:
    small = exp_neg_abs(x)
    return np.where(x < 0, small, 1) / (1 + small)


def _times_log(log: np.ufunc, x: Array, y: Array) -> Array:
    return np.where((x == 0) & ~np.isnan(y), 0, x * log(y))


def _polygamma_drop(a: Array, b: Array, order: int) -> Array:
    if order:
        raise NoLowering
    return digamma.digamma_drop(a, b)


def _log_sum(x: Array, axis: tuple[int, ...], keepdims: bool, ufunc: np.ufunc) -> Array:
    if ufunc is not np.logaddexp:
        raise NoLowering
    return logsumexp(x, axis, keepdims)


def _cumsum(x: Any, axis: int, reverse: bool = False) -> Array:
    """Term by term, in NumPy's order. Adding -0.0 changes nothing, not even a zero's sign."""
    if not x.size:
        raise NoLowering
    x = np.moveaxis(x, axis, -1)
    places = np.arange(x.shape[-1])
    order = places[::-1] if reverse else places
    first, *later = order.tolist()
    total = np.broadcast_to(x[..., first, None], x.shape)
    for k in later:
        total = total + np.where(places <= k if reverse else places >= k, x[..., k, None], -0.0)
    return np.moveaxis(total, -1, axis)


def _triangular_inverse(a: Array) -> Array:
    """The inverses of diagonal blocks of size 1, 2, 4 and so on, all of one size at once."""
    *stack, n, _ = a.shape
    if not 0 < n <= LARGEST_TRIANGLE:
        raise NoLowering
    size = 1 << (n - 1).bit_length()
    a = np.pad(a, [(0, 0)] * len(stack) + [(0, size - n)] * 2)
    inverse = (1 / (np.diagonal(a, 0, -2, -1) + (np.arange(size) >= n)))[..., None, None]
    while (half := inverse.shape[-1]) < size:
        pairs = size // half // 2
        corners = a.reshape(*stack, pairs, 2, half, pairs, 2, half)[..., 1, :, :, 0, :]
        below = np.moveaxis(np.diagonal(corners, 0, -4, -2), -1, -3)
        first, second = inverse[..., ::2, :, :], inverse[..., 1::2, :, :]
        inverse = np.block(
            [[first, np.zeros(first.shape, a.dtype)], [-second @ (below @ first), second]]
        )
    return inverse[..., 0, :n, :n]


def _if_small(function: Expansion) -> Expansion:
    def expansion(a: Array, *others: Array, **keywords: bool) -> Array | tuple[Array, Array]:
        if not all(0 < n <= SMALL_MATRIX for x in (a, *others) for n in x.shape[-2:]):
            raise NoLowering
        return function(a, *others, **keywords)

    return expansion


# A primitive -> what it computes, from arguments of one float dtype: that of its result, if it can.
EXPANSIONS: dict[Operation, Expansion] = {
    PRIMITIVES["logaddexp"]: _logaddexp,
    PRIMITIVES["expit"]: _expit,
    PRIMITIVES["log_expit"]: lambda x: -_logaddexp(0, -x),
    PRIMITIVES["erf"]: error_function.erf,
    PRIMITIVES["erfc"]: error_function.erfc,
    PRIMITIVES["ndtr"]: error_function.ndtr,
    PRIMITIVES["psi"]: digamma.digamma,
    polygamma_drop: _polygamma_drop,
    PRIMITIVES["xlogy"]: functools.partial(_times_log, np.log),
    PRIMITIVES["xlog1py"]: functools.partial(_times_log, np.log1p),
    cosine: cosine.forward,
    PRIMITIVES["lerp"]: PRIMITIVES["lerp"].forward,
    PRIMITIVES["prod"]: branchless.product,
    PRIMITIVES["product_of_others"]: PRIMITIVES["product_of_others"].forward,
    PRIMITIVES["norm"]: branchless.length,
    PRIMITIVES["argmax"]: functools.partial(branchless.position, np.max),
    PRIMITIVES["argmin"]: functools.partial(branchless.position, np.min),
    PRIMITIVES["searchsorted"]: branchless.searchsorted,
    PRIMITIVES["correlate"]: branchless.correlate,
    quotient: quotient.forward,
    logistic: _expit,
    running_sum: _cumsum,
    power_log: lambda *args, logs: power_log.forward(*args, logs),
    triangular_inverse: _triangular_inverse,
    log_sum: _log_sum,
    log_softmax_p: log_softmax_p.forward,
    softmax_p: softmax_p.forward,
    solve: _if_small(small_matrices.solve),
    inv: _if_small(small_matrices.inv),
    slogdet: _if_small(small_matrices.slogdet),
    cholesky: _if_small(small_matrices.cholesky),
}


def _example(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray | np.generic:
    """Numbers on which every guard of an expansion holds."""
    return np.eye(*shape, dtype=dtype) if len(shape) == 2 else dtype.type(1)


@functools.lru_cache(maxsize=256)
def expanded(
    function: Expansion, shapes: tuple[Shape, ...], dtype: np.dtype, **keywords: object
) -> Graph:
    examples = [np.broadcast_to(_example(shape[-2:], dtype), shape) for shape in shapes]
    with MODE.using(EAGER):
        return record(functools.partial(function, **keywords), examples)[0].graph
