"""Which of the arguments are differentiated, and what they are called."""

from typing import Any

from autograd.check.comparison import Function
from autograd.check.names import argument_names
from autograd.core.value import Value
from autograd.engine.types import Operand
from autograd.transforms.arguments import Argnums, select
from autograd.transforms.substitution import substituting
from autograd.util.arrays import as_floats, as_numbers, dtype_of
from autograd.util.trees import constant_leaves, replaced


class Arguments:
    """A call as a function of `point`, the leaves that are differentiated.

    Those are the floats, but for a model's buffers and frozen parameters. Integers beside them are
    taken for labels or indices, and are `held`.
    """

    def __init__(self, function: Function, args: tuple[Any, ...], argnums: Argnums | None) -> None:
        if not callable(function):
            raise TypeError(f"Expected a function to check, got {type(function).__name__}.")
        chosen = range(len(args)) if argnums is None else argnums
        positions = tuple(chosen) if isinstance(chosen, range | tuple | list) else (chosen,)
        self._function, self._leaves, structure = select(function, positions, args, {})
        titles = argument_names(function, args)
        names = [name for at in positions for name in titles[at]]

        numbers = list(map(_numbers, self._leaves))
        kinds = ["" if x is None else dtype_of(x).kind for x in numbers]
        wanted = {"f", "c"} if argnums is None and {"f", "c"} & set(kinds) else {"f", "c", "i", "u"}
        is_fixed = constant_leaves(structure) or [False] * len(kinds)
        self._varied = [at for at, kind in enumerate(kinds) if kind in wanted and not is_fixed[at]]
        self.point = [as_floats(numbers[at]) for at in self._varied]
        self.given = [self._leaves[at] for at in self._varied]
        self.names = [names[at] for at in self._varied]
        self.held = [n for n, kind in zip(names, kinds) if kind in {"i", "u"} - wanted]
        self.names_by_id = dict(zip(map(id, self._leaves), names))
        self.state: list[Value] = []  # what the function writes to, of which each call gets a copy

    def __call__(self, *point: Operand) -> Any:
        with substituting(self.state, [value._resolve()._data for value in self.state]):
            return self._function(*replaced(self._leaves, self._varied, point))


def _numbers(leaf: object) -> Any:
    """A leaf as numbers, or None for a setting such as a string or a function."""
    if isinstance(leaf, Value):
        return leaf._resolve()._data
    is_numeric = isinstance(leaf, int | float | complex | list) or hasattr(leaf, "__array__")
    return as_numbers(leaf) if is_numeric and not isinstance(leaf, str) else None
