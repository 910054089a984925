"""The parts of a complex number, and the elementwise functions that take complex numbers."""

from typing import Any

import numpy as np

from autograd.engine.aliasing import view
from autograd.engine.operation import PRIMITIVES
from autograd.engine.traits import MaskRule
from autograd.engine.types import Array
from autograd.ops.complex_rules import as_for_reals, for_complex, holomorphic
from autograd.ops.dispatch import FUNCTIONS, implements
from autograd.ops.elementwise import arithmetic, transcendental
from autograd.ops.families import elementwise
from autograd.util.arrays import float_dtype, is_complex

# The sweep makes a cotangent complex, or takes its real part, to suit the argument.
real_part = elementwise(np.real, lambda g, _out, _z: g, name="real", mask_rule=MaskRule.PASSES)
imaginary_part = elementwise(
    np.imag, lambda g, _out, _z: g * 1j, name="imag", mask_rule=MaskRule.PASSES
)


@implements(np.real, view=True)
def _real(val: Array) -> Array:
    return view(real_part, val) if is_complex(val) else val.reshape(val.shape)


@implements(np.imag, view=True)
def _imag(val: Array) -> Array:
    return view(imaginary_part, val) if is_complex(val) else np.zeros_like(val)


@implements(np.angle)
def _angle(z: Array, deg: bool = False) -> Array:
    angle = np.arctan2(z.imag if is_complex(z) else 0, z.real)
    return angle * (180 / np.pi) if deg else angle


@implements(np.real_if_close, view=True)
def _real_if_close(a: Array, tol: float = 100) -> Array:
    limit = tol * np.finfo(float_dtype(a)).eps if tol > 1 else tol
    return a.real if is_complex(a) and np.all(abs(a.imag) < limit) else a.reshape(a.shape)


implements(np.isreal)(lambda x: np.imag(x) == 0)
implements(np.iscomplex)(lambda x: np.imag(x) != 0)
FUNCTIONS[np.isrealobj] = lambda x: not is_complex(x)
FUNCTIONS[np.iscomplexobj] = is_complex


def _sign_rule(g: Any, out: Any, z: Array) -> Array:
    """z / |z| turns with z, and does not grow. At zero it is taken to be flat, like `abs`."""
    size = abs(z)
    return 1j * out * ((g * np.conjugate(out)).imag / np.where(size == 0, 1, size))


for_complex(PRIMITIVES["sign"], _sign_rule)
for_complex(PRIMITIVES["conjugate"], lambda g, _out, _z: np.conjugate(g))
holomorphic(PRIMITIVES["arcsinh"], lambda g, _out, z: g / np.sqrt(1 + z * z))
for _ufunc in (
    *(np.multiply, np.divide, np.power, np.reciprocal, np.square, np.sqrt),
    *(np.exp, np.exp2, np.expm1, np.log, np.log2, np.log10, np.log1p),
    *(np.sin, np.cos, np.tan, np.sinh, np.cosh, np.tanh),
    *(np.arcsin, np.arccos, np.arctan, np.arccosh, np.arctanh),
):
    holomorphic(PRIMITIVES[_ufunc.__name__])
for _op in arithmetic.power_log, transcendental.tanh_slope:
    holomorphic(_op)
for _op in arithmetic.rounded, PRIMITIVES["rint"], PRIMITIVES["absolute"]:
    as_for_reals(_op)
