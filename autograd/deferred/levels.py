"""A wide graph of scalars, as micrograd's users build it, run as a few operations on vectors.

Calls that are alike and equally deep become one call. All the numbers live in one vector, from
which each such call gathers its arguments. That is soon made, where compiling would take long.
"""

from __future__ import annotations

import collections
import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from autograd.deferred.calls import NUMBER, Fixed, Input, Prefix
from autograd.deferred.costs import WIDE
from autograd.transforms.tape import Tape

if TYPE_CHECKING:
    from autograd.deferred.backlog import Backlog


class Levels:
    """The calls up to `last`, which are all `on_scalars`."""

    def __init__(self, last: Prefix) -> None:
        self.last, first = last, last.inputs
        # The vector holds the inputs, and then the results.
        depths = [0] * first
        self.sources: list[list[int]] = [[]] * first
        new, numbers = itertools.count(), itertools.count()
        groups: dict[Any, list[list[int]]] = collections.defaultdict(list)
        for call in last.path():
            outline, row, sources = [], [len(depths)], []
            for part in call.key[2:]:
                if part is NUMBER:
                    row.append(next(numbers))
                elif type(part) is not Fixed:
                    is_known = type(part) in (Prefix, Input)
                    row.append(part.at + first * (type(part) is Prefix) if is_known else next(new))
                    sources.append(row[-1])
                outline.append(part if part is NUMBER or type(part) is Fixed else None)
            depths.append(1 + max(map(depths.__getitem__, sources)))
            self.sources.append(sources)
            groups[depths[-1], *call.key[:2], *outline].append(row)
        self.is_wide = last.at >= WIDE * len(groups)
        in_order = sorted(groups, key=lambda group: group[0])
        self.groups = [(group[1:], np.array(groups[group]).T.copy()) for group in in_order]
        self._reached: dict[int, list[int]] = {}

    def run(self, backlog: Backlog) -> Tape:
        """The tape from the inputs to the whole vector."""
        numbers = np.array(backlog.numbers[: self.last.numbers], float)

        def everything(inputs: Any) -> Any:
            vector = np.concatenate([inputs, np.zeros(self.last.at + 1)])
            for (function, names, *outline), (results, *places) in self.groups:
                remaining = iter(places)
                args = [
                    part.value
                    if type(part) is Fixed
                    else (numbers if part is NUMBER else vector)[next(remaining)]
                    for part in outline
                ]
                split = len(args) - len(names)
                vector[results] = function(*args[:split], **dict(zip(names, args[split:])))
            return vector

        return Tape(everything, [np.array(backlog.inputs[: self.last.inputs])])

    def reached(self, root: Prefix) -> list[int]:
        """The inputs that a result is computed from."""
        if root.at not in self._reached:
            needed = {self.last.inputs + root.at}
            for at in range(self.last.inputs + root.at, self.last.inputs - 1, -1):
                if at in needed:
                    needed.update(self.sources[at])
            self._reached[root.at] = [at for at in range(self.last.inputs) if at in needed]
        return self._reached[root.at]
