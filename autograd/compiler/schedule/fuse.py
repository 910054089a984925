"""Fusion: which tensors go through memory, and which are computed where they are used.

    t = x @ w;  u = t + b;  h = tanh(u)   ->   for i, j:  h[i, j] = tanh(Σ x[i, k] w[k, j] + b[j])

Tensors are placed from the last to the first, so that all the uses of each are known by then.
"""

import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from autograd.compiler.codegen.operations import cost
from autograd.compiler.ir.kernels import (
    NUMBER,
    REDUCE,
    Access,
    Buffer,
    Kernel,
    LoopKernel,
    Op,
    Store,
)
from autograd.compiler.ir.strides import Window, compose, coordinates, whole, window
from autograd.compiler.ir.tensors import BOOL, Kind, Lowered, Tensor, is_native
from autograd.compiler.schedule.blocking import LARGEST_PART
from autograd.tracing.graph import ancestors
from autograd.util.precision import RUN, loses_digits

BUDGET = 96  # the cost of one kernel's operations; it bounds compile time, and loops then repeat
MAX_COPIES = 6  # of one operation, where it is computed again rather than stored
_GIVEN = (Kind.INPUT, Kind.CONSTANT, Kind.CALL, Kind.RESULT)

Use = tuple[Kernel, Window]


class Target(NamedTuple):
    """Somewhere that a tensor must be written, by a kernel placed no later than `deadline`."""

    buffer: Buffer
    window: Window
    deadline: float
    lasting: bool = True  # it is not overwritten afterwards, so others may read it there


class Fused(NamedTuple):
    steps: list[Kernel | Tensor]  # kernels and calls, in order
    buffers: dict[Tensor, Buffer]  # of all that a call or a check reads, and of what is given
    outputs: list[Buffer]

    def read_by(self, call: Tensor) -> list[Buffer]:
        return [self.buffers[arg.base] for arg in call.args]


def fuse(lowered: Lowered, is_body: bool = False) -> Fused:
    roots = [*lowered.inputs, *lowered.outputs, *lowered.checks, *lowered.probes]
    tensors = ancestors(roots, links="args")  # the rest is dead code
    fusion = Fusion(tensors, is_body)
    outputs = [fusion.output(tensor) for tensor in lowered.outputs]
    for check in lowered.checks:
        fusion.need_array(check, check.order)
    for tensor in reversed(tensors):
        fusion.place(tensor)
    for kernel in fusion.kernels:
        fusion.build(kernel)
    calls = [(tensor.order, 0, tensor) for tensor in tensors if tensor.kind is Kind.CALL]
    kernels = [(kernel.position, 1, kernel) for kernel in reversed(fusion.kernels)]
    steps = [step for *_, step in sorted([*calls, *kernels], key=lambda entry: entry[:2])]
    return Fused(steps, fusion.buffers, outputs)


