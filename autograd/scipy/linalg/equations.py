"""Equations for a matrix: Sylvester's and Lyapunov's, and the square root."""

from typing import Any

import numpy as np
import scipy.linalg

from autograd.engine.operation import Operation
from autograd.engine.types import Array
from autograd.errors import unsupported
from autograd.ops.complex_rules import conjugate, holomorphic
from autograd.ops.families import stacked
from autograd.ops.linalg.matrices import eye_like, undefined_where
from autograd.ops.linalg.solving import for_lapack
from autograd.ops.replacements import replaces
from autograd.scipy.linalg.arguments import adjoint, checked, require_square
from autograd.util.arrays import is_complex

MAX_DIRECT = 9  # up to this size, SciPy solves the discrete equation as one linear system


def _sylvester(a: np.ndarray, b: np.ndarray, q: np.ndarray) -> np.ndarray:
    dtype = np.result_type(a, b, q)  # SciPy's real Schur form would be wrong for a complex q
    each = np.vectorize(scipy.linalg.solve_sylvester, [dtype], signature="(m,m),(n,n),(m,n)->(m,n)")
    return each(*[x.astype(dtype, copy=False) for x in (a, b, q)])


def _sylvester_rule(g: Array, x: Array, a: Array, b: Array, _q: Array) -> tuple[Array, ...]:
    by_q = sylvester(a.mT, b.mT, g)
    return -by_q @ x.mT, -x.mT @ by_q, by_q


sylvester: Operation = stacked(
    _sylvester, vjp=_sylvester_rule, name="solve_sylvester", core=(2, 2, 2)
)
holomorphic(sylvester)


@replaces("scipy.linalg")
def solve_sylvester(a: Any, b: Any, q: Any) -> Array:
    a, b, q = for_lapack(a, b, q)
    require_square(a, b)
    return sylvester(a, b, q)


@replaces("scipy.linalg")
def solve_continuous_lyapunov(a: Any, q: Any) -> Array:
    a, q = map(np.atleast_2d, checked(True, a, q))
    require_square(a, q)
    return sylvester(a, adjoint(a), q)


@replaces("scipy.linalg")
def solve_discrete_lyapunov(a: Any, q: Any, method: str | None = None) -> Array:
    a, q = checked(True, a, q)
    require_square(a, q)
    n = a.shape[-1]
    method = ("direct" if n <= MAX_DIRECT else "bilinear") if method is None else method.lower()
    # SciPy's identity matrices are of double precision, and so are its results.
    if method == "direct":
        pairs = a[..., :, None, :, None] * conjugate(a)[..., None, :, None, :]
        system = np.eye(n * n) - pairs.reshape(*a.shape[:-2], n * n, n * n)
        x = np.linalg.solve(system, q.reshape(*q.shape[:-2], n * n, 1))
        return x.reshape(*x.shape[:-2], n, n)
    if method != "bilinear":
        raise ValueError(f"Unknown solver {method}")
    inverse = np.linalg.inv(a + np.eye(n))
    cayley = inverse @ (a - eye_like(a))
    return sylvester(cayley, adjoint(cayley), -2 * inverse @ q @ adjoint(inverse))


def _root(a: np.ndarray) -> np.ndarray:
    out = np.vectorize(
        scipy.linalg.sqrtm, [np.promote_types(a.dtype, "F")], signature="(n,n)->(n,n)"
    )(a)
    if is_complex(a):
        return out
    if np.any(np.abs(out.imag) > 0):  # a traced step's dtype cannot depend on the numbers
        raise ValueError("The square root of this real matrix is complex. Pass A.astype(complex).")
    return out.real.copy()


def _root_rule(g: Array, out: Array, _a: Array) -> Array:
    # A singular root has no derivative, and LAPACK would quietly solve a nearby equation.
    singular = np.linalg.matrix_rank(out) < out.shape[-1]
    return undefined_where(singular[..., None, None], sylvester(out.mT, out.mT, g))


root = holomorphic(stacked(_root, _root_rule, name="sqrtm"))


@replaces("scipy.linalg")
def sqrtm(A: Any, *deprecated: Any, **also_deprecated: Any) -> Array:
    if deprecated or also_deprecated:
        raise unsupported("scipy.linalg.sqrtm with further arguments, such as disp or blocksize,")
    (a,) = for_lapack(A)
    a = a.reshape(1, 1) if a.size == 1 and a.ndim < 2 else a
    require_square(a)
    return root(a)
