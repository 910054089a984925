import io
import math
import re
import runpy
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import autograd as ag
import nn

ROOT = Path(__file__).parents[3]
X = np.random.default_rng(0).integers(-3, 4, size=(10, 3)).astype(float)
T = (X[:, 0] > X[:, 1]).astype(int)


def weights(model):
    return np.concatenate([np.ravel(parameter.data) for parameter in model.parameters()])


def trained(X=X, t=T, dtype=np.float64, **settings):
    model = nn.MLP([3, 4, 2], dtype=dtype, seed=0)
    settings = {
        "optimizer": nn.Adam(0.1),
        "epochs": 2,
        "batch_size": 4,
        "compile": False,
    } | settings
    nn.fit(model, X, t, **settings)
    return weights(model)


class Scalar(nn.Module):
    def __init__(self):
        self.w = ag.Value(1.0)

    def __call__(self, x):
        return self.w * x


def test_the_demo_reads_held_out_digits(capsys):
    runpy.run_path(str(ROOT / "examples" / "digits.py"), run_name="__main__")
    printed = capsys.readouterr()
    assert float(re.fullmatch(r"test accuracy (0\.\d{3})\n", printed.out)[1]) >= 0.96


def test_fit_takes_the_steps_of_a_loop_over_backward():
    model, losses = nn.MLP([3, 4, 2], seed=0), []
    for _ in range(3):
        model.zero_grad()
        loss = nn.cross_entropy(model(X), T)
        loss.backward()
        losses.append(loss.item())
        for parameter in model.parameters():
            parameter.data -= 0.5 * parameter.grad
    fitted = nn.MLP([3, 4, 2], seed=0)
    held = fitted.layers[0].weight
    history = nn.fit(fitted, X, T, optimizer=nn.SGD(0.5), epochs=3)
    assert_allclose(weights(fitted), weights(model))
    assert_allclose(history.loss, losses)
    assert fitted.layers[0].weight is held


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-10), (np.float32, 1e-4)])
def test_compiled_equals_eager_in_the_dtype_of_the_model(dtype, tolerance):
    compiled = trained(dtype=dtype, compile=True)
    assert compiled.dtype == dtype
    assert_allclose(compiled, trained(dtype=dtype), atol=tolerance)


def test_the_seed_decides_the_run():
    assert_array_equal(trained(seed=1), trained(seed=1))
    assert not np.allclose(trained(seed=1), trained(seed=2))


@pytest.mark.parametrize("features", [1, 3000, 20000])
def test_each_epoch_meets_every_example_once_in_a_new_order(features):
    batches, ids = [], np.arange(23.0)

    def loss(y, t):
        if isinstance(y, ag.Value):  # a step, and not the check of the targets
            assert_array_equal(y.data[:, 0], t)
            batches.append(t.tolist())
        return np.mean(y)

    rows = np.broadcast_to(ids[:, None], (23, features))
    settings = {"optimizer": nn.SGD(0), "epochs": 2, "batch_size": 5, "compile": False}
    history = nn.fit(Scalar(), rows, ids, loss=loss, **settings)
    assert list(map(len, batches)) == [5, 5, 5, 5, 3] * 2
    first, second = np.concatenate(batches).reshape(2, 23).tolist()
    assert sorted(first) == sorted(second) == ids.tolist() and first != second
    assert_allclose(history.loss, [11, 11])


def test_data_as_users_bring_it_trains_as_clean_arrays_do(tmp_path):
    np.save(tmp_path / "X.npy", X)
    for inputs, targets in [
        (X.tolist(), T.tolist()),
        (X.astype(np.int8), T.astype(bool)),
        (X.astype(np.float32), T[:, None]),
        (pd.DataFrame(X, index=range(10, 0, -1)).astype({0: int}), pd.Series(T)),
        (np.repeat(X, 2, axis=1)[:, ::2], np.eye(2)[T]),
        (np.load(tmp_path / "X.npy", mmap_mode="r"), T),
        (ag.Value(X), T),
    ]:
        assert_allclose(trained(inputs, targets), trained())


