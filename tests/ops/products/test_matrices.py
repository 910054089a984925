import numpy as np
import pytest
import scipy.sparse
from hypothesis import strategies as st

import autograd as ag
from autograd.testing.strategies import REAL, Form, shapes, stacks
from tests.ops.entries import Entry, checks_of


@st.composite
def contractible(draw):
    """The last axis of the first matches the last but one of the second, unless one is a scalar."""
    a, b = draw(shapes()), list(draw(shapes()))
    if a and b:
        b[-min(len(b), 2)] = a[-1]
    return Form([a, tuple(b)])


def with_vector(at):
    """Stacked matrices, except that the argument at `at` is one vector."""
    return stacks("ij", "jk").map(
        lambda form: Form([form.shapes[0][-1:] if i == at else form.shapes[i] for i in (0, 1)])
    )


VECTORS = shapes(1, 1).map(lambda shape: Form([shape, shape]))
MATMUL = stacks("ij", "jk") | with_vector(0) | with_vector(1) | VECTORS
COLUMNS = shapes(2).map(lambda shape: Form([shape, shape], {"axis": 0}))
ANY_TWO = st.tuples(shapes(max_dims=2), shapes()).map(Form)
SAME_SIZE = shapes().map(lambda shape: Form([shape, shape[::-1]]))
IN_SPACE = stacks("", "").map(lambda form: Form([(*shape, 3) for shape in form.shapes]))
IN_SPACE |= st.just(Form([(3, 2), (3, 1)], {"axis": 0}))
CROSS = IN_SPACE | st.just(Form([(3, 2), (4, 1, 3)], {"axisa": 0, "axisc": 1}))

SPARSE = scipy.sparse.csr_array([[1.0, 0.0, 2.0], [0.0, -3.0, 0.0]])

ENTRIES = [
    *[
        Entry(np.matmul, REAL, call=call, reference=dense, forms=st.sampled_from(forms), name=name)
        for name, call, dense, forms in [
            (
                "sparse-left",
                lambda x: np.matmul(SPARSE, x) if isinstance(x, ag.Value) else SPARSE @ x,
                lambda x: SPARSE.toarray() @ x,
                [Form([(3,)]), Form([(3, 4)])],
            ),
            (
                "sparse-right",
                lambda x: x @ SPARSE,
                lambda x: x @ SPARSE.toarray(),
                [Form([(2,)]), Form([(4, 2)])],
            ),
        ]
    ],
    Entry(np.matmul, REAL, REAL, forms=MATMUL, examples=100),
    Entry(np.linalg.matmul, REAL, REAL, forms=MATMUL),
    Entry(np.matvec, REAL, REAL, forms=stacks("ij", "j")),
    Entry(np.vecmat, REAL, REAL, forms=stacks("i", "ij")),
    *[
        Entry(f, REAL, REAL, forms=stacks("i", "i") | COLUMNS)
        for f in (np.vecdot, np.linalg.vecdot)
    ],
    Entry(np.dot, REAL, REAL, forms=contractible(), examples=60),
    Entry(np.vdot, REAL, REAL, forms=SAME_SIZE, examples=8),
    Entry(np.outer, REAL, REAL, forms=ANY_TWO, examples=8),
    Entry(np.linalg.outer, REAL, REAL, forms=VECTORS, examples=4),
    Entry(np.kron, REAL, REAL, forms=ANY_TWO, examples=12),
    Entry(np.cross, REAL, REAL, forms=CROSS, examples=12),
    Entry(np.linalg.cross, REAL, REAL, forms=IN_SPACE, examples=5),
]

test_entry = checks_of(ENTRIES)


@pytest.mark.parametrize(("m", "n"), [(2, 2), (2, 3), (3, 2)])
def test_a_cross_product_in_the_plane_is_deprecated_but_right(m, n):
    a, b = np.array([1.0, 2.0, 4.0]), np.array([3.0, -5.0, 7.0])
    a[m:], b[n:] = 0, 0
    with pytest.deprecated_call():
        result = np.cross(ag.Value(a[:m]), b[:n])
    np.testing.assert_array_equal(result.data, np.cross(a, b)[2 if m == n else ...])
