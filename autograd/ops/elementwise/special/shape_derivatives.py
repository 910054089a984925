"""Derivatives of the incomplete gamma and beta functions with respect to their shape parameters.

The nearer tail is an elementary factor times a series or a continued fraction. That gives the
derivatives of its logarithm, and SciPy gives the tail itself, so small tails keep their digits.
`by` lists the positions of the one or two parameters.
"""

import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np

from autograd.engine.types import Array, Function
from autograd.ops.elementwise.special.gamma import polygamma, polygamma_drop
from autograd.ops.elementwise.special.hyperdual import (
    Hyperdual,
    continued_fraction,
    summed,
    variable,
)
from autograd.ops.elementwise.special.registering import from_scipy

By = tuple[int, ...]


def _variables(by: By, *parameters: np.ndarray) -> list[Hyperdual]:
    return [variable(x, at == by[0], by[1:] == (at,)) for at, x in enumerate(parameters)]


def _derivative(tail: np.ndarray, log: Hyperdual, by: By) -> np.ndarray:
    _, first, second, mixed = log.parts
    return tail * (first if len(by) == 1 else mixed + first * second)


# The next two give derivatives only, since SciPy has the value of the tail.


def _log_gamma(a: Hyperdual) -> Hyperdual:
    return a.mapped(0, *[polygamma.forward(a.parts[0], order) for order in (0, 1)])


def _log_beta(a: Hyperdual, b: Hyperdual) -> Hyperdual:
    (p, p1, p2, _), (q, q1, q2, _) = a.parts, b.parts  # both are linear in the directions
    by_a = a.mapped(0, *[polygamma_drop.forward(p, q, order) for order in (0, 1)])
    by_b = b.mapped(0, *[polygamma_drop.forward(q, p, order) for order in (0, 1)])
    return by_a + by_b + Hyperdual(0, 0, 0, -polygamma.forward(p + q, 1) * (p1 * q2 + p2 * q1))


def _log_lower_gamma(a: Hyperdual, x: np.ndarray) -> Hyperdual:
    def terms() -> Iterator[Hyperdual]:
        term = variable(np.ones_like(x))
        for n in itertools.count(1):
            yield term
            term = term * x / (a + n)

    return a * np.log(x) - _log_gamma(a + 1) + summed(terms()).log()


def _log_upper_gamma(a: Hyperdual, x: np.ndarray) -> Hyperdual:
    gap = -a + x
    pairs = (((a - n) * n, gap + (2 * n + 1)) for n in itertools.count(1))
    return a * np.log(x) - _log_gamma(a) + continued_fraction(gap + 1, pairs).log()


def _log_lower_beta(a: Hyperdual, b: Hyperdual, x: Hyperdual, logs: Hyperdual) -> Hyperdual:
    """`logs` is a log x + b log(1 - x), which the caller can form without cancellation."""

    def pairs() -> Iterator[tuple[Hyperdual, int]]:
        yield -(a + b) * x / (a + 1), 1
        for m in itertools.count(1):
            middle = a + 2 * m
            yield (b - m) * x * m / ((middle - 1) * middle), 1
            yield -(a + m) * (a + b + m) * x / (middle * (middle + 1)), 1

    fraction = continued_fraction(variable(np.ones_like(x.parts[0])), pairs())
    # a B(a, b) = (a + b) B(a + 1, b). This form does not cancel for a small a.
    return logs - (a + b).log() - _log_beta(a + 1, b) + fraction.log()


