import numpy as np

from autograd.testing.strategies import REAL
from tests.ops.entries import Entry, checks_of


def like(function, *args):
    return Entry(function, REAL, call=lambda x: function(*args, like=x), examples=5)


def filled(array, x):
    array[...] = x
    return array


ENTRIES = [
    *[Entry(f, REAL) for f in (np.zeros_like, np.ones_like)],
    Entry(np.empty_like, REAL, call=lambda x: filled(np.empty_like(x), x)),
    Entry(np.full_like, REAL, call=lambda x: np.full_like(x, np.sum(x))),
    Entry(np.full, REAL, call=lambda x: np.full((2, *x.shape), x, like=x)),
    Entry(np.array, REAL, call=lambda x: np.array([x, 2 * x], like=x)),
    Entry(np.asarray, REAL, call=lambda x: np.asarray(x, np.float64, like=x)),
    *[like(f, 3) for f in (np.zeros, np.ones, np.eye, np.identity, np.arange, np.tri)],
    Entry(np.empty, REAL, call=lambda x: filled(np.empty(x.shape, like=x), x)),
]

test_entry = checks_of(ENTRIES)
