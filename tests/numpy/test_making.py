"""Inside a transform, new arrays take Values. Everywhere else they are NumPy's."""

import numpy
import pytest
import scipy.linalg
import scipy.ndimage

import autograd as ag
import autograd.numpy as np

X = numpy.array([0.5, -1.0])
MAKERS = [
    *("zeros(2)", "empty(2)", "ones(2)", "full(2, 3.0)", "eye(2)[0]", "identity(2)[1]"),
    *("ndarray(2)", "zeros_like(X)", "ones_like([1.0, 2.0])", "empty_like(X)", "full_like(X, 2)"),
    *("zeros(2, complex)", "full(2, x[0])", "full_like(X, x[0])", "zeros_like([x[0], 1])"),
]


def cubes(x, maker="zeros(2)"):
    y = eval(maker, {"X": X, "x": x}, vars(np))
    assert isinstance(y, np.ndarray)
    y[0] = x[0] ** 3
    y[1:] = x[1:] ** 2
    y[1] *= x[1]
    return np.sum(y).real


def buffered(x):
    y = np.zeros(2)
    y[0] = x[0] ** 3
    y[1] += x[1] ** 3
    return np.sum(y)


@pytest.mark.parametrize("maker", MAKERS)
def test_values_can_be_assigned(maker):
    numpy.testing.assert_allclose(ag.grad(cubes)(X, maker), 3 * X**2)


@pytest.mark.parametrize(
    "wrapped",
    [
        buffered,
        ag.jit(buffered),
        ag.pure(buffered),
        ag.checkpoint(buffered),
        lambda x: ag.vmap(buffered)(np.stack([x, x])).mean(),
        lambda x: ag.scan(lambda total, row: (total + buffered(row), None), 0.0, x[None])[0],
    ],
)
def test_under_other_transforms(wrapped):
    compiled = ag.jit(ag.grad(wrapped))
    for scale in range(1, 12):  # often enough for deferred evaluation to begin
        x = scale * X
        for gradient in ag.grad(wrapped), compiled:
            numpy.testing.assert_allclose(gradient(x), 3 * x**2)
    numpy.testing.assert_allclose(wrapped(X), np.sum(X**3))
    numpy.testing.assert_allclose(ag.hessian(wrapped)(X), np.diag(6 * X))


@pytest.mark.parametrize("transform", [ag.grad, lambda f: ag.jit(ag.grad(f))])
def test_until_then_it_serves_as_a_plain_array(transform):
    def f(x):
        y, total = np.ones(2), numpy.zeros(2)
        assert y.flags.c_contiguous and y.strides == (8,) and len(y.tobytes()) == 16
        np.dot(scipy.linalg.inv(np.eye(2) / 2), y, out=y)
        np.add(y, 1, out=y)
        np.asarray(y)[0] = 1
        total += scipy.ndimage.maximum_filter(y, 1)
        assert type(np.zeros(2, int)) is numpy.ndarray and float(y[0]) == 1
        return x @ total

    assert transform(f)(X).tolist() == [1, 3]


def test_elsewhere_they_are_plain():
    def forward(x):
        assert type(np.zeros(2)) is numpy.ndarray
        return ag.grad(buffered)(x)

    def rule(g, out, x):
        assert type(np.zeros(2)) is numpy.ndarray
        return g * 6 * x

    squares = ag.primitive(forward, rule)
    numpy.testing.assert_allclose(ag.grad(lambda x: squares(x).sum())(X), 6 * X)
    numpy.testing.assert_allclose(ag.jit(squares)(X), 3 * X**2)
    assert type(np.zeros(2)) is type(np.ndarray(2)) is numpy.ndarray
    with pytest.raises(ag.ConversionError, match="like="):
        np.zeros(2)[:] = ag.Value(X)


def test_ndarray_is_still_a_class():
    class Tagged(np.ndarray):
        pass

    assert isinstance(X.view(Tagged), Tagged) and type(Tagged(2)) is Tagged
    assert not isinstance(X, Tagged) and issubclass(numpy.matrix, np.ndarray)
    assert isinstance(X, np.ndarray | list) and not isinstance(1.0, np.ndarray)
