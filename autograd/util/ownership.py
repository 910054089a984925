"""Telling this package's own code from everybody else's."""

import sys
from collections.abc import Mapping

_PACKAGE = __name__.partition(".")[0]


def is_engine(namespace: Mapping[str, object]) -> bool:
    """Whether these are the globals of one of this package's modules."""
    name = namespace.get("__name__")
    if type(name) is not str or name.partition(".")[0] != _PACKAGE:
        return False
    return getattr(sys.modules.get(name), "__dict__", None) is namespace


def namespace_of(cls: type) -> Mapping[str, object]:
    """The globals of the module that defines a class."""
    return getattr(sys.modules.get(cls.__module__), "__dict__", {})
