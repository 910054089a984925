"""`x[i] = y` and `x += y`. Nodes never change, so these point the Value at a new node."""

from functools import partial
from types import FrameType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from autograd.core.mode import ALL_TAGS, MODE, TRACED, USER_TAG
from autograd.core.node import Node, leaf
from autograd.core.value import Value, as_visible, constant
from autograd.engine.aliasing import DataAlias, View, point, root_of
from autograd.engine.conversions import read_if_constant
from autograd.engine.operation import Operation, operand, stop
from autograd.engine.remedies import ASSIGNABLE
from autograd.engine.types import Array, Operand, Parts
from autograd.errors import UnsupportedError, drops_gradient, untraceable
from autograd.ops.dispatch import FUNCTIONS, as_array
from autograd.ops.elementwise.arithmetic import complex_of
from autograd.ops.indexing.primitives import (
    Mark,
    Template,
    accumulate,
    assign,
    parse,
    take,
    write,
)
from autograd.ops.shapes.reshaping import inverse_permutation, reshape, transpose
from autograd.tracing.trace import current_trace, is_users_leaf
from autograd.util.arrays import is_complex, is_inexact, laid_out_like, shape_of
from autograd.util.call_site import is_assigning
from autograd.util.refusals import noted


def stands_for_users_leaf(x: Value) -> bool:
    trace = current_trace()
    return is_users_leaf(root_of(x)) if trace is None else trace.stands_for_leaf(root_of(x))


def _is_constant(x: object) -> bool:
    return not isinstance(x, Value) or not x._tags


def _make_leaf(x: Value, tags: int, by_index: bool) -> None:
    """Make `x` a new leaf, with no history and no gradient."""
    name, x._node, x._tags = x.name, leaf(x._data, tags), tags
    x.name = name
    if by_index:
        x._node.mark = Mark.WRITTEN


def _write(op: Operation, x: Value, new: Operand, arrays: Parts, index: Template | None) -> None:
    """Write `new` into `x` (the whole of it, if `index` is None), and so into what `x` views."""
    mode = MODE.get()
    if (trace := current_trace()) is not None:
        trace.note_layout()
    new = as_visible(new, mode)
    by_constant = _is_constant(new)
    is_lent = type(x._alias) is DataAlias and not mode.interceptors and x._tags in (0, USER_TAG)
    if is_lent and by_constant and index is not None and x._node.op is None:
        # The next operation collects what `.data` lent, so a loop of writes copies nothing.
        numbers = new._data if isinstance(new, Value) else new
        op.forward(numbers, x.data, *arrays, index=index, in_place=True)
        _make_leaf(x, x._tags, True)
        return
    x = x._resolve()
    stays_leaf = by_constant and is_users_leaf(root_of(x))
    # Under no_grad the elements that are left alone keep their history.
    with MODE.using(mode.with_visible(ALL_TAGS) if by_constant else mode):
        while type(x._alias) is View:
            link = x._alias
            if index is not None:
                new = op.apply(new, x, *arrays, index=index)
            op, x, arrays, index = assign, link.parent, link.extra, None
            if link.op is take:
                index = link.kwargs["index"]
            elif link.op.name in ("real", "imag"):
                parts = (new, x.imag) if link.op.name == "real" else (x.real, new)
                new = complex_of(*parts)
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
    lent = x._alias if type(x._alias) is DataAlias else None
    if lent and lent.is_converted and new._tags and not stays_leaf:
        raise drops_gradient(
            "Writing into a Value that np.asarray has made a plain array of",
            "Use the Value itself in place of that array, or make a copy with np.array.",
        )
    if index is None:
        new._data = laid_out_like(new._data, x._data)
    new.name = new.name or x.name
    point(x, new)
    if stays_leaf or not x._tags:
        _make_leaf(x, USER_TAG if stays_leaf else 0, index is not None)
    if lent:  # somebody holds `.data`, which is a view as well
        lent.array[...] = x._data


