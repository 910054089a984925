import numpy as np
import pytest
from numpy.testing import assert_allclose

import nn
from autograd.compiler import estimates, program

X = np.linspace(-1, 1, 12)[:, None]
SETTINGS = {"loss": nn.squared_error, "optimizer": nn.LBFGS(), "epochs": 30, "compile": False}


@pytest.mark.parametrize(("targets", "winner"), [(X**2, 1), (np.full(12, 0.4), 0)])
def test_the_validation_data_picks_the_model(targets, winner):
    models = [nn.MLP([1, 1], seed=0), nn.MLP([1, 3, 1], seed=0)]
    best = nn.best_of(iter(models), X, X**2, validation=(X, targets), **SETTINGS)
    assert best.model is models[winner]
    assert_allclose(best.losses, [nn.squared_error(m(X), targets).item() for m in models])
    assert_allclose(best.history.validation_loss[-1], best.losses[winner])


def test_a_start_that_diverges_is_passed_over():
    broken, sound = nn.MLP([1, 1], seed=0), nn.MLP([1, 1], seed=0)
    broken.layers[0].bias.data = [np.nan]
    with pytest.warns(RuntimeWarning, match="loss is nan at step 1"):
        best = nn.best_of([broken, sound], X, X, validation=(X, X), **SETTINGS)
        with pytest.raises(FloatingPointError, match="No model"):
            nn.best_of([broken], X, X, validation=(X, X), **SETTINGS)
    assert best.model is sound and best.losses[0] == np.inf


def test_there_must_be_models_to_choose_from():
    with pytest.raises(ValueError, match="at least one"):
        nn.best_of([], X, X, validation=(X, X))
    with pytest.raises(TypeError, match="list of models"):
        nn.best_of(nn.MLP([1, 1], seed=0), X, X, validation=(X, X))


def test_models_of_equal_shapes_are_compiled_once(monkeypatch):
    monkeypatch.setattr(estimates, "WAIT", np.inf)

    def losses(count, compile):
        program.remembered.cache_clear()
        models = [nn.MLP([1, 3, 1], seed=seed) for seed in range(count)]
        settings = SETTINGS | {"optimizer": nn.SGD(0.1), "epochs": 3, "compile": compile}
        return nn.best_of(models, X, X**2, validation=(X, X**2), **settings).losses

    expected = losses(3, compile=False)
    losses(1, compile=True)
    for_one = program.remembered.cache_info().misses
    assert_allclose(losses(3, compile=True), expected)
    assert program.remembered.cache_info().misses == for_one > 0
