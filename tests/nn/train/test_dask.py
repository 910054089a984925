import logging
import os
import signal
import tracemalloc
from collections import Counter

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import autograd as ag
import nn
from nn.train.dask import ClusterBatch
from nn.train.data import as_examples
from nn.train.full_batch import FullBatch
from nn.train.objective import Objective

X = np.random.default_rng(0).normal(size=(95, 3))
T = (X[:, 0] * X[:, 1] > 0).astype(int)
DECAY = nn.WeightDecay(1e-2)


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    # Even with no dashboard the scheduler serves HTTP, by default on a fixed port.
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=2, threads_per_worker=1, scheduler_kwargs=quiet, **local
    ) as cluster:
        with Client(cluster) as client:
            yield client


def remote(array, rows=40):
    """A Dask array whose chunks can be neither made in this process nor brought to it."""
    here = os.getpid()

    def refuse_here(chunk):
        assert os.getpid() != here, "The data came to the client."
        return chunk

    class Chunk(np.ndarray):
        def __reduce_ex__(self, protocol):
            return refuse_here, (np.asarray(self),)

    lazy = da.from_array(array, chunks=(rows, *array.shape[1:]))
    return lazy.map_blocks(lambda x: refuse_here(x).view(Chunk), meta=array[:0])


def assert_close(first, second, rtol=1e-9):
    for a, b in zip(ag.leaves(first), ag.leaves(second), strict=True):
        a, b = (x.data if isinstance(x, ag.Value) else x for x in (a, b))
        assert_allclose(a, b, rtol=rtol, atol=rtol / 100)


def trained(inputs, targets, **settings):
    model = nn.MLP([3, 4, 2], seed=0)
    history = nn.fit(model, inputs, targets, **{"regularizer": DECAY, "epochs": 10} | settings)
    return model, history.loss, history.validation_loss


def test_the_guard_notices_data_that_comes_to_the_client(client):
    with pytest.raises(Exception, match="came to the client"):
        remote(X).blocks[0].compute(scheduler="sync")


def test_loss_gradient_and_hessian_product_equal_those_of_one_machine(client):
    model = nn.MLP([3, 4, 2], seed=0)
    objective = Objective(
        model, nn.cross_entropy, DECAY + nn.Tikhonov(0.1) + nn.TangentProp(0.1, np.cos)
    )
    weights = tuple(p.data for p in model.parameters())
    v = tuple(np.cos(w) for w in weights)
    cut = da.from_array(X, chunks=((0, 5, *[10] * 9), 2))  # empty, uneven, and across the rows
    spread = ClusterBatch(objective, *as_examples(cut, da.from_array(T, 33)), compile=False)
    whole = FullBatch(objective, X, T, compile=False)
    spread.check(weights, len(X))
    assert_close(spread.value_and_grad(weights), whole.value_and_grad(weights), 1e-13)
    assert_close(spread.hvp(weights, v), whole.hvp(weights, v), 1e-13)


@pytest.mark.parametrize("optimizer", [nn.LBFGS(), nn.Newton(), nn.Adam(0.1)])
def test_ten_iterations_equal_those_of_one_machine(client, optimizer):
    spread = trained(remote(X), T, optimizer=optimizer, validation=(remote(X[:50]), T[:50]))
    assert len(spread[1]) == 10
    assert_close(spread, trained(X, T, optimizer=optimizer, validation=(X[:50], T[:50])))


def traces_on_workers(client, logger, path):
    """A function that gives the worker's process id for each message to this logger."""

    def log_to(path):
        handler = logging.FileHandler(path)
        handler.setFormatter(logging.Formatter("%(process)d"))
        logging.getLogger(logger).addHandler(handler)

    client.run(log_to, path)
    return lambda: [int(line) for line in path.read_text().split()]


