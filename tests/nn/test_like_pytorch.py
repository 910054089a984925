"""Twenty steps of AdamW give PyTorch's numbers, which scripts/pytorch_steps.py wrote."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest

import autograd as ag
import nn


class Transformer(nn.Module):
    def __init__(self):
        self.embedding, self.norm = nn.Embedding(5, 4), nn.LayerNorm(4)
        self.project, self.scores = nn.Linear(4, 12, bias=False), nn.Linear(4, 5)

    def __call__(self, ids):
        x = self.embedding(ids)
        q, k, v = np.split(self.project(self.norm(x)), 3, -1)
        return self.scores(nn.gelu(x + nn.attention(q, k, v, (ids != 0)[:, None], causal=True)))


def convolutional():
    return nn.Sequential(
        *(nn.Conv2d(2, 3, (3, 2), padding="same", bias=False), nn.BatchNorm(3), nn.gelu),
        *(nn.Flatten(), nn.Linear(36, 4, bias=False), nn.BatchNorm(4, momentum=0.3)),
    )


def mlp(outputs):
    return partial(nn.MLP, [3, 5, outputs], nn.gelu)


PROBLEMS = {
    "transformer": (Transformer, nn.cross_entropy),
    "convolutional": (convolutional, nn.cross_entropy),
    "hinge": (mlp(4), nn.hinge),
    "mixture_nll": (mlp(12), partial(nn.mixture_nll, components=3)),
    "squared_error": (mlp(2), nn.squared_error),
    "gaussian_nll": (mlp(2), partial(nn.gaussian_nll, precision=4.0)),
    "binary_cross_entropy": (mlp(2), nn.binary_cross_entropy),
}
OPTIMIZER, STEPS = nn.AdamW(0.01, decay=0.1), 20


def by_backward(model, error):
    step, losses = OPTIMIZER.stepper(model), []
    for _ in range(STEPS):
        losses.append(error(model))
        losses[-1].backward()
        step()
    return model, losses


def compiled(model, error):
    @ag.jit
    def step(model, state):
        loss, gradient = ag.value_and_grad(error)(model)
        return loss, *OPTIMIZER.update(model, gradient, state)

    state, losses = OPTIMIZER.start(model), []
    for _ in range(STEPS):
        loss, model, state = step(model, state)
        losses.append(loss)
    return model, losses


@pytest.mark.parametrize("train", [by_backward, compiled])
@pytest.mark.parametrize("name", PROBLEMS)
def test_twenty_steps(name, train):
    with np.load(Path(__file__).with_name("pytorch_steps.npz")) as file:
        keys = "X", "t", "weights", "start", "end", "losses", "outputs"
        X, t, weights, start, *expected = (file[f"{name}.{key}"] for key in keys)
    make, loss = PROBLEMS[name]
    model = make()
    for parameter in model.parameters():
        numbers, start = np.split(start, [parameter.size])
        parameter.data = numbers.reshape(parameter.shape)

    def error(model):
        with nn.training(model):
            return loss(model(X), t, weights=weights)

    model, losses = train(model, error)
    end = np.concatenate([parameter.data.ravel() for parameter in model.parameters()])
    found = end, [loss.item() for loss in losses], model(X).data  # the outputs use the buffers
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-10, atol=1e-12)
