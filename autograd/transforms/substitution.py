"""`substituting`: other numbers in place of Values that code reaches by its own ways."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from autograd.core.hooks import Interceptor
from autograd.core.mode import MODE, Mode
from autograd.core.value import Value, constant, value_of
from autograd.engine.aliasing import View
from autograd.ops.dispatch import as_array
from autograd.tracing.trace import current_trace
from autograd.util.trees import flatten_results


class Substitution(Interceptor):
    def __init__(self, table: Mapping[int, Value | None]) -> None:
        self.table = table  # by the id of the Value that each stands for; None forbids its use

    def resolve(self, value: Value) -> Value:
        if type(value._alias) is View and id(value._alias.root) in self.table:
            return value._alias.taken_again()
        substitute = self.table.get(id(value), value)
        if substitute is None:
            raise TypeError(
                "A primitive closes over a Value that has a substitute, as the parameters have "
                "in nn.fit. Pass each Value that it uses as an argument."
            )
        return substitute


def substitutes_of(mode: Mode) -> Mapping[int, Value | None]:
    first = mode.interceptors[0] if mode.interceptors else None
    return first.table if type(first) is Substitution else {}


def with_substitutes(mode: Mode, table: Mapping[int, Value | None]) -> Mode:
    others = [i for i in mode.interceptors if type(i) is not Substitution]
    return Mode(mode.visible, (Substitution(table), *others), mode.frees_unread) if table else mode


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
    table = dict(substitutes_of(mode))
    for value, x in zip(old, map(as_array, new)):
        if not isinstance(value, Value):
            raise TypeError(f"Only a Value can have a substitute, not a {type(value).__name__}.")
        if (x.shape, x.dtype) != (value.shape, value.dtype):
            raise ValueError(
                f"A Value of shape {value.shape} and {value.dtype} cannot have a substitute of "
                f"shape {x.shape} and {x.dtype}."
            )
        # A handle of its own, which nothing is substituted for in turn.
        x = x._resolve() if isinstance(x, Value) else constant(x.copy())
        names = [value] if (trace := current_trace()) is None else trace.note_substitution(value)
        table |= dict.fromkeys(map(id, names), value_of(x._data, x._node, x._tags))
    with MODE.using(with_substitutes(mode, table)):
        yield
