"""A trace that also notes where each step came from: which line, or which rule.

Only `gradcheck` and `find_nan` run one, so no other run pays for it.
"""

import bisect
import inspect
import linecache
import traceback
from typing import Any, NamedTuple

from autograd.core import backward
from autograd.core.hooks import BACKWARD
from autograd.core.node import Node, tick
from autograd.core.value import Value, constant
from autograd.engine.operation import operation_of
from autograd.tracing.graph import REPLAYING, Step
from autograd.tracing.trace import Trace
from autograd.util.arrays import is_inexact

_LIBRARIES = {"autograd", "nn", "numpy", "scipy", "optree", "contextlib", "functools"}


class Line(NamedTuple):
    """A place in the user's code."""

    filename: str
    number: int

    @property
    def text(self) -> str:
        return linecache.getline(self.filename, self.number).strip()

    def __str__(self) -> str:
        if "ipykernel_" in self.filename:  # a temporary name that tells the user nothing
            return f"notebook cell, line {self.number}"
        return f"{self.filename}:{self.number}"


class Rule(NamedTuple):
    """One run of an operation's rules."""

    name: str
    scope: str
    inputs: list[Any]
    cotangent: Any


class Origin(NamedTuple):
    line: Line | None = None  # for a step of a rule, the line of the operation
    rule: Rule | None = None  # None in the forward pass


class Log:
    """What an OriginTrace and those nested in it have seen."""

    def __init__(self) -> None:
        self.times: list[int] = [-1]
        self.origins = [Origin()]
        self.steps: dict[int, tuple[Step, Origin]] = {}  # holds each step, so that ids stay apart
        self.data: dict[Node | None, Any] = {}  # a node itself keeps only what its rules read
        self.leaks: list[Line | None] = []  # where numbers left the graph
        self.in_rule: Origin | None = None  # the rule that is running

    def of_node(self, node: Node) -> Origin:
        return self.origins[bisect.bisect(self.times, node.order) - 1]

    def of_step(self, step: Step | None) -> Origin:
        return self.steps.get(id(step), (step, Origin()))[1]


class OriginTrace(Trace):
    """Unlike other traces it lets the function read `.data`, as `ag.grad` does."""

    unrolls = True

    def __init__(self, log: Log, all_live: bool = True) -> None:
        super().__init__(all_live)
        self.log = log

    def nested(self, all_live: bool) -> Trace:
        return OriginTrace(self.log, all_live)

    def note(self, step: Step, node: Node) -> None:
        self.log.steps[id(step)] = step, self.log.of_node(node)

    def resolve(self, value: Value) -> Value:
        value = super().resolve(value)
        self.log.times.append(tick())
        self.log.origins.append(self._origin())
        self.log.data[value._node] = value._data
        return value

    def read(self, value: Value, action: str) -> Value:
        if action is BACKWARD:
            return super().read(value, action)
        self.log.leaks.append(self.log.origins[-1].line)
        return constant(value._data)

    def guard(self, value: Value) -> None:
        # A test gives a boolean, so this is .item() or the like. An inner vmap still needs to know.
        if is_inexact(value) and self.parent is None:
            self.log.leaks.append(self.log.origins[-1].line)
        else:
            super().guard(value)

    def around_rules(self, step: backward.Step) -> backward.Step:
        log = self.log

        def noted(node: Node, g: object) -> None:
            inputs = [log.data.get(parent, arg) for parent, arg in zip(node.parents, node.args)]
            cotangent = g._data if isinstance(g, Value) else g
            rule = Rule(operation_of(node).name, str(node.scope or ""), inputs, cotangent)
            outer, log.in_rule = log.in_rule, Origin(log.of_node(node).line, rule)
            try:
                with REPLAYING.using(None):
                    step(node, g)
            finally:
                log.in_rule = outer

        return noted

    def _origin(self) -> Origin:
        if id(step := REPLAYING.get()) in self.log.steps:  # as under vmap
            return self.log.of_step(step)
        if self.log.in_rule is not None:
            return self.log.in_rule
        for frame, number in traceback.walk_stack(inspect.currentframe()):
            if str(frame.f_globals.get("__name__")).partition(".")[0] not in _LIBRARIES:
                return Origin(Line(frame.f_code.co_filename, number))
        return Origin()
