"""One kernel as one function: its loops, its register tile, its loads and its stores.

A loop whose length is no multiple of its tile moves its last iteration back to end at the end. That
repeats a little work and needs no code for a remainder. Only a sum must mask what it repeats.

The function is `kernel(operands, slots, low, high, block)`. TensorArg `i` lies `operands[2i + 1]`
bytes into `slots[operands[2i]]`, so kernels that differ only in their operands share code.
"""

import functools
import itertools
import math
from collections.abc import Hashable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from autograd.compiler.codegen import operations
from autograd.compiler.codegen.builder import I8, I64, POINTER, Code, Reg, Type
from autograd.compiler.codegen.shuffles import across_lanes, transposed
from autograd.compiler.ir.kernels import LOAD, NUMBER, STRIP, Access, Buffer, Kernel, Op, Store

Point = tuple[tuple[int, int], ...]  # for each loop of the tile, the distance from its start


class Place(NamedTuple):
    """A place in a buffer, or a number that the kernel loads."""

    source: Buffer | np.generic
    offset: int = 0  # in elements


def _is_inline(number: np.generic) -> bool:
    return number.dtype.kind != "f" or number in (0, 1, -1, 2, 0.5)


def describe(kernel: Kernel) -> tuple[Any, dict[Any, Place]]:
    """A key that is equal for kernels with the same code, and the operand of each access."""
    operands: dict[Any, Place] = {}

    def place(access: Access) -> Hashable:
        part = access.placed()
        operands[access] = Place(access.buffer, part.offset)
        return part.strides, access.per_block, access.buffer.block_axis is not None

    index: dict[Any, int] = {op: at for at, op in enumerate(kernel.ops)}
    ops = []
    for op in index:
        detail = op.detail
        if op.what is LOAD:
            detail = place(detail)
        elif op.what is NUMBER:
            detail = detail.tobytes() if _is_inline(detail) else None
            if detail is None:
                operands[op] = Place(op.detail)
        ops.append((op.what, op.dtype, detail, *[index[arg] for arg in op.args]))
    stores = [
        (place(s.access), index[s.op], index.get(s.access.shift), s.adds) for s in kernel.stores
    ]
    loops = kernel.shape, kernel.summed, kernel.run
    plan = kernel.vector, kernel.lanes, kernel.split, kernel.block_length, *kernel.tile.items()
    return (*loops, *plan, *ops, *stores), operands


def operand_address(table: Reg, slots: Reg, at: int) -> Reg:
    return slots.word(table.word(2 * at), POINTER).at(table.word(2 * at + 1))


