"""The phase of a complex eigenvector or singular vector.

It is free, and LAPACK fixes it by making one element, the anchor, real. The rules follow that
choice, so they are right for a result that depends on the phase too.
"""

import numpy as np

from autograd.engine.operation import stop
from autograd.engine.types import Array
from autograd.ops.linalg.matrices import resolution, undefined_where

NOISE = 32  # times eps, a bound on the relative rounding of a sum of products


def row_at(vectors: Array, at: int) -> np.ndarray:
    """The anchors of vectors that all have theirs in one row."""
    rows = np.arange(vectors.shape[-2])[:, None]
    return rows == at % max(len(rows), 1)


def by_anchors(vectors: Array, anchors: Array, turning: list[tuple[Array, Array]]) -> Array:
    """What to add to the cotangent of `vectors`, whose columns turn to keep their anchors real.

    `turning` has all the vectors that share those phases, each with its cotangent.
    """
    products = np.concatenate([np.conjugate(v) * g for v, g in turning], axis=-2)
    by_phase = np.sum(products.imag, axis=-2, keepdims=True)
    anchor = np.sum(np.where(anchors, vectors, 0), axis=-2, keepdims=True)
    eps, size = float(np.finfo(vectors.dtype).eps), np.abs(stop(anchor))

    # Most results do not depend on the phase, so their slope by it is only rounding. That is
    # larger where terms of the cotangent have cancelled, which `may_be_noise` allows for.
    scale = np.sum(np.abs(stop(products)), axis=-2, keepdims=True)
    slope, noise = np.abs(stop(by_phase)), NOISE * eps * scale
    may_be_noise = slope * np.maximum(size, eps**0.5) <= noise
    # At an anchor of zero the phase jumps, so only such results have a derivative.
    jumps = size <= eps**0.5
    is_unknown = (jumps | (np.abs(anchor.imag) > resolution(vectors.dtype))) & ~may_be_noise

    zero = by_phase - stop(by_phase)  # with the derivative of `by_phase`
    by_phase = np.where((slope <= noise) | (jumps & may_be_noise), zero, by_phase)
    # The next derivative would magnify rounding twice. The root of zero makes it NaN instead.
    is_fragile = may_be_noise & (scale > 0) & ~jumps & (size < eps ** (1 / 3))
    by_phase = by_phase + np.where(is_fragile, np.sqrt(np.where(is_fragile, zero, 1)), 0)
    # At a jump any rate will do for a result without phase. One that is not zero lets the next
    # derivative see a result that is only stationary in the phase, and give NaN.
    rate = 1 / np.where(jumps, 1, anchor.real)
    return np.where(anchors, -1j * undefined_where(is_unknown, by_phase * rate), 0)
