"""Moving steps out of a loop, so that only the recurrence itself runs one iteration at a time.

for x in xs: s = a * b * s + exp(x); total += log(s)
->  c = a * b;  es = exp(xs);  for e in es: s = c * s + e; keep s;  total += sum(log(kept))
"""

from __future__ import annotations

import enum
import math
from collections import Counter
from typing import Any

import numpy as np

from autograd.compiler.lower.liveness import live_in_loop, must_run
from autograd.control.description import Loop
from autograd.core.mode import EAGER, MODE
from autograd.engine.operation import PRIMITIVES, pick
from autograd.engine.traits import Family
from autograd.ops.products.matrices import matmul
from autograd.tracing.graph import Graph, Slot, Spec, Step
from autograd.tracing.trace import record
from autograd.transforms.batching import Batched, replay_batched, with_batch
from autograd.transforms.subroutine import again
from autograd.util.arrays import made_up

LEAST_LENGTH = 16
LARGEST_ITEM = 128  # a larger step fills the vectors by itself, and is best done while in cache
LARGEST_STACK = 1 << 23  # elements
THIN = 16  # a product with no more terms is bound by adding it to its total
_ADD, _SUBTRACT, _MULTIPLY = (PRIMITIVES[name] for name in ("add", "subtract", "multiply"))
_STAYING = Family.OPAQUE, Family.SUBROUTINE, Family.LOOP, Family.SIZED


class Place(enum.IntEnum):
    FIXED = 0  # once, before the loop
    AHEAD = 1  # for all the iterations at once, before the loop
    INSIDE = 2
    AFTER = 3  # for all the iterations at once, after the loop


