"""Compiled functions draw what eager ones draw."""

import numpy as np
import pytest
from numpy.random import default_rng
from numpy.testing import assert_allclose

import autograd as ag

X = np.array([0.5, -1.0, 2.0])
FUNCTIONS = {
    "normal": lambda x, rng: x + rng.normal(size=x.shape),
    "in order": lambda x, rng: x * rng.random() - rng.integers(5) * rng.uniform(1, 2, 3),
    "unused": lambda x, rng: [rng.random(7), x * rng.standard_normal(3, np.float32)][1],
    "permutation": lambda x, rng: x[rng.permutation(3)] * rng.choice([1.0, 5.0]),
    "written": lambda x, rng: x + rng.random(3).__imul__(2),
    "gradient": ag.grad(lambda x, rng: np.sum((x * rng.normal(size=3)) ** 2)),
    "checkpoint": ag.grad(lambda x, rng: np.sum(ag.checkpoint(lambda: x * x * rng.random(3))())),
    "branch": lambda x, rng: x * rng.random() if rng.random() < 0.5 else x + rng.normal(size=3),
    "parameter": lambda x, rng: rng.normal(x, 2.0),
    "block": lambda x, rng: in_block(rng, lambda: x * ag.generator().random() * rng.random()),
}


def in_block(seed, function):
    with ag.noise(seed):
        return function()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_stream_is_the_eager_one(name):
    compiled = ag.jit(FUNCTIONS[name])
    for seed in range(3):
        ours, theirs = default_rng(seed), default_rng(seed)
        for _ in range(5):
            assert_allclose(compiled(X, ours), FUNCTIONS[name](X, theirs), rtol=1e-6)
        assert ours.random() == theirs.random()
    assert compiled.stats.traces == 1 + (name == "branch") and not compiled.stats.eager_calls


def test_the_backward_pass_sees_the_noise_of_its_forward_pass():
    w = ag.Value(X)
    np.sum(ag.jit(lambda w, rng: w * rng.normal(size=3))(w, default_rng(0))).backward()
    assert_allclose(w.grad, default_rng(0).normal(size=3))


def test_one_generator_under_two_names_is_one_stream():
    rng, expected = default_rng(0), default_rng(0).random(2)
    assert ag.jit(lambda a, b: (a.random(), b.random()))(rng, rng) == tuple(expected)


def test_the_generator_of_a_block_is_an_implicit_argument():
    draw = ag.jit(lambda x: x + ag.generator().random())
    for seed in range(12):
        assert in_block(seed, lambda: [draw(0.0), draw(0.0)]) == list(default_rng(seed).random(2))
    assert draw(0.0) != draw(0.0) and draw.stats.traces == 1


def test_a_block_inside_a_compiled_function_is_as_random_as_its_seed():
    draw = ag.jit(lambda x, seed: in_block(seed, lambda: x + ag.generator().random()))
    assert draw(0.0, 3) == draw(0.0, 3) == default_rng(3).random()
    assert in_block(3, lambda: draw(0.0, None)) != in_block(3, lambda: draw(0.0, None))


@pytest.mark.parametrize(
    "wrap", [ag.grad, lambda f: ag.jit(ag.grad(f)), lambda f: ag.grad(ag.jit(f))]
)
def test_a_draw_whose_parameters_are_differentiated_shows_the_other_form(wrap):
    with pytest.raises(ag.ConversionError, match=r"mean \+ std \* rng.normal"):
        wrap(lambda x, rng: np.sum(rng.normal(x, 1.0)))(X, default_rng(0))


def test_a_program_for_constant_parameters_does_not_serve_differentiated_ones():
    compiled = ag.jit(lambda x, rng: np.sum(rng.normal(x, 1.0)))
    compiled(ag.stop_gradient(ag.Value(X)), default_rng(0))
    with pytest.raises(ag.ConversionError):
        ag.grad(compiled)(X, default_rng(0))


@pytest.mark.parametrize(
    "function",
    [
        lambda x, rng: rng.shuffle(np.arange(3)),
        lambda x, rng: rng.spawn(1)[0].random(),
        lambda x, rng: rng.bit_generator.random_raw(),
        lambda x, rng: ag.vmap(lambda x: x * rng.random())(x),
        lambda x, rng: ag.vmap(lambda x: x * ag.generator().random())(x),
    ],
)
def test_what_cannot_be_drawn_beforehand_raises(function):
    with pytest.raises(ag.TraceError):
        ag.jit(function)(X, default_rng(0))
