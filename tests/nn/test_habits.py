"""Habits from other libraries do what they seem to in `fit`, or are refused."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import autograd as ag
import nn

X = np.random.default_rng(0).normal(size=(12, 2))
T = X[:, :1] * X[:, 1:]
DECAY = nn.WeightDecay(0.1)


def fit(model, inputs=X, targets=T, **settings):
    settings = {"loss": nn.squared_error, "optimizer": nn.SGD(0.1), "epochs": 4} | settings
    return nn.fit(model, inputs, targets, **settings)


def vector(model):
    with ag.no_grad():
        return ag.flatten(model)[0]


def frozen(seed=0):
    model = nn.MLP([2, 3, 1], seed=seed)
    model.layers[0] = ag.stop_gradient(model.layers[0])
    return model


@pytest.mark.parametrize("compile", [True, False])
def test_a_frozen_layer_trains_as_in_a_loop_of_backward(compile):
    model, by_hand = frozen(), frozen()
    fit(model, regularizer=DECAY, compile=compile)
    step = nn.SGD(0.1).stepper(by_hand)
    for _ in range(4):
        (nn.squared_error(by_hand(X), T) + DECAY(by_hand)).backward()
        step()
    assert_allclose(vector(model), vector(by_hand))
    assert_array_equal(vector(model) == vector(frozen()), [True] * 9 + [False] * 4)


@pytest.mark.parametrize("optimizer", [nn.Adam(0.1), nn.Newton(), nn.LBFGS()])
def test_a_frozen_layer_is_saved_and_stays_frozen_once_loaded(tmp_path, optimizer):
    nn.save(frozen(seed=1), tmp_path / "model")
    model = nn.load(tmp_path / "model", like=frozen())
    fit(model, optimizer=optimizer)
    assert_array_equal(vector(model) == vector(frozen(seed=1)), [True] * 9 + [False] * 4)


@pytest.mark.parametrize(
    ("keep", "cause"),
    [
        (lambda self, x: setattr(self, "kl", x.sum()), "changes its 'layers.1.kl'"),
        (lambda self, x: setattr(self, "mean", x.mean(0)), "changes its 'layers.1.mean'"),
        (lambda self, x: self.seen.append(1), "changes its 'layers.1.seen.0'"),
        (lambda self, x: self.mean.fill(1), "fit would lose"),
        (lambda self, x: self.value.fill(1), "fit would lose"),
    ],
)
def test_a_model_that_keeps_something_in_itself_is_refused(keep, cause):
    class Keeping(nn.Module):
        def __init__(self):
            self.mean, self.value, self.seen = np.zeros(1), ag.Value([0.0]), []

        def __call__(self, x):
            keep(self, x)
            return x

    with pytest.raises(ValueError, match=cause):
        fit(nn.Sequential(nn.Linear(2, 1), Keeping()))


@pytest.mark.parametrize("compile", [True, False])
@pytest.mark.parametrize("first_rate", [0, 0.2])
def test_settings_that_a_callback_changes_hold_from_the_next_epoch(compile, first_rate):
    def make():
        model = nn.Sequential(
            nn.Linear(2, 3, seed=0), nn.Dropout(first_rate), nn.Linear(3, 1, seed=0)
        )
        model.beta = 0.0
        return model

    def anneal(model, history=None):
        model.beta, model.layers[1].rate = model.beta + 0.5, 0.5

    model, in_turns, rng = make(), make(), np.random.default_rng(0)
    settings = {"regularizer": lambda m, X: m.beta * DECAY(m), "compile": compile}
    fit(model, callback=anneal, **settings)
    for _ in range(4):
        fit(in_turns, epochs=1, seed=rng, **settings)
        anneal(in_turns)
    assert_allclose(vector(model), vector(in_turns))


def test_a_callback_may_not_replace_a_layer():
    def freeze(model, history):
        model.layers[0] = ag.stop_gradient(model.layers[0])

    with pytest.raises(ValueError, match="replaced some"):
        fit(nn.MLP([2, 1]), callback=freeze)


def test_a_view_as_a_parameter_is_named():
    model = nn.MLP([2, 2, 2])
    model.layers[1].weight = model.layers[0].weight.T
    with pytest.raises(ValueError, match=r"layers\.1\.weight is a view"):
        fit(model, targets=X)


def test_a_view_that_follows_buffers_is_named():
    model = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm(2), nn.Linear(2, 2))
    model.layers[2].weight = model.layers[0].weight.T
    with pytest.raises(ValueError, match=r"layers\.2\.weight is a view"):
        nn.Adam().stepper(model)


def test_frames_whose_labels_are_in_another_order_are_refused():
    frame, series = pd.DataFrame(X, columns=["a", "b"]), pd.Series(T[:, 0])
    with pytest.raises(ValueError, match="same index in different orders"):
        fit(nn.Linear(2, 1), frame, series[::-1])
    with pytest.raises(ValueError, match="columns of the training inputs in another order"):
        fit(nn.Linear(2, 1), frame, series, validation=(frame[["b", "a"]], series))
    plain = fit(nn.Linear(2, 1, seed=0)).loss
    assert_allclose(fit(nn.Linear(2, 1, seed=0), frame[::-1], series[::-1]).loss, plain)
