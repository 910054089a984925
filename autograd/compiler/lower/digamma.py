"""Digamma, by Stirling's series a few steps to the right, so that it fuses.

Negative arguments are reflected. All of it is in float64, since the terms partly cancel.
"""

import math

import numpy as np

from autograd.compiler.lower.error_function import polynomial
from autograd.engine.types import Array

STEPS = 9  # from where the series below are exact to rounding
_BERNOULLI = {2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30, 10: 5 / 66, 12: -691 / 2730, 14: 7 / 6}
_BERNOULLI |= {16: -3617 / 510}
_DIGAMMA = [0.0, *[b / n for n, b in _BERNOULLI.items()]]  # in powers of 1 / x²


def _rising(x: Array) -> tuple[Array, Array]:
    """The product of x + 1 ... x + STEPS - 1, and its derivative."""
    product, slope = (x + 1) * (x + 2), 2 * x + 3
    for k in range(3, STEPS):
        product, slope = product * (x + k), slope * (x + k) + product
    return product, slope


def _digamma(x: Array) -> Array:
    z = np.where(x < 0, 1 - x, x)
    is_far = z > STEPS
    near = np.where(is_far, 1, z)
    product, slope = _rising(near)
    w = np.where(is_far, z, z + STEPS)
    r = 1 / w
    right = np.log(w) - r / 2 - polynomial(_DIGAMMA, r * r)
    right = right - np.where(is_far, 0, slope / product + 1 / near)
    angle = math.pi * (x - np.rint(x))
    cotangent = np.cos(angle) / np.where(angle == 0, np.nan, np.sin(angle))
    return np.where(x < 0, right - math.pi * cotangent, right)


def digamma(x: Array) -> Array:
    return _digamma(x.astype(np.float64)).astype(x.dtype)


def digamma_drop(a: Array, b: Array) -> Array:
    """digamma(a) - digamma(a + b). For positive numbers each term is divided by b on paper."""
    dtype, a, b = a.dtype, a.astype(np.float64), b.astype(np.float64)
    r, s = 1 / (a + STEPS), 1 / (a + b + STEPS)
    at_r, quotient = _DIGAMMA[-1], 0  # Horner's scheme, and its divided difference
    for coefficient in _DIGAMMA[-2::-1]:
        at_r, quotient = at_r * (r * r) + coefficient, quotient * (s * s) + at_r
    steps = sum(b / (a + b + k) / (a + k) for k in range(STEPS))
    drop = -np.log1p(b * r) - b * s * r * (0.5 + (r + s) * quotient) - steps
    is_plain = (a > 0) & (b > -a / 2) & (b < np.inf)
    return np.where(is_plain, drop, _digamma(a) - _digamma(a + b)).astype(dtype)
