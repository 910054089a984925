"""The constructors. SciPy builds the pattern, from entries that are numbered 1, 2, 3 and so on."""

import functools
from typing import Any

import numpy as np
import scipy.sparse

from autograd.engine.types import DType, Function
from autograd.ops.dispatch import as_array
from autograd.ops.replacements import entered, replaces
from autograd.sparsity.layout import Pattern, class_for
from autograd.sparsity.matrix import (
    SparseValue,
    as_sparse,
    filled,
    gathered,
    holds_entries,
    plain_index,
)
from autograd.util.stand_ins import original_of

_issparse = original_of(scipy.sparse.issparse)


def _built(
    cls: Any,
    arg1: Any,
    shape: tuple[int, int] | None = None,
    dtype: DType = None,
    copy: bool = False,
    *,
    maxprint: int | None = None,
) -> Any:
    format, is_matrix = cls.__name__[:3], issubclass(cls, scipy.sparse.spmatrix)
    shape = plain_index(shape)
    if not isinstance(arg1, tuple):
        matrix = as_sparse(arg1)
        if shape is not None and tuple(shape) != matrix.shape:
            raise ValueError(f"A matrix of shape {matrix.shape} cannot have shape={shape}.")
    elif np.isscalar(plain_index(arg1[-1])):  # only a shape
        return cls(plain_index(arg1), shape, dtype)
    else:
        data, places = as_array(arg1[0]), plain_index(arg1[1:])
        maker = class_for("coo", is_matrix) if len(places) == 1 else cls
        outline = maker((np.ones(data.shape, np.int8), *places), shape)
        if outline.format != "coo":
            outline.check_format()  # SciPy trusts these indices unless it is asked
        unused = outline.nnz < len(data)  # `indptr` may end early
        matrix = SparseValue(data[: outline.nnz] if unused else data, Pattern.of(outline))
    if dtype is not None:
        matrix = as_sparse(matrix.astype(dtype, copy=False))
    matrix = as_sparse(matrix.asformat(format, copy))
    return filled(Pattern(cls, matrix.pattern.arrays, matrix.shape), matrix.data)


class _Constructor(type):
    """The type of a name that stands for a class of SciPy's, and for ours of that format."""

    __wrapped__: Any

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        if holds_entries(*args, **kwargs):
            return _built(cls.__wrapped__, *args, **kwargs)
        return cls.__wrapped__(*args, **kwargs)

    def __instancecheck__(cls, instance: Any) -> bool:
        is_ours = isinstance(instance, SparseValue)
        return issubclass(instance.pattern.cls if is_ours else type(instance), cls.__wrapped__)

    def __subclasscheck__(cls, subclass: type) -> bool:
        return subclass is cls or issubclass(subclass, cls.__wrapped__)


def _refuse_subclass(cls: Any) -> None:
    raise TypeError(f"Subclass scipy.sparse.{cls.__wrapped__.__name__} itself.")


def _constructor(name: str) -> Any:
    original = getattr(scipy.sparse, name)
    body = {"__wrapped__": original, "__doc__": original.__doc__}
    made = _Constructor(name, (), body | {"__init_subclass__": classmethod(_refuse_subclass)})
    return entered("scipy.sparse", name, made)


coo_array, csr_array, csc_array = map(_constructor, ["coo_array", "csr_array", "csc_array"])
coo_matrix, csr_matrix, csc_matrix = map(_constructor, ["coo_matrix", "csr_matrix", "csc_matrix"])


@functools.wraps(_issparse, ("__doc__",))
def issparse(x: object) -> bool:
    return isinstance(x, SparseValue) or _issparse(x)


entered("scipy.sparse", "issparse", issparse)


def _banded(
    make: Function, diagonals: Any, offsets: Any, shape: Any, format: str | None, dtype: DType
) -> Any:
    offsets = plain_index(offsets)
    parts = [as_array(x) for x in (diagonals if np.ndim(offsets) else [diagonals])]
    starts = np.cumsum([1, *[x.size for x in parts]])
    numbers = [at + np.arange(x.size, dtype=float).reshape(x.shape) for at, x in zip(starts, parts)]
    numbered = make(
        numbers if np.ndim(offsets) else np.atleast_1d(numbers[0]),
        offsets=offsets,
        shape=plain_index(shape),
    )
    format = "csr" if format in (None, "dia") else format  # DIA stores padding among its entries
    class_for(format, False)  # may refuse
    data = np.concatenate([x.ravel() for x in parts])
    return gathered(data if dtype is None else data.astype(dtype), numbered.asformat(format))


@replaces("scipy.sparse")
def diags_array(
    diagonals: Any,
    /,
    *,
    offsets: Any = 0,
    shape: tuple[int, int] | None = None,
    format: str | None = None,
    dtype: DType = None,
) -> Any:
    return _banded(scipy.sparse.diags_array, diagonals, offsets, shape, format, dtype)


@replaces("scipy.sparse")
def diags(
    diagonals: Any,
    offsets: Any = 0,
    shape: tuple[int, int] | None = None,
    format: str | None = None,
    dtype: DType = None,
) -> Any:
    return _banded(scipy.sparse.diags, diagonals, offsets, shape, format, dtype)
