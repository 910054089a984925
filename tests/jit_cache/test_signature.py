"""Arguments keep the meaning that Python and NumPy give them."""

import collections
import math

import numpy as np
import pandas as pd
import pytest

import autograd as ag
from tests.compiler.inspection import programs

pytestmark = pytest.mark.filterwarnings("ignore:ag.jit runs")

X = np.array([0.5, -1.5, 2.0])
BYTES = np.array([0, 5, 200], np.uint8)


def assert_agrees(function, *calls):
    compiled = ag.jit(function)
    for args in calls:
        np.testing.assert_array_equal(compiled(*args), function(*args), strict=True)
    return compiled


def test_an_integer_is_not_wrapped_into_a_narrow_dtype():
    assert_agrees(lambda x, n: x < n, *[(BYTES, n) for n in [*range(6), 300, -1, 7]])
    compiled = assert_agrees(lambda x, n: x + n, *[(BYTES, n) for n in range(6)])
    with pytest.raises(OverflowError, match="300"):
        compiled(BYTES, 300)


def test_an_integer_repeats_a_sequence():
    assert_agrees(lambda x, n: x * len((1,) * n), *[(X, n) for n in range(8)])


def test_comparisons_of_python_numbers_add_as_integers():
    assert_agrees(lambda x, a: x * ((a > 0) + (a > 1)), (X, 2.0), (X, 0.5))


def test_an_error_that_the_function_catches_is_a_branch():
    def function(x, i):
        try:
            return x[i]
        except IndexError:
            return x[:1] * 0

    assert_agrees(function, (X, np.array([7])), (X, np.array([1])))


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_guards_tell_zeros_and_nan_apart(dtype):
    calls = [(np.array([x], dtype),) for x in (0.0, -0.0, np.nan, 0.0, np.nan)]
    assert len(programs(assert_agrees(lambda x: math.copysign(1, x.item()), *calls))) == 3


def test_booleans_add_as_or():
    def function(flags):
        flags = flags.copy()
        np.add.at(flags, slice(2), True)
        return flags & flags[:2].sum(dtype=bool)

    assert_agrees(function, [np.array([True, False, False])])


@pytest.mark.parametrize("orders", ["CFC", "FCF"])
def test_the_layout_decides_whether_a_reshape_is_a_view(orders):
    def function(x):
        y = x * 2
        y.reshape(-1)[0] = 7
        return y

    assert_agrees(function, *[[np.ones((2, 3), order=order)] for order in orders])


def test_the_order_of_a_dict_counts_inside_a_named_tuple():
    Box = collections.namedtuple("Box", "items")
    calls = [Box({"a": X, "b": -X})], [Box({"b": -X, "a": X})]
    assert_agrees(lambda box: next(iter(box.items.values())), *calls)


def test_equal_slices_and_methods_compile_once():
    class Scaler:
        def apply(self, x):
            return 2 * x

    scaler = Scaler()
    calls = [(scaler.apply, X, slice(stop)) for stop in (1, 2, 1, 2)]
    assert len(programs(assert_agrees(lambda f, x, part: f(x[part]), *calls))) == 2


def test_one_program_serves_arrays_and_values_in_any_layout():
    slices = [np.arange(3.0 * n).reshape(3, n)[:, :2] for n in range(2, 20)]
    compiled = assert_agrees(lambda x: np.sum(x.ravel() ** 2), *[(x,) for x in slices])
    with ag.no_grad():
        assert [compiled(ag.Value(slices[0])) for _ in range(2)] == [55, 55]
    assert repr(compiled).endswith("traced 1, reused 19, run eagerly 0>")


def test_a_function_that_shows_the_layout_is_traced_for_each():
    def through_reshape(x):
        y = x * 1
        y.reshape(-1)[0] = 9
        return y

    square = np.arange(4.0).reshape(2, 2)
    for function in through_reshape, lambda x: x.ravel("K"), ag.checkpoint(through_reshape):
        assert_agrees(function, *[(square,), (square.T,)] * 2)


def test_the_repr_tells_of_calls_that_ran_eagerly():
    compiled = assert_agrees(lambda x: x * x.item(), *[(np.float64(n),) for n in range(10)])
    assert repr(compiled).endswith("traced 8, reused 0, run eagerly 2>")


@pytest.mark.parametrize("step", [1, -1])
def test_an_update_in_place_reaches_the_scalars_that_it_reaches_eagerly(step):
    def bump(x):
        x += 1
        return x * 2

    compiled = ag.jit(bump)
    makers = [np.float64, np.array, ag.Value, lambda x: ag.Value(x) * 1][::step]
    for make in makers * 2:
        ours, theirs = make(1.0), make(1.0)
        with ag.no_grad():
            assert (compiled(ours), ours.item()) == (bump(theirs), theirs.item())


def test_a_scalar_leaf_is_updated_by_an_argument_only_if_that_is_marked_constant():
    def step(w, change, mark):
        w -= mark(change)

    w = ag.Value(1.0)
    with pytest.raises(ag.TraceError, match="stop_gradient"):
        ag.jit(step)(w, 0.25, np.positive)
    ag.jit(step)(w, 0.25, ag.stop_gradient)
    assert w.item() == 0.75


class Percent(np.ndarray):
    def sum(self):
        return np.asarray(self).sum() / 100


@pytest.mark.parametrize(
    ("function", "make"),
    [
        (lambda a: a.std(), pd.Series),
        (lambda a: (a["p"] * X).var(), lambda x: pd.DataFrame({"p": x})),
        (lambda a: (a + a[::-1]).to_numpy(), pd.Series),
        (lambda a: a.sum(), lambda x: x.view(Percent)),
        (lambda a: a.mean(), lambda x: np.ma.array(x, mask=[1, 0, 0])),
        (lambda a: np.array([1.0] + a), np.ndarray.tolist),  # noqa: RUF005
        (lambda a: np.array(a * 2), np.ndarray.tolist),
        (lambda a: np.array(a[0] + a[1]), lambda x: [x.tolist(), [1, 2, 3]]),
    ],
)
def test_arguments_that_are_no_plain_arrays_keep_their_meaning(function, make):
    with pytest.warns(UserWarning, match="ag.jit runs"):
        compiled = assert_agrees(function, *[[make(X * k)] for k in range(12)])
    assert len(programs(compiled)) <= 8


def test_a_list_is_known_by_its_numbers():
    lists = [[1, 2], [1, 2], [1.0, 2.0], [0.0], [-0.0], [1, 2]]
    compiled = assert_agrees(lambda c: np.copysign(1, c) * np.array(c), *zip(lists))
    assert len(programs(compiled)) == 4
    assert_agrees(ag.grad(lambda c: np.sum(c**2)), [[1.0, 2.0]], [[3.0, 4.0]])
    with pytest.raises(TypeError, match="reaches the function as a list"):
        ag.jit(lambda c: c * 2.5)([1.0, 2.0])


def test_a_memory_map_is_a_plain_array(tmp_path):
    mapped = np.memmap(tmp_path / "numbers", float, "w+", shape=3)
    compiled = ag.jit(np.sum)
    for mapped[:] in X, 2 * X:
        assert compiled(mapped) == mapped.sum()
    assert len(programs(compiled)) == 1