class Fusion:
    def __init__(self, tensors: list[Tensor], is_body: bool) -> None:
        self.kernels: list[Kernel] = []  # the last to run comes first
        self.buffers = {
            t: Buffer(t.shape, t.dtype, t, c_order=True) for t in tensors if t.kind in _GIVEN
        }
        self.results: dict[Tensor, dict[int, Buffer]] = defaultdict(dict)  # of each loop
        for tensor in tensors:
            if tensor.kind is Kind.RESULT and tensor.args[0].kind is Kind.LOOP:
                self.results[tensor.args[0]][tensor.detail] = self.buffers[tensor]
                self.buffers[tensor].source = None  # a kernel makes it
        # A loop can leave its result in an array that the program gives back.
        made = [t for t in tensors if t.kind is Kind.RESULT and t.args[0].kind is Kind.LOOP]
        self.unclaimed = set() if is_body else set(made)
        self.loops: dict[Kernel, Tensor] = {}
        self.uses: dict[Tensor, dict[Use, None]] = defaultdict(dict)
        self.targets: dict[Tensor, list[Target]] = defaultdict(list)
        self.arrays: dict[Tensor, float] = {}  # wanted whole and in C order, by this deadline
        self.inlined: set[tuple[Tensor, Kernel, Window]] = set()
        self.writes: dict[Kernel, list[tuple[Tensor, Window, Buffer, Window]]] = defaultdict(list)
        self.scatters: dict[Kernel, Tensor] = {}
        self.spent: dict[Kernel, int] = defaultdict(int)
        self.overwritten = {t.args[0]: t.order for t in tensors if t.kind is Kind.SCATTER}
        self.recomputable = _recomputable(tensors)

    def output(self, tensor: Tensor) -> Buffer:
        is_new_array = tensor.kind in (Kind.CALL, Kind.RESULT) and self.buffers[tensor].source
        if tensor in self.unclaimed:
            self.unclaimed.remove(tensor)
            return self.buffers[tensor]
        if is_new_array or not is_native(tensor.dtype):
            return self.buffers[tensor]
        buffer = Buffer(tensor.shape, tensor.dtype, c_order=True)
        self.targets[tensor].append(Target(buffer, whole(tensor.shape), math.inf))
        return buffer

    def need_array(self, tensor: Tensor, deadline: float) -> None:
        self.arrays[tensor] = min(deadline, self.arrays.get(tensor, math.inf))

    # Placing

    def place(self, tensor: Tensor) -> None:
        uses, targets = list(self.uses.pop(tensor, ())), self.targets.pop(tensor, [])
        if tensor.kind is Kind.CALL:
            for arg in tensor.args:  # a view needs only its source in memory
                self.need_array(arg.base, tensor.order - 0.5)
        if tensor.kind in _GIVEN:
            self.copy(tensor, targets)
        elif tensor.kind is Kind.LOOP:
            self.kernels.append(kernel := LoopKernel((), tensor.order, serial=True))
            self.loops[kernel], self.spent[kernel] = tensor, BUDGET
            for arg in tensor.args:
                self.need_array(arg, tensor.order - 0.5)
        elif tensor.kind is Kind.ASSEMBLE:
            self.assemble(tensor, uses, targets)
        elif tensor.kind is Kind.SCATTER:
            self.scatter(tensor, uses, targets)
        elif tensor.kind in (Kind.VIEW, Kind.FILL):
            self.view(tensor, uses, targets)
        elif tensor in self.arrays or targets or not self.is_best_inlined(tensor, uses):
            self.compute(tensor, uses, targets)
        else:
            for use in uses:
                self.inline(tensor, *use)

    def view(self, tensor: Tensor, uses: list[Use], targets: list[Target]) -> None:
        """Views cost nothing, unless their index would take division."""
        hard = [use for use in uses if tensor.args and not compose(use[1], tensor.detail)]
        for use in uses:
            if use not in hard:
                self.inline(tensor, *use)
        targets = self.with_home(tensor, hard, targets, c_order=True)
        left = []
        for target in targets:
            if tensor.args and (moved := _through_view(tensor, target.window)):
                self.targets[tensor.args[0]].append(target._replace(window=moved))
            else:
                left.append(target)
        if left and tensor.size:
            self.compute_in(tensor, self.kernel_for(tensor, left), left)

    def compute(self, tensor: Tensor, uses: list[Use], targets: list[Target]) -> None:
        """Write a tensor to memory: on the way through its first reader, if that sees it all."""
        deadline = min([self.arrays.get(tensor, math.inf), *[t.deadline for t in targets]])
        first = min((kernel for kernel, _ in uses), key=lambda k: k.position, default=None)
        there = [use for use in uses if use[0] is first]
        sees_all = len(there) == 1 and there[0][1].covers(tensor.size)
        if sees_all and there[0][0].position <= deadline and self.fits(tensor, *there[0]):
            targets = self.with_home(tensor, [use for use in uses if use[0] is not first], targets)
            self.compute_in(tensor, there[0][0], targets, there[0][1])
        else:
            targets = self.with_home(tensor, uses, targets)
            self.compute_in(tensor, self.kernel_for(tensor, targets), targets)

    def assemble(self, tensor: Tensor, uses: list[Use], targets: list[Target]) -> None:
        """Each piece is written straight into its place."""
        is_in_crumbs = 4 * max(piece.size for piece in tensor.args) < tensor.size
        for target in self.with_home(tensor, uses, targets, c_order=is_in_crumbs):
            for corner, piece in zip(tensor.detail, tensor.args):
                part = target.window.box(corner, piece.shape)
                self.targets[piece].append(target._replace(window=part))

    def scatter(self, tensor: Tensor, uses: list[Use], targets: list[Target]) -> None:
        is_read = bool(uses) or tensor in self.arrays
        homes = [t for t in targets if _is_home(t, tensor) and (t.lasting or not is_read)]
        home = homes[0].buffer if homes else Buffer(tensor.shape, tensor.dtype, c_order=True)
        self.buffers[tensor] = home
        self.copy(tensor, [target for target in targets if target.buffer is not home])
        base, shifts, new = tensor.args
        kernel = Kernel(new.shape, tensor.order, serial=True)
        self.kernels.append(kernel)
        self.scatters[kernel] = tensor
        self.spent[kernel] = BUDGET  # a scalar loop is no place for other work
        for arg in (shifts, new):
            self.uses[arg][kernel, whole(new.shape)] = None
        self.targets[base].append(Target(home, whole(base.shape), tensor.order - 0.5, False))

    def copy(self, tensor: Tensor, targets: list[Target]) -> None:
        if targets and tensor.size:
            kernel = self.new_kernel(tensor)
            self.spent[kernel] = BUDGET
            for target in targets:
                self.writes[kernel].append((tensor, whole(tensor.shape), *target[:2]))

    def with_home(
        self, tensor: Tensor, readers: list[Use], targets: list[Target], c_order: bool = False
    ) -> list[Target]:
        """The targets, with one among them where the tensor's readers will find it."""
        if not readers and tensor not in self.arrays:
            return targets
        deadline = min([self.arrays.get(tensor, math.inf), *[k.position - 0.5 for k, _ in readers]])
        homes = [target for target in targets if target.lasting and _is_home(target, tensor)]
        if homes:
            self.buffers[tensor] = homes[0].buffer
            return [t._replace(deadline=min(t.deadline, deadline)) for t in targets]
        buffer = Buffer(tensor.shape, tensor.dtype, c_order=c_order or tensor in self.arrays)
        self.buffers[tensor] = buffer
        return [*targets, Target(buffer, whole(tensor.shape), deadline)]

    def new_kernel(self, tensor: Tensor) -> Kernel:
        self.kernels.append(Kernel(tensor.shape, tensor.order))
        return self.kernels[-1]

    def kernel_for(self, tensor: Tensor, targets: list[Target]) -> Kernel:
        """The next kernel to run, if it has the same loops and room for this, or else a new one."""
        if self.kernels and tensor.kind is not Kind.REDUCE:
            kernel = self.kernels[-1]
            is_alike = kernel.shape == tensor.shape and not kernel.summed
            in_time = all(kernel.position <= target.deadline for target in targets)
            if is_alike and in_time and self.fits(tensor, kernel, whole(tensor.shape)):
                return kernel
        return self.new_kernel(tensor)

    def compute_in(
        self, tensor: Tensor, kernel: Kernel, targets: list[Target], at: Window | None = None
    ) -> None:
        at = at or whole(tensor.shape)
        self.inline(tensor, kernel, at)
        for target in targets:
            self.writes[kernel].append((tensor, at, target.buffer, compose(at, target.window)))  # type: ignore[arg-type]

    def fits(self, tensor: Tensor, kernel: Kernel, at: Window) -> bool:
        if self.spent[kernel] >= BUDGET or coordinates(at, tensor.shape) is None:
            return False
        if tensor.kind is Kind.GATHER:  # after a write to its source, that would need a copy
            return not tensor.order < self.overwritten.get(tensor.args[0], -1) <= kernel.position
        if tensor.kind is not Kind.REDUCE:
            return True
        # A product repeats what follows it for each register of its tile.
        has_room = not kernel.summed and self.spent[kernel] <= BUDGET // 2
        # A few long sums gain nothing from company, and alone they can be split into blocks.
        is_long = tensor.size <= LARGEST_PART and tensor.args[0].size >= 128 * tensor.size
        return has_room and not is_long and at.covers(tensor.size)

    def is_best_inlined(self, tensor: Tensor, uses: list[Use]) -> bool:
        all_fit = all(not at.repeats and self.fits(tensor, kernel, at) for kernel, at in uses)
        if len(uses) > MAX_COPIES or not all_fit:
            return False
        evaluations = sum(at.size for _, at in uses)
        return evaluations <= tensor.size * (3 if tensor in self.recomputable else 1)

    def inline(self, tensor: Tensor, kernel: Kernel, at: Window) -> None:
        if (tensor, kernel, at) in self.inlined:
            return
        self.inlined.add((tensor, kernel, at))
        if tensor.kind is Kind.REDUCE:
            kernel.summed = tuple([tensor.args[0].shape[axis] for axis in tensor.detail.axes])
        elif tensor.kind is Kind.GATHER:
            self.need_array(tensor.args[0], tensor.order - 0.5)
            self.spent[kernel] += 1
        elif tensor.kind is Kind.MAP:
            self.spent[kernel] += cost(tensor.detail)
        for arg, arg_at in _reads(tensor, at):
            self.uses[arg][kernel, arg_at] = None

    # Building

    def build_loop(self, kernel: LoopKernel, tensor: Tensor) -> None:
        how = kernel.how = tensor.detail
        fused, start = fuse(how.body, is_body=True), whole(())
        kernel.kernels, kernel.outputs = fused.steps, fused.outputs  # type: ignore[assignment]
        kernel.inputs = [fused.buffers[x] for x in how.body.inputs]
        kernel.checks = [fused.buffers[x] for x in how.body.checks]
        kernel.given = [Access(self.buffers[arg], start) for arg in tensor.args]
        inside = dict.fromkeys(load.buffer for step in kernel.kernels for load in step.loads())
        constants = [Access(b, start) for b in inside if b.constant is not None]
        op = Op("loop", BOOL, tuple(map(Op.load, [*kernel.given, *constants])), how)
        stacked = [((how.length, *y.shape), y.dtype) for y in how.body.outputs[how.carries :]]
        kinds = [*[(x.shape, x.dtype) for x in how.body.inputs[: how.carries]], *stacked]
        for at, kind in enumerate([*kinds, ((), BOOL), ((1,), BOOL)]):
            buffer = self.results[tensor].get(at) or Buffer(*kind, c_order=True)
            kernel.stores.append(Store(Access(buffer, start), op))

    def build(self, kernel: Kernel) -> None:
        if isinstance(kernel, LoopKernel):
            return self.build_loop(kernel, self.loops[kernel])
        made: dict[tuple[Tensor, Window], Op] = {}

        def op_for(tensor: Tensor, at: Window) -> Op:
            if (tensor, at) not in made:
                made[tensor, at] = make(tensor, at)
            return made[tensor, at]

        def make(tensor: Tensor, at: Window) -> Op:
            if tensor.kind is Kind.FILL:
                return Op(NUMBER, tensor.dtype, (), tensor.detail)
            if (tensor, kernel, at) not in self.inlined:
                return Op.load(Access(self.buffers[tensor], at))
            args = tuple([op_for(*read) for read in _reads(tensor, at)])
            loops = frozenset().union(*[arg.loops for arg in args])
            if tensor.kind is Kind.VIEW:
                return args[0]
            if tensor.kind is Kind.GATHER:
                part: Any = compose(at, tensor.detail)
                return Op.load(Access(self.buffers[tensor.args[0]], part, args[0]))
            if tensor.kind is Kind.REDUCE:
                outer = frozenset(range(len(kernel.shape)))
                ufunc, terms = tensor.detail.ufunc, math.prod(kernel.summed)
                kernel.reduction = Op(REDUCE, tensor.dtype, args, ufunc, outer)
                if ufunc is np.add and loses_digits(tensor.dtype, terms):
                    kernel.run = RUN
                return kernel.reduction
            return Op(tensor.detail, tensor.dtype, args, None, loops)

        for tensor, at, buffer, part in self.writes.pop(kernel, ()):
            kernel.stores.append(Store(Access(buffer, part), op_for(tensor, at)))
        if scatter := self.scatters.get(kernel):
            shifts, new = (op_for(arg, whole(kernel.shape)) for arg in scatter.args[1:])
            adds, part = scatter.detail
            kernel.stores.append(Store(Access(self.buffers[scatter], part, shifts), new, adds))


