"""The second derivatives of a network's error by its weights.

The error is what `fit` minimises, `loss(model(X), t) + regularizer(model, X)`. The weights are
laid out as by `ag.flatten(model)`. Under `ag.no_grad()` the results are plain arrays.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

import autograd as ag
from nn.inputs import as_array, as_floats
from nn.losses import cross_entropy
from nn.sensitivity import irregular

Function = Callable[..., Any]
MOST_WEIGHTS = 1 << 14  # `ag.hessian` refuses more
BLOCK_ENTRIES = 1 << 22  # in the gradients of one block of examples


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
    With one output, it is several times quicker under `ag.no_grad()`.

    >>> with ag.no_grad():
    ...     G = nn.gauss_newton(nn.MLP([1, 2, 2]), [[3.0]], [0])
    >>> G.shape, int(np.linalg.matrix_rank(G))
    ((10, 10), 1)
    """
    error, w = _error(model, X, t, loss, regularizer, linearised=True)
    # A model need not take one example alone.
    with contextlib.suppress(TypeError, ValueError, IndexError), np.errstate(all="ignore"):
        G = _sum_over_examples(model, X, t, loss)
        if G is not None and regularizer is not None:
            G = G + hessian(model, X, t, lambda a, t: 0.0, regularizer)
        if type(G) is np.ndarray and _is_hessian(G, error, w):
            return G
    return ag.hessian(error)(w)


def _is_hessian(G: np.ndarray, error: Function, w: np.ndarray) -> bool:
    """One product tells whether anything is missing, as it is if a model mixes examples."""
    scales = np.sqrt(np.abs(np.diagonal(G)))
    v = (irregular(w.shape) / np.where(scales > 0, scales, 1)).astype(w.dtype)
    product, rounding = ag.hvp(error)(w, v), 100 * np.finfo(w.dtype).eps * (np.abs(G) @ np.abs(v))
    return type(product) is np.ndarray and bool(np.all(np.abs(G @ v - product) <= rounding))


def _sum_over_examples(model: Any, X: Any, t: Any, loss: Function) -> Any:
    """Σ BᵀMB for a network with one output, where it beats a product for each weight.

    Only for plain arrays: that its numbers are right would say nothing of their derivatives.
    """
    (w, with_weights), a = ag.flatten(model), model(X)
    if type(a) is not np.ndarray or a.shape != (len(X), 1) or w.size > MOST_WEIGHTS:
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
        with ag.substituting(values, ag.leaves(moved := with_weights(w))):
            return moved(X)

    def to_first_order(w: Any) -> Any:
        a, change = ag.jvp(outputs, (now,), (w - now,))
        return a + change

    # The loss and the regularizer may close over the model.
    def error(w: Any) -> Any:
        a = to_first_order(w) if linearised else outputs(w)
        with ag.substituting(values, ag.leaves(moved := with_weights(w))):
            return loss(a, t) if regularizer is None else loss(a, t) + regularizer(moved, X)

    return error, now
