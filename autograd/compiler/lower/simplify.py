"""Methods that make tensors. Each returns the simplest tensor that equals what was asked for.

Equal requests give the same tensor, which removes common subexpressions.
"""

import itertools
import math
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from autograd.compiler.ir.strides import (
    Shape,
    Window,
    bounds,
    combine,
    compose,
    coordinates,
    split_to_fit,
    whole,
    window,
)
from autograd.compiler.ir.tensors import CAST, WHERE, Kind, Reduction, Tensor, is_native
from autograd.ops.shapes.reshaping import inverse_permutation
from autograd.util.arrays import SMALL
from autograd.util.fast_numpy import reduced
from autograd.util.memory import compact

MAX_PIECES = 32  # an array with more pieces than this is built before it is written to again
_CONSTANTS = (Kind.FILL, Kind.CONSTANT)
_FREE_LAYOUT = (Kind.VIEW, Kind.MAP, Kind.REDUCE)
Piece = tuple[Shape, Tensor]


class Simplifier:
    def __init__(self) -> None:
        self._known: dict[Any, Tensor] = {}
        self._count = itertools.count()

    def fresh(
        self, kind: Kind, args: Sequence[Tensor], detail: object, shape: Shape, dtype: np.dtype
    ) -> Tensor:
        return Tensor(kind, tuple(args), detail, shape, dtype, next(self._count))

    def make(
        self,
        kind: Kind,
        args: Sequence[Tensor],
        detail: object,
        shape: Shape,
        dtype: np.dtype,
        key: Hashable = None,
    ) -> Tensor:
        if 0 in shape and is_native(dtype) and kind is not Kind.FILL:
            return self.fill(0, shape, dtype)
        key = (kind, *args, detail if key is None else key, shape, dtype)
        if key not in self._known:
            self._known[key] = self.fresh(kind, args, detail, shape, dtype)
        return self._known[key]

    def fill(self, number: float | np.generic, shape: Shape, dtype: np.dtype) -> Tensor:
        number = dtype.type(number)
        return self.make(Kind.FILL, (), number, shape, dtype, key=number.tobytes())

    def constant(self, array: np.ndarray) -> Tensor:
        """An array of one repeated number becomes a fill, and a broadcast one a view."""
        if not is_native(array.dtype) or not array.size:
            return self.make(Kind.CONSTANT, (), array, array.shape, array.dtype, key=id(array))
        core = compact(array)
        bits = core.view(f"u{core.itemsize}")
        if core.size == 1 or (bits.flat[0] == bits.flat[-1] and (bits == bits.flat[0]).all()):
            return self.fill(core.flat[0], array.shape, array.dtype)
        axes = window(core.shape, core.strides).memory_order()
        stored = np.require(core.transpose(axes), requirements=["C", "A"])
        # The key holds no array, but the tensor keeps the memory at that address in use.
        key = stored.tobytes() if stored.size <= SMALL else stored.ctypes.data
        tensor = self.make(Kind.CONSTANT, (), stored, stored.shape, stored.dtype, key=key)
        return self.broadcast(self.transpose(tensor, inverse_permutation(axes)), array.shape)

    # Views

    def view(self, source: Tensor, part: Window) -> Tensor:
        """Views of views are one view, and a view inside one piece reads that piece directly.

        `np.stack([a, b])[0]` -> `a`
        """
        while True:
            if not part.size:
                return self.fill(0, part.shape, source.dtype)
            if part == whole(source.shape):
                return source
            if source.kind is Kind.FILL:
                return self.fill(source.detail, part.shape, source.dtype)
            if source.kind is Kind.CONSTANT and not any(part.strides):
                return self.fill(source.detail.flat[part.offset], part.shape, source.dtype)
            if source.kind is Kind.VIEW and (direct := compose(part, source.detail)):
                source, part = source.args[0], direct
            elif source.kind is Kind.ASSEMBLE and (inside := _piece_holding(source, part)):
                source, part = inside
            else:
                return self.make(Kind.VIEW, [source], part, part.shape, source.dtype)

    def reshape(self, x: Tensor, shape: Shape) -> Tensor:
        return self.view(x, whole(shape))

    def transpose(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        return self.view(x, whole(x.shape).pick(axes))

    def broadcast(self, x: Tensor, shape: Shape) -> Tensor:
        if x.shape == shape:
            return x
        strides = (0,) * (len(shape) - len(x.shape)) + whole(x.shape).strides
        return self.view(x, window(shape, strides))

    def box(self, x: Tensor, start: Shape, shape: Shape) -> Tensor:
        return self.view(x, whole(x.shape).box(start, shape))

    # Maps

    def map(self, op: np.ufunc | str, args: Sequence[Tensor], dtype: np.dtype) -> Tensor:
        """Constants are folded, and work along an axis where no argument varies is done once.

        `exp(broadcast(x))` -> `broadcast(exp(x))`
        """
        shape = args[0].shape
        if any(arg.shape != shape for arg in args):
            shape = np.broadcast_shapes(*[arg.shape for arg in args])
            args = [self.broadcast(arg, shape) for arg in args]
        if 0 in shape:
            return self.fill(0, shape, dtype)
        if simpler := self._algebra(op, args, dtype):
            return simpler
        core = tuple([n if any(_varies(a, k) for a in args) else 1 for k, n in enumerate(shape)])
        if core != shape:
            parts = [self.box(arg, (0,) * len(shape), core) for arg in args]
            return self.broadcast(self.map(op, parts, dtype), shape)
        if _is_worth_folding(args) and (function := in_numpy(op, dtype)):
            return self.constant(np.asarray(function(*map(as_numpy, args))))
        if finer := _finer_axes(args):
            fine = tuple(itertools.chain(*finer))
            return self.reshape(self.map(op, [self.reshape(a, fine) for a in args], dtype), shape)
        if op in (np.add, np.multiply):
            args = sorted(args, key=lambda arg: (arg.kind is Kind.FILL, arg.order))
        return self.make(Kind.MAP, args, op, shape, dtype)

    def cast(self, x: Tensor, dtype: np.dtype) -> Tensor:
        return x if x.dtype == dtype else self.map(CAST, [x], dtype)

    def _algebra(
        self, op: np.ufunc | str, args: Sequence[Tensor], dtype: np.dtype
    ) -> Tensor | None:
        """Identities that hold for every number, infinities and NaN too."""
        x, y = args[0], args[-1]
        if op is np.add and dtype.kind == "b":
            return self.map(np.logical_or, args, dtype)
        if op is WHERE:
            if x.kind is Kind.FILL or args[1] is y:
                return y if x.is_fill(0) else args[1]
            if is_map(args[1], WHERE) and args[1].args[0] is x:
                return self.map(WHERE, [x, args[1].args[1], y], dtype)
        elif op is np.bitwise_and and dtype.kind == "b" and Kind.FILL in (x.kind, y.kind):
            return x if x.is_fill(False) or y.is_fill(True) else y
        elif op is np.subtract and y.is_fill(0) and not np.signbit(y.detail):
            return x
        elif op is np.multiply and x.is_fill(1):
            return y
        elif op in (np.multiply, np.divide) and y.is_fill(1):
            return x
        elif op is np.divide and y.kind is Kind.FILL and abs(np.frexp(y.detail)[0]) == 0.5:
            if np.isfinite(1 / y.detail):  # exact, for a power of two
                return self.map(np.multiply, [x, self.fill(1 / y.detail, x.shape, dtype)], dtype)
        elif op is np.negative and is_map(x, np.negative):
            return x.args[0]
        elif op is np.not_equal and y.is_fill(0) and is_map(x, CAST):
            return x.args[0] if x.args[0].dtype == dtype else None
        return None

    # Reductions

    def reduce(self, op: np.ufunc, args: Sequence[Tensor], axes: Sequence[int]) -> Tensor:
        """A sum over an outer product becomes one step, to be tiled like a matrix product."""
        x = args[0]
        shape = tuple([n for axis, n in enumerate(x.shape) if axis not in axes])
        long = tuple([axis for axis in axes if x.shape[axis] > 1])
        if not x.size:
            return self.fill(op.identity or 0, shape, x.dtype)
        if not long:
            term = x if len(args) == 1 else self.map(np.multiply, args, x.dtype)
            return self.reshape(term, shape)
        if len(args) == 1 and x.base.kind in _CONSTANTS:
            folded = reduced(op, as_numpy(x), tuple(axes), False)
            return self.constant(np.asarray(folded).astype(x.dtype))
        is_product = op is np.add and len(args) == 1 and is_map(x, np.multiply)
        if is_product and all(a.kind is Kind.VIEW and a.detail.repeats for a in x.args):
            args = x.args
        # Splitting only passes the copy on to the result, so a much larger one is left whole.
        if finer := _finer_axes([arg for arg in args if 2 * arg.base.size > math.prod(shape)]):
            fine = tuple(itertools.chain(*finer))
            origins = [axis for axis, parts in enumerate(finer) for _ in parts]
            summed = [k for k, axis in enumerate(origins) if axis in axes]
            args = [self.reshape(arg, fine) for arg in args]
            return self.reshape(self.reduce(op, args, summed), shape)
        kept = tuple([n for axis, n in enumerate(x.shape) if axis not in long])
        how = Reduction(op, long)
        return self.reshape(self.make(Kind.REDUCE, args, how, kept, x.dtype), shape)

    # Arrays made of pieces

    def assemble(self, pieces: Sequence[Piece], shape: Shape, dtype: np.dtype) -> Tensor:
        pieces = [(corner, piece) for corner, piece in pieces if piece.size]
        if len(pieces) <= 1:
            return pieces[0][1] if pieces else self.fill(0, shape, dtype)
        corners, parts = zip(*pieces)
        return self.make(Kind.ASSEMBLE, parts, corners, shape, dtype)

    def write(self, base: Tensor, corner: Shape, new: Tensor, adds: bool) -> Tensor:
        """Cut an array where `new` lands on it, so that each element is computed in one place.

        `z = zeros(n); z[1:] += a; z[:-1] += b` -> `concatenate([b[:1], a[:-1] + b[1:], a[-1:]])`
        """
        is_cut = base.kind is Kind.ASSEMBLE and len(base.args) < MAX_PIECES
        old = zip(base.detail, base.args) if is_cut else [((0,) * len(corner), base)]
        pieces = [] if adds else [(corner, new)]
        for start, piece in old:
            for at, shape, is_hit in _cut(start, piece.shape, corner, new.shape):
                if is_hit and not adds:
                    continue
                part = self.box(piece, _minus(at, start), shape)
                if is_hit:
                    more = self.box(new, _minus(at, corner), shape)
                    part = more if part.is_fill(0) else self.map(np.add, [part, more], base.dtype)
                pieces.append((at, part))
        return self.assemble(pieces, base.shape, base.dtype)


def is_map(x: Tensor, op: np.ufunc | str) -> bool:
    return x.kind is Kind.MAP and x.detail is op


def in_numpy(op: np.ufunc | str, dtype: np.dtype) -> Any:
    """The function for a map, if NumPy has one."""
    named = {CAST: lambda x: x.astype(dtype), WHERE: np.where}
    return named.get(op) if isinstance(op, str) else op


def _varies(x: Tensor, axis: int) -> bool:
    return x.kind is not Kind.FILL and (x.kind is not Kind.VIEW or x.detail.strides[axis] != 0)


def _finer_axes(args: Sequence[Tensor]) -> list[Shape] | None:
    """Where an argument merges axes of a computed array, how to split them again.

    Working in the finer shape saves copying that array into C order:
    `reshape(windows(x), (n, 9)) @ w` -> a sum over 3 × 3 that reads `x` itself.
    """
    for arg in args:
        is_computed = arg.kind is Kind.VIEW and arg.args[0].kind in _FREE_LAYOUT
        if is_computed and (finer := split_to_fit(arg.detail, arg.args[0].shape)):
            return finer
    return None


def _is_worth_folding(args: Sequence[Tensor]) -> bool:
    """Constants, and no broadcast makes the result much larger than they are."""
    is_constant = all(arg.base.kind in _CONSTANTS for arg in args)
    stored = [arg.base.size for arg in args if arg.kind is not Kind.FILL]
    return is_constant and args[0].size <= max([SMALL, *stored])


def strided(array: np.ndarray, part: Window) -> np.ndarray:
    """A window on a C-contiguous array, as a NumPy view."""
    size = array.itemsize
    strides = [step * size for step in part.strides]
    return np.ndarray(part.shape, array.dtype, array, part.offset * size, strides)


def as_numpy(x: Tensor) -> np.ndarray:
    if x.kind is Kind.VIEW:
        return strided(x.args[0].detail, x.detail)
    return np.broadcast_to(x.detail, x.shape)


def _minus(a: Shape, b: Shape) -> Shape:
    return tuple([i - j for i, j in zip(a, b)])


def _cut(
    start: Shape, shape: Shape, corner: Shape, size: Shape
) -> Iterator[tuple[Shape, Shape, bool]]:
    """Split the box at `start` into boxes outside the one at `corner`, and at most one inside."""
    low, high = list(start), [at + n for at, n in zip(start, shape)]
    if any(at >= hi or at + n <= lo for at, n, lo, hi in zip(corner, size, low, high)):
        yield start, shape, False
        return
    for axis, (at, n) in enumerate(zip(corner, size)):
        for lo, hi in ((low[axis], at), (at + n, high[axis])):
            if lo < hi:
                first = (*low[:axis], lo, *low[axis + 1 :])
                yield first, _minus((*high[:axis], hi, *high[axis + 1 :]), first), False
        low[axis], high[axis] = max(low[axis], at), min(high[axis], at + n)
    yield tuple(low), _minus(tuple(high), tuple(low)), True


def _piece_holding(source: Tensor, part: Window) -> tuple[Tensor, Window] | None:
    along = coordinates(part, source.shape)
    if along is None or len(source.args) > 2 * MAX_PIECES:
        return None
    spans = [bounds(axis) for axis in along]
    for corner, piece in zip(source.detail, source.args):
        if all(at <= lo and hi < at + n for (lo, hi), at, n in zip(spans, corner, piece.shape)):
            moved = [axis._replace(offset=axis.offset - at) for axis, at in zip(along, corner)]
            return piece, combine(part.shape, moved, whole(piece.shape).strides)
    return None
