"""NumPy, but its functions that make arrays take and give Values."""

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
from autograd.ops.replacements import others_from

__getattr__ = others_from("numpy")
