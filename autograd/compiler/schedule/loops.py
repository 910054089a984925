"""The body of a native loop: its kernels, and where its arrays live."""

from autograd.compiler.codegen.llvm import Machine
from autograd.compiler.ir.kernels import Buffer, LoopKernel
from autograd.compiler.schedule import memory
from autograd.compiler.schedule.in_place import without_copies
from autograd.compiler.schedule.vectorize import choose_tile, vectorize

LARGEST_ON_STACK = 256  # bytes


def schedule_body(loop: LoopKernel, machine: Machine) -> None:
    _write_in_place(loop)
    for kernel in loop.kernels:
        if isinstance(kernel, LoopKernel):
            schedule_body(kernel, machine)
    loop.kernels = vectorize(loop.kernels, machine)
    for kernel in loop.kernels:
        choose_tile(kernel, machine)

    carries = loop.how.carries
    elsewhere = {*loop.inputs, *loop.outputs[carries:]}
    periods = [[access.buffer for access in kernel.accesses()] for kernel in loop.kernels]
    periods.append([*loop.outputs[:carries], *loop.checks])  # read at the end of an iteration
    periods = [[b for b in used if b not in elsewhere and b.constant is None] for used in periods]
    own = dict.fromkeys([*loop.inputs[:carries], *[b for used in periods for b in used]])
    loop.on_stack = {buffer: None for buffer in own if buffer.nbytes <= LARGEST_ON_STACK}
    large = [[b for b in used if b not in loop.on_stack] for used in periods]
    loop.offsets, size = memory.plan(large)
    loop.stores[-1].access.buffer.shape = (max(size, 1),)


def _write_in_place(loop: LoopKernel) -> None:
    carries = loop.how.carries
    # A carry may become its own successor. Nothing else that is given may be written to.
    roles: dict[Buffer, int | None] = dict.fromkeys([*loop.inputs, *loop.outputs])
    for side in loop.inputs, loop.outputs:
        roles.update({buffer: at for at, buffer in enumerate(side[:carries])})
    ends = {*loop.outputs, *loop.checks}

    def may_merge(source: Buffer, target: Buffer) -> bool:
        found = {roles[buffer] for buffer in (source, target) if buffer in roles}
        if None in found or len(found) > 1 or source in ends or source.constant is not None:
            return False
        roles.update(dict.fromkeys([source], found.pop()) if found else {})
        ends.update([source] if target in ends else [])
        return True

    loop.kernels, merged = without_copies(loop.kernels, may_merge)
    loop.outputs = [merged.get(buffer, buffer) for buffer in loop.outputs]
