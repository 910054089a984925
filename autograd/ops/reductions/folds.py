"""The methods `reduce` and `accumulate` of ufuncs. `outer` is in `dispatch`, for all of them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from autograd.engine.traits import MaskRule
from autograd.engine.types import Array, Axes, Axis, DType
from autograd.errors import unsupported
from autograd.ops.dispatch import as_array, implements
from autograd.ops.elementwise.transcendental import LN2, safe_difference
from autograd.ops.families import reduction
from autograd.ops.reductions.basic import axes_of, merged, selected, unreduced
from autograd.ops.reductions.scans import accumulated
from autograd.util.arrays import reduced_shape
from autograd.util.fast_numpy import count_along, quick_sum
from autograd.util.precision import loses_digits

# The ufuncs whose reduction is one of NumPy's functions.
_NAMED: dict[np.ufunc, Any] = {
    np.add: np.sum,
    np.multiply: np.prod,
    np.maximum: np.max,
    np.minimum: np.min,
    np.fmax: np.nanmax,
    np.fmin: np.nanmin,
    np.logical_and: np.all,
    np.logical_or: np.any,
}
_LOG_OF_BASE: dict[np.ufunc, float] = {np.logaddexp: 1, np.logaddexp2: LN2}
_STEP_BY_STEP = (np.subtract, np.divide, np.power, np.hypot)
_DISCRETE = (np.logical_xor, np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.gcd, np.lcm)


def _reduce(x: Array, axis: Axes, keepdims: bool, ufunc: np.ufunc) -> Array:
    if ufunc in _LOG_OF_BASE and loses_digits(x.dtype, count_along(x, axis)):
        return _reduce(x.astype(np.float64), axis, keepdims, ufunc).astype(x.dtype)
    return ufunc.reduce(x, axis, keepdims=keepdims)


def _log_sum_rule(g: Any, _out: Any, x: Any, axis: Axes, keepdims: bool, ufunc: np.ufunc) -> Any:
    if not x.size:
        return None
    # The peak is differentiated too. It changes nothing but rounding: the curvature along a term
    # that dwarfs the rest then comes from the rest, and not from 1 - 1.
    weights = np.exp(safe_difference(x, x.max(axis, keepdims=True)) * _LOG_OF_BASE[ufunc])
    return weights * (unreduced(g, axis, keepdims) / quick_sum(weights, axis, True))


log_sum = reduction(_reduce, _log_sum_rule, name="log_sum", mask_rule=MaskRule.SCALES)
discrete = reduction(_reduce, name="reduce")


def _last_step(ufunc: np.ufunc, a: Array, axis: Axes, keepdims: bool, initial: ArrayLike) -> Array:
    """A reduction as the end of an accumulation."""
    if len(axis) > 1 and ufunc.identity is None:
        raise ValueError(f"np.{ufunc.__name__} is not reorderable, so it reduces one axis only.")
    rows = merged(a, axis)
    initial = ufunc.identity if initial is None else initial
    if initial is not None:
        start = np.broadcast_to(as_array(initial).astype(a.dtype), (*rows.shape[:-1], 1))
        rows = np.concatenate([start, rows], -1)
    if not rows.shape[-1]:
        raise ValueError(f"np.{ufunc.__name__} has no identity, so it cannot reduce an empty axis.")
    last = accumulated(ufunc, rows, -1)[..., -1]
    return last.reshape(reduced_shape(a.shape, axis, keepdims))[()]


def _register(ufunc: np.ufunc) -> None:
    def working_dtype(a: Array, dtype: DType) -> np.dtype:
        """NumPy's choice for this call, or its refusal."""
        return ufunc.reduce(np.ones(1, a.dtype), dtype=dtype).dtype

    @implements((ufunc, "reduce"))
    def reduce(
        array: Any,
        axis: Axis = 0,
        dtype: DType = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Array:
        dtype, axis, keepdims = working_dtype(array, dtype), axes_of(array, axis), bool(keepdims)
        array = array.astype(dtype, copy=False)
        if where is not True and ufunc in _STEP_BY_STEP:
            raise unsupported(f"The keyword where= of np.{ufunc.__name__}.reduce")
        array = selected(array, where, initial if ufunc.identity is None else ufunc.identity)
        if ufunc in _STEP_BY_STEP:
            return _last_step(ufunc, array, axis, keepdims, initial)
        if initial is not None:
            initial = as_array(initial).astype(dtype)
            if not array.size:
                return np.broadcast_to(initial, reduced_shape(array.shape, axis, keepdims))[()]
        if ufunc in _NAMED:
            result = _NAMED[ufunc](array, axis=axis, keepdims=keepdims)
        else:
            op = log_sum if ufunc in _LOG_OF_BASE else discrete
            result = op(array, axis=axis, keepdims=keepdims, ufunc=ufunc)
        return (result if initial is None else ufunc(initial, result)).astype(dtype, copy=False)

    @implements((ufunc, "accumulate"))
    def accumulate(array: Array, axis: Axis = 0, dtype: DType = None) -> Array:
        if not array.ndim:
            raise TypeError("cannot accumulate on a scalar")
        axes = axes_of(array, axis)
        if len(axes) != 1:
            raise ValueError("accumulate takes exactly one axis.")
        return accumulated(ufunc, array, axes[0], working_dtype(array, dtype))


for _ufunc in (*_NAMED, *_LOG_OF_BASE, *_STEP_BY_STEP, *_DISCRETE):
    _register(_ufunc)