@pytest.mark.parametrize("use", [np.sum, np.asarray, lambda goal: 1 * goal])
def test_a_value_of_no_module_raises_and_that_of_a_teacher_is_a_constant(use):
    model, goal, teacher = Scalar(), ag.Value(3.0), Scalar()
    settings = {"optimizer": nn.SGD(0.25), "epochs": 2, "compile": False}
    settings["loss"] = lambda y, t: (y - use(goal)) ** 2
    with pytest.raises(ValueError, match=r"no module.*Attach it.*stop_gradient"):
        nn.fit(model, [1.0], [0.0], **settings)
    with pytest.raises(ValueError, match="no module"):
        nn.fit(model, X, T, loss=lambda y, t: y.sum(), regularizer=lambda m, X: use(goal) * m.w)
    teacher.w = goal
    nn.fit(model, [1.0], [0.0], **settings)
    assert (model.w.item(), goal.item(), goal.grad) == (2.5, 3, None)


@pytest.mark.parametrize(
    ("inputs", "targets", "settings", "error", "cause"),
    [
        (X, T[:9], {}, ValueError, "10 inputs but 9 targets"),
        (X[:, :2], T, {}, ValueError, "3 features"),
        (X[:0], T[:0], {}, ValueError, "no examples"),
        (np.vstack([X[:9], [0, np.nan, 0]]), T, {}, ValueError, "inputs hold NaN.*example 9"),
        (X, ["a"] * 10, {}, TypeError, "strings"),
        (X, [2, *T[1:]], {"batch_size": 1}, ValueError, "one is 2"),
        (X, [*T[1:], -1], {"batch_size": 1}, ValueError, "one is -1"),
        (X, T, {"batch_size": 0}, ValueError, "batch_size"),
        (X, T, {"epochs": 1.5}, TypeError, "epochs"),
        (X, [*T[1:], 0.5], {"optimizer": nn.LBFGS()}, ValueError, "one is 0.5"),
        (X, [*T[1:], np.nan], {}, ValueError, "targets hold NaN.*example 9"),
        (X, T, {"loss": lambda y, t: y}, ValueError, "scalar"),
        (X, T, {"validation": (X, T + 1)}, ValueError, "(?s)one is 2.*validation"),
        (X, T, {"validation": (X[:, :2], T)}, ValueError, "(?s)3 features.*validation"),
        (X, T, {"validation": (X, T[:9])}, ValueError, "10 validation inputs but 9"),
        (X, T, {"validation": 0.2}, TypeError, "pair"),
        (X, T, {"patience": 3}, ValueError, "needs validation"),
        (X, T, {"optimizer": nn.Adam}, TypeError, "optimizer must be"),
        (X, T, {"optimizer": nn.SGD(lambda step: -1)}, ValueError, "schedule's rate"),
        (X, T, {"optimizer": nn.LBFGS(), "batch_size": 2}, ValueError, "LBFGS.*batch_size"),
        (X, T, {"optimizer": nn.Newton(), "augment": lambda X, _: X}, ValueError, "augment"),
        (X, T, {"augment": lambda X, rng: X[1:]}, ValueError, "augment turned"),
        (X, T, {"augment": lambda X, rng: X * np.nan}, ValueError, "augmented inputs hold NaN"),
    ],
)
def test_bad_input_names_its_cause_and_changes_no_weight(inputs, targets, settings, error, cause):
    model = nn.MLP([3, 2], seed=0)
    before = weights(model)
    with pytest.raises(error, match=cause):
        nn.fit(model, inputs, targets, **settings)
    assert_array_equal(weights(model), before)


def test_a_model_of_plain_arrays_is_refused():
    with pytest.raises(TypeError, match=r"tree_map\(ag.Value"):
        nn.fit(ag.tree_map(lambda w: w.data, nn.MLP([3, 2], seed=0)), X, T)


@pytest.mark.parametrize("error", [KeyboardInterrupt, RuntimeError])
def test_an_interruption_leaves_the_weights_of_the_last_whole_step(error):
    model = Scalar()

    def loss(y, t):
        if y[0] < -2.5:
            raise error
        return np.sum(y)

    with pytest.raises(error):
        nn.fit(model, [1, 1, 1], [0, 0, 0], loss=loss, optimizer=nn.SGD(1), batch_size=1)
    assert model.w.item() == -3  # one step into the second epoch


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("loss", "cause", "kept"),
    [
        (lambda y, t: np.sum(np.log(y)), "loss is nan at step 3", 0.25),
        (lambda y, t: np.sum(np.sqrt(y - 1)), "not finite after step 1", 1),
    ],
)
def test_divergence_names_the_step_and_leaves_the_last_finite_weights(loss, cause, kept):
    model = Scalar()
    with pytest.raises(FloatingPointError, match=cause):
        nn.fit(model, [1.0], [0.0], loss=loss, optimizer=nn.SGD(0.75))
    assert model.w.item() == kept


