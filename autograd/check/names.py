"""What to call an argument or a leaf, in reports and drawings."""

import inspect
from collections.abc import Callable
from typing import Any

import optree

from autograd.util.trees import NAMESPACE, is_list_of_numbers, place


def leaf_names(tree: Any, root: str, is_argument: bool = False) -> list[str]:
    """The way to each leaf, as it would be typed. A model names its own, buffers included."""

    def is_model(part: Any) -> bool:
        return hasattr(type(part), "_leaf_names")

    def is_whole(part: Any) -> bool:
        return is_model(part) or (is_argument and is_list_of_numbers(part))

    found = []
    for path, part in zip(*optree.tree_flatten_with_path(tree, is_whole, namespace=NAMESPACE)[:2]):
        way = root + place(path)
        found += [f"{way}.{x}".lstrip(".") for x in part._leaf_names()] if is_model(part) else [way]
    return found


def argument_names(function: Callable[..., Any], args: tuple[Any, ...]) -> list[list[str]]:
    """For each argument, a name for each of its leaves."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # built in, with no signature
        parameters = []
    names = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    names += [f"args[{at}]" for at in range(len(names), len(args))]
    return [leaf_names(arg, name, is_argument=True) for arg, name in zip(args, names)]
