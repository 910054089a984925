"""The rows of the benchmark, and the tables that compare the libraries on them."""

import os
from functools import partial
from typing import NamedTuple

import applications
import equations
import generated
import likelihoods
import loops
import numpy as np
import sparse_rows
import training
from families import FAMILIES, square_matrix, squared
from generated import dense
from mathematics import FLAT_SIZES
from models import Network
from rows import Row


def flat_network(rng):
    weights, X, T = dense(256, FLAT_SIZES, np.float64, rng)
    return np.concatenate([w.ravel() for w in weights]), X, T


def flat_network_and_direction(rng):
    vector, X, T = flat_network(rng)
    return vector, rng.normal(size=vector.shape), X, T


ROWS = {
    "tiny": Row("grad", "loss", partial(dense, 32, (2, 16, 2), np.float64)),
    "digits": Row("grad", "loss", partial(dense, 64, (64, 32, 10), np.float32)),
    "mnist": Row("grad", "loss", partial(dense, 128, (784, 128, 10), np.float32)),
    "large": Row("grad", "loss", partial(dense, 1024, (784, 512, 10), np.float32)),
    "tall": Row("grad", "loss", partial(dense, 20000, (8, 32, 3), np.float64)),
    "hvp": Row("hvp", "flat_loss", flat_network_and_direction),
    "hessian": Row("hessian", "flat_loss", flat_network),
    "jacobian": Row("jacobian", "flat_outputs", lambda rng: flat_network(rng)[:2]),
    "per-example": Row("per-example", "example_error", flat_network),
    "rosenbrock-1k": Row("grad", "rosenbrock", lambda rng: [rng.uniform(-1, 1, 1_000)]),
    "rosenbrock-1m": Row("grad", "rosenbrock", lambda rng: [rng.uniform(-1, 1, 1_000_000)]),
    "scalars": Row("grad", "oscillator", lambda rng: [np.float64(1.0)]),
    "pendulum": Row("grad", "pendulum", lambda rng: [np.float64(1.0)]),
}

FIXED_ROWS = [name for name in ROWS if name != "scalars"]
FAMILY_ROWS = {
    f"{name}-{size}": Row("grad", partial(squared, function), partial(square_matrix, side))
    for name, function in FAMILIES.items()
    for size, side in [("small", 8), ("large", 400)]
}
GENERATED_ROWS = generated.generate(int(os.environ.get("SEED", "0")))
GENERATED_GRADIENTS = [name for name, row in GENERATED_ROWS.items() if row.transform == "grad"]
SMALL_GRADIENTS = ["tiny", "digits", "rosenbrock-1k", "pendulum"]
FIT_ROWS = {
    f"fit {name}": row._replace(transform="fit")
    for name, row in GENERATED_ROWS.items()
    if isinstance(row.function, Network)
}
ROWS |= FAMILY_ROWS | GENERATED_ROWS | FIT_ROWS | applications.ROWS | loops.ROWS
ROWS |= training.ROWS | likelihoods.ROWS | sparse_rows.ROWS | equations.ROWS

# The forms in which each library is timed. A library has a process to itself.
LIBRARIES = {
    "valuegrad": [
        "ag.jit",
        "ag.grad",
        "backward",
        "nn",
        "eager ag.grad",
        "eager backward",
        "ag.scan",
    ],
    "jax": ["jax.jit"],
    "asdex": ["asdex"],
    "torch": ["torch.autograd", "torch.plain", "torch.func", "torch.compile"],
    "hips": ["hips"],
    "micrograd": ["micrograd"],
}


class Table(NamedTuple):
    title: str
    ours: str
    peers: list[str]
    targets: dict[str, float]  # by row: the best peer's time over ours


TABLES = {
    "families": Table(
        "Under ag.eager(): ag.grad of each family of operations",
        "eager ag.grad",
        ["torch.autograd"],
        dict.fromkeys(FAMILY_ROWS, 1),
    ),
    "compiled": Table(
        "Compiled: ag.jit of plain NumPy",
        "ag.jit",
        [*LIBRARIES["jax"], *LIBRARIES["torch"], *LIBRARIES["hips"]],
        dict.fromkeys(FIXED_ROWS, 1.5),
    ),
    "training": Table(
        "Compiled: a step of AdamW on a model of nn's layers",
        "ag.jit",
        [*LIBRARIES["jax"], "torch.autograd", "torch.compile"],
        dict.fromkeys(training.ROWS, 3),
    ),
    "backward": Table(
        "No decorator, once warm: nn and backward()",
        "nn",
        ["torch.autograd"],
        {"tiny": 1.2, "digits": 1.2, "mnist": 1.2, "large": 1, "tall": 1.2, "gpt": 1.2},
    ),
    "generated-backward": Table(
        "No decorator, once warm: backward() of the generated gradients",
        "backward",
        ["torch.autograd"],
        dict.fromkeys(GENERATED_GRADIENTS, 1.2),
    ),
    "grad": Table(
        "No decorator, once warm: ag.grad", "ag.grad", ["hips"], dict.fromkeys(SMALL_GRADIENTS, 3)
    ),
    "eager": Table(
        "Under ag.eager(): ag.grad, beside the same operations in PyTorch",
        "eager ag.grad",
        ["torch.plain"],
        dict.fromkeys(SMALL_GRADIENTS, 1),
    ),
    "generated-eager": Table(
        "Under ag.eager(): backward() of the generated gradients",
        "eager backward",
        ["torch.autograd"],
        dict.fromkeys(GENERATED_GRADIENTS, 1),
    ),
    "scalars": Table("Scalars, once warm", "backward", ["micrograd"], {"scalars": 1}),
    "scalars-compiled": Table("Scalars, compiled", "ag.jit", ["micrograd"], {"scalars": 100}),
    "generated": Table(
        "Generated, compiled",
        "ag.jit",
        ["jax.jit", "torch.autograd", "torch.func", "torch.compile"],
        dict.fromkeys(GENERATED_ROWS, 1.5),
    ),
    "applications": Table(
        "Applications, compiled",
        "ag.jit",
        ["jax.jit", "torch.autograd", "torch.func"],
        dict.fromkeys(applications.ROWS, 1) | {"phase-retrieval": 1.2},
    ),
    "likelihoods": Table(
        "Likelihoods written with scipy.stats, compiled",
        "ag.jit",
        LIBRARIES["jax"],
        dict.fromkeys(likelihoods.ROWS, 3),
    ),
    "loops": Table(
        "Long loops, compiled: ag.scan, ag.while_loop and ag.cond",
        "ag.scan",
        LIBRARIES["jax"],
        dict.fromkeys(loops.ROWS, 1),
    ),
    "plain-loops": Table(
        "Long loops, compiled: ag.jit of plain for loops",
        "ag.jit",
        LIBRARIES["jax"],
        dict.fromkeys(loops.PLAIN_ROWS, 1),
    ),
    "sparse": Table(
        "Sparse Jacobians and Hessians, compiled",
        "ag.jit",
        ["asdex"],
        dict.fromkeys(sparse_rows.ROWS, 2),
    ),
    "equations": Table(
        "Differential equations, compiled: the gradient through an adaptive solver",
        "ag.jit",
        LIBRARIES["jax"],
        dict.fromkeys(equations.ROWS, 2),
    ),
    "fit": Table(
        "Generated, through nn.fit: 1,000 full-batch steps of SGD, with compiling",
        "nn",
        ["jax.jit", "torch.autograd"],
        dict.fromkeys(FIT_ROWS, 2),
    ),
}
