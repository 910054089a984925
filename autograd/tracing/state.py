"""The state that a function can reach, and a quick test that none of it has changed."""

from __future__ import annotations

import array
import collections
import dis
import functools
import gc
import importlib.util
import io
import itertools
import operator
import random
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator, MappingView
from contextvars import ContextVar
from types import (
    BuiltinMethodType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
)
from typing import Any

import numpy as np

from autograd.primitive import Primitive
from autograd.support.keeping import same_bits, snapshot
from autograd.support.source import Source
from autograd.support.trees import is_container
from autograd.tracing.randomness import PYTHONS_OWN, is_generator
from autograd.tracing.trace import IMMUTABLE
from autograd.value import Value

# Code from these packages keeps no state of its own that results depend on, so it is not read.
_ARRAY_LIBRARIES = {"numpy", "scipy", "pandas"}
_LIBRARIES = {*sys.stdlib_module_names, *_ARRAY_LIBRARIES, "autograd", "optree"}
# The objects of these are read by code that we do not read, so all their attributes count.
_READ_UNSEEN = {*_ARRAY_LIBRARIES, "functools", "queue"}
# These show what they hold to the garbage collector alone.
_HOLDERS = (MappingView, type(functools.cache(len)))
# Code that uses one of these may read any attribute.
_REFLECTION = {"getattr", "vars", "__dict__", "attrgetter", "asdict", "astuple", "replace"}
_MISSING = object()


def _package(module: Any) -> str:
    return str(module).partition(".")[0]


def _is_imported(thing: Any, user: FunctionType) -> bool:
    if isinstance(thing, FunctionType | type):
        return thing.__module__ != user.__module__
    return isinstance(thing, ModuleType)


@functools.lru_cache(maxsize=4096)
def _names(code: CodeType) -> tuple[set[str], set[str], set[str], set[str]]:
    """The attributes and globals that code names, the variables that it does more with than
    `.append` to, and the modules that it imports. A list that is only appended to is a log, and
    no result depends on it."""
    attributes, named, read, imported = set(code.co_names), set(), set(), set()
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for at, (this, following) in enumerate(itertools.pairwise(steps)):
        if this.opname == "IMPORT_NAME":  # after the number of leading dots, and the names
            imported.add("." * steps[at - 2].argval + this.argval)
            attributes.update(this.argval.split("."))
        if this.opname in ("LOAD_GLOBAL", "STORE_GLOBAL", "LOAD_NAME"):
            named.add(this.argval)
        is_variable = this.opname.endswith(("_GLOBAL", "_DEREF", "_NAME"))
        if is_variable and following.argval != "append":
            read.add(this.argval)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            for mine, theirs in zip((attributes, named, read, imported), _names(inner)):
                mine |= theirs
        # `getattr(x, "rate")` and `case Settings(rate=rate)` name an attribute by a string.
        texts = inner if type(inner) is tuple else [inner]
        attributes.update(text for text in texts if type(text) is str and text not in _REFLECTION)
    return attributes, named, read, imported


