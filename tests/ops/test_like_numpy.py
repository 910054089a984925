"""Odd calls that must do on a Value what they do on an array: result, refusal and aliasing."""

import warnings

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import autograd as ag

ARRAYS = {
    "scalar": np.array(1.5),
    "empty": np.zeros((0, 3)),
    "vector": np.array([3, -1, 2, 2, 0.5], np.float32),
    "gaps": np.array([[1, np.nan, 4], [np.nan] * 3, [5, 0, 2]]),
    "fortran": np.asfortranarray(np.arange(12.0).reshape(4, 3) ** 2 % 7),
    "permuted": np.arange(24.0).reshape(2, 3, 4).transpose(1, 0, 2),
}

CALLS = """
x.ravel('K'); x.ravel('A'); x.ravel(None); x.ravel('f'); x.ravel('Z'); x.flatten('K')
x.T.ravel('K'); x[::-1].ravel('K'); x.reshape(-1, order='A'); x.reshape(-1, order='K')
np.reshape(x, -1, copy=True); np.reshape(x, -1, copy=False); np.rollaxis(x, -1)
np.rollaxis(x, 0, 9); np.broadcast_arrays(x, 1.0)[0]; np.atleast_3d(x); np.atleast_2d(x, [1])[0]
x.itemsize; x.nbytes; list(x.flat); x.flat[::2]; x.flat[-1]; x.flat[[[0], [-1]]]; x.flat[99]
x.flat[-99]; x.flat[np.arange(x.size) > 1]; x.flat == 2; x.flat.__setitem__(slice(3), [7, 8])
setattr(x, 'flat', [7, 8]); np.hstack([x, x]); np.hstack([x, 1])
np.vstack([x, x], dtype=np.float32); np.column_stack([x, x]); np.hstack([x, [1.0]], casting='no')
np.stack([x, x], dtype=int, casting='unsafe'); np.dstack(x); np.block([x, x])
np.block([[[x]], [[x]]]); np.block([x, [x]]); np.block([x, (x,)]); np.block([x, []])
np.append(x, 1); np.append(x, [], 0); np.unstack(x, axis=-1); np.split(x, 3)
np.split(x, [1, 1], -1); np.array_split(x, 7); np.array_split(x, 0); np.hsplit(x, [1])
np.vsplit(x, 1); np.dsplit(x, 2); np.tile(x, 1); np.tile(x, ()); np.tile(x, -1); np.repeat(x, 1)
np.repeat(x, [2]); x.repeat(2, 0); np.repeat(np.append(x, 1), -1); np.repeat(x, [1, 2])
np.resize(x, (2, 4)); np.resize(x, 0); np.resize(x, -1); np.roll(x, 0); np.roll(x, (1, 2), (0, -1))
np.roll(x, [[1]], 0); np.roll(x, 7); np.flip(x, -1); np.fliplr(x); np.rot90(x, 0); np.rot90(x, 3)
np.rot90(x, 2); np.rot90(x, 1, (0, 0)); np.delete(x, -1); np.delete(x, [], 0)
np.delete(x, slice(None, None, 2), -1); np.delete(x, 99); np.delete(x, [True, False, True], -1)
np.delete(x, 1.0); np.delete(x, [0, 0]); np.insert(x, -1, 7); np.insert(x, 1, [7, 8, 9], 0)
np.insert(x, [1], [7, 8, 9], -1); np.insert(x, [2, 0, 2], [7, 8, 9], -1); np.insert(x, slice(2), 7)
np.insert(x, [], 7); np.insert(x, 99, 7); np.insert(x, np.array([False, True]), 7)
np.insert(x, [[0]], 7); np.pad(x, 0); np.pad(x, (1, 2), constant_values=(7, 8)); np.pad(x, -1)
np.pad(x, 1.0); np.pad(x, (17, 2), 'wrap'); np.pad(x, (1, 19), 'reflect')
np.pad(x, (16, 11), 'symmetric'); np.pad(x, (9, 2), 'reflect', reflect_type='odd')
np.pad(x, (2, 11), 'symmetric', reflect_type='odd'); np.pad(x, [[1], [2]], 'edge')
np.pad(x, 1, 'edge', constant_values=1); np.diag(x); np.diag(x, 9); np.diagflat(x, -1)
x.diagonal(-1, 1, 0); x.diagonal(0, 0, 0); x.trace(1, dtype=np.float32); np.tril(x, -1)
np.triu(x, 1); sliding_window_view(x, 2, -1); sliding_window_view(x, 9, 0)
sliding_window_view(x, 2); sliding_window_view(x, 0, 0)
sliding_window_view(x, (2, 2), (0, -1))[1:].reshape(1, -1); x.take(0); x.take(0, 0)
x.take([True, False]); x.take([]); x.take(99); x.take(np.ones(1)); x.take([-9, 99], mode='clip')
x.take([-9, 99], mode='wrap'); x.take(0, mode='other')
np.take_along_axis(x, np.array([0, 0]), None); np.take_along_axis(x, np.zeros(x.shape), 0)
x.compress([0, 1], 0); np.compress([[1]], x); np.compress(np.ones(99), x); np.choose(x > 1, [x, 0])
np.choose(-1, [x.sum(), 1]); np.choose([0, 1, 1], [[1, 2, 3], x]); np.choose(1, x)
np.bincount([0, 2, 2, 0, 1], x); np.bincount([0, 2, 2, 0, -1], x); np.bincount(x)
(y := x.copy(), np.put_along_axis(y, np.array([1, -1]), 7, None)); np.copyto(x, 7, where=x > 1)
np.copyto(x, np.ones(1), 'no'); np.copyto(x, [1, 2, 3]); np.fill_diagonal(x, [7, 8], True)
np.meshgrid(x); np.meshgrid(x, [1, 2], 3, sparse=True); np.meshgrid(x, indexing='yx')
np.linspace(x, 2, 3, retstep=True); np.linspace(0, x, 1, retstep=True); np.linspace(x, 1, -1)
np.logspace(0, 1, 3, base=abs(x)); np.geomspace(-1, -1 - abs(x), 3, axis=-1); np.geomspace(x, 0)
np.sort(x); np.sort(x, None, 'heap'); np.sort(x, kind='?'); np.sort(x, order='a'); x.sort()
x.sort(0); x.sort(None); x[1].sort(); x.argsort(stable=True); np.partition(x, (0, -1))[..., [0, -1]]
np.partition(x, 99); x.partition(range(x.shape[-1])); np.searchsorted([0, 2, 2], x, 'right')
x.searchsorted(1, 'middle'); np.digitize(x, [0, 2], True); np.digitize(x, [0, 2, 1]); np.median(x)
np.median(x, -1, keepdims=True); np.median(x, [0, 1]); np.nanmedian(x, -1); np.quantile(x, 0.3)
np.quantile(x, [[0.1], [1]], -1); np.quantile(x, 1); np.quantile(x, 1.1); np.quantile(x, np.nan)
np.quantile(x, 0.5, method='?'); np.percentile(x, [5, 50], keepdims=True); np.percentile(x, 30)
np.nanquantile(x, 0.3, -1); np.nanpercentile(x, 30, keepdims=True); np.diff(x, 9); np.diff(x, -1)
np.diff(x, axis=0, append=x); np.diff(x, prepend=0); np.ediff1d(x); np.ediff1d(x, [1, 2], 0)
np.trapezoid(x, dx=2); np.trapezoid(x, x, axis=0); np.gradient(x); np.gradient(x, 2, edge_order=2)
np.gradient(x, [0, 1, 2], axis=-1); np.gradient(x, [0, 1, 4], axis=-1, edge_order=2)
np.gradient(x, 1, 2, 3, 4); np.gradient(x, edge_order=3)
np.interp(x, [0, 2, 2, 4], [1, 2, 5, 3], -1, 9); np.interp(x, [2], [3], 0); np.interp(x, [], [])
np.interp(x, [3, 1], [1, 2], period=-2.5); np.interp(x, [0], [1], period=0); np.interp(1, [0], x)
np.interp(x, [0, 2, 4], [1j, 2, 3 - 1j], 5j, 7); np.interp(x, [3, 1], [1j, 2], period=2.5)
np.interp(x.ravel() * 1j, [0, 1], [1, 2]); np.interp(x, [0, 1], [1, 2], 1j); np.i0(x * 1j)
np.bincount([0, 1, 1, 0, 2], x * 1j); np.unwrap(x); np.unwrap(x, axis=0, period=2)
np.unwrap(x, 5.0); np.unwrap(x * 1j); np.unwrap(x, period=np.float64(3))
np.interp(x, [0, 2, 4], [-np.inf, 0, np.inf]); np.interp(x, [-np.inf, 2, np.inf], [1, 2, 3])
np.polyval([1, 2], x); np.polyval(x, 2); np.polyval(np.poly1d([1, 0, 2]), x); np.vander(x)
np.vander(x, 1)
"""


