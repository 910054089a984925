"""Whether this process has the C functions that an operation's code calls.

LLVM links a missing one to address zero, and C libraries differ: that of Windows has no `hypotf`.
"""

import functools
import re

import numpy as np
from llvmlite import binding

from autograd.compiler.codegen import llvm, operations
from autograd.compiler.codegen.builder import Code, Type

# LLVM calls the C library for these where the processor has no instruction.
_INTRINSIC_CALL = re.compile(r"llvm\.(floor|ceil|trunc|rint|fma|sqrt)\.\w+")


def needed(operation: np.ufunc | str, dtype: np.dtype, arguments: int) -> set[str]:
    """The C functions that an operation may call, on any processor."""
    names = set()
    for lanes in (1, 2):  # scalars and vectors may take different ways
        code = Code(*[Type.of(dtype, lanes)] * arguments)
        operations.OPERATIONS[operation][2](*code.parameters)
        for name in code.declarations:
            if match := _INTRINSIC_CALL.fullmatch(name):
                names.add(match[1] + "f" * (dtype == np.float32))
            elif not name.startswith("llvm."):
                names.add(name)
    return names


@functools.cache
def can_link(operation: np.ufunc | str, dtype: np.dtype, arguments: int) -> bool:
    return all(map(is_present, needed(operation, dtype, arguments)))


@functools.cache
def is_present(name: str) -> bool:
    llvm.load("", llvm.host())  # LLVM searches the process only once it has made an engine
    return bool(binding.address_of_symbol(name))
