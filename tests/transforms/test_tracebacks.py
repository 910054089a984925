"""An error shows the user's lines, and the engine's only when the fault may be there."""

import functools
import traceback

import numpy as np
import pytest

import autograd as ag
from autograd.compiler import program

X = np.ones((2, 3))


def frames(error, call):
    with pytest.raises(error) as caught:
        call()
    return [(frame.filename, frame.name) for frame in traceback.extract_tb(caught.tb)]


def product(x):
    return np.sum(x @ np.ones(7))


def index(x):
    return np.sum(x[9])


def slip(x):
    return np.sum(x) * {}["rate"]


@pytest.mark.parametrize(
    "transform",
    [
        ag.grad,
        ag.jit,
        ag.vmap,
        ag.hessian,
        ag.checkpoint,
        lambda f: ag.jit(ag.grad(f)),
        lambda f: ag.jit(ag.vmap(ag.grad(functools.partial(f)))),
        lambda f: ag.grad(lambda x: ag.jit(f)(x)),
    ],
)
@pytest.mark.parametrize(
    ("function", "error"), [(product, ValueError), (index, IndexError), (slip, KeyError)]
)
def test_only_the_users_lines_are_shown(transform, function, error):
    found = frames(error, lambda: transform(function)(X))
    assert {file for file, _ in found} == {__file__}
    assert found[-1][1] == function.__name__


def test_a_fault_of_the_compiler_keeps_its_frames(monkeypatch):
    monkeypatch.setattr(program.Program, "__call__", lambda *_: program.Program(None))
    compiled = ag.jit(lambda x: np.sum(x))
    for call in compiled, ag.grad(lambda x: compiled(x)):
        assert (program.__file__, "__init__") in frames(AttributeError, functools.partial(call, X))
