"""Buffers, frozen layers, ties and noise in `fit`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import autograd as ag
import nn

X = np.random.default_rng(0).normal(size=(12, 3))
T = np.arange(12) % 3


def network():
    frozen, tied = ag.stop_gradient(nn.Linear(3, 3, seed=0)), nn.Linear(3, 3, seed=1)
    return nn.Sequential(frozen, nn.BatchNorm(3), tied, np.tanh, nn.Dropout(0.3), tied)


def noisy_loss(outputs, t):
    return nn.cross_entropy(outputs + nn.generator().normal(size=outputs.shape), t)


def vector(model):
    return np.concatenate([leaf.data for leaf in ag.leaves(model)], axis=None)


class Counting(nn.Module):
    """Its weight goes 2, 3, 4, ... under `distance` from 100, and it counts its steps."""

    def __init__(self):
        self.w, self.steps = ag.Value(1.0), nn.Buffer(0)
        self.mask = nn.Buffer([0, -np.inf])

    def __call__(self, x):
        if nn.is_training():
            self.steps += 1
        return self.w * x + self.mask[0]


def distance(y, t):
    return np.sum(abs(y - t))


@pytest.mark.parametrize("optimizer", [nn.AdamW(0.1, decay=0.1), nn.SGD(0.1, 0.9, max_norm=0.5)])
def test_three_loops_give_the_same_weights(optimizer):
    stepped, own = network(), network()
    step, state = optimizer.stepper(stepped), optimizer.start(own)
    with nn.training(stepped, seed=3):
        for _ in range(4):
            noisy_loss(stepped(X), T).backward()
            step()

    @ag.jit
    def update(model, state):
        return optimizer.update(model, ag.grad(lambda m: noisy_loss(m(X), T))(model), state)

    with nn.training(own, seed=3):
        for _ in range(4):
            own, state = update(own, state)
    assert_allclose(vector(own), vector(stepped), atol=1e-12)
    for compile in True, False:
        settings = {"optimizer": optimizer, "compile": compile, "validation": (X, T)}
        nn.fit(fitted := network(), X, T, loss=noisy_loss, epochs=4, seed=3, **settings)
        assert_allclose(vector(fitted), vector(stepped), atol=1e-12)
        assert_array_equal(vector(fitted.layers[0]), vector(network().layers[0]))
        assert fitted.layers[1].mean.data.all() and fitted.layers[1].mean.is_constant


@pytest.mark.parametrize("compile", [True, False])
def test_buffers_go_with_the_weights_of_the_best_epoch_and_of_the_last_whole_step(compile):
    settings = {"loss": distance, "optimizer": nn.SGD(1), "compile": compile}
    best = nn.best_of([Counting()], [1], [100], validation=([1], [4.25]), patience=2, **settings)
    assert (best.model.w.item(), best.model.steps.item()) == (4, 3)

    def rate(step):
        if step == 4:
            raise KeyboardInterrupt
        return 1

    settings |= {"optimizer": nn.SGD(rate), "batch_size": 1}
    with pytest.raises(KeyboardInterrupt):
        nn.fit(model := Counting(), [1] * 3, [100] * 3, **settings)
    assert (model.w.item(), model.steps.item()) == (5, 4)


def test_a_callback_may_write_to_a_buffer():
    def restart(model, history):
        model.steps[...] = model.steps * 10

    nn.fit(model := Counting(), [1], [100], loss=distance, epochs=2, callback=restart)
    assert model.steps.item() == 110


def test_a_resumed_run_has_the_buffers_and_the_noise_of_an_unbroken_one(tmp_path):
    settings = {"loss": noisy_loss, "batch_size": 6, "validation": (X, T), "patience": 9}
    whole = nn.fit(unbroken := network(), X, T, epochs=4, compile=False, **settings)
    for epochs in 2, 4:
        history = nn.fit(
            model := network(), X, T, epochs=epochs, checkpoint=tmp_path / "run", **settings
        )
    assert_allclose(vector(model), vector(unbroken), atol=1e-9)
    assert_allclose(history.validation_loss, whole.validation_loss)


def test_a_teacher_in_the_loss_is_in_evaluation_mode():
    teacher, student = network(), nn.Linear(3, 3, seed=0)
    expected = nn.squared_error(student(X), teacher(X)).item()
    history = nn.fit(student, X, X, loss=lambda y, x: nn.squared_error(y, teacher(x)), epochs=1)
    assert_allclose(history.loss, [expected])
    assert_array_equal(vector(teacher), vector(network()))


@pytest.mark.parametrize("compile", [True, False])
def test_scipys_optimizers_refuse_noise_and_changing_buffers_and_take_constant_ones(compile):
    settings = {"optimizer": nn.Newton(), "compile": compile}
    with pytest.raises(ValueError, match="buffer that changes"):
        nn.fit(model := Counting(), [1], [0], loss=distance, **settings)
    assert model.steps.item() == 0
    with pytest.raises(ValueError, match="noise"):
        nn.fit(nn.Linear(3, 3), X, T, loss=noisy_loss, **settings)
    model = nn.Linear(1, 1)
    model.offsets = nn.Buffer([2, -np.inf])
    loss = lambda y, t: nn.squared_error(y + model.offsets[0], t)  # noqa: E731
    nn.fit(model, [[0], [1]], [0, 1], loss=loss, **settings)
    assert_allclose(vector(model), [1, -2, 2, -np.inf], rtol=1e-6)


def test_an_attribute_that_is_set_in_training_alone_is_not_quietly_lost():
    class Forgetful(nn.Linear):
        def __call__(self, x):
            if nn.is_training():
                self.mean = x.mean()
            return super().__call__(x)

    with pytest.raises(ValueError, match=r"'mean'.*nn.Buffer"):
        nn.fit(Forgetful(3, 3), X, T)
