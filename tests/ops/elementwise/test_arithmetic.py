import operator

import numpy as np
import pytest
from hypothesis import strategies as st

import autograd as ag
from autograd.testing.strategies import BOOLEAN, INTEGER, POSITIVE, REAL, Domain, single
from tests.ops.entries import Entry, checks_of

# Every quotient lies between -3 and -2, away from the steps.
DIVIDEND, DIVISOR = Domain(-2.9, -2.5), Domain(1, 1.2)

ENTRIES = [
    *[Entry(f, REAL, REAL) for f in (np.add, np.subtract, np.multiply, np.maximum, np.minimum)],
    *[Entry(f, REAL) for f in (np.negative, np.positive, np.absolute, np.square, np.copy)],
    *[Entry(f, REAL) for f in (np.exp, np.sin, np.cos, np.arctan, np.tanh)],
    *[Entry(f, POSITIVE) for f in (np.sqrt, np.log)],
    Entry(np.log1p, Domain(-0.8, 3)),
    Entry(np.divide, REAL, POSITIVE),
    Entry(np.power, POSITIVE, REAL),
    Entry(np.power, REAL, Domain(0, 4, int), name="power-integer"),
    Entry(np.remainder, DIVIDEND, DIVISOR),
    Entry(np.floor_divide, DIVIDEND, DIVISOR),
    Entry(np.where, BOOLEAN, REAL, REAL),
    *[Entry(f, REAL) for f in (np.sign, np.floor, np.ceil, np.rint, np.trunc)],
    *[Entry(f, REAL, forms=single(decimals=st.integers(-1, 0))) for f in (np.round, np.around)],
    *[Entry(f, REAL, REAL) for f in (np.less, np.less_equal, np.greater, np.greater_equal)],
    *[Entry(f, INTEGER, INTEGER) for f in (np.equal, np.not_equal)],
    *[Entry(f, BOOLEAN, BOOLEAN) for f in (np.logical_and, np.logical_or, np.logical_xor)],
    Entry(np.logical_not, BOOLEAN),
    *[Entry(f, REAL) for f in (np.isnan, np.isinf, np.isfinite, np.signbit)],
    *[Entry(f, INTEGER, INTEGER) for f in (np.bitwise_and, np.bitwise_or, np.bitwise_xor)],
    *[Entry(f, INTEGER, INTEGER) for f in (np.left_shift, np.right_shift)],
    Entry(np.invert, INTEGER),
    Entry(np.astype, REAL, call=lambda x: np.astype(x, np.float64)),
    Entry(np.astype, REAL, call=lambda x: x.astype(np.int32), name="astype-integer"),
    Entry(ag.stop_gradient, REAL, order=0),
]

test_entry = checks_of(ENTRIES)


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "pow",
        "matmul",
        "lt",
        "le",
        "gt",
        "ge",
        "eq",
        "ne",
    ],
)
def test_operators_match_numpy_from_either_side(name):
    op, a, b = getattr(operator, name), np.array([1.5, 2.0, 3.0]), np.array([2.0, 2.0, 0.7])
    for x, y in [(ag.Value(a), b), (a, ag.Value(b)), (a.tolist(), ag.Value(b))]:
        assert op(x, y).tolist() == op(a, b).tolist()


@pytest.mark.parametrize(
    ("function", "x", "first", "second"),
    [
        (np.abs, 0.0, 0, 0),
        (lambda x: np.maximum(x, 1.0), 1.0, 0.5, 0),
        (lambda x: np.minimum(x, x), 1.0, 1, 0),
        (lambda x: x**0, 0.0, 0, 0),
        (lambda x: x**1, 0.0, 1, 0),
        (lambda x: x**2, 0.0, 0, 2),
        (lambda x: np.sum(x ** np.arange(4)), 0.0, 1, 2),
        (lambda y: 0.0**y, 2.0, 0, 0),
        (np.tanh, 20.0, 4 * np.exp(-40), -8 * np.exp(-40)),
        (lambda x: np.where(x > 0, np.sqrt(np.abs(x)), x), 0.0, 1, 0),
    ],
)
def test_derivatives_at_awkward_points(function, x, first, second):
    found = [ag.grad(function)(x), ag.grad(ag.grad(function))(x)]
    np.testing.assert_allclose(found, [first, second], rtol=1e-12)
