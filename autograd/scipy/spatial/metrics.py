"""Distances between points, whose coordinates are on the last axis. The other axes broadcast."""

from typing import Any

import numpy as np

from autograd.engine.types import Array, Function


def _total(terms: Array, w: Array | None) -> Array:
    return np.sum(terms if w is None else w * terms, axis=-1)


def _root(power: Array, p: float = 2) -> Array:
    """As for a norm, the gradient at zero is 0, and the second derivative is NaN."""
    return np.where(power == 0, np.minimum(power, 1) ** 1.5, power ** (1 / p))


def sqeuclidean(u: Array, v: Array, w: Array | None = None) -> Array:
    return _total(np.square(u - v), w)


def euclidean(u: Array, v: Array, w: Array | None = None) -> Array:
    return np.linalg.norm(u - v, axis=-1) if w is None else _root(sqeuclidean(u, v, w))


def cityblock(u: Array, v: Array, w: Array | None = None) -> Array:
    return _total(np.abs(u - v), w)


def chebyshev(u: Array, v: Array, w: Array | None = None) -> Array:
    return np.max(np.abs(u - v if w is None else np.where(w > 0, u - v, 0)), axis=-1)


def minkowski(u: Array, v: Array, p: float = 2, w: Array | None = None) -> Array:
    if not p > 0:
        raise ValueError("p must be greater than 0")
    if p in (1, 2, np.inf):
        return {1: cityblock, 2: euclidean, np.inf: chebyshev}[p](u, v, w)
    if w is None:
        return np.linalg.norm(u - v, p, axis=-1)
    return _root(_total(np.abs(u - v) ** p, w), p)


def seuclidean(u: Array, v: Array, V: Array) -> Array:
    return euclidean(u, v, 1 / V)


def mahalanobis(u: Array, v: Array, VI: Array) -> Array:
    step = u - v
    return _root(np.sum(step @ VI * step, axis=-1))


def cosine(u: Array, v: Array, w: Array | None = None) -> Array:
    return 1 - _total(u * v, w) / (np.sqrt(_total(u * u, w)) * np.sqrt(_total(v * v, w)))


def correlation(u: Array, v: Array, w: Array | None = None) -> Array:
    count = u.shape[-1] if w is None else np.sum(w)
    return cosine(u - _total(u, w)[..., None] / count, v - _total(v, w)[..., None] / count, w)


def canberra(u: Array, v: Array, w: Array | None = None) -> Array:
    sizes = np.abs(u) + np.abs(v)
    return _total(np.abs(u - v) / np.where(sizes == 0, 1, sizes), w)


def braycurtis(u: Array, v: Array, w: Array | None = None) -> Array:
    return cityblock(u, v, w) / cityblock(u, -v, w)


_ALIASES: dict[Function, str] = {
    braycurtis: "",
    canberra: "",
    chebyshev: "chebychev cheby cheb ch",
    cityblock: "cblock cb c",
    correlation: "co",
    cosine: "cos",
    euclidean: "euclid eu e",
    mahalanobis: "mahal mah",
    minkowski: "mi m pnorm",
    seuclidean: "se s",
    sqeuclidean: "sqe sqeuclid",
}
METRICS: dict[str, Any] = {
    name: metric for metric, more in _ALIASES.items() for name in (metric.__name__, *more.split())
}
