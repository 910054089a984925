"""The same numbers again: in another dtype, in another layout, or without their gradient."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from autograd.core.mode import MODE
from autograd.core.value import Value, constant
from autograd.engine.conversions import read_if_constant
from autograd.engine.operation import identity, operand, stop
from autograd.engine.traits import MaskRule
from autograd.engine.types import Array
from autograd.ops.dispatch import implements
from autograd.ops.families import elementwise
from autograd.tracing.trace import as_leaf
from autograd.util.purity import pure
from autograd.util.trees import tree_map

cast = elementwise(
    lambda x, dtype: np.asarray(x).astype(dtype)[()],
    lambda g, _out, _x, dtype: g,  # the sweep restores the dtype
    name="astype",
    mask_rule=MaskRule.PASSES,
)


def astype(x: Value, dtype: DTypeLike, copy: bool = True) -> Array:
    dtype = np.dtype(dtype)
    operand(np.empty(0, dtype))  # refuses what is no number
    if dtype.kind == "O":  # which `operand` takes if its elements are numbers
        return np.array(read_if_constant(x, "A cast to dtype=object", "Keep it a float."), dtype)
    same = dtype == x.dtype and type(x._data) is not float
    if same and not copy:
        return x.data if MODE.get().gives_arrays else x
    return _dense_copy(x, "K") if same else cast(x, dtype=dtype)


@implements(np.astype, view=True)
def _astype(x: Array, dtype: np.dtype, /, *, copy: bool = True) -> Array:
    return x.astype(dtype, copy=copy)


def _dense_copy(x: Array, order: Any) -> Array:
    """A copy laid out as NumPy's would be. Between Values, data that is so already is shared."""
    out = identity(x)
    data = out._data if isinstance(out, Value) else out
    if type(data) is np.ndarray:
        data = np.asarray(data, order=order) if data.flags.forc else data.copy(order)
    if not isinstance(out, Value):
        return data
    out._data = data
    return out


@implements(np.copy)
def _copy(a: Array, order: str = "K") -> Array:
    return _dense_copy(a, order)


def copy(x: Value, order: str = "C") -> Array:
    return _copy(x, order)


def deep_copy(x: Value, memo: dict[int, Any]) -> Array:
    """A copy that stays connected. That of a user's leaf is a new leaf, as a copied model needs."""
    value = x._resolve()
    if value.is_variable:
        leaf = as_leaf(value, value.name)
        leaf.grad = value._node.grad
        return leaf
    new = value.copy("K")
    new = new if isinstance(new, Value) else constant(new)
    new.name = value.name
    return new


_stopped = pure(stop.apply)


def stop_gradient(tree: Any) -> Any:
    """The same numbers, as constants: no gradient flows back through them.

    >>> float(ag.grad(lambda x: x * ag.stop_gradient(x))(3.0))
    3.0
    """
    return tree_map(lambda leaf: _stopped(leaf) if isinstance(leaf, Value) else leaf, tree)
