"""Swapping the stand-ins in when the first call starts, and out when the last one ends."""

import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from autograd.interop.sites import Namespace, Search, Site, sites_in
from autograd.interop.stand_ins import METHODS, load_replacements, make_stand_ins
from autograd.util.stand_ins import THIS_THREAD, StandIn, passing

_lock = threading.RLock()
_search = Search()
_threads: set[int] = set()  # those that need the names patched
_loose: dict[int, Namespace] = {}  # searched on each call: globals that are rebound, or no module's


@contextmanager
def patched(namespaces: Iterable[Namespace]) -> Iterator[None]:
    """A block in which this thread's calls lead to the replacements."""
    is_outermost = threading.get_ident() not in _threads
    try:
        _enter(namespaces)
        with passing(True):
            yield
    finally:
        if is_outermost:
            _leave()


def _enter(namespaces: Iterable[Namespace]) -> None:
    with passing(False):
        load_replacements()  # not under the lock, which a thread that is importing may wait for
    with _lock:
        is_first = not _threads
        _threads.add(threading.get_ident())
        if _search.update(from_scratch=make_stand_ins()) or is_first:
            _patch(_search.sites)
            _patch(_IMPORTS)
            for (owner, name), stand_in in METHODS.items():
                if vars(owner).get(name) is stand_in.__wrapped__:
                    setattr(owner, name, stand_in)
        for namespace in namespaces:
            _loose[id(namespace)] = namespace
            _patch(sites_in(namespace))


def _leave() -> None:
    with _lock:
        _threads.discard(threading.get_ident())
        if not _threads:
            try:
                _restore_all()
            except BaseException:  # Ctrl-C must not leave the work half done
                _restore_all()
                raise


def _patch(sites: list[Site]) -> None:
    for namespace, name, original, stand_in in sites:
        if namespace.get(name) is original:
            namespace[name] = stand_in


def _restore(sites: list[Site]) -> None:
    for namespace, name, original, stand_in in sites:
        now = namespace.get(name)
        if now is stand_in:
            namespace[name] = original
        elif type(now) is StandIn:  # the name was rebound to another meanwhile
            namespace[name] = now.__wrapped__


def _restore_all() -> None:
    _restore(_IMPORTS)
    _restore(_search.sites)
    if _search.update():  # a module that was imported meanwhile may have copied stand-ins
        _restore(_search.sites)
    for namespace in _loose.values():
        _restore(sites_in(namespace))
    _loose.clear()
    for (owner, name), stand_in in METHODS.items():
        if vars(owner).get(name) is stand_in:
            setattr(owner, name, stand_in.__wrapped__)


def _import_unpatched(*args: Any, **kwargs: Any) -> Any:
    """Load a module with the originals in place, and then patch it like the others."""
    namespaces = list(_loose.values())
    try:
        with passing(False):
            _leave()
            return _load(*args, **kwargs)
    finally:
        _enter(namespaces)


def _after_fork() -> None:
    """Only the forking thread lives on in the child."""
    global _lock
    _lock = threading.RLock()
    if _threads and not THIS_THREAD.is_passing:
        _restore_all()
    _threads.intersection_update([threading.get_ident()] if THIS_THREAD.is_passing else [])


# Python calls this for each module that is not loaded yet, and offers no public hook after that.
_IMPORT_SYSTEM = vars(sys.modules["_frozen_importlib"])
_LOADER = "_find_and_load_unlocked"
_load = _IMPORT_SYSTEM[_LOADER]
_IMPORTS: list[Site] = [(_IMPORT_SYSTEM, _LOADER, _load, StandIn(_load, _import_unpatched))]

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
