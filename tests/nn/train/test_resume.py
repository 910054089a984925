"""A checkpoint knows its data and its settings, and keeps what the model held."""

import functools
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from safetensors.numpy import load_file

import autograd as ag
import nn

FIXTURES = Path(__file__).parents[1] / "io" / "fixtures"
X = np.sin(np.arange(20.0)).reshape(10, 2)
T = np.arange(10) % 2
STRENGTH = 1.0


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run"


def network(rate=0.1, activation=np.tanh):
    return nn.Sequential(nn.Dropout(rate), nn.MLP([2, 3, 2], activation, seed=0))


def train(model=None, X=X, t=T, **settings):
    model = model or network()
    nn.fit(model, X, t, **{"optimizer": nn.Adam(0.1), "epochs": 3, "compile": False} | settings)
    return model


def vector(model):
    return np.concatenate([p.data for p in ag.leaves(model)], axis=None)


def frozen(model):
    model.layers[1].layers[0] = ag.stop_gradient(model.layers[1].layers[0])
    return model


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"t": 1 - T}, "other training data"),
        ({"X": -X}, "other training data"),
        ({"X": X[:, ::-1]}, "other training data"),
        ({"X": X[::-1]}, "other training data"),
        ({"X": np.where(np.isin(X, X.max()), np.nextafter(X, 2), X)}, "other training data"),
        ({"X": X[::-1], "t": T[::-1]}, "training examples in another order"),
        ({"validation": (X, 1 - T)}, "other validation data"),
        ({"model": network(activation=nn.relu)}, "tanh in the file, relu in the model"),
    ],
)
def test_other_data_or_code_is_refused_with_epochs_left(path, other, cause):
    train(checkpoint=path, validation=(X, T))
    before = path.read_bytes()
    with pytest.raises(ValueError, match=cause):
        train(**{"checkpoint": path, "validation": (X, T), "epochs": 5} | other)
    assert path.read_bytes() == before


def test_the_same_data_may_come_in_another_form(path, tmp_path):
    np.save(tmp_path / "X.npy", np.asfortranarray(X))
    train(checkpoint=path, epochs=1)
    train(X=X.tolist(), t=T.astype(bool), checkpoint=path, epochs=2)
    resumed = train(X=np.load(tmp_path / "X.npy", mmap_mode="r"), checkpoint=path)
    assert_array_equal(vector(resumed), vector(train()))


def test_every_row_of_a_mapped_array_counts_and_is_read_once_a_run(path, tmp_path):
    rows = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", float, (70_000, 2))
    labels = np.arange(70_000) % 2

    def change_a_row(model, history):  # later epochs would record this, if they read the data again
        rows[7, 0] = 1

    train(nn.Linear(2, 2, seed=0), rows, labels, checkpoint=path, callback=change_a_row)
    rows[7, 0] = 0
    train(nn.Linear(2, 2, seed=0), rows, labels, checkpoint=path)
    rows[43_210, 1] = 1
    with pytest.raises(ValueError, match="other training data"):
        train(nn.Linear(2, 2, seed=0), rows, labels, checkpoint=path)


def penalty(model, X):
    return STRENGTH * nn.WeightDecay(1.0)(model)


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (lambda: {"optimizer": nn.Adam(0.2)}, "optimizer"),
        (lambda: {"optimizer": nn.Adam(0.1, betas=(0.5, 0.9))}, "optimizer"),
        (lambda: {"optimizer": nn.Adam(lambda step: 0.1)}, "optimizer"),
        (lambda: {"loss": nn.hinge}, "loss"),
        (lambda: {"loss": functools.partial(nn.cross_entropy, reduction="sum")}, "loss"),
        (lambda: {"regularizer": nn.WeightDecay(0.1)}, "regularizer"),
        (lambda: {"augment": lambda X, rng: X + 1}, "augment"),
        (lambda: {"seed": 1}, "seed"),
        (lambda: {"model": network(rate=0.5)}, "dropout"),
        (lambda: {"model": frozen(network())}, "set of frozen parameters"),
    ],
)
def test_other_settings_need_epochs_left(path, other, cause):
    first = vector(train(checkpoint=path))
    assert_array_equal(vector(train(checkpoint=path)), first)
    with pytest.raises(ValueError, match=f"another {cause}, and has no epochs left"):
        train(checkpoint=path, **other())
    further = vector(train(checkpoint=path, epochs=4, **other()))
    assert (further != first).any()
    assert_array_equal(vector(train(checkpoint=path, epochs=4, **other())), further)


