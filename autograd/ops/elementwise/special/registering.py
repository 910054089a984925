"""How a ufunc of scipy.special gets its rules before SciPy is imported."""

import functools
import importlib

import numpy as np

from autograd.core.primitive import Rule
from autograd.engine.operation import Operation
from autograd.engine.types import Array
from autograd.errors import unsupported
from autograd.ops.dispatch import SPECIAL
from autograd.ops.families import elementwise


@functools.cache
def from_scipy(name: str) -> np.ufunc:
    return getattr(importlib.import_module("scipy.special"), name)


def special(name: str, *rules: Rule) -> Operation:
    op = elementwise(lambda *args: from_scipy(name)(*args), *rules, name=name)
    SPECIAL[name] = op.apply
    return op


def no_rule(what: str) -> Rule:
    """The rule for an argument that is not differentiated. It raises."""

    def refuse(_g: Array, *_args: object, **_keywords: object) -> None:
        raise unsupported(f"The derivative with respect to {what}")

    return refuse


# Marks an argument that has a meaning only at whole numbers.
count = elementwise(lambda k: +k, no_rule("a count in a discrete distribution"), name="count")