def test_each_worker_compiles_once(client, tmp_path):
    logged = traces_on_workers(client, "traces", tmp_path / "traces")

    def loss(outputs, targets):
        if isinstance(outputs, ag.Value) and len(outputs) == 19:  # a whole chunk
            # Opening a file here would keep it from compiling.
            logging.getLogger("traces").error("traced")
        return nn.cross_entropy(outputs, targets)

    trained(remote(X, 19), remote(T, 19), loss=loss, optimizer=nn.LBFGS())
    traces = logged()
    assert traces and len(traces) == len(set(traces))
    assert set(traces) <= set(client.run(os.getpid).values())


@pytest.mark.parametrize(
    ("inputs", "targets", "settings", "cause"),
    [
        (remote(np.where(X > 2, np.nan, X)), T, {}, "NaN"),
        (remote(X), np.append(T[1:], 2), {}, "one is 2"),
        (remote(X), T[1:], {}, "95 inputs but 94"),
        (remote(X), T, {"batch_size": 5}, "without batch_size"),
        (remote(X)[remote(T) > 0], T, {}, "compute_chunk_sizes"),
    ],
)
def test_bad_data_is_refused(client, inputs, targets, settings, cause):
    with pytest.raises(ValueError, match=cause):
        trained(inputs, targets, **settings)


def test_predict_does_not_fetch_the_data():
    with pytest.raises(TypeError, match="map_blocks"):
        nn.predict(nn.MLP([3, 2], seed=0), remote(X))


def test_best_of_runs_on_the_workers(client):
    def choose(inputs, **settings):
        models = [nn.MLP([3, hidden, 2], seed=0) for hidden in (1, 6)]
        settings |= {"optimizer": nn.LBFGS(), "epochs": 4, "compile": False}
        best = nn.best_of(models, inputs, T, validation=(inputs, T), **settings)
        return models, models.index(best.model), best.losses, best.history.loss

    here, expected = os.getpid(), choose(X)
    assert_close(choose(X, client=client, callback=lambda *_: os.getpid() == here), expected)
    assert_close(choose(remote(X, 50)), expected)
    with pytest.raises(ValueError, match="leave client out"):
        choose(remote(X), client=client)


def test_a_model_that_diverges_on_a_worker_is_warned_of_here(client):
    models = [nn.MLP([3, 2], seed=0), nn.MLP([3, 2], seed=0)]
    models[0].layers[0].bias.data[0] = np.nan
    with pytest.warns(RuntimeWarning, match="passes over"):
        best = nn.best_of(models, X, T, validation=(X, T), epochs=2, compile=False, client=client)
    assert best.model is models[1]


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_worker_that_dies_changes_nothing(client):
    inputs, killed = remote(X, 19).persist(), []

    def kill_a_worker(model, history):
        if len(history.loss) == 4:
            holder = client.who_has(client.futures_of(inputs))[inputs.name, 0, 0][0]
            killed.append(client.run(os.getpid)[holder])
            os.kill(killed[0], signal.SIGKILL)

    spread = trained(inputs, T, optimizer=nn.LBFGS(), callback=kill_a_worker)
    assert_close(spread, trained(X, T, optimizer=nn.LBFGS()))
    assert killed[0] not in client.run(os.getpid).values()


@pytest.mark.parametrize(("optimizer", "fortran"), [(nn.LBFGS(), True), (nn.Adam(), False)])
def test_the_full_batch_of_a_memory_mapped_array_is_never_copied(tmp_path, optimizer, fortran):
    rows = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", "f4", (8000, 1000), fortran)
    rows[:, :3] = np.resize(X, (8000, 3))
    labels, settings = np.resize(T, 8000), {"optimizer": optimizer, "epochs": 2}
    model, expected = nn.MLP([1000, 2], seed=0), nn.MLP([1000, 2], seed=0)
    nn.fit(expected, np.array(rows), labels, **settings)
    tracemalloc.start()
    try:
        nn.fit(model, rows, labels, validation=(rows, labels), **settings)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < rows.nbytes / 2
    assert_close(model, expected)


