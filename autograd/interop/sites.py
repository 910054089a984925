"""Finding the globals that hold a replaced function. Only what has changed is searched again."""

import sys
from collections.abc import Iterable
from importlib.machinery import EXTENSION_SUFFIXES
from types import ModuleType
from typing import Any

import numpy as np

from autograd.interop.stand_ins import FUNCTIONS
from autograd.util.ownership import is_engine
from autograd.util.stand_ins import StandIn, original_of

Namespace = dict[str, Any]
Site = tuple[Namespace, str, Any, Any]  # a name, what it holds, and what it holds while patched

_COMPILED = tuple(EXTENSION_SUFFIXES)


class _PlainNumPy(ModuleType):
    """NumPy for Cython modules, which may take what `np.asarray` gives for an array, unchecked."""

    def __getattr__(self, name: str) -> Any:
        return original_of(getattr(np, name))


PLAIN_NUMPY = _PlainNumPy("numpy")


def sites_in(namespace: Namespace) -> list[Site]:
    """Also finds stand-ins that an import has copied, so that they are restored with the rest."""
    entries = list(namespace.copy().items())
    file = namespace.get("__file__")
    if type(file) is str and file.endswith(_COMPILED) and namespace.get("__name__") != "math":
        return [
            (namespace, name, np, PLAIN_NUMPY)
            if type(thing) is not StandIn
            else (namespace, name, thing.__wrapped__, thing.__wrapped__)
            for name, thing in entries
            if thing is np or thing is PLAIN_NUMPY or type(thing) is StandIn
        ]
    found = [
        (name, thing if type(thing) is StandIn else FUNCTIONS[id(thing)])
        for name, thing in entries
        if id(thing) in FUNCTIONS or type(thing) is StandIn
    ]
    is_ours = is_engine(namespace)
    return [(namespace, name, s.__wrapped__, s.__wrapped__ if is_ours else s) for name, s in found]


class Search:
    """The sites in all loaded modules."""

    def __init__(self) -> None:
        self.sites: list[Site] = []
        self._known: dict[int, tuple[int, list[Site]]] = {}  # by namespace: its size, its sites
        self._namespaces: list[Namespace] = []
        self._count = self._size = -1

    def update(self, from_scratch: bool = False) -> bool:
        """Search the modules that are new, or that have gained a name. True if there were any."""
        if from_scratch:
            self._known = {}
        elif len(sys.modules) == self._count and sum(map(len, self._namespaces)) == self._size:
            return False
        modules = sys.modules.copy().values()
        known = {}
        namespaces = _namespaces_of(modules)
        for namespace in namespaces:
            before, size = self._known.get(id(namespace)), len(namespace)
            is_same = before is not None and before[0] == size
            known[id(namespace)] = before if before and is_same else (size, sites_in(namespace))
        self._known, self._namespaces, self._count = known, namespaces, len(modules)
        self._size = sum(size for size, _ in known.values())
        self.sites = [site for _, sites in known.values() for site in sites]
        return True


def _namespaces_of(modules: Iterable[object]) -> list[Namespace]:
    # Asking a lazy module for an attribute, even `__dict__`, would load it.
    real = [module for module in modules if issubclass(type(module), ModuleType)]
    namespaces = [object.__getattribute__(module, "__dict__") for module in real]
    return list({id(namespace): namespace for namespace in namespaces}.values())
