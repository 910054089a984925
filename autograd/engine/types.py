"""Names for what functions take and give."""

from typing import TypeAlias

import numpy as np

from autograd.core.value import Value

Array: TypeAlias = Value | np.ndarray  # a NumPy scalar serves wherever a 0-d array does
Operand: TypeAlias = Array | np.generic | float
