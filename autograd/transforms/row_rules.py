"""Where the rows of a batch are after a step, with one rule for each family of primitives."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from autograd.engine.traits import Family
from autograd.ops.indexing import primitives as indexing
from autograd.tracing.graph import Step

NONE, SUM, MEAN, MIXED, UNKNOWN = "none", "sum", "mean", "mixed", "unknown"
COUNT, INVERSE_COUNT = "count", "inverse count"  # numbers in proportion to the rows, or inversely

State = Any  # one of those, Rows, or a list with a state for each of several results
_LINEAR = ("copy", "positive", "negative", "astype", "recompute", "sum", "reshape", "getitem")
# For each argument of a product, its core axes in the result, from the end. None is summed over.
_PRODUCTS: dict[str, tuple[dict[int, int | None], ...]] = {
    "matmul": ({-2: -2, -1: None}, {-2: None, -1: -1}),
    "matvec": ({-2: -1, -1: None}, {-1: None}),
    "vecdot": ({-1: None}, {-1: None}),
    "solve": ({}, {-1: -1}),
    "solve_triangular": ({}, {-1: -1}),
}


class Rows(NamedTuple):
    """Place i along `axis` comes from row `i // repeats % rows` alone."""

    axis: int
    repeats: int = 1
    is_position: bool = False  # it is the rows' own numbers, as in x[np.arange(len(x)), labels]

    def at(self, axis: int) -> Rows:
        return Rows(axis, self.repeats)


class Operand(NamedTuple):
    state: State
    shape: tuple[int, ...]


def state_after(step: Step, args: list[Operand], size: int) -> State:
    """The state of a step's result, in a batch of `size` rows."""
    states = [arg.state for arg in args]
    for state in MIXED, UNKNOWN:
        if state in states:
            return state
    if all(state == NONE for state in states):
        return NONE
    if SUM in states or MEAN in states:
        return _of_totals(step, states)
    if step.op is not indexing.take and any(type(s) is Rows and s.is_position for s in states):
        return UNKNOWN
    if COUNT in states or INVERSE_COUNT in states or step.op.family not in _RULES:
        return UNKNOWN
    return _RULES[step.op.family](step, args, size)


def _of_totals(step: Step, states: list[State]) -> State:
    """Only what is linear leaves a sum a sum, and a mean a mean."""
    name, total = step.op.name, SUM if SUM in states else MEAN
    if any(type(state) is Rows for state in states):
        return MIXED
    others = [state for state in states if state != total]
    if name in ("add", "subtract"):
        return total if not others or (total, others) == (MEAN, [NONE]) else UNKNOWN
    if name in _LINEAR and states[0] == total and all(state == NONE for state in states[1:]):
        return total
    if name == "multiply" or (name == "divide" and states[0] == total):
        if others == [NONE]:
            return total
        if (total, others) == (SUM, [COUNT if name == "divide" else INVERSE_COUNT]):
            return MEAN
    is_curved = step.op.family is Family.ELEMENTWISE and name != "where"
    return MIXED if is_curved and COUNT not in states and INVERSE_COUNT not in states else UNKNOWN


def _with_rows(args: list[Operand]) -> list[Operand]:
    return [arg for arg in args if type(arg.state) is Rows]


def _agreed(states: list[State]) -> State:
    """Rows that meet along different axes are taken in pairs."""
    if UNKNOWN in states:
        return UNKNOWN
    return states[0] if len(set(states)) == 1 else MIXED


def _aligned(arg: Operand, rank: int) -> Rows:
    return arg.state.at(arg.state.axis + rank - len(arg.shape))


def _elementwise(step: Step, args: list[Operand], size: int) -> State:
    rank = max(len(arg.shape) for arg in args)
    return _agreed([_aligned(arg, rank) for arg in _with_rows(args)])


def _reduction(step: Step, args: list[Operand], size: int) -> State:
    rows, axes = _elementwise(step, args, size), step.kwargs["axis"]
    if type(rows) is not Rows or rows.axis in axes:
        return SUM if step.op.name == "sum" else MIXED
    return rows.at(rows.axis - (not step.kwargs["keepdims"]) * sum(k < rows.axis for k in axes))


def _along_axis(step: Step, args: list[Operand], size: int) -> State:
    rows, axis = _elementwise(step, args, size), step.kwargs["axis"]
    axes = axis if type(axis) is tuple else (axis,)
    if type(rows) is not Rows or rows.axis in axes or type(step.spec) is list:
        return UNKNOWN if step.op.name == "concatenate" else MIXED
    are_dropped = len(step.spec.shape) < len(args[0].shape)
    return rows.at(rows.axis - are_dropped * sum(k < rows.axis for k in axes))


