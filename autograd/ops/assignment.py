"""`x[i] = y` and `x += y`. Nodes never change, so these point the Value at a new node."""

from __future__ import annotations

from contextvars import ContextVar
from types import FrameType
from typing import Any

import numpy as np

from autograd.context import EVERYONE, LIVE, MODE, TRACED, entering
from autograd.errors import UnsupportedError, drops_gradient, untraceable
from autograd.node import leaf
from autograd.ops.dispatch import as_array
from autograd.ops.indexing import WRITTEN, Template, accumulate, assign, parse, take, write
from autograd.ops.shapes import inverse_permutation, reshape, transpose
from autograd.ops.views import View, point
from autograd.primitive import Primitive, admit, operand, stop
from autograd.refusals import noted
from autograd.remedies import ASSIGNABLE
from autograd.support.arrays import dtype_of, laid_out_like, shape_of
from autograd.support.call_site import is_assigning
from autograd.support.registry import FUNCTIONS, method
from autograd.value import Loan, Value, constant

# `w[i] -= step` reads, updates and writes. So that the write knows its own, the update leaves here
# the order of the node that was read from, and that of its result.
_LAST_STEP: ContextVar[tuple[float, float]] = ContextVar("last step", default=(-1, -1))


def _root(x: Value) -> Value:
    return x._link.root if type(x._link) is View else x


def is_users_leaf(x: Any) -> bool:
    return isinstance(x, Value) and x._tags == LIVE and x._node.op is None


def stands_for_users_leaf(x: Value) -> bool:
    if (trace := MODE.get().trace) is None:
        return is_users_leaf(_root(x))
    trace.mark_particular()
    return is_users_leaf(trace.original(_root(x)))


def _is_constant(x: Any) -> bool:
    return not isinstance(x, Value) or not x._tags


def _start_afresh(x: Value, tags: int, by_index: bool) -> None:
    """Make `x` a new leaf, with no history and no gradient."""
    name, x._node, x._tags = x.name, leaf(x._data, tags), tags
    x.name = name
    if by_index:
        x._node.kwargs = WRITTEN


def _write(op: Primitive, x: Value, new: Any, arrays: Any, index: Template | None) -> None:
    """Write `new` into `x` (the whole of it, if `index` is None), and so into what `x` views."""
    mode = MODE.get()
    if mode.trace is not None:
        mode.trace.mark_particular()
    new = admit(new, mode)
    by_constant = _is_constant(new)
    is_lent = (
        type(x._link) is Loan and mode.trace is mode.substitutes is None and x._tags in (0, LIVE)
    )
    if is_lent and by_constant and index is not None and x._node.op is None:
        # The next operation collects what `.data` lent, so a loop of writes copies nothing.
        numbers = new._data if isinstance(new, Value) else new
        op.forward(numbers, x._link.array, *arrays, index=index, in_place=True)
        _start_afresh(x, x._tags, True)
        return
    x = x._current()
    stays_leaf = by_constant and is_users_leaf(_root(x))
    # Under no_grad the elements that are left alone keep their history.
    with entering(mode.seeing(EVERYONE) if by_constant else mode):
        while type(x._link) is View:
            link = x._link
            if index is not None:
                new = op.apply(new, x, *arrays, index=index)
            op, x, arrays, index = assign, link.parent, link.extra, None
            if link.op is take:
                index = link.kwargs["index"]
            elif link.op is reshape:
                new = reshape(new, shape=x.shape)
            elif link.op is transpose:
                new = transpose(new, axes=inverse_permutation(link.kwargs["axes"]))
            else:
                raise ValueError(f"The result of {link.op.name} is read-only: copy it first.")
        if index is not None:
            new = write(op, x, new, arrays, index)
    if not isinstance(new, Value):
        new = constant(np.array(new))
    if x._link is not None and x._link.is_converted and new._tags and not stays_leaf:
        raise drops_gradient(
            "Writing into a Value that np.asarray has made a plain array of",
            "Use the Value itself in place of that array, or make a copy with np.array.",
        )
    if index is None:
        new._data = laid_out_like(new._data, x._data)
    new.name = new.name or x.name
    point(x, new)
    if stays_leaf or not x._tags:
        _start_afresh(x, LIVE if stays_leaf else 0, index is not None)
    if x._link is not None:  # somebody holds `.data`, which is a view as well
        x._link.array[...] = x._data


