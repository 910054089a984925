"""A sparse matrix whose entries are a Value.

Each operation works out the new pattern from the old ones alone, and then gathers, multiplies and
adds up entries with ordinary operations. So it needs no rule, and an entry that is zero stays.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
import scipy.sparse
from numpy.lib.array_utils import normalize_axis_tuple

from autograd.core.value import Value
from autograd.engine.conversions import read_guarded
from autograd.engine.types import Array, DType
from autograd.errors import UnsupportedError
from autograd.ops.dispatch import as_array
from autograd.ops.indexing.primitives import ARRAY, accumulate
from autograd.ops.shapes.joining import holds_values
from autograd.sparsity.layout import FORMATS, Pattern, class_for, meetings
from autograd.util.trees import register_tree


def filled(pattern: Pattern, data: Any) -> Any:
    """The matrix with these entries: SciPy's own, if they are a plain array."""
    is_plain = type(data) is np.ndarray and data.shape == (pattern.size,)
    return pattern.plain(data) if is_plain else SparseValue(data, pattern)


def is_sparse(x: object) -> bool:
    return isinstance(x, (SparseValue, scipy.sparse.sparray, scipy.sparse.spmatrix))


def holds_entries(*args: Any, **kwargs: Any) -> bool:
    """Whether a call has a Value among its arguments, or a sparse matrix of them."""
    given = (*args, *kwargs.values())
    return holds_values(given) or any(isinstance(x, SparseValue) for x in given)


def as_sparse(x: Any) -> SparseValue:
    """Any matrix as one of ours. A dense Value has an entry everywhere, even where it is zero."""
    if isinstance(x, SparseValue):
        return x
    if not is_sparse(x):
        x = as_array(x)
        if isinstance(x, Value):
            return SparseValue(x.flatten(), Pattern.of(scipy.sparse.coo_array(np.ones(x.shape))))
        x = scipy.sparse.coo_array(x)
    x = x if x.format in FORMATS else x.tocsr()
    return SparseValue(x.data.copy(), Pattern.of(x))


def plain_index(index: Any) -> Any:
    """Indices as plain arrays. A trace then depends on their numbers."""
    if type(index) in (tuple, list):
        return type(index)(map(plain_index, index))
    return np.array(read_guarded(index))[()] if isinstance(index, Value) else index


def gathered(data: Array, numbered: Any) -> Any:
    """The matrix that has `data[k - 1]` where SciPy's matrix `numbered` has k."""
    return filled(Pattern.of(numbered), data[numbered.data.astype(np.intp) - 1])


def _totals(terms: Array, targets: np.ndarray, count: int) -> Array:
    zeros = np.zeros((count, *terms.shape[1:]), terms.dtype)
    return accumulate(terms, zeros, targets, index=(ARRAY,))


def refusal(what: str) -> UnsupportedError:
    return UnsupportedError(
        f"{what} is not supported on a sparse matrix of Values. Work on its .data and build a new "
        "matrix, or on .toarray() if it is small."
    )


def _refusing(what: str) -> Callable[..., Any]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise refusal(what)

    return refuse


