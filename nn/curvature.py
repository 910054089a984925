"""Derivatives of a network: of its outputs by its inputs, and of its error twice by its weights.

The error is what `fit` minimises, `loss(model(X), t) + regularizer(model, X)`. The weights are
laid out as by `ag.flatten(model)`. Under `ag.no_grad()` the results are plain arrays.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

import autograd as ag
from nn.inputs import as_array, as_batch, as_floats
from nn.losses import cross_entropy

Function = Callable[..., Any]
MOST_WEIGHTS = 1 << 14  # `ag.hessian` refuses more
BLOCK_ENTRIES = 1 << 22  # in the gradients of one block of examples


def input_jacobian(model: Function, X: Any) -> Any:
    """J[n, k, i] = ∂y_k/∂x_i for each example n. A model that mixes the examples is refused.

    >>> nn.input_jacobian(nn.MLP([3, 4, 2]), np.ones((5, 3))).shape
    (5, 2, 3)
    """
    X, noted = as_batch(X), []

    def sums(X: Any) -> Any:
        y = as_floats(model(X))
        if y.shape[:1] != X.shape[:1]:
            raise ValueError(f"The outputs need a row for each of {len(X)} inputs, not {y.shape}.")
        noted.append(_irregular(y))
        return np.sum(y, axis=0), np.sum(noted[0] * y)

    # If only y_n depends on x_n, one backward pass for each output serves all the examples.
    J, weighted = ag.jacobian(sums, mode="reverse")(X)
    J = np.moveaxis(J, -X.ndim, 0)
    with ag.no_grad():
        _check_unmixed(J, weighted, noted[0])
    return J


def _irregular(like: Any) -> np.ndarray:
    """Numbers with no pattern that a model could share. Unlike a draw, jit can repeat them."""
    return np.sin(np.arange(1, like.size + 1) ** 2).astype(like.dtype).reshape(like.shape)


def _check_unmixed(J: Any, slope: Any, weights: np.ndarray) -> None:
    """J must give the `slope` of a sum of the outputs with irregular `weights`, too."""
    outputs = tuple(range(1, weights.ndim))
    terms = J * weights.reshape(weights.shape + (1,) * (J.ndim - weights.ndim))
    rounding = max(np.finfo(J.dtype).eps, np.finfo(weights.dtype).eps) ** 0.5
    with np.errstate(invalid="ignore"):
        gaps = np.abs(np.sum(terms, outputs) - slope)
    largest = np.max(np.where(np.isfinite(J), np.abs(J), 0), initial=0)
    if np.any(gaps > rounding * largest):
        raise ValueError(
            "The model's outputs for one example depend on the inputs of another, so there is no "
            "Jacobian for each example. Use ag.jacobian(model)(X) for that of the whole batch."
        )


def hessian(
    model: Any, X: Any, t: Any, loss: Function = cross_entropy, regularizer: Function | None = None
) -> Any:
    """The exact W × W matrix of second derivatives of the error by the weights.

    >>> with ag.no_grad():
    ...     nn.hessian(nn.Linear(1, 1), [[3.0]], [0.0], nn.squared_error)
    array([[9., 3.],
           [3., 1.]])
    """
    error, w = _error(model, X, t, loss, regularizer)
    return ag.hessian(error)(w)


def hessian_diagonal(
    model: Any, X: Any, t: Any, loss: Function = cross_entropy, regularizer: Function | None = None
) -> Any:
    """The exact diagonal of `hessian`, in its time but without its memory.

    >>> with ag.no_grad():
    ...     nn.hessian_diagonal(nn.Linear(1, 1), [[3.0]], [0.0], nn.squared_error)
    array([9., 1.])
    """
    error, w = _error(model, X, t, loss, regularizer)
    return ag.hessian_diagonal(error)(w)


def hessian_product(
    model: Any,
    X: Any,
    t: Any,
    v: Any,
    loss: Function = cross_entropy,
    regularizer: Function | None = None,
) -> Any:
    """`hessian` times the vector v, for the price of a few gradients.

    >>> with ag.no_grad():
    ...     nn.hessian_product(nn.Linear(1, 1), [[3.0]], [0.0], [1, 1], nn.squared_error)
    array([12.,  4.])
    """
    error, w = _error(model, X, t, loss, regularizer)
    return ag.hvp(error)(w, v)


def gauss_newton(
    model: Any, X: Any, t: Any, loss: Function = cross_entropy, regularizer: Function | None = None
) -> Any:
    """The outer-product approximation to `hessian`, which leaves out the network's own curvature.

    It is Σ BᵀMB over the examples, where B = ∂a/∂w and M = ∂²loss/∂a² for the output activations
    a, and so is positive semidefinite for a convex loss. A regularizer adds its exact Hessian.

    >>> with ag.no_grad():
    ...     G = nn.gauss_newton(nn.MLP([1, 2, 2]), [[3.0]], [0])
    >>> G.shape, int(np.linalg.matrix_rank(G))
    ((10, 10), 1)
    """
    error, w = _error(model, X, t, loss, regularizer, linearised=True)
    G = None
    with contextlib.suppress(TypeError, ValueError, IndexError), np.errstate(all="ignore"):
        G = _sum_over_examples(model, X, t, loss)  # a model need not take one example alone
    if G is not None:
        if regularizer is not None:
            G = G + hessian(model, X, t, lambda a, t: 0.0, regularizer)
        # One product tells whether that is all of it. It is not if the model mixes examples.
        with ag.no_grad():
            v = _irregular(w)
            rounding = 1000 * np.finfo(w.dtype).eps * np.max(np.abs(G) @ np.abs(v))
            if np.all(np.abs(G @ v - ag.hvp(error)(w, v)) <= rounding):
                return G
    return ag.hessian(error)(w)


def _sum_over_examples(model: Any, X: Any, t: Any, loss: Function) -> Any:
    """Σ BᵀMB for a network with one output, where it beats a product for each weight."""
    (w, with_weights), a = ag.flatten(model), model(X)
    if getattr(a, "shape", None) != (len(X), 1) or w.size > MOST_WEIGHTS:
        return None
    X = as_array(X)
    M = ag.hvp(lambda a: loss(a, t))(a, np.ones(a.shape)).reshape(-1, 1)
    slopes = ag.vmap(ag.grad(lambda w, x: with_weights(w)(x[None])), in_axes=(None, 0))
    G, rows = 0.0, max(1, BLOCK_ENTRIES // w.size)
    for at in range(0, len(X), rows):
        B = slopes(w, X[at : at + rows])
        G = G + B.T @ (M[at : at + rows] * B)
    return G


def gauss_newton_product(
    model: Any,
    X: Any,
    t: Any,
    v: Any,
    loss: Function = cross_entropy,
    regularizer: Function | None = None,
) -> Any:
    """`gauss_newton` times the vector v, for the price of a few gradients.

    >>> with ag.no_grad():
    ...     nn.gauss_newton_product(nn.Linear(1, 1), [[3.0]], [0.0], [1, 1], nn.squared_error)
    array([12.,  4.])
    """
    error, w = _error(model, X, t, loss, regularizer, linearised=True)
    return ag.hvp(error)(w, v)


def _error(
    model: Any,
    X: Any,
    t: Any,
    loss: Function,
    regularizer: Function | None,
    linearised: bool = False,
) -> tuple[Function, Any]:
    """The error as a function of a vector of weights, and the vector that the model has now."""
    now, with_weights = ag.flatten(model)
    values = [p if isinstance(p, ag.Value) else ag.Value(as_floats(p)) for p in ag.leaves(model)]

    def outputs(w: Any) -> Any:
        with ag.substituting(values, moved := with_weights(w)):
            return moved(X)

    def to_first_order(w: Any) -> Any:
        a, change = ag.jvp(outputs, (now,), (w - now,))
        return a + change

    def error(w: Any) -> Any:
        a = to_first_order(w) if linearised else outputs(w)
        with ag.substituting(values, moved := with_weights(w)):  # they may close over the model
            return loss(a, t) if regularizer is None else loss(a, t) + regularizer(moved, X)

    return error, now