def test_a_new_rate_of_dropout_holds(path):
    train(checkpoint=path)
    assert train(network(rate=0.5), checkpoint=path, epochs=4).layers[0].rate == 0.5


def test_a_run_that_stopped_early_is_finished_and_globals_are_settings(path, monkeypatch):
    settings = {"validation": (X, 1 - T), "patience": 1, "epochs": 99, "regularizer": penalty}
    assert_array_equal(*[vector(train(checkpoint=path, **settings)) for _ in range(2)])
    monkeypatch.setitem(globals(), "STRENGTH", 2.0)
    with pytest.raises(ValueError, match="another regularizer"):
        train(checkpoint=path, **settings)


def test_a_finished_run_knows_the_code_of_its_model(path):
    def model(call):
        return type("Net", (nn.Linear,), {"__call__": call})(2, 2)

    for _ in range(2):
        train(model(lambda self, x: x @ self.weight), checkpoint=path)
    with pytest.raises(ValueError, match="another code of the model"):
        train(model(lambda self, x: np.tanh(x) @ self.weight), checkpoint=path)


class Annealed(nn.Module):
    def __init__(self, mean=None):
        self.layer, self.mean, self.beta = nn.Linear(2, 2, seed=0), mean, 1.0
        self.settings, self.rng = SimpleNamespace(gain=np.ones(2)), np.random.default_rng(0)

    def __call__(self, x):
        noise = self.rng.normal(size=x.shape) / 10
        return self.beta * self.settings.gain * self.layer(x - self.mean + noise)


@pytest.mark.parametrize("end", ["epochs", "stop", "before the change", "after the change"])
def test_what_a_callback_changed_survives(path, end):
    def run(end=None, mean=None, **more):
        model, optimizer = Annealed(mean), nn.Adam(0.1)
        settings = model.settings

        def callback(model, history):
            is_last = len(history.loss) == 2
            if is_last and end == "before the change":
                raise KeyboardInterrupt
            model.beta *= 0.9
            model.log = [*getattr(model, "log", []), history.loss[-1]]
            settings.gain = settings.gain + 1
            optimizer.rate /= 2
            if is_last and end == "after the change":
                raise KeyboardInterrupt
            return is_last and end == "stop"

        epochs = 2 if end == "epochs" else 5
        return train(model, optimizer=optimizer, callback=callback, epochs=epochs, **more)

    try:
        run(end, X.mean(axis=0), checkpoint=path)
    except KeyboardInterrupt:
        assert "change" in end
    resumed, unbroken = run(checkpoint=path), run(mean=X.mean(axis=0))
    assert_array_equal(vector(resumed), vector(unbroken))
    for model in resumed, nn.load(path, Annealed()):
        assert (model.beta, model.log) == (unbroken.beta, unbroken.log)


def test_resuming_writes_into_no_array_and_a_refusal_changes_nothing(path):
    train(Annealed(np.ones(2)), checkpoint=path)
    model = Annealed(mean := np.zeros(2))
    with pytest.raises(ValueError, match="no epochs left"):
        train(model, checkpoint=path, seed=1)
    assert model.mean is mean and not model.layer.bias.data.any()
    assert train(model, checkpoint=path).mean.tolist() == [1, 1] and not mean.any()


@pytest.mark.parametrize("optimizer", [nn.Adam(0.1), nn.SGD(0.1, 0.9)])
def test_momentum_moves_no_layer_that_has_been_frozen_since(path, optimizer):
    model = frozen(train(checkpoint=path, optimizer=optimizer))
    before = vector(model)
    train(model, checkpoint=path, optimizer=optimizer, epochs=6)
    assert_array_equal(vector(model) == before, [True] * 9 + [False] * 8)


def test_a_version_1_checkpoint_gives_its_arrays_back(path):
    shutil.copy(FIXTURES / "checkpoint-constants-v1.safetensors", path)
    model = train(Annealed(), checkpoint=path, epochs=4)
    assert model.mean.tolist() == [5, 1] and "description" in load_file(path)
