"""A gradient has the shape and dtype of its input."""

import numpy as np
import pandas as pd
import pytest

import autograd as ag


def squares(x):
    return np.sum(x * x)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("shape", [(), (1,), (0, 3), (2, 1, 3), (20, 20)])
@pytest.mark.parametrize(
    "function",
    [squares, lambda x: np.sum(x[..., None] * np.ones(4)), lambda x: np.sum(np.floor(x))],
    ids=["squares", "promoted", "flat"],
)
def test_a_gradient_is_like_its_input(function, shape, dtype):
    x = np.ones(shape, dtype)
    v = ag.Value(x)
    function(v).backward()
    for g in (v.grad, ag.grad(function)(x)):
        assert (g.shape, g.dtype) == (shape, dtype)


def test_an_unused_input_gets_zeros_like_itself():
    g = ag.grad(lambda x: 1.0)(np.ones((2, 3), np.float32))
    np.testing.assert_array_equal(g, np.zeros((2, 3), np.float32), strict=True)


def test_float32_stays_float32_on_every_node():
    x = ag.Value(np.ones(3, np.float32))
    a = np.tanh(2.0 * x + 1) ** 2 / 3
    b = np.where(x > 0, np.maximum(a, 0.1), 0.0)
    c = ag.logsumexp(b) + np.mean(b)
    c.backward(1.0)
    assert {t.dtype for v in (x, a, b, c) for t in (v, v.grad)} == {np.dtype(np.float32)}


def test_a_cast_passes_the_gradient_in_the_dtype_of_its_input():
    g = ag.grad(lambda x: squares(x.astype(np.float32)))(np.array([1.0, 2.0]))
    np.testing.assert_array_equal(g, np.array([2.0, 4.0]), strict=True)


MIXED = pd.DataFrame({"a": [1, 3], "b": [True, False]})
INPUTS = {
    "int": 3,
    "bool": True,
    "list": [1, 2],
    "nested list": [[1, 2.5], [3, 4]],
    "range": range(3),
    "uint8": np.array([200, 100], np.uint8),
    "big-endian": np.array([1, 2], ">f8"),
    "strided": np.arange(6.0)[::-2],
    "series": pd.Series([1, 2]),
    "frame": MIXED,
    "objects": MIXED.to_numpy(),
}


@pytest.mark.parametrize("name", INPUTS)
def test_input_as_users_bring_it_becomes_float64(name):
    x, clean = INPUTS[name], np.array(INPUTS[name], np.float64)
    np.testing.assert_array_equal(ag.Value(x).data, clean, strict=True)
    np.testing.assert_array_equal(ag.grad(squares)(x), 2 * clean, strict=True)
    for product in (lambda w: w * x, lambda w: x * w):
        g = ag.grad(lambda w, product=product: np.sum(product(w)))(np.ones(clean.shape))
        np.testing.assert_array_equal(g, clean, strict=True)


@pytest.mark.parametrize(
    "attempt",
    [
        lambda v: ag.grad(lambda x: 1j)(1.0),
        lambda v: v.__setitem__(0, 1j),
        lambda v: v.backward([1j, 1j]),
        lambda v: np.sum(v, initial=1j),
    ],
)
def test_an_imaginary_part_is_not_dropped(attempt):
    with pytest.raises(TypeError, match="complex"):
        attempt(ag.Value([1.0, 2.0]))
