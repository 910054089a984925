"""`autograd.numpy` is NumPy, and its conversions, lists and concatenators take Values."""

import importlib
import pickle

import array_api_compat
import einops
import einops.array_api
import numpy
import pandas as pd
import pytest

import autograd as ag
import autograd.numpy as np
from autograd.ops.replacements import REPLACEMENTS
from autograd.testing import REAL
from tests.ops.entries import Entry, checks_of
from tests.ops.shapes.test_rearranging import fixed

X = numpy.array([[0.5, -1.0, 2.0], [1.5, 3.0, -0.25]])
CALLS = {
    "array": "np.array([[x[0, 0], 1], [x[1, 1] ** 2, 2.0]], ndmin=3)",
    "asarray": "np.asarray(x, order='F') * np.asanyarray(x[0, 0]) * np.asarray_chkfinite(x)",
    "layouts": "np.ascontiguousarray(x.T).T * np.asfortranarray(x) * np.require(x, None, ['F'])",
    "r_": "np.r_[x[0], 1, x[1, 1] ** 2, 0:2, [x[0, 0], 3], x[0, 0] : x[0, 1] : 3j]",
    "c_": "np.c_[x[:, 0] ** 2, x, [1, 2]] + np.r_['0,2,0', x[0, :2]]",
    "lists": "np.dot([x[0, 0], 1], [x[1, 1], x[0, 1]]) * np.linalg.norm([x[0, 0], 2])",
    "ufuncs": "np.multiply.reduce([x[0], x[1]]) * np.sin([x[0, 0]]) * np.add.outer([x[0, 0]], 2)",
    "vectorize": "np.vectorize(lambda a, b, k: a * b * k[0], excluded='k')(x, b=x[0], k=[2])",
    "signature": "np.vectorize(lambda a, b: (a @ b, a * b), signature='(n),(n)->(),(n)')(x, x[0])",
}


def function_of(code, module):
    return eval(f"lambda x: {code}", {"np": module})


test_calls = checks_of(
    [
        Entry(
            function_of(code, np),
            REAL,
            name=name,
            reference=function_of(code, numpy),
            forms=fixed((2, 3)),
            examples=2,
        )
        for name, code in CALLS.items()
        if name != "asarray"  # whose test of finiteness is a branch, which vmap refuses
    ]
)


@pytest.mark.parametrize(
    "code",
    [
        CALLS["asarray"],
        *("np.array(x)", "np.array(x, copy=None, ndmin=3)", "np.asarray(x)", "np.asarray(x.T)"),
        *("np.asarray(x, 'f')", "np.asarray(x, copy=True)", "np.asarray(x, order='F')"),
        *("np.ascontiguousarray(x)", "np.ascontiguousarray(x.T)", "np.asfortranarray(x.T)"),
        *("np.require(x[0], None, 'O')", "np.require(x, float, ['C_CONTIGUOUS', 'W'])"),
        *("np.asarray(x[0, 0])", "np.array([x[0, 0].astype('f'), 1.0])", "np.r_[x.astype('f')]"),
    ],
)
def test_a_write_to_the_result_shows_where_it_does_in_numpy(code):
    plain, value = X.copy(), ag.Value(X) * 1
    expected, found = function_of(code, numpy)(plain), function_of(code, np)(value)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    numpy.testing.assert_allclose(found.data, expected)
    expected[...] = found[...] = 7
    assert value.tolist() == plain.tolist()


def test_conversions_refuse_what_numpy_refuses():
    x = ag.Value(X)
    for attempt in (
        lambda: np.asarray(x, "f", copy=False),
        lambda: np.array([x], copy=False),
        lambda: np.asarray_chkfinite(x + np.inf),
        lambda: np.array([x[0], x]),
    ):
        with pytest.raises(ValueError):
            attempt()
    with pytest.raises(ag.ConversionError):
        np.r_[0 : x[0, 2]]
    assert [np.isscalar(y) for y in (x[0, 0], x, np.asarray(x[0, 0]), [x])] == [1, 0, 0, 0]


def test_asarray_drops_labels():
    f = ag.grad(lambda s: np.asarray(s)[0] * np.asarray(s).std())
    assert f(pd.Series([1.0, 3.0], index=[1, 0])).tolist() == [0.5, 0.5]


def test_every_name_of_numpy_is_there():
    names = {}
    exec("from autograd.numpy import *", names)
    assert set(numpy.__all__) <= set(names)
    assert names["array"] is np.array and names["float64"] is numpy.float64
    assert importlib.import_module("autograd.numpy.random").rand is numpy.random.rand
    assert importlib.import_module("autograd.numpy.linalg").LinAlgError is numpy.linalg.LinAlgError
    assert np.fft.fft([1, 1]).tolist() == [2, 0]
    assert not {"zeros", "empty", "ndarray"} & {name for _, name in REPLACEMENTS}


def test_functions_and_ufuncs_pass_for_numpys():
    assert isinstance(np.add, np.ufunc) and np.add == numpy.add and np.abs is np.absolute
    assert (np.add.identity, np.add.nin, np.add.__name__) == (0, 2, "add")
    for function in np.add, np.sum, np.zeros, np.array, np.linalg.inv:
        assert pickle.loads(pickle.dumps(function)) is function


def test_the_array_api_leads_here():
    x = ag.Value(X)
    assert array_api_compat.array_namespace(x) is np
    assert array_api_compat.to_device(x, array_api_compat.device(x)) is x
    assert np.ones_like(x, device=x.device).shape == x.shape
    for library in einops, einops.array_api:

        def f(x, library=library):
            tiled = library.repeat(library.rearrange(x, "a b -> b a"), "b a -> b a c", c=2)
            return library.reduce(tiled**2, "b a c ->", "sum")

        numpy.testing.assert_allclose(ag.grad(f)(X), 4 * X)
        numpy.testing.assert_allclose(ag.jit(ag.grad(f))(X), 4 * X)
