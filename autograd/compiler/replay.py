"""Running a graph by NumPy alone, with the same inputs and outputs as machine code."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from autograd.tracing.graph import Graph, Spec
from autograd.transforms.plain import as_python, is_own


def contiguous(data: ArrayLike, spec: Spec) -> np.ndarray:
    return np.require(data, spec.dtype, ["C", "A", "E"]).view(spec.dtype)


def replaying(graph: Graph) -> Callable[..., Any]:
    """A function like `Program.run`."""
    function, specs = as_python(graph), graph.inputs

    def run(*inputs: Any) -> tuple[Any, ...] | None:
        if not all(map(_fits, inputs, specs)):
            return None
        given = [
            np.asarray(x).item() if spec.weak else x if spec.shape else np.asarray(x)[()]
            for x, spec in zip(inputs, specs)
        ]
        with np.errstate(all="ignore"):  # machine code gives no warnings either
            outputs = function(given)
        return tuple([_as_new(outputs, at) for at in range(len(outputs))])

    return run


def _fits(x: object, spec: Spec) -> bool:
    is_array = (type(x) is np.ndarray and x.flags.c_contiguous) or isinstance(x, np.generic | float)
    return is_array and Spec.of(x)[:2] == spec[:2]


def _as_new(outputs: list[Any], at: int) -> Any:
    copy = None if is_own(outputs, at) else True
    y = np.array(outputs[at], order="C", copy=copy)
    return y if y.shape else y[()]
