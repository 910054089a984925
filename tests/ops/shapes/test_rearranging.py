"""Stacking, splitting, repeating, padding, diagonals, windows, gathers and grids."""

import cProfile
import functools

import numpy as np
import pytest
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

import autograd as ag
from autograd.testing.strategies import (
    BOOLEAN,
    POSITIVE,
    REAL,
    Domain,
    Form,
    axes_of,
    axis_of,
    shapes,
    single,
)
from tests.ops import entries

Entry = functools.partial(entries.Entry, examples=6)
either = st.sampled_from
OFFSET = st.integers(-2, 2)
POSITION = Domain(-2, 2, int)
MODES = ["constant", "edge", "reflect", "symmetric", "wrap"]


def fixed(*shapes, **keywords):
    return st.fixed_dictionaries(keywords).map(lambda drawn: Form(shapes, drawn))


def axis_or_none(shape):
    return axis_of(shape) | st.none()


def on_pair(function):
    forms = shapes().map(lambda shape: Form([shape, shape]))
    return Entry(function, REAL, REAL, call=lambda x, y: function([x, y]), forms=forms)


def writing(function, *domains, forms):
    def call(x, *args, **keywords):
        x = x + sum(0 * np.sum(arg) for arg in args)  # a Value if any argument is, and as precise
        function(x, *args, **keywords)
        return x

    return Entry(function, REAL, *domains, call=call, forms=forms)


def spaced(function, *domains, **keywords):
    keywords |= {"num": either([4, 2, 1, 0]), "endpoint": st.booleans(), "axis": either([0, -1])}
    return Entry(function, *domains, forms=fixed((2,), (), **keywords))


CUTS = either([2, [1], [3, -1, 9]])
PLANE = {"offset": OFFSET, "axis1": st.just(-1), "axis2": st.just(0)}

ENTRIES = [
    *[Entry(f, REAL) for f in (np.atleast_1d, np.atleast_2d, np.atleast_3d)],
    *map(on_pair, (np.hstack, np.vstack, np.dstack, np.column_stack)),
    Entry(
        np.block,
        REAL,
        REAL,
        call=lambda x, y: np.block([[x, x], [y, 1]]),
        forms=fixed((2, 2), (3,)),
    ),
    Entry(np.append, REAL, REAL, forms=fixed((2, 3), (1, 3), axis=either([0, None]))),
    Entry(np.unstack, REAL, forms=single(1, False, axis=axis_of)),
    Entry(np.array_split, REAL, forms=single(1, indices_or_sections=CUTS, axis=axis_of)),
    Entry(np.split, REAL, forms=fixed((2, 4), indices_or_sections=CUTS, axis=either([0, -1]))),
    *[
        Entry(f, REAL, forms=fixed((2, 4, 2), indices_or_sections=CUTS))
        for f in (np.vsplit, np.hsplit, np.dsplit)
    ],
    Entry(np.tile, REAL, forms=single(reps=either([2, (2, 1), (1, 1, 1, 2), 0]))),
    Entry(
        np.repeat, REAL, forms=fixed((3, 3), repeats=either([2, [2, 0, 1]]), axis=either([0, -1]))
    ),
    Entry(np.resize, REAL, forms=single(0, False, new_shape=either([(3, 3), 2, ()]))),
    Entry(np.roll, REAL, forms=single(1, shift=either([1, -5, (1, 1)]), axis=axis_or_none)),
    Entry(np.flip, REAL, forms=single(axis=axes_of)),
    *[Entry(f, REAL, forms=single(2)) for f in (np.fliplr, np.flipud)],
    Entry(np.rot90, REAL, forms=single(2, k=either([1, 2, -1, 4]), axes=either([(0, 1), (-1, 0)]))),
    Entry(np.delete, REAL, POSITION, forms=fixed((3, 4), (), axis=either([0, -1, None]))),
    Entry(
        np.insert,
        REAL,
        POSITION,
        REAL,
        call=lambda x, at, new, axis: np.insert(x + 0 * new, at, new, axis),
        forms=fixed((2, 3), (2,), (), axis=either([0, -1, None])),
    ),
    Entry(
        np.pad,
        REAL,
        forms=single(1, False, pad_width=either([1, (0, 2), (5, 1)]), mode=either(MODES)),
        examples=15,
    ),
    Entry(
        np.pad,
        REAL,
        REAL,
        call=lambda x, c: np.pad(x + 0 * c[0], 1, constant_values=c),
        forms=fixed((2, 3), (2,)),
        name="pad-by-constants",
    ),
    Entry(np.diag, REAL, forms=fixed((3,), k=OFFSET) | fixed((2, 3), k=OFFSET)),
    Entry(np.diagflat, REAL, forms=fixed((2, 2), k=OFFSET)),
    *[Entry(f, REAL, forms=single(2, **PLANE)) for f in (np.diagonal, np.trace)],
    *[
        Entry(f, REAL, forms=single(2, offset=OFFSET))
        for f in (np.linalg.diagonal, np.linalg.trace)
    ],
    *[Entry(f, REAL, forms=single(1, k=OFFSET)) for f in (np.tril, np.triu)],
    Entry(
        sliding_window_view,
        REAL,
        forms=fixed((4, 5), window_shape=either([(2, 4), (3, 2)]), axis=either([None, (-1, 1)])),
    ),
    Entry(
        np.take,
        REAL,
        POSITION,
        call=lambda a, i, **keywords: np.take(a + 0 * np.sum(i), i, **keywords),
        forms=fixed(
            (2, 3), (2, 2), axis=either([0, -1, None]), mode=either(["raise", "wrap", "clip"])
        ),
    ),
    Entry(np.take_along_axis, REAL, POSITION, forms=fixed((3, 3), (3, 1), axis=either([0, -1]))),
    Entry(np.compress, BOOLEAN, REAL, forms=fixed((3,), (3, 4), axis=either([0, -1, None]))),
    Entry(np.choose, POSITION, REAL, forms=fixed((2, 1), (3, 4), mode=either(["wrap", "clip"]))),
    Entry(np.bincount, Domain(0, 4, int), REAL, forms=fixed((6,), (6,), minlength=either([5, 0]))),
    writing(
        np.put_along_axis, POSITION, REAL, forms=fixed((3, 3), (3, 3), (3,), axis=either([0, -1]))
    ),
    writing(np.copyto, REAL, forms=fixed((2, 3), (3,), where=either([True, [True, False, True]]))),
    writing(np.fill_diagonal, REAL, forms=fixed((5, 3), (2,), wrap=st.booleans())),
    Entry(
        np.meshgrid,
        REAL,
        REAL,
        forms=fixed(
            (2,), (3,), indexing=either(["xy", "ij"]), sparse=st.booleans(), copy=st.booleans()
        ),
    ),
    spaced(np.linspace, REAL, REAL),
    spaced(np.logspace, REAL, REAL, base=either([2.0, [2.0, 3.0]])),
    spaced(np.geomspace, POSITIVE, POSITIVE),
]

