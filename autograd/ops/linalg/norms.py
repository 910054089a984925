"""Norms and condition numbers. At zero a norm has gradient 0, and its second derivative is NaN."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from autograd.engine.operation import stop
from autograd.engine.traits import MaskRule
from autograd.engine.types import Array, Axes, Axis
from autograd.ops.dispatch import floating, implements
from autograd.ops.families import reduction
from autograd.ops.linalg.determinants import inverse_or_nan, slogdet
from autograd.ops.linalg.matrices import magnitude, require_matrix
from autograd.ops.reductions.basic import unreduced
from autograd.util.arrays import is_complex
from autograd.util.fast_numpy import count_along
from autograd.util.precision import loses_digits


def _sum_of_squares(x: np.ndarray, axis: Axes) -> Array:
    if len(axis) == x.ndim:
        flat = x.ravel("K")
        return flat @ flat
    return np.einsum(
        x, range(x.ndim), x, range(x.ndim), [k for k in range(x.ndim) if k not in axis]
    )


@np.errstate(all="ignore")
def _length(x: np.ndarray, axis: Axes, keepdims: bool) -> Array:
    if x.itemsize < 8 and loses_digits(x.dtype, count_along(x, axis)):
        return _length(x.astype(np.float64), axis, keepdims).astype(x.dtype)
    squares, limits = _sum_of_squares(x, axis), np.finfo(x.dtype)
    out = np.sqrt(squares)
    out_of_range = (squares < limits.tiny / limits.eps) | (squares > limits.max)
    if out_of_range.any():  # these alone are done again, scaled
        rows = np.moveaxis(x, axis, range(-len(axis), 0))[out_of_range]
        within = tuple(range(1, rows.ndim))
        scale = magnitude(rows, within)
        out = np.array(out)
        out[out_of_range] = scale.ravel() * np.sqrt(_sum_of_squares(rows / scale, within))
    return np.expand_dims(out, axis)[()] if keepdims else out[()]


def _length_rule(g: Array, out: Array, x: Array, axis: Axes, keepdims: bool) -> Array:
    # At zero any divisor gives the gradient 0. One with a root in it has no derivative there.
    divisor = np.where(out == 0, 1 + np.sqrt(out), out)
    return unreduced(g, axis, keepdims) * (x / unreduced(divisor, axis, keepdims))


length = reduction(_length, _length_rule, name="norm", mask_rule=MaskRule.SCALES)


def _euclidean(x: Array, axis: Axes, keepdims: bool) -> Array:
    if not is_complex(x):
        return length(x, axis=axis, keepdims=keepdims)
    # By the parts, since the kink of abs would lose the curvature at an element that is zero.
    norm = length(np.stack([x.real, x.imag], -1), axis=(*axis, x.ndim), keepdims=keepdims)
    return norm[..., 0][()] if keepdims else norm


def _with_cusp(norm: Array) -> Array:
    """The same numbers, with gradient 0 and no second derivative where they are zero."""
    return np.where(norm == 0, np.minimum(norm, 1) ** 1.5, norm)


def _extreme(sizes: Array, order: float, axis: Axis) -> Array:
    """The largest for a positive order, and the smallest for a negative one."""
    if order < 0:
        return np.min(sizes, axis, keepdims=True)
    largest = np.max if sizes.size else np.sum  # `initial` would take a share in ties at zero
    return largest(sizes, axis, keepdims=True)


def _power_norm(x: Array, order: float, axis: Axes) -> Array:
    sizes = np.abs(x)
    extreme = _extreme(sizes, order, axis)
    is_zero, scale = extreme == 0, magnitude(extreme, ())
    # An even power is smooth at zero, which it would not be behind the kink of abs.
    ratios = np.where(is_zero, 1, (sizes if order % 2 else x) / scale)
    total = np.sum(ratios**order, axis, keepdims=True)
    return np.where(is_zero, extreme, scale * total ** (1 / order))


def _of_vectors(x: Array, order: float | str, axis: Axes) -> Array:
    """This and `_of_matrices` keep the axes that they reduce."""
    if isinstance(order, str):
        raise ValueError(f"Invalid norm order {order!r} for vectors.")
    if order == 0:
        return np.sum((x != 0).astype(x.dtype), axis, keepdims=True)
    if order == 1:
        return _with_cusp(np.sum(np.abs(x), axis, keepdims=True))
    if order in (np.inf, -np.inf):
        return _with_cusp(_extreme(np.abs(x), order, axis))
    return _with_cusp(_power_norm(x, float(order), axis))


def _of_matrices(x: Any, order: Any, axis: Axes) -> Array:
    if order in (2, -2, "nuc"):
        s = np.linalg.svdvals(np.moveaxis(x, axis, (-2, -1)))
        norm = np.sum(s, -1) if order == "nuc" else _extreme(s, order, -1)[..., 0]
        return np.expand_dims(_with_cusp(norm), axis)
    if order not in (1, -1, np.inf, -np.inf):
        raise ValueError(f"Invalid norm order {order!r} for matrices.")
    summed, compared = axis if order in (1, -1) else axis[::-1]
    return _with_cusp(_extreme(np.sum(np.abs(x), summed, keepdims=True), order, compared))


def _norm_over(x: Array, order: Any, axis: Any, keepdims: bool, matrices: bool) -> Array:
    x, axis = floating(x), normalize_axis_tuple(axis, x.ndim)
    if order is None or order in (("fro", "f") if matrices else (2,)):
        return _euclidean(x, tuple(sorted(axis)), bool(keepdims))
    if is_complex(x) and not (matrices and order in (2, -2, "nuc")):
        x = np.abs(x)
    norm = (_of_matrices if matrices else _of_vectors)(x, order, axis)
    return norm if keepdims else np.squeeze(norm, axis)[()]


@implements(np.linalg.norm)
def _norm(x: Array, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Array:
    if axis is None and ord is None:
        return _vector_norm(x, keepdims=keepdims)
    if not isinstance(axis, tuple):
        axis = tuple(range(x.ndim)) if axis is None else (operator.index(axis),)
    if len(axis) not in (1, 2):
        raise ValueError(f"A norm is taken over one axis or two, not {len(axis)}.")
    return _norm_over(x, ord, axis, keepdims, matrices=len(axis) == 2)


@implements(np.linalg.vector_norm)
def _vector_norm(x: Array, /, *, axis: Axis = None, keepdims: bool = False, ord: Any = 2) -> Array:
    return _norm_over(x, ord, range(x.ndim) if axis is None else axis, keepdims, matrices=False)


@implements(np.linalg.matrix_norm)
def _matrix_norm(x: Array, /, *, keepdims: bool = False, ord: float | str = "fro") -> Array:
    return _norm_over(x, ord, (-2, -1), keepdims, matrices=True)


@implements(np.linalg.cond)
def _cond(x: Array, p: float | str | None = None) -> Array:
    require_matrix(x, square=p not in (None, 2, -2))
    if 0 in x.shape[-2:]:
        raise np.linalg.LinAlgError("cond is not defined on empty arrays")
    with np.errstate(all="ignore"):
        ratio = _condition(floating(x), p)
        is_infinite = np.isnan(ratio) & ~np.any(np.isnan(x), axis=(-2, -1))
        # Dividing by zero, unlike choosing the constant inf, leaves no finite gradient.
        return np.where(is_infinite, 1 / (0 * _matrix_norm(x)), ratio)


def _condition(x: Array, p: float | str | None) -> Array:
    if p in (None, 2, -2):
        s = np.linalg.svdvals(x)
        return s[..., -1] / s[..., 0] if p == -2 else s[..., 0] / s[..., -1]
    singular = slogdet(stop(x))[0] == 0
    return _matrix_norm(x, ord=p) * _matrix_norm(inverse_or_nan(x, singular), ord=p)
