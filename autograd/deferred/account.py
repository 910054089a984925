"""When to put calls off, and when to compile them.

Now and then a backward pass is measured. Once those of one shape have cost as much as compiling
would, the thread starts to record. It goes on for as long as programs serve most of its calls.
"""

from __future__ import annotations

import collections
import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from autograd.core.node import Node
from autograd.deferred import costs
from autograd.deferred.calls import Prefix
from autograd.tracing.graph import Graph, ancestors
from autograd.util.arrays import shape_of

if TYPE_CHECKING:
    from autograd.deferred.programs import Use

SAMPLE = 7  # one pass in so many is measured; a prime, so as not to miss one that alternates
PATIENCE = 12  # passes that are recorded without a program's serving one
MAX_CALLS = 200_000  # in one backlog
MAX_PREFIXES, MAX_PROGRAMS, MAX_SHAPES = 400_000, 64, 256  # kept by one thread


class Account:
    """One thread's record of what has run, and of what that has paid for."""

    def __init__(self) -> None:
        self.passes = self.prefixes = self.programs = 0
        self.root = Prefix.empty()
        self.spent: dict[object, float] = {}  # by the shape of a graph
        self.patience = 0  # while it lasts, calls are recorded
        self.shape: object = None  # the one that set that off
        self.credit = 0.0  # its work, which the first program is paid from
        self.limit = 0.0  # of the work in one backlog
        self.good_passes = 0  # passes that were worth recording, since recording began
        self.settled = 0  # calls since the last pass that the ordinary engine ran

    def ran_at_once(self, roots: Iterable[Node], floor: float) -> None:
        """Told of each backward pass that the ordinary engine runs."""
        self.passes += 1
        if self.patience:
            self.end_pass(was_worth_it=False)
        elif self.passes % SAMPLE == 0:
            self._measure([n for n in ancestors(roots, lambda n: n.order > floor) if n.op])

    def _measure(self, nodes: list[Node]) -> None:
        kinds = collections.Counter([(node.op, shape_of(node.out)) for node in nodes])
        shape, count = hash(frozenset(kinds.items())), len(nodes)
        if len(self.spent) > MAX_SHAPES:
            self.spent = {key: work for key, work in self.spent.items() if abs(work) == math.inf}
        elements = sum(math.prod(sizes) * times for (_, sizes), times in kinds.items())
        work, cost = costs.running_cost(count, elements), costs.compiling_cost(count, len(kinds))
        if elements == count >= costs.MANY_SCALARS and count >= costs.WIDE * _depth(nodes):
            cost = costs.levelling_cost(count)
        spent = self.spent[shape] = self.spent.get(shape, 0) + SAMPLE * (work + costs.FIXED_COST)
        if spent >= cost and count <= MAX_CALLS:
            self.shape, self.credit = shape, spent if spent < math.inf else 0.0
            self.spent[shape] = -16 * self.credit  # unless a program comes of this, wait long
            self.limit = max(self.limit, 3 * work + 500)
            self.good_passes = 0
            self.set_patience(PATIENCE)

    def pays(self, use: Use, calls: int) -> bool:
        """Whether to compile now. If so, the credit is used up."""
        if use.sightings < 3 or (use.is_pass and not self._is_worth_it(calls)):
            return False
        # Half the credit is enough, since a call and its nodes are counted differently.
        if use.spent + 2 * self.credit * use.is_pass < use.cost:
            return False
        self.credit = 0.0 if use.is_pass else self.credit
        return True

    def _is_worth_it(self, calls: int) -> bool:
        """Recording adds about a quarter to the calls that the ordinary engine runs after all."""
        return self.settled <= 2 * calls

    def compile(self, graph: Graph) -> Callable[..., Any]:
        from autograd.compiler.program import Program

        self.programs += 1
        return Program(graph, is_paid=True)

    def served(self, calls: int) -> None:
        """Told of each backward pass that a program runs."""
        self.passes += 1
        self.end_pass(self.settled <= 2 * calls)

    def end_pass(self, was_worth_it: bool) -> None:
        self.good_passes += was_worth_it
        if self.good_passes == 3:
            self.spent[self.shape] = math.inf  # so that it is taken up again at once after a gap
        if not was_worth_it or self.patience != PATIENCE:
            change = 2 if was_worth_it else -1
            self.set_patience(max(0, min(self.patience + change, PATIENCE)))
        self.settled = 0
        if self.prefixes > MAX_PREFIXES or self.programs > MAX_PROGRAMS:
            self.root, self.prefixes, self.programs, self.spent = Prefix.empty(), 0, 0, {}

    def set_patience(self, patience: int) -> None:
        self.patience = patience


def _depth(nodes: list[Node]) -> int:
    depths: dict[Node | None, int] = collections.defaultdict(int)
    for node in nodes:
        depths[node] = 1 + max(map(depths.__getitem__, node.parents))
    return max(depths.values())
