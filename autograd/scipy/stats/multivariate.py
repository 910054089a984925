"""The multivariate normal and Dirichlet distributions."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, xlogy
from scipy.stats import Covariance

from autograd.core.value import Value
from autograd.engine.types import Array, Function
from autograd.errors import unsupported
from autograd.scipy.stats.stand_in import Distribution, double, nan_unless

LOG_2PI = math.log(2 * math.pi)


def _densities(logpdf: Function) -> dict[str, Function]:
    return {"logpdf": logpdf, "pdf": lambda *args, **keywords: np.exp(logpdf(*args, **keywords))}


def _mean_and_matrix(mean: Any, cov: Any) -> tuple[Array, Array]:
    """A covariance may be given as a number, a diagonal or a matrix."""
    cov = double(cov.covariance if isinstance(cov, Covariance) else 1 if cov is None else cov)
    mean = np.zeros(len(cov) if cov.ndim > 1 else 1) if mean is None else double(mean)
    size = mean.size
    if size == 1:
        mean, cov = mean.reshape(1), cov.reshape(1, 1)
    if mean.ndim != 1 or cov.shape not in ((), (size,), (size, size)):
        raise ValueError(f"A mean of shape {mean.shape} does not fit a cov of shape {cov.shape}.")
    return mean, cov if cov.ndim == 2 else cov * np.eye(size)


def _log_determinant(factor: Array) -> Array:
    return 2 * np.sum(np.log(np.diagonal(factor)))


def _normal_logpdf(
    x: ArrayLike, mean: Any = None, cov: Any = 1, allow_singular: bool = False
) -> Array:
    (mean, cov), points = _mean_and_matrix(mean, cov), double(x)
    size = len(mean)
    if points.ndim < 2:
        points = points.reshape((-1, 1) if size == 1 else (1, -1))
    offsets = points - mean
    if allow_singular:
        return np.squeeze(_singular_logpdf(offsets, cov))[()]
    factor = np.linalg.cholesky(cov)  # like SciPy, it reads the lower triangle
    white = np.linalg.solve(factor, offsets.reshape(-1, size).T)
    squares = np.sum(white * white, axis=0).reshape([n for n in offsets.shape[:-1] if n != 1])
    return -0.5 * (squares + _log_determinant(factor) + size * LOG_2PI)


def _singular_logpdf(offsets: Array, cov: Array) -> Array:
    """The density on the subspace that a constant covariance spans, with SciPy's thresholds."""
    if isinstance(cov, Value):
        raise unsupported("multivariate_normal with allow_singular=True and a Value as cov")
    variances, axes = np.linalg.eigh(cov)
    least = 1e6 * np.finfo(float).eps * np.max(np.abs(variances))
    if variances[0] < -least:
        raise ValueError("The input matrix must be symmetric positive semidefinite.")
    kept = variances > least
    white = offsets @ (axes[:, kept] / np.sqrt(variances[kept]))
    found = -0.5 * (np.sum(white * white, axis=-1) + np.sum(np.log(variances[kept]) + LOG_2PI))
    outside = np.sum((offsets @ axes[:, ~kept]) ** 2, axis=-1) >= (1e3 * least) ** 2
    return np.where(outside, -np.inf, found)


def _normal_entropy(mean: Any = None, cov: Any = 1) -> Array:
    mean, cov = _mean_and_matrix(mean, cov)
    return (len(mean) * (LOG_2PI + 1) + _log_determinant(np.linalg.cholesky(cov))) / 2


def _normal_cdf(*_args: object, **_keywords: object) -> Array:
    raise unsupported("The cdf of multivariate_normal, which SciPy estimates by sampling,")


def _dirichlet_logpdf(x: ArrayLike, alpha: ArrayLike) -> Array:
    """NaN where SciPy raises because of the numbers, as for a point off the simplex."""
    p, a = double(x), double(alpha)
    if a.ndim != 1 or not p.ndim or len(a) - len(p) not in (0, 1):
        raise ValueError(
            "x must have as many rows as the vector alpha has entries, or one fewer, but "
            f"alpha.shape = {a.shape} and x.shape = {p.shape}."
        )
    if len(p) < len(a):
        p = np.concatenate([p, 1 - np.sum(p, axis=0, keepdims=True)])
    a, p = a * nan_unless(a > 0), p.T
    inside = np.all((p > 0) | ((p == 0) & (a >= 1)), axis=-1) & (abs(np.sum(p, -1) - 1) <= 1e-9)
    found = np.sum(xlogy(a - 1, p), axis=-1) + gammaln(np.sum(a)) - np.sum(gammaln(a))
    return np.squeeze(found * nan_unless(inside))[()]


multivariate_normal = Distribution(
    "multivariate_normal",
    _densities(_normal_logpdf)
    | {"entropy": _normal_entropy, "cdf": _normal_cdf, "logcdf": _normal_cdf},
)
dirichlet = Distribution("dirichlet", _densities(_dirichlet_logpdf))
