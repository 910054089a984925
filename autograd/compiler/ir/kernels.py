"""Kernels: nests of loops around an expression, which read and write buffers."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autograd.compiler.ir.strides import Shape, Window, coordinates, packed, relaid, whole
from autograd.compiler.ir.tensors import Kind, Tensor
from autograd.ops.shapes.reshaping import resized_axis

LOAD, NUMBER, REDUCE = "load", "number", "reduce"
STRIP = 4  # adjacent elements that each lane of a strided access takes at once
CACHE_LINE = 64  # bytes


def _padded(length: int, dtype: np.dtype) -> int:
    """A length for rows that each start a cache line, and do not all compete for a few sets."""
    lines = math.ceil(length * dtype.itemsize / CACHE_LINE)
    if lines < 3:
        return length
    return (lines + (lines % 16 == 0)) * CACHE_LINE // dtype.itemsize


@dataclass(eq=False)
class Buffer:
    """An array in memory. One that only kernels see may be stored with any axis innermost."""

    shape: Shape
    dtype: np.dtype
    source: Tensor | None = None  # the input, constant or call result that it holds
    c_order: bool = False
    inner: int | None = None  # the innermost axis, once chosen
    block_axis: int | None = None  # along this axis it holds one block at a time...
    block_length: int = 0  # ...of at most this length

    @property
    def constant(self) -> np.ndarray | None:
        return self.source.detail if self.source and self.source.kind is Kind.CONSTANT else None

    def stored_shape(self) -> Shape:
        shape = self.shape
        if self.block_axis is not None:
            shape = resized_axis(shape, self.block_axis, self.block_length)
        if self.c_order or self.inner is None or len(shape) < 2:
            return shape
        return resized_axis(shape, self.inner, _padded(shape[self.inner], self.dtype))

    def strides(self) -> Shape:
        shape = self.stored_shape()
        if self.c_order:
            return whole(shape).strides
        axes = sorted(range(len(shape)), key=lambda k: (k == self.inner, k != self.block_axis))
        return packed(shape, tuple(axes)).strides

    @property
    def nbytes(self) -> int:
        return math.prod(self.stored_shape()) * self.dtype.itemsize


@dataclass(eq=False)
class Access:
    """The element of `buffer` for each iteration of a kernel's loops, as if it were in C order."""

    buffer: Buffer
    window: Window
    shift: Op | None = None  # computed at run time, and added to the position
    per_block: int = 0  # added to the position for each block before this one

    def __post_init__(self) -> None:
        if self.shift is not None or self.along() is None:
            self.buffer.c_order = True

    def along(self) -> tuple[Window, ...] | None:
        return coordinates(self.window, self.buffer.shape)

    def placed(self) -> Window:
        """The window in the buffer's real layout."""
        if self.buffer.c_order:
            return self.window
        return relaid(self.window, self.buffer.shape, self.buffer.strides())

    def step(self, loop: int) -> int:
        strides = self.window.strides
        return strides[loop] if loop < len(strides) else 0


@dataclass(eq=False)
class Op:
    """One scalar operation. `what` is LOAD, NUMBER, REDUCE, or the detail of a map."""

    what: Any
    dtype: np.dtype
    args: tuple[Op, ...] = ()
    detail: Any = None  # the Access of a load, the value of a number, the ufunc of a reduction
    loops: frozenset[int] = frozenset()  # those that it varies with

    @staticmethod
    def load(access: Access) -> Op:
        loops = frozenset([k for k, step in enumerate(access.window.strides) if step])
        shift = () if access.shift is None else (access.shift,)
        return Op(LOAD, access.buffer.dtype, shift, access, loops.union(*[s.loops for s in shift]))


@dataclass(eq=False)
class Store:
    access: Access
    op: Op
    adds: bool = False


@dataclass(eq=False)
class Kernel:
    """Loops over `shape`. If there is a `reduction`, it loops over `summed` inside those.

    Loops are numbered through `shape` and on through `summed`. A store whose window has all of
    them is made inside the reduction. Once fusion is over, the loops and operations are fixed.
    """

    shape: Shape
    position: float
    summed: Shape = ()
    reduction: Op | None = None
    stores: list[Store] = field(default_factory=list)
    run: int = 0  # if set, a float32 sum moves to a float64 total after so many terms
    serial: bool = False  # its stores may hit an element twice, so their order matters

    vector: int | None = None  # the loop that runs across vector lanes
    lanes: int = 1
    tile: dict[int, int] = field(default_factory=dict)  # loop -> rows (or vectors) done at once
    split: int | None = None  # the loop that runs over one block only
    block_length: int = 0  # the shortest block

    @functools.cached_property
    def extents(self) -> Shape:
        return self.shape + self.summed

    def length(self, loop: int) -> int:
        """The fewest iterations that a loop makes in one call."""
        return self.block_length if loop == self.split else self.extents[loop]

    def adjacent_loop(self, access: Access) -> int | None:
        """For an access that is strided across the lanes, an outer loop along which it is not."""
        if self.vector is None or access.shift is not None or not access.step(self.vector):
            return None
        strides = access.placed().strides
        loops = [loop for loop in range(len(self.shape)) if strides[loop] == 1]
        return loops[0] if loops and abs(strides[self.vector]) > 1 else None

    def is_inner(self, store: Store) -> bool:
        return len(store.access.window.shape) > len(self.shape)

    @functools.cached_property
    def ops(self) -> list[Op]:
        shifts = [store.access.shift for store in self.stores if store.access.shift]
        return in_order([*shifts, *[store.op for store in self.stores]])

    @functools.cached_property
    def inner_ops(self) -> set[Op]:
        """The operations inside the reduction's loops."""
        if self.reduction is None:
            return set()
        stored = [store.op for store in self.stores if self.is_inner(store)]
        return set(in_order([*self.reduction.args, *stored]))

    def loads(self) -> list[Access]:
        return [op.detail for op in self.ops if op.what is LOAD]

    def accesses(self) -> list[Access]:
        return [*self.loads(), *[store.access for store in self.stores]]


def in_order(roots: Iterable[Op]) -> list[Op]:
    """The roots and what they use, each after its arguments. Fusion bounds the depth."""
    found: dict[Op, None] = {}

    def visit(op: Op) -> None:
        if op not in found:
            for arg in op.args:
                visit(arg)
            found[op] = None

    for root in roots:
        visit(root)
    return list(found)


@dataclass(eq=False)
class LoopKernel(Kernel):
    """A loop of other kernels. To the passes it is a scalar kernel that touches whole buffers.

    It stores each result, whether the checks held, and last its own working memory.
    """

    how: Any = None  # the NativeLoop
    given: list[Access] = field(default_factory=list)
    kernels: list[Kernel] = field(default_factory=list)
    inputs: list[Buffer] = field(default_factory=list)  # of the body, as the next two
    outputs: list[Buffer] = field(default_factory=list)
    checks: list[Buffer] = field(default_factory=list)
    on_stack: dict[Buffer, None] = field(default_factory=dict)
    offsets: dict[Buffer, int] = field(default_factory=dict)  # of the others, in the working memory

    @property
    def may_be_long(self) -> bool:
        inner = [kernel for kernel in self.kernels if isinstance(kernel, LoopKernel)]
        return self.how.may_be_long or any(kernel.may_be_long for kernel in inner)