class Reach:
    """Everything reachable from `roots` by closures, named globals, containers and attributes."""

    def __init__(self, roots: Iterable[Any], with_tests: bool = True) -> None:
        self._with_tests = with_tests
        self.tests: list[tuple[Any, ...]] = []  # an expression with {} for each object after it
        self.arrays: list[Any] = []
        self.generators: list[Any] = []
        self.values: list[Value] = []
        self.logs: list[list[Any]] = []
        self._seen: dict[int, Any] = {}
        self.names = {"__call__", "data", "maps"}  # UserDict and ChainMap keep their contents so
        self._unnamed: list[tuple[Any, set[str]]] = []  # attributes that no code has named yet
        self._texts: set[str] = set()  # which `getattr` may take for names
        self._pending = list(roots)
        while self._pending:
            while self._pending:
                thing = self._pending.pop()
                if type(thing) is str:
                    self._texts.add(thing)
                elif not isinstance(thing, IMMUTABLE) and id(thing) not in self._seen:
                    self._seen[id(thing)] = thing
                    self._visit(thing)
            wanted = self.names | self._texts if self.names & {"getattr", "globals"} else self.names
            for namespace, names in self._unnamed:
                for name in names & wanted:
                    names.remove(name)
                    self._entry(namespace, name)
            if self.names & _REFLECTION:
                for namespace, names in self._unnamed:
                    while type(namespace) is dict and "__name__" not in namespace and names:
                        self._entry(namespace, names.pop())

    def _visit(self, thing: Any) -> None:
        if isinstance(thing, Value):
            self.values.append(thing)
        elif isinstance(thing, np.ndarray | bytearray | array.array | memoryview):
            self._array(thing)
        elif isinstance(thing, FunctionType):
            self._function(thing)
        elif isinstance(thing, MethodType | BuiltinMethodType | MethodWrapperType):
            self._pending += [thing.__self__, getattr(thing, "__func__", None)]
        elif isinstance(thing, functools.partial):
            self._pending += [thing.func, thing.args, thing.keywords]
        elif isinstance(thing, property):
            self._pending.append(thing.fget)
        elif isinstance(thing, Primitive):
            self._pending += [thing.forward, thing.vjp, *thing.rules]
        elif thing is random:  # so that a draw counts even if it is handed to another thread
            self.generators.append(PYTHONS_OWN)
        elif isinstance(thing, ModuleType):
            if _package(thing.__name__) not in _LIBRARIES:
                # What an installed package keeps private leads on into all the rest of it.
                is_installed = "-packages" in str(vars(thing).get("__file__"))
                names = {n for n in vars(thing) if not (is_installed and n.startswith("_"))}
                self._unnamed.append((vars(thing), names))
        elif isinstance(thing, type):
            self._class(thing)
        elif is_generator(thing):
            self.generators.append(thing)
        elif isinstance(thing, weakref.ref):
            self.tests.append(("{}() is {}", thing, thing()))
            self._pending.append(thing())
        elif isinstance(thing, ContextVar):
            self.tests.append(("{}.get(MISSING) is {}", thing, thing.get(_MISSING)))
            self._pending.append(thing.get(_MISSING))
        else:
            self._contents(thing)
            self._instance(thing)

    def _array(self, buffer: Any) -> None:
        self.arrays.append(buffer)
        self._pending.append(getattr(buffer, "_mask", None))
        if isinstance(buffer, np.ndarray) and buffer.dtype == object:
            self._pending += list(buffer.flat)

    def _function(self, function: FunctionType) -> None:
        attributes, named, read, imported = _names(function.__code__)
        is_library = _package(function.__globals__.get("__name__")) in _LIBRARIES
        self._pending += [function.__defaults__, function.__kwdefaults__]
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
            try:
                content = cell.cell_contents
            except ValueError:  # not assigned yet
                continue
            if not is_library:
                self.tests.append(("{}.cell_contents is {}", cell, content))
            self._follow(content, name in read)
        if is_library:
            return
        # Installed code is followed within its own module only, or there would be no end to it.
        is_installed = "-packages" in function.__code__.co_filename
        self.names |= attributes - _REFLECTION if is_installed else attributes
        for part in () if is_installed else ("__code__", "__defaults__", "__kwdefaults__"):
            # IPython's %autoreload replaces these in place.
            if (now := getattr(function, part)) is not None:
                self.tests.append((f"{{}}.{part} is {{}}", function, now))
        self._unnamed.append((vars(function), set(vars(function))))
        for name in named & function.__globals__.keys():
            if not (is_installed and _is_imported(function.__globals__[name], function)):
                self._entry(function.__globals__, name, name in read)
        if is_installed:
            return
        if "globals" in named:
            self._unnamed.append((function.__globals__, set(function.__globals__)))
        for name in imported:
            self._import(name, function.__globals__.get("__package__"))

    def _import(self, name: str, package: str | None) -> None:
        if name.startswith(".") and package:
            name = importlib.util.resolve_name(name, package)
        if _package(name) not in _LIBRARIES or name == "random":
            self.tests.append(("{}.get({}) is {}", sys.modules, name, sys.modules.get(name)))
            self._pending += [sys.modules.get(name), sys.modules.get(_package(name))]

    def _follow(self, thing: Any, is_read: bool) -> None:
        (self._pending if is_read or type(thing) is not list else self.logs).append(thing)

    def _entry(self, namespace: Any, name: str, is_read: bool = True) -> None:
        self.tests.append(("{}[{}] is {}", namespace, name, namespace[name]))
        self._follow(namespace[name], is_read)

    def _class(self, cls: type) -> None:
        self._pending += [*cls.__bases__, type(cls)]
        if _package(cls.__module__) not in _LIBRARIES:
            members = vars(cls)
            special = {n for n in members if n.startswith("__") and callable(members[n])}
            for name in special:
                self._entry(members, name)
            self.tests.append((f"len({{}}) == {len(members)}", members))  # none hides a base's yet
            self._unnamed.append((members, {n for n in members if not n.startswith("__")}))

    def _contents(self, thing: Any) -> None:
        if isinstance(thing, tuple | frozenset):
            self._pending += thing
        elif isinstance(thing, list | set | collections.deque):
            self._sequence(thing)
        elif isinstance(thing, dict | MappingProxyType):
            self._sequence(thing)
            self._sequence(thing.values())
        elif issubclass(type(thing), _HOLDERS):  # proxies may not answer to isinstance
            self._pending += gc.get_referents(thing)
        elif issubclass(type(thing), Iterator) and not issubclass(type(thing), io.IOBase):
            self.tests.append(("False",))  # there is no telling whether it has moved on

    def _sequence(self, items: Any) -> None:
        seen = tuple(items)
        self.tests.append((f"len({{}}) == {len(seen)}", items))
        self.tests.append(("all(map(is_, {}, {}))", items, seen))
        self._pending += seen

    def _instance(self, thing: Any) -> None:
        package = _package(type(thing).__module__)
        attributes = getattr(thing, "__dict__", None)
        if package == "autograd" or isinstance(thing, staticmethod | classmethod):
            self._pending.append(getattr(thing, "__wrapped__", None))
            return
        if package == "pandas" and hasattr(thing, "equals"):
            if self._with_tests:
                self.tests.append(("{}.equals({})", thing, thing.copy()))
            return
        self._pending.append(type(thing))
        if type(attributes) is dict:
            self._pending.append(attributes.get("__wrapped__"))
            self.tests.append((f"len({{}}.__dict__) == {len(attributes)}", thing))
            self.tests.append(("{}.__dict__ is {}", thing, attributes))
            if package in _READ_UNSEEN or is_container(thing):
                self._sequence(attributes.values())
            else:
                self._unnamed.append((attributes, set(attributes)))
        for cls in type(thing).__mro__:
            for name, member in vars(cls).items() if "__slots__" in vars(cls) else ():
                if isinstance(member, MemberDescriptorType):
                    content = getattr(thing, name, _MISSING)
                    self.tests.append(("getattr({}, {}, MISSING) is {}", thing, name, content))
                    self._pending.append(content)

    def watch(self) -> Callable[[], bool]:
        """A function that tells whether everything is still as it is now."""
        tests = list(self.tests)
        for buffer in self.arrays:
            tests.append(("same_bits(asarray({}), {})", buffer, snapshot(np.asarray(buffer))))
        source = Source(is_=operator.is_, same_bits=same_bits, asarray=np.asarray, MISSING=_MISSING)
        terms = {template.format(*map(source.constant, parts)): None for template, *parts in tests}
        source.add(f"try: return {' and '.join(terms) or True}")
        source.add("except (KeyError, ValueError): return False")  # something was deleted
        return source.function("")
