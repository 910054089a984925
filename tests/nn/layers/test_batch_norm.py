import numpy as np
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import autograd as ag
import nn
from autograd.testing import REAL, check_operation
from autograd.testing.strategies import Form

RNG = np.random.default_rng(0)
SIZES = st.integers(1, 3)


@pytest.mark.parametrize("shape", [(5, 3), (2, 3, 4), (1, 3, 2, 3)])
@pytest.mark.parametrize("wrap", [lambda f: f, ag.jit])
def test_it_uses_the_batch_to_train_and_the_buffers_to_evaluate(shape, wrap):
    layer, x = nn.BatchNorm(3, momentum=0.25, epsilon=0.5), RNG.normal(size=shape)
    layer.weight, layer.bias = [1, 2, 3], [4, 5, 6]
    rows, call = np.moveaxis(x, 1, -1).reshape(-1, 3), wrap(layer)

    def check(y, mean, variance):
        expected = (rows - mean) / np.sqrt(variance + 0.5) * [1, 2, 3] + [4, 5, 6]
        assert_allclose(np.moveaxis(y.data, 1, -1).reshape(-1, 3), expected)

    with nn.training(layer):
        for _ in range(2):
            check(call(x), rows.mean(0), rows.var(0))
    kept = 0.75**2
    mean, variance = (1 - kept) * rows.mean(0), kept + (1 - kept) * rows.var(0, ddof=1)
    check(call(x), mean, variance)
    assert_allclose([layer.mean.data, layer.variance.data], [mean, variance])
    assert layer.mean.is_constant and layer.variance.is_constant


@pytest.mark.parametrize("is_training", [True, False])
def test_to_second_order(is_training):
    def normalise(x, weight, bias):
        # Buffers that are computed from x can be written to under vmap.
        zeros = ag.stop_gradient(0 * x.sum((0, *range(2, x.ndim))).astype(np.float64))
        leaves = iter([weight.astype(np.float64), bias, zeros + 0.5, zeros + 2])
        layer = ag.tree_map(lambda _: next(leaves), nn.BatchNorm(len(bias), epsilon=0.1))
        if not is_training:
            return layer(x)
        with nn.training(layer):
            return layer(x)

    shapes = st.tuples(st.integers(2, 3), SIZES, st.lists(SIZES, max_size=2))
    forms = shapes.map(lambda s: Form([(s[0], s[1], *s[2]), (s[1],), (s[1],)], {}))
    check_operation(normalise, REAL, REAL, REAL, forms=forms, examples=8)


def test_float32_stays_and_a_large_mean_loses_no_digits():
    layer = nn.BatchNorm(1, dtype=np.float32)
    with nn.training(layer):
        y = layer([[100_000], [100_002]])
    assert y.dtype == layer.mean.dtype == layer.variance.dtype == np.float32
    assert_allclose(y.data, [[-1], [1]], rtol=1e-5)


def test_bad_uses_are_named_and_leave_the_buffers_alone():
    layer = nn.BatchNorm(2)
    for shape, cause in [((2,), "axis 1"), ((4, 3), "2 features"), ((1, 2), "two or more")]:
        with nn.training(layer), pytest.raises(ValueError, match=cause):
            layer(np.ones(shape))
    assert layer.mean.tolist() == [0, 0]
    with pytest.raises(ValueError, match="momentum"):
        nn.BatchNorm(2, momentum=1.5)
    with pytest.raises(TypeError, match="floating"):
        nn.BatchNorm(2, dtype=int)