class SparseValue:
    """Acts as the SciPy class that its pattern names. `data` has the stored entries."""

    __array_ufunc__ = None  # so that `array @ matrix` comes here
    ndim = 2

    def __init__(self, data: Any, pattern: Pattern) -> None:
        self.data, self.pattern = data, pattern

    def __repr__(self) -> str:
        return f"<{self.pattern.cls.__name__} of Values, shape {self.shape}, {self.nnz} entries>"

    shape = property(lambda self: self.pattern.shape)
    format = property(lambda self: self.pattern.format)
    dtype = property(lambda self: self.data.dtype)
    nnz = size = property(lambda self: self.pattern.size)
    T = property(lambda self: self.transpose())

    def __getattr__(self, name: str) -> Any:
        if name in ("indices", "indptr", "row", "col", "coords"):
            found = getattr(self.pattern.moved(lambda x: x), name)
            for array in found if name == "coords" else [found]:
                array.flags.writeable = False  # a write would be lost
            return found
        raise AttributeError(str(refusal(f".{name}")))

    # Moving entries

    def _with(self, data: Array) -> Any:
        return filled(self.pattern, data)

    def summed(self, format: str = "csr") -> SparseValue:
        """The same matrix as CSR or CSC, sorted and with one entry in each place."""
        pattern, targets = self.pattern.merged(format)
        if np.array_equal(targets, np.arange(self.nnz)):
            return SparseValue(self.data.copy(), pattern)
        return SparseValue(_totals(self.data, targets, pattern.size), pattern)

    def _assembled(self, data: Array, rows: Any, columns: Any, shape: tuple[int, int]) -> Any:
        """The result of arithmetic with `self` on the left, which decides its class."""
        pattern = Pattern(class_for("coo", self.pattern.is_matrix), (rows, columns), shape)
        return SparseValue(data, pattern).asformat("csc" if self.format == "csc" else "csr")

    def asformat(self, format: str | None, copy: bool = False) -> Any:
        if format is None or format == self.format:
            return self.copy() if copy else self
        class_for(format, False)  # validates
        if self.format == "coo":
            summed = self.summed(format)
            return summed._with(summed.data)
        return gathered(self.data, self.pattern.moved(lambda x: x.asformat(format)))

    def tocsr(self, copy: bool = False) -> Any:
        return self.asformat("csr", copy)

    def tocsc(self, copy: bool = False) -> Any:
        return self.asformat("csc", copy)

    def tocoo(self, copy: bool = False) -> Any:
        return self.asformat("coo", copy)

    def copy(self) -> Any:
        return self._with(self.data.copy())

    def astype(self, dtype: DType, copy: bool = True) -> Any:
        return self._with(self.data.astype(dtype, copy=copy))

    def transpose(self, axes: tuple[int, int] | None = None, copy: bool = False) -> Any:
        pattern = Pattern.of(self.pattern.moved(lambda x: x.transpose(axes)))
        return filled(pattern, self.data.copy() if copy else self.data)

    def toarray(self) -> Array:
        zeros = np.zeros(self.shape, self.dtype)
        return accumulate(self.data, zeros, *self.pattern.coords, index=(ARRAY, ARRAY))

    def diagonal(self, k: int = 0) -> Array:
        rows, columns = self.pattern.coords
        on = np.flatnonzero(columns - rows == k)
        length = max(0, min(self.shape[0] + min(k, 0), self.shape[1] - max(k, 0)))
        return _totals(self.data[on], np.minimum(rows, columns)[on], length)

    def __getitem__(self, index: Any) -> Any:
        summed = self.summed("csc" if self.format == "csc" else "csr")
        found = summed.pattern.moved(lambda x: x[plain_index(index)])
        if is_sparse(found):
            return gathered(summed.data, found.asformat(self.format))
        self._refuse_np_matrix(isinstance(found, np.matrix), "Indexing by pairs")
        return np.concatenate([np.zeros(1, self.dtype), summed.data])[found]

    def _refuse_np_matrix(self, applies: bool, what: str) -> None:
        if applies and self.pattern.is_matrix:
            raise UnsupportedError(
                f"{what} gives an np.matrix for a {self.pattern.cls.__name__}, and a Value cannot "
                f"be one. Convert it first, with {self.format}_array(A)."
            )

    # Arithmetic

    def sum(self, axis: int | tuple[int, ...] | None = None, dtype: DType = None) -> Array:
        data = self.data if dtype is None else self.data.astype(dtype)
        axes = normalize_axis_tuple((0, 1) if axis is None else axis, 2)
        if len(axes) == 2:
            return data.sum()
        self._refuse_np_matrix(True, "A sum along an axis")
        (gone,) = axes
        return _totals(data, self.pattern.coords[1 - gone], self.shape[1 - gone])

    def _check_shape(self, other: Any) -> None:
        if other.shape != self.shape:
            raise ValueError(f"The shapes {self.shape} and {other.shape} do not match.")

    def __neg__(self) -> Any:
        return self._with(-self.data)

    def __add__(self, other: Any) -> Any:
        if is_sparse(other):
            self._check_shape(other := as_sparse(other))
            rows, columns = map(np.concatenate, zip(self.pattern.coords, other.pattern.coords))
            data = np.concatenate([self.data, other.data])
            return self._assembled(data, rows, columns, self.shape)
        if not (other := as_array(other)).ndim:
            if isinstance(other, Value) or other != 0:  # `sum` starts from 0
                raise refusal("Adding a scalar")
            return self.copy()
        self._refuse_np_matrix(True, "Adding a dense array")
        return self.toarray() + np.broadcast_to(other, self.shape)

    def __radd__(self, other: Any) -> Any:
        return as_sparse(other) + self if is_sparse(other) else self + other

    def __sub__(self, other: Any) -> Any:
        return self + -(other if is_sparse(other) else as_array(other))

    def __rsub__(self, other: Any) -> Any:
        return as_sparse(-self).__radd__(other)

    def multiply(self, other: Any) -> Any:
        """The elementwise product. A dense factor may broadcast to this matrix's shape."""
        if is_sparse(other):
            self._check_shape(other)
            a, b = self.summed(), as_sparse(other).summed()
            i, j = meetings(*[np.ravel_multi_index(x.pattern.coords, x.shape) for x in (a, b)])
            rows, columns = a.pattern.coords
            return self._assembled(a.data[i] * b.data[j], rows[i], columns[i], self.shape)
        if not np.ndim(other):
            return self._with(self.data * other)
        other = as_array(other)
        if np.broadcast_shapes(other.shape, self.shape) != self.shape:
            raise refusal(f"Broadcasting from {self.shape} to meet {other.shape}")
        # Indexing a broadcast array would give it a dense cotangent.
        other = np.atleast_2d(other)
        at = tuple([x % max(n, 1) for x, n in zip(self.pattern.coords, other.shape)])
        return self._with(self.data * other[at]).tocoo()

    def __mul__(self, other: Any) -> Any:
        is_product = self.pattern.is_matrix and (is_sparse(other) or np.ndim(other))
        return self @ other if is_product else self.multiply(other)

    def __rmul__(self, other: Any) -> Any:
        if is_sparse(other):
            return as_sparse(other) * self
        is_product = self.pattern.is_matrix and np.ndim(other)
        return self.__rmatmul__(other) if is_product else self.multiply(other)

    def __truediv__(self, other: Any) -> Any:
        if is_sparse(other) or np.ndim(other):
            raise refusal("Dividing by anything but a scalar")
        return self._with(self.data / other)

    def __matmul__(self, other: Any) -> Any:
        other = as_sparse(other) if is_sparse(other) else as_array(other)
        if other.ndim not in (1, 2) or other.shape[0] != self.shape[1]:
            raise ValueError(f"matmul: shapes {self.shape} and {other.shape} do not match.")
        if not isinstance(other, SparseValue):
            rows, columns = self.pattern.coords
            factors = self.data if other.ndim == 1 else self.data[:, None]
            return _totals(factors * other[columns], rows, self.shape[0])
        a, b = self.summed(), other.summed()
        (rows, inner), (others, columns) = a.pattern.coords, b.pattern.coords
        i, j = meetings(inner, others)
        shape = self.shape[0], other.shape[1]
        return self._assembled(a.data[i] * b.data[j], rows[i], columns[j], shape)

    def __rmatmul__(self, other: Any) -> Any:
        if is_sparse(other):
            return as_sparse(other) @ self
        return (as_sparse(self.T) @ as_array(other).T).T

    def dot(self, other: Any) -> Any:
        return self @ other if is_sparse(other) or np.ndim(other) else self.multiply(other)

    def __imul__(self, other: Any) -> Any:
        if is_sparse(other) or np.ndim(other):
            return NotImplemented
        self.data *= other  # SciPy scales in place, which other names for the matrix see
        return self

    def __itruediv__(self, other: Any) -> Any:
        if is_sparse(other) or np.ndim(other):
            return NotImplemented
        self.data /= other
        return self

    # Python's defaults for some of these would give a wrong answer with no error.
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refusing("A comparison")
    __bool__, __iter__ = _refusing("A truth value"), _refusing("Iteration")
    __setitem__, __pow__ = _refusing("Assignment"), _refusing("A power")

    def __array_function__(self, function: Any, *_: object) -> NoReturn:
        raise refusal(f"np.{function.__name__}")


def register_matrix(cls: type[SparseValue]) -> None:
    register_tree(cls, lambda x: ([x.data], x.pattern), lambda at, data: filled(at, *data))


register_matrix(SparseValue)
