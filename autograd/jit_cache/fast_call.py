"""The fast path into a program: Python written for one signature, with no loop or search.

    def compiled(args, kwargs):
        if len(args) != 2 or kwargs: return MISS
        a0, a1 = args
        if type(a0) is not list or len(a0) != 2: return MISS
        ...

It checks the containers, and leaves the arrays to native code.
"""

import itertools
import pickle
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from autograd.core.mode import MODE
from autograd.core.value import Value
from autograd.jit_cache.signature import Invocation, key_orders
from autograd.tracing.graph import Slot
from autograd.tracing.noise import Draw, sources, with_draws
from autograd.tracing.trace import Recording
from autograd.util.pysource import Source
from autograd.util.trees import Structure, constant_leaves, flatten_arguments, is_list_of_numbers

MISS = object()


def _numbers(value: object) -> ArrayLike | None:
    """The data of an untracked Value. Otherwise None, which the program takes for a miss."""
    if not isinstance(value, Value):
        return None
    value = value._resolve()
    return None if value._tags & MODE.get().visible else value._data


def _leaves_if(structure: Structure, constants: object, tree: object) -> list[Any] | None:
    leaves, found = flatten_arguments(tree)
    return leaves if found == structure and constant_leaves(found) == constants else None


def make_entry(
    call: Invocation,
    recording: Recording,
    unchanged: Callable[[], bool],
    run: Callable[..., Any],
    arrays: list[Any],
) -> Callable[..., Any]:
    """A function of `(args, kwargs)` that runs the program and does its writes, or gives MISS.

    `arrays` are those that the traced function captures.
    """
    source = Source(MISS=MISS, numbers=_numbers, leaves_if=_leaves_if, dumps=pickle.dumps)
    source.names["is_list_of_numbers"] = is_list_of_numbers
    names = (f"a{number}" for number in itertools.count())
    args, kwargs = call.structure.unflatten(call.leaves)
    leaves = _unpack(source, "args", args, names)
    if kwargs:
        leaves += _unpack(source, "kwargs", kwargs, names)
    else:
        source.add("if kwargs: return MISS")

    inputs, traced = [], set(call.traced)
    for position, (name, leaf) in enumerate(zip(leaves, call.leaves)):
        kind = source.constant(type(leaf))
        if position not in traced:
            same = f"type({name}) is {kind} and {name} == {source.constant(leaf)}"
            if position in call.lists:
                text = source.constant(call.lists[position])
                same = f"is_list_of_numbers({name}) and dumps({name}) == {text}"
            elif position in call.generators:
                same = f"type({name}) is {kind}"
            elif any(leaf is thing for thing in call.objects):
                same = f"{name} is {source.constant(leaf)}"
            source.add(f"if not ({same}): return MISS")
        else:
            if not np.ndim(leaf):  # a Python float and a NumPy one promote differently
                source.add(f"if type({name}) is not {kind}: return MISS")
            inputs.append(f"numbers({name})" if isinstance(leaf, Value) else name)
    for x in recording.captured:
        inputs.append(source.constant(x) if type(x) is Draw else f"numbers({source.constant(x)})")
    running = f"{source.constant(run)}({', '.join(inputs)})"
    if Draw in map(type, recording.captured):
        source.names |= {"with_draws": with_draws, "sources": sources}
        generators = f"sources([{', '.join(leaves[at] for at in call.generators)}])"
        running = f"with_draws({source.constant(run)}, [{', '.join(inputs)}], {generators})"

    source.add(f"if not {source.constant(unchanged)}(): return MISS")
    given = [*[leaves[at] for at in call.traced], *map(source.constant, recording.captured)]
    if recording.written or recording.substituted:
        source.add(f"given = [{', '.join([*given, *map(source.constant, arrays)])}]")
        source.add(f"if {source.constant(recording.writes_overlap)}(given): return MISS")
    source.add(f"out = {running}", "if out is None: return MISS")
    for count, at in enumerate(recording.written, -len(recording.written)):
        if type([*call.inputs, *recording.captured][at]) is not Draw:  # no caller sees a draw
            source.add(f"{given[at]}[...] = out[{count}]")
    results = [f"out[{y}]" if type(y) is Slot else source.constant(y) for y in recording.leaves]
    source.add(f"return {_pack(source, recording.structure, iter(results))}")
    return source.function("args, kwargs")


def _unpack(source: Source, name: str, tree: Any, names: Iterator[str]) -> list[str]:
    """Write the lines that take `tree` apart, and give the names of its leaves."""
    leaves, structure = flatten_arguments(tree)
    if structure.is_leaf():
        return [name]
    if type(tree) not in (tuple, list, dict):
        found = [next(names) for _ in leaves]
        if order := key_orders(tree):
            test = f"{source.constant(key_orders)}({name}) != {source.constant(order)}"
            source.add(f"if {test}: return MISS")
        known = ", ".join(map(source.constant, (structure, constant_leaves(structure))))
        source.add(f"{name} = leaves_if({known}, {name})")
        source.add(f"if {name} is None: return MISS", f"[{', '.join(found)}] = {name}")
        return found
    keys = structure.entries()
    same = f"len({name}) == {len(tree)}"
    if type(tree) is dict:
        same = f"tuple({name}) == {source.constant(tuple(tree))}"
    source.add(f"if not (type({name}) is {type(tree).__name__} and {same}): return MISS")
    children = {key: next(names) for key in (tree if type(tree) is dict else keys)}
    source.add(f"[{', '.join(children.values())}] = {name}{'.values()' * (type(tree) is dict)}")
    return [leaf for key in keys for leaf in _unpack(source, children[key], tree[key], names)]


def _pack(source: Source, structure: Structure, leaves: Iterator[str]) -> str:
    """The expression that builds a tree."""
    if structure.is_leaf():
        return next(leaves)
    if structure.type in (tuple, list):
        items = "".join(f"{_pack(source, child, leaves)}, " for child in structure.children())
        return f"({items})" if structure.type is tuple else f"[{items}]"
    items = ", ".join(itertools.islice(leaves, structure.num_leaves))
    return f"{source.constant(structure.unflatten)}([{items}])"
