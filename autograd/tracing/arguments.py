"""What `jit` and `vmap` both need to know about the arguments of a function that they trace."""

from collections.abc import Sequence
from operator import is_not
from typing import Any

import numpy as np

from autograd.core.value import Value
from autograd.tracing.trace import Recording
from autograd.util.trees import Structure, flatten_arguments

LISTS_STAY = "A list of numbers reaches the function as a list. For an array, pass np.array of it."


def has_own_meaning(leaf: object) -> bool:
    """Whether this is an array with labels, units or the like, which a Value would lose."""
    kind = type(leaf)
    is_plain = kind in (np.ndarray, np.memmap) or issubclass(kind, Value | np.generic)
    return not is_plain and hasattr(kind, "__array__")


def containers(structure: Structure, leaves: Sequence[Any]) -> list[Any]:
    """The classes of registered containers and what they keep beside their leaves."""
    found: list[Any] = []
    structure.walk(leaves, lambda kind, rest, _: found.extend([kind, rest]))
    return found


def is_rearranged(tree: Any, structure: Structure, leaves: Sequence[Any]) -> bool:
    """Whether a function has changed a container of the tree that was built from these."""
    after, now = flatten_arguments(tree)
    return now != structure or any(map(is_not, after, leaves))


def replay_once(recording: Recording, inputs: Sequence[Any]) -> Any:
    """The result of the very call that was recorded, with its writes done."""
    outputs = recording.graph.replay(inputs, guarded=False)
    return recording.finish(inputs, [y.copy() if hasattr(y, "copy") else y for y in outputs])
