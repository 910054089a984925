"""`where=` of reductions, and `out=` with `where=` of ufuncs."""

from functools import partial

import numpy as np
import pytest

import autograd as ag
from autograd.testing.strategies import POSITIVE, REAL
from tests.ops.entries import Entry, checks_of, name_of
from tests.ops.shapes.test_rearranging import either, fixed

MASK = np.array([[True, False, True], [True, True, False], [False, True, True]])
REDUCTIONS = {
    **{f: f for f in (np.sum, np.prod, np.mean, np.var, np.std, np.nanmean, np.any, np.all)},
    np.max: partial(np.max, initial=-9),
    (np.logaddexp, "reduce"): np.logaddexp.reduce,
}


def divide_into(a, b):
    out = a * a
    np.divide(a, b, out=out[::-1], where=MASK)
    return out


ENTRIES = [
    *[
        Entry(
            f,
            REAL,
            call=partial(call, where=MASK),
            name=f"{name_of(f)} with where",
            forms=fixed((3, 3), axis=either([1, 0])),
            examples=2,
        )
        for f, call in REDUCTIONS.items()
    ],
    Entry(
        np.divide,
        REAL,
        POSITIVE,
        call=divide_into,
        name="divide with where",
        forms=fixed((3, 3), (3,)),
        examples=2,
    ),
]
test_entries = checks_of(ENTRIES)


@pytest.mark.filterwarnings("error")
def test_what_is_left_out_has_no_effect():
    def f(x):
        inverse = np.divide(1, x, out=np.zeros_like(x), where=x > 0)
        return np.sum(inverse) + np.mean(x, where=np.isfinite(x))

    assert ag.grad(f)(np.array([0.0, 2.0, np.nan])).tolist() == [0.5, 0.25, 0]


def test_numpys_refusals():
    x = ag.Value([1.0, 2.0])
    with pytest.raises(ValueError, match="initial"):
        np.max(x, where=[True, False])
    with pytest.raises(ValueError, match="shape"):
        np.add(x[None], x, out=x * 1)
    with pytest.raises(TypeError, match="complex"):
        np.add(x, 1j, out=x * 1)
