"""Whatever a module holds beside its parameters, in a form that can be hashed and compared.

`jit` reuses a program for modules that compare equal, so things that could behave differently
must differ here: 1, 1.0 and True, the two zeros, an array before and after a change.
"""

from __future__ import annotations

import gc
from dataclasses import dataclass, field
from types import FunctionType, ModuleType
from typing import Any

import numpy as np


@dataclass(frozen=True, slots=True)
class Constant:
    key: Any
    content: Any = field(compare=False)


def freeze(thing: Any) -> Constant:
    kind = type(thing)
    if kind is np.ndarray and not thing.dtype.hasobject:
        # A read-only copy, so that the content stays what the key says.
        bits = thing.tobytes()
        copy = np.ndarray(thing.shape, thing.dtype, bits)
        return Constant((kind, thing.dtype, thing.shape, bits), copy)
    if isinstance(thing, float | complex | np.inexact):
        return Constant((kind, np.asarray(thing).tobytes()), thing)
    try:
        hash(thing)
    except TypeError:
        return Constant(id(thing), thing)
    return Constant((kind, thing), thing)


class Body:
    """A function without the variables that it has captured."""

    def __init__(self, function: FunctionType) -> None:
        self.code, self.globals = function.__code__, function.__globals__

    def __eq__(self, other: object) -> bool:
        return type(other) is Body and self.code is other.code and self.globals is other.globals

    def __hash__(self) -> int:
        return id(self.code)


_DEAD_ENDS = (str, type, ModuleType, np.ufunc, Body)


def reaches(thing: Any, kinds: tuple[type, ...], depth: int = 4) -> bool:
    """Whether an instance of `kinds` is at most `depth` references away, globals left aside."""
    level = [thing]
    for remaining in range(depth, -1, -1):
        inside: list[Any] = []
        for part in level:
            if isinstance(part, kinds):
                return True
            if type(part) is FunctionType:
                inside += (*(part.__closure__ or ()), part.__defaults__, part.__kwdefaults__)
            elif remaining and part is not None and not isinstance(part, _DEAD_ENDS):
                inside += gc.get_referents(part)
        if not inside:
            break
        level = inside
    return False