def _reads(tensor: Tensor, at: Window) -> list[tuple[Tensor, Any]]:
    """The arguments that are read, and where, to compute a tensor at a window."""
    if tensor.kind is Kind.VIEW:
        return [(tensor.args[0], compose(at, tensor.detail))]
    if tensor.kind is Kind.REDUCE:
        terms, axes = whole(tensor.args[0].shape), tensor.detail.axes
        kept: Any = compose(at, terms.pick([k for k in range(len(terms.shape)) if k not in axes]))
        summed = terms.pick(axes)
        at = window(kept.shape + summed.shape, kept.strides + summed.strides, kept.offset)
    return [(arg, at) for arg in tensor.args[tensor.kind is Kind.GATHER :]]


def _is_home(target: Target, tensor: Tensor) -> bool:
    return target.window == whole(tensor.shape) and target.buffer.shape == tensor.shape


def _through_view(view: Tensor, target: Window) -> Window | None:
    """Where the source of a reshape or transpose must be written, to leave the view at `target`."""
    source = view.args[0]
    if source.kind in _GIVEN or not view.detail.covers(source.size):
        return None
    return compose(whole(source.shape), target.pick(view.detail.memory_order()))


def _recomputable(tensors: list[Tensor]) -> set[Tensor]:
    """The maps that are a few cheap steps from one large array, and so not worth storing."""
    chains: dict[Tensor, tuple[int, frozenset[Tensor]]] = {}
    for tensor in tensors:
        is_cheap = tensor.kind is Kind.MAP and cost(tensor.detail) == 1
        if tensor.size >= 64 and (is_cheap or tensor.kind is Kind.VIEW):
            arrays = [arg for arg in dict.fromkeys(tensor.args) if arg.kind is not Kind.FILL]
            large = [arg for arg in arrays if 2 * arg.size >= tensor.size]
            parts = [chains.get(arg, (0, frozenset([arg]))) for arg in large]
            steps = is_cheap + sum(steps for steps, _ in parts)
            sources = frozenset().union(*[sources for _, sources in parts])
            if steps <= 8 and len(sources) <= 1:
                chains[tensor] = steps, sources
    return set(chains)
