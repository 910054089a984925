"""From a graph to native steps and NumPy calls, strung together as one Python function."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from autograd.compiler.codegen import llvm
from autograd.compiler.codegen.builder import module
from autograd.compiler.ir.kernels import Buffer, Kernel
from autograd.compiler.ir.tensors import Kind, Lowered, Tensor, TensorArg
from autograd.compiler.lower.lowering import lower
from autograd.compiler.lower.simplify import strided
from autograd.compiler.lower.splitting import AS_COMPLEX, AS_PAIRS
from autograd.compiler.replay import contiguous
from autograd.compiler.runtime.link import Assembler, Segment, schedule
from autograd.compiler.schedule.fuse import Fused, fuse
from autograd.tracing.graph import Graph, GuardFailed, Spec, Step, check_result
from autograd.util.pysource import Source


def compile_graph(graph: Graph) -> tuple[list[Segment | Tensor], str, Callable[..., Any]]:
    """The steps, the LLVM IR of their kernels, and the function that runs them."""
    lowered, target = lower(graph), llvm.current()
    fused = fuse(lowered)
    steps = _segments(lowered, fused, target)
    assembler = Assembler([step for step in steps if isinstance(step, Segment)])
    text = module(assembler.functions)
    library = llvm.load(text, target) if text else None
    link = functools.partial(assembler.link, library=library)
    return steps, text, _string_together(steps, lowered, fused, link)


def _segments(lowered: Lowered, fused: Fused, target: llvm.Machine) -> list[Segment | Tensor]:
    """Cut the kernels at each call. The first segment, even if empty, checks every input."""
    runs: list[Any] = [[]]
    for step in fused.steps:
        if isinstance(step, Kernel) and isinstance(runs[-1], list):
            runs[-1].append(step)
        else:
            runs.append([step] if isinstance(step, Kernel) else step)

    used = [_buffers_used(run, fused) for run in runs]
    last_use = {buffer: at for at, buffers in enumerate(used) for buffer in buffers}
    results = [*fused.outputs, *[fused.buffers[check] for check in lowered.checks]]
    exists = dict.fromkeys(fused.buffers[tensor] for tensor in lowered.inputs)
    # An empty array is written by no kernel, but must be made all the same.
    empty = [b for b in [*results, *last_use] if 0 in b.shape and b.source is None]
    wanted, steps = set(results), []
    for at, run in enumerate(runs):
        if isinstance(run, list):
            mine = [b for b in used[at] if b.constant is None]
            inputs = [b for b in mine if b in exists or b.source] if at else list(exists)
            made = [b for b in mine if b not in exists and not b.source] + ([] if at else empty)
            made = [b for b in dict.fromkeys(made) if b in wanted or last_use[b] > at]
            for buffer in made:
                buffer.c_order = True
            if len(runs) == 1 and not lowered.checks and set(made) == set(fused.outputs):
                made = fused.outputs
            exists.update(dict.fromkeys(made))
            scalars = {b for b in made if not b.shape}
            run = Segment(schedule(run, {*inputs, *made}, target), inputs, made, scalars)
        steps.append(run)
    return steps


def _buffers_used(step: list[Kernel] | Tensor, fused: Fused) -> list[Buffer]:
    if isinstance(step, list):
        return list(dict.fromkeys(access.buffer for kernel in step for access in kernel.accesses()))
    return fused.read_by(step)


def _string_together(
    steps: list[Any], lowered: Lowered, fused: Fused, link: Callable[[Segment], Callable[..., Any]]
) -> Callable[..., Any]:
    if len(steps) == 1 and steps[0].outputs is fused.outputs:
        return link(steps[0])

    source = Source(GuardFailed=GuardFailed, strided=strided, copy=np.copy, asarray=np.asarray)
    checks = {fused.buffers[check] for check in lowered.checks}
    results: dict[Tensor, dict[int, Buffer]] = {}
    for tensor, buffer in fused.buffers.items():
        if tensor.kind is Kind.RESULT:
            results.setdefault(tensor.args[0], {})[tensor.detail] = buffer

    numbers: dict[Buffer, int] = {}

    def name(buffer: Buffer) -> str:
        if buffer.constant is not None:
            return source.constant(buffer.constant)
        return f"b{numbers.setdefault(buffer, len(numbers))}"

    def names(buffers: list[Buffer]) -> str:
        return "".join(f"{name(buffer)}, " for buffer in buffers)

    def argument(arg: object) -> str:
        if type(arg) is not TensorArg:
            return source.constant(arg)
        text = name(fused.buffers[arg.tensor.base])
        if arg.tensor.kind is Kind.VIEW:
            text = f"strided(asarray({text}), {source.constant(arg.tensor.detail)})"
        if arg.weak:
            return f"asarray({text}).item()"
        return text if arg.tensor.shape else f"asarray({text})[()]"

    used = [s.inputs if isinstance(s, Segment) else _buffers_used(s, fused) for s in steps]
    last_use = {buffer: at for at, buffers in enumerate(used) for buffer in buffers}
    for at, step in enumerate(steps):
        if isinstance(step, Segment):
            made = step.outputs
            source.add(f"made = {source.constant(link(step))}({names(step.inputs)})")
            source.add("if made is None: return None", f"[{names(made)}] = made")
        else:
            call = source.constant(_caller(step.detail.step))
            source.add(f"made = {call}({', '.join(map(argument, step.detail.args))})")
            several = type(step.detail.step.spec) is list
            parts = results.get(step, {}) if several else {0: fused.buffers[step]}
            source.add(*[f"{name(buffer)} = made[{n}]" for n, buffer in parts.items()])
            made = list(parts.values())
        source.add(*[f"if not {name(b)}: raise GuardFailed" for b in made if b in checks])
        dead = [b for b in dict.fromkeys(used[at]) if last_use[b] == at and b not in fused.outputs]
        source.add("made = None", *[f"del {name(b)}" for b in dead if b.constant is None])

    returned, seen = [], set()
    for buffer in fused.outputs:
        is_given = buffer.source and buffer.source.kind in (Kind.INPUT, Kind.CONSTANT)
        text = f"copy({name(buffer)})" if is_given or buffer in seen else name(buffer)
        returned.append(text if buffer.shape else f"{text}[()]")
        seen.add(buffer)
    source.add(f"return ({''.join(f'{text}, ' for text in returned)})")
    run = source.function(names(steps[0].inputs))
    # Machine code gives no floating-point warnings, so NumPy's steps give none either.
    return run if len(steps) == 1 else np.errstate(all="ignore")(run)


def _caller(step: Step) -> Callable[..., list[Any]]:
    """The function that runs one primitive, and gives its results as arrays of their own."""
    forward, specs = functools.partial(step.op.forward, **step.kwargs), step.spec
    if step.op in (AS_PAIRS, AS_COMPLEX):  # no result of the program shares these views' memory
        return lambda x: [step.op.forward(x)]

    def call(*args: ArrayLike) -> list[Any]:
        out = forward(*args)
        if type(specs) is not list:
            return [_as_result(out, specs, args)]
        return [_as_result(part, spec, args) for part, spec in zip(check_result(out, specs), specs)]

    return call


def _as_result(out: Any, spec: Spec, args: tuple[Any, ...]) -> np.ndarray | np.generic:
    if type(out) is np.ndarray and out.shape == spec.shape and out.dtype is spec.dtype:
        if out.base is None and out.flags.c_contiguous and id(out) not in map(id, args):
            return out
    elif type(out) is spec.dtype.type and not spec.shape:
        return out
    array = contiguous(check_result(out, spec), spec)
    is_shared = any(type(arg) is np.ndarray and np.may_share_memory(array, arg) for arg in args)
    return array.copy() if is_shared else array