@pytest.mark.parametrize(
    ("terminal", "progress", "shown"),
    [(True, True, True), (True, False, False), (False, True, False)],
)
def test_the_progress_bar_shows_on_a_terminal_alone(monkeypatch, terminal, progress, shown):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    trained(progress=progress)
    assert re.search(r"2/2.*loss", stream.getvalue()) if shown else not stream.getvalue()


def test_importing_nn_loads_nothing_that_only_some_runs_need():
    code = "import nn, sys; sys.exit(bool({'tqdm', 'scipy', 'matplotlib'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


@pytest.mark.parametrize("wrong", [0, 1500, 2499])
def test_every_label_is_checked_before_the_first_step(wrong):
    labels, steps = np.where(np.arange(2500) == wrong, 7, 0), []
    optimizer = nn.SGD(lambda step: steps.append(step) or 0.1)
    with pytest.raises(ValueError, match="one is 7"):
        nn.fit(
            nn.MLP([1, 2], seed=0), np.ones((2500, 1)), labels, optimizer=optimizer, batch_size=8
        )
    assert not steps


def test_a_column_of_targets_is_the_same_as_a_vector():
    models = nn.MLP([3, 1], seed=0), nn.MLP([3, 1], seed=0)
    for model, t in zip(models, (X[:, 0], X[:, :1])):
        nn.fit(model, X, t, loss=nn.squared_error, epochs=3, compile=False)
    assert_array_equal(*map(weights, models))


def test_the_mean_loss_plus_the_regularizer_is_minimised():
    model, t = nn.Linear(3, 1, bias=False), X @ [1.0, -2.0, 0.5]
    settings = {"regularizer": nn.WeightDecay(2.0), "optimizer": nn.SGD(0.1, 0.5)}
    history = nn.fit(model, X, t, loss=nn.squared_error, **settings)
    ridge = np.linalg.solve(X.T @ X / 10 + 2 * np.eye(3), X.T @ t / 10)
    assert_allclose(weights(model), ridge)
    assert_allclose(history.loss[-1], np.mean((X @ ridge - t) ** 2) / 2 + ridge @ ridge)


def test_a_schedule_is_plain_python_of_the_steps_taken():
    model = Scalar()
    optimizer = nn.SGD(lambda step: math.exp(-step) if step < 3 else 0)
    settings = {"optimizer": optimizer, "epochs": 3, "batch_size": 1}
    nn.fit(model, [1, 1], [0, 0], loss=lambda y, t: np.sum(y), **settings)
    assert_allclose(model.w.item(), -math.exp(-1) - math.exp(-2))


