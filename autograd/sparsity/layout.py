"""Where a sparse matrix stores its entries. Nothing here knows their numbers."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

FORMATS = "csr", "csc", "coo"


class Pattern:
    """The places of the entries, in the order of `.data`. A place may repeat.

    `arrays` is `(row, col)` if `cls` is one of SciPy's COO classes, and else `(indices, indptr)`.
    """

    def __init__(self, cls: Any, arrays: tuple[np.ndarray, ...], shape: tuple[int, int]) -> None:
        self.cls, self.arrays, self.shape = cls, arrays, shape
        self.format: str = cls.__name__[:3]
        self.is_matrix = issubclass(cls, scipy.sparse.spmatrix)  # then `*` is the product
        self.size = len(arrays[0])

    @staticmethod
    def of(matrix: Any) -> Pattern:
        if matrix.ndim != 2:
            raise ValueError(f"A sparse matrix of Values has two axes, not shape {matrix.shape}.")
        arrays = matrix.coords if matrix.format == "coo" else (matrix.indices, matrix.indptr)
        cls = class_for(matrix.format, isinstance(matrix, scipy.sparse.spmatrix))
        return Pattern(cls, tuple(map(np.array, arrays)), matrix.shape)

    @functools.cached_property
    def _key(self) -> tuple[Any, ...]:
        return self.cls, self.shape, *[(x.dtype, x.tobytes()) for x in self.arrays]

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Pattern) and self._key == other._key)

    def __hash__(self) -> int:
        return hash(self._key)

    def plain(self, data: np.ndarray) -> Any:
        """SciPy's matrix with these entries. It may sort its indices in place, so it has copies."""
        arrays = tuple([x.copy() for x in self.arrays])
        parts = (data, arrays) if self.format == "coo" else (data, *arrays)
        return self.cls(parts, shape=self.shape)

    @functools.cached_property
    def coords(self) -> tuple[np.ndarray, np.ndarray]:
        """The row and the column of each entry."""
        first, second = (x.astype(np.intp) for x in self.arrays)
        if self.format == "coo":
            return first, second
        major = np.repeat(np.arange(len(second) - 1), np.diff(second))
        return (major, first) if self.format == "csr" else (first, major)

    def moved(self, move: Callable[[Any], Any]) -> Any:
        """What SciPy makes of the matrix whose entries are 1, 2, 3 and so on."""
        return move(self.plain(np.arange(1, self.size + 1)))

    def merged(self, format: str) -> tuple[Pattern, np.ndarray]:
        """The places sorted and without repeats, as CSR or CSC, and where each entry goes."""
        way = 1 if format == "csr" else -1
        (major, minor), (count, length) = self.coords[::way], self.shape[::way]
        keys = np.ravel_multi_index((major, minor), (max(count, 1), max(length, 1)))
        places, targets = np.unique(keys, return_inverse=True)
        major, minor = np.divmod(places, max(length, 1))
        arrays = minor, np.searchsorted(major, np.arange(count + 1))
        dtype = scipy.sparse.get_index_dtype(maxval=max(*self.shape, len(places)))
        cls = class_for(format, self.is_matrix)
        return Pattern(cls, tuple([x.astype(dtype) for x in arrays]), self.shape), targets


def class_for(format: str, is_matrix: bool) -> Any:
    if format not in FORMATS:
        raise ValueError(f"A sparse matrix of Values is CSR, CSC or COO, not {format!r}.")
    return getattr(scipy.sparse, f"{format}_{'matrix' if is_matrix else 'array'}")


def meetings(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All pairs `i`, `j` for which `left[i] == right[j]`."""
    order = np.argsort(right, kind="stable")
    starts, ends = (np.searchsorted(right[order], left, side) for side in ("left", "right"))
    i = np.repeat(np.arange(len(left)), ends - starts)
    return i, order[np.arange(len(i)) + (ends - np.cumsum(ends - starts))[i]]
