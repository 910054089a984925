"""`np.vectorize`, for Values."""

import re
from typing import Any

import numpy as np

from autograd.numpy.converting import stacked
from autograd.ops.indexing.applying import gathered
from autograd.ops.shapes.joining import holds_values


def _core_names(side: str) -> list[list[str]]:
    """The names of each argument's core axes, from one side of a signature."""
    return [re.findall(r"\w+", group) for group in re.findall(r"\((.*?)\)", side)]


def _check_sizes(sizes: dict[str, int], cores: list[list[str]], arrays: list[Any]) -> None:
    if len(cores) != len(arrays):
        raise TypeError(f"The signature has {len(cores)} arrays where there are {len(arrays)}.")
    for names, array in zip(cores, arrays):
        if array.ndim < len(names):
            raise ValueError(f"An array of shape {array.shape} lacks the core dimensions {names}.")
        for name, size in zip(names[::-1], array.shape[::-1]):
            if sizes.setdefault(name, size) != size:
                raise ValueError(f"The core dimension {name} is both {sizes[name]} and {size}.")


class vectorize(np.vectorize):
    """NumPy's `vectorize`, which also loops over Values. `ag.vmap` is much faster.

    >>> import autograd.numpy as anp
    >>> ramp = anp.vectorize(lambda x: x * x if x > 0 else 0.0)
    >>> ag.grad(lambda x: ramp(x).sum())(np.array([-1.0, 2.0]))
    array([0., 4.])
    """

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not holds_values([*args, *kwargs.values()]):
            return super().__call__(*args, **kwargs)
        given: dict[Any, Any] = dict(enumerate(args)) | kwargs
        keys = [key for key in given if key not in self.excluded]
        arrays = [stacked(given[key]) for key in keys]
        inputs, _, outputs = (self.signature or "()" * len(keys)).partition("->")
        cores, sizes = _core_names(inputs), dict[str, int]()
        _check_sizes(sizes, cores, arrays)
        outer = [x.shape[: x.ndim - len(names)] for x, names in zip(arrays, cores)]
        shape = np.broadcast_shapes(*outer)
        if 0 in shape:  # no element, so no gradient
            given |= {key: np.zeros(x.shape, x.dtype) for key, x in zip(keys, arrays)}
            return super().__call__(*[given.pop(at) for at in range(len(args))], **given)
        arrays = [np.broadcast_to(x, shape + x.shape[len(s) :]) for x, s in zip(arrays, outer)]

        def call(at: tuple[int, ...]) -> tuple[Any, ...]:
            each = given | {key: x[at] for key, x in zip(keys, arrays)}
            result = self.pyfunc(*[each.pop(k) for k in range(len(args))], **each)
            return result if isinstance(result, tuple) else (result,)

        columns = list(zip(*map(call, np.ndindex(shape)), strict=True))
        dtypes = self.otypes or [None] * len(columns)
        results = [gathered(list(c), shape, d) for c, d in zip(columns, dtypes, strict=True)]
        if self.signature:
            _check_sizes(sizes, _core_names(outputs), results)
        return results[0] if len(results) == 1 else tuple(results)
