"""NumPy's functions that read or write by index, and `.flat`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from autograd.core.value import Value
from autograd.engine.types import Array, DType, Operand
from autograd.ops.dispatch import as_array, implements
from autograd.ops.indexing.assignment import stored_as
from autograd.ops.indexing.primitives import ARRAY, accumulate, at_axis, getitem
from autograd.ops.shapes.reshaping import along, flat_or_along, with_rank
from autograd.util.arrays import as_float64


def _positions(indices: ArrayLike) -> Array:
    """Indices for a function that counts booleans as 0 and 1, not as a mask."""
    positions = as_array(indices)
    if positions.dtype.kind == "f" and (positions.size or hasattr(indices, "dtype")):
        raise TypeError(f"Indices must be integers, not {positions.dtype}.")
    return positions.astype(np.intp, copy=False)


def _within(positions: Array, n: int, mode: str) -> Array:
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"mode must be 'raise', 'wrap' or 'clip', not {mode!r}.")
    if mode == "raise" or not n:
        return positions
    return positions % n if mode == "wrap" else np.minimum(np.maximum(positions, 0), n - 1)


@implements(np.take)
def _take(a: Array, indices: Any, axis: Any = None, out: None = None, mode: str = "raise") -> Array:
    a, axis = flat_or_along(with_rank(a, 1), axis)
    return at_axis(a, axis, _within(_positions(indices), a.shape[axis], mode))


def index_along(shape: tuple[int, ...], indices: Array, axis: int) -> tuple[Any, ...]:
    """The index that picks `indices` along one axis, and each position along the others."""
    if indices.dtype.kind not in "iu":
        raise IndexError(f"indices must be integers, not {indices.dtype}.")
    if indices.ndim != len(shape):
        raise ValueError(f"indices has {indices.ndim} axes, and the array {len(shape)}.")
    return tuple(
        [indices if k == axis else along(np.arange(n), k, len(shape)) for k, n in enumerate(shape)]
    )


@implements(np.take_along_axis, arrays=2)
def _take_along_axis(arr: Array, indices: Array, axis: int | None = -1) -> Array:
    arr, axis = flat_or_along(arr, axis)
    return getitem(arr, index_along(arr.shape, indices, axis))


@implements(np.compress, arrays=2)
def _compress(condition: Array, a: Array, axis: int | None = None) -> Array:
    if condition.ndim != 1:
        raise ValueError(f"The condition must be a vector, not of shape {condition.shape}.")
    return _take(a, np.nonzero(condition != 0)[0], axis)


@implements(np.choose, arrays=0)
def _choose(a: ArrayLike, choices: ArrayLike, out: None = None, mode: str = "raise") -> Array:
    if isinstance(choices, list | tuple):
        # Python numbers take the precision of the other choices.
        dtype = np.result_type(*[c if np.ndim(c) == 0 else as_array(c) for c in choices])
        choices = np.stack(np.broadcast_arrays(*[as_array(c).astype(dtype) for c in choices]))
    choices = as_array(choices)
    picks = _within(_positions(a), len(choices), mode)
    if mode == "raise" and np.any((picks < 0) | (picks >= len(choices))):
        raise ValueError(f"np.choose got an invalid entry: there are {len(choices)} choices.")
    return getitem(choices, (picks, *np.indices(choices.shape[1:], sparse=True)))


@implements(np.bincount, arrays=0)
def _bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Array:
    bins = _positions(x)
    if weights is None:
        amounts = np.ones(bins.shape, np.intp)
    else:
        amounts = as_float64(as_array(weights), "weights")
    if bins.ndim != 1 or amounts.shape != bins.shape:
        raise ValueError(
            f"np.bincount takes a vector, and weights of its length: got shapes {bins.shape} "
            f"and {amounts.shape}."
        )
    if minlength < 0 or np.any(bins < 0):
        raise ValueError("np.bincount takes neither negative elements nor a negative minlength.")
    # A trace depends on the length alone, so with enough `minlength` it serves every `x`.
    length = int(np.maximum(np.max(bins) + 1, minlength)) if bins.size else minlength
    return accumulate(amounts, np.zeros(length, amounts.dtype), bins, index=(ARRAY,))


# Writing


def _store(target: Any, index: Any, new: Any) -> None:
    if not isinstance(target, Value | np.ndarray):
        raise TypeError(f"Only an array can be written into, not a {type(target).__name__}.")
    target[index] = new if isinstance(target, Value) else np.asarray(new)  # refuses a tracked Value


@implements(np.put_along_axis, arrays=0)
def _put_along_axis(arr: Array, indices: ArrayLike, values: ArrayLike, axis: int | None) -> None:
    flat, at = flat_or_along(arr, axis)
    index = index_along(flat.shape, as_array(indices), at)
    _store(arr, _unravelled(index[0], arr.shape) if axis is None else index, values)


@implements(np.copyto, arrays=0)
def _copyto(dst: Array, src: Any, casting: Any = "same_kind", where: ArrayLike = True) -> None:
    number = src._data if isinstance(src, Value) else src
    src, mask = as_array(src), as_array(where)
    blank = number if type(number) in (int, float) else np.empty(0, src.dtype)
    np.copyto(np.empty(0, as_array(dst).dtype), blank, casting)  # validates
    if where is True:
        _store(dst, ..., src)
        return
    if mask.dtype != bool and hasattr(where, "dtype"):
        raise TypeError(f"where must be of booleans, not {mask.dtype}.")
    mask = np.broadcast_to(mask.astype(bool), dst.shape)
    if isinstance(mask, Value) or not dst.ndim:  # no count of elements for a trace to depend on
        _store(dst, ..., np.where(mask, stored_as(dst.dtype, src), dst))
    else:
        _store(dst, mask, np.broadcast_to(src, dst.shape)[mask])


@implements(np.fill_diagonal, arrays=0)
def _fill_diagonal(a: Array, val: ArrayLike, wrap: bool = False) -> None:
    if a.ndim < 2 or (a.ndim > 2 and len(set(a.shape)) > 1):
        raise ValueError(f"np.fill_diagonal takes a matrix or a cube, not shape {a.shape}.")
    index = (np.arange(min(a.shape)),) * a.ndim
    if wrap and a.ndim == 2 and a.size:
        index = _unravelled(np.arange(0, a.size, a.shape[1] + 1), a.shape)
    _store_in_turn(a, index, val)


def _store_in_turn(target: Array, index: tuple[Any, ...], new: ArrayLike) -> None:
    """Write the elements of `new` one after another, from the first again when they run out."""
    new = as_array(new)
    if new.size:
        _store(target, index, np.resize(new, index[0].shape))


def _unravelled(positions: Array, shape: tuple[int, ...]) -> tuple[Any, ...]:
    """The index for flat positions. One that is out of bounds is so on the first axis."""
    index = []
    for n in shape[:0:-1]:
        index.append(positions % max(n, 1))
        positions = positions // max(n, 1)
    return (positions, *index[::-1])


class Flat:
    """What `.flat` gives: the elements of a Value in C order, to read, write or iterate over.

    >>> K = ag.Value(np.zeros((2, 2)))
    >>> K.flat[::3] += 1.0
    >>> K.data
    array([[1., 0.],
           [0., 1.]])
    """

    def __init__(self, base: Value) -> None:
        self.base = base if base.ndim else base[None]

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __array__(self, dtype: DType = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.base, dtype).ravel()  # refuses a tracked Value

    def __eq__(self, other: object) -> Any:
        return self[:] == other

    def __ne__(self, other: object) -> Any:
        return self[:] != other

    def __getitem__(self, index: object) -> Array:
        return self.base[self._index(index)]

    def __setitem__(self, index: object, new: Operand) -> None:
        _store_in_turn(self.base, self._index(index), new)

    def _index(self, index: Any) -> tuple[Any, ...]:
        if isinstance(index, tuple):
            raise IndexError(".flat has one axis, and takes no tuple as an index.")
        if isinstance(index, slice) or index is ...:
            ends = (len(self),) if index is ... else index.indices(len(self))
            return _unravelled(np.arange(*ends), self.base.shape)
        if as_array(index).dtype == bool:
            index = getitem(np.arange(len(self)), index)
        return _unravelled(_positions(index), self.base.shape)
