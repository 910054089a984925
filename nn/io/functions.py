"""How a file, which holds no code, identifies a function. Never by the module that defines it."""

import dis
import functools
import hashlib
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

# Code from these is known by its name, which means the same in every release.
LIBRARIES = ("autograd", "builtins", "contextlib", "functools", "nn", "numpy", "scipy")

# The same text compiles to other instructions in a notebook, a script or an enclosing function.
_IDLE = ("COPY_FREE_VARS", "EXTENDED_ARG", "NOP", "PUSH_NULL", "RESUME")
_SYNONYMS = {"LOAD_METHOD": "LOAD_ATTR", "LOAD_DEREF": "LOAD_GLOBAL"}


def is_from_library(code: FunctionType | type) -> bool:
    module = code.__module__ if isinstance(code, type) else code.__globals__.get("__name__")
    return str(module).partition(".")[0] in LIBRARIES


def is_public(thing: object) -> bool:
    """Whether `nn`, `autograd` or NumPy offers a function of any type under its own name."""
    name = getattr(thing, "__name__", None)
    offered = (vars(sys.modules[package]).get(str(name)) for package in ("nn", "autograd", "numpy"))
    return any(x is thing for x in offered)


def identity(function: FunctionType) -> dict[str, Any]:
    code = function.__code__
    return {"name": code.co_name} | ({} if is_from_library(function) else _body(code))


def are_same(first: dict[str, Any], second: dict[str, Any]) -> bool:
    """Compare identities. Those from two versions of Python differ in their instructions."""
    if first.get("python") == second.get("python"):
        return first == second
    return all(first.get(key) == second.get(key) for key in ("name", "uses", "data"))


def names_in(code: CodeType) -> set[str]:
    """The globals and attributes that code uses, that nested in it included."""
    nested = [names_in(x) for x in code.co_consts if isinstance(x, CodeType)]
    return set(code.co_names).union(*nested)


@functools.lru_cache(maxsize=256)
def _body(code: CodeType) -> dict[str, Any]:
    return {
        "uses": sorted(names_in(code) | set(code.co_freevars)),
        "python": sys.implementation.cache_tag,
        "body": hashlib.sha256(ascii(list(_instructions(code))).encode()).hexdigest(),
    }


def _instructions(code: CodeType) -> Iterator[tuple[str, Any]]:
    steps = [step for step in dis.get_instructions(code) if step.opname not in _IDLE]
    for step in steps:
        argument = step.argval
        if isinstance(argument, CodeType):
            argument = list(_instructions(argument))
        elif isinstance(argument, frozenset):
            argument = sorted(map(ascii, argument))
        elif step.opcode in dis.hasjrel:
            argument = sum(other.offset < argument for other in steps)
        elif "FAST" in step.opname:  # a local variable may be renamed
            argument = step.arg
        yield _SYNONYMS.get(step.opname, step.opname), argument
