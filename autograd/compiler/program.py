"""A compiled graph: machine code where that can run, and NumPy's steps elsewhere."""

import functools
import importlib
import warnings

import numpy as np
from numpy.typing import ArrayLike

from autograd.compiler.replay import contiguous, replay
from autograd.compiler.runtime.cpython import layout_is_known
from autograd.tracing.graph import Graph, GuardFailed


class Program:
    """`run(*inputs)` gives the outputs of the graph, as new arrays.

    It gives None if an input is not a contiguous, aligned array of the recorded shape and dtype,
    and raises GuardFailed if the graph does not hold for these numbers.
    """

    def __init__(self, graph: Graph) -> None:
        self.inputs = graph.inputs
        if _can_compile():
            from autograd.compiler.pipeline import compile_graph

            self.steps, self.llvm, self.run = compile_graph(graph)
        else:
            self.steps, self.llvm, self.run = [], "", functools.partial(replay, graph)

    def __call__(self, *inputs: ArrayLike) -> tuple[np.ndarray, ...]:
        """The outputs, for inputs of any layout."""
        outputs = self.run(*inputs)
        if outputs is None:
            outputs = self.run(*map(contiguous, inputs, self.inputs))
        if outputs is None:
            raise GuardFailed
        return outputs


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
