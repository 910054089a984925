"""The calls that were put off, and running them after all."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from autograd.core.backward import accumulate
from autograd.core.mode import EAGER, MODE, TRACED, Mode
from autograd.core.node import Node, tick
from autograd.core.value import Value, value_of
from autograd.deferred.calls import Key, Outcome, Prefix, decoded, finder
from autograd.deferred.strictness import Strictness
from autograd.engine.masks import MaskedSweep
from autograd.tracing.graph import ancestors
from autograd.tracing.state.effects import float_errors_raise
from autograd.transforms.tape import RESERVED
from autograd.util.arrays import laid_out_like
from autograd.util.per_thread import PerThread
from autograd.util.scopes import SCOPE

if TYPE_CHECKING:
    from autograd.deferred.account import Account

IS_EAGER = PerThread("inside ag.eager", False)
REPLAYING = threading.RLock()  # another thread may be the first to need a Value's numbers
_is_strict = Strictness().is_strict
_NO_GRAPH = EAGER.with_visible(TRACED)


@contextmanager
def running(last: Prefix, mode: Mode = EAGER, warns: bool = True) -> Iterator[None]:
    """A block in which to run calls that were put off, whatever the thread is doing by now."""
    late: Any = "warn" if warns and not (_is_strict() and float_errors_raise()) else "ignore"
    with MODE.using(mode), IS_EAGER.using(True), RESERVED.using(last.tags_used):
        with np.errstate(all=late, under="ignore"):
            yield


class Backlog:
    """The calls of one step, up to `prefix`, with the numbers that they were given."""

    value: Callable[[Prefix], Value]  # the Value that stands for a result; see `values`

    def __init__(self, prefix: Prefix, account: Account) -> None:
        self.prefix, self.account = prefix, account
        self.mode: Mode | None = None  # the last in which a call could join
        self.inputs: list[Any] = []  # plain data, which nobody changes
        self.nodes: list[Node | None] = []  # behind each input that was a Value
        self.kinds: list[Any] = []
        self.numbers: list[float] = []
        self.places: dict[Node | None, int] = {}  # among the inputs
        self.originals: dict[int, tuple[Any, int]] = {}  # weakly, each plain array and its place
        self.contexts: list[Any] = []  # the time of each call, and its scope
        self.read: dict[Prefix, Any] = {}  # the results that somebody has seen
        self.ahead: Any = None  # gradients found while a result was read, kept for `backward`
        self.swept: tuple[Prefix, Any] | None = None  # a `backward` with inner .grads to fill
        self.plain: list[Any] = []  # of the calls that NumPy has run, with no graph
        self.results: list[Any] = []  # of the calls that the ordinary engine has run
        self.viewed: dict[Prefix, Value] = {}  # what each view among them was taken of
        self.own: set[Node] = set()  # the nodes that it made for them
        self.is_open = True  # no Value has taken its node yet, so more calls may follow
        self.is_served = False
        self._given: list[Any] = []

    def extended(self, key: Key, outcome: Outcome) -> Prefix:
        return Prefix(self.prefix, key, outcome, len(self.inputs), len(self.numbers))

    def append(self, prefix: Prefix) -> None:
        self.prefix = prefix
        self.contexts += tick(), SCOPE.get()

    def drop_last(self) -> None:
        count, self.prefix = self.prefix.at, self.prefix.parent
        del self.contexts[2 * count :], self.results[count:], self._given[self.prefix.inputs :]

    def take_back(self) -> None:
        """Forget the arguments of a call that is not put off after all."""
        count = self.prefix.inputs
        for node in self.nodes[count:]:
            self.places.pop(node, None)
        del self.inputs[count:], self.nodes[count:], self.kinds[count:]
        del self.numbers[self.prefix.numbers :]

    def succeeds(self, run: Callable[[Prefix], object] | None = None) -> bool:
        """Run the last call. If it raises, it is dropped, so as to raise on the user's own line."""
        try:
            (run or self.compute)(self.prefix)
        except Exception:
            self.drop_last()
            return False
        return True

    def compute(self, last: Prefix) -> Any:
        """The numbers of a result, by NumPy."""
        with REPLAYING:
            if last.at >= len(self.plain):
                if last.has_tape or last.at < len(self.results):  # a transform needs its graph
                    result = self.replay(last)
                    return result._data if last.kind else result
                calls = last.path(len(self.plain))
                find = self._finder(calls[0], self.plain, self.inputs)
                with running(last, _NO_GRAPH):
                    for call in calls:
                        self.plain.append(call.on_plain(find))
            return self.plain[last.at]

    def replay(self, last: Prefix) -> Any:
        """Run the calls so far through the ordinary engine, as they would have run at once."""
        with REPLAYING:
            if last.at >= len(self.results):
                with running(last, warns=last.at >= len(self.plain)):
                    self._run(last.path(len(self.results)))
            return self.results[last.at]

    def _finder(self, first: Prefix, results: list[Any], inputs: list[Any]) -> Any:
        done = first.parent
        new = map(inputs.__getitem__, range(done.inputs, len(inputs)))
        numbers = map(self.numbers.__getitem__, range(done.numbers, len(self.numbers)))
        return finder(results, inputs, new, numbers)

    def _run(self, calls: list[Prefix]) -> None:
        given = self._given
        for at in range(len(given), calls[-1].inputs):
            data, node = self.inputs[at], self.nodes[at]
            given.append(data if node is None else value_of(data, node, self.kinds[at][3]))
        find, surrounding = self._finder(calls[0], self.results, given), SCOPE.get()
        try:
            for call in calls:
                (time, scope), start = self.contexts[2 * call.at : 2 * call.at + 2], tick()
                SCOPE.set(scope)
                args, kwargs = decoded(call.key, find)
                self.results.append(result := call.key[0](*args, **kwargs))
                if call.outcome.is_view:
                    is_item = type(args[0]) in (list, tuple)
                    self.viewed[call] = self.viewed[call.key[2]] if is_item else args[0]
                elif call in self.read:  # those that a program gave, and not others by rounding
                    result._data = laid_out_like(self.read[call], result._data)
                self._backdate([result] if call.kind else result, start, time)
        finally:
            SCOPE.set(surrounding)

    def _backdate(self, results: list[Any], start: int, time: int) -> None:
        """Transforms and traces tell their own nodes from older ones by their order."""
        nodes = [y._node for y in results if isinstance(y, Value) and y._node.order > start]
        if len(nodes) != 1 or nodes[0].order != start + 1:
            nodes = ancestors(nodes, lambda node: node.order > start)
        for at, node in enumerate(nodes):
            node.order = time + at / len(nodes) / 2
        self.own.update(nodes)

    def settle(self, last: Prefix) -> Value:
        """The Value that running at once would have given, with its gradient if it has one."""
        with REPLAYING:
            if self.is_open:
                self.is_open, self.mode = False, None
                # Once a program has served the step, all of this is work done twice.
                self.account.settled += (self.prefix.at + 1) * (8 if self.is_served else 1)
            swept, self.swept = self.swept, None
            if swept is not None:
                self._fill_gradients(self.replay(swept[0])._node, swept[1])
            return self.replay(last)

    def _fill_gradients(self, root: Node, cotangent: Any) -> None:
        sweep, found = MaskedSweep(), {}  # type: ignore[var-annotated]
        sweep.send(root, cotangent)
        with MODE.using(EAGER):
            sweep.run(found, lambda node, g: sweep.step(node, g) if node in self.own else None)
        accumulate([(node, g) for node, g in found.items() if node in self.own])