test_entry = entries.checks_of(ENTRIES)


@pytest.mark.parametrize("wrap", [lambda f: f, ag.jit])
@pytest.mark.parametrize(
    "keep",
    [
        np.diag,
        np.trace,
        lambda x: np.tril(x).T[0, 0] + np.triu(x)[1, 1],
        lambda x: np.delete(x, [1, 2]),
        lambda x: np.pad(x, 1, "wrap")[1::3, 1::3] / 8 + x[0, 0] * 7 / 32 + x[1, 1] * 7 / 32,
        lambda x: sliding_window_view(x.ravel(), 3)[[0, 1], [0, 2]],
        lambda x: np.compress([1, 0, 0, 1], x),
    ],
)
def test_what_is_left_out_contributes_nothing(keep, wrap):
    def f(x):
        return np.sum(keep(np.sqrt(x)))

    x, harmless = np.array([[1.0, 0.0], [0.0, 4.0]]), np.array([[1.0, 9.0], [9.0, 4.0]])
    for derivative in ag.grad, ag.hessian:
        np.testing.assert_allclose(wrap(derivative(f))(x), derivative(f)(harmless), rtol=1e-14)
    assert ag.jvp(f, (x,), (np.ones((2, 2)),))[1] == pytest.approx(ag.grad(f)(harmless).sum())


@pytest.mark.parametrize(
    "f",
    [
        lambda x, i: np.roll(x, i),
        lambda x, i: np.delete(x, i),
        lambda x, i: np.insert(x, i, 9.0),
        lambda x, i: np.take(x, i),
        lambda x, i: np.bincount((np.arange(4) * i) % 3, x, minlength=3),
        lambda x, i: np.tril(x, i),
    ],
)
def test_one_trace_serves_every_position(f):
    x, traces = np.arange(4.0), []
    batch = ag.vmap(lambda x, i: (traces.append(1), f(x, i))[1], (None, 0))(x, np.arange(-1, 3))
    np.testing.assert_array_equal(batch, [f(x, i) for i in range(-1, 3)])
    assert len(traces) == 1


@pytest.mark.parametrize("is_wide", [False, True])
def test_the_rule_for_windows_loops_over_the_shorter_axis(is_wide):
    def calls(n):
        f = ag.grad(lambda x: sliding_window_view(x, n - 1 if is_wide else 2).sum())
        with cProfile.Profile() as profile:
            gradient = f(np.zeros(n))
        np.testing.assert_array_equal(gradient, [1, *[2] * (n - 2), 1])
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(10) + 100 > calls(1000)


ROWS = np.random.default_rng(0).integers(-4, 4, (2, 600))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "index",
    [
        np.s_[ROWS],
        np.s_[:, ROWS[0]],
        np.s_[..., ROWS.astype(np.int8)],
        np.s_[ROWS[0], :, ROWS[1]],
        np.s_[ROWS[0], ROWS[1]],
        np.s_[1, :, ROWS[0]],
        np.s_[None, 1:, ROWS[0]],
        np.s_[::-1, ROWS[0]],
    ],
)
def test_add_at_on_many_repeats(index, order):
    expected = np.ones((4, 5, 6), order=order)
    x, new = ag.Value(expected), np.random.default_rng(1).normal(size=expected[index].shape)
    np.add.at(expected, index, new)
    np.add.at(x, index, new)
    np.testing.assert_allclose(x.data, expected, rtol=0, atol=1e-13)


@pytest.mark.parametrize("stray", [5, -6])
def test_add_at_checks_each_axis(stray):
    x = ag.Value(np.zeros((4, 5)))
    with pytest.raises(IndexError, match="out of bounds"):
        np.add.at(x, ([2] * 3000, [0] * 2999 + [stray]), np.ones(3000))
    assert not x.data.any()


@pytest.mark.parametrize(
    "write",
    [
        lambda v: np.insert(np.arange(3), 1, v),
        lambda v: np.copyto(np.zeros(3), v),
        lambda v: np.put_along_axis(np.zeros(3), np.array([0]), v, 0),
        lambda v: np.array(v.flat),
        lambda v: ag.grad(ag.jit(lambda v: np.add.at(np.zeros(3, int, like=v), [0], v)))(v),
    ],
)
def test_no_write_drops_a_gradient(write):
    with pytest.raises(ag.ConversionError):
        write(ag.Value([1.5]))
