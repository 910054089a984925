import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import strategies as st

import autograd as ag
from autograd.testing.strategies import REAL, Form
from tests.ops.entries import Entry, checks_of

MODES = ["valid", "same", "full"]
VECTOR = st.tuples(st.integers(1, 7))
FORMS = st.builds(
    lambda a, v, mode: Form([a, v], {"mode": mode}), VECTOR, VECTOR, st.sampled_from(MODES)
)

ENTRIES = [Entry(function, REAL, REAL, forms=FORMS) for function in (np.correlate, np.convolve)]

test_entry = checks_of(ENTRIES)


@pytest.mark.parametrize("function", [np.correlate, np.convolve])
@pytest.mark.parametrize("mode", MODES)
def test_an_infinite_element_reaches_only_the_lags_that_it_does_in_numpy(function, mode):
    for n, m in itertools.product(range(1, 6), repeat=2):
        a, v = np.arange(1.0, n + 1), np.array([np.inf, *range(2, m + 1)])
        expected = function(a, v, mode)
        np.testing.assert_array_equal(function(ag.Value(a), v, mode).data, expected)
        mapped = ag.vmap(lambda a, v: function(a, v, mode))(np.stack([a, a]), np.stack([v, v]))
        np.testing.assert_array_equal(mapped, [expected] * 2)


@pytest.mark.parametrize("mode", MODES)
def test_memory_is_linear_at_second_order(mode):
    point = (np.ones(4000), np.ones(1000))
    product = ag.hvp(lambda av: np.sum(np.convolve(*av, mode) ** 2))
    tracemalloc.start()
    product(point, point)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * point[0].nbytes


@pytest.mark.parametrize("args", [([],), ([[1.0]],), ([1.0], "wrap")])
def test_what_numpy_refuses_is_refused(args):
    for a in (np.ones(3), ag.Value(np.ones(3))):
        with pytest.raises(ValueError):
            np.convolve(a, *args)
