"""What takes the place of one of SciPy's distributions, frozen or not."""

import functools
from typing import Any

import numpy as np
import scipy.stats

from autograd.engine.types import Array, Function
from autograd.errors import unsupported
from autograd.ops.dispatch import as_array
from autograd.ops.replacements import REPLACEMENTS
from autograd.ops.shapes.joining import holds_values
from autograd.util.arrays import is_complex


def double(x: object) -> Array:
    """An argument as float64, in which SciPy's distributions compute."""
    array = as_array(x)
    if is_complex(array):
        raise unsupported("A distribution of complex numbers")
    return array if array.dtype == np.float64 else array.astype(np.float64)


def nan_unless(valid: Any) -> Array:
    """A factor of 1 or NaN. Unlike `np.where`, it makes the gradient NaN with the value."""
    return np.where(valid, 1.0, np.nan)


def _has_values(args: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
    return holds_values((*args, *keywords.values()))


class Distribution:
    """`methods` serve the calls that hold a Value. Everything else is SciPy's."""

    def __init__(self, name: str, methods: dict[str, Function]) -> None:
        self._name, self._original, self._methods = name, getattr(scipy.stats, name), methods
        self.__doc__ = self._original.__doc__
        for method, body in methods.items():
            setattr(self, method, _either(body, getattr(self._original, method)))
        REPLACEMENTS["scipy.stats", name] = self

    def __call__(self, *args: Any, **keywords: Any) -> "Frozen":
        return Frozen(self, args, keywords)

    freeze = __call__

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)

    def __reduce__(self) -> tuple[Function, tuple[str]]:
        return _named, (self._name,)

    def __repr__(self) -> str:
        return f"<autograd.scipy.stats.{self._name}>"


def _named(name: str) -> Distribution:
    return REPLACEMENTS["scipy.stats", name]


def _either(body: Function, original: Function) -> Function:
    @functools.wraps(original)
    def either(*args: Any, **keywords: Any) -> Any:
        return (body if _has_values(args, keywords) else original)(*args, **keywords)

    return either


class Frozen:
    """A distribution with its parameters. Even if they are plain, the point may be a Value."""

    def __init__(self, of: Distribution, args: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        self._of, self.args, self.kwds = of, args, keywords

    @functools.cached_property
    def _original(self) -> Any:
        """Made late, since that takes SciPy far longer than a density does."""
        return self._of._original(*self.args, **self.kwds)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name in ("_of", "_original"):  # as while it is unpickled
            raise AttributeError(name)
        if name in self._of._methods:
            return functools.partial(self._call, name)
        return getattr(self._original, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("_of", "args", "kwds"):
            super().__setattr__(name, value)
        else:  # such as random_state
            setattr(self._original, name, value)

    def _call(self, method: str, *point: Any, **named: Any) -> Any:
        if not _has_values(point, named) and not _has_values(self.args, self.kwds):
            return getattr(self._original, method)(*point, **named)
        point += tuple([named.pop(key) for key in ("x", "k") if key in named])
        if len(point) != (method != "entropy"):
            raise TypeError(f"{method} of a frozen distribution was given {len(point)} points.")
        keywords = {key: given for key, given in self.kwds.items() if key != "seed"}
        return self._of._methods[method](*point, *self.args, **keywords, **named)
