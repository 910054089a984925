"""The constants of all iterations as one array, whose items act as those did."""

from typing import Any

import numpy as np

from autograd.compiler.roll.indices import INDEXING
from autograd.compiler.roll.writer import LARGE, CannotRoll
from autograd.engine.operation import PRIMITIVES
from autograd.engine.traits import Family
from autograd.tracing.graph import Graph, Slot, Step

LAYERS = 64  # fewer large arrays than this are weights, which it does not pay to copy


def stacked(values: list[Any], step: Step, graph: Graph) -> np.ndarray:
    """`values` are one argument of `step`, in each iteration."""
    if 1 < len(values) < LAYERS and np.size(values[0]) > LARGE:
        raise CannotRoll
    array = np.array(values)
    if array.dtype.kind not in "biufc" or (type(values[0]) is int and array.dtype != np.int64):
        raise CannotRoll
    if type(values[0]) not in (int, float, complex):
        return array
    # A Python number takes the dtype of its neighbours, which an item of an array does not.
    if step.op in INDEXING:
        dtypes = {step.spec.dtype}
    elif step.op.family is Family.ELEMENTWISE:
        others = [x for x in step.args if type(x) is Slot or isinstance(x, np.ndarray | np.generic)]
        dtypes = {spec.dtype for spec in map(graph.spec_of, others) if not spec.weak}
    else:
        raise CannotRoll
    dtypes.discard(np.dtype(bool))
    if dtypes <= {np.dtype(float), np.dtype(np.int64), np.dtype(complex)}:
        return array
    is_float32 = dtypes == {np.dtype(np.float32)} and step.op is not PRIMITIVES.get("ldexp")
    if is_float32 and array.dtype.kind != "c":
        with np.errstate(over="ignore"):
            return array.astype(np.float32)
    raise CannotRoll