def setitem(x: Value, index: Any, new: ArrayLike) -> None:
    new = operand(new)
    if isinstance(new, Value) and _is_stepped_part(new, x) and stands_for_users_leaf(x):
        new = stop(new)
    is_mask = getattr(index, "dtype", None) == np.dtype(bool) and index.shape == x.shape
    if is_mask and not shape_of(new) and (isinstance(index, Value) or not x.shape):
        # No count of elements is involved this way, so a compiled function serves every mask.
        new = np.where(index, as_array(new).astype(x.dtype), x)
        _write(assign, x, new, (), (...,))
        return
    template, arrays = parse(index, x.shape)
    link = new._alias if isinstance(new, Value) else None
    if (
        type(link) is View
        and link.parent is x
        and link.kwargs == {"index": template}
        and not arrays
    ):
        return  # the second half of `x[i] += y`, whose first half wrote through the view
    while shape_of(new)[:1] == (1,):
        new = new.reshape(new.shape[1:])  # NumPy lets these axes go, where broadcasting would not
    _check_holds_gradient(x.dtype, new)
    _write(assign, x, new, arrays, template)


def refuse_shuffle(caller: FrameType) -> None:
    """NumPy's shuffle swaps the rows of anything but its own arrays in a way that repeats some."""
    if not is_assigning(caller):
        raise noted(
            UnsupportedError(
                "A Value's rows cannot be shuffled in place, since each is a view. Write "
                "x = x[rng.permutation(len(x))], or copy the row that is assigned."
            )
        )


def _check_holds_gradient(dtype: np.dtype, new: Operand) -> None:
    if not is_inexact(dtype) and not _is_constant(new) and is_inexact(new):
        raise drops_gradient(f"Writing into an array of {dtype}", "Give the array a float dtype.")


def stored_as(dtype: np.dtype, new: ArrayLike) -> Array:
    """`new` as it would be once written into an array of this dtype."""
    new = as_array(as_visible(new, MODE.get()))
    _check_holds_gradient(dtype, new)
    return new.astype(dtype, copy=False)


def set_imaginary_part(x: Value, new: ArrayLike) -> None:
    if not is_complex(x):
        raise TypeError("array does not have imaginary part to set")
    setitem(x.imag, ..., new)


def fill(x: Value, value: ArrayLike) -> None:
    setitem(x, ..., value)


def update(x: Value, ufunc: np.ufunc, other: ArrayLike) -> Array:
    """`x += other` and its kin."""
    other = as_visible(operand(other), MODE.get())
    new = FUNCTIONS[ufunc](x, other)
    by_constant = _is_constant(other) or (
        current_trace() is not None and not other._tags & USER_TAG
    )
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
    if by_constant and read.op is take and isinstance(new, Value):
        new._node.mark = Mark.STEPPED
    return new


def _is_stepped_part(new: Value, x: Value) -> bool:
    """Whether this write is the last third of `x[i] -= step`, which reads, updates and writes."""
    node: Node | None = new._node
    if new._node.mark is not Mark.STEPPED or new._alias is not None:
        return False
    while node is not None and node.op is not take:
        node = node.parents[0] if node.parents else None
    return node is not None and node.parents[0] is x._resolve()._node


def _may_be_constant(x: Value) -> bool:
    """A trace for `jit` tracks every float, so that its program serves either way."""
    trace = current_trace()
    return trace is not None and trace.all_live and x._tags == USER_TAG | TRACED


def _overwrite(x: Value, new: Array, steps_a_leaf: bool) -> None:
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


def apply_at(op: Operation, a: Array, indices: object, b: ArrayLike) -> None:
    """The method `at` of a ufunc."""
    template, arrays = parse(indices, a.shape)
    if isinstance(a, Value):
        b = operand(b)
        _check_holds_gradient(a.dtype, b)
        _write(op, a, b, arrays, template)
    else:
        new = op(b, a, *arrays, index=template)
        if isinstance(new, Value):
            new = read_if_constant(new, "Writing into a plain array", ASSIGNABLE)
        a[...] = new


FUNCTIONS[np.add, "at"] = partial(apply_at, accumulate)
