"""From the terms of a loss to its value: the examples' weights, and their sum or mean."""

import math

import numpy as np

import autograd as ag
from nn._arguments import Array, ArrayLike, as_floats, in_dtype

Shape = tuple[int, ...]


def as_example_weights(weights: ArrayLike | None, examples: Shape) -> Array | None:
    """One weight for each example. One for each row stands for all the examples in that row."""
    if weights is None:
        return None
    w = as_floats(weights)
    shape = w.shape[:-1] if w.shape[-1:] == (1,) and w.ndim > 1 else w.shape
    if shape != examples[: len(shape)] or (examples and not shape):
        raise ValueError(
            f"The weights need one entry for each example, in the shape {examples}, not {w.shape}."
        )
    is_weight = (w >= 0) & (w < np.inf)
    if not is_weight.all():
        raise ValueError(
            f"Weights must be finite and not negative, but one is {w[~is_weight][0].item()}."
        )
    w = _along_first_axes(w.reshape(shape), len(examples))
    return w if w.shape == examples else np.broadcast_to(w, examples)


def or_dropped(is_valid: Array, weights: Array | None) -> Array:
    """The outcome of a check, which an example of weight zero always passes."""
    if weights is None:
        return is_valid
    return is_valid | _along_first_axes(weights == 0, is_valid.ndim)


def or_one(x: Array, is_valid: Array, weights: Array) -> Array:
    """x, with 1 for each bad entry of a dropped example, which would raise or warn."""
    return np.where(or_dropped(is_valid, weights) & ~is_valid, 1, x)


def reduce(
    terms: Array, examples: Shape, reduction: str, weights: Array | None = None, factor: float = 1
) -> Array:
    """`factor` times the sum of each example's terms, combined over the leading axes `examples`."""
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f'reduction must be "mean", "sum" or "none", not {reduction!r}.')
    count = math.prod(examples) if reduction == "mean" else 1
    if not count:
        raise ValueError("There are no examples to take the mean loss of.")
    if terms.dtype == np.float16:  # which holds neither a large sum nor a large count
        wide = terms.astype(np.float32)
        return reduce(wide, examples, reduction, weights, factor).astype(np.float16)
    if weights is None:
        axes = tuple(range(len(examples), terms.ndim)) if reduction == "none" else None
        return terms.sum(axis=axes) / (count / factor)
    each = reduce(terms, examples, "none", factor=factor)
    dropped = weights == 0
    if isinstance(weights, ag.Value):  # the derivative by a weight of zero is the example's loss
        dropped = dropped & ~np.isfinite(each)
    if reduction == "mean":
        weights = _shares(weights)
    each = in_dtype(weights, each.dtype) * np.where(dropped, 0, each)
    return each if reduction == "none" else each.sum()


def _shares(weights: Array) -> Array:
    weights = in_dtype(weights, np.dtype(np.float64))
    total = weights.sum()
    if not (total > 0) & (total < np.inf):
        raise ValueError(f"The mean divides by the sum of the weights, which is {total.item()}.")
    return weights / total


def _along_first_axes(x: Array, ndim: int) -> Array:
    return x if x.ndim >= ndim else x.reshape(x.shape + (1,) * (ndim - x.ndim))
