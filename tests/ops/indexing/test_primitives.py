import numpy as np
from hypothesis import strategies as st

from autograd.testing.strategies import (
    BOOLEAN,
    REAL,
    Domain,
    Form,
    indices,
    shapes,
    shrunk,
    single,
)
from tests.ops.entries import Entry, checks_of


@st.composite
def writes(draw):
    shape = draw(shapes(1))
    index = draw(indices(shape))
    return Form([shape, draw(shrunk(np.empty(shape)[index].shape))], {"index": index})


def getitem(x, index):
    return x[index]


def setitem(x, new, index):
    x = x + 0 * np.sum(new)  # a copy, and a Value if either is
    x[index] = new
    return x


def add_at(x, new, index):
    x = x + 0 * np.sum(new)
    np.add.at(x, index, new)
    return x


POSITION = Domain(-2, 2, int)
# Arrays that are adjacent or apart, first or last, and beside integers, new axes and an ellipsis.
PATTERNS = {
    "i": lambda i, j: np.s_[i],
    ":, i": lambda i, j: np.s_[:, i],
    "..., i": lambda i, j: np.s_[..., i],
    "i, j": lambda i, j: np.s_[i, j],
    "1:, i, j": lambda i, j: np.s_[1:, i, j],
    "i, :, j": lambda i, j: np.s_[i, :, j],
    "0, :, i": lambda i, j: np.s_[0, :, i],
    ":, 1, i": lambda i, j: np.s_[:, 1, i],
    "None, i, None, j": lambda i, j: np.s_[None, i, None, j],
    ":, i, ..., j": lambda i, j: np.s_[:, i, ..., j],
}


@st.composite
def index_arguments(draw, writing):
    shape, picked = draw(st.permutations([2, 3, 4])), draw(shapes(0, 2))
    pattern = draw(st.sampled_from(list(PATTERNS)))
    positions = [draw(shrunk(picked)) for _ in "ij"]
    part = np.empty(shape)[PATTERNS[pattern](*[np.zeros(p, int) for p in positions])]
    new = [draw(shrunk(part.shape))] if writing else []
    return Form([tuple(shape), *new, *positions], {"pattern": pattern})


def by_arguments(function, name, *domains):
    """The entry in which the index arrays are arguments, and so are traced and batched."""

    def call(*args, pattern):
        *arrays, i, j = args
        x = arrays[0] + 0 * np.sum(i) + 0 * np.sum(j)  # a Value if any argument is
        return function(x, *arrays[1:], PATTERNS[pattern](i, j))

    forms = index_arguments(writing=len(domains) == 2)
    return Entry(call, *domains, POSITION, POSITION, forms=forms, name=name, examples=60)


def write_few(x):
    """With a repeat, and into so many places that the last writes are found by a sort."""
    y = np.zeros(60, x.dtype, like=x)
    y[[7, 2, -53]] = x
    return y


ENTRIES = [
    by_arguments(getitem, "getitem-by-arguments", REAL),
    by_arguments(setitem, "setitem-by-arguments", REAL, REAL),
    by_arguments(add_at, "add.at-by-arguments", REAL, REAL),
    Entry(getitem, REAL, forms=single(index=indices), name="getitem", examples=150),
    Entry(setitem, REAL, REAL, forms=writes(), name="setitem", examples=150),
    Entry(write_few, REAL, forms=st.just(Form(((3,),), {}))),
    Entry((np.add, "at"), REAL, REAL, call=add_at, forms=writes(), examples=50),
    Entry(np.nonzero, BOOLEAN, forms=single(1)),
    Entry(np.where, BOOLEAN, forms=single(1), name="where-alone"),
]

test_entry = checks_of(ENTRIES)
