"""The constants that the user wrote, where an operation recorded another form of them."""

from typing import Any

import numpy as np

from autograd.core.node import Node
from autograd.ops.elementwise.selection import select
from autograd.ops.products.matrices import VectorFirst
from autograd.util.scopes import Scope

# These pick by a mask, which compiles to faster code than indexing by the labels would.
TAKE_LABELS = "nn.cross_entropy", "nn.hinge"


def as_written(sources: dict[Any, Any], inside: list[Node], operation: Scope) -> dict[Any, Any]:
    """The inputs of a closed operation, whose nodes are `inside`."""
    if len(inside) == 1 and type(inside[0].scope) is VectorFirst and inside[0].parents[0] is None:
        (key, matrix), *rest = sources.items()
        return dict([*rest, (key, matrix.mT if isinstance(matrix, np.ndarray) else matrix)])
    if operation.name not in TAKE_LABELS:
        return sources
    kept = {key: x for key, x in sources.items() if getattr(x, "dtype", None) != np.bool_}
    for node in inside:
        if node.op is select and node.parents[0] is None and node.parents[1] is not None:
            mask = node.args[0]  # a row is empty if its example is dropped and has no valid label
            kept[operation] = np.where(mask.any(axis=-1), mask.argmax(axis=-1), -1)
    return kept
