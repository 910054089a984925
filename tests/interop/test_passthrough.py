import importlib
import math
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from math import exp

import numpy as np
import pytest
from numpy import asarray

import autograd as ag
from autograd.util.stand_ins import StandIn

X = np.array([0.3, 0.8])
ORIGINALS = np.asarray, math.exp, np.zeros, np.empty


def foreign(x):
    x = asarray(x, dtype=float)
    return np.array([exp(x[0]), math.sin(x[1])]).sum()


def slope(x):
    return np.array([np.exp(x[0]), np.cos(x[1])])


@pytest.fixture(autouse=True)
def nothing_stays_patched():
    yield
    for now, before in zip((np.asarray, math.exp, asarray, exp), ORIGINALS[:2] * 2):
        assert now is before


through = ag.passthrough
COMPOSITIONS = {
    "grad outside": lambda f: ag.grad(through(f)),
    "grad inside": lambda f: through(ag.grad(f)),
    "nested": lambda f: through(ag.grad(through(through(f)))),
    "jit outside": lambda f: ag.jit(ag.grad(through(f))),
    "jit between": lambda f: ag.grad(ag.jit(through(f))),
    "jit inside": lambda f: ag.grad(through(ag.jit(f))),
    "jit of grad inside": lambda f: through(ag.jit(ag.grad(f))),
    "checkpoint outside": lambda f: ag.grad(ag.checkpoint(through(f))),
    "checkpoint inside": lambda f: ag.grad(through(ag.checkpoint(f))),
    "vmap outside": lambda f: lambda x: ag.vmap(ag.grad(through(f)))(np.stack([X, x]))[1],
    "vmap inside": lambda f: lambda x: through(ag.vmap(ag.grad(f)))(np.stack([X, x]))[1],
    "pickled": lambda f: pickle.loads(pickle.dumps(ag.grad(through(f)))),
}


@pytest.mark.parametrize("name", COMPOSITIONS)
def test_composes(name):
    gradient = COMPOSITIONS[name](foreign)
    for x in X, 2 * X, 3 * X:
        np.testing.assert_allclose(gradient(x), slope(x))


def test_second_order():
    np.testing.assert_allclose(ag.hessian(through(foreign))(X), np.diag([exp(0.3), -np.sin(0.8)]))


def test_a_loop_of_backward_calls():
    w, f = ag.Value(X), through(foreign)
    for _ in range(30):
        w.grad = None
        f(w).backward()
        np.testing.assert_allclose(w.grad, slope(w.data))
        w.data -= 0.01 * w.grad


@pytest.mark.parametrize("name", ["jit outside", "jit inside"])
def test_jit_does_not_take_patching_for_a_change(name):
    runs = []

    def counted(x):
        runs.append(None)
        return foreign(x)

    gradient = COMPOSITIONS[name](counted)
    gradient(X)
    before = len(runs)
    gradient(2 * X), gradient(3 * X)
    assert len(runs) == before


def test_is_off_by_default():
    ag.grad(through(foreign))(X)
    with pytest.raises(ag.ConversionError):
        ag.grad(foreign)(X)


def test_plain_calls_are_as_before():
    def plain():
        assert asarray(X) is X and type(exp(1)) is float and math.fsum(iter([1, 2])) == 3
        assert np.zeros is ORIGINALS[2] and np.empty is ORIGINALS[3]
        assert {ORIGINALS[0]: 1}[np.asarray] and np.asarray.__name__ == "asarray"
        assert type(np.asarray([1.0], like=ag.Value(1.0))) is ag.Value
        return pickle.dumps(math.exp)

    assert pickle.loads(through(plain)()) is math.exp


def test_the_function_may_be_a_replaced_one():
    assert ag.grad(through(math.exp))(0.0) == 1


def test_an_error_restores_the_names():
    with pytest.raises(ZeroDivisionError):
        through(through(lambda: 1 / 0))()


def test_other_threads_are_not_affected():
    with ThreadPoolExecutor(1) as pool:
        error = through(lambda: pool.submit(foreign, ag.Value(X)).exception())()
    assert isinstance(error, ag.ConversionError)


def test_a_thread_outlasts_the_one_that_patched():
    has_entered, has_left = threading.Event(), threading.Event()

    def late(x):
        has_entered.set()
        assert has_left.wait(30)
        return foreign(x)

    def early():
        future = pool.submit(ag.grad(through(late)), X)
        assert has_entered.wait(30)
        return future

    with ThreadPoolExecutor(1) as pool:
        future = through(early)()
        has_left.set()
        np.testing.assert_allclose(future.result(), slope(X))


