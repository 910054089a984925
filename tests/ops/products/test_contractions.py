import tracemalloc

import numpy as np
import pytest
from hypothesis import strategies as st

import autograd as ag
from autograd.testing.strategies import REAL, Form, shapes, shrunk, stacks
from tests.ops.entries import Entry, checks_of


@st.composite
def sums(draw, count):
    """Subscripts with repeats and ellipses, for shapes that broadcast."""
    sides = dict(zip("ijkB", draw(shapes(4, 4))))
    hidden = draw(st.just(()) | shapes(1, 1))
    texts, operands = [], []
    for _ in range(count):
        letters = draw(st.text("ijkB", max_size=3))
        own = {letter: draw(st.sampled_from([n, n, n, 1])) for letter, n in sides.items()}
        at, dots = draw(st.integers(0, len(letters))), draw(shrunk(hidden))
        shape = [own[letter] for letter in letters]
        texts.append(letters[:at] + "..." * bool(hidden) + letters[at:])
        operands.append((*shape[:at], *dots, *shape[at:]))
    subscripts = ", ".join(texts)
    if draw(st.integers(0, 3)):
        used = draw(st.permutations(sorted(set(subscripts) & set(sides))))
        kept = [*used[: draw(st.integers(0, len(used)))], "..."]
        subscripts += "->" + "".join(draw(st.permutations(kept)))
    return Form(operands, {"subscripts": subscripts})


def einsum(*arrays, subscripts):
    return np.einsum(subscripts, *arrays)


@st.composite
def paired_axes(draw):
    a, free = draw(shapes()), draw(shapes(max_dims=2))
    count = draw(st.integers(0, len(a)))
    if draw(st.booleans()):
        return Form([a, a[len(a) - count :] + free], {"axes": count})
    of_a = draw(st.permutations(range(-len(a), 0)))[:count]
    order = draw(st.permutations(range(count + len(free))))
    b = [*[a[axis] for axis in of_a], *free]
    axes = (of_a, [order.index(k) for k in range(count)])
    return Form([a, tuple([b[k] for k in order])], {"axes": axes})


@st.composite
def inner_shapes(draw):
    a, b = draw(shapes()), draw(shapes())
    return Form([a, (*b[:-1], a[-1]) if a and b else b])


ENTRIES = [
    *[
        Entry(np.einsum, *[REAL] * n, call=einsum, name=f"einsum of {n}", forms=sums(n))
        for n in (1, 2, 3)
    ],
    Entry(np.tensordot, REAL, REAL, forms=paired_axes()),
    Entry(np.linalg.tensordot, REAL, REAL, forms=paired_axes(), examples=5),
    Entry(np.inner, REAL, REAL, forms=inner_shapes() | stacks("i", "i"), examples=12),
]

test_entry = checks_of(ENTRIES)

rng = np.random.default_rng(0)


@pytest.mark.parametrize(
    "subscripts",
    [
        *["bhij,bjk->bhik", "bhij,bj->bhi", "abij,jk->kabi", "ijk,kjl->il", "ijk,kj->i"],
        *["abi,icd->cadb", "bij,bji->b", "iii->i", "iji->j", "ij,jk,kl,lm,mn,ni->", "i,j,k->kij"],
    ],
)
def test_every_kind_of_pair_gives_numpys_sum(subscripts):
    sides = dict(zip("abcdhijklmn", [2, 3, 4, 2, 4, 3, 2, 4, 3, 2, 5]))
    texts = subscripts.split("->")[0].split(",")
    arrays = [rng.normal(size=[sides[letter] for letter in text]) for text in texts]
    result = np.einsum(subscripts, *map(ag.Value, arrays))
    np.testing.assert_allclose(result.data, np.einsum(subscripts, *arrays), atol=1e-12, strict=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda a: np.einsum(a, [0, 30], a, [30, 1]),
        lambda a: np.einsum(a, [..., 27], a, (27, 3), [3, ...]),
        lambda a: np.einsum(a, [27, 3]),
        lambda a: np.einsum(b"ij->ji", a),
        lambda a: np.einsum("ij,j,->i", a, [1, 2, 3], 2),
        lambda a: np.einsum("ij->i", a, dtype=np.float32, casting="same_kind"),
        lambda a: np.einsum("ij,jk,kl", a, a, a, optimize="greedy"),
        lambda a: np.einsum("ij,jk,kl", a, a, a, optimize=True),
        lambda a: np.einsum("ij,jk,kl", a, a, a, optimize=["einsum_path", (1, 2), (0, 1)]),
        lambda a: np.einsum("ij,jk,kl", a, a, a, optimize=["einsum_path", (0, 1, 2)]),
    ],
)
def test_every_way_to_call_einsum(call):
    a = np.arange(9.0).reshape(3, 3)
    np.testing.assert_array_equal(call(ag.Value(a)).data, call(a), strict=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda a: np.einsum("ii", a),
        lambda a: np.einsum("ii", a[:1]),
        lambda a: np.einsum("ij,ij", a, a.T),
        lambda a: np.einsum("ij->ii", a),
        lambda a: np.einsum("ij->k", a),
        lambda a: np.einsum("i", a),
        lambda a: np.einsum("...j->j", a),
        lambda a: np.einsum(a, [0, -1]),
        lambda a: np.einsum("ij->i", a, dtype=np.float32),
        lambda a: np.tensordot(a, a, 1),
        lambda a: np.tensordot(a, a[:1], (0, 0)),
        lambda a: np.inner(a, a.T),
    ],
)
def test_what_numpy_refuses_is_refused(call):
    with pytest.raises((ValueError, TypeError)) as theirs:
        call(np.ones((2, 3)))
    with pytest.raises(ValueError if isinstance(theirs.value, ValueError) else TypeError):
        call(ag.Value(np.ones((2, 3))))


def test_einsum_of_one_operand_is_a_view_and_of_two_is_not():
    a = ag.Value(np.ones((2, 2))) * 1
    views = np.einsum("ij", a), np.einsum("ji", a), np.einsum("ii->i", a)
    product = np.einsum("ij,->ij", a, 1.0)
    a[0, 0] = 5
    assert [view.data.flat[0] for view in views] == [5, 5, 5]
    assert product.data[0, 0] == 1


@pytest.mark.parametrize(
    "chain",
    [
        lambda a, x: np.einsum("ij,jk,kl,l->i", a, a, a, x),
        lambda a, x: np.linalg.multi_dot([a, a, a, x]),
    ],
)
@ag.eager()  # trying a call on made-up numbers takes memory
def test_a_chain_that_ends_in_a_vector_multiplies_no_two_matrices(chain):
    a, x = rng.normal(size=(300, 300)), rng.normal(size=300)
    tracked = ag.Value(a)
    tracemalloc.start()
    try:
        found = chain(tracked, x)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < a.nbytes / 2
    np.testing.assert_allclose(found.data, a @ a @ a @ x)
