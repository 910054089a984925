"""Running sums as native loops, and `nonzero` by way of one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from autograd.compiler.ir.strides import window
from autograd.compiler.ir.tensors import BOOL, INDEX, WHERE, Kind, Scatter, Tensor, TensorArg
from autograd.compiler.lower.loops import repeated
from autograd.compiler.lower.refusal import NoLowering
from autograd.control.description import Loop
from autograd.engine.operation import PRIMITIVES
from autograd.ops.shapes.reshaping import inverse_permutation
from autograd.tracing.graph import Graph, Slot, Spec, Step
from autograd.util.precision import loses_digits

if TYPE_CHECKING:
    from autograd.compiler.lower.lowering import Lowering

SHORT = 8  # terms; so few are summed afresh for each result, which fuses
LARGEST = 1 << 16  # elements; beyond that a call of NumPy costs nothing beside its work


def lower_running_sum(make: Lowering, step: Step, arg: Any) -> Tensor:
    (shape, dtype, _), axis = step.spec, step.kwargs["axis"]
    if shape[axis] <= SHORT:
        return make.expand(step, arg)  # type: ignore[return-value]
    x = make.tensor(arg, dtype)
    if not x.size or (axis and x.size > LARGEST):
        raise NoLowering
    axes = [axis, *[k for k in range(len(shape)) if k != axis]]
    x = make.cast(x, np.dtype(float) if loses_digits(dtype, shape[axis]) else dtype)
    sums = _sums(make, make.transpose(x, axes), step.kwargs["reverse"])[1]
    return make.cast(make.transpose(sums, inverse_permutation(axes)), dtype)


def _sums(make: Lowering, x: Tensor, reverse: bool = False) -> list[Tensor]:
    """The total along the first axis, and the sums so far."""
    length, item = x.shape[0], Spec(x.shape[1:], x.dtype)
    add = Step(PRIMITIVES["add"], (Slot(0), Slot(1)), {}, item, None)
    loop = Loop(Graph([item, item], [add], [Slot(2), Slot(2)]), 1, 1, length, reverse)
    start = make.fill(-0.0, item.shape, x.dtype)  # which leaves either zero as it is
    return repeated(make, loop, np.int64(length), [TensorArg(start), TensorArg(x)])


def lower_nonzero(make: Lowering, step: Step, arg: Any) -> list[Tensor]:
    """Each true element writes its position at its rank, and the others into one spare place."""
    x, (count,) = make.tensor(arg), step.spec[0].shape
    if not 1 < x.size <= LARGEST or not count:
        raise NoLowering
    flags, spare = make.reshape(make.cast(x, BOOL), (x.size,)), make.fill(count, (), INDEX)
    total, seen = _sums(make, make.cast(flags, INDEX))
    make.require(make.map(np.equal, [total, spare], BOOL))
    ranks = make.map(np.subtract, [seen, make.fill(1, (), INDEX)], INDEX)
    places = make.map(WHERE, [flags, make.map(np.minimum, [ranks, spare], INDEX), spare], INDEX)
    blank, how = make.fill(0, (count + 1,), INDEX), Scatter(False, window((x.size,), (0,)))
    found = []
    for positions in np.indices(x.shape, INDEX):
        args = [blank, places, make.constant(positions.ravel())]
        found.append(make.make(Kind.SCATTER, args, how, blank.shape, INDEX))
    return [make.box(positions, (0,), (count,)) for positions in found]
