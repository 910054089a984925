from functools import partial

import numpy as np
import pytest
import scipy.linalg
from hypothesis import strategies as st

import autograd as ag
from autograd.scipy import linalg
from autograd.testing.strategies import Domain, Form
from tests.ops.entries import Entry, checks_of
from tests.scipy.comparison import assert_like

SMALL = Domain(-0.3, 0.3)
SYSTEM = [(3, 3), (3,)]


def spread(a):
    """Well conditioned, with eigenvalues and singular values far apart."""
    m, n = a.shape[-2:]
    return a + (np.eye(m, n) * (3 + 2 * np.arange(n))).astype(a.dtype)


def plainly(f, a, *args, **keywords):
    return f(spread(a), *args, **keywords)


def pivoted(f, a, **keywords):
    return f(spread(a)[..., ::-1, :], **keywords)


def pencil(f, a, b, **keywords):
    return f(spread(a), b / 4 + np.eye(3, dtype=b.dtype), **keywords)


def with_pivots(f, a, b, **keywords):
    return f((spread(a), np.array([2, 2, 2], np.int32)), b, **keywords)


def banded(f, ab, b):
    return f((2, 1), ab + np.float32([[0], [5], [0], [0]]), b)


def definite_band(f, ab, b, lower):
    return f(ab + np.float32([[6 * lower], [0], [6 * (not lower)]]), b, lower=lower)


def entry(name, shapes, how, **keywords):
    ours, theirs = getattr(linalg, name), getattr(scipy.linalg, name)
    return Entry(
        ours,
        *[SMALL] * len(shapes),
        call=lambda *args: how(ours, *args, **keywords),
        reference=lambda *args: how(theirs, *args, **keywords),
        forms=st.just(Form(shapes)),
        examples=1,
        name=f"scipy.linalg.{name}",
    )


CASES = [
    ("solve", SYSTEM, plainly, {"assume_a": "pos"}),
    ("solve_triangular", SYSTEM, plainly, {"trans": "C"}),
    ("cho_solve", SYSTEM, lambda f, c, b: f((spread(c), False), b), {}),
    ("cholesky", [(3, 3)], plainly, {}),
    ("cho_factor", [(3, 3)], lambda f, a: np.tril(f(spread(a), True)[0]), {}),
    ("lu", [(4, 3)], pivoted, {}),
    ("lu_factor", [(2, 3, 4)], pivoted, {}),
    ("lu_solve", SYSTEM, with_pivots, {"trans": 2}),
    ("inv", [(3, 3)], plainly, {"assume_a": "sym"}),
    ("det", [(2, 2)], plainly, {}),
    ("pinv", [(3, 2)], plainly, {"atol": 4.0}),
    ("pinvh", [(2, 2)], plainly, {"lower": False}),
    ("lstsq", [(3, 2), (3,)], lambda f, a, b: f(spread(a), b)[:2], {}),
    ("qr", [(3, 2)], plainly, {"pivoting": True, "mode": "r"}),
    ("svd", [(2, 2)], lambda f, a: [abs(x) ** 2 for x in f(spread(a))], {}),
    ("svdvals", [(3, 2)], plainly, {}),
    ("eigh", [(3, 3), (3, 3)], pencil, {}),
    ("eigvalsh", [(3, 3)], plainly, {"lower": False, "subset_by_index": (1, 2)}),
    ("eig", [(2, 2)], plainly, {}),
    ("eigvals", [(2, 2)], plainly, {"homogeneous_eigvals": True}),
    ("norm", [(3, 2)], plainly, {"axis": 0}),
    ("expm", [(2, 2)], lambda f, a: f(a), {}),
    ("sqrtm", [(3, 3)], plainly, {}),
    ("solve_banded", [(4, 5), (5, 2)], banded, {}),
    ("solveh_banded", [(3, 4), (4,)], definite_band, {"lower": True}),
    ("solve_sylvester", [(3, 3), (2, 2), (3, 2)], plainly, {}),
    ("solve_continuous_lyapunov", [(2, 2), (2, 2)], plainly, {}),
    ("solve_discrete_lyapunov", [(2, 2), (2, 2)], plainly, {}),
    ("toeplitz", [(2, 3), (4,)], plainly, {}),
    ("block_diag", [(2, 3), (2,), ()], plainly, {}),
]
ENTRIES = [entry(name, shapes, how, **keywords) for name, shapes, how, keywords in CASES]
test_entry = checks_of(ENTRIES)

