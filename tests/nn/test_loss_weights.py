import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import autograd as ag
import nn

A = np.random.default_rng(0).normal(size=(4, 3))
LABELS = np.array([2, 0, 1, 2])
ONE_HOT = np.eye(3)[LABELS]
COUNTS = np.array([2, 0, 1, 3])
CASES = [
    (nn.squared_error, ONE_HOT),
    (nn.gaussian_nll, ONE_HOT),
    (nn.binary_cross_entropy, ONE_HOT),
    (nn.cross_entropy, ONE_HOT),
    (nn.cross_entropy, LABELS),
    (nn.hinge, LABELS),
]
every_loss = pytest.mark.parametrize(("loss", "t"), CASES)
eager_and_compiled = pytest.mark.parametrize("wrap", [lambda f: f, ag.jit], ids=["eager", "jit"])


def spoiled(x, bad):
    x = x.astype(np.result_type(x, bad))
    x[1] = bad
    return x


@every_loss
def test_whole_weights_repeat_the_examples(loss, t):
    repeated = np.repeat(A, COUNTS, axis=0), np.repeat(t, COUNTS, axis=0)
    for w in COUNTS, COUNTS.tolist(), COUNTS[:, None], pd.Series(COUNTS), COUNTS.astype("f2"):
        assert_allclose(loss(A, t, weights=w), loss(*repeated))
        assert_allclose(loss(A, t, reduction="sum", weights=w), loss(*repeated, reduction="sum"))
        each = loss(A, t, reduction="none")
        assert_allclose(loss(A, t, reduction="none", weights=w), COUNTS * each)
    single = loss(A.astype(np.float32), t, weights=COUNTS * 1e-60)
    assert single.dtype == np.float32
    assert_allclose(single, loss(*repeated), rtol=1e-6)


@every_loss
@eager_and_compiled
@pytest.mark.filterwarnings("error")
def test_a_weight_of_zero_drops_an_example_from_a_models_gradient(loss, t, wrap):
    w = np.random.default_rng(1).normal(size=(3, 3))

    def error(w, X, t, weights):
        return loss(np.tanh(A[:, ::-1] @ w) + X, t, weights=weights)

    expected = ag.value_and_grad(error)(w, A, t, COUNTS)
    step = wrap(ag.value_and_grad(error))
    for x, target in (np.nan, 0), (1.0, np.nan), (1.0, -100), (np.nan, np.nan):
        value, gradient = step(w, spoiled(A, x), spoiled(t, target), COUNTS * 1.0)
        assert_allclose(value, expected[0])
        assert_allclose(gradient, expected[1])


@every_loss
@eager_and_compiled
@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e300])
def test_a_dropped_output_has_no_slope_and_no_curvature(loss, t, wrap, bad):
    def both(a, w):
        def error(a):
            return loss(a, t, weights=w)

        return ag.grad(error)(a), ag.hvp(error)(a, A)

    with np.errstate(all="ignore"):
        found = wrap(both)(spoiled(A, bad), COUNTS)
    assert_allclose(found, both(A, COUNTS), atol=1e-15)
    assert not np.any(np.array(found)[:, 1])


@every_loss
def test_new_weights_need_no_new_trace(loss, t):
    traces = []

    @ag.jit
    def compiled(a, t, w):
        traces.append(None)
        return loss(a, t, weights=w)

    for w in [1.0, 1, 1, 1], [0.0, 2, 0, 1], [3.0, 0, 0, 0]:
        assert_allclose(compiled(A, t, np.array(w)), loss(A, t, weights=w))
    assert len(traces) == 1


@every_loss
def test_the_derivative_by_a_weight_is_the_examples_loss_even_at_zero(loss, t):
    slope = ag.grad(lambda w: loss(A, t, reduction="sum", weights=w))(COUNTS)
    assert_allclose(slope, loss(A, t, reduction="none"))


def test_a_sequence_takes_a_weight_for_each_row_or_each_position():
    a, t = A.reshape(2, 2, 3), LABELS.reshape(2, 2)
    by_position = nn.cross_entropy(a, t, weights=COUNTS.reshape(2, 2))
    assert_allclose(by_position, nn.cross_entropy(A, LABELS, weights=COUNTS))
    by_row = nn.cross_entropy(a, t, weights=[1, 3])
    assert_allclose(by_row, nn.cross_entropy(A, LABELS, weights=[1, 1, 3, 3]))


def test_the_noise_precision_and_a_precision_for_each_example():
    repeated = np.repeat(A, COUNTS, axis=0), np.repeat(ONE_HOT, COUNTS, axis=0)
    found = nn.noise_precision(spoiled(A, np.nan), ONE_HOT, weights=COUNTS)
    assert_allclose(found, nn.noise_precision(*repeated))
    found = nn.gaussian_nll(A, ONE_HOT, spoiled(np.full(A.shape, 2.0), np.nan), weights=COUNTS)
    assert_allclose(found, nn.gaussian_nll(*repeated, 2.0))


@every_loss
@eager_and_compiled
def test_bad_weights_name_their_cause(loss, t, wrap):
    weighted = wrap(lambda w: loss(A, t, weights=w))
    weighted(np.ones(4))
    for w, cause in [
        ([1, -1, 1, 1], "one is -1"),
        ([1, np.nan, 1, 1], "one is nan"),
        ([1, np.inf, 1, 1], "one is inf"),
        ([0, 0, 0, 0], "sum of the weights, which is 0"),
        ([1, 1, 1], r"shape \(4,\), not \(3,\)"),
        (np.ones((4, 3)), "one entry for each example"),
        (2, "one entry for each example"),
    ]:
        with pytest.raises(ValueError, match=cause):
            weighted(np.array(w, float))


@pytest.mark.parametrize(("loss", "t"), CASES[2:])
def test_a_bad_target_that_has_weight_still_raises(loss, t):
    with pytest.raises(ValueError, match=r"one is 7|none negative"):
        loss(A, spoiled(t, 7), weights=[0, 1, 1, 1])
