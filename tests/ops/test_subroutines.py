import numpy as np
from hypothesis import strategies as st

import autograd as ag
from autograd.testing.strategies import REAL, Form
from tests.ops.entries import Entry, checks_of

ROWS = st.just(Form([(2, 3), (3,)]))


def wave(x, y):
    return np.sin(x * y), np.sum(x)


def compiled_wave(x, y):
    return ag.jit(wave)(x, y)  # traced afresh, so that the coverage test sees what tracing runs


ENTRIES = [
    Entry(compiled_wave, REAL, REAL, reference=wave, forms=ROWS, examples=2, name="jit"),
    Entry(ag.checkpoint(wave), REAL, REAL, reference=wave, name="checkpoint"),
]

test_entry = checks_of(ENTRIES)