@pytest.mark.parametrize(
    ("last", "reduction"), [(np.positive, "sum"), (lambda y: y - y.mean(axis=0), "mean")]
)
def test_what_is_no_mean_over_the_examples_is_not_taken_in_pieces(
    client, tmp_path, last, reduction
):
    model = nn.Sequential(nn.Linear(3, 2, seed=0), last)
    mapped = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", float, (95_000, 3))
    mapped[:] = np.tile(X, (1000, 1))
    for inputs, targets in (remote(X), T), (mapped, np.tile(T, 1000)):
        with pytest.raises(ValueError, match=r"must (be means over|treat each example)"):
            nn.fit(model, inputs, targets, loss=lambda y, t: nn.cross_entropy(y, t, reduction))


def test_a_closure_over_the_model_reaches_the_workers_and_a_stranger_is_refused(client):
    def fitted(inputs, stranger=None):
        model = nn.Linear(3, 2, seed=0)
        held = stranger or model

        def loss(y, t):
            return nn.cross_entropy(y, t) + np.sum(held.weight**2)

        nn.fit(model, inputs, T, loss=loss, optimizer=nn.SGD(0.1), epochs=3, compile=False)
        return model

    assert_close(fitted(remote(X)), fitted(X))
    with pytest.raises(ValueError, match="none of the parameters"):
        fitted(remote(X), nn.Linear(3, 2, seed=0))
    fitted(remote(X), ag.stop_gradient(nn.Linear(3, 2, seed=0)))


def test_the_workers_follow_a_callback_and_compile_again_only_for_a_change(client, tmp_path):
    def fitted(inputs):
        model = nn.Linear(3, 2, seed=0)
        model.beta = 0.0

        def anneal(model, history):
            model.beta = 1.0

        def penalty(model, X):
            if isinstance(X, ag.Value) and len(X) == 19:
                logging.getLogger("changes").error("traced")
            return model.beta * np.sum(model.weight**2)

        nn.fit(
            model, inputs, T, regularizer=penalty, callback=anneal, optimizer=nn.SGD(0.1), epochs=5
        )
        return model

    traces = traces_on_workers(client, "changes", tmp_path / "traces")
    assert_close(fitted(remote(X, 19)), fitted(X))
    assert max(Counter(traces()).values()) == 2


def test_a_weighted_mean_is_refused_on_sorted_data_and_a_perfect_fit_is_not(client):
    def weighted(y, t):
        return np.sum((1 + 9 * t) * nn.cross_entropy(y, t, "none")) / np.sum(1 + 9 * t)

    with pytest.raises(ValueError, match="must be means over the examples"):
        nn.fit(nn.Linear(3, 2, seed=0), remote(X), np.arange(95) >= 40, loss=weighted)
    model = nn.Linear(3, 2, seed=0)
    exact = nn.predict(model, X)
    assert nn.fit(model, remote(X), exact, loss=nn.squared_error, epochs=1).loss[0] < 1e-30


def shuffling_loader():
    """Rows of an index, another number and their sum, in a new order each time they are read."""

    def load(block):
        rows = np.column_stack([np.arange(20) + 20 * block[0], X[:20, 0]])
        return np.random.default_rng().permutation(np.column_stack([rows, rows.sum(axis=1)]))

    blocks = da.arange(3, chunks=1)
    return blocks.map_blocks(load, chunks=((20,) * 3, (3,)), new_axis=1, meta=np.empty((0, 0)))


def adder():
    model = nn.Linear(2, 1, seed=0)
    model.weight.data[:] = 1
    return model


