"""Lowering complex steps, by splitting each complex tensor into two real ones.

Kernels know only real numbers. They see a complex array as a real one with a last axis of 2, and
a call that copies nothing turns either into the other. Between two split steps nobody reads the
complex array, so it is dead code and the real arithmetic fuses.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from autograd.compiler.ir.tensors import Kind, NumpyCall, Tensor, TensorArg, is_native
from autograd.compiler.lower import butterflies
from autograd.compiler.lower.complex_arithmetic import FORMULAS, positive, square
from autograd.compiler.lower.expansions import expanded
from autograd.compiler.lower.refusal import NoLowering
from autograd.engine.operation import PRIMITIVES, Operation
from autograd.engine.traits import Family
from autograd.ops.elementwise import copies, selection
from autograd.ops.fourier.transforms import fourier
from autograd.ops.indexing.primitives import accumulate, assign, take
from autograd.ops.reductions.basic import sum_p
from autograd.ops.shapes.joining import join
from autograd.tracing.graph import Spec, Step
from autograd.transforms.subroutine import again
from autograd.util.arrays import is_complex, real_dtype

if TYPE_CHECKING:
    from autograd.compiler.lower.lowering import Lowering

_POWERS = {1: positive, 2: square}
# The steps that treat both parts alike -> which of their arguments are the numbers.
_PARTWISE = {
    **dict.fromkeys([copies.cast, again, sum_p, take], slice(1)),
    **dict.fromkeys([assign, accumulate], slice(2)),
    selection.select: slice(1, None),
    join: slice(None),
}


def _as_pairs(z: np.ndarray) -> np.ndarray:
    return np.asarray(z)[..., None].view(z.real.dtype)


def _as_complex(pairs: np.ndarray) -> np.ndarray:
    return pairs.view(np.promote_types(pairs.dtype, np.complex64))[..., 0]


AS_PAIRS = Operation(_as_pairs, [], "as pairs", family=Family.SHAPE)
AS_COMPLEX = Operation(_as_complex, [], "as complex", family=Family.SHAPE)


class Splitter:
    def __init__(self) -> None:
        self.known: dict[Tensor, list[Tensor]] = {}  # the real and the imaginary part

    def lower(self, make: Lowering, step: Step, args: list[Any]) -> Tensor:
        op, (shape, dtype, _) = step.op.original, step.spec
        formula = butterflies.transform if op is fourier else FORMULAS.get(op)
        if op is PRIMITIVES["power"] and type(args[1]) in (int, float):
            formula, args = _POWERS.get(args[1]), args[:1]
        numbers = slice(1) if op.family is Family.SHAPE else _PARTWISE.get(op)
        if 0 in shape or not (formula or (numbers and is_complex(dtype))):
            raise NoLowering
        real = real_dtype(dtype if is_complex(dtype) else np.result_type(*map(_promoted, args)))
        if not is_native(real):
            raise NoLowering
        if formula:
            parts = [x for arg in args for x in self.parts(make, arg, real)]
            graph = expanded(formula, tuple([x.shape for x in parts]), real, **step.kwargs)
            found = make.inline(graph, list(map(TensorArg, parts)))
        else:
            assert numbers is not None
            found, half = [], step._replace(op=op, spec=Spec(shape, real))
            for side in zip(*[self.parts(make, arg, real) for arg in args[numbers]]):
                given = list(args)
                given[numbers] = map(TensorArg, side)
                found.append(make.step(half, given))
        found = [make.broadcast(x, shape) for x in found]
        return self.joined(make, found, dtype) if is_complex(dtype) else found[0]

    def parts(self, make: Lowering, arg: Any, real: np.dtype) -> list[Tensor]:
        """The two parts of any argument, in the dtype `real`."""
        z = make.tensor(arg)
        if not z.size or not is_native(real_dtype(z.dtype)):
            raise NoLowering
        if not is_complex(z):
            return [make.cast(z, real), make.fill(0, z.shape, real)]
        if z not in self.known and z.kind is Kind.CONSTANT:
            self.known[z] = [make.constant(x) for x in (z.detail.real, z.detail.imag)]
        elif z not in self.known:
            pairs = _recast(make, AS_PAIRS, z, Spec((*z.shape, 2), real_dtype(z.dtype)))
            pairs.order = z.order + 0.25  # beside its source, where it parts no kernels
            sides = [make.box(pairs, _corner(z, at), (*z.shape, 1)) for at in (0, 1)]
            self.known[z] = [make.reshape(side, z.shape) for side in sides]
        return [make.cast(x, real) for x in self.known[z]]

    def joined(self, make: Lowering, parts: list[Tensor], dtype: np.dtype) -> Tensor:
        x = parts[0]
        pieces = [make.reshape(part, (*x.shape, 1)) for part in parts]
        corners = _corner(x, 0), _corner(x, 1)
        # Never merged with an equal tensor, or two results could share their memory.
        pairs = make.fresh(Kind.ASSEMBLE, pieces, corners, (*x.shape, 2), x.dtype)
        z = _recast(make, AS_COMPLEX, pairs, Spec(x.shape, dtype))
        self.known[z] = parts
        return z


def _recast(make: Lowering, op: Operation, x: Tensor, spec: Spec) -> Tensor:
    call = NumpyCall(Step(op, (), {}, spec, None), [TensorArg(x)])
    return make.fresh(Kind.CALL, [x], call, spec.shape, spec.dtype)


def _corner(x: Tensor, side: int) -> tuple[int, ...]:
    return (0,) * len(x.shape) + (side,)


def _promoted(arg: Any) -> Any:
    """What stands for an argument in `np.result_type`."""
    if type(arg) is not TensorArg:
        return arg
    return 0.0 if arg.weak else arg.tensor.dtype
