import jax
import jax.numpy as jnp
from mathematics import Mathematics
from models import FIT_RATE, FIT_STEPS

VERSION = jax.__version__

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)  # a call returns when its work is done


class Scanned(Mathematics):
    def iterate(self, step, state, times):
        return jax.lax.scan(lambda state, _: (step(*state), None), state, length=times)[0]

    constant, scan = staticmethod(jnp.asarray), staticmethod(jax.lax.scan)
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


def hvp(f):
    return lambda x, v, *args: jax.jvp(lambda x: jax.grad(f)(x, *args), (x,), (v,))[1]


def fit(f):
    def train(weights, *data):
        @jax.jit
        def step(weights, *data):
            return [w - FIT_RATE * g for w, g in zip(weights, jax.grad(f)(weights, *data))]

        for _ in range(FIT_STEPS):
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
}


def ways(form, row):
    arguments = row.arguments(jnp.asarray)
    if row.transform == "fit":
        yield fit(row.bind(WithLogSoftmax(jnp))), arguments
        return
    for style in [WithLogSoftmax, Scanned] if row.is_classifier else [Scanned]:
        for transform in TRANSFORMS[row.transform]:
            yield jax.jit(transform(row.bind(style(jnp)))), arguments