STRUCTURES = ["sym", "her", "pos", "diagonal", "upper triangular", "lower triangular"]
FLAGS = False, True
KEYWORDS = [
    *[
        ("solve", SYSTEM, plainly, {"assume_a": kind, "lower": lower})
        for kind in [*STRUCTURES, "tridiagonal", "banded"]
        for lower in FLAGS
    ],
    *[("inv", [(3, 3)], plainly, {"assume_a": kind, "lower": True}) for kind in STRUCTURES],
    *[("eigh", [(3, 3)] * 2, pencil, {"type": k, "lower": f}) for k in (1, 2, 3) for f in FLAGS],
    *[("eigh", [(4, 4)], plainly, {"lower": lower, "driver": "ev"}) for lower in FLAGS],
    ("eigh", [(4, 4)], plainly, {"subset_by_value": (4, 8)}),
    *[("qr", [(3, 2)], plainly, {"mode": mode}) for mode in ("full", "economic")],
    *[("lu", [(3, 3)], pivoted, {key: True}) for key in ("permute_l", "p_indices")],
    *[("lu_solve", [(3, 3), (3, 2)], with_pivots, {"trans": trans}) for trans in (0, 1)],
    ("solve", [(1, 1), (3,)], plainly, {}),
    ("pinv", [(3, 2)], plainly, {"rtol": 0.8, "return_rank": True}),
    ("solveh_banded", [(3, 4), (4,)], definite_band, {"lower": False}),
    ("solve_banded", [(4, 2), (2,)], banded, {}),
    ("solve_discrete_lyapunov", [(3, 3)] * 2, plainly, {"method": "bilinear"}),
    ("toeplitz", [(3,)], lambda f, c: f(c), {}),
]


def assert_like_scipy(name, shapes, how, keywords, unit):
    ours, theirs = (partial(how, getattr(module, name)) for module in (linalg, scipy.linalg))
    assert_like(ours, theirs, shapes, unit, **keywords)


@pytest.mark.parametrize("case", KEYWORDS, ids=lambda case: case[0])
def test_keywords(case):
    assert_like_scipy(*case, unit=0)


@pytest.mark.parametrize("case", CASES + KEYWORDS, ids=lambda case: case[0])
def test_complex_numbers(case):
    assert_like_scipy(*case, unit=1j)


@pytest.mark.parametrize("kind", [*STRUCTURES, "tridiagonal", "banded", None])
def test_a_transposed_system(kind):
    assert_like_scipy("solve", SYSTEM, plainly, {"assume_a": kind, "transposed": True}, unit=0)


@pytest.mark.parametrize("lower", FLAGS)
@pytest.mark.parametrize("unit", [0, 1j])
def test_eigenvectors_have_the_signs_of_scipy(lower, unit):
    rng = np.random.default_rng(0)
    a = rng.normal(size=(6, 6)) + unit * rng.normal(size=(6, 6))
    ours, theirs = linalg.eigh(ag.Value(a), lower=lower)[1], scipy.linalg.eigh(a, lower=lower)[1]
    np.testing.assert_allclose(ours.data, theirs, atol=1e-12)


def test_a_long_band_needs_no_full_matrix():
    band = np.array([[-1.0], [3.0], [-1.0]]).repeat(200_000, 1)
    slope = ag.grad(lambda ab: linalg.solve_banded((1, 1), ab, np.ones(200_000)).sum())(band)
    np.testing.assert_allclose(slope[:, 1000], -1)


def test_what_scipy_refuses_raises():
    indefinite = ag.Value([[1.0, 2.0], [2.0, 1.0]])
    with pytest.raises(np.linalg.LinAlgError):
        linalg.solve(indefinite, [1, 1], assume_a="pos")
    with pytest.raises(np.linalg.LinAlgError):
        linalg.solveh_banded(indefinite, [1, 1])
    with pytest.raises(ValueError, match="astype"):
        linalg.sqrtm(indefinite)
    compiled = ag.jit(linalg.inv)
    for _ in range(3):
        compiled(np.eye(2))
    with pytest.raises(ValueError, match="infs or NaNs"):
        compiled(np.diag([1, np.inf]))


@pytest.mark.filterwarnings("ignore:.*singular")
def test_a_singular_root_has_no_derivative():
    assert np.isnan(ag.grad(lambda a: linalg.sqrtm(a).sum())(np.diag([1.0, 0.0]))).all()
