"""From a NumPy call on a Value to the code that stands in for it, or to a loud refusal."""

import functools
import inspect
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from autograd.core.mode import MODE, TRACED
from autograd.core.value import Value, value_of
from autograd.engine.conversions import read_guarded
from autograd.engine.operation import CLEAN_DTYPES, operand
from autograd.engine.python_floats import as_numpy_float, is_python_number
from autograd.engine.remedies import ASSIGNABLE
from autograd.engine.types import DType, Function
from autograd.errors import drops_gradient, unsupported
from autograd.tracing.trace import current_trace
from autograd.util.arrays import is_inexact
from autograd.util.purity import has_effects
from autograd.util.scopes import SCOPE, Scope
from autograd.util.trees import leaves, tree_map

# NumPy function, ufunc or (ufunc, method) -> what stands in for it when an argument is a Value.
FUNCTIONS: dict[Any, Function] = {}

# Keywords that are accepted everywhere at NumPy's default, where they ask for nothing.
_DEFAULTS: dict[str, Any] = {"where": True, "casting": "same_kind"}
_DEFAULTS |= dict.fromkeys(["out", "dtype", "like", "device"])
_NO_VALUE = np._NoValue
_FOREIGN_KEYWORDS = {"dim": "axis", "keepdim": "keepdims"}  # PyTorch's

# Name in scipy.special -> what stands in for it, waiting for somebody else to import SciPy.
SPECIAL: dict[str, Function] = {}


def as_array(x: object) -> Any:
    """A Value or an ndarray for anything array-like."""
    if type(x) is np.ndarray and x.dtype in CLEAN_DTYPES:
        return x
    if type(x) is not Value:
        x = as_numpy_float(operand(x))
        if type(x) is not Value:
            return x if isinstance(x, Value) else np.asarray(x)
    # A traced Python number has no dtype of its own until NumPy gives it one.
    return x.astype(x.dtype) if type(x._data) is float else x


def floating(x: object) -> Any:
    """`as_array`, with integers and booleans as float64."""
    x = as_array(x)
    return x if is_inexact(x) else x.astype(np.float64)


