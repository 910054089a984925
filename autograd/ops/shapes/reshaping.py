"""The same elements in another shape, or along other axes."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import ArrayLike

from autograd.core.value import Value
from autograd.engine.aliasing import root_of, view
from autograd.engine.types import Array, Axis, Ints
from autograd.errors import unsupported
from autograd.ops.dispatch import FUNCTIONS, as_array, implements
from autograd.ops.families import reshaping
from autograd.tracing.trace import current_trace
from autograd.util.fast_numpy import broadcast_to


def inverse_permutation(axes: Sequence[int]) -> tuple[int, ...]:
    return tuple(sorted(range(len(axes)), key=axes.__getitem__))


reshape = reshaping(
    lambda x, shape: x.reshape(shape),
    lambda g, _out, _x, shape: g.reshape(_x.shape),
    name="reshape",
)
transpose = reshaping(
    lambda x, axes: x.transpose(axes),
    lambda g, _out, _x, axes: g.transpose(inverse_permutation(axes)),
    name="transpose",
)
broadcast = reshaping(broadcast_to, lambda g, _out, _x, shape: g, name="broadcast_to")


def integers(sizes: Any) -> tuple[int, ...]:
    """A shape or some axes, given as one integer or as several."""
    if isinstance(sizes, tuple | list) or np.ndim(sizes):
        return tuple(map(operator.index, sizes))
    return (operator.index(sizes),)


def in_memory(a: Array, affects_result: bool = True) -> np.ndarray:
    """The array behind `a`, for its layout. If that `affects_result`, `jit` traces for each."""
    if affects_result and (trace := current_trace()) is not None:
        trace.note_layout()
    if not isinstance(a, Value):
        return np.asarray(a)
    a._resolve()._node  # noqa: B018 (what was put off has no layout until it has run)
    return np.asarray(a._resolve()._data)


def _letter(a: Array, order: str | None) -> str:
    """NumPy's `order` as "C", "F" or "K"."""
    if order == "C" or order is None:
        return "C"
    np.empty(0).ravel(order)  # type: ignore[arg-type]  # validates
    if order.upper() == "A":
        return "F" if in_memory(a).flags.fnc else "C"
    return order.upper()


@implements(np.reshape, view=True)
def _reshape(a: Array, shape: Ints, order: str | None = "C", *, copy: bool | None = None) -> Array:
    shape, order = integers(shape), _letter(a, order)
    if order == "K":
        raise ValueError("order='K' is not permitted for reshaping.")
    if order == "F":
        return _reshape(a.T, shape[::-1], copy=copy).T
    if copy is not None and not copy:
        in_memory(a).reshape(shape, copy=False)  # validates
    out = view(reshape, a, shape=shape)
    return out.copy() if copy else out


@implements(np.ravel, view=True)
def _ravel(a: Array, order: str | None = "C") -> Array:
    order = _letter(a, order)
    if order == "K":
        a = a.transpose(_memory_order(in_memory(a)))
    elif order == "F":
        a = a.T
    flat = a.reshape(a.size)
    return flat if in_memory(a, affects_result=False).flags.c_contiguous else flat.copy()


def _memory_order(array: np.ndarray) -> list[int]:
    """The axes from the slowest to the fastest."""
    if array.size > 1 and any(n > 1 and not step for n, step in zip(array.shape, array.strides)):
        raise unsupported("order='K' for a broadcast array, which has no order in memory,")
    return sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))


@implements(np.transpose, view=True)
def _transpose(a: Array, axes: Axis = None) -> Array:
    axes = range(a.ndim)[::-1] if axes is None else normalize_axis_tuple(integers(axes), a.ndim)
    return view(transpose, a, axes=tuple(axes))


@implements(np.swapaxes, view=True)
def _swapaxes(a: Array, axis1: int, axis2: int) -> Array:
    axes = list(range(a.ndim))
    first, second = (normalize_axis_index(axis, a.ndim) for axis in (axis1, axis2))
    axes[first], axes[second] = second, first
    return view(transpose, a, axes=tuple(axes))


