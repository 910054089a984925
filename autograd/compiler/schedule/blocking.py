"""Blocking: kernels that share a long loop run together, on one block of it at a time.

    h = f(x);  g = Σ h ⊗ x   ->   for each block b of rows:  h' = f(x[b]);  part[b] = Σ h' ⊗ x[b]
                                  g = Σ part

What passes between them then stays in the cache, and threads can share out the blocks. Blocks
depend on shapes alone, so results do not depend on the number of threads. Summing in two levels
also keeps long sums accurate.
"""

import dataclasses
import functools
import itertools
import math
from collections import Counter, defaultdict, deque
from typing import NamedTuple

from autograd.compiler.codegen.llvm import Machine
from autograd.compiler.codegen.operations import cost
from autograd.compiler.ir.kernels import LOAD, REDUCE, Access, Buffer, Kernel, Op, Store
from autograd.compiler.ir.strides import Shape, Window, bounds, coordinates, packed
from autograd.compiler.schedule.vectorize import choose_loop

WORTH_SPLITTING = 12_000  # vector operations in a stage; about two microseconds
WORTH_LEADING = 1_000  # vector operations in the kernel that starts a stage
BLOCK_BYTES = 96 * 1024  # well inside a core's own cache
LARGE_BYTES = 512 * 1024  # an array that is larger does not stay in that cache
FETCH = 6  # vector operations that take as long as fetching one vector of such an array
ROWS_PER_FETCH = 128  # in a block that reads all of such an array
THIN_BYTES = 256  # a shorter piece of a row wastes most of what the processor prefetches
LARGEST_PART = 65536  # elements in a partial sum
LOOKAHEAD = 256  # kernels
FLAT = -1  # the one axis of a buffer in C order, taken as a flat array

RowSteps = frozenset[tuple[int, int]]


class Stage(NamedTuple):
    """Kernels that run in turn on each block. The last block takes what is left of `extent`."""

    kernels: list[Kernel]
    blocks: int = 1
    length: int = 0
    extent: int = 0
    work: float = 0  # vector operations, if it has blocks to share among threads


class Split(NamedTuple):
    """A loop to cut, with the `_row_steps` of each load and store along it."""

    loop: int
    loads: list[tuple[Buffer, RowSteps]]
    stores: list[tuple[Buffer, RowSteps]]


