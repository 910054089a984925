"""A `graphviz.Digraph` that is laid out in this process, by the engine that pygraphviz carries."""

import ctypes
import functools
import os
import shutil
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import graphviz
from graphviz.backend.rendering import get_outfile

_ENGINE = threading.Lock()  # Graphviz keeps its state in globals
_NO_ENGINE = """Rendering needs pygraphviz or Graphviz's `dot` program, and neither is usable: {}
- If that names a missing library, pygraphviz needs the system's. On Debian or Ubuntu:
  apt install libglib2.0-0 libx11-6 libxext6 libxrender1 libexpat1
- Otherwise `pip install pygraphviz`. Where it has no wheel, put `dot` on the PATH: `apk add
  graphviz` on Alpine, or see https://graphviz.org/download.
A drawing's `.source` and `.save()` work without either."""


@functools.cache
def _configure_fonts(package: Path) -> None:
    """Give the Fontconfig in pygraphviz's wheel the system's settings, and nothing more.

    Left to itself it also parses the samples that are not in use, and warns of their newer syntax.
    Faults in the real settings are still reported, and no other library shares this copy.
    """
    for path in package.with_name("pygraphviz.libs").glob("libfontconfig-*"):
        library = ctypes.CDLL(os.fspath(path))
        library.FcConfigCreate.restype = ctypes.c_void_p
        config = ctypes.c_void_p(library.FcConfigCreate())
        if library.FcConfigParseAndLoad(config, None, True):  # else it falls back by itself
            library.FcConfigSetCurrent(config)


class Drawing(graphviz.Digraph):
    """What `ag.draw` returns. It replaces the three places where a Digraph would run `dot`.

    >>> ag.draw(ag.Value(1.0)).pipe(format="pdf")[:4]
    b'%PDF'
    """

    def __repr__(self) -> str:
        return "<drawing of a graph: trust the notebook to see it, or call .render()>"

    def _pipe_lines(
        self, engine: str, format: str, lines: Iterable[str], **options: str | None
    ) -> bytes:
        try:
            import pygraphviz
        except ImportError as error:
            if not shutil.which("dot"):
                raise ImportError(_NO_ENGINE.format(error), name="pygraphviz") from error
            variant = {key: options[key] for key in ("renderer", "formatter")}
            return graphviz.pipe(engine, format, "".join(lines).encode(), **variant)
        device = ":".join(filter(None, [format, options["renderer"], options["formatter"]]))
        with _ENGINE:
            _configure_fonts(Path(pygraphviz.__file__).parent)
            return pygraphviz.AGraph(string="".join(lines)).draw(format=device, prog=engine)

    def _pipe_lines_string(self, *args: Any, encoding: str, **options: Any) -> str:
        return self._pipe_lines(*args, **options).decode(encoding)

    def _render(self, engine: str, format: str, source: str, **options: str | None) -> str:
        variant = {key: options[key] for key in ("renderer", "formatter")}
        target = Path(options["outfile"] or get_outfile(source, format=format, **variant))
        if options["raise_if_result_exists"] and target.exists():
            raise graphviz.FileExistsError(f"{target} exists already.")
        if not options["overwrite_filepath"] and target.resolve() == Path(source).resolve():
            raise ValueError(f"{target} is the source file too: pass overwrite_source=True.")
        picture = self._pipe_lines(engine, format, self, **options)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(picture)
        return os.fspath(target)
