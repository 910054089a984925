"""The softmax and its logarithms, which stay finite for activations of any size."""

import math

import numpy as np
from numpy.typing import ArrayLike

from autograd.engine.traits import MaskRule
from autograd.engine.types import Array, Axes, Axis
from autograd.ops.dispatch import floating
from autograd.ops.families import along_axis
from autograd.ops.reductions.basic import axes_of, sum_p
from autograd.util.arrays import is_complex
from autograd.util.fast_numpy import quick_sum, reduced
from autograd.util.purity import pure
from autograd.util.scopes import scope


def _peak(x: Array, axis: Axis) -> Array:
    """The largest entry. No result depends on the shift by it, yet it is differentiated too: the
    slope along an entry that dwarfs the rest then comes from the rest, and not from 1 - 1."""
    return (x.max if x.size else x.sum)(axis=axis, keepdims=True)


def _log_softmax(x: Array, axis: Axes) -> Array:
    peak = reduced(np.maximum if x.size else np.add, x, axis, True)
    if type(peak) is np.ndarray and math.isfinite(abs(np.vdot(peak, peak))):  # a quick test
        shifted = x - peak
    else:  # an infinite entry takes all the probability
        shifted = x - np.where(x == np.inf, 0, peak)
        shifted = np.where(x == np.inf, 0, shifted)
    return shifted - np.log(quick_sum(np.exp(shifted), axis, True))


def _log_softmax_rule(g: Array, out: Array, _x: Array, axis: Axes) -> Array:
    return _projected(g, np.exp(out), axis)


def _projected(g: Array, y: Array, axis: Axes) -> Array:
    part = g - y * quick_sum(g, axis, True)
    # That sums to zero but for rounding, which takes all of a dominant entry's tiny slope.
    return part - y * quick_sum(part, axis, True)


def _softmax(x: Array, axis: Axes) -> Array:
    weights = np.exp(x - _peak(x, axis))
    return weights / quick_sum(weights, axis, True)


def _softmax_rule(g: Array, out: Array, _x: Array, axis: Axes) -> Array:
    return _projected(g * out, out, axis)


# One node each in place of five, since every classifier and every attention has one.
log_softmax_p = along_axis(
    _log_softmax, _log_softmax_rule, name="log_softmax", mask_rule=MaskRule.SCALES
)
softmax_p = along_axis(_softmax, _softmax_rule, name="softmax", mask_rule=MaskRule.SCALES)


@pure
@scope("ag.logsumexp")
def logsumexp(x: ArrayLike, axis: Axis = None, keepdims: bool = False) -> Array:
    """log Σ exp(x), over all axes unless `axis` is given.

    >>> float(ag.logsumexp([1000.0, 1000.0]) - np.log(2))
    1000.0
    """
    x = floating(x)
    peak = _peak(x, axis)
    peak = np.where(np.isfinite(peak), peak, 0)
    mass = sum_p(np.exp(x - peak), axis=axes_of(x, axis), keepdims=bool(keepdims))
    # Where every term is -inf, so is the result, and its slope is 0. The terms are not discarded:
    # if they are logarithms of zeros, that 0 meets an infinite slope and must become NaN.
    empty = mass == 0
    return np.log(mass + empty) + np.where(empty, -np.inf, peak.reshape(mass.shape))


@pure
@scope("ag.softmax")
def softmax(x: ArrayLike, axis: Axis = -1) -> Array:
    """exp(x) / Σ exp(x), along the last axis unless told otherwise.

    >>> ag.softmax([1000.0, 1000.0])
    array([0.5, 0.5])
    """
    x = floating(x)
    if is_complex(x):  # the primitive takes real numbers only
        return _softmax(x, axes_of(x, axis))
    return softmax_p.apply(x, axis=axes_of(x, axis))


@pure
@scope("ag.log_softmax")
def log_softmax(x: ArrayLike, axis: Axis = -1) -> Array:
    """The logarithm of `softmax`, accurate where that rounds to zero.

    >>> ag.log_softmax([0.0, -1000.0])
    array([    0., -1000.])
    """
    x = floating(x)
    return log_softmax_p.apply(x, axis=axes_of(x, axis))
