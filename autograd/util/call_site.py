"""What the code outside this library is doing at the moment."""

from __future__ import annotations

import dis
import sys
from collections import ChainMap
from types import FrameType, ModuleType
from typing import NamedTuple

from autograd.util.per_thread import PerThread

_OURS = {"autograd", "nn"}
_ARRAY_LIBRARIES = {"numpy", "scipy", "pandas", "sklearn", "matplotlib"}
_ASSIGNMENTS = {"STORE_SUBSCR", "STORE_SLICE"}


class CallSite(NamedTuple):
    package: str = ""  # that the called function is from, if that is known
    name: str = ""  # the function's, or the operator; "[]=" for an assignment


def is_assigning(frame: FrameType) -> bool:
    """Whether the frame is running a statement such as `x[i] = y`."""
    return dis.opname[frame.f_code.co_code[frame.f_lasti]] in _ASSIGNMENTS


IS_CHECKING = PerThread("inside a check of ours", False)


def is_called_by_library() -> bool:
    """Whether the engine is at work for a layer or a loss of ours, and not for a user's line."""
    frame = sys._getframe(1)
    while frame.f_back and _package(frame) in ("autograd", "numpy"):
        frame = frame.f_back
    return IS_CHECKING.get() or _package(frame) in _OURS


def is_in_installed_package() -> bool:
    """Whether the line that called the engine or NumPy is a library's. Only to word a message."""
    frame = sys._getframe(1)
    while frame.f_back and _package(frame) in (*_OURS, "numpy"):
        frame = frame.f_back
    return any(folder in frame.f_code.co_filename for folder in ("site-packages", "dist-packages"))


def call_site() -> CallSite:
    """The user's call that led here. It is good enough to word a message, and for nothing else."""
    frame, outermost = sys._getframe(1), CallSite()
    while frame.f_back and (package := _package(frame)) in _OURS | _ARRAY_LIBRARIES:
        is_wrapper = outermost.package == package and "<locals>" in frame.f_code.co_qualname
        if package in _ARRAY_LIBRARIES and not is_wrapper:
            outermost = CallSite(package, frame.f_code.co_qualname)
        frame = frame.f_back
    if is_assigning(frame):
        return CallSite(name="[]=")
    steps = [step for step in dis.get_instructions(frame.f_code) if step.offset <= frame.f_lasti]
    if steps[-1].opname == "BINARY_OP" and steps[-1].argrepr == "@":
        return outermost._replace(name="@")
    return outermost if outermost.name else _callee(frame, steps)


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _callee(frame: FrameType, steps: list[dis.Instruction]) -> CallSite:
    """The function of a call such as `math.exp(v)`, whose names start where the call does."""

    def start(step: dis.Instruction) -> tuple[int | None, int | None] | None:
        return step.positions and (step.positions.lineno, step.positions.col_offset)

    loads = [step for step in steps if step.opname.startswith("LOAD_")]
    names = [s.argval for s in loads if start(s) == start(steps[-1]) and type(s.argval) is str]
    if not names or "CALL" not in steps[-1].opname:
        return CallSite()
    thing = ChainMap(dict(frame.f_locals), frame.f_globals, frame.f_builtins).get(names[0])
    for name in names[1:]:
        if type(thing) is not ModuleType:
            return CallSite(name=names[-1])
        thing = vars(thing).get(name)
    package = str(getattr(thing, "__module__", "")).partition(".")[0]
    return CallSite(package, getattr(thing, "__name__", names[-1]))
