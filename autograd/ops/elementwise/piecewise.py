"""Functions that choose among their arguments or test them, composed of comparisons and `where`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from autograd.core.value import Value
from autograd.engine.operation import operand, stop
from autograd.engine.types import Array
from autograd.errors import unsupported
from autograd.ops.dispatch import as_array, implements
from autograd.ops.elementwise.arithmetic import complex_of
from autograd.util.arrays import is_complex, is_inexact

_ABSENT: Any = object()


# The ufunc is what `array.clip` calls.
@implements(np.clip, np._core.umath.clip)  # type: ignore[attr-defined]
def _clip(
    a: Array,
    a_min: ArrayLike | None = _ABSENT,
    a_max: ArrayLike | None = _ABSENT,
    out: None = None,
    *,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
) -> Array:
    if (a_min is _ABSENT) != (a_max is _ABSENT):
        raise TypeError("np.clip needs both a_min and a_max. Pass None for no bound.")
    if a_min is not _ABSENT:
        if min is not None or max is not None:
            raise ValueError("np.clip takes either a_min and a_max, or min= and max=.")
        min, max = a_min, a_max
    if a.dtype.kind in "iu":  # a bound beyond the dtype's range is no bound, and no error
        min = None if type(min) is int and min < np.iinfo(a.dtype).min else min
        max = None if type(max) is int and max > np.iinfo(a.dtype).max else max
    a = a if min is None else np.maximum(a, operand(min))
    return a if max is None else np.minimum(a, operand(max))


def clip(x: Value, min: Any = None, max: Any = None, out: None = None, **keywords: Any) -> Array:
    return _clip(x, min, max, out, **keywords)


@implements(np.select, arrays=0)
def _select(condlist: Any, choicelist: Sequence[ArrayLike], default: ArrayLike = 0) -> Array:
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ValueError("np.select needs at least one condition, and one choice for each.")
    conditions, choices = list(map(as_array, condlist)), list(map(operand, choicelist))
    if any(condition.dtype != bool for condition in conditions):
        raise TypeError("The conditions of np.select must be boolean.")
    dtype = np.result_type(*choices, operand(default))
    result = as_array(default).astype(dtype)
    for condition, choice in zip(conditions[::-1], choices[::-1]):
        result = np.where(condition, as_array(choice).astype(dtype, copy=False), result)
    return result


@implements(np.nan_to_num)
def _nan_to_num(
    x: Array, copy: bool = True, nan: ArrayLike = 0.0, posinf: Any = None, neginf: Any = None
) -> Array:
    if not copy:
        raise unsupported("The keyword copy=False of np.nan_to_num")
    if is_complex(x):
        return complex_of(
            *[_nan_to_num(part, copy, nan, posinf, neginf) for part in (x.real, x.imag)]
        )
    if not is_inexact(x):
        return x
    largest = np.finfo(x.dtype).max
    fills = [nan, largest if posinf is None else posinf, -largest if neginf is None else neginf]
    return _select(
        [np.isnan(x), x == np.inf, x == -np.inf], [as_array(f).astype(x.dtype) for f in fills], x
    )


@implements(np.isclose, arrays=0)
def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Array:
    a, b, rtol, atol = map(stop, (a, b, rtol, atol))
    b = b * 1.0  # integers could wrap around
    with np.errstate(invalid="ignore"):
        close = np.less_equal(abs(a - b), atol + rtol * abs(b)) & np.isfinite(b) | np.equal(a, b)
    return close | (np.isnan(a) & np.isnan(b)) if equal_nan else close


def _holds_everywhere(holds: ArrayLike) -> Value | bool:
    """Python's bool, as NumPy gives, unless it is traced."""
    holds = np.all(holds)
    return holds if isinstance(holds, Value) else bool(holds)


def same(a: Array, b: Array) -> Array:
    """Equality under which NaN equals itself."""
    missing = np.isnan(b)
    may_be_missing = isinstance(missing, Value) or missing.any()
    return (a == b) | (np.isnan(a) & missing) if may_be_missing else a == b


@implements(np.allclose, arrays=0)
def _allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    return _holds_everywhere(_isclose(a, b, rtol, atol, equal_nan))


@implements(np.array_equal, arrays=2)
def _array_equal(a1: Array, a2: Array, equal_nan: bool = False) -> Value | bool:
    return a1.shape == a2.shape and _holds_everywhere(same(a1, a2) if equal_nan else a1 == a2)


@implements(np.array_equiv, arrays=2)
def _array_equiv(a1: Array, a2: Array) -> Value | bool:
    broadcasts = all(m == n or 1 in (m, n) for m, n in zip(a1.shape[::-1], a2.shape[::-1]))
    return broadcasts and _holds_everywhere(a1 == a2)


implements(np.fix)(lambda x: np.trunc(x))
implements(np.isposinf)(lambda x: x == np.inf)
implements(np.isneginf)(lambda x: x == -np.inf)
