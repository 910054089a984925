from functools import partial

import jax
import jax.numpy as jnp
import jax.scipy.stats
from jax.experimental.ode import odeint
from mathematics import Mathematics
from models import FIT_RATE, FIT_STEPS
from training import DECAY, RATE

VERSION = jax.__version__

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)  # a call returns when its work is done


class Scanned(Mathematics):
    stats, odeint = jax.scipy.stats, staticmethod(odeint)

    def iterate(self, step, state, times):
        return jax.lax.scan(lambda state, _: (step(*state), None), state, length=times)[0]

    constant, scan = staticmethod(jnp.asarray), staticmethod(jax.lax.scan)
    cond, while_loop = staticmethod(jax.lax.cond), staticmethod(jax.lax.while_loop)
    relu, sigmoid = staticmethod(jax.nn.relu), staticmethod(jax.nn.sigmoid)
    softplus, logsumexp = staticmethod(jax.nn.softplus), staticmethod(jax.nn.logsumexp)

    def fold(self, step, weights, state, items):
        return jax.lax.scan(lambda h, x: (step(self, weights, h, x), None), state, items)[0]

    def assign(self, x, index, new):
        return x.at[index].set(new)

    def convolve(self, x, kernels, biases):
        return jax.lax.conv(x, kernels, (1, 1), "VALID") + biases[:, None, None]

    def jvp(self, f, x, v):
        return jax.jvp(f, (x,), (v,))[1]

    def jacobian(self, f, x):
        return jax.jacrev(f)(x)


class WithLogSoftmax(Scanned):
    def cross_entropy(self, a, one_hot):
        return -jnp.sum(one_hot * jax.nn.log_softmax(a)) / len(one_hot)


class Layers(Scanned):
    gelu = staticmethod(partial(jax.nn.gelu, approximate=False))

    def embed(self, table, ids):
        return table[ids]

    def layer_norm(self, x, weight, bias):
        return jax.nn.standardize(x, epsilon=1e-5) * weight + bias

    def batch_norm(self, x, weight, bias, running_mean, running_variance):
        mean, variance, n = x.mean((0, 2, 3)), x.var((0, 2, 3)), x.size // len(bias)
        scale = weight * jax.lax.rsqrt(variance + 1e-5)
        y = (x - mean[:, None, None]) * scale[:, None, None] + bias[:, None, None]
        running_variance = 0.9 * running_variance + 0.1 * n / (n - 1) * variance
        return y, 0.9 * running_mean + 0.1 * mean, running_variance

    def convolve_same(self, x, kernels):
        return jax.lax.conv(x, kernels, (1, 1), "SAME")

    def causal_attention(self, parts):
        q, k, v = parts.transpose(2, 0, 3, 1, 4)
        scores = jnp.where(jnp.tri(q.shape[2], dtype=bool), q @ k.mT * q.shape[3] ** -0.5, -1e30)
        return (jax.nn.softmax(scores) @ v).swapaxes(1, 2)

    def label_cross_entropy(self, a, labels):
        return -jnp.take_along_axis(jax.nn.log_softmax(a), labels[:, None], 1).mean()


class BuiltInLayers(Layers):
    def causal_attention(self, parts):
        return jax.nn.dot_product_attention(*jnp.unstack(parts, axis=2), is_causal=True)

    def max_pool(self, x):
        window = 1, 1, 2, 2
        return jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, window, window, "VALID")


def training_step(f, weights, statistics, *data):
    @partial(jax.jit, donate_argnums=0)
    def step(state, *data):
        weights, statistics, means, squares, t = state
        (loss, statistics), gradient = jax.value_and_grad(f, has_aux=True)(
            weights, statistics, *data
        )
        means = [0.9 * m + 0.1 * g for m, g in zip(means, gradient)]
        squares = [0.999 * v + 0.001 * g * g for v, g in zip(squares, gradient)]
        weights = [
            w - RATE * (m / (1 - 0.9**t) / (jnp.sqrt(v / (1 - 0.999**t)) + 1e-8) + DECAY * w)
            for w, m, v in zip(weights, means, squares)
        ]
        return loss, (weights, statistics, means, squares, t + 1)

    means, squares = (list(map(jnp.zeros_like, weights)) for _ in range(2))
    state = weights, statistics, means, squares, jnp.float32(1)

    def advance(*data):
        nonlocal state
        loss, state = step(state, *data)
        return loss

    return advance, data


def hvp(f):
    return lambda x, v, *args: jax.jvp(lambda x: jax.grad(f)(x, *args), (x,), (v,))[1]


def fit(f):
    def train(weights, *data, steps=FIT_STEPS):
        @jax.jit
        def step(weights, *data):
            return [w - FIT_RATE * g for w, g in zip(weights, jax.grad(f)(weights, *data))]

        for _ in range(steps):
            weights = step(weights, *data)
        return weights

    return train


TRANSFORMS = {
    "call": [lambda f: f],
    "grad": [jax.grad],
    "hvp": [hvp],
    "hessian": [jax.hessian],
    "jacobian": [jax.jacfwd, jax.jacrev],
    "per-example": [lambda f: jax.vmap(jax.grad(f), in_axes=(None, 0, 0))],
    "per-input": [lambda f: jax.vmap(jax.jacfwd(f))],  # its while_loop has no reverse mode
}


def ways(form, row):
    if row.transform == "step":
        for style in Layers, BuiltInLayers:
            yield training_step(row.bind(style(jnp)), *row.arguments(jnp.array))
        return
    arguments = row.arguments(jnp.asarray)
    if row.transform == "fit":
        yield fit(row.bind(WithLogSoftmax(jnp))), arguments
        return
    for style in [WithLogSoftmax, Scanned] if row.is_classifier else [Scanned]:
        for transform in TRANSFORMS[row.transform]:
            yield jax.jit(transform(row.bind(style(jnp)))), arguments
