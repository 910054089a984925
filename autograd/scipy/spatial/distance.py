"""`scipy.spatial.distance`: tables of distances, for Values too."""

import math
from typing import Any

import numpy as np

from autograd.engine.traits import MaskRule
from autograd.engine.types import Array
from autograd.errors import unsupported
from autograd.ops.dispatch import as_array
from autograd.ops.families import elementwise
from autograd.ops.replacements import others_from, replaces
from autograd.scipy.spatial.metrics import METRICS, mahalanobis, seuclidean
from autograd.util.arrays import is_complex

__all__ = ["cdist", "pdist", "squareform"]
__getattr__ = others_from("scipy.spatial.distance")


def _if_valid(x: np.ndarray, valid: np.ndarray, message: str) -> np.ndarray:
    if not np.all(valid):
        raise ValueError(message)
    return np.broadcast_arrays(x, valid)[0].copy()


# A primitive instead of a Python `if`, so that the check also works under vmap.
validated = elementwise(
    _if_valid,
    lambda g, _out, _x, _valid, message: g,
    None,
    name="validated",
    mask_rule=MaskRule.PASSES,
    may_fail=True,
)


def _doubles(x: Any, name: str, ndim: int, width: int | None = None) -> Array:
    x = as_array(x)
    if is_complex(x):
        raise unsupported(f"A distance with complex {name}")
    if x.ndim != ndim or width not in (None, x.shape[-1]):
        raise ValueError(f"{name} must be {ndim}-D with a column for each coordinate: {x.shape}.")
    return x.astype(np.float64, copy=False)


def _distances(u: Array, v: Array, points: list[Array], metric: Any, out: Any, options: Any) -> Any:
    """Between the points in `u` and `v`. Some metrics take their defaults from all the `points`."""
    if out is not None:
        raise unsupported("A table of distances with out=")
    if callable(metric):
        u, v = np.broadcast_arrays(u, v)
        found = [metric(u[at], v[at], **options) for at in np.ndindex(u.shape[:-1])]
        return as_array(found).reshape(u.shape[:-1]).astype(np.float64)
    function, width = METRICS.get(metric.lower()), u.shape[-1]
    if function is None:
        raise unsupported(f"The metric {metric!r}")
    options = {key: given for key, given in options.items() if given is not None}
    if function is seuclidean and "V" not in options:
        options["V"] = np.var(np.concatenate(points), axis=0, ddof=1)
    if function is mahalanobis and "VI" not in options:
        if sum(map(len, points)) <= width:
            raise ValueError(f"The covariance of so few points in {width} dimensions is singular.")
        options["VI"] = np.linalg.inv(np.atleast_2d(np.cov(np.concatenate(points).T)))
    for key in options.keys() & {"w", "V", "VI"}:
        options[key] = _doubles(options[key], key, 2 if key == "VI" else 1, width)
    if "w" in options:
        w = options["w"]
        options["w"] = validated(w, w >= 0, message="Input weights should be all non-negative")
    return function(u, v, **options)


@replaces("scipy.spatial.distance")
def cdist(XA: Any, XB: Any, metric: Any = "euclidean", *, out: Any = None, **kwargs: Any) -> Array:
    XA = _doubles(XA, "XA", 2)
    XB = _doubles(XB, "XB", 2, XA.shape[1])
    return _distances(XA[:, None], XB[None], [XA, XB], metric, out, kwargs)


@replaces("scipy.spatial.distance")
def pdist(X: Any, metric: Any = "euclidean", *, out: Any = None, **kwargs: Any) -> Array:
    X = _doubles(X, "X", 2)
    first, second = np.triu_indices(len(X), 1)
    return _distances(X[first], X[second], [X], metric, out, kwargs)


@replaces("scipy.spatial.distance")
def squareform(X: Any, force: str = "no", checks: bool = True) -> Array:
    X = as_array(X)
    if X.ndim not in {"tomatrix": (1,), "tovector": (2,)}.get(force.lower(), (1, 2)):
        raise ValueError(f"squareform with force={force!r} cannot take the shape {X.shape}.")
    n = len(X) if X.ndim == 2 else math.isqrt(2 * len(X)) + 1
    above = np.triu_indices(n, 1)
    if X.shape not in ((n, n), above[0].shape):
        raise ValueError(f"The shape {X.shape} is that of no table of distances.")
    if X.ndim == 2:
        if checks:
            valid = (X == X.T) & ((X == 0) | ~np.eye(n, dtype=bool))
            X = validated(X, valid, message="The matrix must be symmetric, with a zero diagonal.")
        return X[above]
    places = np.zeros((n, n), np.intp)
    places[above] = np.arange(1, len(X) + 1)
    return np.concatenate([np.zeros(1, X.dtype), X])[places + places.T]