def _beta_derivative(a: Hyperdual, b: Hyperdual, x: Hyperdual, y: Hyperdual, by: By) -> np.ndarray:
    """Of I(a, b, x), where y = 1 - x."""
    p, q, u, v = (number.parts[0] for number in (a, b, x, y))
    found = np.where((p > 0) & (q > 0) & (u >= 0) & (v >= 0), 0, np.nan)
    inside, is_low = (found == 0) & (u > 0) & (v > 0), u * (p + q + 2) < p + 1
    log_x, log_y = x.log(), y.log()
    log_x = Hyperdual(np.where(u < v, np.log(u), np.log1p(-v)), *log_x.parts[1:])
    log_y = Hyperdual(np.where(u < v, np.log1p(-u), np.log(v)), *log_y.parts[1:])
    logs, lower, upper = a * log_x + b * log_y, from_scipy("betainc"), from_scipy("betaincc")
    if (at := inside & is_low).any():
        tail = np.where(u < v, lower(p, q, u), upper(q, p, v))[at]
        found[at] = _derivative(tail, _log_lower_beta(a[at], b[at], x[at], logs[at]), by)
    if (at := inside & ~is_low).any():
        tail = np.where(u < v, upper(p, q, u), lower(q, p, v))[at]
        found[at] = -_derivative(tail, _log_lower_beta(b[at], a[at], y[at], logs[at]), by)
    return found


def _on_vectors(function: Function) -> Function:
    """Let a function of float64 vectors take arrays that broadcast."""

    @functools.wraps(function)
    def broadcasting(*args: np.ndarray, by: By) -> Array:
        arrays = np.broadcast_arrays(*args)
        with np.errstate(all="ignore"):
            found = function(*[x.astype(np.float64).ravel() for x in arrays], by=by)
        return found.reshape(arrays[0].shape).astype(np.result_type(*args))[()]

    return broadcasting


@_on_vectors
def of_gammainc(a: np.ndarray, x: np.ndarray, by: By) -> np.ndarray:
    found = np.where((a > 0) & (x >= 0), 0, np.nan)
    inside, (shape,) = (found == 0) & (x > 0) & (x < np.inf), _variables(by, a)
    if (at := inside & (x < a + 1)).any():
        tail = from_scipy("gammainc")(a[at], x[at])
        found[at] = _derivative(tail, _log_lower_gamma(shape[at], x[at]), by)
    if (at := inside & (x >= a + 1)).any():
        tail = from_scipy("gammaincc")(a[at], x[at])
        found[at] = -_derivative(tail, _log_upper_gamma(shape[at], x[at]), by)
    return found


@_on_vectors
def of_betainc(a: np.ndarray, b: np.ndarray, x: np.ndarray, by: By) -> np.ndarray:
    first, second = _variables(by, a, b)
    return _beta_derivative(first, second, variable(x), variable(1 - x), by)


# Fisher's expansion: stdtr is ndtr(t) - t φ(t) Σ Pₙ(t²) / dfⁿ. These are P₁ to P₄.
_FISHER = (
    np.array([1, 1]) / 4,
    np.array([3, -7, -5, -3]) / 96,
    np.array([1, -11, 14, 6, -3, -15]) / 384,
    np.array([15, -375, 2225, -2141, -939, -213, 915, 945]) / 92160,
)


def _of_nearly_normal(df: np.ndarray, t: np.ndarray, order: int) -> np.ndarray:
    total = sum(
        math.prod(range(-n, -n - order, -1)) * np.polyval(p, t * t) * df ** (-n - order)
        for n, p in enumerate(_FISHER, 1)
    )
    return -t * np.exp(-t * t / 2) / math.sqrt(2 * math.pi) * total


@_on_vectors
def of_stdtr(df: np.ndarray, t: np.ndarray, by: By) -> np.ndarray:
    (nu,), half = _variables(by, df), variable(np.full_like(df, 0.5))
    y = (nu + t * t).inverse() * (t * t)
    x = Hyperdual(df / (df + t * t), *(-y).parts[1:])
    found = -np.sign(t) / 2 * _beta_derivative(nu * 0.5, half, x, y, by)
    is_nearly_normal = df > 1000 + 50 * t**4  # where the continued fraction cancels
    found = np.where(is_nearly_normal, _of_nearly_normal(df, t, len(by)), found)
    return np.where(np.isinf(t) & (df > 0), 0, found)
