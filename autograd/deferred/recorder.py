"""Putting a call off: its arguments become a key, which leads on from the calls before it."""

from __future__ import annotations

import contextlib
import functools
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy import float64, ndarray
from numpy.lib.stride_tricks import as_strided

from autograd.core.mode import EAGER, MODE, TRACED, Mode
from autograd.core.node import Args, Node, leaf, tick
from autograd.core.value import Value, constant
from autograd.deferred.account import MAX_CALLS, Account
from autograd.deferred.backlog import IS_EAGER, Backlog
from autograd.deferred.calls import (
    NUMBER,
    Fixed,
    Key,
    Kind,
    Nested,
    Outcome,
    Prefix,
    Stranger,
    Verdict,
    examined,
    general,
    input_at,
    item_at,
    overlapping,
)
from autograd.deferred.costs import running_cost
from autograd.deferred.methods import Switch
from autograd.deferred.programs import results_of_pass
from autograd.deferred.strictness import Strictness
from autograd.deferred.values import Deferred, DeferredView
from autograd.engine.python_floats import PythonFloat
from autograd.engine.types import Function
from autograd.transforms.tape import Tape
from autograd.util.arrays import SMALL, blank
from autograd.util.memory import same_bits, snapshot
from autograd.util.scopes import SCOPE
from autograd.util.trees import is_list_of_numbers

MAX_VIEWS = 16  # of views, since those are followed by recursion
MAX_BACKLOGS = 32  # in one pass
MAX_COPIED = 1 << 24  # elements, by the writes in one backlog

_SETTINGS = (
    str,
    bool,
    int,
    float,
    complex,
    type(None),
    type(...),
    type,
    np.dtype,
    np.integer,
    np.bool_,
)
_NO_BACKLOG = type(None)
_UNSEEN = _NO_BACKLOG, 0
_WORDS = {int, bool, str, type(None), type(...)}
_new, _scope = object.__new__, SCOPE.get


@contextlib.contextmanager
def eager() -> Iterator[None]:
    """A block in which every operation runs at once, in NumPy, and none is deferred.

    It holds for the calling thread alone, and serves as a decorator too. `ag.jit` still compiles.

    >>> with ag.eager():
    ...     (ag.Value(2.0) * 3).item()
    6.0
    """
    with IS_EAGER.using(True):
        yield


class CannotDefer(Exception):
    """An argument that no key can stand for."""


