"""The rule of a loop: another, which runs the other way and repeats each step from its carry."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from autograd.control import primitive
from autograd.control.description import Loop
from autograd.control.primitive import apply, repeat, repeated, with_history
from autograd.control.sized import pull_back_sized
from autograd.tracing.graph import Spec
from autograd.transforms.subroutine import pulled_back
from autograd.util.precision import is_narrow, wide

Parts = list[Any]  # cotangents, where None is zero, or masks, where None keeps everything
MOST_NARROW_TERMS = 1024  # a longer running sum in float32 loses digits, and is kept in float64


def pull_back(
    loop: Loop, g: Parts, masks: Parts, wanted: list[bool], out: Parts, args: Parts
) -> tuple[Parts, Parts]:
    if loop.length is None:
        return _through_while(loop, g, masks, wanted, out[1] - args[2], args)
    if not loop.has_history:
        out = repeated(*args, loop=with_history(loop))
    parts, kept = Reversal(loop, g, masks, wanted[1:]).run(args, out[len(out) - loop.carries :])
    return [None, *parts], [None, *kept]


def _through_while(
    loop: Loop, g: Parts, masks: Parts, wanted: list[bool], count: Any, args: Parts
) -> tuple[Parts, Parts]:
    """Now that the count is known, it is a loop with a length."""

    def bounded(capacity: int, count: Any, *inputs: Any) -> list[Any]:
        return apply(dataclasses.replace(loop, length=capacity, stops_early=True), [count, *inputs])

    return pull_back_sized(bounded, g, masks, wanted, [count, *args[1:]])


class _MoreMasks(Exception):
    """The body discards parts of a cotangent that was taken to have no mask."""


class Reversal:
    def __init__(self, loop: Loop, g: Parts, masks: Parts, wanted: list[bool]) -> None:
        self.loop, self.g, self.masks = loop, list(g), list(masks)
        sources, count = loop.body.sources(), loop.carries
        # An input has a cotangent if it depends on a wanted one, and something given depends on it.
        varied, varies = loop.spreading([at for at, w in enumerate(wanted) if w], sources)
        given = [at for at, part in enumerate(g) if part is not None]
        self.ys = [at for at in given if at >= count and varies[at]]
        bits, before = sum(1 << at for at in given if at < count), None
        while bits != before:
            before = bits
            for at in [*self.ys, *[at for at in range(count) if before >> at & 1]]:
                bits |= sources[at]
        active = [at for at in sorted(varied) if bits >> at & 1]
        self.carried = [at for at in active if at < count]
        self.items = [at for at in active if count <= at < count + loop.scanned]
        self.shared = [at for at in active if at >= count + loop.scanned]
        is_long = (loop.length or 0) > MOST_NARROW_TERMS
        narrow = {at for at in self.shared if is_narrow(loop.body.inputs[at].dtype)}
        self.widened = narrow if is_long else set()
        self.masked = {at for at in self.carried if g[at] is None or masks[at] is not None}
        # What a skipped iteration would have used is discarded too.
        self.masked |= {*self.items, *self.shared} if loop.stops_early else set()

    def run(self, args: Parts, history: Parts) -> tuple[Parts, Parts]:
        parts: Parts = [None] * len(self.loop.body.inputs)
        masks: Parts = [None] * len(parts)
        while self.carried or self.items or self.shared:
            try:
                carry, ys = self._repeat(args, history)
            except _MoreMasks:
                continue
            for places, found in (self.carried + self.shared, carry), (self.items, ys):
                self._scatter(places, found, parts, masks)
            break
        return parts, masks

    def _scatter(self, places: list[int], found: Parts, parts: Parts, masks: Parts) -> None:
        """`found` has the cotangent of each place, and then the masks of those that have one."""
        for at, part in zip(places, found):
            parts[at] = part
        for at, mask in zip([at for at in places if at in self.masked], found[len(places) :]):
            masks[at] = mask

    def _repeat(self, args: Parts, history: Parts) -> tuple[Parts, Parts]:
        loop, specs = self.loop, self.loop.body.inputs
        _, xs, constants = loop.split(args[1:])
        totals = self.carried + self.shared
        first = {at: self.g[at] for at in self.carried if self.g[at] is not None}
        start = [first[at] if at in first else _filled(specs[at], 0) for at in totals]
        start = [
            x.astype(wide(x.dtype)) if at in self.widened else x for at, x in zip(totals, start)
        ]
        for at in [at for at in totals if at in self.masked]:
            mask = self.masks[at] if at in first else None
            start.append(_filled(specs[at], at in first) if mask is None else mask)
        y_masks = [at for at in self.ys if self.masks[at] is not None]
        given = [*[self.g[at] for at in self.ys], *[self.masks[at] for at in y_masks]]

        forward = functools.partial(loop.body.replay, guarded=False)

        def step(carry: Parts, items: Parts) -> tuple[Parts, Parts]:
            stored = len(history) + len(xs)
            inputs = items[:stored] + items[stored + len(given) :]
            rest = items[stored : stored + len(given)]
            old: Parts = [None] * max(len(specs), len(self.g))
            old_masks = list(old)
            self._scatter(totals, carry, old, old_masks)
            g, masks = (
                [*side[: loop.carries], *[None] * (len(self.g) - loop.carries)]
                for side in (old, old_masks)
            )
            for side, places, found in (g, self.ys, rest), (masks, y_masks, rest[len(self.ys) :]):
                for at, part in zip(places, found):
                    side[at] = part
            wanted = [at in totals or at in self.items for at in range(len(specs))]
            new, kept = pulled_back(forward, wanted, g, masks, inputs)
            return self._next(new, kept, old, old_masks)

        trips = args[0] if loop.stops_early else None
        scanned = [*history, *xs, *given]
        last, ys = repeat(step, start, scanned, loop.length, not loop.reverse, trips, constants)
        for k, at in enumerate(totals):
            last[k] = last[k].astype(specs[at].dtype) if at in self.widened else last[k]
        return last, ys

    def _next(self, new: Parts, kept: Parts, old: Parts, old_masks: Parts) -> tuple[Parts, Parts]:
        specs, totals = self.loop.body.inputs, self.carried + self.shared
        discards = {at for at in totals + self.items if new[at] is None or kept[at] is not None}
        if not discards <= self.masked:
            self.masked |= discards
            raise _MoreMasks

        def part(at: int) -> Any:
            if at in self.shared:
                return old[at] if new[at] is None else old[at] + new[at]
            return _filled(specs[at], 0) if new[at] is None else new[at]

        def mask(at: int) -> Any:
            own = _filled(specs[at], new[at] is not None) if kept[at] is None else kept[at]
            # Masks are sums too, which must not grow without bound.
            return old_masks[at] + own if at in self.shared else (own != 0).astype(specs[at].dtype)

        def both(places: Sequence[int]) -> Parts:
            return [*map(part, places), *[mask(at) for at in places if at in self.masked]]

        return both(totals), both(self.items)


def _filled(spec: Spec, number: float) -> Any:
    return np.full(spec.shape, number, spec.dtype)[()]


primitive.pull_back = pull_back
