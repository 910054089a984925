"""A compiled function as boxes: one for each fused nest of loops, and each call to NumPy."""

import textwrap
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from autograd.compiler.ir.kernels import LOAD, NUMBER, REDUCE, Buffer, Kernel
from autograd.compiler.ir.tensors import Kind
from autograd.compiler.lower.lowering import lower
from autograd.compiler.schedule.fuse import fuse
from autograd.drawing.boxes import Box, Role
from autograd.drawing.tracing import Subject
from autograd.util.scopes import Scope

_REDUCTIONS = {np.add: "sum", np.maximum: "max", np.minimum: "min"}


def boxes_of(subject: Subject) -> list[Box]:
    assert subject.graph is not None
    lowered = lower(subject.graph)
    fused = fuse(lowered)
    given = dict(zip(lowered.inputs, subject.inputs.values()))
    boxes: dict[Any, Box] = {}  # by step, or by the tensor that is given
    writers: dict[Buffer, list[Box]] = defaultdict(list)

    def makers(buffer: Buffer) -> list[Box]:
        tensor = buffer.source
        if tensor is None:
            return writers[buffer]
        if tensor.kind is Kind.RESULT:
            tensor = tensor.args[0]
        if tensor not in boxes:
            boxes[tensor] = given.get(tensor) or Box(Role.CONSTANT, data=tensor.detail)
        return [boxes[tensor]]

    native = None
    for step in fused.steps:
        if isinstance(step, Kernel):
            native = native or Scope("machine code", None, False)
            box = Box(Role.OPERATION, _loops(step), clusters=(native,), notes=_contents(step))
            read = [access.buffer for access in step.loads()]
            written = [store.access.buffer for store in step.stores]
        else:
            native, call = None, step.detail.step
            box = Box(Role.OPERATION, call.op.name, notes=("not compiled: a call to NumPy",))
            read, written = fused.read_by(step), []
        box.inputs = list(dict.fromkeys(maker for buffer in read for maker in makers(buffer)))
        boxes[step] = box
        for buffer in written:
            writers[buffer].append(box)

    for at, buffer in enumerate(fused.outputs):
        name = subject.output_names.get(at, "changed argument") or "result"
        shape = f"{buffer.shape or 'scalar'} {buffer.dtype}"
        boxes[at] = Box(Role.RESULT, name=name, inputs=list(makers(buffer)), notes=(shape,))
    for at, check in enumerate(lowered.checks):
        inputs = list(makers(fused.buffers[check]))
        boxes["guard", at] = Box(Role.OPERATION, "guard", inputs=inputs)
    return list(boxes.values())


def _loops(kernel: Kernel) -> str:
    outer, inner = (" × ".join(map(str, shape)) for shape in (kernel.shape, kernel.summed))
    if outer and inner:
        return f"loop {outer}, reducing {inner}"
    return f"loop {outer or inner}" if outer or inner else "scalars"


def _contents(kernel: Kernel) -> tuple[str, ...]:
    """The operations in the order in which they first run, with how many there are of each."""
    names = []
    for op in kernel.ops:
        if op.what is REDUCE:
            reduction = _REDUCTIONS.get(op.detail, op.detail.__name__)
            names.append("sum of products" if len(op.args) == 2 else reduction)
        elif op.what not in (LOAD, NUMBER):
            names.append(getattr(op.what, "__name__", op.what))
    if kernel.serial:
        names.append("scatter")
    parts = [name if n == 1 else f"{name} ×{n}" for name, n in Counter(names).items()]
    # A no-break space keeps each part on one line.
    text = ", ".join(part.replace(" ", "\u00a0") for part in parts) or "copy"
    return tuple(line.replace("\u00a0", " ") for line in textwrap.wrap(text, 36))
