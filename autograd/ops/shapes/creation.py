"""New arrays made like a Value. They are constant Values, so Values can be assigned into them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from autograd.core.mode import MODE
from autograd.core.value import Value, constant
from autograd.engine.types import Array, DType, Function, Ints
from autograd.ops.dispatch import FUNCTIONS, as_array, implements
from autograd.tracing.trace import current_trace
from autograd.util.arrays import as_numbers, is_inexact


def assignable(data: Any) -> Array:
    """A fresh array as a constant Value, unless results are plain arrays here."""
    if isinstance(data, Value):
        return data
    data = as_numbers(data)
    mode = MODE.get()
    can_hold_values = is_inexact(data) or current_trace() is not None
    return constant(data) if can_hold_values and not mode.gives_arrays else data


@implements(np.full, arrays=0)
def _full(shape: Any, fill_value: Any, dtype: DType = None, order: Any = "C") -> Array:
    fill_value = as_array(fill_value)
    if isinstance(fill_value, Value):
        return np.broadcast_to(fill_value.astype(dtype or fill_value.dtype), shape).copy(order)
    return assignable(np.full(shape, fill_value, dtype, order))


@implements(np.full_like)
def _full_like(a: Any, fill_value: ArrayLike, dtype: DType = None, *, shape: Any = None) -> Array:
    fill_value, dtype = as_array(fill_value), dtype or a.dtype
    if isinstance(fill_value, Value):
        order = "F" if np.asarray(a._data).flags.fnc else "C"
        return _full(a.shape if shape is None else shape, fill_value, dtype, order)
    return assignable(np.full_like(a._data, fill_value, dtype, shape=shape))


implements(np.zeros_like)(lambda a, dtype=None, *, shape=None: _full_like(a, 0, dtype, shape=shape))
implements(np.ones_like)(lambda a, dtype=None, *, shape=None: _full_like(a, 1, dtype, shape=shape))


@implements(np.empty_like)
def _empty_like(prototype: Array, dtype: DType = None, *, shape: Ints | None = None) -> Array:
    return _full_like(prototype, 0, dtype, shape=shape)


@implements(np.array, np.asarray)
def _array(object: Array, dtype: DType = None) -> Array:
    return assignable(object.astype(dtype or object.dtype))


def _made_like(function: Function) -> Function:
    return lambda *args, **kwargs: assignable(function(*args, **kwargs))


# NumPy sends these here for `like=v`, and takes that keyword off first.
for _function in (np.zeros, np.ones, np.eye, np.identity, np.arange, np.tri):
    FUNCTIONS[_function] = _made_like(_function)
FUNCTIONS[np.empty] = FUNCTIONS[np.zeros]
