"""`numpy.fft`, whose functions also take lists that hold Values."""

import numpy.fft

from autograd.numpy.lists import functions_of
from autograd.ops.replacements import others_from

__all__ = list(numpy.fft.__all__)
__getattr__ = others_from("numpy.fft")
globals().update(functions_of("numpy.fft"))
