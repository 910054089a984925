"""Vectorisation: which loop of each kernel runs across the lanes, and what fills the registers.

    for i < 1000, k < 3:  y[i, k] = exp(x[i, k])   ->   for k, i by 4:  yT[k, i:i+4] = exp(...)

Kernels choose in the order in which they run, each by a rough count of cycles. What a kernel
writes is laid out along its vector loop, so the next one tends to choose alike. Since that is
short-sighted, the whole is also tried with a lean towards each of the commonest loops.
"""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from autograd.compiler.codegen.llvm import Machine
from autograd.compiler.codegen.operations import cost
from autograd.compiler.ir.kernels import (
    LOAD,
    NUMBER,
    REDUCE,
    STRIP,
    Access,
    Buffer,
    Kernel,
    Op,
    Store,
)
from autograd.compiler.ir.strides import Window, packed, whole

Tile = tuple[tuple[int, int], ...]  # loops, each with how many of its iterations run at once
Packs = dict[tuple[Buffer, Window], Any]  # the copy of each strided operand; None in a trial
LATENCY = 9  # independent sums that it takes to keep the multipliers busy
BLOCK_TERMS = 128  # in one block of a long sum, typically
CACHE_WAY = 4096  # bytes; addresses so far apart compete for the same few lines


def vectorize(kernels: list[Kernel], machine: Machine) -> list[Kernel]:
    """Choose for each kernel. Transposing copies are added where they pay."""
    favourite, *others = _favourites(kernels)
    if others:
        favourite = min(favourite, *others, key=lambda length: _trial(kernels, machine, length))
    packs: Packs = {}
    result = []
    for kernel in kernels:
        choose_loop(kernel, machine, packs, favourite)
        for copy in _pack_operands(kernel, packs):
            choose_loop(copy, machine)
            result.append(copy)
        result.append(kernel)
    return result


def _favourites(kernels: list[Kernel]) -> list[int]:
    """The lengths of loop that most of the work has, and 0 for no favourite."""
    iterations: Counter[int] = Counter()
    for kernel in kernels:
        iterations.update({n: math.prod(kernel.extents) for n in kernel.extents if n >= 8})
    worth_trying = (
        len(iterations) > 1 and 1 < len(kernels) < 200 and max(iterations.values()) > 20_000
    )
    return [0, *[length for length, _ in iterations.most_common(3)]] if worth_trying else [0]


def _trial(kernels: list[Kernel], machine: Machine, favourite: int) -> float:
    """The cycles in all, if kernels lean to loops of this length. It changes no layout."""
    free = [s.access.buffer for k in kernels for s in k.stores if not _is_placed(s.access)]
    packs: Packs = {}
    total = 0.0
    for kernel in kernels:
        total += choose_loop(kernel, machine, packs, favourite)
        packs.update({key: None for _, key in _worth_packing(kernel, packs)})
    for buffer in free:
        buffer.inner = None
    return total


def choose_loop(
    kernel: Kernel, machine: Machine, packs: Packs | None = None, favourite: int = 0
) -> float:
    """Set the vector loop and the layout of the results, and give the cycles that this takes."""
    loops = [loop for loop, n in enumerate(kernel.extents) if n > 1]
    if not loops or kernel.serial:
        return 0
    ops, inner = kernel.ops, kernel.inner_ops
    sizes = [op.dtype.itemsize for op in ops if op.dtype.kind == "f"]
    width = machine.vector_bytes // max(sizes or [max(4, *[op.dtype.itemsize for op in ops])])

    def cycles(loop: int) -> float:
        n = kernel.extents[loop]
        lanes, across = min(width, n), math.ceil(n / width) / n
        outer_iterations = math.prod(kernel.shape) * (across if loop < len(kernel.shape) else 1)
        inner_iterations = math.prod(kernel.extents) * across
        total = 0.0
        for op in ops:
            iterations = inner_iterations if op in inner or op.what is REDUCE else outer_iterations
            if op.what is LOAD:
                # A tile loads once what several of its sums share.
                shared = op in inner and any(k not in op.loops for k in loops)
                total += _load_cycles(op, loop, lanes, iterations, shared, packs)
            elif op.what is not NUMBER:
                total += iterations * cost(op.what)
        for store in kernel.stores:
            scattered = _is_placed(store.access) and _is_strided(store.access, loop)
            iterations = inner_iterations if kernel.is_inner(store) else outer_iterations
            total += iterations * (3 * lanes if scattered else 1 if lanes == width else 2)
        if loop >= len(kernel.shape):  # each sum adds up its lanes, and a long one for each block
            blocks = math.prod(kernel.summed) // BLOCK_TERMS
            total += outer_iterations * max(2 * math.log2(lanes), 6 * blocks)
        return total

    costs = {loop: cycles(loop) for loop in reversed(loops)}
    weighted = {k: n / (4 if kernel.extents[k] == favourite else 1) for k, n in costs.items()}
    kernel.vector = min(weighted, key=weighted.__getitem__)
    kernel.lanes = min(width, kernel.extents[kernel.vector])
    for store in kernel.stores:
        access = store.access
        is_border = 4 * access.window.size < math.prod(access.buffer.shape)
        if not _is_placed(access) and not is_border:
            access.buffer.inner = _axis_along(access, kernel.vector)
    return costs[kernel.vector]