@method
def setitem(x: Value, index: Any, new: Any) -> None:
    new = operand(new)
    source, result = _LAST_STEP.get()
    is_step = isinstance(new, Value) and new._node.order == result and new._link is None
    if is_step and x._current()._node.order == source and stands_for_users_leaf(x):
        new = stop(new)
    is_mask = getattr(index, "dtype", None) == np.dtype(bool) and index.shape == x.shape
    if is_mask and not shape_of(new) and (isinstance(index, Value) or not x.shape):
        # No count of elements is involved this way, so a compiled function serves every mask.
        new = np.where(index, as_array(new).astype(x.dtype), x)
        _write(assign, x, new, (), (...,))
        return
    template, arrays = parse(index, x.shape)
    link = new._link if isinstance(new, Value) else None
    if (
        type(link) is View
        and link.parent is x
        and link.kwargs == {"index": template}
        and not arrays
    ):
        return  # the second half of `x[i] += y`, whose first half wrote through the view
    while shape_of(new)[:1] == (1,):
        new = new.reshape(new.shape[1:])  # NumPy lets these axes go, where broadcasting would not
    _check_room(x.dtype, new)
    _write(assign, x, new, arrays, template)


@method
def refuse_shuffle(caller: FrameType) -> None:
    """NumPy's shuffle swaps the rows of anything but its own arrays in a way that repeats some."""
    if not is_assigning(caller):
        raise noted(
            UnsupportedError(
                "A Value's rows cannot be shuffled in place, since each is a view. Write "
                "x = x[rng.permutation(len(x))], or copy the row that is assigned."
            )
        )


def _check_room(dtype: np.dtype, new: Any) -> None:
    if dtype.kind != "f" and not _is_constant(new) and dtype_of(new).kind == "f":
        raise drops_gradient(f"Writing into an array of {dtype}", "Give the array a float dtype.")


def stored_as(dtype: np.dtype, new: Any) -> Any:
    """`new` as it would be once written into an array of this dtype."""
    new = as_array(admit(new, MODE.get()))
    _check_room(dtype, new)
    return new.astype(dtype, copy=False)


@method
def fill(x: Value, value: Any) -> None:
    setitem(x, ..., value)


@method
def update(x: Value, ufunc: np.ufunc, other: Any) -> Any:
    """`x += other` and its kin."""
    other = admit(operand(other), MODE.get())
    new = FUNCTIONS[ufunc](x, other)
    by_constant = _is_constant(other) or (MODE.get().trace is not None and not other._tags & LIVE)
    steps_a_leaf = by_constant and stands_for_users_leaf(x)
    if not (by_constant or x.shape) and _may_be_constant(other) and stands_for_users_leaf(x):
        raise untraceable(
            "The function updates a scalar leaf in place by what may or may not be a constant",
            "Pass that through ag.stop_gradient, or write x = x + y",
        )
    read = x._node
    if type(x._data) is np.ndarray or (steps_a_leaf and not shape_of(new)):
        _overwrite(x, new, steps_a_leaf)
        new = x  # and otherwise not: scalars are immutable in NumPy too
    if by_constant and read.op is take and read.parents[0] and isinstance(new, Value):
        _LAST_STEP.set((read.parents[0].order, new._node.order))
    return new


def _may_be_constant(x: Value) -> bool:
    """A trace for `jit` takes every float for live, so that its program serves either way."""
    trace = MODE.get().trace
    return trace is not None and trace.all_live and x._tags == LIVE | TRACED


def _overwrite(x: Value, new: Any, steps_a_leaf: bool) -> None:
    if new.shape != x.shape:
        raise ValueError(f"A result of shape {new.shape} cannot be written into shape {x.shape}.")
    if new.dtype != x.dtype:
        if not np.can_cast(new.dtype, x.dtype, "same_kind"):
            raise TypeError(f"A result of {new.dtype} cannot be written into {x.dtype}.")
        new = new.astype(x.dtype)
    if not isinstance(new, Value):
        new = constant(new)
    elif steps_a_leaf:
        new = stop(new)
    _write(assign, x, new, (), None)


def plain_to_store(new: Any) -> Any:
    """The numbers to write into a plain array, unless a gradient would be lost."""
    return new._convert("Writing into a plain array", ASSIGNABLE) if isinstance(new, Value) else new


def add_at(a: Any, indices: Any, b: Any) -> None:
    template, arrays = parse(indices, a.shape)
    if isinstance(a, Value):
        b = operand(b)
        _check_room(a.dtype, b)
        _write(accumulate, a, b, arrays, template)
    else:
        a[...] = plain_to_store(accumulate(b, a, *arrays, index=template))


FUNCTIONS[np.add, "at"] = add_at