class Candidate:
    """What grouping needs to know of a kernel, cached because it is tried in many groups."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.work = _work(kernel)
        loads, stores = kernel.loads(), [store.access for store in kernel.stores]
        # A scatter changes a buffer that it does not load.
        self.reads = {access.buffer for access in loads + stores * kernel.serial}
        self.writes = {access.buffer for access in stores}
        self._accesses = loads, stores

    @functools.cached_property
    def splits(self) -> dict[int, list[Split]]:
        """The ways to cut it into blocks, by the length of the loop that is cut."""
        kernel, found = self.kernel, defaultdict(list)
        largest = min(LARGEST_PART, max(8192, 64 * math.prod(kernel.summed)))
        loops = kernel.extents if math.prod(kernel.shape) <= largest else kernel.shape
        for loop, extent in enumerate(() if kernel.serial else loops):
            if extent > 1 and _can_cut(kernel, loop):
                sides = [[(a.buffer, _row_steps(a, loop)) for a in side] for side in self._accesses]
                found[extent].append(Split(loop, *sides))
        return dict(found)


def _can_cut(kernel: Kernel, loop: int) -> bool:
    """Whether there is room for two blocks. A member without it would spoil its whole group."""
    if loop == kernel.vector and kernel.extents[loop] < 4 * kernel.lanes:
        return False
    return loop < len(kernel.shape) or math.prod(kernel.summed) >= 32


def _work(kernel: Kernel) -> float:
    """Roughly how many vector instructions a kernel runs."""
    outer_iterations, inner_iterations = math.prod(kernel.shape), math.prod(kernel.extents)
    total = outer_iterations * len(kernel.stores)
    # An array that does not fit in the cache takes longer to fetch than most kernels to compute.
    large = {a.buffer: a.window.size for a in kernel.accesses() if a.buffer.nbytes > LARGE_BYTES}
    total += FETCH * sum(min(size, math.prod(buffer.shape)) for buffer, size in large.items())
    for op in kernel.ops:
        if op in kernel.inner_ops:
            total += inner_iterations * cost(op.what) * (op.what is not LOAD)
        else:
            total += (inner_iterations if op.what is REDUCE else outer_iterations) * cost(op.what)
    return total / kernel.lanes


def form_stages(kernels: list[Kernel], visible: set[Buffer], machine: Machine) -> list[Stage]:
    """Group the kernels. Buffers that are `visible` outside them must be kept whole."""
    readers = Counter(access.buffer for kernel in kernels for access in kernel.accesses())
    stages: list[Stage] = []
    waiting = deque(map(Candidate, kernels))
    while waiting:
        leader = waiting.popleft()
        groups = []
        if math.prod(leader.kernel.extents) >= 1024 and leader.work >= WORTH_LEADING:
            ahead = list(itertools.islice(waiting, LOOKAHEAD))
            splits = sorted(itertools.chain(*leader.splits.values()), key=lambda split: split.loop)
            groups = [Group(leader, split, ahead) for split in splits]
            groups = [g for g in groups if g.work >= WORTH_SPLITTING and g.block_length(machine)]
        if not groups:
            stages.append(Stage([leader.kernel]))
            continue
        best = max(groups, key=lambda group: group.merit(machine))
        before, after = best.left_out()
        for _ in ahead:
            waiting.popleft()
        waiting.extendleft(reversed(after))
        early = [candidate.kernel for candidate in before]
        kept_whole = {buffer for candidate in before for buffer in candidate.writes}
        stages += form_stages(early, kept_whole, machine)
        stage, totals = best.finish(readers, visible, machine)
        stages.append(stage)
        waiting.extendleft(map(Candidate, reversed(totals)))
    return stages


def _row_steps(access: Access, loop: int) -> RowSteps:
    """The axes and strides by which each iteration of `loop` keeps to its part of the buffer."""
    if access.shift is not None or not access.step(loop):
        return frozenset()
    return _own_axes(access.window, access.buffer.shape, access.buffer.c_order, loop)


@functools.lru_cache(maxsize=4096)
def _own_axes(whole: Window, shape: Shape, is_flat: bool, loop: int) -> RowSteps:
    parts = dict(enumerate(coordinates(whole, shape) or ())) | ({FLAT: whole} if is_flat else {})
    others = [k for k in range(len(whole.shape)) if k != loop]
    steps = [(axis, part.strides[loop], part.pick(others)) for axis, part in parts.items()]
    return frozenset([(axis, step) for axis, step, rest in steps if bounds(rest)[1] < step])


def _interleaves(kernel: Kernel, loop: int) -> bool:
    """Whether the blocks of a result would be thin strips, which caches handle badly."""
    places = [store.access for store in kernel.stores if store.access.buffer.c_order]
    return any(0 < access.step(loop) < max(access.window.strides, default=0) for access in places)


def _is_thin(kernel: Kernel, loop: int, length: int) -> bool:
    """Whether blocks of this length would take a little from every row of a large array."""
    large = [a for a in kernel.accesses() if a.buffer.c_order and a.buffer.nbytes > LARGE_BYTES]
    strips = [a for a in large if 0 < a.step(loop) < max(a.window.strides)]
    return any(a.step(loop) * length * a.buffer.dtype.itemsize < THIN_BYTES for a in strips)


def _cuts_badly(kernel: Kernel, loop: int) -> bool:
    """Whether blocks would be thin strips, or parts of matrices where whole ones would serve."""
    stack = kernel.shape[:-2]
    is_in_matrix = len(stack) <= loop < len(kernel.shape)
    return (is_in_matrix and math.prod(stack) >= 8) or _interleaves(kernel, loop)


def _is_worth_joining(candidate: Candidate, split: Split) -> bool:
    """Whether a kernel is worth taking along though it reads nothing that the group writes."""
    return split.loop < len(candidate.kernel.shape) and candidate.work >= WORTH_LEADING / 4


class Group:
    """A kernel split along one loop, with those of the next kernels that split alike."""

    def __init__(self, leader: Candidate, split: Split, ahead: list[Candidate]) -> None:
        self.extent = leader.kernel.extents[split.loop]
        self.members: dict[Kernel, int] = {}
        self.before: list[Candidate] = []
        self.after: list[Candidate] = []
        self.written: dict[Buffer, RowSteps] = {}
        self.works: list[float] = []  # of each member
        self.work = 0.0
        self.join(leader, split)
        postponed: set[Buffer] = set()
        for at, candidate in enumerate(ahead):
            must_wait = not candidate.reads.isdisjoint(postponed)
            follows = not candidate.reads.isdisjoint(self.written)
            way = None if must_wait else self.way_in(candidate)
            if way and (follows or _is_worth_joining(candidate, way)):
                self.join(candidate, way)
            elif self.should_lead(candidate):  # and keep the kernels that follow it
                self.after += ahead[at:]
                break
            elif must_wait or follows:
                self.after.append(candidate)
                postponed |= candidate.writes
            else:
                self.before.append(candidate)

    def should_lead(self, candidate: Candidate) -> bool:
        return candidate.work > max(8 * self.work, WORTH_SPLITTING)

    def way_in(self, candidate: Candidate) -> Split | None:
        """The first split under which a kernel reads only its own block of what was written."""
        kernel, written = candidate.kernel, self.written
        # If it is so much larger that it should lead, it joins only by a loop that suits it anyway.
        should_lead = self.should_lead(candidate)
        if should_lead and math.prod(kernel.shape) > 1024 * self.extent:
            return None
        for split in candidate.splits.get(self.extent, ()):
            fits = all(steps & written[b] for b, steps in split.loads if b in written)
            if fits and not (should_lead and _cuts_badly(kernel, split.loop)):
                return split
        return None

    def join(self, candidate: Candidate, split: Split) -> None:
        self.members[candidate.kernel] = split.loop
        self.work += candidate.work
        self.works.append(candidate.work)
        for buffer, steps in split.stores:
            self.written[buffer] = steps & self.written.get(buffer, steps)

    def left_out(self) -> tuple[list[Candidate], list[Candidate]]:
        """What must run first, since a member needs it, and the rest, for later groups."""
        wanted = {access.buffer for kernel in self.members for access in kernel.loads()}
        early, late = [], []
        for candidate in reversed(self.before):
            if candidate.writes & wanted:
                wanted |= candidate.reads
                early.append(candidate)
            else:
                late.append(candidate)
        return early[::-1], late[::-1] + self.after

    def merit(self, machine: Machine) -> tuple[float, ...]:
        is_outer = [loop < len(kernel.shape) for kernel, loop in self.members.items()]
        across = [loop == kernel.vector for kernel, loop in self.members.items()]
        interleave = any(_interleaves(*member) for member in self.members.items())
        length = self.block_length(machine)
        thin = [_is_thin(kernel, loop, length) for kernel, loop in self.members.items()]
        is_wide = 3 * sum(itertools.compress(self.works, thin)) < self.work
        work = self.work / (2 if interleave else 1)
        return min(self.extent, 8), is_wide, work, is_outer[0], not across[0]

    def block_length(self, machine: Machine) -> int:
        """Short enough for the cache and for several threads, or 0 if no length serves."""
        unit = least = 1
        for kernel, loop in self.members.items():
            if loop == kernel.vector:
                unit = max(unit, 2 * kernel.lanes)
            if loop >= len(kernel.shape):  # a partial sum should cover a fair number of terms
                terms = 128 if math.prod(kernel.shape) >= 2048 else 64
                terms = min(terms, max(64, math.prod(kernel.summed) // 4))
                least = max(least, terms * kernel.extents[loop] // math.prod(kernel.summed))
            elif any(a.buffer.nbytes > LARGE_BYTES and not a.step(loop) for a in kernel.loads()):
                enough = ROWS_PER_FETCH * self.extent // math.prod(kernel.shape[: loop + 1])
                unit = max(unit, 8 * (enough >= 8))
                least = max(least, min(enough, self.extent // 4))
            elif kernel.reduction and math.prod(kernel.shape) // self.extent < 1024:
                unit = max(unit, 4)  # room for a tile
        if self.extent < max(least, 2 * unit):
            return 0
        rows = {
            access.buffer: math.prod(n for n, s in zip(*access.window[:2]) if s) / self.extent
            for kernel, loop in self.members.items()
            for access in kernel.accesses()
            if access.step(loop)
        }
        row_bytes = sum(min(n, math.prod(b.shape)) * b.dtype.itemsize for b, n in rows.items())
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
        for buffer, steps in self.written.items():
            is_private = inside[buffer] == readers[buffer] and buffer not in visible
            if is_private and not buffer.c_order and (axes := [k for k, n in steps if n == 1]):
                buffer.block_axis = axes[0]
                buffer.block_length = self.extent - (blocks - 1) * length
        kernels, totals = [], []
        for kernel, loop in self.members.items():
            kernel.split, kernel.block_length = loop, length
            if loop >= len(kernel.shape):
                kernel, total = _sum_in_two_levels(kernel, blocks, machine)
                totals.append(total)
            kernels.append(kernel)
        return Stage(kernels, blocks, length, self.extent, self.work), totals


def _sum_in_two_levels(kernel: Kernel, blocks: int, machine: Machine) -> tuple[Kernel, Kernel]:
    """A kernel that stores the reduction for each block, and one that does the rest."""
    reduction = kernel.reduction
    assert reduction is not None
    shape, size = kernel.shape, math.prod(kernel.shape)
    axes = sorted(range(len(shape)), key=lambda loop: loop == kernel.vector)
    strides = packed(shape, tuple(axes)).strides
    parts = Buffer((blocks * size,), reduction.dtype, c_order=True)

    outer = [store for store in kernel.stores if not kernel.is_inner(store)]
    partial = dataclasses.replace(reduction)
    stores = [store for store in kernel.stores if kernel.is_inner(store)]
    stores.append(Store(Access(parts, Window(shape, strides), per_block=size), partial))

    reduction.args = (Op.load(Access(parts, Window((*shape, blocks), (*strides, size)))),)
    total = Kernel(shape, kernel.position, (blocks,), reduction, outer)
    total.run = min(kernel.run, 1)  # the parts have used up the allowance for rounding
    choose_loop(total, machine)
    return dataclasses.replace(kernel, reduction=partial, stores=stores), total
