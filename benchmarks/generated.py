"""Twenty fresh workloads from a seed, so that nothing can have been tuned to them."""

import math
import random
from functools import partial

import models
import numpy as np
from mathematics import weight_shapes
from rows import Row

ACTIVATIONS = ["tanh", "relu", "sigmoid", "softplus"]
LOSSES = ["cross_entropy", "squared_error", "binary_cross_entropy", "hinge"]
REGULARIZERS = ["none", "decay", "tangent", "tikhonov"]


def dense(batch, sizes, dtype, rng):
    return network(batch, weight_shapes(sizes), sizes[:1], dtype, rng)


def network(batch, shapes, input_shape, dtype, rng):
    """Weights, inputs and one-hot targets."""
    fans = [shape[0] if len(shape) <= 2 else math.prod(shape[1:]) for shape in shapes]
    weights = [rng.normal(size=shape) / np.sqrt(fan) for shape, fan in zip(shapes, fans)]
    X, classes = rng.normal(size=(batch, *input_shape)), shapes[-1][0]
    T = np.eye(classes)[rng.integers(classes, size=batch)]
    return [w.astype(dtype) for w in weights], X.astype(dtype), T.astype(dtype)


def _mixture(n, k, d, dtype, rng):
    *parameters, X = (rng.normal(size=s).astype(dtype) / 2 for s in [k, (k, d), (k, d), (n, d)])
    return parameters, X


def _curve(parameters, n, rng):
    return rng.uniform(0.5, 2, parameters), np.linspace(0, 3, n)


def _example(start, shapes, rng):
    return start + 0.1 * rng.normal(size=np.shape(start)), *[rng.normal(size=s) for s in shapes]


def generate(seed):
    """Rows by name. A name gives the sizes."""
    pick, rows = random.Random(seed), {}

    def size(low, high):
        return round(math.exp(pick.uniform(math.log(low), math.log(high))))

    def each_twice(choices):
        return pick.sample(choices * 2, 2 * len(choices))

    def precision():
        return pick.choice(["f4", "f8"])

    for kinds in zip(*map(each_twice, [ACTIVATIONS, LOSSES, REGULARIZERS])):
        batch, dtype = size(16, 3000), precision()
        sizes = [size(2, 200), *[size(5, 200) for _ in range(pick.randint(1, 3))], size(2, 12)]
        name = f"{batch}x{'-'.join(map(str, sizes))} {dtype} {' '.join(kinds)}"
        draw = partial(network, batch, weight_shapes(sizes), sizes[:1], dtype)
        rows[name] = Row("grad", models.Network(*kinds), draw)

    for activation in pick.sample(ACTIVATIONS, 2):
        batch, channels, filters, dtype = size(8, 128), size(1, 4), size(4, 16), precision()
        width, pooled = pick.choice([3, 5]), size(3, 13)
        side = 2 * pooled + width - 1
        shapes = [(filters, channels, width, width), (filters,), (filters * pooled**2, 10), (10,)]
        draw = partial(network, batch, shapes, (channels, side, side), dtype)
        name = (
            f"conv {batch}x{channels}x{side}x{side} {filters}x{width}x{width} {dtype} {activation}"
        )
        rows[name] = Row("grad", models.Convolutional(activation), draw)

    for _ in range(2):
        sizes = size(200, 20000), size(2, 20), size(1, 20), precision()
        name = "mixture {}x{}x{} {}".format(*sizes)
        rows[name] = Row("grad", models.mixture, partial(_mixture, *sizes))

    curves = [
        (models.peaks, 2 + 3 * size(1, 5)),
        (models.saturation, 5),
        (models.waves, 3 * size(2, 6)),
    ]
    for (curve, count), transform in zip(curves, pick.sample(["grad", "jacobian", "hessian"], 3)):
        n = size(50, 20000)
        function = curve if transform == "jacobian" else partial(models.squared_residuals, curve)
        name = f"{curve.__name__} {n}x{count} {transform}"
        rows[name] = Row(transform, function, partial(_curve, count, n))

    points, side, steps = size(20, 200), size(16, 128), [size(20, 100) for _ in range(3)]
    for example, n, start, shapes in [
        ("gaussian_process", points, np.zeros(4), [(points, 2), points]),
        ("kalman_filter", steps[0], np.zeros(3), [(steps[0], 2)]),
        ("runge_kutta", steps[1], np.ones(4), [(steps[1], 2)]),
        ("heat_equation", side, np.zeros((side, side)), [(side, side)]),
        ("hidden_markov_model", steps[2], np.zeros(20), [steps[2]]),
    ]:
        draw = partial(_example, start, shapes)
        rows[f"{example} {n}"] = Row("grad", getattr(models, example), draw, example)
    return rows
