"""`numpy.linalg`, whose functions also take lists that hold Values."""

import numpy.linalg

from autograd.numpy.lists import functions_of
from autograd.ops.replacements import others_from

__all__ = list(numpy.linalg.__all__)
__getattr__ = others_from("numpy.linalg")
globals().update(functions_of("numpy.linalg"))
