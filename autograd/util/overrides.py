"""Arrays whose arithmetic is not NumPy's, and would be lost if they were converted."""

import numpy as np

_ARITHMETIC = ("__array_ufunc__", "__array_function__", "__add__", "__mul__", "__rmul__")


def has_labels(x: object) -> bool:
    """Whether this is a series or a data frame, which aligns by its labels."""
    return hasattr(type(x), "__pandas_priority__") and hasattr(type(x), "axes")


def overrides_arithmetic(x: object) -> bool:
    """Whether this is an array with units, named axes or the like. Pandas' labels are tracked."""
    kind = type(x)
    if issubclass(kind, np.ndarray):
        return any(getattr(kind, name) is not getattr(np.ndarray, name) for name in _ARITHMETIC)
    return hasattr(kind, "__array_ufunc__") and not hasattr(kind, "__pandas_priority__")
