"""Reading and writing by index, as three primitives that are each other's rules.

An index is split in two: its arrays, which are arguments and so can be traced, and the rest,
a template in the keyword `index` with `ARRAY` where each array goes.
"""

import enum
import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from autograd.core.mode import TRACED, Mode
from autograd.core.node import Node
from autograd.core.value import Value, constant
from autograd.engine.accumulate import SparseUpdate
from autograd.engine.aliasing import view
from autograd.engine.operation import PRIMITIVES, Operation, builtin, operand
from autograd.engine.saving import Freed
from autograd.engine.traits import Family, MaskRule
from autograd.engine.types import Array, Operand
from autograd.ops.dispatch import implements
from autograd.tracing.trace import current_trace
from autograd.util.arrays import SMALL, blank, shape_of
from autograd.util.memory import held_only_by
from autograd.util.precision import loses_digits, wide

ARRAY = "array"
_PLAIN_ENDS, _BOOL = {int, type(None)}, np.dtype(bool)
Template = tuple[Any, ...]


def filled(index: Template, arrays: tuple[Any, ...]) -> Template:
    if not arrays:
        return index
    remaining = iter(arrays)
    return tuple([next(remaining) if item is ARRAY else item for item in index])


def _assign(new: Operand, x: Any, *arrays: Any, index: Template, in_place: bool = False) -> Array:
    out = x if in_place else np.array(x)
    # Among repeats, NumPy's last write is the last in the memory order of the index.
    out[filled(index, tuple([np.asarray(array, order="C") for array in arrays]))] = new
    return out


def _accumulate(new: Operand, x: Any, *arrays: Any, index: Template, in_place: bool = False) -> Any:
    out = x if in_place else np.array(x)
    if not arrays:
        out[index] += new
        return out
    if out.dtype.char != "d" and loses_digits(out.dtype, picks := np.broadcast(*arrays).size):
        if out.size <= picks:
            out[...] = _in_float64(new, out, arrays, index)
            return out
        new = _merge_repeats(new, out, arrays, index)
    if not _add_flat(out, new, arrays, index):
        np.add.at(out, filled(index, arrays), new)
    return out


def _in_float64(new: Operand, x: np.ndarray, arrays: tuple[Any, ...], index: Template) -> Array:
    new, x = np.asarray(new, wide(x.dtype)), x.astype(wide(x.dtype))
    return _accumulate(new, x, *arrays, index=index, in_place=True)


def _merge_repeats(new: Operand, x: np.ndarray, arrays: tuple[Any, ...], index: Template) -> Any:
    """`new` with the terms for each place summed into one of them, and zeros for the others.

    That takes time for the terms alone, where widening `x` would take it for the whole array.
    """
    shape = blank(x.shape)[filled(index, arrays)].shape  # NumPy checks the index
    layout, picked = Layout.of(index, x.ndim), np.broadcast(*arrays)
    chosen = np.empty([x[layout.basic].shape[axis] for axis in layout.axes], np.intp)
    chosen[arrays] = np.arange(picked.size).reshape(picked.shape)
    terms = chosen[arrays]  # for each term, one that goes to the same place
    if not loses_digits(x.dtype, np.bincount(terms.ravel()).max()):
        return new
    zeros = np.zeros((*shape[: layout.at], picked.size, *shape[layout.at + picked.ndim :]), x.dtype)
    sums = _in_float64(new, zeros, (terms,), (*[slice(None)] * layout.at, ARRAY))
    return sums.astype(x.dtype).reshape(shape)


