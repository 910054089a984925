"""Eigenvalues, singular values and norms."""

from typing import Any

import numpy as np
import scipy.linalg

from autograd.engine.operation import stop
from autograd.engine.types import Array
from autograd.errors import unsupported
from autograd.ops.complex_rules import conjugate
from autograd.ops.dispatch import floating
from autograd.ops.families import stacked
from autograd.ops.linalg.solving import substitute
from autograd.ops.replacements import replaces
from autograd.scipy.linalg.arguments import adjoint, checked, finite, hermitian, require_square


@replaces("scipy.linalg")
def norm(
    a: Any, ord: Any = None, axis: Any = None, keepdims: bool = False, check_finite: bool = True
) -> Array:
    return np.linalg.norm(finite(floating(a)) if check_finite else a, ord, axis, keepdims)


@replaces("scipy.linalg")
def svd(
    a: Any,
    full_matrices: bool = True,
    compute_uv: bool = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
    lapack_driver: str = "gesdd",
) -> Any:
    # The vectors of gesvd have other signs.
    if lapack_driver != "gesdd" and (compute_uv or lapack_driver != "gesvd"):
        raise unsupported(f"scipy.linalg.svd with lapack_driver={lapack_driver!r}")
    (a,) = checked(check_finite, a)
    return tuple(np.linalg.svd(a, full_matrices)) if compute_uv else np.linalg.svdvals(a)


@replaces("scipy.linalg")
def svdvals(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    return svd(a, compute_uv=False, check_finite=check_finite)


def _vectors_of_scipy(a: np.ndarray, b: np.ndarray, general: bool, **options: Any) -> np.ndarray:
    def of_one(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return scipy.linalg.eigh(a, b if general else None, check_finite=False, **options)[1]

    return np.vectorize(of_one, signature="(n,n),(n,n)->(n,k)")(a, b)


constant_vectors = stacked(_vectors_of_scipy, name="constant_eigenvectors", core=(2, 2))


def _reduced(a: Array, factor: Array, kind: int) -> Array:
    """The matrix of the ordinary problem that has the eigenvalues of the generalized one."""
    if kind != 1:
        return adjoint(factor) @ a @ factor
    return substitute(factor, adjoint(substitute(factor, a, lower=True)), lower=True)


def _subset(w: Array, by_index: Any, by_value: Any) -> Any:
    """The index of the eigenvalues that were asked for."""
    if by_value is not None:
        if by_index is not None or w.ndim > 1 or not by_value[0] < by_value[1]:
            raise ValueError("subset_by_value takes low < high, one matrix and no subset_by_index.")
        return (w > by_value[0]) & (w <= by_value[1])
    if by_index is None:
        return slice(None)
    first, last = map(int, by_index)
    if not 0 <= first <= last < w.shape[-1]:
        raise ValueError(f"subset_by_index must be in order, and from 0 to {w.shape[-1] - 1}.")
    return slice(first, last + 1)


@replaces("scipy.linalg")
def eigh(
    a: Any,
    b: Any = None,
    *,
    lower: bool = True,
    eigvals_only: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Any = None,
    subset_by_value: Any = None,
    driver: str | None = None,
) -> Any:
    general = b is not None
    if driver not in (None, *(("gv", "gvd", "gvx") if general else ("ev", "evd", "evr", "evx"))):
        raise ValueError(f"The driver {driver!r} does not solve this kind of problem.")
    if general and type not in (1, 2, 3):
        raise ValueError('"type" keyword only accepts 1, 2, and 3.')
    given = checked(check_finite, a, b) if general else checked(check_finite, a)
    require_square(*given)
    a, b = given[0], given[-1]
    if general:
        factor = np.linalg.cholesky(hermitian(b, lower))
        ordinary = _reduced(hermitian(a, lower), factor, type)
    w, v = np.linalg.eigh(ordinary if general else a, "L" if lower else "U")
    wanted = _subset(w, subset_by_index, subset_by_value)
    if eigvals_only:
        return w[..., wanted]
    v = v[..., wanted]
    if general:
        v = factor @ v if type == 3 else substitute(adjoint(factor), v, lower=False)
    # Each of LAPACK's drivers chooses other signs, so SciPy is asked for its choice.
    options: dict[str, Any] = {"general": general, "lower": lower, "type": type, "driver": driver}
    for key, bounds in ("subset_by_index", subset_by_index), ("subset_by_value", subset_by_value):
        options[key] = None if bounds is None else tuple(bounds)
    overlap = np.sum(conjugate(stop(v)) * constant_vectors(a, b, **options), -2, keepdims=True)
    return w[..., wanted], v * np.where(overlap.real < 0, w.dtype.type(-1), w.dtype.type(1))


@replaces("scipy.linalg")
def eigvalsh(a: Any, b: Any = None, **options: Any) -> Array:
    return eigh(a, b, eigvals_only=True, **options)


@replaces("scipy.linalg")
def eig(
    a: Any,
    b: Any = None,
    left: bool = False,
    right: bool = True,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    homogeneous_eigvals: bool = False,
) -> Any:
    if b is not None or left:
        raise unsupported(f"scipy.linalg.eig with {'left=True' if left else 'a second matrix'}")
    (a,) = checked(check_finite, a)
    require_square(a)
    w, *vectors = np.linalg.eig(a) if right else [np.linalg.eigvals(a)]
    w = w.astype(np.promote_types(w.dtype, np.complex64))
    if homogeneous_eigvals:
        w = np.stack([w, np.ones(w.shape, w.dtype)], axis=-2)
    return (w, *vectors) if right else w


@replaces("scipy.linalg")
def eigvals(
    a: Any,
    b: Any = None,
    overwrite_a: bool = False,
    check_finite: bool = True,
    homogeneous_eigvals: bool = False,
) -> Array:
    return eig(
        a, b, right=False, check_finite=check_finite, homogeneous_eigvals=homogeneous_eigvals
    )