def test_a_loader_that_shuffles_runs_once_for_inputs_targets_and_validation(client):
    table = shuffling_loader()
    data, validation = (table[:50, :2], table[:50, 2:]), (table[50:, :2], table[50:, 2:])
    settings = {"validation": validation, "optimizer": nn.SGD(0), "epochs": 1, "compile": False}
    history = nn.fit(adder(), *data, loss=nn.squared_error, **settings)
    assert history.loss[0] < 1e-20 and history.validation_loss[0] < 1e-20
    assert max(nn.best_of([adder()], *data, loss=nn.squared_error, **settings).losses) < 1e-20

    settings["loss"] = lambda y, t: np.mean(t**2 + 0 * y)  # which tells the examples apart
    best = nn.best_of([adder() for _ in range(3)], *data, **settings)
    assert len(set(best.losses)) == 1
    for history in best.history, nn.fit(adder(), *data, **settings):
        total = 50 * history.loss[0] + 10 * history.validation_loss[0]
        assert_allclose(total, np.sum(table[:, 2] ** 2).compute(), rtol=1e-12)


def test_chunks_that_are_left_from_an_earlier_run_are_not_mixed_with_new_ones(client):
    table = shuffling_loader()
    data, validation = (table[:50, :2], table[:50, 2:]), (table[50:, :2], table[50:, 2:])
    settings = {"optimizer": nn.SGD(0), "epochs": 1, "compile": False}
    settings |= {"validation": validation, "loss": lambda y, t: np.mean(t**2 + 0 * y)}
    earlier = ClusterBatch(Objective(adder(), nn.squared_error, None), *as_examples(*data), False)
    client.gather([chunk for chunk, _ in earlier.chunks])
    history = nn.fit(adder(), *data, **settings)
    total = 50 * history.loss[0] + 10 * history.validation_loss[0]
    assert_allclose(total, np.sum(table[:, 2] ** 2).compute(), rtol=1e-12)


def test_a_checkpoint_knows_data_on_the_cluster_however_it_is_cut(client, tmp_path):
    settings = {"checkpoint": tmp_path / "run", "compile": False}
    trained(remote(X), T, epochs=1, **settings)
    trained(remote(X[::-1], 30), T[::-1], epochs=2, **settings)
    assert len(trained(X, T, epochs=3, **settings)[1]) == 3
    with pytest.raises(ValueError, match="other training data"):
        trained(remote(X), 1 - T, **settings)


def test_what_a_callback_changes_on_a_worker_comes_back(client):
    def note(model, history):
        model.epochs = len(history.loss)

    settings = {"callback": note, "epochs": 2, "compile": False, "client": client}
    assert (
        nn.best_of([nn.Linear(3, 2, seed=0)], X, T, validation=(X, T), **settings).model.epochs == 2
    )


def test_dicts_and_weights_train_as_on_one_machine(client):
    class Tagged(nn.Module):
        def __init__(self):
            self.tags, self.linear = nn.Embedding(2, 2, seed=0), nn.Linear(3, 2, seed=0)

        def __call__(self, batch):
            return self.linear(batch["x"]) + self.tags(batch["tag"])

    weights = np.where(np.arange(95) < 45, 0, np.arange(95) % 7)  # none in the first chunk
    holed, runs = np.where(weights[:, None], X, np.nan), []
    for form in remote, np.asarray:
        data = {"x": form(holed), "tag": T[::-1]}, T, form(weights)
        settings = {"weights": data[2], "validation": data, "regularizer": DECAY, "compile": False}
        history = nn.fit(model := Tagged(), *data[:2], epochs=2, **settings)
        runs.append((model, history.loss, history.validation_loss))
    assert_close(*runs)


@pytest.mark.parametrize(("layer", "cause"), [(nn.Dropout(), "noise"), (nn.BatchNorm(3), "buffer")])
def test_noise_and_state_are_refused(client, layer, cause):
    with pytest.raises(ValueError, match=cause):
        nn.fit(nn.Sequential(layer, nn.Linear(3, 2)), remote(X), T)


def test_best_of_hands_each_worker_its_seed(client):
    def losses(client):
        models = [nn.Sequential(nn.Dropout(), nn.Linear(3, 2, seed=0)) for _ in range(2)]
        settings = {"seed": np.random.default_rng(1), "epochs": 2, "compile": False}
        return nn.best_of(models, X, T, validation=(X, T), client=client, **settings).losses

    first, second = losses(client)
    assert first != second and losses(None) == [first, second]