def implements(*functions: Any, arrays: int = 1, view: bool = False) -> Function:
    """Register a function, composed of other operations, to stand in for NumPy's `functions`.

    Its first `arrays` parameters arrive as Values or ndarrays. It names only the keywords that it
    supports, and `out` where later parameters need it to hold a place; others are refused. The
    result is independent of the arguments unless `view` says that NumPy's is not.
    """

    def register(body: Function) -> Function:
        name = public_name(functions[0])
        code = body.__code__
        positional = code.co_varnames[: code.co_argcount]
        named = set(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]) - {"out"}
        settings = named - set(positional[:arrays])
        takes_any = bool(code.co_flags & inspect.CO_VARKEYWORDS)
        out_at = positional.index("out") if "out" in positional else None
        max_args = np.inf if code.co_flags & inspect.CO_VARARGS else len(positional)

        def refused(what: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
            own = getattr(*functions[0]) if isinstance(functions[0], tuple) else functions[0]
            return _without_gradient(own, what, args, kwargs)

        @functools.wraps(body)
        def composed(*args: Any, **kwargs: Any) -> Any:
            if len(args) > max_args:
                what = f"{name} with {len(args)} positional arguments (such as out)"
                return refused(what, args, kwargs)
            if out_at is not None and len(args) > out_at and args[out_at] is not None:
                return refused(f"The argument out= of {name}", args, kwargs)
            for key, given in list(kwargs.items()) if kwargs else ():
                if key in settings and given is not _NO_VALUE:
                    continue
                if given is _NO_VALUE or (key not in named and _is_default(key, given)):
                    del kwargs[key]
                elif key in positional[:arrays]:
                    kwargs[key] = as_array(given)
                elif key in _FOREIGN_KEYWORDS:
                    raise TypeError(
                        f"{name} has no {key}=. NumPy writes {_FOREIGN_KEYWORDS[key]}=."
                    )
                elif key not in named and not takes_any:
                    return refused(f"The keyword {key}= of {name}", args, kwargs)
            token = SCOPE.set(Scope(name, SCOPE.get(), True))
            try:
                result = body(*map(as_array, args[:arrays]), *args[arrays:], **kwargs)
                return result if view else _independent(result, (*args, *kwargs.values()))
            finally:
                SCOPE.reset(token)

        for function in functions:
            FUNCTIONS[function] = composed
        return composed

    return register


def public_name(function: Any) -> str:
    if isinstance(function, tuple):  # a ufunc and one of its methods
        return f"{public_name(function[0])}.{function[1]}"
    is_special = isinstance(function, np.ufunc) and function.__name__ in SPECIAL
    is_special = is_special and function is not getattr(np, function.__name__, None)  # as log1p
    module = "scipy.special" if is_special else getattr(function, "__module__", None) or "numpy"
    return f"{module.replace('numpy', 'np')}.{function.__name__}"


def register_special() -> None:
    """Enter the ufuncs of scipy.special in the registry. Until it is imported, none can arrive."""
    module = sys.modules.get("scipy.special")
    for name, body in SPECIAL.items():
        if hasattr(module, name):
            FUNCTIONS.setdefault(getattr(module, name), body)


def _is_default(key: str, given: object) -> bool:
    if key == "device" and given == Value.device:
        return True
    default = _DEFAULTS.get(key, _NO_VALUE)
    return given is default or (isinstance(given, str) and given == default)


def _independent(result: Any, args: tuple[Any, ...]) -> Any:
    """The result, as something that no write to an argument shows in, nor the other way."""
    if isinstance(result, Value):
        if result._alias is not None:
            result = result._resolve()
            return value_of(result._data, result._node, result._tags).copy()
        for arg in args:
            if arg is result:
                return result.copy()
    elif type(result) is np.ndarray:
        if result.base is not None or any(arg is result for arg in args):
            return result.copy("K")
    elif type(result) in (tuple, list):
        return type(result)([_independent(part, args) for part in result])
    return result


def call_function(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    known = FUNCTIONS.get(function)
    if known is not None:
        return known(*args, **kwargs)
    return _without_gradient(function, f"{function.__module__}.{function.__name__}", args, kwargs)


def call_ufunc(ufunc: np.ufunc, how: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if ufunc not in FUNCTIONS:
        register_special()
    if how == "outer" and ufunc in FUNCTIONS:
        a, b = map(as_array, args)
        how, args = "__call__", (a.reshape(a.shape + (1,) * b.ndim), b)
    known = FUNCTIONS.get(ufunc if how == "__call__" else (ufunc, how))
    if known is None:
        name = ufunc.__name__ if how == "__call__" else f"{ufunc.__name__}.{how}"
        return _without_gradient(getattr(ufunc, how), f"The ufunc {name}", args, kwargs)
    if how != "__call__":
        return known(*args, **kwargs)
    if kwargs:
        return _call_with_keywords(ufunc, known, args, kwargs)
    if current_trace() is not None and not any(map(_has_dtype, args)):
        args = tuple(map(as_array, args))  # unlike an operator, a ufunc never gives a Python float
    return known(*args)


def _has_dtype(arg: Any) -> bool:
    return hasattr(arg._data if isinstance(arg, Value) else arg, "dtype")


def _call_with_keywords(ufunc: np.ufunc, known: Function, args: Sequence[Any], kwargs: Any) -> Any:
    extra = {key: given for key, given in kwargs.items() if not _is_default(key, given)}
    if ufunc.signature and "axis" in extra and len(extra) == 1 and ufunc is np.vecdot:
        return known(*[np.moveaxis(as_array(arg), extra["axis"], -1) for arg in args])
    if _writes_into_values(ufunc, extra):
        return _call_into(ufunc, known, args, **extra)
    if extra.keys() <= {"dtype"}:
        if extra:
            ufunc(*[np.ones((1,) * np.ndim(a), as_array(a).dtype) for a in args], **extra)
            args = [as_array(arg) for arg in args]
            loop = ufunc.resolve_dtypes(
                (*[arg.dtype for arg in args], *[None] * ufunc.nout),
                signature=(*[None] * ufunc.nin, *[np.dtype(extra["dtype"])] * ufunc.nout),
            )
            args = [arg.astype(dtype) for arg, dtype in zip(args, loop)]
        return known(*args)
    if "out" in extra and not isinstance(extra["out"][0], Value) and _is_tracked((args, kwargs)):
        raise drops_gradient(
            "Writing into a plain array (by out=, or as in `array += v`)", ASSIGNABLE
        )
    key = next(key for key in extra if key != "dtype")
    return _without_gradient(ufunc, f"The keyword {key}= of np.{ufunc.__name__}", args, kwargs)


def _writes_into_values(ufunc: np.ufunc, extra: dict[str, Any]) -> bool:
    allowed = {"out", "dtype", "casting"} | (set() if ufunc.signature else {"where"})
    targets = extra.get("out", [None])
    return extra.keys() <= allowed and all(isinstance(target, Value) for target in targets)


def as_mask(where: object) -> Any:
    """NumPy's `where=` as a boolean array."""
    mask = as_array(where)
    if isinstance(where, np.ndarray) and mask.dtype != bool:
        raise TypeError(f"where= must be boolean, but has dtype {mask.dtype}.")
    return mask.astype(bool, copy=False)


def _call_into(
    ufunc: np.ufunc,
    known: Function,
    args: Sequence[Any],
    out: tuple[Value, ...],
    where: Any = True,
    casting: Any = "same_kind",
    dtype: DType = None,
) -> Any:
    """A ufunc with Values as its `out=`."""
    has_effects()
    if not all(isinstance(target, np.ndarray) for target in out):
        raise TypeError("out= must be an array, not a scalar.")
    if where is not True:
        where = as_mask(where)
        # NumPy skips the other elements, so they must not warn, as of a division by zero.
        args = [x if is_python_number(x) else as_array(x) for x in args]
        args = [np.where(where, x, x.dtype.type(1)) if hasattr(x, "dtype") else x for x in args]
    results = _call_with_keywords(ufunc, known, args, {"dtype": dtype})
    for target, result in zip(out, results if ufunc.nout > 1 else [results]):
        result = as_array(result)
        if not np.can_cast(result.dtype, target.dtype, casting):
            raise TypeError(f"A result of {result.dtype} cannot be written into {target.dtype}.")
        if where is not True:
            result = np.where(where, result, target)
        if np.broadcast_shapes(result.shape, target.shape) != target.shape or (
            ufunc.signature and result.shape != target.shape[target.ndim - result.ndim :]
        ):
            raise ValueError(f"A result of shape {result.shape} does not fit out= {target.shape}.")
        target[...] = result
    return out if ufunc.nout > 1 else out[0]


def _is_tracked(tree: object) -> bool:
    """Whether anything in the tree is a Value that a gradient may flow through."""
    visible = MODE.get().visible & ~TRACED
    values = [leaf._resolve() for leaf in leaves(tree) if isinstance(leaf, Value)]
    return any(value._tags & visible and is_inexact(value) for value in values)


def _without_gradient(function: Function, what: str, args: Sequence[Any], kwargs: Any) -> Any:
    """Let NumPy itself run what we have no code for, if no gradient is at stake."""
    found = [leaf for leaf in leaves((args, kwargs)) if isinstance(leaf, Value)]
    if not found or _is_tracked((args, kwargs)):
        raise unsupported(what)

    def plain(leaf: Any) -> Any:
        if not isinstance(leaf, Value):
            return leaf
        if current_trace() is None or not leaf._resolve()._tags & TRACED:
            return leaf.data
        return np.broadcast_to(read_guarded(leaf), leaf.shape)  # read-only: a write would be lost

    args, kwargs = tree_map(plain, (args, kwargs))
    return function(*args, **kwargs)
