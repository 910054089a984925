"""The instructions for each elementwise operation, and roughly what they cost."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.compiler.codegen import elementary, transcendental
from autograd.compiler.codegen.builder import Reg, Type
from autograd.compiler.ir.tensors import CAST, TANH_SLOPE, WHERE


def cast(x: Reg, to: Type) -> Reg:
    source = x.type
    if to.kind == "b":
        return x if source.kind == "b" else x.differs(0)
    if source.kind == "f":
        assert to.kind == "f"  # lowering leaves casts to integers to NumPy
        return x if source == to else x.convert("fpext" if to.bits > source.bits else "fptrunc", to)
    if to.kind == "f":
        if source.kind == "b":
            return x.choose(x.code.number(1, to), 0)
        return x.convert("sitofp" if source.kind == "i" else "uitofp", to)
    if source.bits == to.bits:
        return Reg(x.code, to, x.name)
    widen = "sext" if source.kind == "i" else "zext"
    return x.convert("trunc" if to.bits < source.bits else widen, to)


def _truth(x: Reg) -> Reg:
    return cast(x, x.type.like("b", 1))


def _extreme(beats: Callable[[Reg, Reg], Reg]) -> Callable[[Reg, Reg], Reg]:
    """As in NumPy, NaN wins."""
    return lambda x, y: (beats(x, y) | x.differs(x)).choose(x, y)


def _intrinsic(name: str) -> Callable[..., Reg]:
    return lambda x, *others: x.intrinsic(name, *others)


def _libm(name: str) -> tuple[str, int, Any]:
    return "f", 40, functools.partial(transcendental.from_libm, name)


_FROM_LIBM = (
    *(np.tan, np.arcsin, np.arccos, np.arcsinh, np.arccosh, np.arctanh),
    *(np.cbrt, np.exp2, np.log2, np.log10),
)

# Operation -> (the kinds of dtype that it serves, its cost in simple instructions, its code).
OPERATIONS: dict[Any, tuple[str, int, Any]] = {
    np.add: ("fiu", 1, operator.add),
    np.subtract: ("fiu", 1, operator.sub),
    np.multiply: ("fiu", 1, operator.mul),
    np.divide: ("f", 6, operator.truediv),
    np.negative: ("fiu", 1, operator.neg),
    np.positive: ("fiu", 1, lambda x: x),
    np.square: ("fiu", 1, lambda x: x * x),
    np.reciprocal: ("f", 6, lambda x: 1 / x),
    np.sqrt: ("f", 8, _intrinsic("sqrt")),
    np.absolute: ("f", 1, _intrinsic("fabs")),
    np.fabs: ("f", 1, _intrinsic("fabs")),
    np.copysign: ("f", 1, _intrinsic("copysign")),
    np.floor: ("f", 1, _intrinsic("floor")),
    np.ceil: ("f", 1, _intrinsic("ceil")),
    np.trunc: ("f", 1, _intrinsic("trunc")),
    np.rint: ("f", 1, _intrinsic("rint")),
    np.sign: ("fi", 1, lambda x: (x > 0).choose(1, (x < 0).choose(-1, x + 0))),
    np.maximum: ("fiub", 1, _extreme(operator.gt)),
    np.minimum: ("fiub", 1, _extreme(operator.lt)),
    np.equal: ("fiub", 1, Reg.equals),
    np.not_equal: ("fiub", 1, Reg.differs),
    np.less: ("fiub", 1, operator.lt),
    np.less_equal: ("fiub", 1, operator.le),
    np.greater: ("fiub", 1, operator.gt),
    np.greater_equal: ("fiub", 1, operator.ge),
    np.isnan: ("f", 1, lambda x: x.differs(x)),
    np.isinf: ("f", 1, lambda x: x.intrinsic("fabs").equals(np.inf)),
    np.isfinite: ("f", 1, lambda x: x.intrinsic("fabs") < np.inf),
    np.signbit: ("f", 1, lambda x: x.bits_as("i") < 0),
    np.logical_and: ("fiub", 1, lambda x, y: _truth(x) & _truth(y)),
    np.logical_or: ("fiub", 1, lambda x, y: _truth(x) | _truth(y)),
    np.logical_xor: ("fiub", 1, lambda x, y: _truth(x) ^ _truth(y)),
    np.logical_not: ("fiub", 1, lambda x: ~_truth(x)),
    np.bitwise_and: ("iub", 1, operator.and_),
    np.bitwise_or: ("iub", 1, operator.or_),
    np.bitwise_xor: ("iub", 1, operator.xor),
    np.invert: ("iub", 1, operator.invert),
    np.exp: ("f", 16, transcendental.exp),
    np.expm1: ("f", 18, transcendental.expm1),
    np.log: ("f", 24, transcendental.log),
    np.log1p: ("f", 32, transcendental.log1p),
    np.tanh: ("f", 22, transcendental.tanh),
    np.sin: ("f", 24, transcendental.sin),
    np.cos: ("f", 24, transcendental.cos),
    np.power: ("f", 48, transcendental.power),
    np.remainder: ("f", 16, elementary.remainder),
    np.hypot: ("f", 16, elementary.hypot),
    np.sinh: ("f", 32, elementary.sinh),
    np.cosh: ("f", 28, elementary.cosh),
    np.arctan: ("f", 28, elementary.arctan),
    np.arctan2: ("f", 36, elementary.arctan2),
    **{ufunc: _libm(ufunc.__name__.replace("arc", "a")) for ufunc in _FROM_LIBM},
    TANH_SLOPE: ("f", 6, transcendental.tanh_slope),
    WHERE: ("fiub", 1, Reg.choose),
}


def has_instruction(operation: np.ufunc | str, dtype: np.dtype) -> bool:
    return operation in OPERATIONS and dtype.kind in OPERATIONS[operation][0]


def cost(operation: np.ufunc | str) -> int:
    return OPERATIONS[operation][1] if operation in OPERATIONS else 1


def apply(operation: np.ufunc | str, args: list[Reg], result: Type) -> Reg:
    return cast(args[0], result) if operation is CAST else OPERATIONS[operation][2](*args)
