"""A stand-in for each entry of the table of replacements."""

import importlib
import sys
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from autograd.interop import math_functions  # noqa: F401 (it fills the table)
from autograd.numpy.vectorizing import vectorize
from autograd.ops.replacements import REPLACEMENTS
from autograd.ops.shapes.joining import holds_values
from autograd.util.stand_ins import StandIn, original_of

_OF_SCIPY = (
    *("fft", "integrate", "linalg", "optimize", "signal", "sparse", "sparse.linalg"),
    *("spatial", "spatial.distance", "special", "stats"),
)
# Compiled code fills what these give, and would crash on a Value.
_ALLOCATING = {"zeros", "empty", "ones", "full", "eye", "identity"}

FUNCTIONS: dict[int, StandIn] = {}  # by the id of the original
METHODS: dict[tuple[type, str], StandIn] = {}  # by the class that defines the original
_made: set[tuple[str, str]] = set()
_loaded: set[str] = set()


def _vectorized(instance: np.vectorize, /, *args: Any, **kwargs: Any) -> Any:
    cls = vectorize if holds_values((*args, *kwargs.values())) else np.vectorize
    return cls.__call__(instance, *args, **kwargs)


# The class stays NumPy's, so this serves the functions that were vectorized earlier too.
METHODS[np.vectorize, "__call__"] = StandIn(np.vectorize.__call__, _vectorized)


def _is_importing(module: object) -> bool:
    spec = object.__getattribute__(module, "__dict__").get("__spec__")
    return bool(getattr(spec, "_initializing", False))


def load_replacements() -> None:
    """Fill the table, for the parts of SciPy that somebody has imported."""
    present = [name for name in _OF_SCIPY if f"scipy.{name}" in sys.modules]
    ready = [f"autograd.scipy.{n}" for n in present if not _is_importing(sys.modules[f"scipy.{n}"])]
    for name in ready:
        if name not in _loaded:
            try:
                importlib.import_module(name)
            except ModuleNotFoundError as error:  # that part has no replacements
                if not f"{name}.".startswith(f"{error.name}."):
                    raise
            _loaded.add(name)


def make_stand_ins() -> bool:
    """Catch up with the table. True if it has grown."""
    if len(REPLACEMENTS) == len(_made):
        return False
    for (module, name), replacement in list(REPLACEMENTS.items()):
        if (module, name) not in _made:
            _made.add((module, name))
            if (module, name) == ("scipy.sparse", "csr_array"):
                from autograd.interop.sparse_classes import method_stand_ins  # it imports SciPy

                METHODS.update(method_stand_ins())
            if not (module == "numpy" and name.removesuffix("_like") in _ALLOCATING):
                _make(original_of(getattr(sys.modules[module], name)), replacement)
    return True


def _make(original: Any, replacement: Any) -> None:
    # A class must stay one for `isinstance`, and a ufunc has a hook of its own.
    if original is replacement or isinstance(original, type) or hasattr(original, "nin"):
        return
    if hasattr(original, "__name__"):
        FUNCTIONS.setdefault(id(original), StandIn(original, replacement))
        return
    # An object, such as a distribution. Patching its methods serves everybody who holds it.
    for name in (*getattr(replacement, "__dict__", ()), "__call__", "__getitem__"):
        owner = next((cls for cls in type(original).__mro__ if name in vars(cls)), None)
        if owner is None or not hasattr(replacement, name):
            continue
        method = original_of(vars(owner)[name])
        if type(method) is FunctionType:
            stand_in = METHODS.setdefault((owner, name), StandIn(method, _ByInstance(method)))
            stand_in.replacement.served[type(original)] = original, getattr(replacement, name)


class _ByInstance:
    """Leads a method to the replacement for its `self`, since many objects share the method."""

    def __init__(self, method: FunctionType) -> None:
        self.method = method
        self.served: dict[type, tuple[Any, Any]] = {}

    def __call__(self, instance: Any, /, *args: Any, **kwargs: Any) -> Any:
        original, replacement = self.served.get(type(instance), (None, None))
        is_served = replacement is not None and _is_copy(instance, original)
        if is_served and holds_values((*args, *kwargs.values())):
            return replacement(*args, **kwargs)
        return self.method(instance, *args, **kwargs)


def _is_copy(instance: Any, original: Any) -> bool:
    """A frozen distribution has a copy of SciPy's instance. Its support must be the same."""
    if instance is original:
        return True
    return hasattr(original, "a") and (instance.a, instance.b) == (original.a, original.b)


def stand_in_for(function: Any) -> Any:
    """What to call for a function that was looked up before the names were patched."""
    if type(function) is MethodType:
        for stand_in in METHODS.values():
            if stand_in == function.__func__:
                return MethodType(stand_in.replacement, function.__self__)
    found = FUNCTIONS.get(id(original_of(function)))
    return function if found is None else found.replacement
