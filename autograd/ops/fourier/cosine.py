"""The cosine and sine transforms of types 1 to 4, on one linear primitive.

That is SciPy's orthogonalized variant, whose adjoint is its inverse up to a factor.
"""

import numpy as np

from autograd.engine.operation import Operation
from autograd.engine.types import Array, Axes
from autograd.ops.complex_rules import as_for_reals
from autograd.ops.fourier.transforms import SWAPPED, along, linear, scipy_fft
from autograd.util.arrays import is_complex

INVERSE_TYPES = {1: 1, 2: 3, 3: 2, 4: 4}
# The elements that orthogonalizing multiplies by √2 in the input, by (sine, type). In the result,
# it divides those that the inverse type multiplies.
_ENDS = {(False, 1): [0, -1], (False, 3): [0], (True, 3): [-1]}


def _orthogonalized(x: np.ndarray, axis: Axes, sine: bool, kind: int, norm: str) -> Array:
    if is_complex(x):  # SciPy would ignore `orthogonalize`
        real, imag = (_orthogonalized(part, axis, sine, kind, norm) for part in (x.real, x.imag))
        return real + 1j * imag
    transform = scipy_fft().dstn if sine else scipy_fft().dctn
    return transform(x, kind, axes=axis, norm=norm, orthogonalize=True)


def _rule(g: Array, _out: Array, _x: Array, axis: Axes, sine: bool, kind: int, norm: str) -> Array:
    return orthogonalized(g, axis=axis, sine=sine, kind=INVERSE_TYPES[kind], norm=norm)


orthogonalized: Operation = as_for_reals(linear(_orthogonalized, _rule, name="dct"))


def _ends_scaled(x: Array, axes: Axes, ends: list[int] | None, factor: float) -> Array:
    for k in axes if ends else ():
        weights = np.ones(x.shape[k])
        weights[ends] = factor
        x = x * along(weights, k, x)
    return x


def cosine_or_sine(
    x: Array, axes: Axes, kind: int, norm: str, orthogonalize: bool, sine: bool, inverse: bool
) -> Array:
    """`x` is of floating point, and `kind` is SciPy's `type`."""
    if kind not in INVERSE_TYPES:
        raise ValueError(f"The type of the transform must be 1, 2, 3 or 4, not {kind!r}.")
    if inverse:
        kind, norm = INVERSE_TYPES[kind], SWAPPED[norm]
    undone = () if orthogonalize else axes
    x = _ends_scaled(x, undone, _ENDS.get((sine, kind)), 0.5**0.5)
    y = orthogonalized(x, axis=axes, sine=sine, kind=int(kind), norm=norm)
    return _ends_scaled(y, undone, _ENDS.get((sine, INVERSE_TYPES[kind])), 2**0.5)
