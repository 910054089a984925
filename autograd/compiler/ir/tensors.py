"""The compiler's own graph: a few kinds of tensor, to which every primitive is lowered."""

from __future__ import annotations

import enum
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from autograd.compiler.ir.strides import Shape, Window
from autograd.tracing.graph import Step


class Kind(enum.Enum):
    INPUT = enum.auto()  # detail: its position
    CONSTANT = enum.auto()  # detail: a C-contiguous array
    FILL = enum.auto()  # detail: the one number that it is full of
    VIEW = enum.auto()  # detail: a Window on the argument, taken in C order
    MAP = enum.auto()  # detail: a ufunc, or one of the names below; arguments of its own shape
    REDUCE = enum.auto()  # detail: a Reduction; of two arguments, it sums their product
    ASSEMBLE = enum.auto()  # detail: the corner of each argument; together they tile it
    GATHER = enum.auto()  # detail: a Window on the first argument, shifted by the second
    SCATTER = enum.auto()  # detail: a Scatter; arguments (base, shifts, new)
    CALL = enum.auto()  # detail: a NumpyCall
    LOOP = enum.auto()  # detail: a NativeLoop; arguments (trips, *carry, *xs, *constants)
    RESULT = enum.auto()  # detail: which result of a call or a loop


CAST, WHERE, TANH_SLOPE = "cast", "where", "tanh_slope"

BOOL = np.dtype(bool)
INDEX = np.dtype(np.int64)


def is_native(dtype: np.dtype) -> bool:
    """Whether kernels can compute in this dtype."""
    return dtype.kind in "biu" or dtype.char in "fd"


class Reduction(NamedTuple):
    ufunc: np.ufunc
    axes: tuple[int, ...]


class Scatter(NamedTuple):
    adds: bool
    window: Window


class NumpyCall(NamedTuple):
    step: Step
    args: list[Any]  # TensorArgs and constants


class TensorArg(NamedTuple):
    """A tensor, and whether it stands for a Python number."""

    tensor: Tensor
    weak: bool = False


class Lowered(NamedTuple):
    inputs: list[Tensor]
    outputs: list[Tensor]
    checks: list[Tensor]  # booleans that must be true
    probes: list[Tensor]  # calls to make even if only the shape of their result was used


@dataclass(eq=False)
class NativeLoop:
    """As `control.description.Loop`. Its last result tells whether the checks of the body held."""

    body: Lowered
    carries: int
    scanned: int
    length: int | None
    reverse: bool
    work: int  # operations in an iteration

    @property
    def may_be_long(self) -> bool:
        return self.length is None or self.length * (self.work + 8) > 1 << 26


@dataclass(eq=False, slots=True)
class Tensor:
    kind: Kind
    args: tuple[Tensor, ...]
    detail: Any
    shape: Shape
    dtype: np.dtype
    order: float
    size: int = field(init=False)

    def __post_init__(self) -> None:
        self.size = math.prod(self.shape)

    @property
    def base(self) -> Tensor:
        """The source of a view. Any other tensor is its own."""
        return self.args[0] if self.kind is Kind.VIEW else self

    def __repr__(self) -> str:
        return f"<{self.kind.name.lower()} {self.dtype}{list(self.shape)}>"

    def is_fill(self, number: float) -> bool:
        return self.kind is Kind.FILL and self.detail == number