class Recorder(Account):
    """One thread's account, with the backlog of the step under way."""

    def __init__(self) -> None:
        super().__init__()
        self.backlog: Callable[[], Backlog | None] = _NO_BACKLOG  # weak: its Values keep it
        self.backlogs = 0  # since the last pass
        self.mode, self.is_eager = MODE.get, IS_EAGER.get  # those of this thread
        self.thread = threading.get_ident()
        self.is_strict = Strictness().is_strict

    def set_patience(self, patience: int) -> None:
        if bool(patience) != bool(self.patience):
            _SWITCH.turn(bool(patience))
        self.patience = patience

    def served(self, calls: int) -> None:
        if self is THREAD.recorder:
            super().served(calls)

    def end_pass(self, was_worth_it: bool) -> None:
        self.backlog, self.backlogs = _NO_BACKLOG, 0
        super().end_pass(was_worth_it)

    def _start(self, mode: Mode, last: Backlog | None) -> Backlog | None:
        """The backlog for a call, or None if that must run at once."""
        if not self.patience or mode.interceptors or mode.gives_arrays:
            return None
        if last is not None and last.is_open and last.prefix.at < MAX_CALLS:
            return last
        self.backlogs += last is not None
        if self.backlogs > MAX_BACKLOGS:
            self.end_pass(was_worth_it=False)
        backlog = Backlog(self.root, self)
        self.backlog = weakref.ref(backlog)
        return backlog

    def put_off(
        self, function: Function, args: Args, kwargs: Any, takes_numbers: bool = False
    ) -> Any:
        """Record a call and give its result. None if the caller must run it at once."""
        mode, backlog = self.mode(), self.backlog()
        if self.is_eager() or self.is_strict():
            return None
        if backlog is None or mode is not backlog.mode:
            if (backlog := self._start(mode, backlog)) is None:
                return None
            backlog.mode = mode
        key: Any = [function, tuple(kwargs) if kwargs else ()]
        hidden = ~mode.visible
        try:
            for arg in (*args, *kwargs.values()) if kwargs else args:
                kind = type(arg)
                if kind is Deferred and arg._alias is None:
                    is_ours = arg.backlog is backlog and not arg._tags & hidden
                    key.append(arg.prefix if is_ours else Stranger(arg.prefix.kind))
                elif takes_numbers and (kind is float or (kind is int and not abs(arg) >> 53)):
                    backlog.numbers.append(arg)
                    key.append(NUMBER)
                else:
                    key.append(_word(arg) if kind in _WORDS else _part(arg, backlog, hidden))
            key = tuple(key)
            prefix = backlog.prefix.following.get(key) or self._extend(backlog, key)
        except CannotDefer:
            prefix = Verdict.AT_ONCE
        if type(prefix) is Prefix and prefix.is_plain and backlog.is_open:
            backlog.prefix = prefix
            backlog.contexts += tick(), _scope()
            result: Any = _new(Deferred)
            result.backlog, result.prefix = backlog, prefix
            result._tags, result._alias = prefix.tags, None
            return result
        if (result := self._with_care(backlog, prefix, args)) is not None:
            return result
        backlog.take_back()
        if prefix is not Verdict.NEEDS_NUMBERS:
            return None
        args = [constant(x._resolve()._data) if isinstance(x, Deferred) else x for x in args]
        return function(*args, **kwargs)

    def _with_care(self, backlog: Backlog, prefix: Prefix | Verdict, args: Args) -> Any:
        """The result of a call that gives a view or several, or that can fail on its numbers."""
        if isinstance(prefix, Verdict) or not backlog.is_open:
            return None
        if prefix.outcome.checks_index:
            try:
                blank(args[0].shape)[args[1]]
            except IndexError:
                return None
        backlog.append(prefix)
        if prefix.outcome.may_fail and not backlog.succeeds():
            return None
        return _results(backlog, args[0]) if prefix.outcome.several else _result(backlog, args[0])

    def _extend(self, backlog: Backlog, key: Key) -> Prefix | Verdict:
        before, kinds = backlog.prefix, backlog.kinds
        if before.work > self.limit:  # this is not the graph that was measured, and may never end
            self.end_pass(was_worth_it=False)
            return Verdict.AT_ONCE
        if before.at >= MAX_CALLS:
            backlog.mode = None
            return Verdict.AT_ONCE
        with IS_EAGER.using(True):
            outcome = examined((*key[:2], *[general(part, kinds) for part in key[2:]]))
        if Stranger in map(type, key):
            return outcome if type(outcome) is Verdict else Verdict.AT_ONCE
        if type(outcome) is Outcome and (
            (outcome.is_view and _depth_of_views(key[2]) > MAX_VIEWS)
            or before.copied + outcome.copies > MAX_COPIED
        ):
            outcome = Verdict.AT_ONCE
        self.prefixes += 1
        following = outcome if isinstance(outcome, Verdict) else backlog.extended(key, outcome)
        before.following[key] = following
        return following

    def derive(self, tape: Tape, finish: Function, extras: Args) -> list[Any]:
        """What a transform makes of its tape, as one call. See `Tape.derive`."""
        mode = self.mode()
        if self.is_eager() or mode.interceptors:
            return finish(tape, *extras)
        tags = tape.outer_tags | (_tags_in(extras) & ~tape.tag if extras else 0)
        is_pass, passes = not tags & mode.visible, self.passes
        if self.patience:
            found = self._derived(tape, finish, extras, is_pass, ~(mode.visible | tape.tag))
            found = finish(tape, *extras) if found is None else found
            if is_pass and passes == self.passes:
                self.ran_at_once((), 0)
            return found
        if is_pass and tape.variables:
            roots = (y._node for y in tape.roots if isinstance(y, Value))
            self.ran_at_once(roots, tape.variables[-1]._node.order)
        return finish(tape, *extras)

    def _derived(
        self, tape: Tape, finish: Function, extras: Args, is_pass: bool, hidden: int
    ) -> list[Any] | None:
        backlog = self.backlog()
        variables: Any = tape.variables
        if backlog is None or not (variables and backlog.is_open) or self.is_strict():
            return None
        # Then the whole graph behind the results is in this backlog.
        if not all(type(x) is Deferred and x.backlog is backlog for x in variables):
            return None
        try:
            sizes = _words(tuple, tape.tag, len(variables), len(tape.roots))
            parts = [x.prefix for x in variables]
            parts += [_part(arg, backlog, hidden) for arg in (*tape.roots, *extras)]
        except CannotDefer:
            parts = []
        key, before = (_resuming(finish), (), sizes, *parts), backlog.prefix
        prefix = before.following.get(key) if parts and backlog.is_open else Verdict.AT_ONCE
        if prefix is None:
            self.prefixes += 1
            prefix = before.following[key] = _tried(backlog, key, variables[0].prefix, is_pass)
        elif type(prefix) is Prefix:
            backlog.append(prefix)
        if isinstance(prefix, Verdict):
            backlog.take_back()
            return None
        return results_of_pass(backlog, prefix) if is_pass else _results(backlog, None)


