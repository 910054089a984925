"""Run a function once on real numbers, and keep what it did as a `Graph`."""

from __future__ import annotations

import enum
import functools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from autograd.core.hooks import BACKWARD, Interceptor
from autograd.core.mode import ALL_TAGS, MODE, TRACED, USER_TAG, Mode
from autograd.core.node import Node, leaf, tick
from autograd.core.value import Value, value_of
from autograd.engine.aliasing import DataAlias, root_of
from autograd.engine.conversions import IN_CUSTOM_RULE
from autograd.engine.operation import operation_of, stop
from autograd.engine.python_floats import PythonFloat, as_python_float
from autograd.engine.types import Operand
from autograd.errors import ConversionError, TraceError, UnsupportedError, escaped, untraceable
from autograd.tracing.graph import Graph, Slot, Spec, Step, ancestors, guard
from autograd.util.arrays import as_floats, as_numbers, float_dtype, is_inexact
from autograd.util.memory import snapshot
from autograd.util.refusals import watching_refusals
from autograd.util.trees import Structure, flatten_results

IMMUTABLE = (int, float, complex, str, bytes, type(None), np.generic, np.dtype, enum.Enum)
_PLAIN = "stands for a plain array"  # the mark of a stop that the user did not ask for


class Input(NamedTuple):
    original: Any
    placeholder: Value
    node: Node  # where the placeholder pointed before the function could assign to it
    spec: Spec


