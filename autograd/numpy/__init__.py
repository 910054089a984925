"""NumPy, but its functions that make arrays take and give Values.

>>> import autograd.numpy as anp
>>> def f(x):
...     y = anp.zeros(2)
...     y[0] = x * x
...     return anp.sum(y * anp.array([x, 1.0]))
>>> float(ag.grad(f)(2.0))
12.0
"""

import numpy as _numpy

from autograd.numpy import fft, linalg  # noqa: F401
from autograd.numpy.concatenators import c_, r_  # noqa: F401
from autograd.numpy.converting import (  # noqa: F401
    array,
    asanyarray,
    asarray,
    asarray_chkfinite,
    ascontiguousarray,
    asfortranarray,
    isscalar,
    require,
)
from autograd.numpy.lists import functions_of
from autograd.numpy.making import (  # noqa: F401
    empty,
    empty_like,
    eye,
    full,
    full_like,
    identity,
    ndarray,
    ones,
    ones_like,
    zeros,
    zeros_like,
)
from autograd.numpy.vectorizing import vectorize  # noqa: F401
from autograd.ops.replacements import others_from

__all__ = list(_numpy.__all__)
__getattr__ = others_from("numpy")
globals().update(functions_of("numpy") | globals())


def __dir__() -> list[str]:
    return dir(_numpy)
