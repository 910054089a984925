"""How SciPy reads its arguments: in one precision, checked, and often only in part."""

from typing import Any

import numpy as np

from autograd.engine.traits import MaskRule
from autograd.engine.types import Array
from autograd.ops.complex_rules import conjugate
from autograd.ops.families import elementwise
from autograd.ops.linalg.matrices import eye_like, triangle
from autograd.ops.linalg.solving import for_lapack

# A primitive instead of a Python `if`, so that the check also works under vmap.
finite = elementwise(
    lambda x: np.asarray_chkfinite(x).copy(),
    lambda g, _out, _x: g,
    name="check_finite",
    mask_rule=MaskRule.PASSES,
    may_fail=True,
)


def checked(check_finite: bool, *arrays: Any) -> list[Any]:
    """The arrays as LAPACK gets them."""
    return [finite(array) if check_finite else array for array in for_lapack(*arrays)]


def require_square(*arrays: Array) -> None:
    for a in arrays:
        if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
            raise ValueError(f"Expected a square matrix or a stack of them, got shape {a.shape}.")


def adjoint(a: Array) -> Array:
    return conjugate(a.mT)


def hermitian(a: Array, lower: bool) -> Array:
    """The Hermitian matrix that has one triangle of `a`, and the real part of its diagonal."""
    require_square(a)
    half = triangle(a, lower, diagonal=False)
    return np.where(eye_like(a) != 0, a.real, half + adjoint(half))


def structured(a: Array, assume_a: str | None, lower: bool) -> Array:
    """The matrix that SciPy takes `a` for. What it does not read has gradient 0."""
    require_square(a)
    match assume_a:
        case None | "gen" | "general" | "banded":
            return a
        case "diagonal" | "tridiagonal":
            places = np.arange(a.shape[-1])
            return np.where(abs(places[:, None] - places) <= int(assume_a == "tridiagonal"), a, 0)
        case "lower triangular" | "upper triangular":
            return triangle(a, lower=assume_a == "lower triangular")
        case "sym" | "symmetric":
            return triangle(a, lower) + triangle(a, lower, diagonal=False).mT
        case "her" | "hermitian" | "pos" | "positive definite":
            return hermitian(a, lower)
    raise ValueError(f"{assume_a} is not a recognized matrix structure")
