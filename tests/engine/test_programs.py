"""Random programs of views and writes do the same on Values as on NumPy's arrays.

NumPy is the oracle for derivatives too: run on complex numbers with a tiny imaginary part, the
same program gives its directional derivative to full precision.
"""

import math
import operator

import numpy as np
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

import autograd as ag
from autograd.testing.differences import slope
from autograd.testing.strategies import indices
from autograd.util.arrays import SMALL

SHAPES = [(5,), (3, 4), (2, 3, 2), (SMALL + 4,), (SMALL // 8, 12), (6, SMALL // 16, 4)]
TINY = 1e-40

# Each takes an array and gives another, which may be a view of it.
DERIVED = {
    "transpose": lambda x: x.T,
    "swap": lambda x: x.swapaxes(0, -1) if x.ndim else x,
    "reshape": lambda x: x.reshape(x.shape[::-1]),
    "flat": lambda x: x.reshape(x.size),
    "ravel": lambda x: x.ravel(),
    "ravel F": lambda x: x.ravel("F"),
    "squeeze": lambda x: x.squeeze(),
    "copy": lambda x: x.copy(),
    "np.copy": np.copy,
    "zeros": np.zeros_like,
    "sin": np.sin,
}
UPDATES = {"+=": operator.iadd, "-=": operator.isub, "*=": operator.imul}


def fitted(source, shape, how):
    """Something of the given shape to write, made from `source`."""
    if how == "constant" or not source.size:
        return 0.5
    if how == "itself" and source.shape == shape:
        return source
    flat = source.reshape(source.size)
    if how == "scalar":
        return np.sin(flat[-1])
    return flat[np.arange(math.prod(shape)).reshape(shape) % source.size]


def step(arrays, kind, target, *details):
    x = arrays[target]
    if kind in DERIVED:
        arrays.append(DERIVED[kind](x))
    elif kind == "index":
        arrays.append(x[details[0]])
    elif kind == "drop":  # so that an array can come to have one holder, and be written in place
        arrays[target] = np.sum(np.sin(x))
    else:
        index, source, how = details
        shape = x.shape if index is None else np.empty(x.shape)[index[0]].shape
        new = fitted(arrays[source], shape, how)
        if index is None:
            arrays[target] = UPDATES[kind](x, new)
        elif kind == "=":
            # NumPy does not guard every assignment against a source that overlaps its target.
            x[index[0]] = new.copy() if isinstance(new, np.ndarray) else new
        elif kind == "add.at":
            np.add.at(x, index[0], new)
        else:
            x[index[0]] = UPDATES[kind](x[index[0]], new)


@st.composite
def programs(draw):
    shape = draw(st.sampled_from(SHAPES))
    arrays, program = [np.zeros(shape), np.zeros(shape)], []
    for _ in range(draw(st.integers(2, 10))):
        writable = [at for at, x in enumerate(arrays) if x.ndim]
        target = draw(st.sampled_from(writable))
        index = draw(indices(arrays[target].shape))
        kind = draw(
            st.sampled_from(["=", "index", "derive", "=", "index", *UPDATES, "add.at", "drop"])
        )
        if kind == "derive":
            line = (draw(st.sampled_from(list(DERIVED))), target)
        elif kind == "index" or (kind == "drop" and target < 2):
            line = ("index", target, index)
        elif kind == "drop":
            line = (kind, target)
        else:
            whole = kind in UPDATES and draw(st.booleans())
            source = draw(st.integers(0, len(arrays) - 1))
            how = draw(st.sampled_from(["spread", "itself", "scalar", "constant"]))
            line = (kind, target, None if whole else [index], source, how)
        step(arrays, *line)
        program.append(line)
    return shape, program


def run(program, x):
    arrays = [x * 1, np.cos(x)]
    for line in program:
        step(arrays, *line)
    return arrays


def score(arrays):
    return sum(np.sum(np.sin(x + np.arange(x.size).reshape(x.shape))) for x in arrays)


@seed(0)
@settings(max_examples=300, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(programs())
def test_a_program_gives_the_values_and_derivatives_of_numpy(drawn):
    shape, program = drawn
    x, direction = np.random.default_rng(0).uniform(-1, 1, (2, *shape))

    def f(x):
        return score(run(program, x))

    def derivative(x):
        return f(x + TINY * 1j * direction).imag / TINY

    def along(x):
        return np.sum(ag.grad(f)(x) * direction)

    leaf = ag.Value(x)
    values = run(program, leaf)
    loss = score(values)
    for value, array in zip(values, run(program, x), strict=True):
        np.testing.assert_allclose(value.data, array, rtol=1e-13, atol=1e-13, strict=True)

    (loss + 0 * np.sum(leaf)).backward()
    first = [np.sum(leaf.grad * direction), along(x)]
    np.testing.assert_allclose(first, derivative(x), rtol=1e-9, atol=1e-9)
    second = np.sum(ag.grad(along)(x) * direction)
    np.testing.assert_allclose(second, slope(derivative, [x], [direction]), rtol=1e-6, atol=1e-6)
