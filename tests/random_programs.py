"""Random NumPy programs, made from a seed, for tests that two ways of running them agree."""

import math
import random

import numpy as np

import autograd as ag

SMALL_SIZES = (1, 1, 2, 3, 3, 4, 5, 7, 8, 9, 16, 17, 33)
LARGE_SIZES = (1, 2, 3, 8, 10, 31, 64, 130, 1000, 2049, 9001)

SMOOTH = [
    np.tanh,
    np.sin,
    np.cos,
    np.arctan,
    lambda x: -x,
    lambda x: 0.3 * x + 1.7,
    lambda x: np.tanh(x) ** 2,
    lambda x: np.cos(x) ** 3,
    lambda x: np.exp(np.sin(x)),
    lambda x: np.log(2 + x * x),
    lambda x: np.log1p(x * x),
    lambda x: np.sqrt(1 + x * x),
    lambda x: 1 / (1 + x * x),
    lambda x: (1.5 + np.sin(x)) ** 1.3,
]
KINKED = [
    lambda x: np.abs(x - 0.123),
    lambda x: np.maximum(x, 0.234),
    lambda x: np.minimum(x, 0.345),
    lambda x: np.where(x > 0.456, np.sqrt(x), x),
]


class Program:
    """`program(*program.inputs)` returns a list of arrays."""

    def __init__(self, seed, sizes=SMALL_SIZES, steps=10, dtype=np.float64, smooth=False):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.sizes, self.dtype, self.smooth = sizes, dtype, smooth
        self.limit = 40 * max(sizes)
        self.inputs = [self.array(self.shape()) for _ in range(self.random.randint(1, 3))]
        self.steps = []
        known = list(self.inputs)
        makers = [getattr(self, name) for name in dir(self) if name.startswith("step_")]
        while len(self.steps) < steps:
            recent = self.random.random() < 0.7
            i, j = (self.random.randrange(len(known)) for _ in "ij")
            i = len(known) - 1 if recent else i
            step = self.random.choice([*makers, self.step_map])(known[i], known[j])
            with np.errstate(all="ignore"):
                result = step and step(known[i], known[j])
            if step and 0 < result.size <= self.limit:
                self.steps.append((step, i, j))
                known.append(result)
        self.outputs = [len(known) - 1, *self.random.sample(range(len(known)), 2)]

    def __call__(self, *inputs):
        known = list(inputs)
        with np.errstate(all="ignore"):
            for step, i, j in self.steps:
                known.append(step(known[i], known[j]))
        return [known[i] for i in self.outputs]

    def scalar(self, *inputs):
        return sum(np.mean(np.sin(y)) for y in self(*inputs))

    def with_gradient(self, *inputs):
        """The outputs, and the gradient of a scalar that is made of them."""
        outputs, pullback = ag.vjp(self, *inputs)
        return outputs, pullback([np.cos(y) / y.size for y in outputs])

    def shape(self):
        while True:
            shape = tuple(self.random.choices(self.sizes, k=self.random.choice([0, 1, 2, 2, 3])))
            if math.prod(shape) <= self.limit:
                return shape

    def array(self, shape):
        return self.numbers.normal(size=shape).astype(self.dtype)

    def axes(self, x):
        return tuple(self.random.sample(range(x.ndim), self.random.randint(0, x.ndim)))

    def index(self, x):
        items = []
        for n in x.shape[: self.random.randint(0, x.ndim)]:
            low = self.random.randrange(min(n, 3))
            part = slice(low, self.random.randint(max(low + 1, n - 2), n))
            picks = self.numbers.integers(-n, n, size=3)
            choices = [low, slice(None), part, part, slice(None, None, -1), slice(low, None, 2)]
            items.append(self.random.choice([*choices, picks]))
        if self.random.random() < 0.2:
            items.insert(self.random.randint(0, len(items)), None)
        return tuple(items)

    def step_map(self, x, y):
        function = self.random.choice(SMOOTH if self.smooth else SMOOTH + KINKED)
        return lambda x, y: function(x)

    def step_combine(self, x, y):
        if any(m != n and 1 not in (m, n) for m, n in zip(x.shape[::-1], y.shape[::-1])):
            return None
        if math.prod(np.broadcast_shapes(x.shape, y.shape)) > self.limit:
            return None
        return self.random.choice([np.add, np.subtract, lambda x, y: x * np.tanh(y)])

    def step_constant(self, x, y):
        constant = self.array([self.random.choice([1, n]) for n in x.shape])
        return lambda x, y: x * constant

    def step_normalise(self, x, y):
        axes = self.axes(x)
        return self.random.choice(
            [
                lambda x, y: x - 0.9 * np.mean(x, axis=axes, keepdims=True),
                lambda x, y: ag.log_softmax(x, axis=axes),
            ]
        )

    def step_reduce(self, x, y):
        function = self.random.choice([np.mean] if self.smooth else [np.mean, np.max, np.min])
        axes, keepdims = self.axes(x), self.random.random() < 0.5
        return lambda x, y: function(x, axis=axes, keepdims=keepdims)

    def step_product(self, x, y):
        if not x.ndim:
            return None
        n, columns = x.shape[-1], self.random.choice(self.sizes[:7])
        weights = self.array((n, columns)) / self.dtype(n**0.5)
        choices = [lambda x, y: x @ weights, lambda x, y: x @ weights[:, 0]]
        if x.ndim > 1 and x.size // x.shape[-2] * n <= self.limit:
            choices += [lambda x, y: x.mT @ np.tanh(x) / x.shape[-2]] * 2
        if y.ndim in (1, 2) and len(y) == n and x.size * y.size <= self.limit * n * n:
            choices += [lambda x, y: x @ y / n] * 3
        return self.random.choice(choices)

    def step_transpose(self, x, y):
        axes = self.random.sample(range(x.ndim), x.ndim)
        return lambda x, y: np.transpose(x, axes)

    def step_reshape(self, x, y):
        factor = self.random.choice([n for n in self.sizes if x.size % n == 0])
        shape = self.random.choice([(-1,), (factor, -1), (-1, factor), (-1, 1, factor)])
        return lambda x, y: np.reshape(x, shape)

    def step_broadcast(self, x, y):
        return lambda x, y: np.broadcast_to(x, (2, *x.shape)) if x.ndim < 4 else x

    def step_index(self, x, y):
        index = self.index(x)
        return lambda x, y: x[index]

    def step_assign(self, x, y):
        index, adds = self.index(x), self.random.random() < 0.5

        def assign(x, y):
            out = np.copy(x)
            if adds:
                np.add.at(out, index, np.sin(x[index]))
            else:
                out[index] = np.sin(x[index])
            return out

        return assign if x.ndim else None

    def step_join(self, x, y):
        join = self.random.choice([np.stack, np.concatenate] if 0 < x.ndim < 4 else [np.stack])
        axis = self.random.randrange(max(x.ndim, 1))
        return (lambda x, y: join([np.cos(x), x], axis=axis)) if x.ndim < 4 else None


