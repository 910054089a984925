"""`np.r_` and `np.c_`, for Values."""

from typing import Any

import numpy as np

from autograd.core.value import Value
from autograd.engine.aliasing import as_plain_array
from autograd.engine.types import Array
from autograd.errors import unsupported
from autograd.numpy.converting import stacked
from autograd.ops.replacements import REPLACEMENTS
from autograd.ops.shapes.joining import holds_values
from autograd.util.arrays import blank, is_complex, is_number


def _contents(item: Any) -> Any:
    return (item.start, item.stop, item.step) if isinstance(item, slice) else item


class Concatenator:
    """What NumPy's object of this name does, also with Values between the brackets.

    >>> import autograd.numpy as anp
    >>> ag.grad(lambda x: anp.r_[x, 1.0, 2 * x].sum())(np.ones(2))
    array([3., 3.])
    """

    def __init__(self, original: Any) -> None:
        self.__wrapped__ = original

    def __getitem__(self, key: Any) -> Array:
        items = list(key) if isinstance(key, tuple) else [key]
        if not holds_values(list(map(_contents, items))):
            return self.__wrapped__[key]
        directive = [items.pop(0)] if isinstance(items[0], str) else []
        if directive in (["r"], ["c"]):
            raise unsupported(f"The directive {directive[0]!r}, which makes an np.matrix,")
        axis = int(directive[0].split(",")[0]) if directive else self.__wrapped__.axis
        parts = [self._shaped(item, directive) for item in items]
        # Python numbers take the precision of their neighbours.
        dtype = np.result_type(*[x if is_number(x) else p.dtype for x, p in zip(items, parts)])
        return np.concatenate([part.astype(dtype, copy=False) for part in parts], axis)

    def _shaped(self, item: Any, directive: list[str]) -> Array:
        """An item with the new axes that NumPy would give it."""
        if not holds_values(_contents(item)):
            return self.__wrapped__[(*directive, item)]
        if isinstance(item, slice):
            start = 0 if item.start is None else item.start
            if is_complex(item.step):
                item = np.linspace(start, item.stop, int(abs(item.step)))
            else:  # the length depends on the ends, so this raises if they have a gradient
                ends: Any = [
                    as_plain_array(x).item() if isinstance(x, Value) else x
                    for x in (start, item.stop, item.step or 1)
                ]
                item = np.arange(*ends)
        item = stacked(item)
        return item.reshape(self.__wrapped__[(*directive, blank(item.shape))].shape)


r_ = REPLACEMENTS["numpy", "r_"] = Concatenator(np.r_)
c_ = REPLACEMENTS["numpy", "c_"] = Concatenator(np.c_)
