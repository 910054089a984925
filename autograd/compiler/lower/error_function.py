"""erf, erfc and ndtr as polynomials beside an exponential, which fuse and run across lanes.

Each spells its exponential as its rule does, so a value and its slope share one.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np

from autograd.engine.types import Array

_KNEE = 3.0  # u = _KNEE / (z + _KNEE) takes z from [0, inf] to [1, 0], where erfcx / u is smooth


@functools.cache
def _tail_coefficients(itemsize: int) -> list[float]:
    """Of q, in powers of 2u - 1, where erfcx(z) = u (1 + (1 - u) q). That is exact at zero."""
    from scipy.special import erfcx  # slow to import

    nodes = np.polynomial.chebyshev.chebpts1(256)  # many, so that their rounding averages out
    u = (nodes + 1) / 2
    q = (erfcx(_KNEE / u - _KNEE) / u - 1) / (1 - u)
    powers = np.zeros(22 if itemsize == 8 else 9)
    for _ in range(2):  # the second fit takes out the rounding of the first, which LAPACK decides
        rest = q - np.polynomial.polynomial.polyval(nodes, powers)
        series = np.polynomial.chebyshev.chebfit(nodes, rest, len(powers) - 1, w=1 - u)
        powers += np.polynomial.chebyshev.cheb2poly(series)
    return powers.tolist()


def polynomial(coefficients: Sequence[float], x: Array) -> Array:
    total = coefficients[-1] * x
    for coefficient in coefficients[-2:0:-1]:
        total = (total + coefficient) * x
    return total + coefficients[0]


def _erfcx(z: Array) -> Array:
    u = _KNEE / (z + _KNEE)
    return u * (1 + (1 - u) * polynomial(_tail_coefficients(z.dtype.itemsize), 2 * u - 1))


def erfc(x: Array) -> Array:
    tail = np.exp(-x * x) * _erfcx(np.abs(x))
    return np.where(x < 0, 2 - tail, tail)


def ndtr(x: Array) -> Array:
    tail = np.exp(-0.5 * x * x) * _erfcx(np.abs(x) * math.sqrt(0.5)) * 0.5
    return np.where(x < 0, tail, 1 - tail)


def erf(x: Array) -> Array:
    terms = range(13 if x.dtype.itemsize == 8 else 7)
    taylor = [2 / math.sqrt(math.pi) * (-1) ** n / math.factorial(n) / (2 * n + 1) for n in terms]
    far = np.copysign(1 - np.exp(-x * x) * _erfcx(np.abs(x)), x)
    return np.where(np.abs(x) < 0.5, x * polynomial(taylor, x * x), far)  # near zero, far cancels
