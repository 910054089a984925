"""Which of its arguments a rule reads, so that the graph copies and keeps only those."""

from __future__ import annotations

import dis
import inspect
import itertools
from collections.abc import Callable
from types import FunctionType
from typing import Any

_METADATA = {"shape", "ndim", "size", "dtype"}


def reads(rule: Callable[..., Any]) -> int:
    """One bit for each positional argument whose numbers `rule` may look at, the first lowest.

    >>> bin(reads(lambda g, out, x, y: g.reshape(x.shape) * y))
    '0b1001'
    """
    if hasattr(rule, "reads"):  # it answers for itself
        return int(rule.reads)
    if not isinstance(rule, FunctionType) or {"locals", "vars"} & set(rule.__code__.co_names):
        return -1
    code = rule.__code__
    read: set[str] = set()
    for this, following in itertools.pairwise(dis.get_instructions(code)):
        if this.opcode in dis.haslocal or this.opcode in dis.hasfree:
            # Newer Pythons load two variables at once; an attribute applies to the last.
            names = this.argval if isinstance(this.argval, tuple) else (this.argval,)
            only_metadata = following.opname == "LOAD_ATTR" and following.argval in _METADATA
            read.update(names[:-1] if only_metadata else names)
    count, names = code.co_argcount, code.co_varnames
    bits = sum(1 << position for position in range(count) if names[position] in read)
    if code.co_flags & inspect.CO_VARARGS and names[count + code.co_kwonlyargcount] in read:
        bits |= -1 << count
    return bits
