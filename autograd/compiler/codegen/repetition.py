"""A loop as one function, with the kernels of its body written out inside.

Small arrays live on the stack, from where LLVM moves them to registers.
"""

import math
from typing import Any

from autograd.compiler.codegen.builder import I8, I32, I64, POINTER, Code, Reg, Type
from autograd.compiler.codegen.loops import Emitter, Place, operand_address
from autograd.compiler.ir.kernels import Buffer, Kernel, LoopKernel

POLL_WORK = 1 << 22  # operations between two looks for Ctrl-C


def emit_loop(kernel: LoopKernel, operands: dict[Any, Place]) -> Code:
    code = Code(POINTER, POINTER, I64, I64, I64)
    table, slots = code.parameters[:2]
    addresses = {
        access.buffer: operand_address(table, slots, at) for at, access in enumerate(operands)
    }
    writer = LoopWriter(code, addresses)
    writer.allocate(kernel)
    writer.write(kernel)
    code.leave()
    return code


class InlineEmitter(Emitter):
    def __init__(self, kernel: Kernel, code: Code, addresses: dict[Buffer, Reg]) -> None:
        self.addresses = addresses
        super().__init__(kernel, dict.fromkeys(kernel.accesses()), code)

    def _base(self, owner: Any) -> Reg:
        offset = self.windows[owner].offset * owner.buffer.dtype.itemsize
        return self.addresses[owner.buffer].at(offset)


class LoopWriter:
    def __init__(self, code: Code, addresses: dict[Buffer, Reg]) -> None:
        self.code, self.addresses = code, addresses

    def allocate(self, loop: LoopKernel) -> None:
        for buffer in loop.on_stack:
            self.addresses[buffer] = self.code.emit(
                POINTER, f"alloca [{buffer.nbytes} x i8], align 16"
            )
        for kernel in loop.kernels:
            if isinstance(kernel, LoopKernel):
                self.allocate(kernel)

    def write(self, loop: LoopKernel) -> None:
        code, at, how = self.code, self.addresses, loop.how
        trips, *given = [at[access.buffer] for access in loop.given]
        *results, holds, workspace = [at[store.access.buffer] for store in loop.stores]
        at.update({buffer: workspace.at(offset) for buffer, offset in loop.offsets.items()})
        first_item, first_constant = how.carries, how.carries + how.scanned
        carry, ys = loop.inputs[:first_item], loop.outputs[first_item:]
        at.update(zip(loop.inputs[first_constant:], given[first_constant:]))
        for buffer, start, result in zip(carry, given, results):
            self._copy(
                at[buffer] if buffer in loop.on_stack else at.setdefault(buffer, result),
                start,
                buffer,
            )
        stacks = [*zip(loop.inputs[first_item:first_constant], given[first_item:])]
        stacks += zip(ys, results[first_item:])

        count = code.number((1 << 63) - 1 if how.length is None else how.length)
        if how.length is None:
            count = self._is_true(carry[0]).choose(count, 0)
        else:
            count = count.intrinsic("smin", trips.load(I64))
            for buffer, stack in stacks[how.scanned :]:
                size = (how.length - count) * buffer.nbytes
                rest = stack.at(count * buffer.nbytes), code.number(0, I8), size, self._false
                code.call("llvm.memset.p0.i64", None, *rest)
        with code.loop(0, count, carried=[~self._false], may_skip=True) as current:
            position = count - 1 - current.index if how.reverse else current.index
            at.update({buffer: stack.at(position * buffer.nbytes) for buffer, stack in stacks})
            self._poll(loop, current.index)
            for kernel in loop.kernels:
                if isinstance(kernel, LoopKernel):
                    self.write(kernel)
                else:
                    InlineEmitter(kernel, code, at).write()
            is_sound = ~self._false
            for check in loop.checks:
                is_sound &= self._is_true(check)
            for buffer, following in zip(carry, loop.outputs):
                if following is not buffer:
                    self._copy(at[buffer], at[following], buffer)
            goes_on = is_sound & self._is_true(carry[0]) if how.length is None else is_sound
            current.carried = [is_sound]
            if loop.checks or how.length is None:
                current.index = goes_on.choose(current.index, count - 1)
        holds.store(current.carried[0].convert("zext", I8))
        for buffer, result in zip(carry, results):
            if at[buffer] is not result:
                self._copy(result, at[buffer], buffer)

    @property
    def _false(self) -> Reg:
        return self.code.number(0, Type("b", 1))

    def _is_true(self, flag: Buffer) -> Reg:
        return self.addresses[flag].load(I8).differs(0)

    def _copy(self, target: Reg, source: Reg, like: Buffer) -> None:
        size = self.code.number(like.nbytes)
        self.code.call("llvm.memcpy.p0.p0.i64", None, target, source, size, self._false)

    def _poll(self, loop: LoopKernel, index: Reg) -> None:
        """Let Python's signal handlers run now and then. If one raises, the program ends."""
        if not loop.how.may_be_long:
            return
        code, every = self.code, 1 << max(0, round(math.log2(POLL_WORK / (loop.how.work + 8))))
        with code.when((index & (every - 1)).equals(every - 1)):
            state = code.python("PyGILState_Ensure", I32)
            with code.when(code.python("PyErr_Occurred", POINTER).equals(code.number(0, POINTER))):
                code.python("PyErr_CheckSignals", I32)
            error = code.python("PyErr_Occurred", POINTER)
            code.python("PyGILState_Release", None, state)
            with code.when(error.differs(code.number(0, POINTER))):
                code.leave()
