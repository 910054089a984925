import numpy as np
import pytest
from numpy.testing import assert_allclose

import autograd as ag
import nn

GRADIENTS = np.random.default_rng(0).normal(size=(5, 3))


def descend(optimizer, wrap, dtype=np.float64):
    weights = {"w": np.ones(3, dtype)}
    state, update = optimizer.start(weights), wrap(optimizer.update)
    for g in GRADIENTS.astype(dtype):
        weights, state = update(weights, {"w": g}, state)
    return weights["w"]


@pytest.fixture(params=[lambda f: f, ag.jit], ids=["eager", "compiled"])
def wrap(request):
    return request.param


@pytest.mark.parametrize("momentum", [0, 0.9])
def test_sgd_follows_its_formula(wrap, momentum):
    shares = [sum(momentum**k for k in range(5 - step)) for step in range(5)]
    assert_allclose(descend(nn.SGD(0.1, momentum), wrap), 1 - 0.1 * (shares @ GRADIENTS))


def test_adam_follows_its_formula(wrap):
    w, m, v = 1, 0, 0
    for step, g in enumerate(GRADIENTS, 1):
        m, v = 0.8 * m + 0.2 * g, 0.95 * v + 0.05 * g**2
        w = w - 0.1 * (m / (1 - 0.8**step)) / (np.sqrt(v / (1 - 0.95**step)) + 0.01)
    assert_allclose(descend(nn.Adam(0.1, (0.8, 0.95), 0.01), wrap), w)


@pytest.mark.parametrize("optimizer", [nn.SGD(np.float64(0.1), 0.5), nn.Adam(np.float64(0.1))])
def test_float32_stays_float32(wrap, optimizer):
    assert descend(optimizer, wrap, np.float32).dtype == np.float32


def test_a_users_own_loop_over_a_model_matches_fit(wrap):
    X, t = GRADIENTS, np.array([0, 1, 1, 0, 1])
    model, optimizer = nn.MLP([3, 4, 2]), nn.Adam(0.1)

    @wrap
    def step(model, state, X, t):
        gradient = ag.grad(lambda m: nn.cross_entropy(m(X), t))(model)
        return optimizer.update(model, gradient, state)

    own, state = model, optimizer.start(model)
    with ag.no_grad():
        for _ in range(3):
            own, state = step(own, state, X, t)
    nn.fit(model, X, t, optimizer=optimizer, epochs=3)
    assert_allclose(own(X), model(X).data)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: nn.SGD(-0.1), "rate"),
        (lambda: nn.SGD(0.1, momentum=1), "momentum"),
        (lambda: nn.Adam(np.nan), "rate"),
        (lambda: nn.Adam(betas=(0.9, 1)), "betas"),
    ],
)
def test_bad_settings_are_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_a_schedule_gets_each_step_once_as_a_python_integer(wrap):
    steps = []

    def schedule(step):
        steps.append(step)
        return 1 / 2**step if step < 70 else [0.5, 0.25][step % 2]

    optimizer, w = nn.SGD(schedule), np.zeros(1, np.float32)
    state, update = optimizer.start(w), wrap(optimizer.update)
    for _ in range(80):
        w, state = update(w, np.ones(1, np.float32), state)
    assert_allclose(w, np.float32([-5.75]), rtol=1e-6, strict=True)
    assert steps == list(range(80)) and {type(step) for step in steps} == {int}
    assert wrap is not ag.jit or "traced 1, reused 79" in repr(update)


@pytest.mark.filterwarnings("ignore:ag.jit runs")
def test_a_schedule_with_state_moves_on_once_for_each_step(wrap):
    rates = iter([1.0, 2.0, 3.0, 4.0, 5.0])
    assert_allclose(descend(nn.SGD(lambda _: next(rates)), wrap), 1 - np.arange(1, 6) @ GRADIENTS)


