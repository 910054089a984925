"""The factory catches each kind of fault that it claims to."""

import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import strategies as st

import autograd as ag
from autograd.testing.factory import check_operation
from autograd.testing.strategies import REAL, Form

VECTOR = st.just(Form([(3,)]))


def sine(rule):
    return ag.primitive(np.sin, rule)


@pytest.mark.parametrize(
    ("function", "reference", "message"),
    [
        (np.sin, np.tanh, "The value is"),
        (np.sin, lambda x: np.sin(x)[None], "The value has the types"),
        (np.sin, lambda x: np.sin(x).astype(np.float64), "The value has the types"),
        (sine(lambda g, out, x: g * np.cos(x) * 1.00001), None, "derivative for argument 0"),
        (sine(lambda g, out, x: g * np.nan), None, "derivative for argument 0"),
        (sine(lambda g, out, x: (g * np.cos(x))[::-1]), None, "derivative for argument 0"),
        (sine(lambda g, out, x: g * ag.stop_gradient(np.cos(x))), None, "second derivative"),
        (sine(lambda g, out, x: ag.stop_gradient(g) * np.cos(x)), None, "second derivative"),
    ],
)
def test_a_fault_is_caught(function, reference, message):
    with pytest.raises(AssertionError, match=message):
        check_operation(function, REAL, forms=VECTOR, reference=reference)


def test_a_compiler_fault_is_caught(monkeypatch):
    monkeypatch.setattr(ag, "jit", lambda f: lambda x: f(x / 2))
    with pytest.raises(AssertionError, match="result of jit"):
        check_operation(np.sin, REAL, forms=VECTOR, examples=2)


@pytest.mark.parametrize(
    ("name", "broken", "message"),
    [
        ("jvp", lambda real: lambda f, x, v: real(f, x, (v[0] * 1.001,)), "The tangent"),
        ("hvp", lambda real: lambda f: lambda x, v: real(f)(x, (v[0][::-1],)), "result of hvp"),
        ("jacobian", lambda real: lambda f, *how: real(lambda x: f(-x), *how), "The Jacobian"),
        ("vmap", lambda real: lambda f, axes: lambda x: real(f, axes)(x[::-1]), "result of vmap"),
    ],
)
def test_a_fault_in_a_transform_is_caught(monkeypatch, name, broken, message):
    monkeypatch.setattr(ag, name, broken(getattr(ag, name)))
    with pytest.raises(AssertionError, match=message):
        check_operation(np.sin, REAL, forms=VECTOR, examples=2)


def test_a_first_order_rule_passes_at_order_one_only():
    opaque = sine(lambda g, out, x: g * np.array([math.cos(element) for element in x]))
    check_operation(opaque, REAL, forms=VECTOR, order=1, examples=5)
    with pytest.raises(ag.NotDifferentiableError):
        check_operation(opaque, REAL, forms=VECTOR, examples=5)


def test_domains_are_required():
    with pytest.raises(TypeError, match="one Domain for each argument"):
        check_operation(np.sin, (0, 1))


def test_importing_autograd_does_not_load_hypothesis():
    code = "import sys, autograd; sys.exit('hypothesis' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
