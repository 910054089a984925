"""Calling a user's function on parts of an array."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from autograd.engine.types import Array, Function
from autograd.ops.dispatch import as_array, implements
from autograd.ops.shapes.creation import assignable
from autograd.util.purity import has_effects


def gathered(results: list[Any], shape: tuple[int, ...], dtype: Any = None) -> Array:
    """The results of a loop over `shape`, as one array. As in NumPy, the first sets the dtype."""
    parts = list(map(as_array, results))
    dtype, each = dtype or parts[0].dtype, parts[0].shape
    parts = [part if part.shape == each else np.broadcast_to(part, each) for part in parts]
    return np.stack([part.astype(dtype, copy=False) for part in parts]).reshape(shape + each)


@implements(np.apply_along_axis, arrays=0)
def _apply_along_axis(func1d: Function, axis: int, arr: Any, *args: Any, **kwargs: Any) -> Array:
    has_effects()  # `func1d` may have side effects
    arr = as_array(arr)
    axis = normalize_axis_index(axis, arr.ndim)
    rows = np.moveaxis(arr, axis, -1)
    outer = rows.shape[:-1]
    if 0 in outer:
        raise ValueError("Cannot apply_along_axis when any iteration dimensions are 0")
    # Copied at once, since the function may give the same array each time.
    results = [as_array(func1d(rows[at], *args, **kwargs)).copy() for at in np.ndindex(outer)]
    out: Any = gathered(results, outer)
    inner = range(len(outer), out.ndim)
    return np.moveaxis(out, inner, range(axis, axis + len(inner)))


@implements(np.piecewise)
def _piecewise(x: Array, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> Array:
    has_effects()  # those of `funclist` may have side effects
    if np.isscalar(condlist) or (x.ndim and not isinstance(condlist[0], list | np.ndarray)):
        condlist = [condlist]
    conditions = [as_array(condition).astype(bool) for condition in condlist]
    if len(funclist) == len(conditions) + 1:
        conditions.append(~np.any(np.stack(conditions), 0))
    if len(funclist) != len(conditions):
        count = len(conditions)
        raise ValueError(
            f"with {count} condition(s), either {count} or {count + 1} functions are expected"
        )
    shape = x.shape
    if not shape:  # a single boolean is no index for a Value
        x, conditions = x.reshape(1), [condition.reshape(1) for condition in conditions]
    y = assignable(np.zeros(x.shape, x.dtype))
    for condition, piece in zip(conditions, funclist):
        if not callable(piece):
            y[condition] = piece
        elif (part := x[condition]).size:
            y[condition] = piece(part, *args, **kw)
    return y if shape else y.reshape(())
