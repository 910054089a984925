"""Looking inside a compiled function."""

import autograd as ag
from autograd.compiler.runtime.link import Segment


def programs(compiled):
    return compiled.stats.programs


def compile_for(function, *args):
    compiled = ag.jit(function)
    compiled(*args)
    (program,) = programs(compiled)
    return program


def stages(program):
    return [stage for step in program.steps if isinstance(step, Segment) for stage in step.stages]


def kernels(program):
    return [kernel for stage in stages(program) for kernel in stage.kernels]


def numpy_calls(program):
    assert program.steps, "It is replayed, and not compiled."
    return [step.detail.step.op.name for step in program.steps if not isinstance(step, Segment)]


def operations(program):
    found = [op.what for kernel in kernels(program) for op in kernel.ops]
    return sorted(
        getattr(what, "__name__", what) for what in found if what not in ("load", "number")
    )
