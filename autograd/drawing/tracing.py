"""The nodes to draw: those behind some Values, or those that a call of a function makes."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from autograd.check.names import argument_names, leaf_names
from autograd.check.origins import Log, OriginTrace
from autograd.core.mode import TRACED
from autograd.core.node import Node, leaf
from autograd.core.value import Value
from autograd.drawing.boxes import Box, Role
from autograd.engine.operation import identity, operand
from autograd.engine.saving import Freed
from autograd.engine.types import Operand
from autograd.errors import TraceError
from autograd.jit_cache.signature import Invocation
from autograd.ops.elementwise.copies import cast
from autograd.tracing.graph import Graph, Slot, ancestors
from autograd.tracing.trace import Trace, current_trace, record
from autograd.util.arrays import dtype_of
from autograd.util.trees import flatten_results

_LOG: ContextVar[Log | None] = ContextVar("log", default=None)


class Subject(NamedTuple):
    nodes: list[Node]  # oldest first
    results: dict[Node, str]  # each with the way to it in a nested result
    inputs: dict[Node, Box]  # of a function, in the order of those of `graph`
    graph: Graph | None = None
    output_names: dict[int, str] = {}  # noqa: RUF012 (never changed)


class _LineTrace(OriginTrace):
    """Notes the line of each node, and refuses what a plain trace refuses."""

    read, guard = Trace.read, Trace.guard

    def nested(self, all_live: bool) -> Trace:
        return _LineTrace(self.log, all_live)


@contextmanager
def noting_lines() -> Iterator[Log]:
    """A block in which `of_function` logs where each node came from, which slows it."""
    log = Log()
    token = _LOG.set(log)
    try:
        yield log
    finally:
        _LOG.reset(token)


def of_values(tree: object) -> Subject:
    named = zip(leaf_names(tree, ""), flatten_results(tree)[0])
    results = {y._resolve()._node: path for path, y in named if isinstance(y, Value)}
    if not results:
        raise TypeError(
            f"Expected a Value or a function to draw, got {type(tree).__name__}. Only what is "
            "computed from a Value, outside no_grad(), has a graph."
        )
    return Subject(ancestors(results), results, {})


def of_function(function: Callable[..., Any], args: tuple[Any, ...]) -> Subject:
    """Trace the function as `jit` would, which leaves its arguments as they are."""
    call = Invocation(args, {})
    results: dict[Node, str] = {}
    paths: list[str] = []
    placeholders: list[Any] = []

    def watched(*inputs: Operand) -> Any:
        result = call.bind(function)(*inputs)
        paths.extend(leaf_names(result, ""))
        for path, y in zip(paths, flatten_results(result)[0]):
            if isinstance(y, Value):
                results[y._resolve()._node] = path
            elif isinstance(y, np.ndarray | np.generic | int | float):
                results[leaf(operand(y), 0)] = path
        placeholders.extend(current_trace().inputs)  # type: ignore[union-attr]
        return result

    log = _LOG.get()
    trace = _LineTrace(log, all_live=False) if log and current_trace() is None else None
    try:
        recording, _ = record(watched, call.inputs, all_live=False, trace=trace)
    except TraceError as error:
        error.add_note("ag.draw traces a function as jit does. Call it, and draw its result.")
        raise
    if not results:
        raise TypeError("The function returned no array or number, so there is nothing to draw.")

    names = [name for names in argument_names(function, args) for name in names]
    # Where every layer has a "weight", the way to each says more than its own name.
    uses = Counter(x.name for x in call.inputs if isinstance(x, Value))
    inputs = {}
    for at, (original, _, node, _) in enumerate(placeholders):
        name = names[call.traced[at]] if at < len(call.traced) else None
        if isinstance(original, Value):
            if name is None or (original.name and uses[original.name] == 1):
                name = original.name
            role = Role.CONSTANT if original.is_constant else Role.PARAMETER
            inputs[node] = Box(role, name=name, data=node.out)
        elif at >= len(call.inputs):  # drawn from a generator on the way
            inputs[node] = Box(Role.CONSTANT, name="noise", data=node.out)
        else:
            inputs[node] = Box(Role.ARGUMENT, name=name, data=node.out)
    nodes = ancestors(results)
    _compute_again(nodes)
    outputs = {int(y): path for y, path in zip(recording.leaves, paths) if type(y) is Slot}
    return Subject(*_without_copies(nodes, results), inputs, recording.graph, outputs)


def _compute_again(nodes: list[Node]) -> None:
    """Put back the large arrays that the trace let go of."""
    for node in nodes:
        if node.op and node.tags & TRACED and type(node.out) is Freed:
            pairs = zip(node.parents, node.args)
            args = [p.out if p and p.tags & TRACED else arg for p, arg in pairs]
            with np.errstate(all="ignore"):  # it has warned once already
                node.out = node.op.forward(*args, **node.kwargs)


def _without_copies(
    nodes: list[Node], results: dict[Node, str]
) -> tuple[list[Node], dict[Node, str]]:
    """Bypass the copies that transforms make of whatever goes in and comes out."""
    sources: dict[Any, Any] = {}
    for node in nodes:
        if node.tags & TRACED:  # the others may belong to the user
            node.parents = [sources.get(parent, parent) for parent in node.parents]
            source = node.parents[0] if _is_copy(node) else None
            is_own_result = node in results and source and (source in results or not source.op)
            if source and node.name in (None, source.name) and not is_own_result:
                sources[node] = source
                if node in results:
                    results[source] = results.pop(node)
    return [node for node in nodes if node not in sources], results


def _is_copy(node: Node) -> bool:
    # A cast to the same dtype is how a traced Python number becomes NumPy's.
    return node.op is identity or (node.op is cast and dtype_of(node.args[0]) == dtype_of(node.out))
