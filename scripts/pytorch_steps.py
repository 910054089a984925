"""Writes PyTorch's numbers for tests/nn/test_like_pytorch.py: 20 steps of AdamW on each problem.

Run it as `.venv-peers/bin/python scripts/pytorch_steps.py`. Each problem has its data, and its
weights before and after, in the order and the layout of `nn`'s.
"""

from pathlib import Path

import numpy as np
import torch
from torch import distributions, nn
from torch.nn import functional

FIXTURE = Path(__file__).resolve().parents[1] / "tests" / "nn" / "pytorch_steps.npz"
STEPS, RATE, DECAY, EXAMPLES = 20, 0.01, 0.1, 6


class Transformer(nn.Module):
    """Id 0 is padding, which no query sees."""

    def __init__(self):
        super().__init__()
        self.embedding, self.norm = nn.Embedding(5, 4), nn.LayerNorm(4)
        self.project, self.scores = nn.Linear(4, 12, bias=False), nn.Linear(4, 5)

    def forward(self, ids):
        x = self.embedding(ids)
        q, k, v = self.project(self.norm(x)).chunk(3, -1)
        mask = (ids != 0)[:, None] & torch.ones(4, 4, dtype=bool).tril()
        x = x + functional.scaled_dot_product_attention(q, k, v, mask)
        return self.scores(functional.gelu(x))


def convolutional():
    return nn.Sequential(
        *(nn.Conv2d(2, 3, (3, 2), padding="same", bias=False), nn.BatchNorm2d(3), nn.GELU()),
        *(nn.Flatten(), nn.Linear(36, 4, bias=False), nn.BatchNorm1d(4, momentum=0.3)),
    )


def mlp(outputs):
    return nn.Sequential(nn.Linear(3, 5), nn.GELU(), nn.Linear(5, outputs))


def cross_entropy(a, t):
    return functional.cross_entropy(a.movedim(-1, 1), t, reduction="none")


def squared_error(y, t):
    return functional.mse_loss(y, t, reduction="none").sum(1) / 2


def gaussian_nll(y, t):
    return -distributions.Normal(y, 0.5).log_prob(t).sum(1)


def binary_cross_entropy(a, t):
    return functional.binary_cross_entropy_with_logits(a, t, reduction="none").sum(1)


def hinge(s, t):
    return functional.multi_margin_loss(s, t, reduction="none") * s.shape[1]


def mixture_nll(a, t):
    logits, log_sigma, means = a.split([3, 3, 6], 1)
    normals = distributions.Normal(means.reshape(-1, 3, 2), log_sigma.exp()[..., None])
    choice, components = (
        distributions.Categorical(logits=logits),
        distributions.Independent(normals, 1),
    )
    return -distributions.MixtureSameFamily(choice, components).log_prob(t)


def problems():
    X, t = torch.randn(EXAMPLES, 3), torch.rand(EXAMPLES, 2)
    labels, (ids, next_ids) = torch.randint(4, (EXAMPLES,)), torch.randint(5, (2, EXAMPLES, 4))
    ids[0, 0] = 0  # a query that sees no key
    yield "transformer", Transformer(), cross_entropy, ids, next_ids
    yield "convolutional", convolutional(), cross_entropy, torch.randn(EXAMPLES, 2, 3, 4), labels
    yield "hinge", mlp(4), hinge, X, labels
    yield "mixture_nll", mlp(12), mixture_nll, X, t
    for loss in squared_error, gaussian_nll, binary_cross_entropy:
        yield loss.__name__, mlp(2), loss, X, t


def flat_weights(model):
    parts = [
        weight.T if isinstance(layer, nn.Linear) and weight.ndim == 2 else weight
        for layer in model.modules()
        for weight in layer.parameters(recurse=False)
    ]
    return torch.cat([part.flatten() for part in parts])


def train(model, loss, X, t):
    weights = torch.rand(loss(model.eval()(X), t).shape)
    weights[1] = 0
    start, losses = flat_weights(model.train()), []
    optimizer = torch.optim.AdamW(model.parameters(), RATE, weight_decay=DECAY)
    for _ in range(STEPS):
        optimizer.zero_grad()
        losses.append((weights * loss(model(X), t)).sum() / weights.sum())
        losses[-1].backward()
        optimizer.step()
    results = {
        "losses": torch.stack(losses),
        "end": flat_weights(model),
        "outputs": model.eval()(X),
    }
    return {"X": X, "t": t, "weights": weights, "start": start, **results}


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_default_dtype(torch.float64)
    arrays = {
        f"{name}.{key}": tensor.detach().numpy()
        for name, *problem in problems()
        for key, tensor in train(*problem).items()
    }
    np.savez_compressed(FIXTURE, version=str(torch.__version__), **arrays)
