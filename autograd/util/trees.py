"""Trees: arrays nested in tuples, lists, dicts and registered classes."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import optree

from autograd.util.arrays import is_number

NAMESPACE = "valuegrad"
Structure = optree.PyTreeSpec
_CONSTANTS: dict[type | None, Callable[[Any], Iterable[bool]]] = {}
_LEAF = optree.treespec_leaf()


def is_list_of_numbers(node: Any) -> bool:
    """Whether this is an array written as a list, and so one leaf."""
    if type(node) is not list or not node:
        return False
    if type(node[0]) is np.ndarray:
        return False
    if all(map(is_number, node)):
        return True
    return all(is_list_of_numbers(row) and len(row) == len(node[0]) for row in node)


def flatten_arguments(tree: Any) -> tuple[list[Any], Structure]:
    if type(tree) is np.ndarray:
        return [tree], _LEAF
    return optree.tree_flatten(tree, is_list_of_numbers, namespace=NAMESPACE)


def flatten_results(tree: Any) -> tuple[list[Any], Structure]:
    return optree.tree_flatten(tree, namespace=NAMESPACE)


def leaves(tree: Any) -> list[Any]:
    """The leaves of a tree, in a fixed order.

    >>> ag.leaves({"w": (1.0, 2.0), "b": 3.0})
    [3.0, 1.0, 2.0]
    """
    return flatten_results(tree)[0]


def tree_map(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """Apply `function` to each leaf, and to the matching leaves of `others`.

    >>> ag.tree_map(lambda w, g: w - 0.5 * g, {"w": 1.0}, {"w": 4.0})
    {'w': -1.0}
    """
    return optree.tree_map(function, tree, *others, namespace=NAMESPACE)


def register_tree(
    cls: type,
    flatten: Callable[[Any], tuple[Iterable[Any], Any]],
    unflatten: Callable[[Any, Any], Any],
    constants: Callable[[Any], Iterable[bool]] | None = None,
) -> None:
    """Let transforms look inside instances of `cls`.

    `flatten(instance)` gives `(children, rest)`, where `rest` is hashable and comparable, and
    `unflatten(rest, children)` builds an instance again.

    For a class that holds state, `constants(rest)` tells which children are never differentiated:
    they reach the function as they are, and their gradient is zero. A derivative transform then
    raises if the function sets an attribute of its argument, since that is a copy.

    >>> class Point:
    ...     def __init__(self, x, y):
    ...         self.x, self.y = x, y
    >>> ag.register_tree(Point, lambda p: ((p.x, p.y), None), lambda _, xy: Point(*xy))
    >>> float(ag.grad(lambda p: p.x * p.y)(Point(2.0, 3.0)).x)
    3.0
    """
    optree.register_pytree_node(cls, flatten, unflatten, namespace=NAMESPACE)
    if constants is not None:
        _CONSTANTS[cls] = constants


def constant_leaves(structure: Structure) -> list[bool] | None:
    """Which leaves their classes hold constant. None if there is no class with state."""
    found: list[bool] = []

    def flags(kind: type, rest: object, children: tuple[list[bool], ...]) -> list[bool]:
        if kind in _CONSTANTS:
            found.append(True)
            children = tuple(
                [[own or x for x in c] for own, c in zip(_CONSTANTS[kind](rest), children)]
            )
        return [flag for child in children for flag in child]

    if structure.is_leaf() or (structure.is_one_level() and structure.type not in _CONSTANTS):
        return None
    result = structure.walk([[False]] * structure.num_leaves, flags)
    return result if found else None


def spread_over(prefix: Any, structure: Structure) -> list[Any]:
    """One item for each leaf of `structure`, from a tree that stops short of some of them."""
    items, outline = optree.tree_flatten(prefix, none_is_leaf=True, namespace=NAMESPACE)
    subtrees = outline.flatten_up_to(structure.unflatten([0] * structure.num_leaves))
    return [item for item, subtree in zip(items, subtrees) for _ in leaves(subtree)]


def is_container(node: Any) -> bool:
    return not optree.tree_is_leaf(node, namespace=NAMESPACE)


def replaced(items: Iterable[Any], positions: Iterable[int], new: Iterable[Any]) -> list[Any]:
    """The items, with new ones at these positions."""
    merged = list(items)
    for position, item in zip(positions, new):
        merged[position] = item
    return merged


def place(path: tuple[Any, ...]) -> str:
    """The way to a leaf, as it would be typed."""
    return "".join(f"[{key!r}]" for key in path)
