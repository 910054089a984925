"""Eigenvalues and eigenvectors of any square matrix. Repeated values are as in `spectra.py`."""

from typing import Any

import numpy as np

from autograd.engine.operation import stop
from autograd.engine.traits import MaskRule
from autograd.engine.types import Array, Parts
from autograd.ops.complex_rules import as_for_reals
from autograd.ops.dispatch import implements
from autograd.ops.families import stacked
from autograd.ops.linalg.determinants import inverse_or_nan, slogdet
from autograd.ops.linalg.matrices import adjoint, magnitude, resolution, undefined_where
from autograd.ops.linalg.phases import by_anchors
from autograd.ops.linalg.spectra import gaps_of, kept_columns, over_gaps, through_values
from autograd.util.arrays import is_complex

EigResult = type(np.linalg.eig(np.empty((0, 0))))


def _always_complex(a: np.ndarray) -> tuple[Array, ...]:
    """NumPy's dtype depends on the numbers, which that of a primitive must not."""
    return tuple([x.astype(np.result_type(x, 1j), copy=False) for x in np.linalg.eig(a)])


def _left_vectors(a: Array, w: Array, v: Array) -> Array:
    """V⁻ᴴ. It is NaN if rounding cannot tell the matrix from one that has too few eigenvectors."""
    left = adjoint(inverse_or_nan(v, slogdet(stop(v))[0] == 0))
    conditions = np.max(np.abs(stop(left)), axis=-2, keepdims=True)
    is_close = np.abs(gaps_of(stop(w))) <= resolution(w.dtype) * magnitude(a) * conditions
    is_sensitive = conditions > float(np.finfo(w.dtype).eps) ** -0.25
    is_defective = is_close & is_sensitive & ~np.eye(w.shape[-1], dtype=bool)
    return undefined_where(np.any(is_defective, axis=(-2, -1), keepdims=True), left)


def _before_normalizing(v: Array, g: Array) -> Array:
    """LAPACK gives each vector length 1, and makes its largest element real."""
    largest = np.argmax(np.where(v.imag == 0, np.abs(stop(v)), 0), axis=-2)
    anchors = np.arange(v.shape[-2])[:, None] == largest[..., None, :]
    by_length = np.sum((np.conjugate(v) * g).real, axis=-2, keepdims=True)
    return g - v * by_length + by_anchors(v, anchors, [(v, g)])


def _eig_rule(g: Parts, out: Parts, a: Array, masks: Any, wanted: Parts) -> Any:
    w, v = out
    if not a.size:
        return [np.zeros(a.shape, a.dtype)], None
    left = _left_vectors(a, w, v)
    parts = [] if g[0] is None else [through_values(left, w, v, g[0], masks[0])]
    if g[1] is not None:
        turned = adjoint(v) @ _before_normalizing(v, g[1])
        parts.append(left @ over_gaps(turned, np.conjugate(w), kept_columns(masks[1])) @ adjoint(v))
    return [sum(parts[1:], parts[0])], None


eig = stacked(_always_complex, vjp=_eig_rule, name="eig", mask_rule=MaskRule.DELEGATES)
as_for_reals(eig)


@implements(np.linalg.eig)
def _eig(a: Array) -> tuple[Array, ...]:
    w, v = eig(a)
    if is_complex(a) or np.any(w.imag != 0):  # under jit this branch is a guard
        return EigResult(w, v)
    return EigResult(w.real.copy(), v.real.copy())


def _eigvals_order(a: np.ndarray, w: np.ndarray) -> Array:
    """Where in `w` each of `eigvals(a)` is. Without vectors, LAPACK may find another order."""
    wanted = np.linalg.eigvals(a)
    order = np.broadcast_to(np.arange(w.shape[-1]), w.shape).copy()
    for at in map(tuple, np.argwhere(np.any(wanted != w, axis=-1))):
        from scipy.optimize import linear_sum_assignment

        order[at] = linear_sum_assignment(np.abs(wanted[at][:, None] - w[at]))[1]
    return order


eigvals_order = stacked(_eigvals_order, name="eigvals_order", core=(2, 1))


@implements(np.linalg.eigvals)
def _eigvals(a: Array) -> Array:
    w = _eig(a)[0]
    return np.take_along_axis(w, eigvals_order(a, w), -1)
