import numpy as np
import pytest
from numpy.testing import assert_allclose

import autograd as ag
import nn


@ag.no_grad()
@pytest.mark.parametrize(
    "last", [np.positive, lambda y: y / y.std(), lambda y: y + np.ones((20, 1))]
)
@pytest.mark.parametrize(
    "loss", [nn.binary_cross_entropy, lambda a, t: np.sum(a - t[:, None]) ** 2]
)
def test_gauss_newton_with_one_output_agrees_with_its_products(last, loss):
    inputs = np.random.default_rng(0).normal(size=(20, 2))
    model, penalty = nn.Sequential(nn.MLP([2, 3, 1]), last), nn.WeightDecay(0.1)
    given = model, inputs.tolist(), inputs[:, 0] > 0
    columns = [nn.gauss_newton_product(*given, v, loss, penalty) for v in np.eye(13)]
    np.testing.assert_allclose(nn.gauss_newton(*given, loss, penalty), columns, atol=1e-12)


@ag.no_grad()
def test_gauss_newton_keeps_a_small_entry_that_mixing_makes_beside_a_large_one():
    inputs = np.random.default_rng(0).normal(size=(30, 2)).astype(np.float32) * np.float32([1e4, 1])
    centre = np.float32([0, 1])
    model = nn.Sequential(lambda x: x - x.mean(axis=0) * centre, nn.Linear(2, 1, dtype=np.float32))
    found = nn.gauss_newton(model, inputs, np.zeros(30), nn.squared_error)
    np.testing.assert_allclose(found[1, 1], inputs[:, 1].var(), rtol=1e-5)


@ag.no_grad()
def test_gauss_newton_of_many_examples_is_the_sum_of_outer_products():
    inputs = np.random.default_rng(0).normal(size=(30_000, 199))
    found = nn.gauss_newton(nn.Linear(199, 1), inputs, np.zeros(30_000), nn.squared_error)
    B = np.column_stack([inputs, np.ones(30_000)])
    assert_allclose(found, B.T @ B / 30_000, atol=1e-13)


class Centred(nn.Linear):
    def __call__(self, x):
        return super().__call__(x - x.mean(axis=0))


@pytest.mark.parametrize(
    "model",
    [
        nn.MLP([2, 3, 1], nn.softplus, skip=True),
        nn.MLP([2, 3, 1], lambda a: a - a.mean(axis=0)),
        nn.Sequential(nn.Linear(2, 1, mask=[[1], [0]]), nn.sigmoid),
        nn.Sequential(ag.stop_gradient(nn.Linear(2, 3)), np.tanh, nn.Linear(3, 1)),
        Centred(2, 1),
    ],
)
@pytest.mark.parametrize("loss", [nn.squared_error, nn.gaussian_nll, nn.binary_cross_entropy])
def test_gauss_newton_and_its_gradient_are_the_same_for_a_loss_that_it_does_not_know(model, loss):
    inputs = np.random.default_rng(0).normal(size=(6, 2))

    def matrix_and_gradient(loss):
        def matrix(model):
            return nn.gauss_newton(model, inputs, inputs[:, 0] > 0, loss, nn.WeightDecay(0.1))

        with ag.no_grad():
            return matrix(model), ag.flatten(ag.grad(lambda m: np.sum(matrix(m) ** 2))(model))[0]

    for known, unknown in zip(*map(matrix_and_gradient, [loss, lambda a, t: loss(a, t)])):
        assert_allclose(known, unknown, atol=1e-13)


@ag.no_grad()
def test_gauss_newton_takes_its_quick_way_for_a_module_and_a_loss_of_the_users(monkeypatch):
    class Gated(nn.Linear):
        def __call__(self, x):
            return super().__call__(x) * np.tanh(x[:, :1] * model.weight[0])

    model, inputs = Gated(2, 1), np.random.default_rng(0).normal(size=(9, 2))
    given = model, inputs, inputs[:, :1]
    loss = lambda a, t: np.mean(np.cosh(a - t))  # noqa: E731
    columns = [nn.gauss_newton_product(*given, v, loss) for v in np.eye(3)]
    monkeypatch.delattr(ag, "hessian")
    assert_allclose(nn.gauss_newton(*given, loss), columns)
