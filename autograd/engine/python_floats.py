"""Values that stand for Python floats, whose comparisons give Python's `bool`.

That adds as an integer, where NumPy's would stay a boolean: `(a > 0) + (a > 1)` can be 2.
"""

from typing import Any

import numpy as np

from autograd.core.value import Value, value_of
from autograd.engine.types import Function

_set_class = vars(object)["__class__"].__set__  # a Value's own __class__ is read-only


class PythonFloat(Value):
    __slots__ = ()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return float

    # NumPy makes its own scalar of a Python float.
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        return super().__array_ufunc__(ufunc, method, *map(as_numpy_float, args), **kwargs)

    def __array_function__(self, function: Function, types: object, args: Any, kwargs: Any) -> Any:
        args = tuple(map(as_numpy_float, args))
        return super().__array_function__(function, types, args, kwargs)


_PYTHON_NUMBERS = {bool, int, float, PythonFloat}


def is_python_number(x: object) -> bool:
    """Whether `x` is a Python number, or stands for one in a transform or a trace."""
    return type(x) in _PYTHON_NUMBERS or (type(x) is Value and type(x._data) is float)


def as_python_float(value: Value) -> Value:
    """Mark a Value that nobody else holds yet."""
    _set_class(value, PythonFloat)
    return value


def as_numpy_float(x: Any) -> Any:
    return value_of(x._data, x._node, x._tags) if type(x) is PythonFloat else x


def _operator(name: str) -> Function:
    def method(self: PythonFloat, *other: Any) -> Any:
        inherited = getattr(Value, name)
        if other and not is_python_number(other[0]):
            return inherited(self, *other)
        result = getattr(inherited, "__wrapped__", inherited)(self, *other)  # never deferred
        if type(result) is Value and result.dtype.kind == "f":
            return as_python_float(result)
        return bool(result) if isinstance(result, np.bool_) else result

    return method


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow"):
    for _side in ("", "r", "i"):
        setattr(PythonFloat, f"__{_side}{_name}__", _operator(f"__{_side}{_name}__"))
for _name in ("neg", "pos", "abs", "lt", "le", "gt", "ge", "eq", "ne"):
    setattr(PythonFloat, f"__{_name}__", _operator(f"__{_name}__"))
