"""Making one array of several: `concatenate`, `stack` and `ag.array`."""

import itertools
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from autograd.core.value import Value
from autograd.engine.traits import MaskRule
from autograd.engine.types import Array, DType
from autograd.ops.dispatch import as_array, implements
from autograd.ops.families import along_axis
from autograd.ops.indexing.primitives import span
from autograd.ops.shapes.reshaping import reshape
from autograd.util.arrays import as_numbers, is_inexact
from autograd.util.purity import pure

_SEQUENCES = list, tuple


def _unjoin(g: Array, _out: Array, *_parts: Array, axis: int) -> list[Any]:
    ends = list(itertools.accumulate((part.shape[axis] for part in _parts), initial=0))
    return [span(g, axis, *pair) for pair in itertools.pairwise(ends)]


join = along_axis(
    lambda *parts, axis: np.concatenate(parts, axis),
    vjp=_unjoin,
    name="concatenate",
    mask_rule=MaskRule.MOVES,
)


@implements(np.concatenate, arrays=0)
def _concatenate(
    arrays: Any, axis: Any = 0, out: None = None, *, dtype: DType = None, casting: Any = "same_kind"
) -> Array:
    parts = [as_array(part) for part in arrays]
    if axis is None:
        parts, axis = [part.reshape(part.size) for part in parts], 0
    if dtype is not None or casting != "same_kind":
        blanks = [np.empty(0, part.dtype) for part in parts]
        dtype = np.concatenate(blanks, dtype=dtype, casting=casting).dtype  # validates
        parts = [part.astype(dtype) for part in parts]
    if not parts[0].ndim:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    return join(*parts, axis=normalize_axis_index(axis, parts[0].ndim))


@implements(np.stack, arrays=0)
def _stack(
    arrays: Any, axis: int = 0, out: None = None, *, dtype: DType = None, casting: str = "same_kind"
) -> Array:
    parts = [as_array(part) for part in arrays]
    shapes = {part.shape for part in parts}
    if len(shapes) != 1:
        raise ValueError(f"All arrays to stack must have the same shape, but got {sorted(shapes)}.")
    axis = normalize_axis_index(axis, parts[0].ndim + 1)
    shape = (*parts[0].shape[:axis], 1, *parts[0].shape[axis:])
    parts = [reshape(part, shape=shape) for part in parts]
    return _concatenate(parts, axis, dtype=dtype, casting=casting)


def holds_values(nested: Any) -> bool:
    if issubclass(type(nested), _SEQUENCES):
        return any(map(holds_values, nested))
    return isinstance(nested, Value)


def join_nested(nested: Any) -> Any:
    if not holds_values(nested):
        return as_numbers(nested)

    def floats(part: Any) -> list[np.dtype]:
        if isinstance(part, list | tuple):
            return [dtype for item in part for dtype in floats(item)]
        if type(part) is complex:
            return [np.dtype(np.complex64)]
        return [part.dtype] if hasattr(part, "dtype") and is_inexact(part) else []

    def stacked(part: Any, dtype: DType) -> Any:
        if isinstance(part, list | tuple):
            return _stack([stacked(item, dtype) for item in part])
        return as_array(part).astype(dtype, copy=False) if dtype else part

    # Python numbers take the precision of their neighbours, as they do in arithmetic.
    found = floats(nested)
    return stacked(nested, np.result_type(*set(found)) if found else None)


@pure
def array(nested: object) -> Array:
    """One array from nested lists of Values and numbers, as `np.array` would make it.

    It is a Value if any element is.

    >>> angle = ag.Value(0.0)
    >>> c, s = np.cos(angle), np.sin(angle)
    >>> ag.array([[c, -s], [s, c]]).shape
    (2, 2)
    """
    if isinstance(nested, list | tuple):
        return as_array(nested)
    return np.copy(as_array(nested) if isinstance(nested, Value) else as_numbers(nested))
