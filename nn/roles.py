"""What a leaf of a model is for, and how a module remembers that where the leaf cannot show it."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import ArrayLike


class Role(StrEnum):
    TRAINABLE = "trainable"
    FROZEN = "frozen"
    BUFFER = "buffer"


class Buffer(ag.Value):
    """A constant `Value` that a model updates in place. It is saved, but never trained or decayed.

    A write to it reaches the caller's model through `ag.grad` and `ag.jit`.

    >>> class Counter(nn.Module):
    ...     def __init__(self):
    ...         self.rows = nn.Buffer(0)
    ...     def __call__(self, x):
    ...         self.rows[...] = self.rows + len(x)
    ...         return x
    >>> counter = Counter()
    >>> y = ag.jit(counter)(np.ones((5, 2)))
    >>> counter.rows.item(), counter.parameters()
    (5.0, [])
    """

    __slots__ = ()

    def __init__(self, data: ArrayLike, name: str | None = None) -> None:
        # Always an array, since `+=` does not change a scalar in place.
        super().__init__(np.asarray(ag.Value(data).data), name)
        _make_constant(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.data, self.name)

    def __deepcopy__(self, memo: dict[int, Any]) -> Buffer:
        return type(self)(self.data, self.name)


def _make_constant(leaf: ag.Value) -> ag.Value:
    leaf.__setstate__((False, None))  # no leaf for `backward`, and no gradient
    return leaf


def in_role(data: ArrayLike, role: Role, name: str | None = None) -> ag.Value:
    """A new Value that shows its role by itself."""
    if role is Role.BUFFER:
        return Buffer(data, name)
    return _make_constant(ag.Value(data, name)) if role is Role.FROZEN else ag.Value(data, name)


def is_numbers(thing: Any) -> bool:
    """Whether this is a number or a plain array of them, perhaps written as a list."""
    if type(thing) in (list, tuple):
        return bool(thing) and all(map(is_numbers, thing)) and len(set(map(np.shape, thing))) == 1
    if hasattr(type(thing), "__array__") and not isinstance(thing, ag.Value):
        return np.asarray(thing).dtype.kind in "fiubc"
    return type(thing) in (int, float, complex)


def as_weights(numbers: Any, dtype: np.dtype) -> np.ndarray:
    """An array of floats keeps its dtype. Other numbers get this one."""
    array = np.asarray(numbers)
    if array.dtype.kind in "fc" and hasattr(numbers, "__array__"):
        return array
    return array.astype(np.result_type(dtype, 1j) if array.dtype.kind == "c" else dtype)


def cut_history(leaf: ag.Value, role: Role) -> None:
    """Make a computed Value a new leaf in place, or in another role than trainable a constant."""
    grad = leaf.grad
    ag.Value.__init__(leaf, leaf.data, leaf.name)
    leaf.__setstate__((True, grad) if role is Role.TRAINABLE else (False, None))


@dataclass(eq=False, slots=True)
class Mark:
    """Notes that a place in a module holds a leaf. The places of a tied leaf share one."""

    role: Role
    takes_anything: bool = False  # and otherwise only a Value or an array is a leaf here
    built_around: int | None = None  # the id of a leaf that came from a transform
    is_pinned: bool = False  # that leaf has the role even if it is constant
    was_plain: bool = False  # the user set the place to plain numbers


def role_of(leaf: object, mark: Mark | None = None) -> Role:
    """A Value shows its role, except in a trace, which tracks every float. Then the mark tells."""
    marked = mark.role if mark else Role.TRAINABLE
    if not isinstance(leaf, ag.Value) or (
        mark and mark.is_pinned and mark.built_around == id(leaf)
    ):
        return marked
    if issubclass(type(leaf), Buffer):
        return Role.BUFFER
    if leaf.is_constant:
        return Role.BUFFER if marked is Role.BUFFER else Role.FROZEN
    return marked if marked is Role.TRAINABLE or not is_new_leaf(leaf) else Role.TRAINABLE


def is_new_leaf(leaf: object) -> bool:
    return isinstance(leaf, ag.Value) and leaf.is_variable