class Trace(Interceptor):
    """A recording under way. Any older Value that the function touches becomes an input too."""

    is_recorder = True
    unrolls = False  # whether `scan` and its kin run as Python loops

    def __init__(self, all_live: bool, may_pretend: bool = False) -> None:
        self.may_pretend = may_pretend  # see `pretending`
        self._true: dict[Node, Any] = {}
        self.all_live = all_live  # any float may be differentiated in a later call
        self.outside, self.parent = MODE.get(), current_trace()
        self.has_pretended: bool = self.parent is not None and self.parent.has_pretended
        self.start = tick()
        self.inputs: list[Input] = []
        self.guards: list[Node] = []  # to be kept, whether or not a result needs them
        self.depends_on_layout = False  # or on which inputs are Values, and leaves
        self.substituted: list[int] = []
        self.new_leaves: set[Node] = set()
        self._captured: dict[int, Value] = {}
        self._constants: dict[Node | None, bool] = {}
        self._positions: dict[int, int] = {}  # among the inputs, by the id of a placeholder

    def nested(self, all_live: bool) -> Trace:
        """The trace for a recording that starts inside this one."""
        return Trace(all_live, self.may_pretend)

    def outermost(self) -> Trace:
        return self if self.parent is None else self.parent.outermost()

    def add_input(self, original: Any) -> Value:
        data, is_live = original, self.all_live
        if isinstance(original, Value):
            with MODE.using(self.outside):
                current = original._resolve()
            data = current._data
            is_live |= bool(current._tags & self.outside.visible & ~TRACED)
        tags = TRACED | USER_TAG if is_live and is_inexact(data) else TRACED
        placeholder = value_of(data, leaf(data, tags), tags)
        if type(original) is PythonFloat:
            as_python_float(placeholder)
        self._positions[id(placeholder)] = len(self.inputs)
        self.inputs.append(Input(original, placeholder, placeholder._node, Spec.of(data)))
        return placeholder

    def add_drawn(self, draw: object, data: Operand) -> Value:
        """An input that each call draws afresh. A trace inside this one may be running."""
        placeholder = value_of(data, leaf(data, TRACED), TRACED)
        placeholder._node.order = self.start + 0.5
        self.inputs.append(Input(draw, placeholder, placeholder._node, Spec.of(data)))
        return placeholder

    def has_tracked_input(self) -> bool:
        self.note_layout()
        originals = [i.original for i in self.inputs if isinstance(i.original, Value)]
        return any(x._tags & self.outside.visible & ~TRACED for x in originals)

    def stands_for_leaf(self, value: Value) -> bool:
        """Whether this would be a user's leaf, if the function were called as it is."""
        self.note_layout()
        if value._node in self.new_leaves:
            return True
        original = self.original(value)
        if self.parent is not None and original is not value and isinstance(original, Value):
            return self.parent.stands_for_leaf(self.parent.resolve(original))
        return is_users_leaf(original)

    def stands_for_constant(self, node: Node) -> bool:
        """Whether this untracked result would be a constant Value, and not a plain array."""
        if node.order < self.start:
            return self.parent is None or self.parent.stands_for_constant(node)
        known = self._constants
        for each in ancestors([node], lambda n: n not in known and n.order > self.start):
            if each.op is stop:
                known[each] = each.mark is not _PLAIN
            elif each.op is not None:
                known[each] = any(map(known.get, each.parents))
            else:
                original = next((i.original for i in self.inputs if i.node is each), None)
                with MODE.using(self.outside):
                    known[each] = isinstance(original, Value) and original.is_constant
        return known[node]

    def resolve(self, value: Value) -> Value:
        if value._node.order > self.start:
            return value
        if id(value) not in self._captured:
            self._captured[id(value)] = self.add_input(value)
        return self._captured[id(value)]

    def read(self, value: Value, action: str) -> Value:
        if action is BACKWARD:
            raise untraceable(f"The function {action}", "Use ag.grad")
        if value._tags & TRACED:
            raise untraceable(f"The function {action} of a traced Value", "Use the Value itself")
        return value

    def hide(self, value: Value) -> Value:
        """A replay must stop the gradient here too."""
        return _stopped(value._node, value._data)

    def recorded(self, node: Node) -> None:
        if operation_of(node).is_opaque:  # what it does may depend on the numbers
            self.guards.append(node)
            if self.has_pretended:
                node.out = self._run_again(node)

    def note_pretence(self) -> None:
        self.has_pretended = True
        if self.parent is not None and self.parent.may_pretend:
            self.parent.note_pretence()

    def true_numbers(self, value: Value) -> Any:
        """Those that a Value would have, if no result had been made up."""
        is_doubtful = self.has_pretended and value._tags & TRACED
        return self._worked_out(value._node) if is_doubtful else value._data

    def _worked_out(self, last: Node) -> Any:
        known = self._true
        for node in ancestors([last], lambda node: node.tags & TRACED and node not in known):
            if node not in known and node.op is not None:
                known[node] = self._run_again(node)
            elif node not in known:
                original = next((i.original for i in self.inputs if i.node is node), None)
                known[node] = node.out
                if self.parent is not None and isinstance(original, Value):
                    with MODE.using(self.outside):
                        known[node] = self.parent.true_numbers(original._resolve())
        return known[last]

    def _run_again(self, node: Node) -> Any:
        pairs = zip(node.parents, node.args)
        args = [self._worked_out(p) if p and p.tags & TRACED else arg for p, arg in pairs]
        with MODE.using(self.outside):
            return operation_of(node).forward(*args, **node.kwargs)

    def original(self, value: Value) -> Any:
        """What a placeholder stands for. Any other Value stands for itself."""
        at = self._positions.get(id(value))
        return value if at is None else self.inputs[at].original

    def guard(self, value: Value) -> None:
        seen = self.true_numbers(value)
        args = [snapshot(seen) if type(seen) is np.ndarray else seen] * 2  # an input may change
        self.guards.append(Node(guard, [value._node, None], args, {}, np.True_, TRACED))

    def note_layout(self) -> None:
        """Note a write, which may or may not reach an input, or a look at an array's layout."""
        self.depends_on_layout = True
        if self.parent is not None:
            self.parent.note_layout()

    def note_substitution(self, value: Value) -> list[Value]:
        """Note that `value` gets a substitute, and give the names that it has in this trace."""
        if (at := self._positions.get(id(value))) is not None:
            self.substituted.append(at)
            if self.parent is not None and isinstance(self.original(value), Value):
                self.parent.note_substitution(self.original(value))
        return [value, self._captured.get(id(value), value)]

    def note(self, step: Step, node: Node) -> None:
        """Told which node each step comes from, for a trace that knows more about its nodes."""

    def graph(self, outputs: Sequence[Any]) -> Graph:
        """The steps that the outputs and the guards need, in the order in which they ran."""
        slots = {i.node: Slot(position) for position, i in enumerate(self.inputs)}
        traced = [y._node for y in outputs if isinstance(y, Value) and y._tags & TRACED]
        steps = []
        shared = functools.cache(lambda spec: spec)  # a long loop has few different specs
        for node in ancestors(traced + self.guards, lambda node: node.tags & TRACED):
            if node in slots:
                continue
            if node.op is None:
                raise escaped()
            args = [slots.get(p, arg) for p, arg in zip(node.parents, node.args)]
            spec = Spec.of(node.out)
            spec = spec if type(spec) is list else shared(spec)
            steps.append(Step(operation_of(node), tuple(args), node.kwargs, spec, node.scope))
            self.note(steps[-1], node)
            slots[node] = Slot(len(slots))
        results = [slots.get(y._node, y._data) if isinstance(y, Value) else y for y in outputs]
        return Graph([i.spec for i in self.inputs], steps, results)


