"""Running sums and products as native loops, and `nonzero` by way of one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from autograd.compiler.ir.strides import window
from autograd.compiler.ir.tensors import BOOL, INDEX, WHERE, Kind, Scatter, Tensor, TensorArg
from autograd.compiler.lower.loops import repeated
from autograd.compiler.lower.refusal import NoLowering
from autograd.control.description import Loop
from autograd.engine.operation import PRIMITIVES
from autograd.ops.indexing.primitives import nonzero
from autograd.ops.reductions.scans import recurrence, running, running_sum
from autograd.ops.shapes.reshaping import inverse_permutation
from autograd.tracing.graph import Graph, Slot, Spec, Step
from autograd.util.precision import loses_digits, wide

if TYPE_CHECKING:
    from autograd.compiler.lower.lowering import Lowering

SHORT = 8  # terms; so few are summed afresh for each result, which fuses
LARGEST = 1 << 16  # elements of a mask; beyond that a call of NumPy costs nothing beside its work


def _running_sum(make: Lowering, step: Step, arg: Any) -> Tensor:
    if step.spec.shape[step.kwargs["axis"]] <= SHORT:
        return make.expand(step, arg)  # type: ignore[return-value]
    return _along_axis(make, step, -0.0, ["add"], [arg])  # which leaves either zero as it is


def _running(make: Lowering, step: Step, arg: Any) -> Tensor:
    if step.kwargs["ufunc"] is not np.multiply or step.spec.dtype.kind != "f":
        raise NoLowering
    return _along_axis(make, step, 1, ["multiply"], [arg])


def _recurrence(make: Lowering, step: Step, carry: Any, term: Any) -> Tensor:
    (shape, dtype, _), axis = step.spec, step.kwargs["axis"]
    # Nothing comes before the first term, so its carry must not count, even if it is infinite.
    is_first = np.arange(shape[axis]) == (shape[axis] - 1 if step.kwargs["reverse"] else 0)
    is_first = make.constant(is_first.reshape(shape[axis], *[1] * (len(shape) - 1 - axis)))
    choices = [make.fill(0, (), dtype), make.tensor(carry, dtype)]
    carry = TensorArg(make.map(WHERE, [is_first, *choices], dtype))
    return _along_axis(make, step, 0, ["multiply", "add"], [carry, term])


def _along_axis(make: Lowering, step: Step, start: float, names: list[str], args: Any) -> Tensor:
    (shape, dtype, _), axis = step.spec, step.kwargs["axis"]
    if 0 in shape:
        raise NoLowering
    axes = [axis, *[k for k in range(len(shape)) if k != axis]]
    working = wide(dtype) if "add" in names and loses_digits(dtype, shape[axis]) else dtype
    xs = [make.broadcast(make.cast(make.tensor(arg, dtype), working), shape) for arg in args]
    xs = [make.transpose(x, axes) for x in xs]
    ys = _scan(make, start, names, xs, step.kwargs.get("reverse", False))[1]
    return make.cast(make.transpose(ys, inverse_permutation(axes)), dtype)


def _scan(
    make: Lowering, start: float, names: list[str], xs: list[Tensor], reverse: bool = False
) -> list[Tensor]:
    """The last result and all of them. Each item of `xs` joins in by the operation of its name."""
    item, count = Spec(xs[0].shape[1:], xs[0].dtype), len(xs)
    results = [Slot(0), *map(Slot, range(count + 1, 2 * count + 1))]
    steps = [
        Step(PRIMITIVES[name], (results[at], Slot(at + 1)), {}, item, None)
        for at, name in enumerate(names)
    ]
    body, length = Graph([item] * (count + 1), steps, results[-1:] * 2), xs[0].shape[0]
    given = [make.fill(start, item.shape, item.dtype), *xs]
    loop = Loop(body, 1, count, length, reverse)
    return repeated(make, loop, np.int64(length), list(map(TensorArg, given)))


def _nonzero(make: Lowering, step: Step, arg: Any) -> list[Tensor]:
    """Each true element writes its position at its rank, and the others into one spare place."""
    x, (count,) = make.tensor(arg), step.spec[0].shape
    if not 1 < x.size <= LARGEST or not count:
        raise NoLowering
    flags, spare = make.reshape(make.cast(x, BOOL), (x.size,)), make.fill(count, (), INDEX)
    total, seen = _scan(make, 0, ["add"], [make.cast(flags, INDEX)])
    make.require(make.map(np.equal, [total, spare], BOOL))
    ranks = make.map(np.subtract, [seen, make.fill(1, (), INDEX)], INDEX)
    places = make.map(WHERE, [flags, make.map(np.minimum, [ranks, spare], INDEX), spare], INDEX)
    blank, how = make.fill(0, (count + 1,), INDEX), Scatter(False, window((x.size,), (0,)))
    found = []
    for positions in np.indices(x.shape, INDEX):
        args = [blank, places, make.constant(positions.ravel())]
        found.append(make.make(Kind.SCATTER, args, how, blank.shape, INDEX))
    return [make.box(positions, (0,), (count,)) for positions in found]


SCANS: dict[Any, Any] = {
    running_sum: _running_sum,
    running: _running,
    recurrence: _recurrence,
    nonzero: _nonzero,
}
