"""Running a graph by NumPy alone, with the same inputs and outputs as machine code."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from autograd.engine.traits import Family
from autograd.tracing.graph import Graph, Spec, Step, check_result


def contiguous(data: ArrayLike, spec: Spec) -> np.ndarray:
    return np.require(data, spec.dtype, ["C", "A", "E"]).view(spec.dtype)


def replay(graph: Graph, *inputs: ArrayLike) -> tuple[Any, ...] | None:
    if not all(map(_fits, inputs, graph.inputs)):
        return None
    given = [
        np.asarray(x).item() if spec.weak else x if spec.shape else np.asarray(x)[()]
        for x, spec in zip(inputs, graph.inputs)
    ]
    with np.errstate(all="ignore"):  # machine code gives no warnings either
        return tuple(np.array(y, order="C")[()] for y in graph.replay(given, _forward))


def _fits(x: object, spec: Spec) -> bool:
    is_array = (type(x) is np.ndarray and x.flags.c_contiguous) or isinstance(x, np.generic | float)
    return is_array and Spec.of(x)[:2] == spec[:2]


def _forward(step: Step, args: list[Any]) -> Any:
    result = step.op.forward(*args, **step.kwargs)
    return check_result(result, step.spec) if step.op.family is Family.OPAQUE else result
