"""A sparse matrix whose entries are a Value."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from autograd.util.trees import register_tree


class Pattern:
    """Where the entries of a matrix are, row by row, in order and without repeats."""

    def __init__(self, indices: np.ndarray, indptr: np.ndarray, shape: tuple[int, int]) -> None:
        self.indices, self.indptr, self.shape = indices, indptr, shape

    @staticmethod
    def of(matrix: csr_array) -> Pattern:
        return Pattern(matrix.indices, matrix.indptr, matrix.shape)

    @functools.cached_property
    def _key(self) -> tuple[Any, ...]:
        return self.shape, self.indices.tobytes(), self.indptr.tobytes()

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Pattern) and self._key == other._key)

    def __hash__(self) -> int:
        return hash(self._key)

    def filled(self, data: Any) -> Any:
        """The matrix with these entries: SciPy's own, if they are a plain array."""
        if type(data) is not np.ndarray or data.shape != self.indices.shape:
            return SparseValue(data, self)
        return csr_array((data, self.indices.copy(), self.indptr.copy()), shape=self.shape)


class SparseValue:
    def __init__(self, data: Any, pattern: Pattern) -> None:
        self.data, self.pattern = data, pattern


register_tree(SparseValue, lambda x: ([x.data], x.pattern), lambda at, data: at.filled(*data))
