"""The compiler's own graph: a few kinds of tensor, to which every primitive is lowered."""

from __future__ import annotations

import enum
import math
from typing import Any

import numpy as np

from autograd.compiler.ir.strides import Shape


class Kind(enum.Enum):
    INPUT = enum.auto()  # detail: its position
    CONSTANT = enum.auto()  # detail: a C-contiguous array
    FILL = enum.auto()  # detail: the one number that it is full of
    VIEW = enum.auto()  # detail: a Window on the argument, taken in C order
    MAP = enum.auto()  # detail: a ufunc, or one of the names below; arguments of its own shape
    REDUCE = enum.auto()  # detail: (ufunc, axes); of two arguments, it sums their product
    ASSEMBLE = enum.auto()  # detail: the corner of each argument; together they tile it
    GATHER = enum.auto()  # detail: a Window on the first argument, shifted by the second
    SCATTER = enum.auto()  # detail: (adds, Window); arguments (base, shifts, new)
    CALL = enum.auto()  # detail: (Step, its arguments); NumPy computes it
    RESULT = enum.auto()  # detail: which result of a call that has several


CAST, WHERE, TANH_SLOPE = "cast", "where", "tanh_slope"

BOOL = np.dtype(bool)
INDEX = np.dtype(np.int64)


def is_native(dtype: np.dtype) -> bool:
    """Whether kernels can compute in this dtype."""
    return dtype.kind in "biu" or dtype.char in "fd"


class Tensor:
    __slots__ = ("args", "detail", "dtype", "kind", "order", "shape", "size")

    def __init__(
        self,
        kind: Kind,
        args: tuple[Tensor, ...],
        detail: Any,
        shape: Shape,
        dtype: np.dtype,
        order: int,
    ) -> None:
        self.kind = kind
        self.args = args
        self.detail = detail
        self.shape = shape
        self.dtype = dtype
        self.order = order
        self.size = math.prod(shape)

    def __repr__(self) -> str:
        return f"<{self.kind.name.lower()} {self.dtype}{list(self.shape)}>"

    def is_fill(self, number: float) -> bool:
        return self.kind is Kind.FILL and self.detail == number
