"""Long sums of narrow floats, which are added up in float64.

A running total in float32 rounds each term to its own last digit, and so loses whole percents over
ten million terms. One in float16 stops counting at 2,048.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

LONG_SUM = 1024  # float32 terms; up to here, speed counts for more than the last two digits
LONG_PRODUCT = 1 << 14  # the same for a product by BLAS, which keeps several totals
RUN = 32  # so many terms in a row are within 1e-6 in float32, so only their totals need float64
CACHED = 1 << 16  # elements that are widened at once


def loses_digits(dtype: np.dtype, terms: int) -> bool:
    """Whether a sum of so many terms needs a total that is wider than they are."""
    return terms > LONG_SUM if dtype.char in "fF" else terms > 2 and dtype.char == "e"


def is_narrow(dtype: np.dtype) -> bool:
    """Whether these are real or complex numbers with fewer digits than float64."""
    return dtype.kind in "fc" and dtype.itemsize < wide(dtype).itemsize


def wide(dtype: np.dtype) -> np.dtype:
    """float64, or complex128."""
    return np.promote_types(dtype, np.float64)


def wide_sum(x: np.ndarray, axis: tuple[int, ...], keepdims: bool) -> Any:
    """`x.sum`, rounded to the dtype of `x` at the end. Widening is slow, so runs go first."""
    parts: list[Any] = [x]
    if x.size > CACHED:
        k = max(axis, key=x.shape.__getitem__)
        runs = x.shape[k] // RUN
        head, tail = np.split(x, [runs * RUN], k)
        head = head.reshape(*x.shape[:k], RUN, runs, *x.shape[k + 1 :])
        parts = [np.add.reduce(head, k, np.promote_types(x.dtype, np.float32)), tail]
    total: Any = sum(np.sum(part, axis, wide(x.dtype), keepdims=keepdims) for part in parts)
    return total.astype(x.dtype)


def long_product(product: Callable[..., Any], a: Any, b: Any, axis: int = -1) -> Any:
    """`product(a, b)`, which sums along the last axis of `a` and this axis of `b`."""
    dtype, terms = np.result_type(a, b), a.shape[-1]
    if not loses_digits(dtype, terms):
        return product(a, b)
    step = max(256, CACHED * terms // max(a.size + b.size, 1))
    cuts = range(step, terms, step)
    pieces = zip(np.split(a, cuts, -1), np.split(b, cuts, axis))
    total: Any = sum(product(u.astype(wide(dtype)), v.astype(wide(dtype))) for u, v in pieces)
    return total.astype(dtype)
