"""Medians and quantiles, built on the values that have given ranks."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from autograd.core.value import Value
from autograd.engine.operation import operand
from autograd.engine.traits import MaskRule
from autograd.engine.types import Array, Axis, Function, Operand
from autograd.errors import unsupported
from autograd.ops.dispatch import as_array, floating, implements
from autograd.ops.elementwise.piecewise import same
from autograd.ops.families import along_axis
from autograd.ops.indexing.gathering import index_along
from autograd.ops.indexing.interpolation import between, clamp, lerp
from autograd.ops.indexing.primitives import ARRAY, accumulate
from autograd.ops.indexing.sorting import by_table
from autograd.ops.reductions.basic import merged
from autograd.ops.shapes.reshaping import resized_axis
from autograd.util.arrays import reduced_shape
from autograd.util.fast_numpy import count_along

_MAX_COMPARED = 16  # up to this many levels, comparing with each beats searching among them


def _first_equal(x: np.ndarray, levels: np.ndarray, axis: int) -> np.ndarray:
    """For each element, the position of the first level equal to it, or else their count."""
    x, levels = np.moveaxis(x, axis, -1), np.moveaxis(levels, axis, -1)
    count = levels.shape[-1]
    if count > _MAX_COMPARED:
        order = np.argsort(levels, stable=True)
        near = by_table(np.searchsorted)(np.take_along_axis(levels, order, -1)[..., None, :], x)
        near = np.take_along_axis(order, np.minimum(near, count - 1), -1)
        found = np.where(same(x, np.take_along_axis(levels, near, -1)), near, count)
    else:
        found = np.full(x.shape, count)
        for at in reversed(range(count)):
            found[same(x, levels[..., at, None])] = at
    return np.moveaxis(found, -1, axis)


first_equal = along_axis(_first_equal, name="first_equal")


def _ranked_rule(g: Array, out: Array, x: Array, _ranks: Array, axis: int) -> Array:
    # Equal elements form a group and share its cotangent. The last group is of those not picked.
    zeros = np.zeros(resized_axis(g.shape, axis, g.shape[axis] + 1), g.dtype)

    def totals(amounts: Array, groups: Array) -> Array:
        index = index_along(zeros.shape, groups, axis)
        return accumulate(amounts, zeros, *index, index=(ARRAY,) * zeros.ndim)

    groups = first_equal(x, out, axis=axis)
    sizes = totals(np.broadcast_to(g.dtype.type(1), x.shape), groups)
    shares = totals(g, first_equal(out, out, axis=axis)) / np.maximum(sizes, 1)
    return np.take_along_axis(shares, groups, axis)


ranked = along_axis(
    lambda x, ranks, axis: np.take_along_axis(np.sort(x, axis), ranks, axis),
    _ranked_rule,
    name="order_statistic",
    mask_rule=MaskRule.SELECTS,
)


class Observations:
    """An array as one row of observations for each result of a reduction over `axis`."""

    def __init__(self, a: Array, axis: Axis, keepdims: bool, skips_nan: bool) -> None:
        axes = tuple(range(a.ndim)) if axis is None else normalize_axis_tuple(axis, a.ndim)
        self.shape = reduced_shape(a.shape, axes, keepdims)
        self.length = count_along(a, axes)
        self.rows = merged(a, axes).reshape(math.prod(self.shape), self.length)
        self.count: Any = self.length
        self.has_nan: Any = False
        missing = np.isnan(self.rows)
        if not skips_nan:
            self.has_nan = np.any(missing, 1, keepdims=True)
        elif a.dtype.kind == "f":
            self.count = np.maximum(np.sum(~missing, 1, keepdims=True), 1)
            self.rows = np.where(missing, np.nan, self.rows)  # discarded, even in a row of NaN

    def at(self, *ranks: Operand) -> list[Any]:
        """The observations with each array of ranks, from one sort. NaN sorts last."""
        shape = (len(self.rows), np.shape(ranks[0])[-1])
        wanted = np.concatenate([np.broadcast_to(r, shape) for r in ranks], 1).astype(np.intp)
        wanted = np.where(self.has_nan, self.length - 1, wanted)
        return np.split(ranked(self.rows, wanted, axis=1), len(ranks), 1)


def _median(skips_nan: bool) -> Function:
    def body(
        a: Array,
        axis: Axis = None,
        out: None = None,
        overwrite_input: bool = False,  # the input is never overwritten
        keepdims: bool = False,
    ) -> Array:
        if not a.size:
            return np.mean(
                a, None if axis is None else normalize_axis_tuple(axis, a.ndim), keepdims=keepdims
            )
        sample = Observations(floating(a), axis, keepdims, skips_nan)
        count = np.atleast_2d(sample.count)
        return lerp(*sample.at((count - 1) // 2, count // 2), 0.5).reshape(sample.shape)[()]

    return body


def _plotting_position(alpha: float, beta: float) -> Function:
    return lambda n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


# For each of NumPy's methods, the position of quantile q among n sorted observations.
_BETWEEN_RANKS: dict[str, Function] = {
    "linear": lambda n, q: (n - 1) * q,
    "interpolated_inverted_cdf": _plotting_position(0, 1),
    "hazen": _plotting_position(1 / 2, 1 / 2),
    "weibull": _plotting_position(0, 0),
    "median_unbiased": _plotting_position(1 / 3, 1 / 3),
    "normal_unbiased": _plotting_position(3 / 8, 3 / 8),
    "midpoint": lambda n, q: (np.floor((n - 1) * q) + np.ceil((n - 1) * q)) / 2,
    "averaged_inverted_cdf": lambda n, q: (np.ceil(n * q) - 1 + np.floor(n * q)) / 2,
}
_ON_RANKS: dict[str, Function] = {
    "lower": lambda n, q: np.floor((n - 1) * q),
    "higher": lambda n, q: np.ceil((n - 1) * q),
    "nearest": lambda n, q: np.rint((n - 1) * q),
    "inverted_cdf": lambda n, q: np.ceil(n * q - 1),
    "closest_observation": lambda n, q: np.rint(n * q) - 1,
}


def _quantile(whole: int, skips_nan: bool) -> Function:
    def body(
        a: Array,
        q: Array,
        axis: Axis = None,
        out: None = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
        *,
        weights: None = None,
    ) -> Array:
        if weights is not None:
            raise unsupported("The keyword weights= of a quantile or percentile")
        if method not in _BETWEEN_RANKS and method not in _ON_RANKS:
            raise ValueError(f"method {method!r} is none of {[*_BETWEEN_RANKS, *_ON_RANKS]}.")
        q = operand(q)
        is_number = type(q._data if isinstance(q, Value) else q) in (int, float)
        q = as_array(q) if whole == 1 else as_array(q) / whole
        if q.ndim > 2 or not np.all((q >= 0) & (q <= 1)):
            raise ValueError(f"q must be in the range [0, {whole}], and have at most 2 axes.")
        sample = Observations(a, axis, keepdims, skips_nan)
        if sample.length:
            found = _at_fractions(sample, q.reshape(1, q.size), method, is_number)
        elif skips_nan:
            found = np.broadcast_to(np.mean(sample.rows, 1)[:, None], (len(sample.rows), q.size))
        else:
            raise IndexError("An empty array has no quantiles.")
        return found.T.reshape(q.shape + sample.shape)[()]

    return body


def _at_fractions(sample: Observations, q: Array, method: str, is_number: bool) -> Array:
    n = as_array(sample.count).astype(np.result_type(q, 1.0))
    position = clamp((_BETWEEN_RANKS | _ON_RANKS)[method](n, q), 0, n - 1)
    if method in _ON_RANKS or (method == "linear" and q.dtype.kind != "f"):
        return sample.at(position)[0]
    # The last rank belongs to the piece below it, which gives the slope at q = 1.
    lower = np.minimum(np.floor(position), np.maximum(n - 2, 0))
    t = position - lower
    if is_number:  # which takes the precision of the observations
        t = t.astype(np.result_type(sample.rows, 1.0))
    return between(sample.at, lower, np.minimum(lower + 1, n - 1), t)


implements(np.median)(_median(skips_nan=False))
implements(np.nanmedian)(_median(skips_nan=True))
implements(np.quantile)(_quantile(1, skips_nan=False))
implements(np.nanquantile)(_quantile(1, skips_nan=True))
implements(np.percentile)(_quantile(100, skips_nan=False))
implements(np.nanpercentile)(_quantile(100, skips_nan=True))
