"""A trace that also notes who asked for each step, by looking at the call stack.

Only `gradcheck` and `find_nan` run one, so no other run pays for it.
"""

from __future__ import annotations

import bisect
import inspect
import linecache
from typing import Any, NamedTuple

from autograd.backward import Sweep
from autograd.context import MODE
from autograd.node import Node, tick
from autograd.ops.copies import stop_gradient
from autograd.tracing.graph import Graph, Step
from autograd.tracing.trace import Trace
from autograd.value import Value, constant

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
    stops: bool = False  # somebody called stop_gradient, or is under no_grad


class Log:
    """What a witness and those nested in it have seen."""

    def __init__(self) -> None:
        self.times: list[int] = [-1]
        self.origins = [Origin()]
        self.steps: dict[int, tuple[Step, Origin]] = {}  # holds each step, so that ids stay apart
        self.data: dict[Node, Any] = {}  # a node itself keeps only what its rules read
        self.leaks: list[Line | None] = []  # where numbers left the graph

    def of_node(self, node: Node) -> Origin:
        return self.origins[bisect.bisect(self.times, node.order) - 1]

    def of_step(self, step: Step) -> Origin:
        return self.steps.get(id(step), (step, Origin()))[1]


class Witness(Trace):
    """Unlike other traces it lets the function read `.data`, as `ag.grad` does."""

    def __init__(self, log: Log, all_live: bool = True) -> None:
        super().__init__(all_live)
        self.log = log

    def nested(self, all_live: bool) -> Trace:
        return Witness(self.log, all_live)

    def note(self, step: Step, node: Node) -> None:
        self.log.steps[id(step)] = step, self.log.of_node(node)

    def admit(self, value: Value) -> Value:
        value = super().admit(value)
        origin, wants_numbers = self._ask_stack(bool(value._tags & ~MODE.get().visible))
        self.log.times.append(tick())
        self.log.origins.append(origin)
        self.log.data[value._node] = value._data
        if wants_numbers and not MODE.get().sealed:
            self.log.leaks.append(origin.line)
            if value._link is not None:
                value._link.refresh(value)
            return constant(value._data)
        return value

    def guard(self, value: Value) -> None:
        # A test gives a boolean, so this is .item() or the like. An inner vmap still needs to know.
        if value.dtype.kind == "f" and self.outside.trace is None:
            self.log.leaks.append(self.log.origins[-1].line)
        else:
            super().guard(value)

    def _ask_stack(self, stops: bool) -> tuple[Origin, bool]:
        line, wants_numbers = None, False
        frame = inspect.currentframe()
        while frame := frame and frame.f_back:
            code = frame.f_code
            if code is Value._untraced.__code__:
                wants_numbers = True
            elif code is stop_gradient.__code__:
                stops = True
            elif code is Sweep.step.__code__:
                node = frame.f_locals["node"]
                rule = self._rule(node, frame.f_locals["g"])
                return Origin(self.log.of_node(node).line, rule, stops), wants_numbers
            elif code is Graph.replay.__code__ and id(frame.f_locals["step"]) in self.log.steps:
                return self.log.of_step(frame.f_locals["step"]), wants_numbers  # as under vmap
            elif line is None:
                package = str(frame.f_globals.get("__name__")).partition(".")[0]
                if package not in _LIBRARIES:
                    line = Line(code.co_filename, frame.f_lineno)
        return Origin(line, None, stops), wants_numbers

    def _rule(self, node: Any, g: Any) -> Rule:
        inputs = [self.log.data.get(parent, arg) for parent, arg in zip(node.parents, node.args)]
        cotangent = g._data if isinstance(g, Value) else g
        return Rule(node.op.name, str(node.scope or ""), inputs, cotangent)
