"""Penalties to add to the loss. Each is called as `regularizer(model, X)` and gives a scalar."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import autograd as ag
from nn._arguments import (
    Array,
    ArrayLike,
    Model,
    Penalty,
    Scalar,
    as_array,
    as_batch,
    as_floats,
    as_setting,
    squared_modulus,
)
from nn.jacobian import input_jacobian
from nn.module import Module

Strengths = Scalar | Sequence[Scalar]

# The end of a bias's dotted name: b, b1, b_out, bias, hidden_bias, biases.0
BIAS = re.compile(r"(^|\.)(b\d*(_\w*)?|(\w*_)?bias\w*)(\.\d+)*$")


class Regularizer:
    """What lets regularizers add with `+`, to each other and to any function of (model, X).

    >>> both = nn.WeightDecay(0.0) + (lambda model, X: 1.0)
    >>> both(nn.Linear(1, 1), [[0.0]]).item()
    1.0
    """

    def __call__(self, model: Model, X: ArrayLike) -> Scalar:
        raise NotImplementedError(f"{type(self).__name__} must define __call__(model, X).")

    def __add__(self, other: Penalty) -> Regularizer:
        return _Sum(self, other) if callable(other) else NotImplemented

    __radd__ = __add__


class _Sum(Regularizer):
    def __init__(self, first: Penalty, second: Penalty) -> None:
        self.first, self.second = first, second

    def __call__(self, model: Model, X: ArrayLike) -> Scalar:
        return self.first(model, X) + self.second(model, X)


class WeightDecay(Regularizer):
    """strength/2 · Σ |w|². A list gives each layer's array of weights its own strength, in order.

    Biases are left out, unless `biases` is true or gives strengths for them. A parameter is a bias
    if it is a scalar or a vector named like `bias`, `hidden_bias`, `biases`, `b`, `b1` or `b_out`.
    A strength may be a `Value`, to differentiate with respect to it.

    >>> layer = nn.Linear(2, 1)
    >>> layer.weight.data, layer.bias.data = [[3], [4]], [100]
    >>> nn.WeightDecay(0.1)(layer).item()
    1.25
    """

    def __init__(self, strength: Strengths, biases: bool | Strengths = False) -> None:
        self.strength = _as_strengths(strength)
        if isinstance(biases, bool | np.bool_):
            self.bias_strength = self.strength if biases else None
        else:
            self.bias_strength = _as_strengths(biases)

    @ag.scope("nn.WeightDecay")
    def __call__(self, model: Model, X: ArrayLike | None = None) -> Scalar:
        if not isinstance(model, Module):
            raise TypeError(f"WeightDecay needs an nn.Module, not a {type(model).__name__}.")
        named = model.named_parameters()
        penalty = _decay(self.strength, [each for each in named if not _is_bias(*each)])
        if self.bias_strength is None:
            return penalty
        return penalty + _decay(self.bias_strength, [each for each in named if _is_bias(*each)])


def _is_bias(name: str, parameter: Array) -> bool:
    return np.ndim(parameter) <= 1 and BIAS.search(name) is not None


def _as_strength(given: Any) -> Scalar:
    if not isinstance(given, ag.Value):
        return as_setting("strength", given)
    if given.ndim:
        raise TypeError(f"strength must be a number, not of shape {given.shape}.")
    if not 0 <= given < np.inf:
        raise ValueError(f"strength must lie in [0, inf), not at {given}.")
    return given


def _as_strengths(given: Any) -> Strengths:
    if not (isinstance(given, list | tuple) or np.ndim(given)):
        return _as_strength(given)
    strengths = tuple(map(_as_strength, given))
    return given if isinstance(given, ag.Value) else strengths  # which follows updates in place


def _decay(given: Any, named: list[tuple[str, Any]]) -> Scalar:
    strengths = given if isinstance(given, tuple) or np.ndim(given) else [given] * len(named)
    if len(strengths) != len(named):
        raise ValueError(
            f"WeightDecay has {len(strengths)} strengths, but needs one for each of "
            f"{[name for name, _ in named]}."
        )
    return sum(
        strength / 2 * np.sum(squared_modulus(as_array(w)))
        for strength, (_, w) in zip(strengths, named)
    )


class TangentProp(Regularizer):
    """strength/2 · the mean over n of ‖J_n τ_n‖², which is small where the outputs are invariant.

    `tangents(X)` gives τ in the shape of X, or a stack of several such, whose penalties add.

    >>> along_first = nn.TangentProp(1.0, lambda X: np.ones_like(X) * [1, 0])
    >>> float(along_first(lambda X: X @ [[3.0], [4.0]], np.zeros((5, 2))))
    4.5
    """

    def __init__(self, strength: Scalar, tangents: Callable[..., Array]) -> None:
        if not callable(tangents):
            raise TypeError("tangents must be a function of a batch, such as nn.tangents_of gives.")
        self.strength, self.tangents = _as_strength(strength), tangents

    @ag.scope("nn.TangentProp")
    def __call__(self, model: Model, X: ArrayLike) -> Scalar:
        X = as_batch(X)
        tangents = as_array(self.tangents(X))
        if X.shape not in (tangents.shape, tangents.shape[1:]):
            raise ValueError(
                f"The tangents need the shape of the inputs, {X.shape}, or must be a stack of "
                f"such, but have the shape {tangents.shape}."
            )
        stack = [tangents] if tangents.shape == X.shape else tangents
        squares = sum(np.sum(squared_modulus(ag.jvp(model, (X,), (tau,))[1])) for tau in stack)
        return self.strength / 2 / len(X) * squares


def tangents_of(*transformations: Callable[..., Array]) -> Callable[..., Array]:
    """For s(X, ξ) with s(X, 0) = X, the function X → ∂s/∂ξ at ξ = 0. Several give a stack.

    >>> nn.tangents_of(lambda X, xi: X * np.exp(2 * xi))([[1.0, 3.0]])
    array([[2., 6.]])
    """
    if not transformations or not all(map(callable, transformations)):
        raise TypeError("tangents_of takes one or more functions s(X, ξ), one by one.")

    def tangents(X: ArrayLike) -> Array:
        X = as_floats(X)
        zero, one = X.dtype.type(0), X.dtype.type(1)
        each = [ag.jvp(lambda xi, s=s: s(X, xi), (zero,), (one,))[1] for s in transformations]
        return each[0] if len(each) == 1 else np.stack(each)

    return tangents


class Tikhonov(Regularizer):
    """strength/2 · the mean over n of ‖J_n‖², where J is `input_jacobian`.

    >>> float(nn.Tikhonov(1.0)(lambda X: X @ [[3.0], [4.0]], np.zeros((5, 2))))
    12.5
    """

    def __init__(self, strength: Scalar) -> None:
        self.strength = _as_strength(strength)

    @ag.scope("nn.Tikhonov")
    def __call__(self, model: Model, X: ArrayLike) -> Scalar:
        J = input_jacobian(model, X)
        return self.strength / 2 / len(J) * np.sum(np.square(J))
