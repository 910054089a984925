"""The second derivatives of a network's error with respect to its weights.

The error is what `fit` minimises, `loss(model(X), t) + regularizer(model, X)`. The weights are
laid out as by `ag.flatten(model)`. Under `ag.no_grad()` the results are plain arrays.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import (
    Array,
    ArrayLike,
    Loss,
    Model,
    Penalty,
    Scalar,
    as_array,
    as_floats,
    refuse_complex,
)
from nn.losses import cross_entropy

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
    It is several times quicker for one output, where the loss is a sum over the examples.

    >>> with ag.no_grad():
    ...     G = nn.gauss_newton(nn.MLP([1, 2, 2]), [[3.0]], [0])
    >>> G.shape, int(np.linalg.matrix_rank(G))
    ((10, 10), 1)
    """
    error, w = _error(model, X, t, loss, regularizer, linearised=True)
    if w.size > MAX_WEIGHTS or not _is_sum_over_rows(model, X, t, loss):
        return ag.hessian(error)(w)
    # With one output for each row, M is diagonal, and each row of B takes one gradient.
    X, at_weights = as_array(X), _moving(model)
    M = ag.hvp(lambda a: loss(a, t))(model(X), np.ones((len(X), 1)))
    gradients = ag.vmap(
        ag.grad(lambda w, x: at_weights(w, lambda m: m(x[None]))), in_axes=(None, 0)
    )
    G: Any = 0.0 if regularizer is None else hessian(model, X, t, lambda a, t: 0.0, regularizer)
    rows = max(1, BLOCK_ENTRIES // w.size)
    for at in range(0, len(X), rows):
        B = gradients(w, X[at : at + rows])
        G = G + B.T @ (M[at : at + rows] * B)
    return G


def _is_sum_over_rows(model: Model, X: ArrayLike, t: ArrayLike, loss: Loss) -> bool:
    """Whether the error is known to be a sum of terms, each of a single output of one example."""
    # A Value among the data might depend on the weights, and so might the loss by itself.
    if any(isinstance(x, ag.Value | dict) for x in (X, t)):
        return False
    a = model(X)
    if type(X) is tuple or getattr(a, "shape", ())[1:] != (1,):
        return False
    X = as_array(X)
    if type(X) is not np.ndarray or X.ndim < 2:
        return False
    w, at_weights = ag.flatten(model)[0], _moving(model)
    by_weights = ag.row_dependence(
        lambda w: at_weights(w, lambda _: loss(a, t)), w, derivative=True
    )
    by_outputs = ag.row_dependence(lambda a: loss(a, t), a, derivative=True)
    return (by_weights, by_outputs, ag.row_dependence(model, X)) == ("none", "sum", "rows")


def _moving(model: Model) -> Callable[[Array, Callable[[Model], Any]], Any]:
    """Calls a function of the model at other weights, which closures over the model see too."""
    w, with_weights = ag.flatten(model)
    refuse_complex("The curvature of a model", w)
    values = [p if isinstance(p, ag.Value) else ag.Value(as_floats(p)) for p in ag.leaves(model)]

    def at_weights(w: Array, function: Callable[[Model], Any]) -> Any:
        with ag.substituting(values, ag.leaves(moved := with_weights(w))):
            return function(moved)

    return at_weights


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
    now, at_weights = ag.flatten(model)[0], _moving(model)

    def outputs(w: Array) -> Array:
        return at_weights(w, lambda moved: moved(X))

    def to_first_order(w: Array) -> Array:
        a, change = ag.jvp(outputs, (now,), (w - now,))
        return a + change

    def error(w: Array) -> Scalar:
        a = to_first_order(w) if linearised else outputs(w)
        if regularizer is None:
            return at_weights(w, lambda _: loss(a, t))
        return at_weights(w, lambda moved: loss(a, t) + regularizer(moved, X))

    return error, now