@implements(np.matrix_transpose, np.linalg.matrix_transpose, view=True)
def _matrix_transpose(x: Array) -> Array:
    if x.ndim < 2:
        raise ValueError(f"A matrix transpose needs at least 2 axes, but the shape is {x.shape}.")
    return x.swapaxes(-1, -2)


@implements(np.moveaxis, view=True)
def _moveaxis(a: Array, source: Ints, destination: Ints) -> Array:
    # NumPy tells where each axis goes, on an empty array whose lengths number the axes.
    axes = np.moveaxis(np.empty(range(a.ndim)), source, destination).shape
    return view(transpose, a, axes=axes)


@implements(np.rollaxis, view=True)
def _rollaxis(a: Array, axis: int, start: int = 0) -> Array:
    return view(transpose, a, axes=np.rollaxis(np.empty(range(a.ndim)), axis, start).shape)


@implements(np.expand_dims, view=True)
def _expand_dims(a: Array, axis: Ints) -> Array:
    axis = integers(axis)
    shape = list(a.shape)
    for new in sorted(normalize_axis_tuple(axis, a.ndim + len(axis))):
        shape.insert(new, 1)
    return view(reshape, a, shape=tuple(shape))


@implements(np.squeeze, view=True)
def _squeeze(a: Array, axis: Any = None) -> Array:
    return view(reshape, a, shape=np.broadcast_to(0, a.shape).squeeze(axis).shape)


@implements(np.broadcast_to, view=True)
def _broadcast_to(array: Array, shape: Ints, subok: bool = False) -> Array:
    return view(broadcast, array, shape=integers(shape))  # a Value stays one, whatever `subok`


@implements(np.broadcast_arrays, arrays=0, view=True)
def _broadcast_arrays(*args: ArrayLike, subok: bool = False) -> tuple[Array, ...]:
    parts = [as_array(arg) for arg in args]
    shape = np.broadcast_shapes(*[part.shape for part in parts])
    return tuple([x.reshape(shape) if x.shape == shape else _broadcast_to(x, shape) for x in parts])


def with_rank(a: Array, ndim: int) -> Any:
    """`a` with as many new axes in front as it needs to have `ndim`."""
    return a.reshape((1,) * (ndim - a.ndim) + a.shape)


def along(vector: Array, axis: int, ndim: int) -> Any:
    """A vector shaped to broadcast along one axis (not negative) of `ndim`."""
    return vector.reshape((vector.size,) + (1,) * (ndim - 1 - axis))


def flat_or_along(a: Array, axis: int | None) -> tuple[Any, int]:
    """The array and its axis, for a function in which `axis=None` means the flattened array."""
    if axis is None:
        return a.reshape(a.size), 0
    return a, normalize_axis_index(axis, a.ndim)


FUNCTIONS[np.shape] = lambda a: as_array(a).shape
FUNCTIONS[np.ndim] = lambda a: as_array(a).ndim
FUNCTIONS[np.size] = lambda a, axis=None: np.size(np.broadcast_to(0, as_array(a).shape), axis)
FUNCTIONS[np.result_type] = lambda *args: np.result_type(
    *[arg._data if isinstance(arg, Value) else arg for arg in args]
)


def _may_share_memory(a: object, b: object, /, max_work: object = None) -> bool:
    """As in NumPy, only False is certain. A Value may have lent a plain array, or stand for one."""
    if isinstance(a, Value) and isinstance(b, Value) and current_trace() is None:
        return root_of(a) is root_of(b)
    return True


FUNCTIONS[np.may_share_memory] = _may_share_memory


def resized_axis(shape: tuple[int, ...], axis: int, *lengths: int) -> tuple[int, ...]:
    """A shape with these lengths in place of one axis."""
    return (*shape[:axis], *lengths, *shape[axis + 1 :])
