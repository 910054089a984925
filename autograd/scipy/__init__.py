"""SciPy's functions, for Values too. Given plain arrays, each name is SciPy's own."""

import importlib
import importlib.util
from typing import Any


def __getattr__(name: str) -> Any:
    """A submodule of ours, loaded when it is first used, or else what SciPy has by that name."""
    if name.isidentifier() and importlib.util.find_spec(f"{__name__}.{name}"):
        return importlib.import_module(f"{__name__}.{name}")
    return getattr(importlib.import_module("scipy"), name)