def _add_flat(out: np.ndarray, new: Operand, arrays: tuple[Any, ...], index: Template) -> bool:
    """Add by one index into the flat array, the only kind that `np.add.at` is quick for.

    False if that does not apply, and nothing was done.
    """
    if out.ndim < 2 or np.size(new) <= SMALL or not all(map(np.size, arrays)):
        return False
    layout = Layout.of(index, out.ndim)
    part = out[layout.basic]
    if not part.flags.forc or not part.size:
        return False
    steps = [stride // part.itemsize for stride in part.strides]
    places: Any = 0
    for array, axis in zip(arrays, layout.axes):
        array, n = np.asarray(array, np.intp), part.shape[axis]
        lowest = array.min()
        if lowest < -n or array.max() >= n:
            return False  # NumPy words the error
        places = places + (array % n if lowest < 0 else array) * steps[axis]
    rest = [np.arange(n) * steps[k] for k, n in enumerate(part.shape) if k not in layout.axes]
    places = functools.reduce(np.add.outer, [*rest[: layout.at], places, *rest[layout.at :]])
    np.add.at(part.ravel("K"), places.ravel(), np.broadcast_to(new, places.shape).ravel())
    return True


def _take_rule(g: Array, _out: Array, _x: Array, *arrays: Array, index: Template) -> SparseUpdate:
    return SparseUpdate(lambda total: write(accumulate, total, g, arrays, index), None, arrays)


def _added_rule(g: Any, _out: Array, _new: Any, _x: Array, *arrays: Array, index: Template) -> Any:
    return take(g, *arrays, index=index).copy()  # the next rule may edit `g` in place


def _assigned_rule(g: Any, _out: Any, _new: Any, _x: Array, *arrays: Array, index: Template) -> Any:
    part = take(g, *arrays, index=index)
    if not any(map(shape_of, arrays)):
        return part.copy()
    # Where an index repeats, NumPy keeps the last write alone.
    layout = Layout.of(index, _x.ndim)
    sizes = blank(_x.shape)[layout.basic].shape
    kept = _are_last(arrays, tuple([sizes[axis] for axis in layout.axes]))
    return np.where(kept.reshape(kept.shape + (1,) * (part.ndim - kept.ndim - layout.at)), part, 0)


def _are_last(arrays: tuple[Array, ...], sizes: tuple[int, ...]) -> Array:
    shape = np.broadcast_shapes(*map(shape_of, arrays))
    if math.prod(sizes) > 16 * math.prod(shape):  # then a sort takes less than a table of places
        return last_writes(*arrays, sizes=sizes)
    turns, index = np.arange(math.prod(shape)).reshape(shape), (ARRAY,) * len(arrays)
    table = assign(turns, np.zeros(sizes, turns.dtype), *arrays, index=index)
    return take(table, *arrays, index=index) == turns


def _last_writes(*arrays: np.ndarray, sizes: tuple[int, ...]) -> Array:
    places: Any = 0
    for array, size in zip(np.broadcast_arrays(*arrays), sizes):
        places = places * size + array.astype(np.intp) % size
    kept = np.zeros(np.size(places), bool)
    kept[::-1][np.unique(np.ravel(places)[::-1], return_index=True)[1]] = True
    return kept.reshape(np.shape(places))


class Mark(enum.Enum):
    """What assignment notes on a node."""

    WRITTEN = enum.auto()  # a leaf that a write by index made
    STEPPED = enum.auto()  # `part -= constant`, where the part was read by index


class Take(Operation):
    """Copies small parts of an array that is being filled: a view would pin each version of it."""

    def record(self, node: Node, mode: Mode) -> Array:
        x, out = node.args[0], node.out
        is_view = len(node.args) == 1 and type(out) is np.ndarray
        if is_view and x.size > max(SMALL, 2 * out.size) and _was_written(node.parents[0]):
            node.out = _copy_with_gaps(out)
        return super().record(node, mode)


def _was_written(node: Node | None) -> bool:
    return node is not None and (node.op in (assign, accumulate) or node.mark is Mark.WRITTEN)


def _copy_with_gaps(part: np.ndarray) -> np.ndarray:
    """A copy whose reshapes are views exactly where those of `part` would be."""
    strides, offset = [0] * part.ndim, 0
    span = old_span = part.itemsize
    for axis in sorted(range(part.ndim), key=lambda axis: abs(part.strides[axis])):
        length, old = part.shape[axis], part.strides[axis]
        if length > 1:
            step = span if abs(old) == old_span else span + part.itemsize
            strides[axis] = step if old > 0 else -step
            offset += 0 if old > 0 else step * (length - 1)
            span, old_span = step * length, abs(old) * length
    copy = np.ndarray(part.shape, part.dtype, np.empty(span, np.uint8), offset, strides)
    copy[...] = part
    return copy


take = PRIMITIVES["getitem"] = Take(
    lambda x, *arrays, index: x[filled(index, arrays)],
    [_take_rule],
    name="getitem",
    family=Family.INDEX,
    mask_rule=MaskRule.SELECTS,
)
assign: Operation = builtin(
    _assign,
    _assigned_rule,
    lambda g, _out, _new, _x, *arrays, index: SparseUpdate(
        lambda g: write(assign, g, 0, arrays, index), g
    ),
    name="setitem",
    family=Family.INDEX,
    mask_rule=MaskRule.SELECTS,
)
accumulate = builtin(
    _accumulate,
    _added_rule,
    lambda g, _out, _new, _x, *arrays, index: SparseUpdate(lambda g: g, g),
    name="add_at",
    family=Family.INDEX,
    mask_rule=MaskRule.MOVES,
)
last_writes = builtin(_last_writes, name="last_writes")
nonzero = builtin(np.nonzero, name="nonzero")
implements(np.nonzero)(lambda a: nonzero(a))


def write(op: Operation, x: Array, new: Operand, arrays: Sequence[Array], index: Template) -> Array:
    """Write by `op` into `x`, which the caller gives up, in place where that is safe."""
    if not any(isinstance(arg, Value) for arg in (x, new, *arrays)):
        return op.forward(new, x, *arrays, index=index, in_place=True)
    if not isinstance(x, Value):
        x = constant(x)
    node, data = x._node, x._data
    traced_or_eager = x._tags & TRACED or current_trace() is None
    # The rules of these operations do not read the array.
    is_unread = op in (assign, accumulate) and node.op in (None, assign, accumulate)
    if x.size <= SMALL or not traced_or_eager or not is_unread:
        return op.apply(new, x, *arrays, index=index)

    # If only `x` and its own node hold the array, no rule will read it: a loop need not copy it.
    node.out = Freed(data.shape, data.dtype)
    del data
    try:
        if new is x or not held_only_by(x, "_data"):
            return op.apply(new, x, *arrays, index=index)
        out = op.apply(new, x, *arrays, index=index, in_place=True)
        out._node.kwargs.pop("in_place", None)
        node.keeps_grad = False
        return out
    finally:
        if node.keeps_grad:
            node.out = x._data


def parse(index: object, shape: tuple[int, ...]) -> tuple[Template, list[Any]]:
    """The template and the integer arrays for anything that NumPy takes as an index."""
    if type(index) is int:
        return (index,), []
    if type(index) is slice:
        return (_item(index),), []
    items = [_item(item) for item in (index if isinstance(index, tuple) else (index,))]
    template: list[Any] = []
    arrays: list[Any] = []
    for item in items:
        if not isinstance(item, Value | np.ndarray):
            template.append(item)
            continue
        found = np.nonzero(item) if item.dtype == bool else [item]
        template += [ARRAY] * len(found)
        arrays += found
    if arrays and any(getattr(item, "dtype", None) == _BOOL for item in items if item is not None):
        # NumPy checks the masks against the axes, here on an array without data.
        blank(shape)[tuple(map(_without_elements, items))]
    return tuple(template), arrays


def _without_elements(item: Any) -> Any:
    if not isinstance(item, Value | np.ndarray):
        return item
    return np.zeros(item.shape, bool) if item.dtype == bool else np.zeros(0, np.intp)


def _item(item: Any) -> Any:
    if type(item) is int or item is None or item is Ellipsis:
        return item
    if type(item) is slice:
        ends = (item.start, item.stop, item.step)
        if _PLAIN_ENDS.issuperset(map(type, ends)):
            return item
        return slice(*[end if end is None else operator.index(end) for end in ends])
    if issubclass(type(item), np.integer):
        return int(item)
    if isinstance(item, list | tuple | range) and not len(item):
        return np.zeros(0, np.intp)
    item = operand(item) if not isinstance(item, str) else np.asarray(item)
    item = item if isinstance(item, Value) else np.asarray(item)
    if item.dtype.kind not in "iub":
        raise IndexError(f"An index must be of integers or booleans, not {item.dtype}.")
    if item.dtype == bool and not item.ndim:
        raise IndexError("A single boolean as an index is not supported on a Value: use np.where.")
    return item


class Layout(NamedTuple):
    """How NumPy reads an index with arrays, as two steps.

    First `basic` is applied. Then the arrays pick along `axes` of that result, and their broadcast
    shape goes in at position `at` among the other axes.
    """

    basic: Template
    axes: tuple[int, ...]
    at: int

    @staticmethod
    def of(index: Template, ndim: int) -> "Layout":
        # Beside arrays, integers count as arrays when NumPy asks whether those are adjacent.
        places = [i for i, item in enumerate(index) if item is ARRAY or type(item) is int]
        adjacent = places[-1] - places[0] + 1 == len(places)
        skipped = ndim - sum(item is not None and item is not Ellipsis for item in index)
        axes, axis = [], 0
        for item in index:
            if item is ARRAY:
                axes.append(axis)
            axis += skipped if item is Ellipsis else type(item) is not int
        basic = tuple([slice(None) if item is ARRAY else item for item in index])
        return Layout(basic, tuple(axes), axes[0] if adjacent else 0)


def getitem(x: Array, index: object) -> Any:
    """`x[index]`, also for a plain array and a traced index."""
    template, arrays = parse(index, x.shape)
    if any(map(shape_of, arrays)):
        return take.apply(x, *arrays, index=template)
    return view(take, x, *arrays, index=template)


def at_axis(x: Array, axis: int, index: object) -> Any:
    """`x` indexed along one axis, which is not negative."""
    return getitem(x, (*[slice(None)] * axis, index))


def span(x: Array, axis: int, *ends: int | None) -> Any:
    """`x` under `slice(*ends)` along one axis, which is not negative."""
    return x[(slice(None),) * axis + (slice(*ends),)]