class Motion:
    """Where each slot of the body is computed, if these `results` of the loop are wanted."""

    def __init__(self, loop: Loop, results: frozenset[int], is_bold: bool) -> None:
        self.loop, self.body, self.is_bold = loop, loop.body, is_bold
        self.outputs, self.live = live_in_loop(loop, results)
        numbered = enumerate(loop.body.steps, len(loop.body.inputs))
        self.steps = {at: step for at, step in numbered if at in self.live.slots}
        self.runs_all = bool(loop.length) and not loop.stops_early
        is_checkpointed = any(step.op is again for step in self.steps.values())
        self.batches = self.runs_all and (loop.length or 0) >= LEAST_LENGTH and not is_checkpointed
        self.largest = min(LARGEST_ITEM, LARGEST_STACK // (loop.length or 1))
        self.terms: dict[int, list[tuple[Any, Slot]]] = {}  # of each carry that is only a sum
        self.products: set[int] = set()  # the terms that are summed as one product
        if self.batches:
            self._find_sums()
        self.carries = [at for at in self.outputs if at < loop.carries and at not in self.terms]
        self.ys = [at for at in self.outputs if at >= loop.carries]
        self.places: dict[int, Place] = {}
        self._place_early()
        self._place_late()

    def size(self, arg: Any) -> int:
        spec = self.body.spec_of(arg)
        return max(math.prod(part.shape) for part in (spec if type(spec) is list else [spec]))

    def slots_of(self, at: int) -> list[Slot]:
        return [a for a in self.steps[at].args if type(a) is Slot and a in self.live.slots]

    def _find_sums(self) -> None:
        outputs = [self.body.outputs[at] for at in self.outputs]
        uses = Counter(y for y in outputs if type(y) is Slot)
        users = {arg: at for at in self.steps for arg in self.slots_of(at)}
        uses.update(arg for at in self.steps for arg in self.slots_of(at))
        for carry in [at for at in self.outputs if at < self.loop.carries]:
            spec, total, chain, terms = self.body.inputs[carry], Slot(carry), [], []
            while uses[total] == 1 and total in users:
                step = self.body.steps[users[total] - len(self.body.inputs)]
                is_first = type(step.args[0]) is Slot and step.args[0] == total
                if not (step.op is _ADD or (step.op is _SUBTRACT and is_first)):
                    break
                term = step.args[is_first]
                if type(term) is not Slot or not step.spec == spec == self.body.spec_of(term):
                    break
                terms.append((step.op, term))
                chain.append(total := Slot(users[total]))
            last = self.body.outputs[carry]
            is_sum = chain and type(last) is Slot and last == total and uses[total] == 1
            products = {t for _, t in terms if uses[t] == 1 and self._is_thin_product(t)}
            is_small = self.size(total) <= self.largest or len(products) == len(terms)
            if is_sum and is_small and spec.dtype.kind == "f":
                self.terms[carry] = terms
                self.products |= products
                self.steps = {at: step for at, step in self.steps.items() if at not in chain}

    def _is_thin_product(self, at: int) -> bool:
        step = self.steps.get(at)
        if step is None or step.op not in (matmul, _MULTIPLY) or len(step.spec.shape) != 2:
            return False
        a, b = map(self.body.spec_of, step.args)
        fits = (a.shape[1:], b.shape[:1]) == ((1,), (1,)) if step.op is _MULTIPLY else True
        is_thin = len(a.shape) == len(b.shape) == 2 and a.shape[1] <= THIN
        stored = max(map(self.size, step.args)) * (self.loop.length or 0)
        are_slots = all(type(arg) is Slot for arg in step.args) and a.dtype == b.dtype
        return is_thin and fits and are_slots and stored <= LARGEST_STACK

    def _is_movable(self, at: int) -> bool:
        step = self.steps[at]
        if step.op is pick:
            return True
        has_index = step.op.family is Family.INDEX and len(step.args) > 1
        is_risky = step.op.may_fail or has_index
        if must_run(step) or (step.op.family in _STAYING and step.op is not pick):
            return False
        return not is_risky or (self.runs_all and self.is_bold)

    def _place_early(self) -> None:
        loop, places = self.loop, self.places
        for at in range(len(self.body.inputs)):
            is_item = loop.carries <= at < loop.carries + loop.scanned
            places[at] = Place.INSIDE if at < loop.carries else Place(is_item)
        for at, step in self.steps.items():
            place = max(map(places.__getitem__, self.slots_of(at)), default=Place.FIXED)
            is_batched = self.batches and self.size(Slot(at)) <= self.largest
            if step.op is not pick and (
                not self._is_movable(at) or at in self.products or (place and not is_batched)
            ):
                place = Place.INSIDE
            places[at] = place

    def _place_late(self) -> None:
        needed = {y for at in self.carries if type(y := self.body.outputs[at]) is Slot}
        for at in reversed(self.steps):
            if self.places[at] is not Place.INSIDE:
                continue
            stored = [a for a in self.slots_of(at) if self.places[a] is Place.INSIDE]
            is_small = all(self.size(arg) <= self.largest for arg in [Slot(at), *stored])
            is_view = self.steps[at].op.family is Family.SHAPE and all(
                self.size(arg) <= self.size(Slot(at)) for arg in stored
            )
            can_wait = self.batches and self._is_movable(at) and (is_small or is_view)
            if at not in needed and (can_wait or at in self.products):
                self.places[at] = Place.AFTER
            else:
                needed.update(self.slots_of(at))
        for at, step in self.steps.items():  # a result goes with its step
            if step.op is pick:
                self.places[at] = self.places[step.args[0]]

    def placed(self, *places: Place) -> list[int]:
        return [at for at in self.steps if self.places[at] in places]

    def read_by(self, steps: list[int], outputs: list[Any], *places: Place) -> list[Slot]:
        """The slots from these places that some steps and outputs take."""
        read = [*[arg for at in steps for arg in self.slots_of(at)], *outputs]
        found = [x for x in read if type(x) is Slot and self.places[x] in places]
        return [x for x in dict.fromkeys(found) if type(self.body.spec_of(x)) is not list]

    def part(self, given: list[Slot], wanted: list[Any]) -> Graph:
        """As `Graph.part`, in which what a loop takes but does not need is left out."""
        numbers = {slot: Slot(at) for at, slot in enumerate(given)}
        needed = {y for y in wanted if type(y) is Slot}
        for at in reversed(self.steps):
            if at in needed and at not in numbers:
                needed.update(self.slots_of(at))
        steps: list[Step] = []

        def moved(arg: Any) -> Any:
            if type(arg) is not Slot:
                return arg
            return numbers[arg] if arg in numbers else made_up(*self.body.spec_of(arg)[:2])

        for at, step in self.steps.items():
            if at in needed and at not in numbers:
                steps.append(step._replace(args=tuple(map(moved, step.args))))
                numbers[Slot(at)] = Slot(len(given) + len(steps) - 1)
        return Graph(list(map(self.body.spec_of, given)), steps, list(map(moved, wanted)))

    def for_all(self, given: list[Slot], wanted: list[Any]) -> Graph:
        """A part for all the iterations at once. Those of `given` that vary come stacked."""
        part, length = self.part(given, wanted), self.loop.length or 0
        varies = [self.places[slot] is not Place.FIXED for slot in given]

        def stacked(*inputs: Any) -> list[Any]:
            batch = [Batched(x) if flag else x for x, flag in zip(inputs, varies)]
            return [with_batch(y, length) for y in replay_batched(part, batch)]

        specs = [
            Spec((length, *spec.shape), spec.dtype) if flag else spec
            for spec, flag in zip(part.inputs, varies)
        ]
        return traced(stacked, specs)


def traced(function: Any, specs: list[Spec]) -> Graph:
    examples = [1.0 if spec.weak else made_up(spec.shape, spec.dtype) for spec in specs]
    with MODE.using(EAGER), np.errstate(all="ignore"):
        recording = record(function, examples, all_live=False, needs_numbers=False)[0]
    return recording.graph._replace(outputs=recording.result_leaves(recording.graph.outputs))
