"""The kin of `concatenate` and `split`, composed from `joining` and slices."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike

from autograd.engine.types import Array, DType, Function, Ints
from autograd.ops.dispatch import as_array, implements
from autograd.ops.indexing.primitives import at_axis, span
from autograd.ops.shapes.reshaping import along, integers, with_rank


def _with_depth(a: Array) -> Array:
    return with_rank(a, 3) if a.ndim > 2 else with_rank(a, 2)[..., None]


def _for_each(function: Function) -> Function:
    def body(*arys: ArrayLike) -> Any:
        results = tuple([function(as_array(a)) for a in arys])
        return results[0] if len(results) == 1 else results

    return body


implements(np.atleast_1d, arrays=0, view=True)(_for_each(lambda a: with_rank(a, 1)))
implements(np.atleast_2d, arrays=0, view=True)(_for_each(lambda a: with_rank(a, 2)))
implements(np.atleast_3d, arrays=0, view=True)(_for_each(_with_depth))


@implements(np.hstack, arrays=0)
def _hstack(tup: Sequence[ArrayLike], *, dtype: DType = None, casting: Any = "same_kind") -> Array:
    parts = [with_rank(as_array(part), 1) for part in tup]
    return np.concatenate(parts, min(parts[0].ndim - 1, 1), dtype=dtype, casting=casting)


@implements(np.vstack, arrays=0)
def _vstack(tup: Sequence[ArrayLike], *, dtype: DType = None, casting: Any = "same_kind") -> Array:
    parts = [with_rank(as_array(part), 2) for part in tup]
    return np.concatenate(parts, dtype=dtype, casting=casting)


@implements(np.dstack, arrays=0)
def _dstack(tup: Sequence[ArrayLike]) -> Array:
    return np.concatenate([_with_depth(as_array(part)) for part in tup], 2)


@implements(np.column_stack, arrays=0)
def _column_stack(tup: Sequence[ArrayLike]) -> Array:
    return np.concatenate([a if a.ndim > 1 else along(a, 0, 2) for a in map(as_array, tup)], 1)


@implements(np.block, arrays=0)
def _block(arrays: Sequence[ArrayLike]) -> Array:
    depths: set[int] = set()
    ranks: set[int] = set()

    def survey(part: Any, depth: int) -> Any:
        if isinstance(part, tuple):
            raise TypeError("np.block arranges blocks by lists, not by tuples.")
        if isinstance(part, list):
            if not part:
                raise ValueError("A list in np.block cannot be empty.")
            return [survey(item, depth + 1) for item in part]
        part = as_array(part)
        depths.add(depth)
        ranks.add(part.ndim)
        return part

    def joined(part: Any, axis: int) -> Any:
        if not axis:
            return with_rank(part, max(depths | ranks))
        return np.concatenate([joined(item, axis + 1) for item in part], axis)

    blocks = survey(arrays, 0)
    if len(depths) > 1:
        raise ValueError(f"The lists in np.block have mismatched depths: {sorted(depths)}.")
    return joined(blocks, -max(depths))


@implements(np.append, arrays=2)
def _append(arr: Array, values: Array, axis: int | None = None) -> Array:
    return np.concatenate([arr, values], axis)


@implements(np.unstack, view=True)
def _unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    axis = normalize_axis_index(axis, x.ndim)
    return tuple([at_axis(x, axis, at) for at in range(x.shape[axis])])


@implements(np.array_split, view=True)
def _array_split(ary: Array, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    axis = normalize_axis_index(axis, ary.ndim)
    if np.ndim(indices_or_sections):
        cuts = [0, *integers(indices_or_sections), None]
    else:
        count = int(indices_or_sections)
        if count <= 0:
            raise ValueError(f"The number of sections must be positive, not {count}.")
        length, longer = divmod(ary.shape[axis], count)
        cuts = [k * length + min(k, longer) for k in range(count + 1)]
    return [span(ary, axis, start, stop) for start, stop in itertools.pairwise(cuts)]


@implements(np.split, view=True)
def _split(ary: Array, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    if not np.ndim(indices_or_sections) and ary.shape[axis] % indices_or_sections:
        raise ValueError(
            f"A length of {ary.shape[axis]} has no equal division into {indices_or_sections}."
        )
    return _array_split(ary, indices_or_sections, axis)


def _splitter(function: Function, axis: int, min_ndim: int) -> None:
    @implements(function, view=True)
    def body(ary: Array, indices_or_sections: Ints) -> Array:
        if ary.ndim < min_ndim:
            raise ValueError(
                f"np.{function.__name__} needs {min_ndim} axes or more, not {ary.ndim}."
            )
        return _split(ary, indices_or_sections, min(axis, ary.ndim - 1))


_splitter(np.vsplit, axis=0, min_ndim=2)
_splitter(np.hsplit, axis=1, min_ndim=1)
_splitter(np.dsplit, axis=2, min_ndim=3)
