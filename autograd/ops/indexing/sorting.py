"""Sorting and searching. A sort is a gather by a permutation, and so is right at every order."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from autograd.core.value import Value
from autograd.engine.conversions import read_guarded
from autograd.engine.types import Array, Function, Ints
from autograd.errors import unsupported
from autograd.ops.dispatch import as_array, implements
from autograd.ops.families import along_axis, stacked
from autograd.ops.shapes.reshaping import flat_or_along, integers, with_rank
from autograd.util.arrays import is_inexact


def _argsort_forward(x: np.ndarray, axis: int, kind: Any, stable: bool) -> np.ndarray:
    if stable and kind is None and x.dtype.kind == "f" and x.shape[axis] > 256:
        # The unstable sort is several times as fast, and differs only where there are ties.
        ordered = np.moveaxis(np.sort(x, axis), axis, -1)
        stable = not (ordered[..., :-1] < ordered[..., 1:]).all()
    return np.argsort(x, axis, kind, stable=stable)


argsort = along_axis(_argsort_forward, name="argsort")
argpartition = along_axis(np.argpartition, name="argpartition")


@implements(np.argsort)
def _argsort(
    a: Array, axis: Any = -1, kind: Any = None, order: str | None = None, *, stable: Any = None
) -> Array:
    np.empty(0).sort(kind=kind, order=order, stable=stable)  # validates
    a, axis = flat_or_along(with_rank(a, 1), axis)
    return argsort(a, axis=axis, kind=kind, stable=stable)


@implements(np.sort)
def _sort(
    a: Array, axis: Any = -1, kind: Any = None, order: str | None = None, *, stable: Any = None
) -> Array:
    np.empty(0).sort(kind=kind, order=order, stable=stable)  # validates
    a, axis = flat_or_along(a, axis)
    # Stable whatever was asked, so that the gradient at a tie is the same on every machine.
    return np.take_along_axis(a, argsort(a, axis=axis, kind=None, stable=True), axis)


@implements(np.argpartition)
def _argpartition(
    a: Array, kth: Ints, axis: int | None = -1, kind: str = "introselect", order: str | None = None
) -> Array:
    a, axis = flat_or_along(with_rank(a, 1), axis)
    return argpartition(a, kth=integers(kth), axis=axis, kind=kind, order=order)


@implements(np.partition)
def _partition(
    a: Array, kth: Ints, axis: int | None = -1, kind: str = "introselect", order: str | None = None
) -> Array:
    a, axis = flat_or_along(a, axis)
    return np.take_along_axis(a, _argpartition(a, kth, axis, kind, order), axis)


def sort(x: Value, axis: int = -1, *args: Any, **kwargs: Any) -> None:
    x[...] = _sort(x, *integers(axis), *args, **kwargs)


def partition(x: Value, kth: Ints, axis: int = -1, *args: Any, **kwargs: Any) -> None:
    x[...] = _partition(x, kth, *integers(axis), *args, **kwargs)


def by_table(search: Function) -> Function:
    """`search(table, x)` for a stack of tables, which broadcasts against `x`."""

    def forward(tables: np.ndarray, x: np.ndarray, **kwargs: Any) -> Array:
        if tables.ndim == 1:
            return search(tables, x, **kwargs)
        found = np.empty(np.broadcast_shapes(tables.shape[:-1], x.shape), np.intp)
        tables, x = with_rank(tables, found.ndim + 1), np.broadcast_to(x, found.shape)
        for at in np.ndindex(tables.shape[:-1]):
            served = tuple([k if n > 1 else slice(None) for k, n in zip(at, tables.shape)])
            found[served] = search(tables[at], x[served], **kwargs)
        return found

    return forward


searchsorted = stacked(by_table(np.searchsorted), name="searchsorted", core=(1, 0))
digitize = stacked(
    by_table(lambda bins, x, right: np.digitize(x, bins, right)), name="digitize", core=(1, 0)
)


def _table(name: str, table: Array) -> Array:
    if table.ndim != 1:
        raise ValueError(f"{name} must be a vector, but has shape {table.shape}.")
    return table


@implements(np.searchsorted, arrays=2)
def _searchsorted(a: Array, v: Array, side: str = "left", sorter: ArrayLike | None = None) -> Array:
    a = _table("The array to search", a)
    if sorter is not None:
        if np.shape(sorter) != a.shape:
            raise ValueError(f"sorter has shape {np.shape(sorter)}, and the array {a.shape}.")
        a = np.take_along_axis(a, as_array(sorter), 0)
    return searchsorted(a, v, side=side)


@implements(np.digitize, arrays=2)
def _digitize(x: Array, bins: Array, right: bool = False) -> Array:
    return digitize(_table("bins", bins), x, right=bool(right))


@implements(np.unique)
def _unique(
    ar: Array,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    # NumPy works on the ranks, so that a trace holds for all numbers in the same order.
    ranks = ar
    if is_inexact(ar):
        ranks, is_nan = np.searchsorted(np.sort(ar, None), ar), np.isnan(ar)
        if axis is not None and ar.ndim > 1 and np.any(is_nan):
            raise unsupported("np.unique along an axis of an array that holds NaN")
        distinct = 0 if equal_nan else np.arange(ar.size).reshape(ar.shape)
        ranks = np.where(is_nan, ar.size + distinct, ranks)
    ranks = read_guarded(ranks) if isinstance(ranks, Value) else ranks
    _, first, inverse, counts = np.unique(ranks, True, True, True, axis)
    wanted = (return_index, return_inverse, return_counts)
    extras = list(itertools.compress((first, inverse, counts), wanted))
    values = np.take(ar, first, axis)
    return (values, *extras) if extras else values
