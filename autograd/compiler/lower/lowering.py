"""From a traced graph to tensors, by family. What has no lowering stays a call to NumPy."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike

from autograd.compiler.codegen.operations import OPERATIONS, has_instruction
from autograd.compiler.codegen.symbols import can_link
from autograd.compiler.ir.strides import Shape, whole, window
from autograd.compiler.ir.tensors import (
    BOOL,
    CAST,
    TANH_SLOPE,
    WHERE,
    Kind,
    Lowered,
    NumpyCall,
    Tensor,
    TensorArg,
    is_native,
)
from autograd.compiler.lower import solving
from autograd.compiler.lower.expansions import EXPANSIONS, expanded
from autograd.compiler.lower.indexing import lower_index
from autograd.compiler.lower.liveness import live_in
from autograd.compiler.lower.loops import lower_loop, lower_sized
from autograd.compiler.lower.one_hot import select_in_place_of_sum
from autograd.compiler.lower.refining import refine
from autograd.compiler.lower.refusal import NoLowering
from autograd.compiler.lower.running import SCANS
from autograd.compiler.lower.simplify import Simplifier
from autograd.compiler.lower.splitting import Splitter
from autograd.engine.operation import PRIMITIVES, identity, pick, stop
from autograd.engine.traits import Family
from autograd.ops.elementwise import copies, selection, transcendental
from autograd.ops.linalg.solving import solve
from autograd.ops.products import matrices
from autograd.ops.reductions import basic
from autograd.ops.shapes import joining, reshaping
from autograd.tracing.graph import Graph, Slot, Spec, Step, guard
from autograd.transforms.subroutine import again
from autograd.util.arrays import is_complex

# From about this many multiplications in one product, BLAS's cache blocking wins, unless one of the
# three matrices is small enough to stay in the cache.
BLAS_CROSSOVER, CACHED_MATRIX = 1 << 29, 1 << 16

_UFUNCS = {PRIMITIVES[f.__name__]: f for f in OPERATIONS if isinstance(f, np.ufunc)}
_REDUCERS = {
    basic.sum_p: np.add,
    basic.max_p: np.maximum,
    basic.min_p: np.minimum,
    basic.any_p: np.logical_or,
    basic.all_p: np.logical_and,
}


Argument = TensorArg | ArrayLike  # of a step: computed, or a constant


def lower(graph: Graph) -> Lowered:
    lowering = Lowering()
    inputs = [
        lowering.fresh(Kind.INPUT, (), at, spec.shape, spec.dtype)
        for at, spec in enumerate(graph.inputs)
    ]
    operands = [TensorArg(tensor, spec.weak) for tensor, spec in zip(inputs, graph.inputs)]
    with np.errstate(all="ignore"):
        outputs = lowering.inline(graph, operands)
        refine(lowering, [*outputs, *lowering.checks, *lowering.probes])
    return Lowered(inputs, outputs, list(dict.fromkeys(lowering.checks)), lowering.probes)


class Lowering(Simplifier):
    def __init__(self) -> None:
        super().__init__()
        self.checks: list[Tensor] = []
        self.probes: list[Tensor] = []
        self.calls: dict[Any, Any] = {}
        self.unrounded: dict[Tensor, Tensor] = {}  # the float64 sums behind long scatters
        self.splitter = Splitter()

    def inline(self, graph: Graph, inputs: list[Any]) -> list[Tensor]:
        known = list(inputs)
        has_loops = any(step.op.family is Family.LOOP for step in graph.steps)
        live = live_in(graph, graph.outputs) if has_loops else None
        for step in graph.steps:
            args = [known[arg] if type(arg) is Slot else arg for arg in step.args]
            if live and len(known) not in live.slots:
                known.append(None)
            elif live and step.op.family is Family.LOOP:
                known.append(lower_loop(self, step, args, live.results[len(known)]))
            elif step.op.family is Family.SIZED:
                known.append(lower_sized(self, step, args))
            elif step.op is pick:
                known.append(TensorArg(args[0][step.kwargs["at"]]))
            elif step.op.family is Family.SUBROUTINE:
                known.append(self.inline(step.kwargs["body"].graph, args))
            elif step.op is guard:
                self.guard(step, args)
                known.append(None)
            else:
                result = self.step(step, args)
                known.append(result if type(result) is list else TensorArg(result, step.spec.weak))
        return [self.tensor(known[out] if type(out) is Slot else out) for out in graph.outputs]

    def step(self, step: Step, args: list[Any]) -> Any:
        if step.op is identity or step.op is stop:
            return self.tensor(args[0])
        specs = step.spec if type(step.spec) is list else [step.spec]
        rule = _FAMILIES.get(step.op.family) if type(step.spec) is Spec else None
        if step.op in EXPANSIONS:
            rule = Lowering.expand
        rule = SCANS.get(step.op, rule)
        dtypes = [*[spec.dtype for spec in specs], *_dtypes(args)] if rule else []
        if type(step.spec) is Spec and any(map(is_complex, dtypes)):
            rule, dtypes = Lowering.split, []
        if rule and all(map(is_native, dtypes)):
            try:
                return rule(self, step, *args)
            except (NoLowering, OverflowError):  # the latter for an integer beyond its dtype
                pass
        return self.call(step, args)

    def call(self, step: Step, args: list[Any]) -> Any:
        tensors = [arg.tensor for arg in args if type(arg) is TensorArg]
        several = type(step.spec) is list
        shape, dtype = ((), BOOL) if several else step.spec[:2]
        key = (step.op, *map(_identity, [*step.kwargs.values(), *args]))
        # A custom primitive may have side effects, so its calls are never merged.
        if key not in self.calls or step.op is not PRIMITIVES.get(step.op.name):
            self.calls[key] = self.fresh(Kind.CALL, tensors, NumpyCall(step, args), shape, dtype)
        call = self.calls[key]
        if step.op.family is Family.OPAQUE:
            self.probes.append(call)
        if not several:
            return call
        if call not in self.calls:
            parts = enumerate(step.spec)
            self.calls[call] = [self.fresh(Kind.RESULT, [call], at, *s[:2]) for at, s in parts]
        return self.calls[call]

    def split(self, step: Step, *args: Argument) -> Tensor:
        return self.splitter.lower(self, step, list(args))

    def expand(self, step: Step, *args: Argument) -> Tensor | list[Tensor]:
        several = type(step.spec) is list
        dtype = (step.spec[0] if several else step.spec).dtype
        dtype = dtype if dtype.kind == "f" else np.result_type(*_dtypes(args))
        if dtype.kind != "f":
            raise NoLowering
        tensors = [self.tensor(arg, dtype) for arg in args]
        expansion, keywords = EXPANSIONS[step.op], step.kwargs
        if step.op is solve and (shortcut := solving.shortcut(self, *tensors)):
            expansion, tensors, keywords = shortcut
        graph = expanded(expansion, tuple([x.shape for x in tensors]), dtype, **keywords)
        results = self.inline(graph, list(map(TensorArg, tensors)))
        return results if several else results[0]

    def tensor(self, arg: Argument, dtype: np.dtype | None = None) -> Tensor:
        if type(arg) is TensorArg:
            x = arg.tensor
            if dtype is None or dtype == x.dtype:
                return x
            if x.dtype.kind == "f" and dtype.kind in "iu":
                raise NoLowering  # out of range, the result depends on how NumPy was compiled
            return self.cast(x, dtype)
        if type(arg) is float and dtype is not None and dtype.kind == "f":
            return self.fill(arg, (), dtype)
        return self.constant(np.asarray(arg, dtype))

    def require(self, holds: Tensor) -> None:
        holds = self.reduce(np.logical_and, [holds], range(len(holds.shape)))
        if not holds.is_fill(True):  # a kernel's own copy, which is tested as soon as it is made
            self.checks.append(self.make(Kind.MAP, [holds], CAST, (), BOOL))

    def guard(self, step: Step, args: list[Any]) -> None:
        x = self.tensor(args[0])
        test = Spec(x.shape, BOOL)
        if not is_native(x.dtype) or np.isnan(args[1]).any():
            self.require(self.call(step._replace(spec=test), args))
        else:
            self.require(self.map(np.equal, [x, self.tensor(args[1], x.dtype)], BOOL))
        if x.dtype.kind == "f" and not np.all(args[1]):  # Python can tell the two zeros apart
            signs = self.step(step._replace(op=PRIMITIVES["signbit"], spec=test), args[:1])
            self.require(self.map(np.equal, [signs, self.tensor(np.signbit(args[1]))], BOOL))

    # One method for each family

    def elementwise(self, step: Step, *args: Argument) -> Tensor:
        op, dtype = step.op, step.spec.dtype
        if op is copies.cast:
            return self.tensor(args[0], dtype)
        if op is again:
            x = self.tensor(args[0])
            return self.fresh(Kind.MAP, [x], CAST, x.shape, dtype) if x.size else x
        if op is selection.select:
            choices = [self.tensor(arg, dtype) for arg in args[1:]]
            return self.map(WHERE, [self.tensor(args[0]), *choices], dtype)
        if op is transcendental.tanh_slope and can_link(TANH_SLOPE, dtype, len(args)):
            return self.map(TANH_SLOPE, [self.tensor(arg, dtype) for arg in args], dtype)

        if (ufunc := _UFUNCS.get(op)) is None:
            raise NoLowering
        *wanted, result = ufunc.resolve_dtypes((*map(_promotes_as, args), None))
        if result != dtype or len(set(wanted)) > 1 or not is_native(wanted[0]):
            raise NoLowering
        tensors = [self.tensor(arg, loop) for arg, loop in zip(args, wanted)]
        if not has_instruction(ufunc, wanted[0]) or not can_link(ufunc, wanted[0], len(args)):
            raise NoLowering
        if ufunc is np.power:
            power = self._power(tensors[0], tensors[1], step.spec.shape)
            return self.broadcast(power, step.spec.shape)
        return self.map(ufunc, tensors, dtype)

    def _power(self, x: Tensor, y: Tensor, shape: Shape) -> Tensor:
        if y.kind is Kind.FILL and (product := self._whole_power(x, float(y.detail))):
            return product
        power = self.map(np.power, [x, y], x.dtype)
        if y.size > 1 or y.shape == shape:
            return power
        # For one shared exponent of 0.5 NumPy takes the root, which differs at -inf and -0.0.
        is_half = self.map(np.equal, [y, self.fill(0.5, (), y.dtype)], BOOL)
        return self.map(WHERE, [is_half, self.map(np.sqrt, [x], x.dtype), power], x.dtype)

    def _whole_power(self, x: Tensor, exponent: float) -> Tensor | None:
        """Small whole powers by multiplication, which is within a few ulp."""
        if exponent in (0, 1):
            return x if exponent else self.fill(1, x.shape, x.dtype)
        if exponent in (2, 3, 4, 5, 6):
            halves = [self._whole_power(x, n) for n in (exponent // 2, exponent - exponent // 2)]
            return self.map(np.multiply, halves, x.dtype)  # type: ignore[arg-type]
        if exponent in (-1, -2, -3):
            one = self.fill(1, x.shape, x.dtype)
            return self._whole_power(self.map(np.divide, [one, x], x.dtype), -exponent)
        return None

    def reduction(self, step: Step, arg: Argument) -> Tensor:
        if step.op not in _REDUCERS or (step.op is basic.sum_p and step.spec.dtype == BOOL):
            raise NoLowering
        x = self.tensor(arg, step.spec.dtype)
        result = self.reduce(_REDUCERS[step.op], [x], step.kwargs["axis"])
        return self.reshape(result, step.spec.shape)

    def shape(self, step: Step, arg: Argument) -> Tensor:
        x = self.tensor(arg)
        if step.op is reshaping.reshape:
            return self.reshape(x, step.spec.shape)
        # The others are views by strides, which NumPy works out on an array that it never reads.
        blank = as_strided(np.empty(1, bool), x.shape, whole(x.shape).strides)
        part = step.op.forward(blank, **step.kwargs)
        return self.view(x, window(part.shape, part.strides, part.ctypes.data - blank.ctypes.data))

    def along_axis(self, step: Step, *args: Argument) -> Tensor:
        if step.op is not joining.join:
            raise NoLowering
        shape, dtype, _ = step.spec
        axis, corner, pieces = step.kwargs["axis"], [0] * len(shape), []
        for arg in args:
            pieces.append((tuple(corner), self.tensor(arg, dtype)))
            corner[axis] += pieces[-1][1].shape[axis]
        return self.assemble(pieces, shape, dtype)

    def stacked(self, step: Step, *args: Argument) -> Tensor:
        shape, dtype, _ = step.spec
        if step.op not in (matrices.matmul, matrices.matvec, matrices.vecdot) or dtype.kind != "f":
            raise NoLowering
        a, b = (self.tensor(arg, dtype) for arg in args)
        if step.op is matrices.matmul:
            rows, inner, columns = *a.shape[-2:], b.shape[-1]
            rows *= math.prod(a.shape[:-2]) if len(b.shape) == 2 else 1
            least, middle, most = sorted([rows, inner, columns])
            is_large = least >= 64 and least * middle > CACHED_MATRIX
            if is_large and least * middle * most >= BLAS_CROSSOVER:
                raise NoLowering
            a = self.reshape(a, (*a.shape[:-1], 1, inner))
            b = self.transpose(b, [*range(len(b.shape) - 2), -1, -2])
        if step.op is not matrices.vecdot:
            at = -step.op.core[1]
            b = self.reshape(b, (*b.shape[:at], 1, *b.shape[at:]))
        a, b = (self.broadcast(x, (*shape, a.shape[-1])) for x in (a, b))
        selected = select_in_place_of_sum(self, a, b) if a.size else None
        return selected or self.reduce(np.add, [a, b], [len(shape)])


_FAMILIES: dict[Family, Any] = {
    Family.ELEMENTWISE: Lowering.elementwise,
    Family.REDUCTION: Lowering.reduction,
    Family.SHAPE: Lowering.shape,
    Family.ALONG_AXIS: Lowering.along_axis,
    Family.STACKED: Lowering.stacked,
    Family.INDEX: lower_index,
}


def _identity(arg: object) -> object:
    return (type(arg), arg) if type(arg) in (TensorArg, int, bool, str) else id(arg)


def _dtypes(args: Sequence[Argument]) -> list[np.dtype]:
    return [arg.tensor.dtype if type(arg) is TensorArg else np.asarray(arg).dtype for arg in args]


def _promotes_as(arg: Argument) -> type | np.dtype:
    if type(arg) is TensorArg and arg.weak:
        return float
    return type(arg) if type(arg) in (int, float) else _dtypes([arg])[0]
