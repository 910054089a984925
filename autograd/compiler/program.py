"""A compiled graph: machine code where that can run and pays, and NumPy's steps elsewhere."""

import functools
import importlib
import os
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from autograd.compiler.estimates import compiling_cost, work_of
from autograd.compiler.replay import contiguous, replaying
from autograd.compiler.roll import rolled
from autograd.compiler.runtime.cpython import layout_is_known
from autograd.control.description import Keyed
from autograd.engine.operation import PRIMITIVES
from autograd.tracing.graph import Graph, GuardFailed, guard

LIGHT = 4 << 20  # bytes of a graph whose code is kept for an equal one


class Code(NamedTuple):
    steps: list[Any]  # none, for a replay
    llvm: str
    run: Callable[..., Any]


class Program:
    """`run(*inputs)` gives the outputs of the graph, as new arrays.

    It gives None if an input is not a contiguous, aligned array of the recorded shape and dtype,
    and raises GuardFailed if the graph does not hold for these numbers.

    A graph that would be slow to compile is replayed until the calls have paid for that, unless
    it `is_paid` for already. One that NumPy runs more quickly is always replayed.
    """

    def __init__(self, graph: Graph, is_paid: bool = False) -> None:
        self.inputs = graph.inputs
        self._choice = _Choice(graph, is_paid)
        self.run = self._choice.run if self._choice.waiting else self._choice.code.run

    @property
    def steps(self) -> list[Any]:
        return self._choice.code.steps

    @property
    def llvm(self) -> str:
        return self._choice.code.llvm

    @property
    def is_waiting(self) -> bool:
        """Whether it is replayed now, and more calls will get it compiled."""
        return self._choice.waiting is not None

    def __call__(self, *inputs: ArrayLike) -> tuple[np.ndarray, ...]:
        """The outputs, for inputs of any layout."""
        outputs = self.run(*inputs)
        if outputs is None:
            outputs = self.run(*map(contiguous, inputs, self.inputs))
        if outputs is None:
            raise GuardFailed
        return outputs


class _Choice:
    """The code for a graph, which may change once. Callers keep `run`, so that stays the same."""

    def __init__(self, graph: Graph, is_paid: bool) -> None:
        self.waiting: Graph | None = None  # to be compiled when the calls have cost as much
        self.spent = 0.0
        if _can_compile():
            short = rolled(graph)
            work, self.cost = work_of(short), compiling_cost(short)
            self.saving = work.replayed - work.native
            if self.saving >= 0 and (is_paid or self.cost <= work.spare):
                self.code = _compiled(short)
                return
            self.waiting = short if self.saving > 0 else None
        self.code = Code([], "", replaying(graph))

    def run(self, *inputs: ArrayLike) -> Any:
        if (graph := self.waiting) is not None and self.spent >= self.cost:
            self.spent = 0.0  # other threads go on replaying, as does this one after Ctrl-C
            self.code, self.waiting = _compiled(graph), None
        outputs = self.code.run(*inputs)
        if outputs is not None:
            self.spent += self.saving
        return outputs


def _compiled(graph: Graph) -> Code:
    from autograd.compiler.codegen import llvm
    from autograd.compiler.pipeline import compile_graph
    from autograd.compiler.runtime.threads import thread_count

    if _is_light(graph):
        return remembered(Keyed(graph), llvm.current(), thread_count(), os.getpid())
    return Code(*compile_graph(graph))


@functools.lru_cache(maxsize=8)
def remembered(keyed: Keyed, *_conditions: object) -> Code:
    """Equal models, as in `best_of` or a cross-validation, each trace the same graph."""
    from autograd.compiler.pipeline import compile_graph

    return Code(*compile_graph(keyed.graph))


def _is_light(graph: Graph) -> bool:
    """Whether keeping it keeps neither large arrays nor a user's functions alive."""
    steps = graph.steps
    constants = [*[arg for step in steps for arg in step.args], *graph.outputs]
    size = sum(x.nbytes for x in constants if type(x) is np.ndarray)
    are_ours = all(PRIMITIVES.get(step.op.name) is step.op or step.op is guard for step in steps)
    # This leaves out loops, whose bodies may hold anything, and `nonzero`, whose count no key has.
    has_several_results = any(type(step.spec) is list for step in steps)
    return are_ours and not has_several_results and size + 500 * len(steps) <= LIGHT


@functools.cache
def _can_compile() -> bool:
    """Whether machine code can run in this process. If not, it warns once."""
    try:
        importlib.import_module("llvmlite.binding")
    except (ImportError, OSError) as error:
        cause = f"llvmlite cannot be loaded ({error}). Install it for full speed"
    else:
        if layout_is_known():
            return True
        cause = f"it does not know how this Python and NumPy {np.__version__} lay out an array"
    warnings.warn(f"ag.jit runs NumPy's steps, not machine code: {cause}.", stacklevel=1)
    return False
