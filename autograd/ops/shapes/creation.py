"""New arrays made like a Value. They are constant Values, so Values can be assigned into them."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from autograd.core.mode import DIFFERENTIATING, MODE, Mode
from autograd.core.value import Value, constant
from autograd.engine.types import Array, DType, Function, Ints
from autograd.ops.dispatch import FUNCTIONS, as_array, implements
from autograd.tracing.trace import current_trace
from autograd.util.arrays import as_numbers, is_inexact
from autograd.util.per_thread import PerThread

# A transform that starts inside `on_plain_arrays` has a mode of its own, and so is told apart.
_PLAIN_MODE: PerThread[Mode | None] = PerThread("mode of code that runs on plain arrays", None)


def on_plain_arrays() -> AbstractContextManager[None]:
    """A block for a user's code that gets no Values, and that no running transform looks into."""
    return _PLAIN_MODE.using(MODE.get())


def is_transforming() -> bool:
    """Whether the running code is being differentiated or traced."""
    mode = MODE.get()
    return (DIFFERENTIATING.get() or mode.recorder is not None) and mode is not _PLAIN_MODE.get()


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
def _full_like(
    a: Any,
    fill_value: ArrayLike,
    dtype: DType = None,
    order: Any = "K",
    subok: bool = True,
    shape: Any = None,
) -> Array:
    fill_value, dtype = as_array(fill_value), dtype or a.dtype
    data = a._data if isinstance(a, Value) else a
    if isinstance(fill_value, Value):
        if order.upper() in "KA":
            order = "F" if np.asarray(data).flags.fnc else "C"
        return _full(a.shape if shape is None else shape, fill_value, dtype, order)
    return assignable(np.full_like(data, fill_value, dtype, order, shape=shape))


def _filled_with(number: int) -> Function:
    return lambda a, dtype=None, order="K", subok=True, shape=None: _full_like(
        a, number, dtype, order, shape=shape
    )


implements(np.zeros_like)(_filled_with(0))
implements(np.ones_like)(_filled_with(1))


@implements(np.empty_like)
def _empty_like(
    prototype: Array,
    dtype: DType = None,
    order: str = "K",
    subok: bool = True,
    shape: Ints | None = None,
) -> Array:
    return _full_like(prototype, 0, dtype, order, shape=shape)


@implements(np.array, np.asarray)
def _array(object: Array, dtype: DType = None) -> Array:
    return assignable(object.astype(dtype or object.dtype))


def _made_like(function: Function) -> Function:
    return lambda *args, **kwargs: assignable(function(*args, **kwargs))


# NumPy sends these here for `like=v`, and takes that keyword off first.
for _function in (np.zeros, np.ones, np.eye, np.identity, np.arange, np.tri):
    FUNCTIONS[_function] = _made_like(_function)
FUNCTIONS[np.empty] = FUNCTIONS[np.zeros]
