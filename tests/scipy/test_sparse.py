import numpy as np
import scipy.sparse
import scipy.sparse.linalg
from hypothesis import strategies as st

from autograd.scipy import sparse
from autograd.testing.strategies import COMPLEX, REAL, Form
from tests.ops.entries import Entry, checks_of

# Out of order, and with one place twice.
PLACES = np.array([2, 0, 1, 0, 2, 1]), np.array([0, 1, 1, 1, 2, 2])
DATA = np.array([1.0, -2.0, 3.0, 0.5, 4.0, -1.5])
CONSTANT = scipy.sparse.csr_array(np.array([[4.0, 1, 0], [1, 5, 2], [0, 2, 6]]))
DENSE = np.arange(1.0, 10).reshape(3, 3)


def dominant(sp, data):
    return sp.coo_array((data / 8, PLACES)) + CONSTANT


def definite(sp, data):
    A = sp.csr_array((data / 4, PLACES))
    return A.T @ A + CONSTANT


def entry(function, call, shapes, domain=REAL):
    return Entry(
        function,
        *[domain] * len(shapes),
        call=lambda *args: call(sparse, *args),
        reference=lambda *args: call(scipy.sparse, *args),
        forms=st.just(Form(shapes, {})),
        examples=1,
        name=f"scipy.sparse.{function.__name__}",
    )


ENTRIES = [
    entry(sparse.coo_array, lambda sp, d, x: sp.coo_array((d, PLACES)) @ x, [(6,), (3,)]),
    entry(sparse.csr_array, lambda sp, d: definite(sp, d)[[2, 0]][:, 1:].toarray(), [(6,)]),
    entry(sparse.csc_array, lambda sp, d: sp.csc_array((d, PLACES)).sum(axis=0), [(6,)]),
    entry(sparse.diags_array, lambda sp, d: sp.diags_array(d, offsets=1).toarray(), [(2,)]),
    entry(sparse.diags, lambda sp, d: sp.diags(d, -1) * DENSE, [(2,)]),
    entry(
        sparse.linalg.spsolve,
        lambda sp, d, b: sp.linalg.spsolve(dominant(sp, d), b),
        [(6,), (3, 2)],
        COMPLEX,
    ),
    entry(
        sparse.linalg.cg,
        lambda sp, d, b: sp.linalg.cg(definite(sp, d), b, rtol=1e-14)[0],
        [(6,), (3,)],
    ),
]
test_entry = checks_of(ENTRIES)