def _result(backlog: Backlog, first_argument: Any) -> Value:
    prefix = backlog.prefix
    return (
        DeferredView.of(backlog, first_argument)
        if prefix.outcome.is_view
        else backlog.value(prefix)
    )


def _results(backlog: Backlog, first_argument: Any) -> Any:
    """Each of the last call's results is picked out by a call of its own."""
    whole, results = backlog.prefix, []
    for at, kind in enumerate(whole.outcome.several):
        following, key = backlog.prefix.following, (item_at(at), (), whole)
        if key not in following:
            is_view = whole.outcome.is_view and kind.type is ndarray
            following[key] = backlog.extended(key, Outcome(kind, is_view=is_view))
        backlog.append(following[key])  # type: ignore[arg-type]
        results.append(_result(backlog, first_argument))
    return whole.outcome.pack(results)


@functools.cache
def _resuming(finish: Function) -> Function:
    def resumed(sizes: tuple[int, int, int], *rest: Any) -> list[Any]:
        tag, variables, end = sizes[0], sizes[1], sizes[1] + sizes[2]
        with MODE.using(MODE.get().with_visible(EAGER.visible)):
            return finish(Tape.resumed(tag, rest[:variables], rest[variables:end]), *rest[end:])

    return resumed


def _tried(backlog: Backlog, key: Key, first: Prefix, is_pass: bool) -> Prefix | Verdict:
    """Append a transform's call, and run it to learn what it gives."""
    before = backlog.prefix
    prefix = backlog.extended(key, Outcome(None, nodes=before.at - first.at))
    prefix.has_tape = True
    if is_pass:
        backlog.append(prefix)
        return prefix
    backlog.replay(before)
    count = len(backlog.own)
    backlog.append(prefix)
    if not backlog.succeeds(backlog.replay):
        return Verdict.AT_ONCE
    results, nodes = backlog.results[-1], len(backlog.own) - count
    if not all(type(y) is Value and y._tags for y in results):
        backlog.drop_last()
        return Verdict.AT_ONCE
    kinds = tuple(map(Kind.of, results))
    work = running_cost(nodes, sum(y.size for y in results))
    prefix.outcome, prefix.work = Outcome(None, nodes, work, several=kinds), prefix.work + work
    return prefix


def _tags_in(things: Args) -> int:
    tags = 0
    for thing in things:
        if type(thing) is list:
            tags |= _tags_in(thing)
        elif isinstance(thing, Value):
            tags |= thing._tags
    return tags


