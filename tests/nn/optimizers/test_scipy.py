import numpy as np
import pytest
from numpy.testing import assert_allclose

import autograd as ag
import nn

X = np.random.default_rng(0).normal(size=(20, 3))
T = X @ [1.0, -2.0, 0.5]


@pytest.fixture(params=[nn.ConjugateGradient, nn.LBFGS, nn.Newton])
def optimizer(request):
    return request.param()


class Scalar(nn.Module):
    def __init__(self, w):
        self.w = ag.Value(w)

    def __call__(self, x):
        return self.w * x


def minimise(function, model, optimizer, **settings):
    loss = lambda y, t: np.sum(function(y))  # noqa: E731
    return nn.fit(model, [1.0], [0.0], loss=loss, optimizer=optimizer, compile=False, **settings)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-6), (np.float32, 2e-3)])
def test_ridge_regression_reaches_its_closed_form(optimizer, dtype, tolerance):
    model = nn.Linear(3, 1, bias=False, seed=0, dtype=dtype)
    settings = {"regularizer": nn.WeightDecay(0.5), "optimizer": optimizer}
    history = nn.fit(model, X, T, loss=nn.squared_error, **settings)
    ridge = np.linalg.solve(X.T @ X / 20 + 0.5 * np.eye(3), X.T @ T / 20)
    assert_allclose(model.weight.data[:, 0], ridge, atol=tolerance)
    assert model.weight.dtype == dtype
    assert history.loss == sorted(history.loss, reverse=True)
    assert history.stopped.startswith(optimizer.method)


@pytest.mark.parametrize("epochs", [0, 1, 4])
def test_an_epoch_is_one_iteration(optimizer, epochs):
    model, seen = nn.MLP([3, 4, 1], seed=0), []

    def callback(model, history):
        seen.append(nn.squared_error(model(X), T).item())

    settings = {"optimizer": optimizer, "epochs": epochs, "callback": callback, "compile": False}
    history = nn.fit(model, X, T, loss=nn.squared_error, **settings)
    assert len(seen) == epochs and history.stopped is None
    assert_allclose(history.loss, seen)


def test_early_stopping_restores_the_best_iterate(optimizer):
    model = nn.MLP([3, 4, 1], seed=0)
    settings = {"validation": (X, T / 3), "patience": 3, "optimizer": optimizer, "compile": False}
    history = nn.fit(model, X, T, loss=nn.squared_error, **settings)
    assert len(history.loss) == history.best_epoch + 4
    assert_allclose(nn.squared_error(model(X), T / 3).item(), min(history.validation_loss))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_trial_step_to_where_the_loss_is_undefined_is_taken_back(optimizer):
    model = Scalar(0.5)
    minimise(lambda w: 20 * w - np.log(w), model, optimizer)
    assert model.w.item() == pytest.approx(0.05)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_loss_that_is_not_finite_at_the_start_is_an_error(optimizer):
    model = Scalar(-1.0)
    with pytest.raises(FloatingPointError, match="loss is nan at step 1"):
        minimise(np.log, model, optimizer)
    assert model.w.item() == -1


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_search_that_ends_against_an_undefined_loss_is_an_error(optimizer):
    model = Scalar(1.0)
    with pytest.raises(FloatingPointError, match="at step"):
        minimise(lambda w: w + 0 * np.log(w - 0.3), model, optimizer, epochs=1000)
    assert 0.3 < model.w.item() <= 1


def test_an_interruption_leaves_the_last_iterate(optimizer):
    model, seen = Scalar(3.0), []

    def quartic(w):
        if seen:
            raise KeyboardInterrupt
        return w**4 + w

    with pytest.raises(KeyboardInterrupt):
        minimise(quartic, model, optimizer, callback=lambda model, _: seen.append(model.w.item()))
    assert seen == [model.w.item()] != [3]


@pytest.mark.parametrize("optimizer", [nn.LBFGS(), nn.ConjugateGradient(), nn.Newton()])
def test_an_objective_that_a_callback_changes_is_minimised_afresh(optimizer):
    inputs = np.random.default_rng(0).normal(size=(20, 3)) * [1, 3, 9]
    model, decay, t = nn.Linear(3, 1, bias=False, seed=0), nn.WeightDecay(0.0), inputs.sum(axis=1)

    def strengthen(model, history):
        decay.strength = 5.0 * (len(history.loss) >= 2)

    settings = {"regularizer": decay, "callback": strengthen, "compile": False}
    nn.fit(model, inputs, t, loss=nn.squared_error, optimizer=optimizer, **settings)
    ridge = np.linalg.solve(inputs.T @ inputs / 20 + 5 * np.eye(3), inputs.T @ t / 20)
    np.testing.assert_allclose(model.weight.data.ravel(), ridge, rtol=1e-6)