def test_many_threads():
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(ag.grad(through(foreign)), [X] * 100):
            np.testing.assert_allclose(found, slope(X))


@pytest.mark.parametrize("in_another_thread", [False, True])
def test_a_module_imported_meanwhile(tmp_path, monkeypatch, in_another_thread):
    (tmp_path / "latecomer.py").write_text("from math import exp\nf = lambda x: exp(x)\n")
    monkeypatch.syspath_prepend(tmp_path)

    def f(x):
        if in_another_thread:
            with ThreadPoolExecutor(1) as pool:
                pool.submit(importlib.import_module, "latecomer").result()
        return importlib.import_module("latecomer").f(x)

    assert ag.grad(through(f))(0.0) == 1
    assert sys.modules.pop("latecomer").exp is math.exp
    assert type(math.exp) is not StandIn


def test_globals_that_are_no_module():
    namespace = {}
    exec("from math import exp\nf = lambda x: exp(x)", namespace)
    assert ag.grad(through(namespace["f"]))(0.0) == 1
    assert namespace["exp"] is math.exp


@pytest.mark.parametrize("read", [lambda v: v.item(), lambda v: v.tolist(), lambda v: v.data])
def test_taking_the_numbers_out_raises(read):
    with pytest.raises(ag.ConversionError, match="stop_gradient"):
        ag.grad(through(lambda x: x * read(x)))(2.0)
    assert ag.grad(through(lambda x: x * read(ag.stop_gradient(x))))(2.0) == 2


def test_our_own_code_sees_the_originals():
    w = ag.Value(X)
    scaled = ag.primitive(lambda x: x * asarray(w), lambda g, out, x: g)
    with pytest.raises(ag.ConversionError):
        through(scaled)(w)
    with pytest.raises(ag.ConversionError):
        through(lambda: np.copyto(np.zeros(2), w))()


ONE = "sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh asin acos atan"
ONE += " asinh atanh fabs degrees radians erf erfc gamma lgamma"
MATH = {name: lambda x, name=name: getattr(math, name)(x[0]) for name in ONE.split()}
for _name in ("log", "pow", "atan2", "copysign", "fmod", "hypot"):
    MATH[f"{_name} of two"] = lambda x, name=_name: getattr(math, name)(x[1], x[0])
MATH |= {
    "acosh": lambda x: math.acosh(1 + x[0]),
    "hypot": lambda x: math.hypot(*x, 2),
    "dist": lambda x: math.dist(x, (1, 2)),
    "fsum": lambda x: math.fsum(t for t in (1e20, x[0], -1e20, x[1])),
    "floor": lambda x: x[0] * (math.floor(9 * x[1]) + math.ceil(x[1]) + math.trunc(-x[1])),
    "tests": lambda x: x[0] * (math.isfinite(x[1]) + math.isnan(x[1]) + math.isclose(x[0], 1)),
}


@pytest.mark.parametrize("name", MATH)
def test_math(name):
    f = MATH[name]
    value, found = ag.value_and_grad(through(f))(X)
    np.testing.assert_allclose(value, f(X))
    differences = [(f(X + h) - f(X - h)) / 2e-6 for h in np.eye(2) * 1e-6]
    np.testing.assert_allclose(found, differences, rtol=1e-6)


def test_math_raises_where_python_does():
    root = ag.jit(ag.grad(through(lambda x: math.sqrt(x))))
    assert root(4.0) == 0.25
    with pytest.raises(ValueError, match=r"domain|nonnegative"):
        root(-1.0)
    with pytest.raises(OverflowError):
        ag.grad(through(math.exp))(1e3)
    with pytest.raises(TypeError, match="scalars"):
        through(math.exp)(ag.Value(X))


def test_values_that_may_share_memory():
    w = ag.Value(X)
    assert np.may_share_memory(w, w[1:]) and np.may_share_memory(w, w.data)
    assert not np.may_share_memory(w, w * 2)


def test_a_function_that_was_vectorized_before():
    square = np.vectorize(lambda t: t * t)
    np.testing.assert_allclose(ag.grad(through(lambda x: square(x).sum()))(X), 2 * X)
    assert type(through(square)(X)) is np.ndarray


def test_an_array_of_objects_is_refused():
    with pytest.raises(ag.ConversionError, match="object"):
        ag.grad(through(lambda x: np.array(x, dtype=object).sum()))(X)
