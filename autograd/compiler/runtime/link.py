"""A run of kernels as one built-in Python function."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from autograd.compiler.codegen.builder import Code
from autograd.compiler.codegen.llvm import Library, Machine
from autograd.compiler.codegen.loops import Emitter, Place, describe
from autograd.compiler.codegen.repetition import emit_loop
from autograd.compiler.ir.kernels import Buffer, Kernel, LoopKernel
from autograd.compiler.runtime.sharing import Trials
from autograd.compiler.runtime.tables import Plan, Slots
from autograd.compiler.runtime.threads import shared_runtime
from autograd.compiler.schedule import memory
from autograd.compiler.schedule.blocking import Stage, form_stages
from autograd.compiler.schedule.loops import schedule_body
from autograd.compiler.schedule.vectorize import choose_tile, vectorize

WORTH_THREADS = 250_000  # vector operations in a stage; with fewer, it depends on the machine


class Segment(NamedTuple):
    """Kernels with no NumPy call between them. It takes `inputs` and makes `outputs`."""

    stages: list[Stage]
    inputs: list[Buffer]
    outputs: list[Buffer]
    scalars: set[Buffer]  # outputs to give as NumPy scalars


def schedule(kernels: list[Kernel], visible: set[Buffer], machine: Machine) -> list[Stage]:
    for kernel in kernels:
        if isinstance(kernel, LoopKernel):
            schedule_body(kernel, machine)
    stages = form_stages(vectorize(kernels, machine), visible, machine)
    for stage in stages:
        for kernel in stage.kernels:
            choose_tile(kernel, machine)
    return stages


def _emit(kernel: Kernel, operands: dict[Any, Place]) -> Code:
    if isinstance(kernel, LoopKernel):
        return emit_loop(kernel, operands)
    return Emitter(kernel, operands).emit()


class Assembler:
    """The code of a program's kernels, each distinct one once."""

    def __init__(self, segments: list[Segment]) -> None:
        self.functions: dict[str, Code] = {}
        self.calls: dict[Kernel, tuple[str, list[Place]]] = {}
        names: dict[Any, str] = {}
        for segment in segments:
            for kernel in itertools.chain.from_iterable(s.kernels for s in segment.stages):
                key, operands = describe(kernel)
                if key not in names:
                    names[key] = f"kernel{len(names)}"
                    self.functions[names[key]] = _emit(kernel, operands)
                self.calls[kernel] = names[key], list(operands.values())

    def link(self, segment: Segment, library: Library | None) -> Callable[..., Any]:
        """The function for a segment. It gives None if an input is not laid out as expected."""
        tables = Tables()
        places, shared, scratch = _place(segment)
        addresses = {name: library.address(name) for name in self.functions} if library else {}

        def locate(operand: Place) -> tuple[int, int]:
            source = operand.source
            if not isinstance(source, Buffer):
                return Slots.ABSOLUTE, tables.number(source)
            if source.constant is not None:
                places[source] = Slots.ABSOLUTE, tables.keep(source.constant)
            slot, start = places[source]
            return slot, start + operand.offset * source.dtype.itemsize

        def stage_words(stage: Stage) -> list[int]:
            calls = []
            for name, operands in map(self.calls.__getitem__, stage.kernels):
                calls.append((addresses[name], tables.add(list(map(locate, operands)))))
            return [tables.add(calls), len(calls), *stage[1:4], stage.work > 0]

        def array_words(buffer: Buffer) -> list[int]:
            dtype, shape = buffer.dtype, buffer.shape
            other = float if dtype == np.float64 else dtype.type  # laid out alike
            tables.kept.append(dtype)
            unwrap = buffer in segment.scalars
            return [id(dtype), id(dtype.type), id(other), len(shape), tables.add(shape), unwrap]

        stages = _merge_unblocked(segment.stages)
        threaded = any(stage.work >= WORTH_THREADS for stage in stages)
        kernels = [kernel for stage in stages for kernel in stage.kernels]
        is_long = threaded or any(isinstance(k, LoopKernel) and k.may_be_long for k in kernels)
        plan = []
        arrays = [list(map(array_words, side)) for side in (segment.inputs, segment.outputs)]
        for records in (*arrays, list(map(stage_words, stages))):
            plan += [tables.add(records), len(records)]
        runtime = shared_runtime()
        if threaded:
            runtime.start_workers()
        words = np.array([*plan, shared, scratch, is_long, threaded, 0, 0], np.int64)
        if not threaded and any(stage.work for stage in stages):
            tables.kept.append(trials := Trials(words))
            words[Plan.TRIALS] = id(trials)
        return runtime.function(tables.keep(words), (tables, library))


class Tables:
    """The memory that a plan points into."""

    def __init__(self) -> None:
        self.kept: list[Any] = []
        self._numbers: dict[bytes, int] = {}

    def keep(self, array: np.ndarray) -> int:
        self.kept.append(array)
        return array.ctypes.data

    def add(self, words: Sequence[Any]) -> int:
        return self.keep(np.array(words, np.int64))

    def number(self, number: np.generic) -> int:
        key = number.tobytes()
        if key not in self._numbers:
            self._numbers[key] = self.keep(np.array(number))
        return self._numbers[key]


def _place(segment: Segment) -> tuple[dict[Buffer, tuple[int, int]], int, int]:
    """The slot and offset of each buffer, and the bytes shared and for each thread."""
    arrays = [*segment.inputs, *segment.outputs]
    places = {buffer: (Slots.FIRST_ARRAY + at, 0) for at, buffer in enumerate(arrays)}
    per_stage, per_kernel = [], []
    for stage in segment.stages:
        used = [[access.buffer for access in kernel.accesses()] for kernel in stage.kernels]
        per_kernel += [[b for b in buffers if b.block_axis is not None] for buffers in used]
        whole = [b for buffers in used for b in buffers if b.block_axis is None]
        per_stage.append([b for b in whole if b not in places and b.constant is None])
    sizes = []
    for slot, periods in ((Slots.SHARED, per_stage), (Slots.SCRATCH, per_kernel)):
        offsets, size = memory.plan(periods)
        places.update({buffer: (slot, offset) for buffer, offset in offsets.items()})
        sizes.append(size)
    return places, sizes[0], sizes[1]


def _merge_unblocked(stages: list[Stage]) -> list[Stage]:
    merged: list[Stage] = []
    for is_blocked, run in itertools.groupby(stages, key=lambda stage: stage.blocks > 1):
        alike = list(run)
        merged += alike if is_blocked else [Stage([k for stage in alike for k in stage.kernels])]
    return merged
