"""Matrices that are built from their parts."""

from typing import Any

import numpy as np

from autograd.engine.types import Array
from autograd.ops.complex_rules import conjugate
from autograd.ops.dispatch import as_array
from autograd.ops.replacements import replaces


def _stacked_alike(arrays: list[Any], core: int) -> list[Any]:
    """The arrays, broadcast in all but their last `core` axes."""
    stack = np.broadcast_shapes(*[a.shape[:-core] for a in arrays])
    return [np.broadcast_to(a, stack + a.shape[-core:]) for a in arrays]


@replaces("scipy.linalg")
def toeplitz(c: Any, r: Any = None) -> Array:
    c = np.atleast_1d(as_array(c))
    c, r = _stacked_alike([c, conjugate(c) if r is None else np.atleast_1d(as_array(r))], 1)
    m, n = c.shape[-1], r.shape[-1]
    diagonals = np.concatenate([r[..., :0:-1], c], axis=-1)
    return diagonals[..., np.arange(m)[:, None] + np.arange(n)[::-1]]


@replaces("scipy.linalg")
def block_diag(*arrs: Any) -> Array:
    blocks = _stacked_alike([np.atleast_2d(as_array(a)) for a in arrs], 2)
    edges = np.cumsum([0, *[block.shape[-1] for block in blocks]]).tolist()
    rows = [
        np.pad(block, [(0, 0)] * (block.ndim - 1) + [(start, edges[-1] - end)])
        for block, start, end in zip(blocks, edges, edges[1:])
    ]
    return np.concatenate(rows, axis=-2)
