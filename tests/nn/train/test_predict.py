import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import nn

X = np.random.default_rng(0).integers(-3, 4, size=(10, 3)).astype(float)
MODEL = nn.MLP([3, 4, 2])


@pytest.mark.parametrize("batch_size", [None, 1, 4])
@pytest.mark.parametrize("inputs", [X, X.tolist(), X.astype(int), pd.DataFrame(X)], ids=type)
def test_predictions_are_the_outputs_as_a_plain_array(inputs, batch_size):
    y = nn.predict(MODEL, inputs, batch_size)
    assert type(y) is np.ndarray
    assert_allclose(y, MODEL(X).data)


def test_nested_outputs_are_joined_batch_by_batch():
    y = nn.predict(lambda x: {"x": x, "size": np.full(len(x), len(x))}, X, batch_size=4)
    assert_allclose(y["x"], X)
    assert y["size"].tolist() == [4] * 8 + [2] * 2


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
