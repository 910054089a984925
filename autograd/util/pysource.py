"""Python functions written out as text, so that a call runs no loop and looks nothing up."""

import itertools
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import SimpleNamespace
from typing import Any

_NUMBERS = itertools.count()


class Source:
    def __init__(self, **names: Any) -> None:
        self.names = names
        self.lines: list[str] = []
        self._constants: dict[int, str] = {}

    def constant(self, thing: object) -> str:
        """A name by which the function can refer to any object."""
        name = self._constants.setdefault(id(thing), f"c{len(self._constants)}")
        self.names[name] = thing
        return name

    def add(self, *lines: str) -> None:
        self.lines += lines

    def function(self, parameters: str) -> Callable[..., Any]:
        text = "\n    ".join([f"def compiled({parameters}):", *self.lines])
        # linecache asks the loader when a traceback needs a line, so it keeps no text until then.
        name = f"ag.jit-{next(_NUMBERS)}"
        loader: Any = SimpleNamespace(get_source=lambda _: text)
        self.names.update(__name__=name, __spec__=ModuleSpec(name, loader))
        exec(compile(text, name, "exec"), self.names)
        return self.names.pop("compiled")  # no cycle, so what it refers to is freed with it
