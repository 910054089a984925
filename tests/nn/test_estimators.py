import functools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from joblib.externals.loky import get_reusable_executor
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_estimator,
)

import autograd as ag
import nn
from nn.estimators import Classifier, Regressor

IRIS = load_iris()
X, LABELS = scale(IRIS.data), IRIS.target
NAMES = IRIS.target_names[LABELS]
FRAME = pd.DataFrame(X, columns=IRIS.feature_names)


@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_the_defaults_pass_every_check_of_scikit_learn(kind, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or one check skips itself
    results = check_estimator(kind())
    assert {result["status"] for result in results} == {"passed"}
    check_dataframe_column_names_consistency(kind.__name__, kind(epochs=1))


def test_importing_nn_does_not_load_scikit_learn():
    code = "import sys, nn; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_without_hidden_layers_they_are_logistic_and_ridge_regression():
    settings = {"regularizer": nn.WeightDecay(1 / len(X)), "optimizer": nn.Newton(1e-10)}
    ours = Classifier((), **settings).fit(X, NAMES)
    theirs = LogisticRegression(solver="newton-cg", tol=1e-10).fit(X, NAMES)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
    inputs, targets = X[:, :2], X[:, 2:]
    ours, theirs = Regressor((), **settings).fit(inputs, targets), Ridge().fit(inputs, targets)
    np.testing.assert_allclose(ours.predict(inputs), theirs.predict(inputs), atol=1e-6)


@pytest.mark.parametrize("dtype", ["string", "category", object])
def test_a_frame_with_string_labels_gives_what_arrays_give(dtype):
    plain = Classifier(epochs=5).fit(X, LABELS)
    framed = Classifier(epochs=5).fit(FRAME, pd.Series(NAMES, dtype=dtype))
    np.testing.assert_allclose(framed.predict_proba(FRAME), plain.predict_proba(X), rtol=1e-12)
    assert list(framed.predict(FRAME)) == list(IRIS.target_names[plain.predict(X)])


@pytest.mark.parametrize(
    ("loss", "has_probabilities"),
    [
        (nn.cross_entropy, True),
        (nn.binary_cross_entropy, True),
        (nn.hinge, False),
        (nn.squared_error, False),
        (functools.partial(nn.gaussian_nll, precision=4.0), False),
        (lambda outputs, labels: nn.hinge(outputs, labels, margin=2.0), False),
    ],
)
def test_every_loss_classifies(loss, has_probabilities):
    classifier = Classifier(8, loss=loss, optimizer=nn.LBFGS(), epochs=40).fit(X, NAMES)
    assert classifier.score(X, NAMES) > 0.95
    assert hasattr(classifier, "predict_proba") == has_probabilities


def test_logistic_outputs_are_scaled_to_sum_to_one():
    classifier = Classifier(loss=nn.binary_cross_entropy, epochs=5).fit(X, NAMES)
    y = nn.sigmoid(classifier.decision_function(X))
    np.testing.assert_allclose(classifier.predict_proba(X), y / y.sum(axis=1, keepdims=True))


def test_a_pipeline_is_searched_in_two_processes():
    pipeline = make_pipeline(StandardScaler(), Classifier(8, optimizer=nn.Adam(0.05), epochs=40))
    decays = [nn.WeightDecay(100.0), nn.WeightDecay(1e-3)]
    grid = {"classifier__regularizer": decays, "classifier__compile": [False, True]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise")
    try:
        search.fit(FRAME, NAMES)
    finally:
        get_reusable_executor(reuse=True).shutdown()
    assert search.best_params_["classifier__regularizer"] is decays[1]
    assert search.best_score_ > 0.9
    eager, compiled = search.cv_results_["mean_test_score"].reshape(2, 2)
    assert eager[1] == compiled[1]


@pytest.mark.parametrize(
    ("settings", "is_compiled"),
    [
        ({"epochs": 2}, False),
        ({"epochs": 2, "compile": True}, True),
        ({"epochs": 2, "batch_size": 1}, True),
        ({"epochs": 2, "batch_size": 1, "compile": False}, False),
    ],
)
def test_only_a_long_fit_is_compiled_unless_told(settings, is_compiled, monkeypatch):
    compiled, jit = [], ag.jit
    monkeypatch.setattr(ag, "jit", lambda f: compiled.append(f) or jit(f))
    Regressor((), **settings).fit(X, LABELS)
    assert bool(compiled) == is_compiled


@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_patience_stops_early(kind):
    noise = np.random.default_rng(0).permutation(LABELS)
    history = kind(patience=3, validation_fraction=0.3).fit(X, noise).history_
    assert "validation loss" in history.stopped
    assert len(history.loss) < 100


@pytest.mark.parametrize("seed", [int, np.random.RandomState, np.random.default_rng])
def test_the_random_state_decides_the_result(seed):
    first, again, other = (
        Regressor(epochs=1, batch_size=50, random_state=seed(n)).fit(X, LABELS).predict(X)
        for n in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("shape", [(150,), (150, 1), (150, 3)])
def test_predictions_have_the_shape_of_the_targets_and_float32_stays(shape):
    y = Regressor(epochs=1).fit(X.astype(np.float32), np.ones(shape)).predict(X)
    assert (y.shape, y.dtype) == (shape, np.float32)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"loss": "hinge"}, "loss must be a function"),
        ({"regularizer": 0.1}, "regularizer must be a function"),
        ({"optimizer": "adam"}, "optimizer must be"),
        ({"activation": "relu"}, "activation must be"),
        ({"hidden": (4, 0)}, "size must be at least 1"),
        ({"epochs": 1.5}, "epochs must be an integer"),
        ({"batch_size": 0}, "batch_size must be at least 1"),
    ],
)
def test_a_bad_setting_is_named_and_leaves_no_stale_network(settings, cause):
    classifier = Classifier(epochs=1).fit(X, LABELS).set_params(**settings)
    with pytest.raises((TypeError, ValueError), match=cause):
        classifier.fit(X, NAMES)
    with pytest.raises(NotFittedError):
        classifier.predict(X)


@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_no_random_state_follows_the_global_seed(kind):
    def weights():
        return kind(epochs=1, random_state=None).fit(X, LABELS).model_.layers[0].weight.data

    np.random.seed(1)
    first, second = weights(), weights()
    np.random.seed(1)
    assert np.array_equal(weights(), first) and not np.array_equal(first, second)


def test_a_sample_weight_counts_as_repeats_and_zero_drops_a_row_with_its_class():
    inputs = np.random.default_rng(0).normal(size=(9, 2))
    labels, counts = np.array([2, 0, 1, 0, 1, 1, 0, 0, 1]), np.array([0, 1, 2, 3, 1, 1, 2, 1, 4])
    inputs[0] = np.nan
    weighted = Classifier(epochs=5).fit(inputs, labels, sample_weight=counts.tolist())
    repeated = Classifier(epochs=5).fit(inputs.repeat(counts, 0), labels.repeat(counts))
    np.testing.assert_allclose(*[each.predict_proba(inputs[1:]) for each in (weighted, repeated)])
    stopped = Regressor(epochs=2, patience=1).fit(inputs, labels, sample_weight=counts)
    assert np.isfinite(stopped.history_.validation_loss).all()
