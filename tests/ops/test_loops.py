from functools import partial

import numpy as np
from hypothesis import strategies as st

import autograd as ag
from autograd.testing.strategies import REAL, Form
from tests.control import unrolled
from tests.ops.entries import Entry, checks_of

ROWS = st.just(Form([(2, 3), (3,)]))


def scanned(xs, start, m=ag):
    return m.scan(lambda h, x: (np.sin(h * x / 8), h), start + xs[0], xs)


def twice(xs, w, m=ag):
    start = 0, xs + w  # of the dtype that the body gives
    return m.while_loop(lambda c: c[0] < 2, lambda c: (c[0] + 1, np.sin(c[1] * w / 8)), start)[1]


ENTRIES = [
    Entry(
        f,
        REAL,
        REAL,
        reference=partial(f, m=unrolled),
        forms=ROWS,
        examples=2,
        name=name,
    )
    for name, f in [("scan", scanned), ("while_loop", twice)]
]

test_entry = checks_of(ENTRIES)