class Recording(NamedTuple):
    """A graph, and how it maps to the function that it came from."""

    graph: Graph  # its inputs are the arguments, then `captured`
    captured: list[Value]
    written: list[int]  # inputs that the function changed in place; their new values come last
    structure: Structure
    leaves: list[Any]  # of the result: the Slot of a graph output, or something that is no array
    depends_on_layout: bool  # see `Trace`
    substituted: list[int]  # inputs that it gave to `substituting`
    new_leaves: dict[int, str | None]  # outputs that `as_leaf` made, with their names
    caught: str | None  # a refusal that it caught, after which it may have done anything

    def finish(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> Any:
        """Do the function's writes, and build its result."""
        for position, new in zip(self.written, outputs[len(outputs) - len(self.written) :]):
            inputs[position][...] = new
        if self.new_leaves:
            outputs = list(outputs)
            for at, name in self.new_leaves.items():
                outputs[at] = as_leaf(outputs[at], name)
        return self.structure.unflatten(self.result_leaves(outputs))

    def refuse_caught(self) -> None:
        """For a caller that has no way to run the function untraced."""
        if self.caught:
            raise TraceError(f"The function caught this error, and went on: {self.caught}")

    def result_leaves(self, outputs: Sequence[Any]) -> list[Any]:
        return [outputs[y] if type(y) is Slot else y for y in self.leaves]

    def writes_overlap(self, inputs: Sequence[Any]) -> bool:
        """Whether it writes to, or substitutes for, an input that it has under another name too."""
        changed = self.written + self.substituted
        if not changed:
            return False
        roots = [_holder_of(x) if isinstance(x, Value) else x for x in inputs]
        names = Counter(map(id, roots))
        if any(names[id(roots[at])] > 1 for at in changed):
            return True
        is_array_changed = any(type(roots[at]) is np.ndarray for at in changed)
        return is_array_changed and not _sharing_memory(roots).isdisjoint(changed)


def _holder_of(value: Value) -> Value | np.ndarray:
    """What a write to `value` changes: its root, or the array that the root's `.data` lent."""
    # A view of a Value need not share its array: it is taken again once its root has changed.
    root = root_of(value)
    return root._alias.array if type(root._alias) is DataAlias else root


def _sharing_memory(inputs: Sequence[Any]) -> set[int]:
    """The positions of the arrays that overlap another."""
    arrays = [(x, at) for at, x in enumerate(inputs) if type(x) is np.ndarray and x.size]
    if all(x.flags.owndata for x, _ in arrays):  # the caller has looked for an array given twice
        return set()
    shared, furthest = set(), (0, 0)  # the highest end so far, and whose it is
    for start, end, at in sorted((*byte_bounds(x), at) for x, at in arrays):
        if start < furthest[0]:
            shared |= {at, furthest[1]}
        furthest = max(furthest, (end, at))
    return shared


def current_trace() -> Trace | None:
    return MODE.get().recorder  # type: ignore[return-value]


def _stopped(parent: Node | None, data: Any) -> Value:
    return stop.record(Node(stop, [parent], [data], {}, data, TRACED, mark=_PLAIN), MODE.get())


def is_users_leaf(x: object) -> bool:
    return isinstance(x, Value) and x._tags == USER_TAG and x._node.op is None


def as_leaf(x: Any, name: str | None = None) -> Value:
    """A new leaf with the numbers of an array or a Value, cut from any graph. It works under `jit`.

    >>> w = ag.Value([1.0, 2.0])
    >>> ag.jit(lambda w: ag.as_leaf(w / 2))(w).is_leaf
    True
    """
    trace = current_trace()
    x = x._resolve() if isinstance(x, Value) else x
    if trace is None:
        return Value(x._data if isinstance(x, Value) else x, name)
    if isinstance(x, Value) and x._tags & TRACED:
        new: Any = _stopped(x._node, x._data).astype(float_dtype(x))
    else:
        new = _stopped(None, as_floats(x._data if isinstance(x, Value) else x))
    new._tags = new._node.tags = TRACED | USER_TAG
    new.name = name
    trace.new_leaves.add(new._node)
    return new


def traced_constant(data: np.ndarray) -> Any:
    """A constant whose uses a running trace records, in place of the large results of those."""
    return data if current_trace() is None else _stopped(None, data)


def record(
    function: Callable[..., Any],
    inputs: Sequence[Any],
    all_live: bool = True,
    trace: Trace | None = None,
    needs_numbers: bool = True,
) -> tuple[Recording, list[Any]]:
    """Trace a function of arrays. Also gives the numbers that the graph's outputs had."""
    if trace is None:
        running = current_trace()
        trace = Trace(all_live) if running is None else running.nested(all_live)
        trace.may_pretend |= running is None and not needs_numbers
    seals = [IN_CUSTOM_RULE] * (IN_CUSTOM_RULE in trace.outside.interceptors)
    with MODE.using(Mode(ALL_TAGS, (*seals, trace), frees_unread=True)):
        try:
            with watching_refusals() as caught, np.errstate():
                result = function(*map(trace.add_input, inputs))
        except (ConversionError, UnsupportedError) as error:
            error.add_note(
                "Inside jit, vmap and checkpoint, array arguments are Values. If the function "
                "cannot be rewritten, call it without them (nn.fit takes compile=False)."
            )
            raise
        leaves, structure = flatten_results(result)
        outputs: list[Any] = []
        for position, y in enumerate(leaves):
            if isinstance(y, Value | np.ndarray):
                leaves[position] = Slot(len(outputs))
                outputs.append(y._resolve() if isinstance(y, Value) else snapshot(as_numbers(y)))
            elif not isinstance(y, IMMUTABLE):
                raise TypeError(
                    f"A traced function returned a {type(y).__name__}. Return arrays and numbers, "
                    "nested in tuples, lists, dicts or classes given to ag.register_tree."
                )
        written = [at for at, i in enumerate(trace.inputs) if i.placeholder._node is not i.node]
        outputs += [trace.inputs[at].placeholder for at in written]
    captured = [i.original for i in trace.inputs[len(inputs) :]]
    numbers = [y._data if isinstance(y, Value) else y for y in outputs]
    graph = trace.graph(outputs)
    nodes = [y._node if isinstance(y, Value) else None for y in outputs]
    leaf_names = {at: n.name for at, n in enumerate(nodes) if n and n in trace.new_leaves}
    notes = (
        trace.depends_on_layout,
        trace.substituted,
        leaf_names,
        str(caught[-1]) if caught else None,
    )
    caught.clear()
    return Recording(graph, captured, written, structure, leaves, *notes), numbers
