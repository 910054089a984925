"""Scaled dot-product attention."""

import math

import numpy as np

import autograd as ag
from nn._arguments import Array, ArrayLike, as_floats


@ag.scope("nn.attention")
def attention(
    q: ArrayLike, k: ArrayLike, v: ArrayLike, mask: ArrayLike | None = None, causal: bool = False
) -> Array:
    """softmax(q kᵀ / sqrt(size)) v over the last two axes. Others, such as heads, broadcast.

    The shapes are (..., queries, size), (..., keys, size) and (..., keys, outputs). A query sees
    a key only where `mask`, which broadcasts to (..., queries, keys), is true. With `causal`,
    query i sees none after key i. A query that sees no key gives zeros. Such a query, and a key
    that no query sees, are padding: they get no gradient, and may hold NaN.

    >>> q = k = np.zeros((3, 2))
    >>> nn.attention(q, k, [[2.0], [4.0], [np.nan]], mask=[True, True, False], causal=True)
    array([[2.],
           [3.],
           [3.]])
    """
    q, k, v = as_floats(q), as_floats(k), as_floats(v)
    if min(q.ndim, k.ndim, v.ndim) < 2 or q.shape[-1] != k.shape[-1] or k.shape[-2] != v.shape[-2]:
        raise ValueError(
            "Attention takes the shapes (..., queries, size), (..., keys, size) and "
            f"(..., keys, outputs), not {q.shape}, {k.shape} and {v.shape}."
        )
    queries, keys = q.shape[-2], k.shape[-2]
    order = np.tri(queries, keys, dtype=bool) if causal else None
    if mask is None and not (causal and keys > queries):
        return _weights(q, k, order) @ v

    sees = _as_mask(True if mask is None else mask, queries, keys)
    sees = sees if order is None else sees & order
    is_asking, is_seen = sees.any(axis=-1, keepdims=True), sees.mT.any(axis=-1, keepdims=True)
    # A weight of zero would not keep NaN out of a product.
    q, k, v = np.where(is_asking, q, 0), np.where(is_seen, k, 0), np.where(is_seen, v, 0)
    return np.where(is_asking, _weights(q, k, sees | ~is_asking) @ v, 0)


def _weights(q: Array, k: Array, sees: Array | None) -> Array:
    scores = q @ k.mT * (1 / math.sqrt(max(q.shape[-1], 1)))
    return ag.softmax(scores if sees is None else np.where(sees, scores, -np.inf))


def _as_mask(mask: ArrayLike, queries: int, keys: int) -> Array:
    mask = mask if isinstance(mask, ag.Value) else np.asarray(mask)
    if mask.dtype.kind not in "biu":  # elsewhere a mask of floats is added, and 0 means "see"
        raise TypeError(f"The mask must be true where a query sees a key, not of {mask.dtype}.")
    if any(n not in (1, wanted) for n, wanted in zip(mask.shape[::-1], (keys, queries))):
        raise ValueError(f"The mask must broadcast to (..., {queries}, {keys}), not {mask.shape}.")
    return np.broadcast_to(mask != 0, (*mask.shape[:-2], queries, keys))
