"""A function means the same on Values as on plain numbers, or raises."""

import numbers

import numpy as np
import pandas as pd
import pytest

import autograd as ag

X = np.array([3.0, 4.0])
TYPE_TESTS = [
    lambda x: isinstance(x, np.ndarray),
    lambda x: isinstance(x, float),
    lambda x: isinstance(x * 2, int | float),
    lambda x: isinstance(x, np.generic),
    lambda x: isinstance(np.sum(x), np.floating),
    lambda x: isinstance(x, numbers.Real),
    np.isscalar,
    np.iterable,
]


@pytest.mark.parametrize("x", [X, np.array(2.0), np.float32(2), np.float64(2), 2.0])
@pytest.mark.parametrize("test", TYPE_TESTS)
def test_a_type_test_takes_the_same_branch(test, x):
    def f(x):
        return np.sum(x) * (2 if test(x) else 5)

    for run in ag.value_and_grad(f), ag.jit(ag.value_and_grad(f)):
        assert run(x)[0] == f(x)
    assert ag.jit(f)(x) == f(x)


def test_a_value_is_still_a_value():
    assert isinstance(ag.Value(X), ag.Value) and type(ag.Value(X)) is ag.Value


@pytest.mark.parametrize(
    ("f", "x"),
    [
        (lambda x: np.sum(x**2 if type(x) is np.ndarray else x), X),
        (lambda x: x**2 if type(x) is float else x, 3.0),
        (lambda x: x if hasattr(x, "__len__") else x**2, 3.0),
    ],
)
def test_gradcheck_fails_a_function_that_tells_values_from_plain_numbers(f, x):
    with pytest.raises(ag.GradcheckError, match="than on plain numbers"):
        ag.gradcheck(f, x)


@pytest.mark.parametrize("x", [2.0, 2, np.float64(2)])
@pytest.mark.parametrize(
    "count",
    [
        lambda a: (a > 0) + (a > 1),
        lambda a: (2 * a - 1 > 0) + (0 < abs(-a) ** 2),  # noqa: SIM300
        lambda a: (np.sqrt(a) > 0) + (np.sqrt(a) > 1),
        lambda a: (a * np.float64(1) > 0) + (np.add(a, 1) > 1),
    ],
)
def test_comparisons_of_python_floats_add_as_integers(count, x):
    def f(a):
        return a * a * count(a)

    assert ag.grad(f)(x) == ag.jit(ag.grad(f))(x) == 4 * count(x)
    assert ag.grad(ag.grad(f))(x) == 2 * count(x)


A = pd.Series([1.0, 2.0], index=["p", "q"])
B = pd.Series([10.0, 20.0], index=["q", "p"])
COUNTED = pd.Series([1.0, 2.0], index=[1, 0])
FRAME = pd.DataFrame([[1.0, 2.0], [3.0, 5.0]], index=["p", "q"], columns=["p", "q"])


@pytest.mark.parametrize("wrap", [lambda f: f, ag.jit])
@pytest.mark.parametrize(
    "f",
    [
        lambda w: w * A * B,
        lambda w: B * (A * w),
        lambda w: w * A + w * B,
        lambda w: np.maximum(np.exp(-(w * A)), B),
        lambda w: (w * A) @ B,
        lambda w: w @ FRAME - B,
        lambda w: (FRAME * w).sum(axis=1) - B,
        lambda w: (FRAME * w).T * B,
        lambda w: np.cumsum(w * A) - B,
        lambda w: (w * A)[1:] - (w * A)[:-1],
        lambda w: (w * A)[B > 15],
        lambda w: (w * COUNTED)[0],
        lambda w: (w * A).std(),
        lambda w: (FRAME * w).sum() ** 2,
    ],
)
def test_what_pandas_would_do_differently_raises(f, wrap):
    with pytest.raises(ValueError, match="to_numpy"):
        wrap(ag.grad(lambda w: np.sum(f(w))))(X)


@pytest.mark.parametrize("wrap", [lambda f: f, ag.jit])
@pytest.mark.parametrize(
    "f",
    [
        lambda w: (w * A - A) ** 2,
        lambda w: w @ FRAME - A,
        lambda w: (FRAME * w).sum(axis=1) * A,
        lambda w: np.sum(w * A) + np.mean(w * B),
        lambda w: (w * A).std(ddof=1) + np.std(w * B),
        lambda w: np.diff(w * COUNTED),
        lambda w: (w * pd.Series([1.0, 2.0]))[0],
        lambda w: (w * A)[A > 1],
        lambda w: w * A.to_numpy() * B,
    ],
)
def test_what_pandas_would_do_alike_works(f, wrap):
    def total(w):
        return np.sum(f(w))

    assert wrap(ag.value_and_grad(total))(X)[0] == pytest.approx(total(X))
    assert ag.gradcheck(total, X)


def test_a_differentiated_series_keeps_its_labels():
    assert ag.grad(lambda a: np.sum(a * A))(A).tolist() == [1, 2]
    with pytest.raises(ValueError, match="align"):
        ag.grad(lambda a: np.sum(a * B))(A)


def test_labels_are_aligned_under_no_grad_too():
    with ag.no_grad():
        assert np.sum(ag.Value(X) * A * B) == np.sum(X * A * B)


class Percent(np.ndarray):
    def __array_ufunc__(self, ufunc, method, *args, **kwargs):
        args = [x.view(np.ndarray) / 100 if isinstance(x, Percent) else x for x in args]
        return getattr(ufunc, method)(*args, **kwargs)


class Metres:
    def __array__(self, dtype=None, copy=None):
        return X.copy()

    def __array_ufunc__(self, *args, **kwargs):
        return NotImplemented


@pytest.mark.parametrize("other", [X.view(Percent), Metres()])
@pytest.mark.parametrize(
    "use", [lambda w, a: w * a, lambda w, a: w @ a, np.add, np.dot, lambda w, a: ag.grad(np.sum)(a)]
)
def test_an_array_with_arithmetic_of_its_own_is_refused(use, other):
    with pytest.raises(ag.UnsupportedError, match=rf"{type(other).__name__}.*np\.asarray"):
        use(ag.Value(X), other)
    assert (ag.Value(X) * ag.array(other)).tolist() == [9, 16]


def test_a_subclass_with_numpys_arithmetic_is_an_array(tmp_path):
    mapped = np.memmap(tmp_path / "x", float, "w+", shape=2)
    mapped[:] = X
    assert ag.grad(lambda w: w @ mapped)(X).tolist() == [3, 4]


@pytest.mark.parametrize("inner", [ag.jit, ag.checkpoint])
def test_a_tracked_python_float_stays_one_inside_a_trace(inner):
    stairs = inner(lambda a: a * ((a > 0) + (a > 1)))
    points = [2.0, np.float64(2), 2.0, 0.5]
    assert [ag.grad(stairs)(a) for a in points] == [2, 1, 2, 1]
