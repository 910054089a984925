"""Blocking: kernels that share a long loop run together, on one block of it at a time.

    h = f(x);  g = Σ h ⊗ x   ->   for each block b of rows:  h' = f(x[b]);  part[b] = Σ h' ⊗ x[b]
                                  g = Σ part

What passes between them then stays in the cache, and threads can share out the blocks. Blocks
depend on shapes alone, so results do not depend on the number of threads. Summing in two levels
also keeps long sums accurate.
"""

from __future__ import annotations

import dataclasses
import math
from collections import Counter, deque
from typing import NamedTuple

from autograd.compiler.emit.operations import cost
from autograd.compiler.kernels import LOAD, REDUCE, Access, Buffer, Kernel, Op, Store
from autograd.compiler.machine import Machine
from autograd.compiler.strides import Window, bounds, packed
from autograd.compiler.vectorize import choose_loop

WORTH_SPLITTING = 60_000  # vector operations in a stage; about ten microseconds
WORTH_SHARING = 250_000  # below this, moving the data between cores costs more than it saves
WORTH_LEADING = 4_000  # vector operations in the kernel that starts a stage
BLOCK_BYTES = 96 * 1024  # well inside a core's own cache
LARGEST_PART = 32768  # elements in a partial sum
LOOKAHEAD = 64  # kernels


class Stage(NamedTuple):
    """Kernels that run in turn on each block. The last block takes what is left of `extent`."""

    kernels: list[Kernel]
    blocks: int = 1
    length: int = 0
    extent: int = 0
    shared: bool = False  # among the threads


def work(kernel: Kernel) -> float:
    """Roughly how many vector instructions a kernel runs."""
    inner = set(kernel.inner_ops())
    total = math.prod(kernel.shape) * len(kernel.stores)
    for op in kernel.ops():
        if op in inner:
            total += math.prod(kernel.extents) * cost(op.what) * (op.what is not LOAD)
        else:
            total += math.prod(kernel.extents if op.what is REDUCE else kernel.shape) * cost(
                op.what
            )
    return total / kernel.lanes


def form_stages(kernels: list[Kernel], visible: set[Buffer], machine: Machine) -> list[Stage]:
    """Group the kernels. Buffers that are `visible` outside them must be kept whole."""
    readers = Counter(access.buffer for kernel in kernels for access in kernel.accesses())
    stages: list[Stage] = []
    waiting = deque(kernels)
    while waiting:
        leader = waiting.popleft()
        best = None
        if math.prod(leader.extents) >= 1024 and work(leader) >= WORTH_LEADING:
            ahead = [waiting.popleft() for _ in range(min(LOOKAHEAD, len(waiting)))]
            loops = [k for k, n in enumerate(leader.extents) if _can_split(leader, k, n)]
            groups = [Group(leader, loop, ahead) for loop in loops]
            groups = [g for g in groups if g.work >= WORTH_SPLITTING and g.block_length(machine)]
            best = max(groups, key=Group.merit, default=None)
            waiting.extendleft(reversed(ahead if best is None else best.after))
        if best is None:
            stages.append(Stage([leader]))
            continue
        stages += form_stages(best.before, visible | set(readers), machine)
        stage, totals = best.finish(readers, visible, machine)
        stages += [stage, *[Stage([total]) for total in totals]]
    return stages


def _can_split(kernel: Kernel, loop: int, extent: int) -> bool:
    if kernel.serial or kernel.extents[loop] != extent or extent < 2:
        return False
    largest = min(LARGEST_PART, max(8192, 64 * math.prod(kernel.summed)))
    return loop < len(kernel.shape) or math.prod(kernel.shape) <= largest


def _row_step(access: Access, loop: int) -> tuple[int, int] | None:
    """The axis and stride by which each turn of `loop` keeps to its own part of the buffer."""
    if access.shift is not None or not access.step(loop):
        return None
    along = (access.window,) if access.buffer.c_order else access.along() or ()
    for axis, part in enumerate(along):
        others = part.pick([k for k in range(len(part.shape)) if k != loop])
        if bounds(others)[1] < part.strides[loop]:
            return axis, part.strides[loop]
    return None


def _interleaves(kernel: Kernel, loop: int) -> bool:
    """Whether the blocks of a result would be thin strips, which caches handle badly."""
    places = [store.access for store in kernel.stores if store.access.buffer.c_order]
    return any(0 < access.step(loop) < max(access.window.strides, default=0) for access in places)


