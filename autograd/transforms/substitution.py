"""`substituting`: other numbers in place of Values that code reaches by its own ways."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from autograd.context import MODE, entering
from autograd.ops.dispatch import as_array
from autograd.support.trees import flatten_results
from autograd.value import Value, constant, handle


@contextmanager
def substituting(values: Any, substitutes: Any) -> Iterator[None]:
    """Inside the block, each Value in a tree counts as the matching leaf of another tree.

    So a function that closes over a model can be evaluated, and differentiated, at other weights.
    It holds for the calling thread alone, and neither tree is changed.

    >>> w = ag.Value(1.0)
    >>> def square_at(x):
    ...     with ag.substituting(w, x):
    ...         return w * w
    >>> float(ag.grad(square_at)(3.0))
    6.0
    """
    mode, (old, structure) = MODE.get(), flatten_results(values)
    try:
        new = structure.flatten_up_to(substitutes)
    except ValueError as error:
        raise ValueError(f"The substitutes do not have the structure {structure}.") from error
    table = dict(mode.substitutes or {})
    for value, x in zip(old, map(as_array, new)):
        if not isinstance(value, Value):
            raise TypeError(f"Only a Value can have a substitute, not a {type(value).__name__}.")
        if (x.shape, x.dtype) != (value.shape, value.dtype):
            raise ValueError(
                f"A Value of shape {value.shape} and {value.dtype} cannot have a substitute of "
                f"shape {x.shape} and {x.dtype}."
            )
        # A handle of its own, which nothing is substituted for in turn.
        x = x._current() if isinstance(x, Value) else constant(x.copy())
        names = [value] if mode.trace is None else mode.trace.note_substitution(value)
        table |= dict.fromkeys(map(id, names), handle(x._data, x._node, x._tags))
    with entering(mode.with_substitutes(table)):
        yield
