import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import nn

X = np.random.default_rng(0).integers(-3, 4, size=(10, 3)).astype(float)
MODEL = nn.MLP([3, 4, 2], seed=0)


@pytest.mark.parametrize("batch_size", [None, 1, 4])
@pytest.mark.parametrize("inputs", [X, X.tolist(), X.astype(int), pd.DataFrame(X)], ids=type)
def test_predictions_are_the_outputs_as_a_plain_array(inputs, batch_size):
    y = nn.predict(MODEL, inputs, batch_size)
    assert type(y) is np.ndarray
    assert_allclose(y, MODEL(X).data)


def test_nested_outputs_are_joined_batch_by_batch():
    sizes = []
    y = nn.predict(lambda x: sizes.append(len(x)) or {"x": x, "sum": x.sum(1)}, X, batch_size=4)
    assert_allclose(y["x"], X)
    assert_allclose(y["sum"], X.sum(1))
    assert sizes[-3:] == [4, 4, 2]


@pytest.mark.parametrize(
    "model",
    [
        lambda x: x - x.mean(axis=0),
        lambda x: x / len(x),
        lambda x: x + np.arange(len(x))[:, None],
        lambda x: x if x.max() > 0.99 else -x,
        lambda x: np.asarray(x).cumsum(axis=0),
    ],
)
def test_rows_that_may_mix_go_in_one_call_or_raise_out_of_core(model, tmp_path):
    rows = np.linspace(0, 1, 150_000)[:, None]
    assert_allclose(nn.predict(model, rows), model(rows))
    assert_allclose(nn.predict(model, rows, batch_size=7), model(rows))
    network, few = nn.Sequential(model, nn.Linear(1, 1)), rows[::1000]
    history = nn.fit(
        network, few, few, loss=nn.squared_error, epochs=1, validation=(rows, rows), compile=False
    )
    assert_allclose(history.validation_loss, nn.squared_error(network(rows), rows).item())
    np.save(tmp_path / "X.npy", rows)
    with pytest.raises(ValueError, match="must treat each example by itself"):
        nn.predict(model, np.load(tmp_path / "X.npy", mmap_mode="r"))


def test_a_model_knows_the_columns_of_its_frames(tmp_path):
    frame, t, model = pd.DataFrame(X, columns=["a", "b", 3]), X[:, 0] > 0, nn.MLP([3, 2])
    nn.save(model, tmp_path / "before")
    nn.fit(model, frame, t, epochs=1, compile=False, checkpoint=tmp_path / "run")
    nn.save(model, tmp_path / "after")
    best = nn.best_of([nn.MLP([3, 2])], frame, t, validation=(frame, t), epochs=0).model
    loaded = [nn.load(tmp_path / name, nn.MLP([3, 2])) for name in ("after", "run")]
    for each in model, best, *loaded:
        assert_allclose(nn.predict(each, frame), nn.predict(each, pd.DataFrame(X)))
        with pytest.raises(ValueError, match="another order"):
            nn.predict(each, frame[["b", "a", 3]])
        with pytest.raises(ValueError, match="changed to"):
            nn.predict(each, frame.rename(columns={"a": "z"}))
        with pytest.raises(ValueError, match="another order"):
            nn.fit(each, frame[["b", "a", 3]], t)
    assert nn.predict(nn.load(tmp_path / "before", model), frame[["b", "a", 3]]).shape == (10, 2)


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        (X[:, :2], "3 features"),
        (X[0], "a row of outputs for each"),
        (X[:0], "no examples"),
        (np.pad([[np.inf] * 3], [(20_000, 5), (0, 0)]), "NaN or infinity.*example 20000"),
    ],
)
def test_bad_input_names_its_cause(inputs, cause):
    with pytest.raises(ValueError, match=cause):
        nn.predict(MODEL, inputs)
