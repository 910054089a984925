"""A recorded function: a flat list of steps that holds no data but its constants."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from autograd.engine.operation import Operation, pick
from autograd.engine.traits import Family
from autograd.util.arrays import dtype_of, is_complex, is_inexact, shape_of
from autograd.util.per_thread import PerThread
from autograd.util.scopes import SCOPE, Scope


class Slot(int):
    """The place of a result in a graph: first come the inputs, then the steps."""

    __slots__ = ()


class Spec(NamedTuple):
    """What is fixed about an array. A Python float is `weak`: it takes its neighbour's dtype."""

    shape: tuple[int, ...]
    dtype: np.dtype
    weak: bool = False

    @staticmethod
    def of(data: Any) -> Any:
        if type(data) is tuple:
            return [Spec.of(part) for part in data]
        return Spec(shape_of(data), dtype_of(data), type(data) is float)


class Step(NamedTuple):
    op: Operation
    args: tuple[Any, ...]  # slots and constants
    kwargs: dict[str, Any]
    spec: Any  # a Spec, or a list of them for several results
    scope: Scope | None


REPLAYING: PerThread[Step | None] = PerThread("the step being replayed", None)


class GuardFailed(Exception):
    """These inputs would have taken the function down another path than the recorded one."""


def _equal(x: Any, expected: Any) -> Any:
    if is_complex(x):
        return _equal(np.real(x), np.real(expected)) & _equal(np.imag(x), np.imag(expected))
    same = np.equal(x, expected) & (np.signbit(x) == np.signbit(expected))
    return same | (np.isnan(x) & np.isnan(expected))


# Python acted on the first argument when it had the value of the second.
guard = Operation(_equal, [], "guard", family=Family.ELEMENTWISE)
# A replay tests a guard by this, which to a surrounding trace is a step with a result.
_holds = Operation(_equal, [], "guard holds", family=Family.ELEMENTWISE)


def apply_step(step: Step, args: list[Any]) -> Any:
    result = step.op.apply(*args, **step.kwargs)
    return check_result(result, step.spec) if step.op.family is Family.OPAQUE else result


class Graph(NamedTuple):
    inputs: list[Spec]
    steps: list[Step]
    outputs: list[Any]  # slots and constant arrays

    def replay(
        self,
        inputs: Sequence[Any],
        apply: Callable[[Step, list[Any]], Any] = apply_step,
        guarded: bool = True,
    ) -> list[Any]:
        """Run the steps on new inputs, each through `apply`, dropping results once used."""
        last_use = {arg: at for at, step in enumerate(self.steps) for arg in _slots(step.args)}
        last_use.update(dict.fromkeys(_slots(self.outputs), -1))
        known = list(inputs)
        surrounding, replaying = SCOPE.get(), REPLAYING.get()
        try:
            for at, step in enumerate(self.steps):
                args = [known[arg] if type(arg) is Slot else arg for arg in step.args]
                SCOPE.set(step.scope)
                REPLAYING.set(step)
                if step.op is pick:
                    known.append(args[0][step.kwargs["at"]])
                elif step.op is not guard:
                    known.append(apply(step, args))
                elif guarded and not apply(step._replace(op=_holds), args).all():
                    raise GuardFailed
                else:
                    known.append(None)
                for slot in _slots(step.args):
                    if last_use[slot] == at:
                        known[slot] = None
        finally:
            SCOPE.set(surrounding)
            REPLAYING.set(replaying)
        return [known[out] if type(out) is Slot else out for out in self.outputs]

    @staticmethod
    def of_step(step: Step, inputs: list[Spec]) -> "Graph":
        """One step with several results, whose arguments are the inputs."""
        call, count = Slot(len(inputs)), len(step.spec)
        picks = [
            Step(pick, (call,), {"at": k, "of": count}, step.spec[k], None) for k in range(count)
        ]
        return Graph(inputs, [step, *picks], [Slot(call + 1 + k) for k in range(count)])

    def spec_of(self, arg: Any) -> Any:
        if type(arg) is not Slot:
            return Spec.of(arg)
        count = len(self.inputs)
        return self.inputs[arg] if arg < count else self.steps[arg - count].spec

    def part(self, given: Sequence[int], wanted: Sequence[Any]) -> "Graph":
        """The graph from some of the slots to others."""
        needed, places = set(_slots(wanted)), {at: Slot(n) for n, at in enumerate(given)}
        numbered = list(enumerate(self.steps, len(self.inputs)))
        for at, step in reversed(numbered):
            if at in needed and at not in places:
                needed.update(_slots(step.args))

        def moved(args: Sequence[Any]) -> list[Any]:
            return [places[arg] if type(arg) is Slot else arg for arg in args]

        steps: list[Step] = []
        for at, step in numbered:
            if at in needed and at not in places:
                places[at] = Slot(len(given) + len(steps))
                steps.append(step._replace(args=tuple(moved(step.args))))
        return Graph([self.spec_of(Slot(at)) for at in given], steps, moved(wanted))

    def sources(self, differentiable: bool = True) -> list[int]:
        """For each output, one bit for each input that it is a (differentiable) function of."""
        bits = [1 << position for position in range(len(self.inputs))]
        for step in self.steps:
            found = 0
            has_slope = type(step.spec) is list or is_inexact(step.spec)
            if (step.op.differentiable and has_slope) or not differentiable:
                for slot in _slots(step.args):
                    found |= bits[slot]
            bits.append(found)
        return [bits[out] if type(out) is Slot else 0 for out in self.outputs]


def _slots(args: Sequence[Any]) -> list[Slot]:
    return [arg for arg in args if type(arg) is Slot]


def check_result(result: Any, spec: Any) -> Any:
    """A result whose shape can depend on the data, such as `np.nonzero`'s, must be as recorded."""
    if type(spec) is list:
        if type(result) is not tuple or len(result) != len(spec):
            raise GuardFailed
        for part, part_spec in zip(result, spec):
            check_result(part, part_spec)
    elif type(result) is tuple or shape_of(result) != spec.shape or dtype_of(result) != spec.dtype:
        raise GuardFailed
    return result


def ancestors(
    roots: Iterable[Any], follow: Callable[[Any], object] = bool, links: str = "parents"
) -> list[Any]:
    """The roots and every node behind them that `follow` accepts, oldest first."""
    found = set(roots)
    stack = list(found)
    while stack:
        for parent in getattr(stack.pop(), links):
            if parent is not None and parent not in found and follow(parent):
                found.add(parent)
                stack.append(parent)
    return sorted(found, key=lambda node: node.order)