@pytest.mark.parametrize(("epochs", "traces", "remainders"), [(5, 1, 0), (105, 2, 5)])
def test_nothing_is_traced_twice(monkeypatch, epochs, traces, remainders):
    compiled, jit = [], ag.jit
    monkeypatch.setattr(ag, "jit", lambda f: compiled.append(jit(f)) or compiled[-1])
    model = nn.Sequential(
        nn.Linear(3, 5, seed=0), np.tanh, nn.Dropout(0.2), nn.Linear(5, 2, seed=0)
    )
    model.gain, seen = ag.Value(1.0), []  # a scalar must keep its type from step to step
    settings = {
        "optimizer": nn.Adam(lambda step: 0.1 / (1 + step + len(seen))),
        "regularizer": nn.WeightDecay(1e-3),
        "validation": (X[:7], T[:7]),
        "augment": lambda X, rng: X + rng.normal(size=X.shape),
        "callback": lambda model, history: seen.append(history.loss[-1]),
    }
    nn.fit(model, X, T, epochs=epochs, batch_size=4, **settings)
    (step,) = [repr(function) for function in compiled if "traced 0" not in repr(function)]
    calls = epochs * (len(X) // 4) + remainders  # the short last batch is eager for 100 epochs
    assert f"traced {traces}, reused {calls - traces}, run eagerly 0" in step


@pytest.mark.parametrize(
    ("patience", "epochs", "ran", "w"), [(2, 50, 5, 4), (9, 6, 6, 4), (None, 6, 6, 7)]
)
def test_patience_stops_early_and_restores_the_best_weights(patience, epochs, ran, w):
    model = Scalar()  # goes 2, 3, 4, ... towards 100, past the 4.25 that validation wants
    settings = {"validation": ([1], [4.25]), "patience": patience, "epochs": epochs}
    distance = lambda y, t: np.sum(abs(y - t))  # noqa: E731
    history = nn.fit(model, [1], [100], loss=distance, optimizer=nn.SGD(1), **settings)
    assert history.validation_loss == [2.25, 1.25, 0.25, 0.75, 1.75, 2.75][:ran]
    assert (len(history.loss), history.best_epoch, model.w.item()) == (ran, 2, w)
    assert (history.stopped is None) == (ran == epochs)


def test_the_validation_loss_is_the_mean_over_uneven_batches_without_the_regularizer():
    rng, model = np.random.default_rng(0), nn.MLP([3, 2], seed=0)
    Xv, tv = rng.normal(size=(1100, 3)), rng.integers(2, size=1100)
    settings = {"regularizer": nn.WeightDecay(1), "validation": (Xv, tv), "compile": False}
    history = nn.fit(model, X, T, epochs=1, **settings)
    assert_allclose(history.validation_loss, [nn.cross_entropy(model(Xv), tv).item()])


def test_augmentation_is_seeded_and_spares_the_data():
    def jitter(X, rng):
        X += rng.normal(size=X.shape)
        return X

    inputs = X.copy()
    runs = [trained(inputs, augment=jitter, batch_size=None, seed=seed) for seed in (1, 1, 2)]
    assert_array_equal(runs[0], runs[1])
    assert not np.allclose(runs[0], runs[2])
    assert_array_equal(inputs, X)


def test_the_callback_sees_each_epoch_and_may_stop_the_run():
    seen = []

    def callback(model, history):
        seen.append((model.w.item(), history.loss[-1]))
        return len(seen) == 3 or "no boolean"

    settings = {"optimizer": nn.SGD(1), "callback": callback, "compile": False}
    history = nn.fit(Scalar(), [1], [0], loss=lambda y, t: np.sum(y), **settings)
    assert seen == [(0, 1), (-1, 0), (-2, -1)]
    assert "callback" in history.stopped


def test_a_change_of_weights_by_the_callback_is_not_quietly_lost():
    def prune(model, history):
        model.layers[0].weight.data *= 0

    with pytest.raises(ValueError, match="callback changed the weights"):
        trained(callback=prune)


def test_a_model_that_jit_cannot_follow_is_pointed_to_compile_false():
    class Peeking(Scalar):
        def __call__(self, x):
            return self.w * x / (self.w.data if isinstance(self.w, ag.Value) else self.w)

    model, settings = Peeking(), {"loss": lambda y, t: np.sum(y), "optimizer": nn.SGD(0.5)}
    with pytest.raises(ag.TraceError, match="compile=False"):
        nn.fit(model, [1], [0], epochs=1, **settings)
    nn.fit(model, [1], [0], epochs=1, compile=False, **settings)
    assert model.w.item() == 0.5


def test_a_memory_mapped_array_is_never_copied_whole(tmp_path):
    rows = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", np.float32, (4000, 1000))
    model, labels = nn.MLP([1000, 2], seed=0), np.zeros(4000, int)
    trained()  # so that no import is counted
    tracemalloc.start()
    try:
        nn.fit(model, rows, labels, epochs=1, batch_size=100, compile=False)
        nn.predict(model, rows)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < rows.nbytes / 4


def test_the_plot_shows_both_curves_and_the_best_epoch():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    axes = nn.History([3.0, 2.0, 1.0], [4.0, 3.0, 5.0], best_epoch=1).plot()
    pyplot.close(axes.figure)
    training, validation, best = axes.lines
    assert training.get_xydata().tolist() == [[1, 3], [2, 2], [3, 1]]
    assert (list(validation.get_ydata()), best.get_xdata()[0]) == ([4, 3, 5], 2)


@pytest.mark.parametrize("data", [(X, None), ({}, T), ({"x": None}, T)])
def test_data_that_is_no_array_is_told_how_to_become_one(data):
    with pytest.raises(TypeError, match="must be an array with a row for each example"):
        trained(*data)


@pytest.mark.filterwarnings("error")
def test_the_step_stays_compiled_where_warnings_are_errors():
    model, traces = (
        nn.Sequential(nn.Linear(3, 5, seed=0), np.tanh, nn.Dropout(0.2), nn.Linear(5, 2, seed=0)),
        [],
    )

    def loss(outputs, targets):
        traces.append(1)
        return nn.cross_entropy(outputs, targets)

    nn.fit(model, X, T, loss=loss, regularizer=nn.WeightDecay(1e-3), epochs=30)
    assert len(traces) < 8
