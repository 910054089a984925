"""Mixture density networks, whose outputs describe a mixture of Gaussians over the targets."""

import math

import numpy as np

import autograd as ag
from nn._arguments import Array, ArrayLike, as_array, as_count, as_floats, in_dtype
from nn._reduction import as_example_weights, or_one, reduce


@ag.scope("nn.mixture_nll")
def mixture_nll(
    outputs: ArrayLike,
    targets: ArrayLike,
    components: int,
    reduction: str = "mean",
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """-ln Σ π_k N(t | μ_k, σ_k² I), for each row of outputs along the last axis.

    For K `components` and targets of D entries a row has K (D + 2) outputs: the K logits of π,
    the K logarithms of σ, and then the D entries of each μ in turn.

    >>> print(f"{nn.mixture_nll([[0, 0, 0, 0, -9, 9]], [9], components=2):.4f}")
    1.6121
    """
    a, t = as_floats(outputs), as_array(targets)
    examples, size = a.shape[:-1], _target_size(a, components)
    if t.shape != (*examples, size) and (t.shape, size) != (examples, 1):
        raise ValueError(
            f"With {components} components, outputs of shape {a.shape} need targets of shape "
            f"{(*examples, size)}, not {t.shape}. Targets of D entries take K (D + 2) outputs."
        )
    t = in_dtype(t, a.dtype).reshape(*examples, 1, size)
    weights = as_example_weights(weights, examples)
    if weights is not None:
        a, t = (or_one(x, ~np.isnan(x), weights) for x in (a, t))
    logits, log_sigma, means = _split(a, components)
    squares = np.square((t - means) * np.exp(-log_sigma)[..., None]).sum(axis=-1)
    # A component so narrow that its square overflows is discarded, or its slope would be 0 × ∞.
    squares = np.where(squares == np.inf, np.inf, squares)
    log_normal = -squares / 2 - size * (log_sigma + math.log(2 * math.pi) / 2)
    log_density = ag.logsumexp(ag.log_softmax(logits) + log_normal, axis=-1)
    return reduce(log_density, examples, reduction, weights, factor=-1)


def mixture_parameters(outputs: ArrayLike, components: int) -> tuple[Array, Array, Array]:
    """The π, σ and μ that `mixture_nll` reads in the outputs, shaped (N, K), (N, K) and (N, K, D).

    >>> pi, sigma, mu = nn.mixture_parameters([[0, 0, 0, 0, -9, 9]], components=2)
    >>> pi, sigma, mu[..., 0]
    (array([[0.5, 0.5]]), array([[1., 1.]]), array([[-9.,  9.]]))
    """
    logits, log_sigma, means = _split(as_floats(outputs), components)
    return ag.softmax(logits), np.exp(log_sigma), means


def _split(a: Array, components: int) -> tuple[Array, Array, Array]:
    size, k = _target_size(a, components), int(components)
    return a[..., :k], a[..., k : 2 * k], a[..., 2 * k :].reshape(*a.shape[:-1], k, size)


def _target_size(a: Array, components: int) -> int:
    k = as_count("components", components)
    if not a.shape or a.shape[-1] % k or a.shape[-1] < 3 * k:
        raise ValueError(
            f"{k} components need {k} × (D + 2) outputs along the last axis for targets of D "
            f"entries, but the outputs have shape {a.shape}."
        )
    return a.shape[-1] // k - 2
