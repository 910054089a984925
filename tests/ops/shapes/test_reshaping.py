import math

import numpy as np
from hypothesis import strategies as st

import autograd as ag
from autograd.testing.strategies import REAL, Form, axis_of, shapes, shrunk, single
from tests.ops.entries import Entry, checks_of

ORDERS = st.sampled_from("CF")


def reshapings(shape):
    return st.sampled_from([shape[::-1], -1, (1, -1), (math.prod(shape), 1)])


def permutations(shape):
    return st.none() | st.permutations(range(len(shape)))


def unit_axes(shape):
    return st.sampled_from([None, *[axis for axis, side in enumerate(shape) if side == 1]])


@st.composite
def stretched(draw):
    shape = draw(shapes())
    return Form([draw(shrunk(shape))], {"shape": shape})


@st.composite
def joinable(draw):
    shape = draw(shapes(1))
    axis = draw(axis_of(shape))
    at = axis % len(shape)
    parts = [(*shape[:at], side, *shape[at + 1 :]) for side in draw(shapes(3, 3))]
    return Form(parts, {"axis": draw(st.sampled_from([axis, axis, None]))})


@st.composite
def stackable(draw):
    shape = draw(shapes())
    return Form([shape, shape], {"axis": draw(axis_of((*shape, 2)))})


def of_list(function):
    return lambda *parts, **keywords: function(parts, **keywords)


def nested(array):
    return lambda x, y: array([[x, y], [y, x]])


ENTRIES = [
    Entry(np.reshape, REAL, forms=single(shape=reshapings, order=ORDERS)),
    Entry(np.ravel, REAL, forms=single(order=ORDERS)),
    Entry(np.ravel, REAL, call=lambda x: x.flatten("F"), name="flatten"),
    Entry(np.transpose, REAL, forms=single(axes=permutations)),
    Entry(np.swapaxes, REAL, forms=single(1, axis1=axis_of, axis2=axis_of)),
    *[Entry(f, REAL, forms=single(2)) for f in (np.matrix_transpose, np.linalg.matrix_transpose)],
    Entry(np.moveaxis, REAL, forms=single(1, source=axis_of, destination=axis_of)),
    Entry(np.rollaxis, REAL, forms=single(1, axis=axis_of, start=axis_of), examples=8),
    Entry(np.broadcast_arrays, REAL, REAL, examples=8),
    Entry(np.expand_dims, REAL, forms=single(axis=lambda s: axis_of((*s, 1)) | st.just((0, -1)))),
    Entry(np.squeeze, REAL, forms=single(axis=unit_axes)),
    Entry(np.broadcast_to, REAL, forms=stretched()),
    Entry(np.concatenate, REAL, REAL, REAL, call=of_list(np.concatenate), forms=joinable()),
    Entry(np.stack, REAL, REAL, call=of_list(np.stack), forms=stackable()),
    Entry(
        ag.array,
        REAL,
        REAL,
        call=nested(ag.array),
        reference=nested(np.array),
        forms=shapes(1).map(lambda shape: Form([shape, shape])),
    ),
    *[Entry(f, REAL) for f in (np.shape, np.ndim, np.size)],
    Entry(
        np.may_share_memory,
        REAL,
        call=lambda x: np.may_share_memory(x, x) or np.ndim(x) == 0 or np.size(x) == 0,
    ),
    Entry(np.result_type, REAL, REAL, call=lambda x, y: np.result_type(x, y).itemsize),
]

test_entry = checks_of(ENTRIES)