class Emitter:
    def __init__(self, kernel: Kernel, operands: Iterable[Any], code: Code | None = None) -> None:
        self.kernel = kernel
        self.code = code or Code(POINTER, POINTER, I64, I64, I64)
        self.table, self.slots, self.low, self.high, self.block = self.code.parameters
        self.operands = {owner: at for at, owner in enumerate(operands)}
        self.windows = {access: access.placed() for access in kernel.accesses()}
        self.counters: dict[int, Reg] = {}
        self.known: dict[Any, Reg] = {}  # what has been computed in the enclosing loops
        self.bases: dict[Any, Reg] = {}
        if kernel.vector is not None or kernel.serial:
            self._hoist()

    def emit(self) -> Code:
        self.write()
        self.code.leave()
        return self.code

    def write(self) -> None:
        kernel = self.kernel
        with ExitStack() as loops:
            for loop in self._nest():
                self._open(loops, loop)
            # The operands of the inner loop all stay in registers, so it is the shorter one.
            tiled = sorted(kernel.tile, key=kernel.tile.__getitem__, reverse=True)
            points = self._points([loop for loop in tiled if loop < len(kernel.shape)])
            if kernel.reduction is not None:
                self._reduce(kernel.reduction, points)
            for point in points:
                for store in kernel.stores:
                    if not kernel.is_inner(store):
                        self._store(store, point)

    def _hoist(self) -> None:
        """Fetch pointers and scalars once, since LLVM cannot know that no store changes them."""
        for owner in self.operands:
            self._base(owner)
        for op in self.kernel.ops:
            if not op.loops and op.what in (LOAD, NUMBER) and not op.args:
                self._value(op, ())

    # Loops

    def _nest(self) -> list[int]:
        """The outer loops, outermost first."""
        kernel = self.kernel
        loops = [loop for loop, n in enumerate(kernel.shape) if n > 1]
        if kernel.serial:
            return loops
        strides = self.windows[kernel.stores[-1].access].strides
        loops.sort(key=lambda k: (k == kernel.vector, k in kernel.tile, -abs(strides[k])))
        tiled = [loop for loop in loops if loop in kernel.tile or loop == kernel.vector]
        # Of a large operand, the panel under the vectors should stay in cache while the rows pass.
        if len(tiled) == 2 and math.prod(kernel.summed) * kernel.length(tiled[-1]) > 1 << 14:
            loops[-2:] = loops[:-3:-1]
        return loops

    def _span(self, loop: int) -> int:
        kernel = self.kernel
        lanes = kernel.lanes if loop == kernel.vector else 1
        return min(kernel.tile.get(loop, 1) * lanes, kernel.length(loop))

    def _bounds(self, loop: int) -> tuple[Any, Any]:
        if loop == self.kernel.split:
            return self.low, self.high
        return self.code.number(0), self.code.number(self.kernel.extents[loop])

    def _is_ragged(self, loop: int, span: int) -> bool:
        return bool(self.kernel.extents[loop] % span or self.kernel.length(loop) % span)

    def _open(self, loops: ExitStack, loop: int) -> None:
        (low, high), span = self._bounds(loop), self._span(loop)
        if span == self.kernel.extents[loop]:
            return
        index = loops.enter_context(self.code.loop(low, high, span)).index
        is_ragged = self._is_ragged(loop, span)
        self.counters[loop] = index.intrinsic("smin", high - span) if is_ragged else index

    def _points(self, loops: list[int]) -> list[Point]:
        def distances(loop: int) -> Iterator[tuple[int, int]]:
            step = self.kernel.lanes if loop == self.kernel.vector else 1
            for iteration in range(self.kernel.tile.get(loop, 1)):
                yield loop, min(iteration * step, self._span(loop) - step)

        return list(itertools.product(*map(distances, loops)))

    def _reduce(self, reduction: Op, points: list[Point]) -> None:
        kernel, code = self.kernel, self.code
        summed = list(range(len(kernel.shape), len(kernel.extents)))
        across = kernel.vector in summed
        copies = self._points(
            [loop for loop in summed if loop in kernel.tile or loop == kernel.vector]
        )
        terms = [point + copy for copy in copies for point in points]
        start = code.number(_identity(reduction), Type.of(reduction.dtype, kernel.lanes))
        zeros, outside = [start] * len(terms), self.known

        def nest(
            loops: list[int], sums: list[Reg], strip: tuple[Reg, Reg] | None = None
        ) -> list[Reg]:
            if not loops:
                return self._add_terms(reduction, terms, sums)
            loop, (low, high) = loops[0], strip or self._bounds(loops[0])
            span = self._span(loop)
            is_ragged = span > 1 and self._is_ragged(loop, span)
            with code.loop(
                low, high - (span - 1), span, sums, is_ragged and bool(strip)
            ) as current:
                self.counters[loop] = current.index
                current.carried = nest(loops[1:], current.carried)
            sums = current.carried
            if is_ragged:
                first = sums[: len(points)]
                with code.loop(current.index, high, kernel.lanes, first, may_skip=True) as rest:
                    self.counters[loop] = rest.index.intrinsic("smin", high - kernel.lanes)
                    new = self._lanes_from(rest.index - self.counters[loop], reduction)
                    added = self._add_terms(reduction, terms[: len(points)], rest.carried)
                    rest.carried = list(map(new.choose, added, rest.carried))
                sums[: len(points)] = rest.carried
            return sums

        def in_runs(loops: list[int], totals: list[Reg]) -> list[Reg]:
            """Cut one loop into strips, each with a run of terms for the wide totals."""
            loop, (low, high) = loops[0], self._bounds(loops[0])
            iterations = kernel.run // math.prod(map(self._iterations, loops[1:]))
            step = self._span(loop) * max(iterations, 1)
            with code.loop(low, high, step, totals) as current:
                if iterations:
                    end = high.intrinsic("smin", current.index + step)
                    pairs = zip(current.carried, nest(loops, zeros, (current.index, end)))
                    current.carried = [t + operations.cast(s, t.type) for t, s in pairs]
                else:
                    self.counters[loop] = current.index
                    current.carried = in_runs(loops[1:], current.carried)
            return current.carried

        loops = sorted(summed, key=lambda loop: loop == kernel.vector)
        most = math.prod(map(self._iterations, loops))
        if not kernel.run or most <= kernel.run:
            sums = nest(loops, zeros)
        elif most <= kernel.run + kernel.run**2 // 8:  # a few runs add little to the rounding
            sums = in_runs(loops, zeros)
        else:
            sums = in_runs(loops, [code.number(0, start.type.like("f", 64))] * len(terms))
        self.known = outside
        for loop in summed:
            del self.counters[loop]
        join = operations.OPERATIONS[reduction.detail][2]
        totals = [functools.reduce(join, sums[at :: len(points)]) for at in range(len(points))]
        if across:
            totals = across_lanes(join, totals, code.number(_identity(reduction), totals[0].type))
        for point, total in zip(points, totals):
            self.known[reduction, point] = operations.cast(total, total.type.like(*start.type[:2]))

    def _iterations(self, loop: int) -> int:
        """The most terms that a summed loop adds to one register. A remainder goes by vectors."""
        extent, length = self.kernel.extents[loop], self.kernel.length(loop)
        longest = length + extent % length  # the last block takes what is left
        ends = [divmod(n, self._span(loop)) for n in (length, longest)]
        return max(spans + math.ceil(rest / self.kernel.lanes) for spans, rest in ends)

    def _add_terms(self, reduction: Op, terms: list[Point], sums: list[Reg]) -> list[Reg]:
        outside, self.known = self.known, dict(self.known)
        result = []
        for point, total in zip(terms, sums):
            args = [self._value(arg, point).spread(self.kernel.lanes) for arg in reduction.args]
            if len(args) == 2 and total.type.kind == "f":
                result.append(args[0].intrinsic("fmuladd", args[1], total))
            else:
                term = functools.reduce(lambda a, b: a * b, args)
                result.append(operations.apply(reduction.detail, [total, term], total.type))
            for store in self.kernel.stores:
                if self.kernel.is_inner(store):
                    self._store(store, point)
        self.known = outside
        return result

    def _lanes_from(self, first: Reg, reduction: Op) -> Reg:
        type = Type("i", max(32, 8 * reduction.dtype.itemsize))
        numbers = self.code.vector([self.code.number(n, type) for n in range(self.kernel.lanes)])
        return numbers >= operations.cast(first, type).spread(self.kernel.lanes)

    # Values

    def _value(self, op: Op, point: Point) -> Reg:
        """An operation at a point of the tile: a vector if it varies across the lanes."""
        point = tuple([entry for entry in point if entry[0] in op.loops])
        if (op, point) not in self.known:
            self.known[op, point] = self._compute(op, point)
        return self.known[op, point]

    def _compute(self, op: Op, point: Point) -> Reg:
        lanes = self.kernel.lanes if self.kernel.vector in op.loops else 1
        if op.what is NUMBER:
            type, is_loaded = Type.of(op.dtype), op in self.operands
            return self._base(op).load(type) if is_loaded else self.code.number(op.detail, type)
        if op.what is LOAD:
            return self._load(op.detail, point, lanes)
        args = [self._value(arg, point) for arg in op.args]
        lanes = max(arg.type.lanes for arg in args)
        return operations.apply(op.what, [a.spread(lanes) for a in args], Type.of(op.dtype, lanes))

    # Memory

    def _base(self, owner: Access | Op) -> Reg:
        if owner not in self.bases:
            base = operand_address(self.table, self.slots, self.operands[owner])
            if isinstance(owner, Access) and owner.per_block:
                base = base.at(self.block * owner.per_block, _stored(owner))
            elif isinstance(owner, Access) and owner.buffer.block_axis is not None:
                step = self.windows[owner].strides[self.kernel.split or 0]
                base = base.at(self.low * -step, _stored(owner))
            self.bases[owner] = base
        return self.bases[owner]

    def _addresses(self, access: Access, point: Point, lanes: int) -> tuple[list[Reg], int]:
        """One address and the step between lanes if they are adjacent; otherwise one for each."""
        strides, element = self.windows[access].strides, _stored(access)
        if access not in self.known:
            address = self._base(access)
            for loop, counter in self.counters.items():
                if loop < len(strides) and strides[loop]:
                    address = address.at(counter * strides[loop], element)
            self.known[access] = address
        address = self.known[access].at(sum(strides[loop] * n for loop, n in point), element)
        step = strides[self.kernel.vector] if lanes > 1 else 1  # type: ignore[index]
        if access.shift is not None:
            shift = self._value(access.shift, point)
            if shift.type.lanes > 1:
                return [address.at(shift.lane(n) + n * step, element) for n in range(lanes)], 0
            address = address.at(shift, element)
        if step in (1, -1):
            return [address.at(min(0, step * (lanes - 1)), element)], step
        return [address.at(n * step, element) for n in range(lanes)], 0

    def _strip(self, access: Access, point: Point) -> list[Point]:
        """The points around this one that are adjacent in memory, where the lanes are not."""
        loop = self.kernel.adjacent_loop(access)
        if loop not in dict(point) or (span := self._span(loop)) == 1:
            return []
        first = max(0, min(dict(point)[loop] // STRIP * STRIP, span - STRIP))
        distances = range(first, min(first + STRIP, span))
        return [tuple([(k, d if k == loop else n) for k, n in point]) for d in distances]

    def _load(self, access: Access, point: Point, lanes: int) -> Reg:
        if strip := self._strip(access, point):
            if (access, point) not in self.known:
                type = _stored(access)._replace(lanes=len(strip))
                rows = [at.load(type) for at in self._addresses(access, strip[0], lanes)[0]]
                self.known.update(zip([(access, each) for each in strip], transposed(rows)))
            value = self.known[access, point]
        else:
            addresses, step = self._addresses(access, point, lanes)
            type = _stored(access)._replace(lanes=lanes if step else 1)
            value = self.code.vector([address.load(type) for address in addresses])
            value = value.shuffle(range(lanes)[::-1]) if step < 0 else value
        return operations.cast(value, Type.of(access.buffer.dtype, lanes))

    def _store(self, store: Store, point: Point) -> None:
        access, kernel = store.access, self.kernel
        has_lanes = kernel.vector is not None and kernel.vector < len(access.window.shape)
        lanes = kernel.lanes if has_lanes else 1
        stored = _stored(access)._replace(lanes=lanes)
        if strip := self._strip(access, point):
            if point == strip[-1]:
                values = [self._value(store.op, each).spread(lanes) for each in strip]
                rows = transposed([operations.cast(value, stored) for value in values])
                for address, row in zip(self._addresses(access, strip[0], lanes)[0], rows):
                    address.store(row)
            return
        value = self._value(store.op, point).spread(lanes)
        if store.adds:
            before = self._load(access, point, lanes)
            value = before | value if value.type.kind == "b" else before + value
        value = operations.cast(value, stored)
        addresses, step = self._addresses(access, point, lanes)
        value = value.shuffle(range(lanes)[::-1]) if step < 0 else value
        for lane, address in enumerate(addresses):
            address.store(value if step else value.lane(lane))


def _stored(access: Access) -> Type:
    return I8 if access.buffer.dtype.kind == "b" else Type.of(access.buffer.dtype)


def _identity(reduction: Op) -> float:
    ufunc, dtype = reduction.detail, reduction.dtype
    if ufunc.identity is not None:
        return ufunc.identity
    if dtype.kind in "iu":
        return np.iinfo(dtype).min if ufunc is np.maximum else np.iinfo(dtype).max
    lowest, highest = (-np.inf, np.inf) if dtype.kind == "f" else (False, True)
    return lowest if ufunc is np.maximum else highest
