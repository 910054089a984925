import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import autograd as ag
import nn

X = np.random.default_rng(0).normal(size=(10, 3))
T = (X[:, 0] > 0).astype(int)


def network():
    dropout = nn.Dropout(0.3)  # used twice, on two shapes
    return nn.Sequential(
        dropout, nn.Linear(3, 5, seed=0), np.tanh, dropout, nn.Linear(5, 2, seed=0)
    )


def test_it_drops_at_its_rate_and_keeps_the_mean_and_the_dtype():
    layer, x = nn.Dropout(0.75), ag.Value(np.ones(10_000, np.float32))
    with nn.training(layer, 0):
        y = layer(x)
    y.sum().backward()
    assert set(y.data.tolist()) == {0, 4} and y.dtype == np.float32
    assert np.mean(y.data == 0) == pytest.approx(0.75, abs=0.015)
    assert_array_equal(x.grad, y.data)


def test_it_is_on_inside_the_block_alone():
    model = network()
    off = nn.predict(model, X)
    with pytest.raises(KeyError), nn.training(model, seed=1):
        first, second = model(X).data, model(X).data
        raise KeyError
    assert not np.allclose(first, second) and not np.allclose(first, off)
    assert_array_equal(nn.predict(model, X), off)
    with nn.training(model, seed=1):
        assert_array_equal(model(X).data, first)


@ag.no_grad()
def test_fit_takes_the_steps_of_a_loop_inside_training():
    own, fitted = network(), network()
    with nn.training(own, seed=3):
        for _ in range(3):
            gradient = ag.grad(lambda m: nn.cross_entropy(m(X), T))(own)
            own = ag.tree_map(lambda w, g: w - 0.5 * g, own, gradient)
    nn.fit(fitted, X, T, optimizer=nn.SGD(0.5), epochs=3, seed=3)
    assert_allclose(ag.flatten(fitted)[0], ag.flatten(own)[0])
    assert_array_equal(own(X), own(X))  # a copy made inside the block is off after it too


def test_compiled_and_eager_runs_draw_the_same_masks():
    runs = [nn.fit(network(), X, T, epochs=3, batch_size=4, compile=c) for c in (True, False)]
    assert_allclose(runs[0].loss, runs[1].loss)


def test_validation_the_regularizer_and_the_callback_see_it_off():
    model, seen = network(), []
    off = nn.cross_entropy(model(X), T).item()
    history = nn.fit(
        model,
        X,
        T,
        loss=nn.cross_entropy,
        regularizer=lambda m, X: seen.append(nn.cross_entropy(m(X), T).item()) or 0,
        callback=lambda m, _: seen.append(nn.cross_entropy(m(X), T).item()),
        validation=(X, T),
        optimizer=nn.SGD(0),
        epochs=1,
        compile=False,
    )
    assert_allclose(
        [*seen, *history.validation_loss], [off] * 4
    )  # one is the check before the step
    assert history.loss[0] != pytest.approx(off)


def test_vmap_never_gives_each_example_the_same_mask():
    layer = nn.Dropout()
    function = ag.vmap(layer)
    assert_array_equal(function(X), X)
    with nn.training(layer, 0), pytest.raises(ag.TraceError, match="random"):
        function(X)


def test_calls_may_depend_on_the_data():
    class Branching(nn.Module):
        def __init__(self):
            self.dropout, self.linear = nn.Dropout(), nn.Linear(3, 2, seed=0)

        def __call__(self, x):
            return self.linear(self.dropout(x) if x[0, 0] > 0 else x)

    rows = iter([-abs(X), abs(X)] * 2)
    settings = {"augment": lambda X, rng: next(rows), "epochs": 2}
    runs = [nn.fit(Branching(), X, T, compile=c, **settings).loss for c in (True, False)]
    assert_allclose(*runs)


def test_bad_uses_are_named():
    with pytest.raises(ValueError, match="rate"):
        nn.Dropout(1)
    with pytest.raises(ValueError, match=r"LBFGS.*Dropout"):
        nn.fit(network(), X, T, optimizer=nn.LBFGS())
