import numpy as np
import scipy.linalg
from hypothesis import strategies as st
from numpy import linalg as la

import autograd as ag
from autograd.testing.strategies import REAL, Domain, Form, axis_of, reducing, single, stacks
from tests.ops.entries import Entry, checks_of

SMALL = Domain(-0.3, 0.3)
FLAG = st.booleans()


def forms(drawn, **keywords):
    """Each keyword is a strategy or a list of choices."""
    keywords = {k: st.sampled_from(v) if type(v) is list else v for k, v in keywords.items()}
    return st.builds(
        lambda form, chosen: Form(form.shapes, chosen), drawn, st.fixed_dictionaries(keywords)
    )


def matrices(*sides):
    pairs = st.tuples(st.sampled_from([(), (2,)]), st.sampled_from(sides))
    return pairs.map(lambda pair: Form([pair[0] + pair[1]]))


SQUARE = matrices((3, 3), (2, 2), (1, 1), (4, 4), (0, 0))
FILLED = matrices((3, 3), (4, 2), (2, 4), (3, 2), (1, 3), (1, 1))
RECTANGULAR = FILLED | matrices((3, 2), (2, 3), (0, 2), (2, 0))
NEARLY_SQUARE = matrices((3, 3), (3, 2), (2, 3), (1, 2))
SYSTEMS = stacks("ii", "ik") | SQUARE.map(lambda f: Form([f.shapes[0], f.shapes[0][-1:]]))
FITS = st.sampled_from([[(4, 2), (4,)], [(4, 3), (4, 2)], [(2, 4), (2,)], [(3, 3), (3, 1)]])
CHAINS = st.sampled_from([[(2, 3), (3, 4), (4, 2)], [(3,), (3, 2), (2,)], [(4, 2), (2, 3), (3,)]])
VECTOR_ORDERS = st.sampled_from([2, 1, 3, 4, 0, 1.5, 0.5, -1, -2, np.inf, -np.inf])
MATRIX_ORDERS = ["fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf]
AWAY = Domain(0.5, 2)


def spread(a):
    """Well conditioned, with eigenvalues and singular values far apart."""
    m, n = a.shape[-2:]
    return a + (np.eye(m, n) * (1 + np.arange(n))).astype(a.dtype)


def entry(function, drawn, *more, after=lambda out: out, reference=None, examples=8, **options):
    call = options.get("call", function)

    def calling(function):
        return lambda a, *args, **keywords: after(function(spread(a), *args, **keywords))

    options |= {"call": calling(call), "reference": calling(reference or function)}
    return Entry(function, SMALL, *more, forms=drawn, examples=examples, **options)


def squared(out):
    """The signs of vectors may jump between neighbouring matrices."""
    return [part * part / 4 for part in out] if isinstance(out, tuple) else out


def svd_with_signs(out):
    u, s, vh = out
    return *squared(out), u[..., : s.shape[-1]] @ vh[..., : s.shape[-1], :]


def full_svd(out):
    """The phase of a further complex vector has no derivative."""
    u, s, vh = out
    k = s.shape[-1] if np.iscomplexobj(u) else None
    return svd_with_signs((u[..., :k], s, vh[..., :k, :]))


def ordered(out):
    """The order of eigenvalues may jump too."""
    w, v = out if isinstance(out, tuple) else (out, None)
    order = np.argsort(w.real + w.imag)
    w = np.take_along_axis(w, order, -1)
    return w if v is None else squared((w, np.take_along_axis(v, order[..., None, :], -1)))


def eig_of_turning(a):
    """Of a real matrix, two eigenvalues are complex and one is real."""
    return ordered(la.eig(a + np.array([[0, -4, 0], [1, 0, 0], [0, 0, 6]], a.dtype)))


def cho_solve_of(module):
    return lambda c, b, lower: module.cho_solve((c, lower), b)


def slope_of(function):
    return lambda a: ag.grad(lambda a: np.sum(np.sin(function(a / 4))).real)(a)


TRIANGULAR = st.sampled_from(
    [[(3, 3), (3,)], [(3, 3), (3, 2)], [(2, 3, 3), (3, 2)], [(2, 2), (3, 2, 1)], [(0, 0), (0,)]]
).map(Form)


def each(function):
    """SciPy takes stacks only in its newer releases."""

    def looped(a, b, **keywords):
        signature = "(n,n),(n)->(n)" if b.ndim == 1 else "(n,n),(n,k)->(n,k)"
        return np.vectorize(lambda a, b: function(a, b, **keywords), signature=signature)(a, b)

    return looped


ENTRIES = [
    Entry(la.norm, REAL, forms=single(keepdims=FLAG), examples=8, name="norm of all"),
    Entry(
        la.norm,
        AWAY,
        forms=single(1, False, axis=axis_of, keepdims=FLAG, ord=VECTOR_ORDERS),
        name="norm of vectors",
    ),
    entry(la.norm, forms(FILLED, ord=MATRIX_ORDERS, axis=[(-1, -2), (-2, -1)], keepdims=FLAG)),
    Entry(la.vector_norm, REAL, forms=reducing(), examples=12),
    Entry(
        la.vector_norm, AWAY, forms=reducing(False, ord=VECTOR_ORDERS), examples=12, name="p-norm"
    ),
    entry(la.matrix_norm, forms(FILLED, ord=MATRIX_ORDERS, keepdims=FLAG), examples=18),
    entry(la.cond, forms(matrices((2, 2), (3, 3)), p=[None, *MATRIX_ORDERS])),
    entry(la.matrix_rank, forms(FILLED, tol=[None, 1.5])),
    entry(la.solve, SYSTEMS, REAL, examples=18),
    entry(la.inv, SQUARE),
    entry(la.tensorinv, forms(matrices((3, 3)).filter(lambda f: len(f.shapes[0]) == 2), ind=[1])),
    entry(
        la.tensorsolve, forms(st.just(Form([(3, 3), (3,)])), axes=[None, (0,)]), REAL, examples=3
    ),
    Entry(la.det, REAL, forms=SQUARE, examples=8),
    entry(la.slogdet, SQUARE),
    entry(la.cholesky, forms(SQUARE, upper=FLAG)),
    entry(la.qr, forms(RECTANGULAR, mode=["complete", "reduced", "r"]), examples=18),
    entry(la.eigh, forms(SQUARE, UPLO=["L", "U", "u"]), after=squared),
    entry(la.eigvalsh, forms(SQUARE, UPLO=["L", "U"])),
    entry(la.svd, forms(RECTANGULAR, full_matrices=[False]), after=svd_with_signs, examples=12),
    entry(la.svd, NEARLY_SQUARE, after=full_svd, name="full svd"),
    entry(
        la.svd,
        forms(SQUARE, hermitian=[True], compute_uv=FLAG),
        after=squared,
        name="hermitian svd",
    ),
    *[
        Entry(f, SMALL, call=lambda a, f=f: ordered(f(spread(a / 4))), forms=SQUARE, examples=8)
        for f in (la.eig, la.eigvals)
    ],
    Entry(la.eig, SMALL, call=eig_of_turning, forms=matrices((3, 3)), examples=4, name="eig pairs"),
    entry(la.svdvals, RECTANGULAR),
    entry(la.pinv, forms(RECTANGULAR, rcond=[None, 0.001]) | forms(SQUARE, hermitian=[True])),
    entry(la.pinv, forms(matrices((3, 3), (4, 3), (3, 4)), rtol=[0.5]), name="truncated pinv"),
    entry(la.lstsq, forms(FITS.map(Form), rcond=[None, -1]), REAL),
    Entry(la.matrix_power, SMALL, forms=forms(SQUARE, n=[0, 1, 2, 5, 6]), examples=8),
    entry(la.matrix_power, forms(SQUARE, n=[-1, -3]), name="negative power", examples=4),
    Entry(
        la.multi_dot,
        *[REAL] * 3,
        call=lambda *chain: la.multi_dot(chain),
        forms=CHAINS.map(Form),
        examples=6,
    ),
    entry(
        ag.solve_triangular,
        forms(TRIANGULAR, trans=[0, 1, "N", "T", "C"], lower=FLAG, unit_diagonal=FLAG),
        REAL,
        reference=each(scipy.linalg.solve_triangular),
        examples=18,
    ),
    entry(
        ag.cho_solve,
        forms(TRIANGULAR, lower=FLAG),
        REAL,
        call=cho_solve_of(ag),
        reference=each(cho_solve_of(scipy.linalg)),
        name="cho_solve",
    ),
    Entry(ag.expm, Domain(-1, 1), forms=SQUARE, reference=scipy.linalg.expm, examples=8),
    # Gradients, whose second derivatives are the third of the function.
    *[
        Entry(f, REAL, call=slope_of(f), forms=matrices((4, 4)), examples=2, name=f"{f.__name__}'")
        for f in (la.det, ag.expm)
    ],
]

test_entry = checks_of(ENTRIES)
