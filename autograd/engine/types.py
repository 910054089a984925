"""Names for what functions take and give."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from autograd.core.value import Value

Array: TypeAlias = Value | np.ndarray  # a NumPy scalar serves wherever a 0-d array does
Operand: TypeAlias = Array | np.generic | float
Function: TypeAlias = Callable[..., Any]
Parts: TypeAlias = Sequence[Any]  # one for each result or argument, in a joint rule
Shape: TypeAlias = tuple[int, ...]
Axes: TypeAlias = tuple[int, ...]  # as primitives take them: none is negative

# Arguments as NumPy's functions take them.
Ints: TypeAlias = int | Sequence[int]  # a shape, or some axes
Axis: TypeAlias = Ints | None
DType: TypeAlias = DTypeLike | None
