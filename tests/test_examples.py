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


def test_the_gpt_learns_the_form_of_a_sentence():
    example = importlib.import_module("examples.character_gpt")
    with ag.noise(0):  # the same start, whichever tests ran before
        model = example.train(epochs=4)
    text = example.continued(model, "the owl saw the h", 38)
    animal = f"({'|'.join(example.ANIMALS)})"
    assert re.fullmatch(
        rf"the owl saw the hen, so the {animal} hid\. the {animal} saw the ..", text
    )


def test_the_autoencoder_beats_independent_pixels():
    example = importlib.import_module("examples.variational_autoencoder")
    X = example.digits()
    with ag.noise(0):
        model = example.train(X, epochs=30)
    with nn.training(model, 0):
        bound = example.negative_lower_bound(model(X), X).item()
        assert example.negative_lower_bound(model(X), X).item() != bound  # new noise
    ink = X.mean(axis=0)
    assert bound < np.sum(entr(ink) + entr(1 - ink)) - 2
    assert example.imagine(model, 3).shape == (3, 8, 8)
