"""Error functions, of a network's output activations and the targets.

`reduction` gives the "mean" over the examples, their "sum", or with "none" the loss of each.
`weights` multiply the examples' losses, and the mean divides by their sum. A weight of zero drops
an example, whatever its outputs and targets are.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import autograd as ag
from nn._arguments import (
    Array,
    ArrayLike,
    as_array,
    as_count,
    as_floats,
    as_inexact,
    in_dtype,
    squared_modulus,
)
from nn._reduction import as_example_weights, or_dropped, or_one, reduce
from nn.layers.activations import softplus


@ag.scope("nn.squared_error")
def squared_error(
    outputs: ArrayLike,
    targets: ArrayLike,
    reduction: str = "mean",
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """½‖y - t‖² for each example along the first axis, and by default their mean.

    >>> nn.squared_error([[1.0, 2.0], [0.0, 0.0]], [[1, 0], [0, 1]], reduction="none")
    array([2. , 0.5])
    >>> float(nn.squared_error([2.0, 0.0, np.nan], [0, 0, 0], weights=[3, 1, 0]))
    1.5
    """
    y, t = _paired(outputs, targets, as_inexact)
    weights = as_example_weights(weights, y.shape[:1])
    return reduce(squared_modulus(y - t), y.shape[:1], reduction, weights, factor=0.5)


@ag.scope("nn.gaussian_nll")
def gaussian_nll(
    outputs: ArrayLike,
    targets: ArrayLike,
    precision: ArrayLike = 1.0,
    reduction: str = "mean",
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """-ln N(t | y, 1/β), where the `precision` β is a number, or an array with one for each output.

    >>> print(f"{nn.gaussian_nll([1.0], [1.0], precision=2 * np.pi):.1f}")
    0.0
    """
    y, t = _paired(outputs, targets)
    beta = in_dtype(as_array(precision), y.dtype)
    if beta.shape not in ((), y.shape[1:], y.shape):
        raise ValueError(
            f"The precision must be a number or have the shape {y.shape[1:]} or {y.shape}, "
            f"not {beta.shape}."
        )
    weights = as_example_weights(weights, y.shape[:1])
    if weights is not None and beta.shape == y.shape:
        beta = or_one(beta, beta > 0, weights)
    if not np.all(beta > 0):
        raise ValueError("The precision must be positive. To learn it, learn its logarithm.")
    terms = beta * np.square(y - t) - np.log(beta / (2 * math.pi))
    return reduce(terms, y.shape[:1], reduction, weights, factor=0.5)


@ag.scope("nn.noise_precision")
def noise_precision(
    outputs: ArrayLike, targets: ArrayLike, *, weights: ArrayLike | None = None
) -> Array:
    """The precision β that minimises `gaussian_nll`: 1/β = Σ‖y - t‖² / NK.

    >>> float(nn.noise_precision([0.5, -0.5], [0, 0]))
    4.0
    """
    y, t = _paired(outputs, targets)
    weights = as_example_weights(weights, y.shape[:1])
    if not y.size:
        raise ValueError("There are no examples to take the noise precision of.")
    return 1 / reduce(np.square(y - t), y.shape[:1], "mean", weights, 1 / math.prod(y.shape[1:]))


@ag.scope("nn.binary_cross_entropy")
def binary_cross_entropy(
    outputs: ArrayLike,
    targets: ArrayLike,
    reduction: str = "mean",
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """-Σ t ln y + (1 - t) ln(1 - y) over an example's labels, where y is the sigmoid of `outputs`.

    >>> print(f"{nn.binary_cross_entropy([[0.0], [0.0]], [0, 1]):.4f}")
    0.6931
    """
    a, t = _paired(outputs, targets)
    weights = as_example_weights(weights, a.shape[:1])
    is_probability = or_dropped((t >= 0) & (t <= 1), weights)
    if not is_probability.all():
        raise ValueError(
            "Binary targets must be 0, 1 or a probability between them, "
            f"but one is {t[~is_probability][0].item()}."
        )
    if weights is not None:
        a = or_one(a, ~np.isnan(a), weights)
    terms = _weighted(t, softplus(-a)) + _weighted(1 - t, softplus(a))
    return reduce(terms, a.shape[:1], reduction, weights)


@ag.scope("nn.cross_entropy")
def cross_entropy(
    outputs: ArrayLike,
    targets: ArrayLike,
    reduction: str = "mean",
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """-Σ t ln y over the last axis, where y is the softmax of `outputs`.

    The targets are labels from 0 to K - 1, or rows of probabilities. `reduction` gives the "mean"
    over the examples, their "sum", or with "none" the loss of each.

    >>> print(f"{nn.cross_entropy(np.log([[0.8, 0.2]]), [0]):.4f}")
    0.2231
    """
    a, targets = _scores(outputs), as_array(targets)
    shape = a.shape
    weights = as_example_weights(weights, shape[:-1])
    if targets.shape != shape:
        return _at_labels(a, _is_label(targets, shape, weights), reduction, weights)
    terms = _weighted(in_dtype(_probabilities(targets, weights), a.dtype), ag.log_softmax(a))
    return reduce(terms, shape[:-1], reduction, weights, factor=-1)


@ag.pure
def _at_labels(a: Array, is_label: Array, reduction: str, weights: Array | None) -> Array:
    terms = np.where(is_label, ag.log_softmax(a), 0)
    return reduce(terms, a.shape[:-1], reduction, weights, factor=-1)


@ag.scope("nn.hinge")
def hinge(
    scores: ArrayLike,
    labels: ArrayLike,
    margin: float = 1.0,
    reduction: str = "mean",
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """Σ max(0, s_j - s_y + margin) over the wrong classes j. A term at exactly 0 has no gradient.

    >>> float(nn.hinge([[3.0, 1.0, 2.5]], [0]))
    0.5
    """
    s = _scores(scores)
    if isinstance(margin, str) or not margin >= 0:
        raise ValueError(f"margin must be a number that is not negative, not {margin!r}.")
    weights = as_example_weights(weights, s.shape[:-1])
    is_label = _is_label(as_array(labels), s.shape, weights)
    return reduce(_excesses(s, is_label, margin), s.shape[:-1], reduction, weights)


@ag.pure
def _excesses(s: Array, is_label: Array, margin: float) -> Array:
    right = np.where(is_label, s, 0).sum(axis=-1, keepdims=True)
    excess = in_dtype(np.where(is_label, 0, s) - right + margin, s.dtype)  # never ∞ - ∞ at a label
    return np.where(is_label | (excess <= 0), 0, excess)


def one_hot(labels: ArrayLike, classes: int | None = None, dtype: DTypeLike = np.float64) -> Array:
    """The 1-of-K rows for labels, or for a column of them. K defaults to the largest label + 1.

    >>> nn.one_hot([2, 0])
    array([[0., 0., 1.],
           [1., 0., 0.]])
    """
    labels = as_array(labels)
    if classes is None:  # a label that is not finite is named below
        classes = int(np.max(np.where(np.isfinite(labels), labels, 0), initial=0)) + 1
    examples = labels.shape[:1] if labels.shape[1:] == (1,) else labels.shape
    return _is_label(labels, (*examples, as_count("classes", classes))).astype(dtype)


def _paired(
    outputs: ArrayLike, targets: ArrayLike, convert: Callable[[ArrayLike], Array] = as_floats
) -> tuple[Any, Any]:
    """Outputs, and targets of their shape and dtype. Nothing is broadcast."""
    y, t = convert(outputs), as_array(targets)
    if t.shape != y.shape:
        if (*t.shape, 1) != y.shape and t.shape != (*y.shape, 1):
            raise ValueError(
                f"Each output needs one target, but the outputs have shape {y.shape} "
                f"and the targets have shape {t.shape}."
            )
        t = t.reshape(y.shape)
    return y, in_dtype(t, y.dtype)


@ag.pure
def _weighted(probability: Array, logarithm: Array) -> Array:
    """Their product, where 0 ln 0 is 0."""
    return probability * np.where((probability == 0) & np.isinf(logarithm), 0, logarithm)


def _scores(outputs: ArrayLike) -> Array:
    outputs = as_floats(outputs)
    if not outputs.shape or outputs.shape[-1] < 2:
        raise ValueError(
            f"This loss needs an output for each of two or more classes, not shape {outputs.shape}."
            " For one output, use nn.binary_cross_entropy or nn.squared_error."
        )
    return outputs


# Each check asks one yes-or-no question, so one compiled program serves all good targets.


def _is_label(labels: Array, shape: tuple[int, ...], weights: Array | None = None) -> Array:
    """Rows of the given shape that are true at the label alone."""
    column, classes = (*shape[:-1], 1), shape[-1]
    if labels.shape not in (shape[:-1], column):
        raise ValueError(
            f"Outputs of shape {shape} need labels of shape {shape[:-1]}, "
            f"but the targets have shape {labels.shape}."
        )
    labels = labels.reshape(column)
    matches = labels == np.arange(classes)
    found = matches if weights is None else or_dropped(matches.any(axis=-1), weights)
    if np.count_nonzero(found) != labels.size:
        wrong = labels[~or_dropped(matches.any(axis=-1, keepdims=True), weights)][0].item()
        raise ValueError(
            f"With {classes} classes, labels must be whole numbers from 0 to {classes - 1}, "
            f"but one is {wrong}."
        )
    return matches


def _probabilities(rows: Array, weights: Array | None) -> Array:
    sums_to_one = np.abs(np.sum(rows, axis=-1, keepdims=True) - 1.0) < 0.01  # allows for rounding
    if not np.all(or_dropped(sums_to_one & (rows >= 0), weights)):
        raise ValueError(
            "Targets of the outputs' shape must be probabilities: "
            "none negative, and each row summing to 1."
        )
    return rows
