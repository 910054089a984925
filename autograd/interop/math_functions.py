"""The functions of `math`, for scalar Values. They raise where Python's would."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from autograd.core.value import Value
from autograd.engine.conversions import read_guarded
from autograd.engine.types import Function
from autograd.ops.replacements import REPLACEMENTS, replaces
from autograd.ops.shapes.joining import holds_values
from autograd.util.call_site import IS_CHECKING
from autograd.util.stand_ins import original_of


def _real(x: Any) -> Any:
    """An argument as `math` takes it: one real number, in double precision."""
    if not isinstance(x, Value):
        return np.float64(math.ldexp(x, 0))  # unlike `float`, this refuses text
    if x.shape or x.dtype.kind == "c":
        raise TypeError(f"math takes real scalars, not a {x.dtype} Value of shape {x.shape}.")
    return x.astype(np.float64, copy=False)


def _checked(name: str, function: Function) -> Function:
    original = original_of(getattr(math, name))

    def call(*args: Any) -> Any:
        numbers = [_real(x) for x in args]
        with np.errstate(all="ignore"):
            result = function(*numbers)
        # Outside the domain, or an overflow: let Python decide. A base of 0 gives a finite result.
        with IS_CHECKING.using(True):  # which the body of a loop may do too
            is_odd = not np.isfinite(result) or (
                name == "log" and len(args) == 2 and not numbers[1]
            )
        if is_odd:
            original(*[read_guarded(x) if isinstance(x, Value) else x for x in numbers])
        return result

    return call


def _special(name: str) -> Function:
    def call(x: Any) -> Any:
        import scipy.special

        return getattr(scipy.special, name)(x)

    return call


def _of_one(ufunc: Function) -> Function:
    return lambda x: ufunc(x)  # a ufunc would take a second argument for `out`


def _log(x: Any, base: Any = None) -> Any:
    return np.log(x) if base is None else np.log(x) / np.log(base)


def _length(*parts: Any) -> Any:
    return np.linalg.norm(np.stack(parts))


_SAME = "sqrt cbrt exp exp2 expm1 log2 log10 log1p sin cos tan sinh cosh tanh fabs degrees radians"
_SMOOTH: dict[str, Function] = {
    **{name: _of_one(getattr(np, name)) for name in _SAME.split()},
    **{
        f"a{name}": _of_one(getattr(np, f"arc{name}"))
        for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
    },
    **{name: _special(name) for name in ("erf", "erfc", "gamma")},
    "lgamma": _special("gammaln"),
    "log": _log,
    "pow": lambda x, y: np.power(x, y),
    "atan2": lambda y, x: np.arctan2(y, x),
    "copysign": lambda x, y: np.copysign(x, y),
    "fmod": lambda x, y: np.fmod(x, y),
    "hypot": lambda *parts: np.hypot(*parts) if len(parts) == 2 else _length(*parts),
}
for _name, _function in _SMOOTH.items():
    replaces("math", _name)(_checked(_name, _function))


def _discrete(test: Function, kind: type) -> Function:
    """A function whose result is a Python bool or int, and so has no derivative."""

    def call(x: Any) -> Any:
        result = test(_real(x))
        return kind(read_guarded(result) if isinstance(result, Value) else result)

    return call


for _name in ("isnan", "isinf", "isfinite"):
    replaces("math", _name)(_discrete(getattr(np, _name), bool))
for _name in ("floor", "ceil", "trunc"):
    replaces("math", _name)(_discrete(getattr(np, _name), int))


@replaces("math")
def isclose(a: Any, b: Any, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    math.isclose(0, 0, rel_tol=rel_tol, abs_tol=abs_tol)  # validates
    a, b = _real(a), _real(b)
    if not (np.isfinite(a) & np.isfinite(b)):
        return bool(a == b)
    return bool(abs(a - b) <= np.maximum(rel_tol * np.maximum(abs(a), abs(b)), abs_tol))


def _fsum(items: Iterable[Any], /) -> Any:
    terms = list(items)  # a generator shows whether it holds Values only once it has run
    if not holds_values(terms):
        return math.fsum(terms)
    # Each addition's rounding error is kept and added at the end, since terms may cancel.
    total = lost = np.float64(0)
    for term in map(_real, terms):
        new = total + term
        taken = new - total
        lost, total = lost + ((total - (new - taken)) + (term - taken)), new
    return total + lost if np.isfinite(total) else total


def _dist(p: Iterable[Any], q: Iterable[Any], /) -> Any:
    p, q = list(p), list(q)
    if not holds_values((p, q)):
        return math.dist(p, q)
    return _length(*[_real(a) - _real(b) for a, b in zip(p, q, strict=True)])


REPLACEMENTS["math", "fsum"], REPLACEMENTS["math", "dist"] = _fsum, _dist
