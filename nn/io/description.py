"""All that a model holds beside its parameters, as JSON and arrays. docs/saving.md has the format.

Data is described in full. Code is only named, so that it can be compared when the file is loaded.
"""

import contextlib
import copyreg
import functools
import inspect
import io
import threading
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable
from enum import Enum
from types import (
    BuiltinMethodType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, NamedTuple

import numpy as np

import autograd as ag
from nn._arguments import Tree
from nn._tree import MARKS, Path, dotted
from nn.io.forms import Form, Parts, data_form, is_tensor, members
from nn.io.functions import identity, is_from_library, is_public, names_in
from nn.io.safetensors import digest
from nn.module import Module

Node = Any  # JSON

CONSTANTS = "constants/"
PLAIN = (type(None), bool, int, float, str)
CONTAINERS = {kind.__name__: kind for kind in (list, set, dict, OrderedDict, Counter)}
ITEMS = "[]"  # the part that holds the items of another class of container
_HANDLES = (io.IOBase, type(threading.Lock()), type(threading.RLock()))
_HEAP_TYPE, _NO_CONSTRUCTOR = 1 << 9, 1 << 7  # flags of a class
_UNSHARED = ("tuple", "frozenset", "dtype", "scalar", "name", "method", "namedtuple", "enum")


class Description(NamedTuple):
    root: Node
    arrays: dict[str, np.ndarray]


def describe(model: Tree) -> Description:
    if not all(isinstance(leaf, ag.Value) for leaf in ag.leaves(model)):
        model = ag.tree_map(lambda _: ag.Value(0), model)
    describer = Describer(ag.leaves(model))
    return Description(describer.node(model, ()), describer.arrays)


class Describer:
    """Turns objects into nodes. `parameters` are saved separately, so they get placeholders."""

    def __init__(self, parameters: Iterable[Any] = ()) -> None:
        self.parameters = set(map(id, parameters))
        self.arrays: dict[str, np.ndarray] = {}
        self.seen: dict[int, tuple[int, Any]] = {}  # the reference keeps its id from being reused
        self.enclosing: dict[int, tuple[int, Any]] = {}  # the opaque things that the walk is in

    def node(self, thing: object, path: Path) -> Node:
        if type(thing) in PLAIN:
            return thing
        if id(thing) in self.parameters:
            return {"kind": "parameter"}
        if id(thing) in self.seen:
            return {"kind": "same", "id": self.seen[id(thing)][0]}
        kind, value, parts = self.form(thing, path)
        node: dict[str, Any] = {"kind": kind}
        if kind not in _UNSHARED:
            node["id"] = len(self.seen)
            self.seen[id(thing)] = len(self.seen), thing
        if kind == "tensor":
            value = CONSTANTS + ascii(dotted(path))[1:-1]
            value += f"#{node['id']}" * (value in self.arrays)
            self.arrays[value] = np.asarray(thing)
        if kind == "opaque":
            self.enclosing[id(thing)] = 0, thing
            value, parts = {"name": value, "digest": self.digest(parts, path)}, {}
            del self.enclosing[id(thing)]
        if value is not None:
            node["value"] = value
        if parts:
            items = parts.items()
            node["parts"] = [[self.key(k, path), self.node(x, (*path, k))] for k, x in items]
        return node

    def form(self, thing: object, path: Path) -> Form:
        try:
            return form_of(thing)
        except Exception as error:  # an unpicklable class may raise anything
            raise TypeError(
                f"The model's {dotted(path)!r} is a {type(thing).__name__}, which can be neither "
                f"saved nor compared ({error}). Keep its numbers in an array, or keep it outside "
                "the model."
            ) from error

    def key(self, key: object, path: Path) -> Node:
        """A key is described by itself, so that equal keys of two models have equal nodes."""
        if type(key) in PLAIN:
            return key
        describer = type(self)()
        describer.arrays = self.arrays
        return describer.node(key, (*path, "key"))

    def digest(self, thing: object, path: Path) -> str:
        """The same for equal things, whatever else the model holds."""
        arrays, seen = self.arrays, self.seen
        self.arrays, self.seen = {}, self.enclosing.copy()
        try:
            return digest(self.node(thing, path), self.arrays)
        finally:
            self.arrays, self.seen = arrays, seen


def form_of(thing: Any) -> Form:
    kind = type(thing)
    if isinstance(thing, ag.Value):  # and no parameter
        return Form("opaque", "Value", {"data": thing.data})
    if is_tensor(thing):
        return Form("tensor")
    if kind in CONTAINERS.values():
        return Form(kind.__name__, None, _items(thing))
    if isinstance(thing, type | ModuleType) or (callable(thing) and is_public(thing)):
        return Form("name", {"name": thing.__name__})
    if isinstance(thing, _HANDLES) and not isinstance(thing, io.BytesIO | io.StringIO):
        return Form("name", {"name": "stream" if isinstance(thing, io.IOBase) else "lock"})
    if kind is FunctionType:
        return _function_form(thing)
    if kind is functools.partial:
        parts = {"function": thing.func, "arguments": thing.args, "keywords": thing.keywords}
        return Form("partial", {"name": "partial"}, parts)
    if kind in (MethodType, BuiltinMethodType) and not isinstance(thing.__self__, ModuleType):
        return Form("method", {"name": thing.__name__}, {"self": thing.__self__})
    return data_form(thing) or _instance_form(thing)


def _items(container: Any) -> Parts:
    if isinstance(container, dict):
        return dict(container)
    return members(container) if isinstance(container, set) else dict(enumerate(container))


def _function_form(function: FunctionType) -> Form:
    code, parts = function.__code__, {}
    if is_from_library(function) and hasattr(function, "__wrapped__"):
        return Form("opaque", function.__name__, {"wrapped": inspect.unwrap(function)})
    for name, cell in zip(code.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):  # the variable has not been set
            parts[name] = cell.cell_contents
    value = identity(function)
    defaults = {
        name: x for name in ("__defaults__", "__kwdefaults__") if (x := getattr(function, name))
    }
    fixed = {name: x for name, x in vars(function).items() if name != "__wrapped__"}
    if "<" in code.co_qualname:  # a lambda or a closure is made anew, with data of its own
        parts |= defaults
    else:
        fixed |= defaults
    if fixed and not is_from_library(function):
        value["data"] = Describer().digest(fixed, (code.co_name,))
    return Form("function", value, parts)


def _instance_form(thing: Any) -> Form:
    kind, value = type(thing), {"name": type(thing).__name__}
    if isinstance(thing, Enum):
        return Form("enum", value, {"value": thing.value})
    if isinstance(thing, tuple) and hasattr(kind, "_make"):
        return Form("namedtuple", value, dict(zip(kind._fields, thing)))
    if kind is MappingProxyType:
        return Form("opaque", kind.__name__, dict(thing))
    if isinstance(thing, dict | list | set | deque):
        base = next((base for base in (dict, set) if isinstance(thing, base)), list)
        parts = _attributes(thing) | {ITEMS: base(thing)}
        if isinstance(thing, defaultdict):
            parts["default_factory"] = thing.default_factory
        if isinstance(thing, deque):
            value["name"] += f" of at most {thing.maxlen}"
        return Form("object", value, parts)
    if kind is SimpleNamespace or isinstance(thing, Module) or _has_only_attributes(kind):
        return Form("object", value, _attributes(thing))
    # Anything else shows its content by what it would give pickle. That is hashed, never loaded.
    reduce = copyreg.dispatch_table.get(kind)
    recipe: Any = reduce(thing) if reduce else thing.__reduce_ex__(4)
    if isinstance(recipe, str):
        inner = inspect.unwrap(thing)
        if inner is thing and not all(map(str.isidentifier, recipe.split("."))):
            raise TypeError("it does not show what it computes")
        return Form("opaque", recipe, {} if inner is thing else {"wrapped": inner})
    parts = {at: list(x) if at in (3, 4) and x else x for at, x in enumerate(recipe)}
    return Form("opaque", kind.__name__, parts)


def _has_only_attributes(kind: type) -> bool:
    """Whether a class is written in Python alone, so that an instance can hide nothing in C."""
    flags = {base.__flags__ & (_HEAP_TYPE | _NO_CONSTRUCTOR) for base in kind.__mro__[:-1]}
    is_usual = all(
        getattr(kind, name) is getattr(object, name) for name in ("__new__", "__reduce__")
    )
    return is_usual and flags <= {_HEAP_TYPE}


def _attributes(thing: object) -> Parts:
    state = object.__getstate__(thing)
    named, slots = state if isinstance(state, tuple) else (state, None)
    return {name: x for name, x in ((named or {}) | (slots or {})).items() if name != MARKS}


def fingerprint(setting: object, known: Iterable[Any]) -> str:
    """A digest of a loss, an optimizer or a class, with the code and the globals that it uses.

    What it refers to among `known`, which is the model that is being trained, is left out.
    """
    return _Fingerprinter(known).digest(setting, ())


class _Fingerprinter(Describer):
    MAX_REACH = 4  # steps through globals and classes; unlimited, it would hash whole libraries
    MAX_DEPTH = 60  # which keeps the walk within Python's limit on recursion

    def form(self, thing: Any, path: Path) -> Form:
        try:
            kind, value, parts = super().form(thing, path)
        except TypeError:  # it cannot be compared, but training can go on
            return Form("name", {"name": type(thing).__name__})
        if len(path) > self.MAX_DEPTH:
            return Form("name", {"name": kind})
        used: Any = None
        if kind == "object":
            used = type(thing)
        elif kind == "function" and not is_from_library(thing):
            names = sorted(names_in(thing.__code__) & thing.__globals__.keys())
            used = {name: thing.__globals__[name] for name in names}
        elif kind == "name" and isinstance(thing, type) and not is_from_library(thing):
            bases = [base for base in reversed(thing.__mro__) if not is_from_library(base)]
            used = {
                name: getattr(x, "fget", getattr(x, "__func__", x))
                for base in bases
                for name, x in vars(base).items()
                if type(x) is FunctionType or not name.startswith("__")
            }
            kind = "class"
        if used is not None and path.count("<uses>") < self.MAX_REACH:
            parts = parts | {"<uses>": used}
        return Form(kind, value, parts)
