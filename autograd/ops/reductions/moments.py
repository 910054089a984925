"""Means, spreads and covariances, also those that pass over NaN."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike

from autograd.engine.operation import stop
from autograd.engine.traits import MaskRule
from autograd.engine.types import Array, Axes, Axis, DType, Function
from autograd.errors import unsupported
from autograd.ops.complex_rules import conjugate
from autograd.ops.dispatch import as_array, as_mask, implements
from autograd.ops.families import elementwise
from autograd.ops.reductions.basic import axes_of, sum_p
from autograd.ops.shapes.reshaping import inverse_permutation
from autograd.util.arrays import as_float64, float_dtype, is_complex, is_inexact, real_dtype
from autograd.util.fast_numpy import count_along


def _unless(x: Array, is_wrong: Array, error: type[Exception], message: str) -> Array:
    if np.any(is_wrong):
        raise error(message)
    return x.copy()


# `x`, or an error. As a primitive, the test is repeated by jit and vmap and needs no guard.
unless = elementwise(
    _unless,
    lambda g, _out, _x, _is_wrong, **_: g,
    name="check",
    may_fail=True,
    mask_rule=MaskRule.PASSES,
)


# Means and spreads


class Sample:
    """The elements that a statistic is taken of. Its reductions keep their axes."""

    def __init__(
        self, a: Array, axis: Axis, dtype: DType, skips_nan: bool, where: Any = True
    ) -> None:
        self.dtype = np.dtype(dtype or float_dtype(a))
        if not is_inexact(self.dtype):
            raise unsupported(f"A mean or a spread with dtype={self.dtype}")
        self.values = a.astype(np.promote_types(self.dtype, np.float32), copy=False)
        self.axis: Axes = axes_of(a, axis)
        self.missing = np.isnan(a) if skips_nan else None
        self.skips_nan = skips_nan
        if where is not True:
            left_out = np.broadcast_to(~as_mask(where), a.shape)
            self.missing = left_out if self.missing is None else left_out | self.missing
        self.count: Any = count_along(a, self.axis)
        if self.missing is not None:
            self.count = self.sum((~self.missing).astype(real_dtype(self.values.dtype)))

    def present(self, x: Array, fill: float = 0) -> Array:
        return x if self.missing is None else np.where(self.missing, fill, x)

    def sum(self, x: Array) -> Array:
        return sum_p(x, axis=self.axis, keepdims=True)

    def mean(self, x: Array) -> Array:
        return self.sum(self.present(x)) / self.count

    def variance(self, x: Array, ddof: float) -> Array:
        squares = self.sum(np.square(self.present(x - self.mean(x))))
        freedom = self.count - ddof
        if self.missing is None:
            return squares / max(freedom, 0)
        return squares / np.where(freedom > 0, freedom, np.nan if self.skips_nan else 0)

    def deviation(self, x: Array, ddof: float) -> Array:
        if not x.size:
            return self.variance(x, ddof)
        # Moved into [0, 1], squares neither overflow nor vanish, and equal elements cancel exactly.
        fixed = stop(x)
        low = self.present(fixed, np.inf).min(self.axis, keepdims=True)
        span = self.present(fixed, -np.inf).max(self.axis, keepdims=True) - low
        is_flat = span == 0
        span = span + is_flat
        # At zero the power 3/2 has the root's value, a slope of 0 and no second derivative.
        # The spread of one number is 0 everywhere, like its variance.
        power = np.where(self.count == 1, 1, is_flat.astype(x.dtype) + 0.5)
        return span * self.variance((x - low) / span, ddof) ** power

    def finish(self, result: Array, keepdims: bool) -> Array:
        result = result if keepdims else result.squeeze(self.axis)
        return result.astype(self.dtype, copy=result.ndim == 0)[()]


def _of_sample(statistic: Function, skips_nan: bool) -> Function:
    def body(
        a: Array,
        axis: Axis = None,
        dtype: DType = None,
        out: None = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        where: Any = True,
        correction: float | None = None,
    ) -> Array:
        if correction is not None and ddof != 0:
            raise ValueError("ddof and correction can't be provided simultaneously.")
        ddof = ddof if correction is None else correction
        if is_complex(a):  # the variances of the two parts add up
            if dtype is not None:
                raise unsupported("dtype= for the spread of complex numbers")
            a = np.where(np.isnan(a), complex(np.nan, np.nan), a) if skips_nan else a
            spread = np.nanvar if skips_nan else np.var
            x, y = (
                spread(part, axis, ddof=ddof, keepdims=keepdims, where=where)
                for part in (a.real, a.imag)
            )
            return x + y if statistic is Sample.variance else np.sqrt(x + y)
        sample = Sample(a, axis, dtype, skips_nan, where)
        return sample.finish(statistic(sample, sample.values, ddof), keepdims)

    return body


implements(np.var)(_of_sample(Sample.variance, skips_nan=False))
implements(np.std)(_of_sample(Sample.deviation, skips_nan=False))
implements(np.nanvar)(_of_sample(Sample.variance, skips_nan=True))
implements(np.nanstd)(_of_sample(Sample.deviation, skips_nan=True))


@implements(np.nanmean)
def _nanmean(
    a: Array,
    axis: Axis = None,
    dtype: DType = None,
    out: None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Array:
    sample = Sample(a, axis, dtype, skips_nan=True, where=where)
    return sample.finish(sample.mean(sample.values), keepdims)


# Weighted means and covariances


def _aligned_weights(weights: Array, a: Array, axis: Axes | None) -> Array:
    if weights.shape == a.shape:
        return weights
    if axis is None:
        raise TypeError("Axis must be specified when shapes of a and weights differ.")
    if weights.shape != tuple([a.shape[position] for position in axis]):
        raise ValueError(f"Weights of shape {weights.shape} do not fit axis {axis} of {a.shape}.")
    shape = [n if position in axis else 1 for position, n in enumerate(a.shape)]
    return weights.transpose(inverse_permutation(axis)).reshape(shape)


@implements(np.average)
def _average(
    a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False
) -> Any:
    axis = axis if axis is None else normalize_axis_tuple(axis, a.ndim)
    if weights is None:
        mean = np.mean(a, axis, keepdims=keepdims)
        mass = mean.dtype.type(count_along(a, axes_of(a, axis)))
    else:
        weights = _aligned_weights(as_array(weights), a, axis)
        dtype = np.result_type(float_dtype(a), weights.dtype)
        weights = weights.astype(dtype, copy=False)
        mass = np.sum(weights, axis, keepdims=keepdims)
        mass = unless(mass, mass == 0, error=ZeroDivisionError, message="The weights sum to zero.")
        mean = np.sum(a * weights, axis, keepdims=keepdims) / mass
    return (mean, np.broadcast_to(mass, mean.shape).copy()[()]) if returned else mean


def _as_rows(x: Array, name: str) -> Array:
    if x.ndim > 2:
        raise ValueError(f"{name} has more than 2 dimensions")
    return x if x.ndim == 2 else x.reshape(1, x.size)


def _sample_weights(weights: ArrayLike, name: str, count: int) -> Array:
    weights = as_float64(as_array(weights), name)
    if weights.shape != (count,):
        raise RuntimeError(f"{name} has shape {weights.shape}, but there are {count} samples.")
    if name == "fweights":
        weights = unless(weights, weights % 1, error=TypeError, message="fweights must be integer")
    return unless(weights, weights < 0, error=ValueError, message=f"{name} cannot be negative")


@implements(np.cov)
def _cov(
    m: Array,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: float | None = None,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
    *,
    dtype: DType = None,
) -> Array:
    if ddof is not None and ddof != int(ddof):
        raise ValueError("ddof must be integer")
    ddof = int(not bias) if ddof is None else int(ddof)
    rows = _as_rows(m, "m") if rowvar or m.ndim == 1 else _as_rows(m, "m").T
    if not len(rows):
        return np.zeros((0, 0))
    if y is not None:
        y = _as_rows(as_array(y), "y")
        rows = np.concatenate([rows, y if rowvar or len(y) == 1 else y.T])
    rows = rows.astype(dtype or np.promote_types(rows.dtype, np.float64), copy=False)
    count = rows.shape[1]

    if fweights is None and aweights is None:
        centred = rows - rows.mean(1, keepdims=True)
        return (centred @ conjugate(centred.T) / max(count - ddof, 0)).squeeze()
    repeats = 1 if fweights is None else _sample_weights(fweights, "fweights", count)
    trust = 1 if aweights is None else _sample_weights(aweights, "aweights", count)
    weights = repeats * trust
    mass = np.sum(weights)
    freedom = np.maximum(mass - ddof * np.sum(weights * trust) / mass, 0)
    centred = rows - _average(rows, 1, weights, keepdims=True)
    return (centred @ conjugate(centred * weights).T / freedom).squeeze()


@implements(np.corrcoef)
def _corrcoef(x: Array, y: Any = None, rowvar: bool = True, *, dtype: DType = None) -> Array:
    covariance = _cov(x, y, rowvar, dtype=dtype)
    if not covariance.ndim:
        return covariance / covariance
    diagonal = np.arange(len(covariance))
    deviations = np.sqrt(covariance[diagonal, diagonal].real)
    r = covariance / deviations[:, None] / deviations
    if is_complex(r):
        return r
    return r + stop(np.clip(r, -1, 1) - r)  # only rounding is clipped, so this is no kink