def _shape(step: Step, args: list[Operand], size: int) -> State:
    (rows, old), new = args[0], step.spec.shape
    if step.op.name == "transpose":
        return rows.at(step.kwargs["axes"].index(rows.axis))
    if step.op.name == "broadcast_to":
        return _aligned(args[0], len(new))
    if step.op.name == "sliding_window_view":
        return MIXED if rows.axis == step.kwargs["axis"] else rows
    if step.op.name == "reshape" and math.prod(new):
        stride = rows.repeats * math.prod(old[rows.axis + 1 :])  # from one row to the next
        for axis, length in enumerate(new):
            inner = math.prod(new[axis + 1 :])
            if stride % inner == 0 == (inner * length) % (stride * size):
                return Rows(axis, stride // inner)
    if step.op.name == "diagonal" and rows.axis not in step.kwargs["axis"]:
        return rows.at(rows.axis - sum(k < rows.axis for k in step.kwargs["axis"]))
    return UNKNOWN


def _stacked(step: Step, args: list[Operand], size: int) -> State:
    stack = max(len(arg.shape) - core for arg, core in zip(args, step.op.core))
    products = _PRODUCTS.get(step.op.name) or ({},) * len(args)

    def placed(arg: Operand, core: int, product: dict[int, int | None]) -> State:
        axis = arg.state.axis - len(arg.shape)
        if axis < -core:
            return _aligned(arg, stack + core)
        if axis not in product:
            return UNKNOWN
        end = product[axis]
        return arg.state.at(-1 if end is None else len(step.spec.shape) + end)

    each = zip(args, step.op.core, products)
    rows = _agreed([placed(*of) for of in each if type(of[0].state) is Rows])
    return SUM if type(rows) is Rows and rows.axis == -1 else rows


def _index(step: Step, args: list[Operand], size: int) -> State:
    reads = step.op is indexing.take
    new, x, *arrays = [Operand(NONE, ()), *args] if reads else args
    whole, picked, rank = _axes_of_part(step.kwargs["index"], len(x.shape), arrays)
    last = max((len(array.shape) for array in arrays), default=0)
    at = indexing.Layout.of(step.kwargs["index"], len(x.shape)).at if arrays else 0
    found = [_aligned(array, at + last) for array in _with_rows(arrays)]
    if found and not reads:
        return UNKNOWN
    positions = {k for k, array in zip(picked, arrays) if getattr(array.state, "is_position", 0)}
    if type(x.state) is not Rows:
        if positions:
            return UNKNOWN
    elif x.state.is_position:
        return UNKNOWN
    elif x.state.axis in whole and not positions:
        found.append(x.state.at(whole[x.state.axis]))
    elif positions != {x.state.axis} or x.shape[x.state.axis] != size:
        return UNKNOWN
    rows = _agreed(found + [_aligned(each, rank) for each in _with_rows([new])])
    if reads or type(rows) is not Rows:
        return rows
    return next((rows.at(axis) for axis in whole if whole[axis] == rows.axis), UNKNOWN)


def _axes_of_part(
    index: tuple[Any, ...], ndim: int, arrays: list[Operand]
) -> tuple[dict[int, int], list[int], int]:
    """For `x[index]`: where each axis that is taken whole goes, those of the arrays, its rank."""
    rest = [slice(None)] * (ndim - sum(item is not None and item is not ... for item in index))
    items = index if ... in index else (*index, ...)
    sources: list[int | None] = []  # for each axis of the part
    picked, axis = [], 0
    for item in [each for part in items for each in (rest if part is ... else [part])]:
        if item is indexing.ARRAY:
            picked.append(axis)
        elif item is None or type(item) is slice:
            is_whole = item and not item.start and item.stop is None and item.step in (None, 1)
            sources.append(axis if is_whole else None)
        axis += item is not None
    if arrays:
        at = indexing.Layout.of(index, ndim).at
        sources[at:at] = [None] * max(len(array.shape) for array in arrays)
    return {k: to for to, k in enumerate(sources) if k is not None}, picked, len(sources)


_RULES = {
    Family.ELEMENTWISE: _elementwise,
    Family.REDUCTION: _reduction,
    Family.ALONG_AXIS: _along_axis,
    Family.SHAPE: _shape,
    Family.STACKED: _stacked,
    Family.INDEX: _index,
}
