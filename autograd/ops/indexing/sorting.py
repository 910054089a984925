"""Sorting and searching. A sort is a gather by a permutation, and so is right at every order."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.engine.operation import builtin
from autograd.engine.traits import Family
from autograd.ops.dispatch import as_array, implements
from autograd.ops.shapes.reshaping import flat_or_along, integers, with_rank


def _argsort_forward(x: np.ndarray, axis: int, kind: Any, stable: Any) -> np.ndarray:
    if stable and kind is None and x.dtype.kind == "f" and x.shape[axis] > 256:
        # The unstable sort is several times as fast, and differs only where there are ties.
        ordered = np.moveaxis(np.sort(x, axis), axis, -1)
        stable = not (ordered[..., :-1] < ordered[..., 1:]).all()
    return np.argsort(x, axis, kind, stable=stable)


argsort = builtin(_argsort_forward, name="argsort", family=Family.ALONG_AXIS)
argpartition = builtin(np.argpartition, name="argpartition", family=Family.ALONG_AXIS)


@implements(np.argsort)
def _argsort(
    a: Any, axis: Any = -1, kind: Any = None, order: Any = None, *, stable: Any = None
) -> Any:
    np.empty(0).sort(kind=kind, order=order, stable=stable)  # may refuse
    a, axis = flat_or_along(with_rank(a, 1), axis)
    return argsort(a, axis=axis, kind=kind, stable=stable)


@implements(np.sort)
def _sort(
    a: Any, axis: Any = -1, kind: Any = None, order: Any = None, *, stable: Any = None
) -> Any:
    np.empty(0).sort(kind=kind, order=order, stable=stable)  # may refuse
    a, axis = flat_or_along(a, axis)
    # Stable whatever was asked, so that the gradient at a tie is the same on every machine.
    return np.take_along_axis(a, argsort(a, axis=axis, kind=None, stable=True), axis)


@implements(np.argpartition)
def _argpartition(
    a: Any, kth: Any, axis: Any = -1, kind: Any = "introselect", order: Any = None
) -> Any:
    a, axis = flat_or_along(with_rank(a, 1), axis)
    return argpartition(a, kth=integers(kth), axis=axis, kind=kind, order=order)


@implements(np.partition)
def _partition(
    a: Any, kth: Any, axis: Any = -1, kind: Any = "introselect", order: Any = None
) -> Any:
    a, axis = flat_or_along(a, axis)
    return np.take_along_axis(a, _argpartition(a, kth, axis, kind, order), axis)


def sort(x: Any, axis: int = -1, *args: Any, **kwargs: Any) -> None:
    x[...] = _sort(x, *integers(axis), *args, **kwargs)


def partition(x: Any, kth: Any, axis: int = -1, *args: Any, **kwargs: Any) -> None:
    x[...] = _partition(x, kth, *integers(axis), *args, **kwargs)


def by_table(search: Callable[..., Any]) -> Callable[..., Any]:
    """`search(table, x)` for a stack of tables, which broadcasts against `x`."""

    def forward(tables: np.ndarray, x: np.ndarray, **kwargs: Any) -> Any:
        if tables.ndim == 1:
            return search(tables, x, **kwargs)
        found = np.empty(np.broadcast_shapes(tables.shape[:-1], x.shape), np.intp)
        tables, x = with_rank(tables, found.ndim + 1), np.broadcast_to(x, found.shape)
        for at in np.ndindex(tables.shape[:-1]):
            served = tuple([k if n > 1 else slice(None) for k, n in zip(at, tables.shape)])
            found[served] = search(tables[at], x[served], **kwargs)
        return found

    return forward


_SEARCH: dict[str, Any] = {"family": Family.STACKED, "core": (1, 0)}
searchsorted = builtin(by_table(np.searchsorted), name="searchsorted", **_SEARCH)
digitize = builtin(
    by_table(lambda bins, x, right: np.digitize(x, bins, right)), name="digitize", **_SEARCH
)


def _table(name: str, table: Any) -> Any:
    if table.ndim != 1:
        raise ValueError(f"{name} must be a vector, but has shape {table.shape}.")
    return table


@implements(np.searchsorted, arrays=2)
def _searchsorted(a: Any, v: Any, side: str = "left", sorter: Any = None) -> Any:
    a = _table("The array to search", a)
    if sorter is not None:
        if np.shape(sorter) != a.shape:
            raise ValueError(f"sorter has shape {np.shape(sorter)}, and the array {a.shape}.")
        a = np.take_along_axis(a, as_array(sorter), 0)
    return searchsorted(a, v, side=side)


@implements(np.digitize, arrays=2)
def _digitize(x: Any, bins: Any, right: bool = False) -> Any:
    return digitize(_table("bins", bins), x, right=bool(right))
