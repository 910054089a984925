"""Fitting a polynomial by least squares."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from autograd.engine.types import Array
from autograd.ops.dispatch import as_array, implements
from autograd.util.arrays import cast_whole
from autograd.util.purity import has_effects


def _check_sizes(x: Array, y: Array, deg: int) -> None:
    if deg < 0:
        raise ValueError("expected deg >= 0")
    if x.ndim != 1 or not x.size:
        raise TypeError("expected a non-empty 1D vector for x")
    if y.ndim not in (1, 2) or len(x) != len(y):
        raise TypeError("expected y to be a 1D or 2D array of the same length as x")


@implements(np.polyfit, arrays=2)
def _polyfit(
    x: Array,
    y: Array,
    deg: int,
    rcond: Any = None,
    full: bool = False,
    w: ArrayLike | None = None,
    cov: bool | str = False,
) -> Any:
    has_effects()  # it may warn
    _check_sizes(x, y, deg)
    x, y, order = x + 0.0, y + 0.0, int(deg) + 1
    rcond = len(x) * np.finfo(x.dtype).eps if rcond is None else rcond
    powers = np.vander(x, order)
    if w is not None:
        weights = as_array(w) + 0.0
        if weights.shape != x.shape:
            raise TypeError("expected w to be a 1D array of the same length as y")
        powers = powers * weights[:, None]
        y = cast_whole((y.T * weights).T, y.dtype, "w")
    scale = np.sqrt(np.sum(powers * powers, 0))  # unit columns are better conditioned
    powers = powers / scale
    scaled, residuals, rank, singular = np.linalg.lstsq(powers, y, rcond)
    coefficients = (scaled.T / scale).T
    if full:
        return coefficients, residuals, rank, singular, rcond
    if rank != order:
        warnings.warn("Polyfit may be poorly conditioned", np.exceptions.RankWarning, stacklevel=4)
    if not cov:
        return coefficients
    covariance = np.linalg.inv(powers.T @ powers) / np.outer(scale, scale)
    if cov != "unscaled" and len(x) <= order:
        raise ValueError("the number of data points must exceed order to scale the covariance")
    noise = 1 if cov == "unscaled" else residuals / (len(x) - order)
    return coefficients, (covariance if y.ndim == 1 else covariance[:, :, None]) * noise
