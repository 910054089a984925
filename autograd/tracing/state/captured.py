"""The state that running code can reach, and a quick test that none of it has changed."""

import builtins
import collections
import contextlib
import functools
import gc
import importlib.util
import io
import operator
import sys
import types
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, MappingView
from contextvars import ContextVar, copy_context
from types import (
    BuiltinMethodType,
    CellType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
)
from typing import Any, NamedTuple

import numpy as np

from autograd.core.value import Value
from autograd.engine.operation import Operation
from autograd.tracing.state.bytecode import mentions
from autograd.tracing.state.effects import is_reporter
from autograd.tracing.state.randomness import GENERATORS, Draws
from autograd.tracing.trace import IMMUTABLE
from autograd.util.memory import same_bits, snapshot
from autograd.util.ownership import is_engine, namespace_of
from autograd.util.pysource import Source
from autograd.util.stand_ins import original_of
from autograd.util.trees import is_container

Namespace = Mapping[str, Any]

_CACHE = type(functools.cache(len))
# These show what they hold to the garbage collector alone.
_HOLDERS = (MappingView, _CACHE, operator.attrgetter, operator.methodcaller, operator.itemgetter)
_IMMUTABLE_TYPE = 1 << 8  # among the flags of a class
_LABELS = {"__doc__", "__name__", "__dict__", "__module__"}  # of classes and modules
_LAZY_IMPORT = getattr(types, "LazyImportType", None)  # from Python 3.15 on
_MISSING = object()
_TERMS = {"is_": operator.is_, "same_bits": same_bits, "asarray": np.asarray, "MISSING": _MISSING}
_TERMS["original_of"] = original_of
_GONE = (KeyError, ValueError, AttributeError, ReferenceError)  # something was deleted


class Origin(NamedTuple):
    """The variable or attribute that led to a piece of state, and the code that named it."""

    name: str
    code: CodeType | None


class Test(NamedTuple):
    template: str  # an expression with {} for each part
    parts: tuple[Any, ...]
    origin: Origin

    def holds(self) -> bool:
        try:
            return bool(_evaluator(self.template)(*self.parts))
        except _GONE:
            return False


def first_failed(tests: Iterable[Test]) -> Test | None:
    return next((test for test in tests if not test.holds()), None)


@functools.cache
def _evaluator(template: str) -> Callable[..., object]:
    names = [f"part{at}" for at in range(template.count("{}"))]
    source = Source(**_TERMS)
    source.add(f"return {template.format(*names)}")
    return source.function(", ".join(names))


