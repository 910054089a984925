"""Dicts and tuples as inputs and targets, and weights for the examples."""

import functools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import autograd as ag
import nn
from nn.train.batches import CACHED_BYTES

X = np.random.default_rng(0).normal(size=(12, 2))
IDS, T = np.arange(12) % 3, np.arange(12) % 2
COUNTS = np.array([0, 1, 2, 3, 0, 1, 5, 1, 1, 2, 0, 1])


class Tagged(nn.Module):
    def __init__(self, keys=("x", "id")):
        self.keys, self.table, self.linear = keys, ag.Value(np.eye(3, 2)), nn.Linear(2, 2, seed=0)

    def __call__(self, batch):
        return self.linear(batch[self.keys[0]]) + self.table[batch[self.keys[1]]]


def trained(model, X, t, **settings):
    settings = {"optimizer": nn.SGD(0.1), "epochs": 2, "compile": False} | settings
    history = nn.fit(model, X, t, **settings)
    return np.concatenate([ag.flatten(model)[0].data, history.loss, history.validation_loss])


def linear():
    return nn.Linear(2, 2, seed=0)


@pytest.mark.parametrize("compile", [False, True])
def test_dicts_and_tuples_train_as_one_array_that_the_model_takes_apart(compile):
    class Packed(Tagged):
        def __call__(self, x):
            return super().__call__({"x": x[:, :2], "id": x[:, 2].astype(int)})

    def run(model, inputs, targets, **settings):
        return trained(
            model, inputs, targets, validation=(inputs, targets), batch_size=5, **settings
        )

    expected = run(Packed(), np.column_stack([X, IDS]), T)
    frames = {"x": pd.DataFrame(X), "id": IDS.tolist()}
    assert_allclose(run(Tagged(), frames, T, compile=compile, augment=lambda x, _: x), expected)
    loss = lambda y, t: nn.cross_entropy(y, t["label"][0])  # noqa: E731
    assert_allclose(run(Tagged((0, 1)), (X, IDS), {"label": (T, X)}, loss=loss), expected)


def test_predict_best_of_and_checkpoints_take_them(tmp_path):
    data, model = {"x": X, "id": IDS}, Tagged()
    assert (
        nn.best_of([model], data, T, validation=(data, T), weights=COUNTS, epochs=1).model is model
    )
    assert_allclose(nn.predict(model, data, batch_size=5), model(data).data)
    settings = {"checkpoint": tmp_path / "run", "weights": COUNTS}
    trained(Tagged(), data, T, epochs=1, **settings)
    resumed = trained(Tagged(), {"id": IDS, "x": X}, T, **settings)
    assert_allclose(resumed, trained(Tagged(), data, T, weights=COUNTS))
    for other, weights in (data | {"id": IDS[::-1]}, COUNTS), (data, COUNTS**2):
        with pytest.raises(ValueError, match="other training data"):
            trained(Tagged(), other, T, checkpoint=tmp_path / "run", weights=weights)


@pytest.mark.parametrize("optimizer", [nn.SGD(0.1), nn.LBFGS()])
def test_weights_count_as_repeats_and_zero_drops_an_example_nan_and_all(optimizer):
    holed = np.where(COUNTS[:, None], X, np.nan), np.where(COUNTS, T, np.nan)
    repeated = X.repeat(COUNTS, axis=0), T.repeat(COUNTS)
    settings = {"optimizer": optimizer, "regularizer": nn.WeightDecay(0.1), "compile": True}
    assert_allclose(
        trained(linear(), *holed, weights=COUNTS, validation=(*holed, COUNTS), **settings),
        trained(linear(), *repeated, validation=repeated, **settings),
    )


@pytest.mark.parametrize("reduction", ["mean", "sum"])
def test_weights_count_across_batches_even_of_one_example(reduction):
    loss = functools.partial(nn.cross_entropy, reduction=reduction)
    found = trained(linear(), X, T, weights=COUNTS, loss=loss, batch_size=1, optimizer=nn.SGD(0))
    each = nn.cross_entropy(linear()(X), T, "none").data
    assert_allclose(found[-1], each @ COUNTS / (COUNTS.sum() if reduction == "mean" else 9))


@pytest.mark.parametrize("batch_size", [None, 30_000])
def test_weights_on_a_memory_mapped_array(tmp_path, batch_size):
    weights, targets = np.tile(COUNTS, 9000), np.tile(T, 9000)
    np.save(tmp_path / "X.npy", np.where(weights[:, None], np.tile(X, (9000, 1)), np.nan))
    forms = [np.load(tmp_path / "X.npy", mmap_mode=mode) for mode in ("r", None)]
    settings = {"weights": weights, "batch_size": batch_size}
    assert_allclose(
        *[
            trained(linear(), x, targets, validation=(x, targets, weights), **settings)
            for x in forms
        ]
    )


@pytest.mark.parametrize(
    ("inputs", "weights", "cause"),
    [
        ({"x": X, "id": IDS[1:]}, None, "11 inputs but 12 in another"),
        ({"x": X * np.nan, "id": IDS}, COUNTS, "NaN.*example 1"),
        ({"x": pd.DataFrame(X), "id": pd.Series(IDS)[::-1]}, None, "different orders"),
        (X, COUNTS[1:], "12 inputs but 11 weights"),
        (X, -COUNTS, "not negative.*example 1"),
        (X, 0 * COUNTS, "All the weights are zero"),
        (X, X, "one number an example"),
    ],
)
def test_bad_input_names_its_cause(inputs, weights, cause):
    with pytest.raises(ValueError, match=cause):
        nn.fit(Tagged(), inputs, T, weights=weights)


def test_a_loss_that_takes_no_weights_is_told_how_it_gets_them():
    with pytest.raises(TypeError, match="weights=weights"):
        nn.fit(linear(), X, T, weights=COUNTS, loss=lambda y, t: y.sum())


@pytest.mark.parametrize("kind", ["array", "dict", "weighted", "read-only", "mapped"])
def test_large_batches_train_the_same_when_compiled(kind, tmp_path):
    rng = np.random.default_rng(0)
    x, t = rng.normal(size=(40_003, 2)), rng.integers(2, size=40_003)
    settings = {"batch_size": 20_000, "weights": rng.random(len(t)) if kind == "weighted" else None}
    assert x[:20_000].nbytes > CACHED_BYTES
    x.flags.writeable = kind != "read-only"
    if kind == "mapped":
        np.save(tmp_path / "x.npy", x)
        x = np.load(tmp_path / "x.npy", mmap_mode="r")
    model, x = (Tagged, {"x": x, "id": np.arange(len(t)) % 3}) if kind == "dict" else (linear, x)
    # With `augment`, the batches are gathered before the step.
    expected = trained(model(), x, t, augment=lambda x, _: x, **settings)
    for compile in (False, True):
        assert_allclose(trained(model(), x, t, compile=compile, **settings), expected)