def _is_placed(access: Access) -> bool:
    return access.buffer.c_order or access.buffer.inner is not None


def _axis_along(access: Access, loop: int) -> int:
    """The axis of the buffer that a loop walks along, or else the longest."""
    shape, along = access.buffer.shape, access.along() or ()
    walked = [k for k, axis in enumerate(along) if access.step(loop) and axis.strides[loop]]
    return walked[-1] if walked else max(range(len(shape)), key=shape.__getitem__, default=0)


def _is_strided(access: Access, loop: int) -> bool:
    if access.shift is not None and loop in access.shift.loops:
        return True
    return bool(access.step(loop)) and access.placed().strides[loop] not in (1, -1)


def _load_cycles(
    op: Op, loop: int, lanes: int, iterations: float, shared: bool, packs: Packs | None
) -> float:
    access = op.detail
    direct = iterations * (0.25 if shared else 0.5)
    if not _is_strided(access, loop):
        return direct
    if packs is None or access.shift is not None:
        return direct * 3 * lanes
    distinct = _distinct(access, loop)
    if (access.buffer, distinct) in packs:
        return direct
    return min(direct * 3 * lanes, direct + 2 * distinct.size)


def _loops_of(access: Access, loop: int) -> list[int]:
    """The loops that an access varies with, in memory order but with `loop` last."""
    return [*[k for k in access.window.memory_order() if access.step(k) and k != loop], loop]


def _distinct(access: Access, loop: int) -> Window:
    return access.window.pick(_loops_of(access, loop))


def _worth_packing(kernel: Kernel, packs: Packs) -> Iterator[tuple[Op, Any]]:
    """The loads that keep reading the same elements in a slow layout, and what they read."""
    loop = kernel.vector
    for op in kernel.ops:
        if loop is not None and loop in op.loops and op.what is LOAD and not op.args:
            reuse = 2 if _is_strided(op.detail, loop) else 64 if _thrashes(kernel, op) else 0
            key = (op.detail.buffer, _distinct(op.detail, loop)) if reuse else None
            if key and (key in packs or op.detail.window.size >= reuse * key[1].size):
                yield op, key


def _thrashes(kernel: Kernel, load: Op) -> bool:
    """Whether a long sum steps through rows that all fall on the same few sets of the cache."""
    if load not in kernel.inner_ops:
        return False
    step = load.detail.placed().strides[-1] * load.dtype.itemsize
    return not step % 1024 and kernel.summed[-1] * step >= 1 << 17


def _pack_operands(kernel: Kernel, packs: Packs) -> Iterator[Kernel]:
    """Copy such operands into a layout with no stride, and with padded rows."""
    for op, key in _worth_packing(kernel, packs):
        access, distinct = op.detail, key[1]
        if key not in packs:
            packs[key] = Buffer(distinct.shape, op.dtype, inner=len(distinct.shape) - 1)
            source = Op.load(Access(access.buffer, distinct))
            store = Store(Access(packs[key], whole(distinct.shape)), source)
            yield Kernel(distinct.shape, kernel.position, stores=[store])
        loops = _loops_of(access, kernel.vector or 0)
        op.detail = Access(packs[key], packed(access.window.shape, tuple(loops)))


