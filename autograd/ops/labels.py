"""Values computed from pandas' series and frames.

A Value is positional, while pandas aligns by labels. So the labels go along with the result, and
a step that pandas would take differently raises.
"""

import itertools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from autograd.core.value import Value
from autograd.engine.aliasing import point, view
from autograd.engine.types import Function
from autograd.ops.dispatch import call_function
from autograd.ops.shapes.reshaping import reshape
from autograd.util.overrides import has_labels

_REMEDY = "Call .to_numpy() on the series or frame before it meets a Value."


class Labelled(Value):
    """`_outline` is a series or a frame with the labels, on which pandas shows what it would do."""

    __slots__ = ("_outline",)
    _outline: Any

    def __array_function__(self, function: Function, types: object, args: Any, kwargs: Any) -> Any:
        result = call_function(function, tuple(map(unlabelled, args)), kwargs)
        if not isinstance(result, Value):
            return result
        return _labelled(result, _in_pandas(function, args, kwargs))

    def __getitem__(self, index: Any) -> Any:
        parts = index if type(index) is tuple else (index,)
        if any(has_labels(part) for part in parts):
            _check_aligned("[...]", [(self._outline.index, part.index) for part in parts[:1]])
        result = unlabelled(self)[index]
        by_label = _in_pandas(operator.getitem, (self, index), {})
        if by_label is not None and not np.array_equal(by_label, np.asarray(self._outline)[index]):
            raise _differs(f"[{index!r}] picks by label")
        return _labelled(result, by_label)

    def __iter__(self) -> Any:
        return iter(unlabelled(self))


def _pandas_method(name: str) -> Function:
    def call(self: Labelled, *args: Any, **kwargs: Any) -> Any:
        if name in ("std", "var") and "ddof" not in kwargs:
            raise _differs(f".{name}() has ddof=1")
        result = getattr(unlabelled(self), name)(*args, **kwargs)
        outline = _in_pandas(getattr(type(self._outline), name), (self, *args), kwargs)
        if outline is not None and np.shape(outline) != np.shape(result):
            raise _differs(f".{name}() gives shape {np.shape(outline)}")
        return _labelled(result, outline)

    return call


_SHARED_METHODS = "all any astype clip copy cumprod cumsum dot max mean min prod round squeeze"
for _name in [*_SHARED_METHODS.split(), "std", "sum", "transpose", "var"]:
    setattr(Labelled, _name, _pandas_method(_name))
setattr(Labelled, "T", property(_pandas_method("transpose")))  # noqa: B010


def _differs(how: str) -> ValueError:
    return ValueError(f"This Value comes from a series or a frame, where {how}. {_REMEDY}")


def _outline_of(x: Any) -> Any:
    if type(x) is Labelled:
        return x._outline
    return x if has_labels(x) else None


def unlabelled(x: Any) -> Any:
    """The same numbers without labels. A write to them reaches `x`."""
    if type(x) is Labelled:
        return view(reshape, x, shape=x.shape)
    return np.asarray(x) if has_labels(x) else x


def _labelled(result: Any, outline: Any) -> Any:
    if not has_labels(outline) or outline.shape != getattr(result, "shape", None):
        return result
    if not isinstance(result, Value):  # under no_grad, pandas itself takes over
        return type(outline)(result, *outline.axes)
    labelled = object.__new__(Labelled)
    point(labelled, result)
    positions = np.arange(result.size, dtype=float).reshape(result.shape)
    labelled._alias, labelled._outline = result._alias, type(outline)(positions, *outline.axes)
    return labelled


def _in_pandas(function: Function, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """The call on outlines. None if pandas refuses it, and so it has only NumPy's meaning."""

    def outlined(x: Any) -> Any:
        if type(x) is Labelled:
            return x._outline
        return np.ones(x.shape, x.dtype) if isinstance(x, Value) else x

    try:
        with np.errstate(all="ignore"):
            return function(*map(outlined, args), **kwargs)
    except Exception:
        return None


def _check_aligned(operation: str, pairs: Any) -> None:
    for ours, theirs in pairs:
        if not ours.equals(theirs):
            raise ValueError(
                f"{operation} pairs a Value's elements by position, but pandas would align the "
                f"labels {list(ours[:4])} with {list(theirs[:4])}. Align them first, with "
                ".reindex or .align, or pair them by position with .to_numpy()."
            )


def with_labels(ufunc: np.ufunc, apply: Function, args: Sequence[Any]) -> Any:
    """Apply a ufunc to arguments of which some may have labels."""
    outlines = [outline for outline in map(_outline_of, args) if outline is not None]
    if not outlines:
        return apply(*args)
    outline = max(outlines, key=np.ndim)
    if ufunc.signature is None:
        for other in outlines:
            _check_aligned(ufunc.__name__, zip(outline.axes[::-1], other.axes[::-1]))
    else:
        for left, right in itertools.pairwise(outlines):
            _check_aligned(ufunc.__name__, [(left.axes[-1], right.axes[0])])
        outline = _in_pandas(operator.matmul, args, {})
    return _labelled(apply(*map(unlabelled, args)), outline)


def labelled_like(variable: Value, original: Any) -> Value:
    """A transform's variable, with the labels of the argument that it stands for."""
    return _labelled(variable, _outline_of(original))
