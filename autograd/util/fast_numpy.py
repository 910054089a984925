"""Quicker ways to the results of a few NumPy calls, which rules make all the time."""

import functools
import math
from typing import Any

import numpy as np

from autograd.util.arrays import SMALL, is_complex, reduced_shape
from autograd.util.precision import LONG_SUM, loses_digits, wide_sum

FEW_TERMS = 12


def reduced(ufunc: np.ufunc, x: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    """`ufunc.reduce`, with long sums kept accurate."""
    if type(x) is not np.ndarray or (x.size <= LONG_SUM and x.itemsize != 2):
        return ufunc.reduce(x, axis, keepdims=keepdims)
    if ufunc is np.add and x.dtype.char != "d" and loses_digits(x.dtype, count_along(x, axis)):
        return wide_sum(x, axis, keepdims)
    # Along the last axis NumPy pays for each result, so few terms go by slices.
    has_few = x.size > SMALL and 1 < count_along(x, axis) <= min(FEW_TERMS, x.size**0.5 / 16)
    if not (has_few and x.ndim - 1 in axis and x.dtype.char in "fd"):
        return ufunc.reduce(x, axis, keepdims=keepdims)
    terms = np.moveaxis(x, axis, range(len(axis)))
    first, second, *rest = [terms[at] for at in np.ndindex(terms.shape[: len(axis)])]
    out = ufunc(first, second)
    for term in rest:
        ufunc(out, term, out=out)
    return np.expand_dims(out, axis) if keepdims else out


def count_along(x: Any, axis: tuple[int, ...]) -> int:
    return math.prod([x.shape[k] for k in axis])


def quick_sum(x: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    """`x.sum`, by BLAS where NumPy's own loop is slow: across rows, and along short ones."""
    if type(x) is not np.ndarray:
        return x.sum(axis=axis, keepdims=keepdims)
    if x.dtype.char in "fd" and x.flags.c_contiguous:
        plan = _as_product(x.shape, axis, keepdims, x.dtype)
        if plan is not None:
            matrix, across_rows, shape = plan
            ones = _ones(matrix[not across_rows], x.dtype)
            x = x if x.ndim == 2 and x.shape == matrix else x.reshape(matrix)
            return (ones.dot(x) if across_rows else x.dot(ones)).reshape(shape)
    return reduced(np.add, x, axis, keepdims)


@functools.lru_cache(maxsize=1024)
def _as_product(
    shape: tuple[int, ...], axis: tuple[int, ...], keepdims: bool, dtype: np.dtype
) -> Any:
    """The matrix to see an array as, which way to sum it, and the shape of the result."""
    summed, kept = (
        [k for k, n in enumerate(shape) if n != 1 and (k in axis) == side] for side in (True, False)
    )
    if not summed or not kept or 0 in shape:
        return None
    terms, sums = (math.prod([shape[k] for k in axes]) for axes in (summed, kept))
    result = reduced_shape(shape, axis, keepdims)
    if summed[-1] < kept[0] and terms <= 1 << 16 and not loses_digits(dtype, terms):
        return (terms, sums), True, result
    return ((sums, terms), False, result) if kept[-1] < summed[0] and terms <= 128 else None


_ones = functools.lru_cache(maxsize=16)(np.ones)


def only_where(keeps: Any, x: Any) -> Any:
    """`np.where(keeps, x, 0)`. On large arrays it multiplies the bits, which takes no branch."""
    is_plain = type(x) is type(keeps) is np.ndarray and keeps.dtype == bool
    if is_plain and keeps.size > 1024 and x.dtype.char in "fd":
        return (x.view(f"i{x.itemsize}") * keeps).view(x.dtype)
    return np.where(keeps, x, 0)


def zero_where(drops: Any, x: Any) -> Any:
    """`np.where(drops, 0, x)`."""
    is_large = type(drops) is np.ndarray and drops.size > 1024 and type(x) is np.ndarray
    return only_where(~drops, x) if is_large else np.where(drops, 0, x)


def broadcast_to(x: Any, shape: tuple[int, ...]) -> Any:
    """`np.broadcast_to`, several times sooner for a contiguous array of the same rank or none."""
    if issubclass(type(x), np.generic):
        return np.ndarray(shape, x.dtype, x, 0, (0,) * len(shape))
    strides = _broadcast_strides(x.shape, shape, x.itemsize) if type(x) is np.ndarray else None
    if strides is None or not x.flags.c_contiguous:
        return np.broadcast_to(x, shape)
    return np.ndarray(shape, x.dtype, x.data.toreadonly(), 0, strides)


@functools.lru_cache(maxsize=1024)
def _broadcast_strides(small: tuple[int, ...], shape: tuple[int, ...], itemsize: int) -> Any:
    if len(small) != len(shape) or 0 in small or any(n not in (1, m) for n, m in zip(small, shape)):
        return None
    return tuple([math.prod(small[k + 1 :]) * itemsize * (n > 1) for k, n in enumerate(small)])


def unbroadcast(part: Any, shape: tuple[int, ...], dtype: np.dtype) -> Any:
    """Sum over the axes that broadcasting added to `shape` or stretched, and restore the dtype."""
    if part.shape != shape:
        part = quick_sum(part, stretched_axes(shape, part.shape), part.ndim == len(shape))
        part = part if part.shape == shape else part.reshape(shape)
    if part.dtype == dtype:
        return part
    return (part if is_complex(dtype) or not is_complex(part) else part.real).astype(dtype)


@functools.lru_cache(maxsize=1024)
def stretched_axes(shape: tuple[int, ...], result: tuple[int, ...]) -> tuple[int, ...]:
    """The axes of `result` that broadcasting made from `shape`."""
    added = len(result) - len(shape)
    if added < 0 or any(n not in (1, m) for n, m in zip(shape, result[added:])):
        raise ValueError(f"A rule returned shape {result} for an argument of shape {shape}.")
    return (*range(added), *[k for k, n in enumerate(shape, added) if n != result[k]])