@pytest.mark.parametrize("optimizer", [nn.SGD(0.1, 0.9), nn.Adam(lambda step: 0.1 / (1 + step))])
def test_a_loop_over_backward_matches_fit(optimizer):
    X, t = GRADIENTS, np.array([0, 1, 1, 0, 1])
    own, fitted = nn.MLP([3, 4, 2], seed=0), nn.MLP([3, 4, 2], seed=0)
    own.unused = ag.Value(1.0)
    step = optimizer.stepper(own)
    for _ in range(3):
        nn.cross_entropy(own(X), t).backward()
        step()
    nn.fit(fitted, X, t, optimizer=optimizer, epochs=3, compile=False)
    assert_allclose(own(X).data, fitted(X).data)
    assert own.unused.item() == 1
    with pytest.raises(ValueError, match="backward"):
        step()


@pytest.mark.parametrize("optimizer", [nn.SGD(0.1, 0.6), nn.Adam(0.1, (0.6, 0.6))])
def test_running_means_never_become_subnormal(wrap, optimizer):
    w, tiny = np.ones(1, np.float32), np.finfo(np.float32).tiny
    state, update = optimizer.start(w), wrap(optimizer.update)
    for step in range(220):
        w, state = update(w, np.full(1, step == 0, np.float32), state)
        assert all(x == 0 or x >= tiny for x in ag.leaves(state))


@pytest.mark.parametrize("epsilon", [0, 1e-8])
def test_adam_in_float32_takes_full_steps_on_huge_gradients_and_none_on_zero(wrap, epsilon):
    optimizer, w = nn.Adam(0.1, epsilon=epsilon), np.zeros(4, np.float32)
    state, update = optimizer.start(w), wrap(optimizer.update)
    for _ in range(3):
        w, state = update(w, np.float32([1e30, -1e20, 1, 0]), state)
    assert_allclose(w, [-0.3, 0.3, -0.3, 0], rtol=1e-5)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("optimizer", [nn.SGD(0.1, 0.5), nn.Adam()])
def test_a_gradient_that_is_not_finite_is_not_hidden(wrap, optimizer):
    w = np.zeros(2)
    w, _ = wrap(optimizer.update)(w, np.array([np.inf, np.nan]), optimizer.start(w))
    assert not np.isfinite(w).any()


@pytest.mark.parametrize("size", [0, 1e-3, 1, 1e30])
def test_max_norm_scales_the_whole_gradient_down_and_never_up(wrap, size):
    optimizer, w = nn.SGD(1.0, max_norm=0.5), [np.zeros(1, np.float32), np.zeros(2, np.float32)]
    gradient = [np.float32([3 * size]), np.float32([0, -4 * size])]
    w, _ = wrap(optimizer.update)(w, gradient, optimizer.start(w))
    assert_allclose(np.concatenate(w), min(size, 0.1) * np.float32([-3, 0, 4]), rtol=1e-6)
    assert w[0].dtype == np.float32


def test_an_optimizer_that_is_given_parameters_says_what_it_takes():
    with pytest.raises(TypeError, match="takes its rate first"):
        nn.Adam(nn.Linear(1, 1).parameters(), 1e-3)


def test_adamw_is_adam_after_shrinking_every_parameter():
    plain, decayed = nn.Adam(0.1), nn.AdamW(0.1, decay=0.5)
    w = expected = np.float32([1, -2, 3])
    state, adams = decayed.start(w), plain.start(w)
    for gradient in GRADIENTS:
        w, state = decayed.update(w, gradient, state)
        expected, adams = plain.update(expected * 0.95, gradient, adams)
    assert w.dtype == np.float32
    assert_allclose(w, expected, rtol=1e-5)


def test_a_rule_that_sees_the_weights_still_leaves_frozen_ones_alone():
    class Shrink(nn.Optimizer):
        def move_from(self, weights, gradient, memory):
            return weights, memory

    model = nn.Linear(1, 1)
    model.weight, model.bias = [[4]], ag.stop_gradient(ag.Value([4.0]))
    optimizer = Shrink(0.5)
    model, _ = ag.jit(optimizer.update)(model, model, optimizer.start(model))
    model([1.0]).backward()
    optimizer.stepper(model)()
    assert (model.weight.item(), model.bias.item()) == (1, 4)
    with pytest.raises(NotImplementedError, match="move or move_from"):
        nn.Optimizer(0.5).update(1.0, 1.0, optimizer.start(1.0))