def outcome(call, x):
    """The result, and `x`, after the call and again after each is written to."""

    def numbers(tree):
        return [np.array(y.data if isinstance(y, ag.Value) else y) for y in ag.leaves(tree)]

    try:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            result = eval(call, {"np": np, "x": x, "sliding_window_view": sliding_window_view})
    except (ValueError, TypeError, IndexError):
        return None
    seen = numbers([result, x.copy()])
    if x.ndim:
        x[...] = -5
    return seen + numbers(result)


@pytest.mark.parametrize("call", CALLS.strip().replace("\n", "; ").split("; "))
def test_call(call):
    for name, array in ARRAYS.items():
        ours, theirs = outcome(call, ag.Value(array)), outcome(call, array.copy("K"))
        assert (ours is None) == (theirs is None), f"Only one refuses the {name} array."
        for actual, expected in zip(ours or [], theirs or [], strict=True):
            rounding = 1e-6 if array.dtype == np.float32 else 1e-13
            np.testing.assert_allclose(actual, expected, rounding, err_msg=name, strict=True)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda x: np.pad(x, 1, "mean"), "mode='mean'"),
        (lambda x: np.quantile(x, 0.5, method="inverted_cdf", weights=[1, 2]), "weights="),
        (lambda x: sliding_window_view(x, 1, writeable=True), "writeable="),
        (lambda x: np.take(x, [0], out=np.zeros(1)), "out="),
        (lambda x: np.broadcast_to(x, (2, 2)).ravel("K"), "order='K'"),
    ],
)
def test_refusals_name_their_cause(call, named):
    with pytest.raises(ag.UnsupportedError, match=named):
        call(ag.Value([1.0, 2.0]))


@pytest.mark.parametrize("view", [np.diag, lambda x: sliding_window_view(x, 2, 0)[0]])
def test_read_only_views_refuse_writes(view):
    with pytest.raises(ValueError, match="read-only"):
        view(ag.Value(np.eye(2)))[0] = 5