class Group:
    """A kernel split along one loop, with those of the next kernels that can follow suit."""

    def __init__(self, leader: Kernel, loop: int, ahead: list[Kernel]) -> None:
        self.extent = leader.extents[loop]
        self.members: dict[Kernel, int] = {}
        self.before: list[Kernel] = []
        self.after: list[Kernel] = []
        self.written: dict[Buffer, tuple[int, int] | None] = {}
        self.work = 0.0
        self.join(leader, loop)
        postponed: set[Buffer] = set()
        for kernel in ahead:
            loads = kernel.loads()
            # A scatter changes a buffer that it does not load.
            reads = {access.buffer for access in (kernel.accesses() if kernel.serial else loads)}
            loops = [k for k in range(len(kernel.extents)) if self.admits(kernel, k, loads)]
            if work(kernel) > max(8 * self.work, WORTH_SPLITTING):
                # It is so much larger that it should lead, unless this loop suits it anyway.
                is_wide = math.prod(kernel.shape) > 1024 * self.extent
                loops = [k for k in loops if not is_wide and not _interleaves(kernel, k)]
            if not reads & postponed and loops and reads & self.written.keys():
                self.join(kernel, loops[0])
            elif reads & postponed or reads & self.written.keys():
                self.after.append(kernel)
                postponed.update(store.access.buffer for store in kernel.stores)
            elif loops and loops[0] < len(kernel.shape) and work(kernel) >= WORTH_LEADING / 16:
                self.join(kernel, loops[0])
            else:
                self.before.append(kernel)
        self._keep_order_where_free()

    def admits(self, kernel: Kernel, loop: int, loads: list[Access]) -> bool:
        shared = [(a, self.written[a.buffer]) for a in loads if a.buffer in self.written]
        return _can_split(kernel, loop, self.extent) and all(
            step is not None and _row_step(access, loop) == step for access, step in shared
        )

    def join(self, kernel: Kernel, loop: int) -> None:
        self.members[kernel] = loop
        self.work += work(kernel)
        for store in kernel.stores:
            buffer, step = store.access.buffer, _row_step(store.access, loop)
            self.written[buffer] = step if self.written.get(buffer, step) == step else None

    def _keep_order_where_free(self) -> None:
        """Run early only what a member needs, so the rest may still join a later group."""
        wanted = {access.buffer for kernel in self.members for access in kernel.loads()}
        early, late = [], []
        for kernel in reversed(self.before):
            if any(store.access.buffer in wanted for store in kernel.stores):
                wanted.update(access.buffer for access in kernel.loads())
                early.append(kernel)
            else:
                late.append(kernel)
        self.before, self.after = early[::-1], late[::-1] + self.after

    def merit(self) -> tuple[float, ...]:
        is_outer = [loop < len(kernel.shape) for kernel, loop in self.members.items()]
        across = [loop == kernel.vector for kernel, loop in self.members.items()]
        interleave = any(_interleaves(*member) for member in self.members.items())
        return min(self.extent, 8), self.work / (2 if interleave else 1), is_outer[0], not across[0]

    def block_length(self, machine: Machine) -> int:
        """Short enough for the cache and for several threads, or 0 if no length serves."""
        rows = {
            access.buffer: math.prod(n for n, s in zip(*access.window[:2]) if s) / self.extent
            for kernel, loop in self.members.items()
            for access in kernel.accesses()
            if access.step(loop)
        }
        row_bytes = sum(
            min(size, math.prod(b.shape)) * b.dtype.itemsize for b, size in rows.items()
        )
        unit = least = 1
        for kernel, loop in self.members.items():
            if loop == kernel.vector:
                unit = max(unit, 2 * kernel.lanes)
            if loop >= len(kernel.shape):  # a partial sum should cover a fair number of terms
                if math.prod(kernel.summed) < 32:
                    return 0
                least = max(least, 64 * kernel.extents[loop] // math.prod(kernel.summed))
            elif kernel.reduction and math.prod(kernel.shape) // self.extent < 1024:
                unit = max(unit, 4)  # room for a tile
        length = max(min(int(BLOCK_BYTES / max(row_bytes, 1)), self.extent // 4), least, unit)
        # An even number of nearly equal blocks keeps two threads equally busy.
        length = self.extent // max(2, self.extent // length // 2 * 2) // unit * unit
        return length if 2 * length >= least else 0

    def finish(
        self, readers: Counter[Buffer], visible: set[Buffer], machine: Machine
    ) -> tuple[Stage, list[Kernel]]:
        """The stage, and the kernels that add up its partial sums."""
        length = self.block_length(machine)
        blocks = self.extent // length
        inside = Counter(access.buffer for kernel in self.members for access in kernel.accesses())
        for buffer, step in self.written.items():
            is_private = inside[buffer] == readers[buffer] and buffer not in visible
            if is_private and step and step[1] == 1 and not buffer.c_order:
                buffer.block_axis = step[0]
                buffer.block_length = self.extent - (blocks - 1) * length
        totals = []
        for kernel, loop in self.members.items():
            kernel.split, kernel.block_length = loop, length
            if loop >= len(kernel.shape):
                totals.append(_sum_in_two_levels(kernel, blocks, machine))
        return Stage(
            list(self.members), blocks, length, self.extent, self.work >= WORTH_SHARING
        ), totals


def _sum_in_two_levels(kernel: Kernel, blocks: int, machine: Machine) -> Kernel:
    """Leave `kernel` to store its reduction for each block, and return the kernel for the rest."""
    reduction = kernel.reduction
    assert reduction is not None
    shape, size = kernel.shape, math.prod(kernel.shape)
    axes = sorted(range(len(shape)), key=lambda loop: loop == kernel.vector)
    strides = packed(shape, axes).strides
    parts = Buffer((blocks * size,), reduction.dtype, c_order=True)

    outer = [store for store in kernel.stores if not kernel.is_inner(store)]
    partial = dataclasses.replace(reduction)
    kernel.reduction = partial
    kernel.stores = [store for store in kernel.stores if kernel.is_inner(store)]
    kernel.stores.append(Store(Access(parts, Window(shape, strides), per_block=size), partial))

    reduction.args = (Op.load(Access(parts, Window((*shape, blocks), (*strides, size)))),)
    total = Kernel(shape, kernel.position, (blocks,), reduction, outer)
    choose_loop(total, machine)
    return total