def _depth_of_views(part: object) -> int:
    return 1 + _depth_of_views(part.key[2]) if type(part) is Prefix and part.outcome.is_view else 0


@functools.lru_cache(maxsize=1024, typed=True)
def _word(setting: object) -> Fixed:
    return Fixed(type(setting), setting)


@functools.lru_cache(maxsize=1024, typed=True)
def _words(kind: Any, *settings: object) -> Nested:
    return Nested(kind, tuple(map(_word, settings)))


def _distinct_numbers(array: ndarray) -> tuple[ndarray, tuple[int, ...]] | None:
    """The memory under sliding windows, if that is much less than they show, and their steps."""
    steps = tuple([stride // array.itemsize for stride in array.strides])
    span = 1 + sum((n - 1) * step for n, step in zip(array.shape, steps))
    if min(steps) < 0 or not array.flags.aligned or 2 * span > array.size:
        return None
    return as_strided(array, (span,), (array.itemsize,)), steps


def _part(arg: Any, backlog: Backlog, hidden: int) -> Any:
    """An argument as a part of a key. An array that is new to the backlog becomes an input."""
    kind: Any = type(arg)
    if kind is Value or kind is PythonFloat:
        if arg._alias is not None:
            arg._alias.refresh(arg)
        data, node, tags = arg._data, arg._node, arg._tags
        if tags & hidden:
            node, tags = leaf(data, 0), 0
        elif tags & TRACED:
            raise CannotDefer
        at = backlog.places.get(node)
        if at is not None and backlog.inputs[at] is data:
            return input_at(at)
        backlog.places[node] = len(backlog.inputs)
    elif kind is Deferred or kind is DeferredView:
        if kind is Deferred and arg._alias is not None:
            arg._alias.refresh(arg)
        is_ours = type(arg) is kind and arg.backlog is backlog and not arg._tags & hidden
        if is_ours and (arg.is_current() if kind is DeferredView else arg._alias is None):
            return arg.prefix
        raise CannotDefer
    elif kind is ndarray and arg.dtype.kind in "fiubc" and arg.dtype.isnative:
        if arg.size > SMALL and not arg.flags.forc and (found := _distinct_numbers(arg)):
            parts = (
                _part(found[0], backlog, hidden),
                Fixed(tuple, arg.shape),
                Fixed(tuple, found[1]),
            )
            return Nested(overlapping, parts)
        original, at = backlog.originals.get(id(arg), _UNSEEN)
        is_known = original() is arg and backlog.nodes[at : at + 1] == [None]
        if is_known and type(backlog.inputs[at]) is ndarray and same_bits(arg, backlog.inputs[at]):
            return input_at(at)
        backlog.originals[id(arg)] = weakref.ref(arg), len(backlog.inputs)
        data, node, tags = arg.copy("K") if arg.flags.forc else snapshot(arg), None, None
    elif kind is float64 or issubclass(kind, np.inexact):
        data, node, tags = arg, None, None
    elif kind is tuple or kind is slice or (kind is list and not is_list_of_numbers(arg[64:65])):
        items = (arg.start, arg.stop, arg.step) if kind is slice else arg
        if _WORDS.issuperset(map(type, items)):
            return _words(kind, *items)
        return Nested(kind, tuple([_part(item, backlog, hidden) for item in items]))
    elif issubclass(kind, _SETTINGS):
        return Fixed(kind, arg, repr(arg) if kind in (float, complex) else "")
    else:
        raise CannotDefer
    backlog.inputs.append(data)
    backlog.nodes.append(node)
    backlog.kinds.append(part := (type(data), data.shape, data.dtype, tags))
    return part


class _Thread(threading.local):
    def __init__(self) -> None:
        self.recorder = Recorder()


THREAD = _Thread()
_SWITCH = Switch(THREAD)


def swept(root: Node) -> None:
    if not IS_EAGER.get():
        THREAD.recorder.ran_at_once([root], -1)


def derive(tape: Tape, finish: Function, *extras: Any) -> list[Any]:
    return THREAD.recorder.derive(tape, finish, extras)
