from importlib.metadata import version

from mathematics import Mathematics

import autograd as hips
import autograd.numpy as anp

VERSION = version("autograd")


def hvp(f):
    return lambda x, v, *args: hips.make_hvp(f)(x, *args)[0](v)


# It has no vmap, and so no per-example gradients.
TRANSFORMS = {"grad": hips.grad, "hvp": hvp, "hessian": hips.hessian, "jacobian": hips.jacobian}


def ways(form, row):
    if row.transform in TRANSFORMS:
        function = row.bind(Mathematics(anp))
        yield TRANSFORMS[row.transform](function), row.arguments(lambda x: x)
