"""Loops with no decorator from their first step, compiling included. Each has a new process."""

import contextlib
import itertools
import random
import sys
import time

import numpy as np
from processes import python_for, seconds_of
from workloads import ROWS

STEPS = 1, 10, 100, 1000, 10_000


def training(row, steps):
    import autograd as ag
    import nn

    weights, X, T = ROWS[row].arguments(lambda x: x)
    model, labels = nn.MLP([*weights[0].shape, T.shape[1]], dtype=X.dtype), T.argmax(axis=1)
    step = nn.Adam().stepper(model)
    yield ag.eager
    for _ in range(int(steps)):
        nn.cross_entropy(model(X), labels).backward()
        step()


def trees(count):
    """Expressions that never repeat."""
    import autograd as ag

    pick = random.Random(0)
    leaves = [ag.Value(np.full(8, n / 10)) for n in range(6)]

    def tree(size):
        if size <= 1:
            return pick.choice(leaves)
        if pick.random() < 0.3:
            return pick.choice([np.tanh, np.sin, np.cos])(tree(size - 1))
        left = pick.randint(1, size - 1)
        return pick.choice([np.add, np.subtract, np.multiply])(tree(left), tree(size - left))

    yield ag.eager
    for _ in range(int(count)):
        np.sum(tree(pick.randint(5, 60))).backward()


def moons(library):
    """A 2-16-16-1 network of scalars, for 100 steps on 100 points, as in micrograd's demo."""
    if library == "micrograd":
        from micrograd.engine import Value

        sys.setrecursionlimit(10_000)
        relu = Value.relu
    else:
        from autograd import Value
        from nn import relu

    rng, sizes = np.random.default_rng(0), [2, 16, 16, 1]
    angles, signs = rng.uniform(0, np.pi, 100), np.tile([1.0, -1.0], 50)
    points = signs * np.array([np.cos(angles) - 0.5, np.sin(angles) - 0.25])
    points = (points.T + rng.normal(0, 0.1, (100, 2))).tolist()
    layers = [
        [list(map(Value, rng.uniform(-1, 1, m + 1).tolist())) for _ in range(n)]
        for m, n in itertools.pairwise(sizes)
    ]
    parameters = [p for layer in layers for unit in layer for p in unit]

    def score(x):
        for layer in layers:
            x = [sum((w * v for w, v in zip(weights, x)), bias) for bias, *weights in layer]
            x = x if layer is layers[-1] else list(map(relu, x))
        return x[0]

    yield contextlib.nullcontext
    for step in range(100):
        scores = [score(list(map(Value, point))) for point in points]
        losses = [relu(1 + -t * y) for t, y in zip(signs.tolist(), scores)]
        loss = sum(losses) * (1 / len(losses)) + 1e-4 * sum(p * p for p in parameters)
        right = sum((t > 0) == (y.data > 0) for t, y in zip(signs, scores))
        for p in parameters:
            p.grad = 0
        loss.backward()
        for p in parameters:
            p.data -= (1 - 0.9 * step / 100) * p.grad
    print(f"loss {loss.data:.8f}, {right} right", end=" ")


def probe(is_eager, name, *args):
    """A loop yields once it is set up."""
    loop = globals()[name](*args)
    eager = next(loop)
    with eager() if is_eager == "eager" else contextlib.nullcontext():
        start = time.perf_counter()
        next(loop, None)
        print(time.perf_counter() - start)


def timed(library, *args, runs=3):
    command = [*python_for(library), __file__, *map(str, args)]
    outputs = [seconds_of(command)[1].rpartition(" ") for _ in range(runs)]
    return min(float(seconds) for *_, seconds in outputs), outputs[0][0]


def main():
    print("\nWhole loops, in seconds (the best of 3 processes)")
    print(f"{'loop':28}{'ag.eager()':>12}{'default':>10}{'ratio':>8}")
    loops = [("training", row, steps) for row in ("tiny", "mnist") for steps in STEPS]
    for loop in [*loops, ("trees", 5000)]:
        eager, default = (timed("valuegrad", how, *loop)[0] for how in ("eager", "default"))
        print(f"{' '.join(map(str, loop)):28}{eager:12.4f}{default:10.4f}{eager / default:7.2f}x")
    for library in ("valuegrad", "micrograd"):  # the latter takes minutes
        seconds, outcome = timed(library, "default", "moons", library, runs=1)
        print(f"moons, {library:10}{seconds:7.1f} s  {outcome}")


if __name__ == "__main__":
    probe(*sys.argv[1:]) if sys.argv[1:] else main()