def choose_tile(kernel: Kernel, machine: Machine) -> None:
    """Keep as many sums in registers as fit, shaped so that they share the most loads."""
    if kernel.vector is None:
        return
    if kernel.reduction is None:
        loops = Counter(k for k in map(kernel.adjacent_loop, kernel.accesses()) if k is not None)
        if math.prod(kernel.shape) >= 1024:
            kernel.tile = {loop: STRIP for loop, _ in loops.most_common(1)}
        return
    inner = [op for op in kernel.ops if op in kernel.inner_ops]
    lengths = tuple(map(kernel.length, range(len(kernel.extents))))
    work = tuple([(x.loops, cost(x.what), x.what is LOAD) for x in inner if x.what is not NUMBER])
    after = sum(cost(op.what) for op in kernel.ops) - sum(cost(op.what) for op in inner)
    # A small kernel gains less from a large tile than the tile costs to compile.
    most = machine.registers - 4 if math.prod(kernel.extents) >= 4096 else 4
    most = max(1, min(most, 600 // max(after, 1)))
    clashing = frozenset([k for op in inner if op.what is LOAD for k in _clashing_loops(op)])
    tile = _best_tile(lengths, len(kernel.shape), kernel.vector, kernel.lanes, work, most, clashing)
    kernel.tile, last = dict(tile), len(kernel.extents) - 1
    is_light = sum(price for _, price, is_load in work if not is_load) < 4
    if is_light and kernel.vector < len(kernel.shape) and math.prod(kernel.summed) >= 256:
        # Too few sums would each wait for their last term, so each is split into several.
        wanted = 4 // math.prod(kernel.tile.values()) or 1
        if (count := math.gcd(wanted, kernel.extents[last], kernel.length(last))) > 1:
            kernel.tile[last] = count


def _clashing_loops(load: Op) -> list[int]:
    """The loops along which a tile's rows would evict each other from the first cache."""
    steps = [stride * load.dtype.itemsize for stride in load.detail.placed().strides]
    return [loop for loop, step in enumerate(steps) if step and not step % CACHE_WAY]


@functools.lru_cache(maxsize=1024)
def _best_tile(
    lengths: tuple[int, ...],
    outer: int,
    vector: int,
    lanes: int,
    work: tuple[tuple[frozenset[int], int, bool], ...],
    most: int,
    clashing: frozenset[int],
) -> Tile:
    def max_count(loop: int) -> int:
        if loop != vector:
            return lengths[loop]
        return math.ceil(lengths[loop] / lanes) if loop < outer else lengths[loop] // lanes

    def cycles(tile: Tile) -> float:
        sums = math.prod(count for _, count in tile)
        loads = arithmetic = traffic = 0.0
        for loops, price, is_load in work:
            copies = math.prod(count for loop, count in tile if loop in loops)
            loads += copies * is_load
            traffic += copies * is_load * (1 if vector in loops else 1 / 4)
            arithmetic += copies * price * (not is_load)
        iterations = math.prod(
            math.ceil(max_count(loop) / count) / max_count(loop) for loop, count in tile
        )
        iterations *= 1 + sum(count - 1 for loop, count in tile if loop in clashing) / 20
        ties = 1 + sums / 200 + loads / 2000  # go to the smaller tile, and then to fewer loads
        return iterations * (max(sums + arithmetic, loads, LATENCY) + traffic / 2) * ties

    loops = sorted({vector, *[loop for loop in range(outer) if lengths[loop] > 1]})
    tiles: list[Tile] = [((k, n),) for k in loops for n in range(1, min(most, max_count(k), 8) + 1)]
    for first, second in itertools.combinations(loops, 2):
        for n in range(2, min(most // 2, max_count(first)) + 1):
            counts = range(2, min(most // n, max_count(second)) + 1)
            tiles += [((first, n), (second, m)) for m in counts]
    return min(tiles, key=cycles)