class CapturedState:
    """What is reachable from `roots`, and from the code that `enter` is told of.

    Code is entered just before it first runs, so its state is noted before it can change that.
    Containers count in full, and an attribute once some entered code names it.
    """

    def __init__(self, roots: Iterable[Any]) -> None:
        self._context = copy_context()  # as the call found it; a trace sets some variables itself
        self.tests: list[Test] = []
        self.arrays: list[Any] = []
        self.values: list[Value] = []
        self.iterators: list[Origin] = []  # there is no telling whether one has moved on
        self.hidden_calls: list[BuiltinMethodType] = []  # C calls these, which no hook sees
        self.draws = Draws()
        self.seen: dict[int, Any] = {}
        self.codes: set[int] = set()  # of the functions reached, which may or may not run
        self.places: set[int] = set()  # the globals of those
        self._roots = list(roots)
        self._entered: dict[tuple[int, int], tuple[CodeType, Namespace]] = {}
        self._on_entry: dict[tuple[int, int], list[Callable[[], None]]] = {}
        self._logs: dict[int, tuple[list[Any], tuple[Any, ...]]] = {}
        self._names: dict[str, CodeType | None] = {"__call__": None, "data": None}
        self._texts: set[str] = set()  # the strings reached, which may name modules
        self._unnamed: dict[int, tuple[Namespace, set[str]]] = {}  # by the id of their owner
        self._modules: list[Namespace] = []
        self._held: dict[int, list[Any]] = collections.defaultdict(list)  # by the holder's id
        self._pending: list[tuple[Any, Origin]] = []
        self._holder, self._origin = 0, Origin("an argument", None)
        self.add(self._roots)

    def add(self, things: Iterable[Any]) -> None:
        self._hold(*things)
        self._walk()

    def enter(self, code: CodeType, namespace: Namespace) -> None:
        if (id(code), id(namespace)) not in self._entered:
            self._enter(code, namespace)
            self._walk()

    def add_name(self, name: str, code: CodeType) -> None:
        """Note an attribute that `getattr` or its kin asks for, and that may not exist yet."""
        self._origin = Origin(name, code)
        if name not in self._names:
            self._names[name] = code
            self._walk()
        if not name.startswith("__"):
            for module in self._modules:
                if name not in module:
                    self._test("{} not in {}", name, module)

    def expose(self, things: Iterable[Any], code: CodeType, is_one_step: bool = False) -> None:
        """Watch every attribute of these and of what they hold, since `code` may read any.

        One step from a module cannot reach into what it holds, unless code names that.
        """
        pending, done = list(things), set()
        while pending:
            if id(thing := pending.pop()) not in done:
                done.add(id(thing))
                held = self._held.get(id(thing), [])
                if is_one_step and issubclass(type(thing), ModuleType):
                    named = {id(vars(thing)[name]) for name in vars(thing).keys() & self._names}
                    held = [each for each in held if id(each) in named]
                pending += held
        for owner in done & self._unnamed.keys():
            self._read(owner, {n: code for n in self._unnamed[owner][1] if not n.startswith("__")})
        self._walk()

    def expose_namespace(self, namespace: Namespace, code: CodeType) -> None:
        self._unnamed.setdefault(id(namespace), (namespace, set(namespace)))
        self.expose([namespace], code)

    def changed_arrays(self) -> list[Any]:
        tests = [test for test in self.tests if test.template.startswith("same_bits")]
        return [test.parts[0] for test in tests if not test.holds()]

    def stored_values(self, has_changed: bool) -> list[Value]:
        """The Values that the state holds now, in what may have been written to."""
        logged = [item for log, old in self._logs.values() for item in log[len(old) :]]
        later = CapturedState(logged)
        if has_changed:
            later._names.update(self._names)
            later.add([*self._roots, *self.seen.values()])
            for code, namespace in self._entered.values():
                later.enter(code, namespace)
        return later.values

    def watch(self) -> Callable[[], bool]:
        """A quick function that tells whether everything is still as it was first seen."""
        source = Source(**_TERMS, GONE=_GONE)
        terms = {t.template.format(*map(source.constant, t.parts)): None for t in self.tests}
        source.add(f"try: return {' and '.join(terms) or True}", "except GONE: return False")
        return source.function("")

    def _test(self, template: str, *parts: object) -> None:
        self.tests.append(Test(template, parts, self._origin))

    def _hold(self, *things: object) -> None:
        for thing in things:
            if type(thing) is str:
                self._texts.add(thing)
            elif not issubclass(type(thing), IMMUTABLE):
                self._held[self._holder].append(thing)
                self._pending.append((thing, self._origin))

    def _walk(self) -> None:
        while True:
            while self._pending:
                thing, self._origin = self._pending.pop()
                if id(thing) not in self.seen:
                    self.seen[id(thing)], self._holder = thing, id(thing)
                    self._visit(thing)
            for owner, (_, names) in list(self._unnamed.items()):
                if wanted := names & self._names.keys():
                    self._read(owner, {name: self._names[name] for name in wanted})
            if id(sys.modules) in self.seen:
                loaded = [sys.modules.get(name) for name in self._texts]
                self._hold(*[module for module in loaded if id(module) not in self.seen])
            if not self._pending:
                self._holder = 0
                return

    def _read(self, owner: int, wanted: Mapping[str, CodeType | None]) -> None:
        namespace, names = self._unnamed[owner]
        for name in wanted.keys() & names:
            names.remove(name)
            self._holder = owner
            self._entry(namespace, Origin(name, wanted[name]))

    def _entry(self, namespace: Namespace, origin: Origin, is_read: bool = True) -> None:
        self._origin, name = origin, origin.name
        if name in namespace:
            thing = original_of(namespace[name])
            if callable(thing):  # `ag.passthrough` may patch the name, in any thread
                same = "({}[{}] is {} or original_of({}[{}]) is {})"
                self._test(same, *(namespace, name, thing) * 2)
            elif type(thing) is _LAZY_IMPORT:  # a test that had it as a global would resolve it
                self._test("{}[{}] is {}[0]", namespace, name, (thing,))
            else:
                self._test("{}[{}] is {}", namespace, name, thing)
            self._follow(thing, is_read)
        else:
            self._test("{} not in {}", name, namespace)

    def _follow(self, thing: object, is_read: bool) -> None:
        if is_read or type(thing) is not list:
            self._hold(thing)
        else:  # a list that is only appended to is a log, and no result depends on it
            self._logs.setdefault(id(thing), (thing, tuple(thing)))

    def _enter(self, code: CodeType, namespace: Namespace) -> None:
        self._entered[id(code), id(namespace)] = code, namespace
        found, self._holder = mentions(code), 0
        self._texts |= found.texts
        self.codes.update(map(id, found.inner))
        if found.inner:
            self.places.add(id(namespace))
        self._names.update(dict.fromkeys(found.attributes - self._names.keys(), code))
        for name in found.globals:
            if name in namespace or not hasattr(builtins, name):
                self._entry(namespace, Origin(name, code), name in found.read)
        for name in found.imports:
            if name.startswith(".") and namespace.get("__package__"):
                name = importlib.util.resolve_name(name, namespace["__package__"])
            self._origin = Origin(name, code)
            self._test("{}.get({}) is {}", sys.modules, name, sys.modules.get(name))
            self._hold(sys.modules.get(name), sys.modules.get(name.partition(".")[0]))
        for action in self._on_entry.pop((id(code), id(namespace)), ()):
            action()

    def _when_entered(self, function: FunctionType, action: Callable[[], None]) -> None:
        self.codes.add(id(function.__code__))
        self.places.add(id(function.__globals__))
        key = id(function.__code__), id(function.__globals__)
        if key in self._entered:
            outer = self._holder, self._origin
            action()
            self._holder, self._origin = outer
        else:
            self._on_entry.setdefault(key, []).append(action)

    def _visit(self, thing: Any) -> None:
        kind = type(thing)  # a proxy can mislead isinstance
        if issubclass(kind, Value):
            self.values.append(thing)
        elif kind is FunctionType:
            self._function(thing)
        elif kind in (MethodType, BuiltinMethodType, MethodWrapperType):
            if not issubclass(type(thing.__self__), ModuleType):
                self._hold(thing.__self__, getattr(thing, "__func__", None))
        elif issubclass(kind, functools.partial):
            self._hold(thing.func, thing.args, thing.keywords)
            if type(thing.func) is BuiltinMethodType:
                self.hidden_calls.append(thing.func)
        elif kind in (staticmethod, classmethod):
            self._hold(thing.__func__)
        elif issubclass(kind, property):
            self._hold(thing.fget, thing.fset)
        elif issubclass(kind, Operation):
            self._hold(thing.forward, thing.vjp, *thing.rules)
        elif issubclass(kind, ModuleType):
            members = vars(thing)
            if not (thing is np or is_engine(members) or is_reporter(members)):
                self._unnamed[id(thing)] = members, members.keys() - _LABELS
                self._modules.append(members)
        elif issubclass(kind, type):
            self._class(thing)
        elif issubclass(kind, GENERATORS):
            self.draws.watch(thing)
        elif issubclass(kind, weakref.ref):
            self._test("{}() is {}", thing, thing())
            self._hold(thing())
        elif kind is ContextVar:
            self._test("{}.get(MISSING) is {}", thing, self._context.get(thing, _MISSING))
            self._hold(self._context.get(thing, _MISSING))
            self._hold(thing.get(_MISSING))
        elif issubclass(kind, io.IOBase):
            if not thing.closed and thing.readable() and not thing.writable():
                self.iterators.append(self._origin)
        elif hasattr(kind, "__pandas_priority__") and hasattr(kind, "equals"):
            self._test("{}.equals({})", thing, thing.copy())
        elif thing is not sys.modules:  # of which only the entries that are named count
            self._contents(thing)
            self._instance(thing)

    def _function(self, function: FunctionType) -> None:
        if is_engine(function.__globals__):  # a transform holds the function that it was given
            self._hold(*[content for _, _, content in _cells(function)])
        elif not is_reporter(function.__globals__):
            self._unnamed[id(function)] = vars(function), set(vars(function))
            self._when_entered(function, lambda: self._closure(function))

    def _closure(self, function: FunctionType) -> None:
        code, self._holder = function.__code__, 0
        self._origin = Origin(function.__name__, code)
        for part in "__code__", "__defaults__", "__kwdefaults__":
            if (now := getattr(function, part)) is not None:  # %autoreload replaces these in place
                self._test(f"{{}}.{part} is {{}}", function, now)
        self._hold(function.__defaults__, function.__kwdefaults__)
        for name, cell, content in _cells(function):
            self._origin = Origin(name, code)
            self._test("{}.cell_contents is {}", cell, content)
            self._follow(content, name in mentions(code).read)

    def _class(self, cls: type) -> None:
        home = namespace_of(cls)
        if cls.__flags__ & _IMMUTABLE_TYPE or is_engine(home) or is_reporter(home):
            return
        members = vars(cls)
        self._hold(*cls.__bases__, type(cls))
        self._test("len({}) == {}", members, len(members))  # a new one could hide a base's
        self._unnamed[id(cls)] = members, members.keys() - _LABELS
        for name, member in list(members.items()):
            # Operators and the engine call methods that no entered code names.
            function = member.fget if type(member) is property else original_of(member)
            if type(function) is FunctionType:
                read = functools.partial(self._read, id(cls), {name: function.__code__})
                self._when_entered(function, read)
            elif name.startswith("__") and callable(member):
                self._read(id(cls), {name: None})

    def _contents(self, thing: Any) -> None:
        kind = type(thing)
        if issubclass(kind, tuple | frozenset):
            self._hold(*thing)
        elif issubclass(kind, list | set | collections.deque):
            self._sequence(thing)
        elif issubclass(kind, dict | MappingProxyType):
            self._sequence(thing)
            self._sequence(thing.values())
        elif issubclass(kind, _HOLDERS):
            held = gc.get_referents(thing)
            self._hold(*held)
            names = [n for item in held for n in (item if type(item) is tuple else [item])]
            self._names.update({name: None for name in names if type(name) is str})
        elif issubclass(kind, Iterator):
            self.iterators.append(self._origin)
        elif issubclass(kind, np.ndarray) or _is_buffer(thing):
            self.arrays.append(thing)
            self._test("same_bits(asarray({}), {})", thing, snapshot(np.asarray(thing)))
            if issubclass(kind, np.ndarray) and thing.dtype == object:
                self._hold(*thing.flat)

    def _sequence(self, items: Collection[object]) -> None:
        seen = self._logs[id(items)][1] if id(items) in self._logs else tuple(items)
        self._test("len({}) == {}", items, len(seen))
        self._test("all(map(is_, {}, {}))", items, seen)
        self._hold(*seen)

    def _instance(self, thing: Any) -> None:
        cls = thing.__class__ if type(thing) in weakref.ProxyTypes else type(thing)
        attributes = getattr(thing, "__dict__", None)
        if is_engine(namespace_of(cls)):
            self._hold(getattr(thing, "__wrapped__", None))
            return
        if is_reporter(namespace_of(cls)):
            return
        self._hold(cls)
        if type(attributes) is dict and cls not in (np.ufunc, type(np.sum)):
            self._hold(attributes.get("__wrapped__"))
            self._test("len({}.__dict__) == {}", thing, len(attributes))
            self._test("{}.__dict__ is {}", thing, attributes)
            if is_container(thing) or issubclass(cls, np.ndarray):  # these are read from C
                self._sequence(attributes.values())
            else:
                self._unnamed[id(thing)] = attributes, set(attributes)
        for base in cls.__mro__:
            for name, member in vars(base).items() if "__slots__" in vars(base) else ():
                if isinstance(member, MemberDescriptorType):
                    content = getattr(thing, name, _MISSING)
                    self._test("getattr({}, {}, MISSING) is {}", thing, name, content)
                    self._hold(content)


def _cells(function: FunctionType) -> Iterator[tuple[str, CellType, Any]]:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):  # not assigned yet
            yield name, cell, cell.cell_contents


def _is_buffer(thing: Any) -> bool:
    try:
        np.asarray(memoryview(thing))
    except (TypeError, ValueError):
        return False
    return True
