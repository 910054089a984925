"""Python functions written out as text, so that a call runs no loop and looks nothing up."""

from typing import Any


class Source:
    def __init__(self, **names: Any) -> None:
        self.names = names
        self.lines: list[str] = []
        self._constants: dict[int, str] = {}

    def constant(self, thing: Any) -> str:
        """A name by which the function can refer to any object."""
        name = self._constants.setdefault(id(thing), f"c{len(self._constants)}")
        self.names[name] = thing
        return name

    def add(self, *lines: str) -> None:
        self.lines += lines

    def function(self, parameters: str) -> Any:
        text = "\n    ".join([f"def compiled({parameters}):", *self.lines])
        exec(compile(text, "<ag.jit>", "exec"), self.names)
        return self.names.pop("compiled")  # no cycle, so what it refers to is freed with it
