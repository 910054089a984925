import functools
from importlib.metadata import version

import asdex
import jax
import jax.numpy as jnp

from libraries.jax import Scanned

VERSION = version("asdex")
TRANSFORMS = {"sparse-jacobian": asdex.jacobian, "sparse-hessian": asdex.hessian}


def ways(form, row):
    (x,) = row.arguments(jnp.asarray)

    @functools.cache
    def compiled():  # finding the pattern belongs to the first call, as it does for us
        return jax.jit(TRANSFORMS[row.transform](row.bind(Scanned(jnp)), x))

    yield lambda x: compiled()(x), (x,)
