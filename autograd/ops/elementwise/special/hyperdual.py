"""Numbers that carry two derivatives through a loop whose length depends on the numbers."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np


class Hyperdual:
    """An array, its derivatives along two directions, and the mixed one."""

    __array_ufunc__ = None  # an array on the left leaves the operation to this class

    def __init__(self, *parts: Any) -> None:
        self.parts = parts

    def __getitem__(self, index: np.ndarray) -> "Hyperdual":
        return Hyperdual(*[part[index] for part in self.parts])

    def __add__(self, other: Any) -> "Hyperdual":
        if isinstance(other, Hyperdual):
            return Hyperdual(*[a + b for a, b in zip(self.parts, other.parts)])
        return Hyperdual(self.parts[0] + other, *self.parts[1:])

    def __mul__(self, other: Any) -> "Hyperdual":
        if not isinstance(other, Hyperdual):
            return Hyperdual(*[part * other for part in self.parts])
        (a, a1, a2, a12), (b, b1, b2, b12) = self.parts, other.parts
        mixed = a12 * b + a1 * b2 + a2 * b1 + a * b12
        return Hyperdual(a * b, a1 * b + a * b1, a2 * b + a * b2, mixed)

    def __neg__(self) -> "Hyperdual":
        return self * -1

    def __sub__(self, other: Any) -> "Hyperdual":
        return self + -other

    def __truediv__(self, other: "Hyperdual") -> "Hyperdual":
        return self * other.inverse()

    def inverse(self) -> "Hyperdual":
        x, x1, x2, x12 = self.parts
        r1, r2 = x1 / x, x2 / x
        return Hyperdual(1 / x, -r1 / x, -r2 / x, (2 * r1 * r2 - x12 / x) / x)

    def log(self) -> "Hyperdual":
        x, x1, x2, x12 = self.parts
        return Hyperdual(np.log(x), x1 / x, x2 / x, x12 / x - (x1 / x) * (x2 / x))

    def mapped(self, value: Any, slope: Any, curvature: Any) -> "Hyperdual":
        """A function of this, from that function's own derivatives."""
        _, x1, x2, x12 = self.parts
        return Hyperdual(value, slope * x1, slope * x2, slope * x12 + curvature * x1 * x2)


def variable(x: np.ndarray, first: bool = False, second: bool = False) -> Hyperdual:
    """`x`, moving along the directions that are named."""
    return Hyperdual(x, np.full_like(x, first), np.full_like(x, second), np.zeros_like(x))


MOST_TERMS = 30_000  # a shape parameter a needs some 9 √a


def summed(terms: Iterator[Hyperdual]) -> Hyperdual:
    """The sum of a series, or NaN where it has not converged."""
    total = next(terms)
    moved = moving = np.ones_like(total.parts[0], bool)
    for term in itertools.islice(terms, MOST_TERMS):
        total = total + term
        moves = np.any(np.abs(term.parts) > 1e-17 * np.abs(total.parts), axis=0)
        moving, moved = moves | moved, moves  # every other term may be small
        if not moving.any():
            break
    return total * np.where(moving, np.nan, 1)


def continued_fraction(first: Hyperdual, rest: Iterable[tuple[Hyperdual, Any]]) -> Hyperdual:
    """1 / (first + a₁ / (b₁ + a₂ / (b₂ + ...))) for the pairs (a, b), as Steed's series."""

    def terms() -> Iterator[Hyperdual]:
        term = ratio = first.inverse()
        for a, b in rest:
            yield term
            product = a * ratio
            ratio = (product + b).inverse()
            term = -(term * product * ratio)

    return summed(terms())
