"""Nothing drops a gradient quietly."""

import math
import operator
import pickle
from math import sqrt

import numpy as np
import pandas as pd
import pytest
import scipy.optimize
import scipy.special

import autograd as ag

JOIN, ASSIGNABLE, ITEM = "ag.array", "np.zeros(shape, like=v)", "v.item()"


def assign(index, new, dtype=float):
    np.zeros(2, dtype)[index] = new


CONVERSIONS = {
    "np.array": (lambda v: np.array(v), JOIN),
    "np.asarray": (lambda v: np.asarray(v), JOIN),
    "list in np.array": (lambda v: np.array([v[0], v[1]]), JOIN),
    "object array": (lambda v: np.array([v[0], v[1]], dtype=object), JOIN),
    "list in a function": (lambda v: np.sum([v[0], v[1]]), "np.sum takes no Values inside a list"),
    "list in a ufunc": (lambda v: np.exp([v[0], v[1]]), JOIN),
    "np.float64": (lambda v: np.float64(v[0]), "v.astype"),
    "np.full": (lambda v: np.full(2, v[0]), "like=v"),
    "np.r_": (lambda v: np.r_[v, 1.0], "np.hstack"),
    "float": (lambda v: float(v[0]), ITEM),
    "int": (lambda v: int(v[0]), ITEM),
    "complex": (lambda v: complex(v[0]), ITEM),
    "math.exp": (lambda v: math.exp(v[0]), "np.exp in place of math.exp"),
    "imported by name": (lambda v: 2 * sqrt(v[0]), "np.sqrt in place of math.sqrt"),
    "Value": (lambda v: ag.Value(v), "v.copy()"),
    "element": (lambda v: assign(0, v[0]), ASSIGNABLE),
    "slice": (lambda v: assign(slice(None), v), ASSIGNABLE),
    "fancy": (lambda v: assign([1, 0], v), ASSIGNABLE),
    "integer array": (lambda v: assign(0, v[0], int), ASSIGNABLE),
    "fill": (lambda v: np.zeros(2).fill(v[0]), ASSIGNABLE),
    "copyto": (lambda v: np.copyto(np.zeros(2), v), ASSIGNABLE),
    "+=": (lambda v: operator.iadd(np.zeros(2), v), ASSIGNABLE),
    "out=": (lambda v: np.exp(v, out=np.zeros(2)), ASSIGNABLE),
    "add.at": (lambda v: np.add.at(np.zeros(2), [0, 0], v), ASSIGNABLE),
    "array method": (lambda v: np.ones(2).dot(v), "X @ v"),
    "frame @": (lambda v: pd.DataFrame(np.eye(2)) @ v, "np.matmul"),
    "logsumexp": (lambda v: scipy.special.logsumexp(v), "ag.logsumexp"),
    "brentq": (
        lambda v: scipy.optimize.brentq(lambda x: x - v[0], 0, 5),
        "autograd.scipy.optimize",
    ),
    ".data =": (lambda v: setattr(ag.Value([0, 0]), "data", v), "v.data"),
    "pickle": (lambda v: pickle.dumps(2 * v), "ag.stop_gradient"),
}
UNSUPPORTED = {
    "sort_complex": lambda v: np.sort_complex(v),
    "spence": lambda v: scipy.special.spence(v),
    "reduceat": lambda v: np.multiply.reduceat(v, [0]),
    "where= of np.exp": lambda v: np.exp(v, where=[True, False]),
    "out= of np.sum": lambda v: np.sum(v, None, None, np.zeros(())),
    "out= of np.max": lambda v: v.max(out=np.zeros(())),
}


def directly(attempt):
    attempt(ag.Value([1.0, 2.0]))


def in_a_transform(attempt):
    ag.grad(attempt)(np.array([1.0, 2.0]))


@pytest.mark.parametrize("run", [directly, in_a_transform])
@pytest.mark.parametrize("name", CONVERSIONS)
def test_a_conversion_raises_and_names_the_way_out(name, run):
    attempt, remedy = CONVERSIONS[name]
    with pytest.raises((TypeError, ValueError, SystemError)) as caught:
        run(attempt)
    # Only a transform can take the error back out of NumPy's or SciPy's.
    error = caught.value if run is in_a_transform else caught.value.__cause__ or caught.value
    assert isinstance(error, ag.ConversionError)
    assert all(part in str(error) for part in remedy.split(".*"))
    assert sum(way in str(error) for way in (ITEM, JOIN, ASSIGNABLE, "ag.primitive")) <= 1


@pytest.mark.parametrize("run", [directly, in_a_transform])
@pytest.mark.parametrize("name", UNSUPPORTED)
def test_what_is_unsupported_is_named_with_the_way_out(name, run):
    with pytest.raises(ag.UnsupportedError, match=rf"{name}.*ag\.primitive.*\.data"):
        run(UNSUPPORTED[name])


def test_keywords_at_their_defaults_are_accepted():
    v = ag.Value([1.0, 2.0])
    assert np.sum(np.square(v, where=True, dtype=None), out=None, where=True).item() == 5


def test_what_has_no_gradient_converts_freely():
    v = ag.Value([1.0, 2.0])
    assert float(ag.stop_gradient(v)[1]) == 2
    assert np.array(np.zeros_like(v)).tolist() == [0, 0]
    assert np.sort_complex(ag.stop_gradient(v)).tolist() == [1, 2]
    with ag.no_grad():
        assert math.sqrt(ag.Value(4.0)) == 2


def test_looking_at_a_value_works(capsys):
    v = ag.Value(1.23456, name="v")
    print(v, ag.Value(np.ones(2, np.float32)) * 2)
    assert capsys.readouterr().out == (
        "Value(1.23456, name='v') Value([2., 2.], dtype=float32, op=multiply)\n"
    )
    assert f"{v:.3f}" == "1.235"
    assert (v.item(), v.data, round(v)) == (1.23456, 1.23456, 1)
    assert v > 0 and v and not v < 0 and v != "auto" and v not in [None]


def test_python_control_flow_follows_the_numbers():
    def f(x):
        while x < 10:
            x = x * x if x > 0 else -x
        return max(x, 0)

    assert ag.grad(f)(-2.0) == -32


def test_a_cast_that_changes_nothing_is_plain_under_no_grad():
    with ag.no_grad():
        assert type(ag.Value([1.0]).astype(float, copy=False)) is np.ndarray
