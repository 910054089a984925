"""`np.array` and its kin, for Values and lists of them. Each copies exactly when NumPy's would."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from autograd.core.value import Value
from autograd.engine.aliasing import View
from autograd.engine.types import Array, DType
from autograd.ops.dispatch import as_array
from autograd.ops.labels import unlabelled
from autograd.ops.replacements import replaces
from autograd.ops.shapes.creation import assignable
from autograd.ops.shapes.joining import holds_values
from autograd.ops.shapes.reshaping import in_memory, with_rank

# NumPy's own, even while `ag.passthrough` replaces the names.
_plain, _plain_require = np.array, np.require


def stacked(nested: Any) -> Array:
    """Nested lists as one array. Unlike in `ag.array`, a Python float counts as float64."""
    if isinstance(nested, list | tuple):
        return np.stack(list(map(stacked, nested))) if holds_values(nested) else _plain(nested)
    return as_array(unlabelled(nested))


def _has_order(a: Array, order: str | None) -> bool:
    np.empty(0).ravel(order)  # type: ignore[arg-type]  # validates
    letter: Any = (order or "K").upper()
    return letter in "KA" or in_memory(a).flags[letter]


@replaces("numpy")
def array(
    object: Any,
    dtype: DType = None,
    *,
    copy: bool | None = True,
    order: Any = "K",
    subok: bool = False,
    ndmin: int = 0,
    ndmax: int = 0,
    like: Any = None,
) -> Array:
    if not holds_values(object):  # only `like` is a Value
        return assignable(_plain(object, dtype, order=order, ndmin=ndmin))
    a = stacked(object)
    if ndmax and a.ndim > ndmax:
        raise ValueError(f"The array has {a.ndim} axes, which is more than ndmax={ndmax}.")
    if copy is np._CopyMode.IF_NEEDED:
        copy = None
    wanted = a.dtype if dtype is None else np.dtype(dtype)
    converts = wanted != a.dtype
    is_new = converts or not isinstance(object, np.ndarray)
    reorders = not _has_order(a, order)
    if copy is not None and not copy and (is_new or reorders):
        raise ValueError("Unable to avoid copy while creating an array as requested.")
    if converts:
        a = a.astype(wanted)
    if not isinstance(a, np.ndarray):
        a = a[...]  # a scalar becomes an array without axes
    if reorders or (copy and not is_new):
        a = a.copy(order or "K")
    return with_rank(a, ndmin) if a.ndim < ndmin else a


def _as_array(
    a: Any,
    dtype: DType = None,
    order: str | None = None,
    *,
    device: Any = None,
    copy: bool | None = None,
    like: Any = None,
) -> Array:
    np.empty(0, device=device)  # validates
    return array(a, dtype, copy=copy, order=order, like=like)


asarray = replaces("numpy", "asarray")(_as_array)
asanyarray = replaces("numpy", "asanyarray")(_as_array)


@replaces("numpy")
def ascontiguousarray(a: Any, dtype: DType = None, *, like: Any = None) -> Array:
    return array(a, dtype, copy=None, order="C", ndmin=1, like=like)


@replaces("numpy")
def asfortranarray(a: Any, dtype: DType = None, *, like: Any = None) -> Array:
    return array(a, dtype, copy=None, order="F", ndmin=1, like=like)


@replaces("numpy")
def asarray_chkfinite(a: Any, dtype: DType = None, order: str | None = None) -> Array:
    a = asarray(a, dtype, order)
    if not np.all(np.isfinite(a)):
        raise ValueError("array must not contain infs or NaNs")
    return a


@replaces("numpy")
def require(
    a: Any, dtype: DType = None, requirements: Iterable[str] | None = None, *, like: Any = None
) -> Array:
    wanted = [name.upper() for name in requirements or ()]
    _plain_require(np.empty(0), None, wanted)  # type: ignore[arg-type]  # validates
    letters = {name[0] for name in wanted if name != "CONTIGUOUS"}
    order = "F" if "F" in letters else "C" if "C" in letters or "CONTIGUOUS" in wanted else "A"
    a = asarray(a, dtype, order, like=like)
    is_view = isinstance(a, Value) and type(a._alias) is View
    is_read_only = "W" in letters and not in_memory(a).flags.writeable
    return a.copy(order) if is_read_only or ("O" in letters and is_view) else a


@replaces("numpy")
def isscalar(element: Any) -> bool:
    return isinstance(element, np.generic | float | int | complex)  # a Value passes for its data
