import importlib
import re

import numpy as np
import pytest
from scipy.special import entr

import autograd as ag
import nn
from autograd.testing.differences import slope

PROGRAMS = [
    "gaussian_process",
    "kalman_filter",
    "runge_kutta",
    "heat_equation",
    "hidden_markov_model",
    "phase_retrieval",
    "topology_optimization",
]


@pytest.mark.parametrize("name", PROGRAMS)
def test_plain_numpy_programs_agree_with_finite_differences(name):
    example = importlib.import_module(f"examples.{name}")
    start, *data = example.problem(12)
    rng = np.random.default_rng(0)
    x = start + 0.1 * rng.normal(size=start.shape)

    def objective(x):
        return example.objective(x, *data)

    value, gradient = ag.value_and_grad(objective)(x)
    assert value == pytest.approx(objective(x), rel=1e-13)
    np.testing.assert_allclose(ag.jit(ag.grad(example.objective))(x, *data), gradient, atol=1e-10)
    for v in rng.normal(size=(3, *x.shape)):
        assert np.sum(gradient * v) == pytest.approx(slope(objective, [x], [v]), rel=1e-7)
    curvature = slope(ag.grad(objective), [x], [v])
    np.testing.assert_allclose(ag.hvp(objective)(x, v), curvature, rtol=1e-6, atol=1e-8)


def test_the_ode_fit_agrees_with_finite_differences():
    example = importlib.import_module("examples.ode_fit")
    start, *data = example.problem(12)
    gradient = ag.jit(ag.grad(example.objective))(start, *data)
    expected = [slope(lambda x: example.objective(x, *data), [start], [v]) for v in np.eye(4)]
    np.testing.assert_allclose(gradient, expected, atol=1e-7)  # the solver's tolerance is 1e-8


def test_the_reaction_diffusion_jacobian_agrees_with_finite_differences():
    example = importlib.import_module("examples.reaction_diffusion")
    state, v = example.start(20), np.random.default_rng(0).normal(size=40)
    expected = slope(lambda y: example.brusselator(0.0, y), [state], [v])
    np.testing.assert_allclose(example.jacobian(0.0, state) @ v, expected, rtol=1e-7)
    solution = example.solve(state)
    assert solution.success
    assert solution.njev > 0


def test_the_bundle_adjustment_agrees_with_finite_differences():
    example = importlib.import_module("examples.bundle_adjustment")
    lens, *data = example.problem(8)
    v = np.array([1.0, 0.5])
    both = ag.value_and_grad(example.objective)  # a tracked solve is exact enough to difference
    after, before = (both(lens + step * v, *data)[0] for step in (1e-5, -1e-5))
    value, gradient = both(lens, *data)
    assert value == pytest.approx(example.objective(lens, *data), rel=1e-5)
    assert gradient @ v == pytest.approx((after - before) / 2e-5, rel=1e-7)


def test_the_gpt_learns_the_form_of_a_sentence():
    example = importlib.import_module("examples.character_gpt")
    model = example.train(epochs=4)
    text = example.continued(model, "the owl saw the h", 38)
    animal = f"({'|'.join(example.ANIMALS)})"
    assert re.fullmatch(
        rf"the owl saw the hen, so the {animal} hid\. the {animal} saw the ..", text
    )


def test_the_autoencoder_beats_independent_pixels():
    example = importlib.import_module("examples.variational_autoencoder")
    X = example.digits()
    model = example.train(X, epochs=30)
    with nn.training(model, 0):
        bound = example.negative_lower_bound(model(X), X).item()
        assert example.negative_lower_bound(model(X), X).item() != bound  # new noise
    ink = X.mean(axis=0)
    assert bound < np.sum(entr(ink) + entr(1 - ink)) - 2
    assert example.imagine(model, 3).shape == (3, 8, 8)
