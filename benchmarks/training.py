"""Whole steps of AdamW on two custom models. `m` is a peer's `Mathematics`.

Our forms of them are made of `nn`'s layers, whose parameters come in the same order.
"""

import itertools

import numpy as np
from rows import Row

RATE, DECAY = 1e-3, 0.01
CHARACTERS, CONTEXT, SIZE, HEADS, DEPTH, SEQUENCES = 65, 64, 64, 4, 2, 16
IMAGES, SIDE, CHANNELS, CLASSES = 64, 28, (1, 16, 32), 10
FEATURES = CHANNELS[-1] * (SIDE // 4) ** 2


def gpt(m, weights, statistics, ids, targets):
    rest = iter(weights)

    def norm(x):
        return m.layer_norm(x, next(rest), next(rest))

    def affine(x):
        return m.affine(x, next(rest), next(rest))

    x = m.embed(next(rest), ids) + next(rest)
    for _ in range(DEPTH):
        parts = (norm(x) @ next(rest)).reshape(*ids.shape, 3, HEADS, -1)
        x = x + affine(m.causal_attention(parts).reshape(x.shape))
        x = x + affine(m.gelu(affine(norm(x))))
    scores = affine(norm(x)).reshape(-1, CHARACTERS)
    return m.label_cross_entropy(scores, targets.reshape(-1)), statistics


def convolutional(m, weights, statistics, x, labels):
    updated = []
    for n in range(len(CHANNELS) - 1):
        kernels, weight, bias = weights[3 * n : 3 * n + 3]
        x, *running = m.batch_norm(
            m.convolve_same(x, kernels), weight, bias, *statistics[2 * n : 2 * n + 2]
        )
        x, updated = m.max_pool(m.relu(x)), updated + running
    return m.label_cross_entropy(m.affine(x.reshape(len(x), -1), *weights[-2:]), labels), updated


def _normal(rng, fan_in, *shape):
    return rng.normal(0, fan_in**-0.5, shape).astype(np.float32)


def _affine(rng, inputs, outputs):
    return [_normal(rng, inputs, inputs, outputs), np.zeros(outputs, np.float32)]


def _norm(size):
    return [np.ones(size, np.float32), np.zeros(size, np.float32)]


def draw_gpt(rng):
    weights = [_normal(rng, 1, CHARACTERS, SIZE), _normal(rng, 1, CONTEXT, SIZE)]
    for _ in range(DEPTH):
        weights += [*_norm(SIZE), _normal(rng, SIZE, SIZE, 3 * SIZE), *_affine(rng, SIZE, SIZE)]
        weights += [*_norm(SIZE), *_affine(rng, SIZE, 4 * SIZE), *_affine(rng, 4 * SIZE, SIZE)]
    weights += [*_norm(SIZE), *_affine(rng, SIZE, CHARACTERS)]
    return weights, [], *rng.integers(CHARACTERS, size=(2, SEQUENCES, CONTEXT))


def draw_convolutional(rng):
    weights, statistics = [], []
    for inputs, outputs in itertools.pairwise(CHANNELS):
        weights += [_normal(rng, 9 * inputs, outputs, inputs, 3, 3), *_norm(outputs)]
        statistics += _norm(outputs)[::-1]
    images = _normal(rng, 1, IMAGES, CHANNELS[0], SIDE, SIDE)
    weights += _affine(rng, FEATURES, CLASSES)
    return weights, statistics, images, rng.integers(CLASSES, size=IMAGES)


ROWS = {
    "gpt": Row("step", gpt, draw_gpt),
    "batch-norm": Row("step", convolutional, draw_convolutional),
}
