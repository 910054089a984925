"""The second derivatives of a network's error with respect to its weights.

The error is what `fit` minimises, `loss(model(X), t) + regularizer(model, X)`. The weights are
laid out as by `ag.flatten(model)`. Under `ag.no_grad()` the results are plain arrays.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import Array, ArrayLike, Loss, Model, Penalty, Scalar, as_array, as_floats
from nn._tree import holds_parameters
from nn.layers.activations import relu, sigmoid, softplus
from nn.layers.convolution import AvgPool2d, Conv2d, Flatten, MaxPool2d
from nn.layers.linear import MLP, Linear, Sequential
from nn.losses import binary_cross_entropy, cross_entropy, gaussian_nll, squared_error

ROWWISE_LAYERS = (Linear, Conv2d, MaxPool2d, AvgPool2d, Flatten)
ROWWISE_LOSSES = (squared_error, gaussian_nll, binary_cross_entropy)
MAX_WEIGHTS = 1 << 14  # `ag.hessian` raises above this
BLOCK_ENTRIES = 1 << 22  # in the gradients of one block of examples


def hessian(
    model: Model,
    X: ArrayLike,
    t: ArrayLike,
    loss: Loss = cross_entropy,
    regularizer: Penalty | None = None,
) -> Array:
    """The exact W × W matrix of second derivatives of the error by the weights.

    >>> with ag.no_grad():
    ...     nn.hessian(nn.Linear(1, 1), [[3.0]], [0.0], nn.squared_error)
    array([[9., 3.],
           [3., 1.]])
    """
    error, w = _error(model, X, t, loss, regularizer)
    return ag.hessian(error)(w)


def hessian_diagonal(
    model: Model,
    X: ArrayLike,
    t: ArrayLike,
    loss: Loss = cross_entropy,
    regularizer: Penalty | None = None,
) -> Array:
    """The exact diagonal of `hessian`, in its time but without its memory.

    >>> with ag.no_grad():
    ...     nn.hessian_diagonal(nn.Linear(1, 1), [[3.0]], [0.0], nn.squared_error)
    array([9., 1.])
    """
    error, w = _error(model, X, t, loss, regularizer)
    return ag.hessian_diagonal(error)(w)


def hessian_product(
    model: Model,
    X: ArrayLike,
    t: ArrayLike,
    v: ArrayLike,
    loss: Loss = cross_entropy,
    regularizer: Penalty | None = None,
) -> Array:
    """`hessian` times the vector v, for the price of a few gradients.

    >>> with ag.no_grad():
    ...     nn.hessian_product(nn.Linear(1, 1), [[3.0]], [0.0], [1, 1], nn.squared_error)
    array([12.,  4.])
    """
    error, w = _error(model, X, t, loss, regularizer)
    return ag.hvp(error)(w, v)


def gauss_newton(
    model: Model,
    X: ArrayLike,
    t: ArrayLike,
    loss: Loss = cross_entropy,
    regularizer: Penalty | None = None,
) -> Array:
    """The outer-product approximation to `hessian`, which leaves out the network's own curvature.

    It is Σ BᵀMB over the examples, where B = ∂a/∂w and M = ∂²loss/∂a² for the output activations
    a, and so is positive semidefinite for a convex loss. A regularizer adds its exact Hessian.
    It is several times quicker for one output, with `nn`'s own layers, activations and losses.

    >>> with ag.no_grad():
    ...     G = nn.gauss_newton(nn.MLP([1, 2, 2]), [[3.0]], [0])
    >>> G.shape, int(np.linalg.matrix_rank(G))
    ((10, 10), 1)
    """
    error, w = _error(model, X, t, loss, regularizer, linearised=True)
    if w.size > MAX_WEIGHTS or not _is_sum_over_rows(model, X, t, loss):
        return ag.hessian(error)(w)
    # With one output for each row, M is diagonal, and each row of B takes one gradient.
    X, with_weights = as_array(X), ag.flatten(model)[1]
    M = ag.hvp(lambda a: loss(a, t))(model(X), np.ones((len(X), 1)))
    gradients = ag.vmap(ag.grad(lambda w, x: with_weights(w)(x[None])), in_axes=(None, 0))
    G: Any = 0.0 if regularizer is None else hessian(model, X, t, lambda a, t: 0.0, regularizer)
    rows = max(1, BLOCK_ENTRIES // w.size)
    for at in range(0, len(X), rows):
        B = gradients(w, X[at : at + rows])
        G = G + B.T @ (M[at : at + rows] * B)
    return G


def _is_sum_over_rows(model: Model, X: ArrayLike, t: ArrayLike, loss: Loss) -> bool:
    """Whether the error is known to be a sum of terms, each of a single output of one example."""
    named = loss.func if isinstance(loss, functools.partial) else loss
    if named not in ROWWISE_LOSSES or holds_parameters(loss) or not _is_rowwise(model):
        return False
    X, t = as_array(X), as_array(t)  # a Value among them might depend on the weights
    return type(X) is type(t) is np.ndarray and X.ndim > 1 and model(X).shape[1:] == (1,)


def _is_rowwise(layer: object) -> bool:
    """Whether a layer is known to treat each row by itself. A subclass might not."""
    if type(layer) is MLP:
        return all(map(_is_rowwise, filter(None, [*layer.layers, layer.activation, layer.skip])))
    if type(layer) is Sequential:
        return all(map(_is_rowwise, layer.layers))
    if isinstance(layer, np.ufunc):
        return layer.signature is None  # elementwise
    return type(layer) in ROWWISE_LAYERS or layer in (relu, sigmoid, softplus)


def gauss_newton_product(
    model: Model,
    X: ArrayLike,
    t: ArrayLike,
    v: ArrayLike,
    loss: Loss = cross_entropy,
    regularizer: Penalty | None = None,
) -> Array:
    """`gauss_newton` times the vector v, for the price of a few gradients.

    >>> with ag.no_grad():
    ...     nn.gauss_newton_product(nn.Linear(1, 1), [[3.0]], [0.0], [1, 1], nn.squared_error)
    array([12.,  4.])
    """
    error, w = _error(model, X, t, loss, regularizer, linearised=True)
    return ag.hvp(error)(w, v)


def _error(
    model: Model,
    X: ArrayLike,
    t: ArrayLike,
    loss: Loss,
    regularizer: Penalty | None,
    linearised: bool = False,
) -> tuple[Callable[[Array], Scalar], Array]:
    """The error as a function of a vector of weights, and the vector that the model has now."""
    now, with_weights = ag.flatten(model)
    values = [p if isinstance(p, ag.Value) else ag.Value(as_floats(p)) for p in ag.leaves(model)]

    def outputs(w: Array) -> Array:
        with ag.substituting(values, ag.leaves(moved := with_weights(w))):
            return moved(X)

    def to_first_order(w: Array) -> Array:
        a, change = ag.jvp(outputs, (now,), (w - now,))
        return a + change

    # The loss and the regularizer may close over the model.
    def error(w: Array) -> Scalar:
        a = to_first_order(w) if linearised else outputs(w)
        with ag.substituting(values, ag.leaves(moved := with_weights(w))):
            return loss(a, t) if regularizer is None else loss(a, t) + regularizer(moved, X)

    return error, now