def assert_trees_close(found, expected, tolerance):
    """Same shapes and dtypes, and numbers within `tolerance` of the largest expected one."""
    for a, b in zip(ag.leaves(found), ag.leaves(expected), strict=True):
        assert (a.shape, a.dtype) == (b.shape, b.dtype)
        scale = max(np.max(np.abs(b), initial=0), 1e-3)
        np.testing.assert_allclose(a, b, rtol=0, atol=tolerance * scale)


DOUBLED = ag.primitive(
    lambda x: (2 * x, np.sum(x)), vjp=lambda g, out, x: (2 * g[0] + g[1],), name="doubled"
)


class MixedProgram(Program):
    """With NumPy calls between the native steps, computed indices, and writes through views."""

    def step_call(self, x, y):
        return self.random.choice(
            [
                lambda x, y: DOUBLED(x)[0] / 2,
                lambda x, y: x + DOUBLED(y)[1] / y.size,
                lambda x, y: np.sin(x.astype(np.longdouble).T).astype(x.dtype),
            ]
        )

    def computed_index(self, x):
        """A function that makes an index for `x`, whose arrays are traced if its argument is."""
        index = list(self.index(x))
        axes = [at for at, item in enumerate(index) if item is not None]
        shape = self.random.choice([(), (3,), (3,), (2, 1), (self.random.choice(self.sizes), 1)])
        chosen = [(at, n) for at, n in zip(axes, x.shape) if self.random.random() < 0.6]
        picks = {at: self.numbers.integers(-n, n, size=shape) for at, n in chosen}

        def make(y):
            zero = np.any(np.isnan(y)).astype(int)
            return tuple(picks[at] + zero if at in picks else i for at, i in enumerate(index))

        return make if x.size * math.prod(shape) <= 20 * self.limit else None

    def step_gather(self, x, y):
        index = self.computed_index(x)
        return index and (lambda x, y: x[index(y)])

    def step_scatter(self, x, y):
        index, adds = self.computed_index(x), self.random.random() < 0.5

        def scatter(x, y):
            out = np.cos(x)
            before = np.mean(out, axis=0)
            if adds:
                np.add.at(out, index(y), np.mean(y) / x.size)
            else:
                out[index(y)] = np.sin(x[index(y)])
            return out + before

        return scatter if index and x.ndim else None

    def step_write_through_views(self, x, y):
        def write(x, y):
            out = np.zeros_like(x)
            out[1:] += x[:-1]
            out.T[::2] -= np.sin(x.T[::2])
            out[:0] = 1
            out[-1] *= np.mean(y)
            return out

        return write if x.ndim else None
