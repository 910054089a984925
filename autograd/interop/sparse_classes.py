"""Stand-ins for the methods of SciPy's sparse classes, which stay classes for `isinstance`."""

from abc import ABC
from typing import Any

import scipy.sparse

from autograd.engine.types import Function
from autograd.ops.replacements import REPLACEMENTS
from autograd.sparsity.layout import FORMATS
from autograd.sparsity.matrix import SparseValue, as_sparse, holds_entries, register_matrix
from autograd.util.stand_ins import StandIn, original_of

_NAMES = [f"{format}_{kind}" for format in FORMATS for kind in ("array", "matrix")]
_BUILT = {getattr(scipy.sparse, name): name for name in _NAMES}
_OPERANDS = *_BUILT, scipy.sparse.dia_array, scipy.sparse.dia_matrix
_BINARY = ["add", "sub", "mul", "matmul"]
_OPERATORS = [f"__{side}{name}__" for name in _BINARY for side in ("", "r")]


class _Abstract(ABC):  # noqa: B024 (it is here for its layout)
    pass


class _Converted(_Abstract, SparseValue):
    """Python changes an instance's class only to one that is laid out alike, and SciPy's `_array`
    classes descend from `ABC`."""


register_matrix(_Converted)


def _building(_name: str, method: Function) -> Function:
    def build(self: Any, /, *args: Any, **kwargs: Any) -> None:
        if type(self) not in _BUILT or not holds_entries(*args, **kwargs):
            return method(self, *args, **kwargs)
        # Python cannot restore a patched `__new__`, so the blank instance becomes the result.
        made = REPLACEMENTS["scipy.sparse", _BUILT[type(self)]](*args, **kwargs)
        try:
            self.__class__ = type(made)
        except TypeError:
            self.__class__ = _Converted
        vars(self).update(vars(made))

    return build


def _operating(name: str, method: Function) -> Function:
    def operate(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not holds_entries(*args, **kwargs):
            return method(self, *args, **kwargs)
        return getattr(SparseValue, name)(as_sparse(self), *args, **kwargs)

    return operate


def method_stand_ins() -> dict[tuple[type, str], StandIn]:
    """By the class that defines each original."""
    wanted: list[tuple[type, str, Function]] = [(cls, "__init__", _building) for cls in _BUILT]
    for name in (*_OPERATORS, "__truediv__", "multiply", "dot"):
        wanted += [(cls, name, _operating) for cls in _OPERANDS]
    found = {}
    for cls, name, replace in wanted:
        owner = next(base for base in cls.__mro__ if name in vars(base))
        method = original_of(vars(owner)[name])
        found[owner, name] = StandIn(method, replace(name, method))
    return found
