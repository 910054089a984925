"""What a model holds beside its parameters is restored, compared or refused, and never dropped."""

import array
import collections
import dataclasses
import datetime
import enum
import functools
import logging
import pickle
import random
import re
import threading
from decimal import Decimal
from pathlib import Path
from types import MappingProxyType, SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse, special
from sklearn.preprocessing import StandardScaler

import autograd as ag
import nn
from nn.io.functions import are_same, identity
from nn.io.safetensors import read

FIXTURES = Path(__file__).parent / "fixtures"
X = np.sin(np.arange(12.0)).reshape(6, 2)


class Holder(nn.Module):
    def __init__(self, held=None):
        self.weight, self.held = ag.Value([1.0, 2.0]), held


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file"


@pytest.fixture
def reloaded(path, monkeypatch):
    def reloaded(held, like=None, **settings):
        nn.save(Holder(held), path)
        with monkeypatch.context() as patch:
            for name in "load", "loads", "Unpickler":
                patch.delattr(pickle, name)
            return nn.load(path, Holder(like), **settings).held

    return reloaded


def plain_data():
    return [
        *(None, True, 2**80, -0.0, float("inf"), float("nan"), 1 + 2j, "é\n", b"\0\xff"),
        *([1, [2.0, ("a",)]], {3, 1}, frozenset("a"), range(1, 9, 2), slice(None, 3)),
        {1: "one", "1": "text", (2, 3): None, np.int64(4): 4, np.str_("k"): 5},
        *(collections.OrderedDict(b=1, a=2), collections.Counter("aab"), Decimal("0.1")),
        *(datetime.datetime(2020, 1, 2, 3), datetime.date(2020, 1, 2), Path("a/b")),
        *(np.float32(0.1), np.bool_(True), np.str_(""), np.dtype("f4"), np.array(2.0)),
        *(np.array([1j]), np.array(["cat", "é"]), np.array(["a"], "T"), np.ones(2, ">f4")),
        *(np.array([[1, "a"], [None, (2,)]], object), np.array(["2020-01"], "M8[M]")),
        *(np.ones(2, [("a", "f4"), ("b", "i2", (2,))]), np.zeros((0, 2), complex)),
        *(np.ones(1, np.longdouble), np.ma.array([1, 2], mask=[0, 1]), np.arange(6.0)[::-2]),
    ]


@pytest.mark.parametrize("thing", plain_data(), ids=ascii)
def test_data_takes_the_place_of_any_other(reloaded, thing):
    for like in None, [0.0], np.zeros(3), thing:
        loaded = reloaded(thing, like)
        assert type(loaded) is type(thing) and repr(loaded) == repr(thing)


def frame():
    columns = {
        "x": np.float32([0.1, np.nan]),
        "name": ["a", None],
        "count": pd.array([2**60 + 1, None], "Int64"),
        "kind": pd.Categorical(["b", "a"], ["b", "a"], ordered=True),
        "when": pd.date_range("2020-01-01", periods=2, tz="UTC"),
        "bin": pd.cut([1, 5], [0, 2, 9]),
        0: pd.Series(["u", "v"], dtype=object),
    }
    return pd.DataFrame(columns).set_axis(pd.MultiIndex.from_tuples([("a", 1), ("b", 1)]))


def test_frames_and_series_keep_their_labels_and_dtypes(reloaded):
    for table in frame(), frame().iloc[:0], pd.DataFrame(X), pd.DataFrame(X, columns=["a", "a"]):
        pd.testing.assert_frame_equal(reloaded(table, frame()[::-1]), table, check_exact=True)
    daily = pd.Series([1, 2], pd.date_range("2020-01-01", periods=2), name=("a", 1))
    for series in daily, pd.DataFrame(X, columns=["b", "a"]).mean():
        pd.testing.assert_series_equal(reloaded(series), series, check_exact=True)
    assert reloaded(daily.index[1]) == daily.index[1]


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.lil_array])
def test_sparse_matrices(reloaded, kind):
    loaded = reloaded(kind(np.float32(X * (X > 0))), kind(np.eye(2)))
    assert type(loaded) is kind
    assert_array_equal(loaded.toarray(), np.float32(X * (X > 0)), strict=True)


@pytest.mark.parametrize(
    "make",
    [
        np.random.default_rng,
        lambda seed: np.random.Generator(np.random.Philox(seed)),
        np.random.RandomState,
        random.Random,
    ],
)
def test_generators_go_on_where_they_were(reloaded, make):
    generator, like = make(1), make(2)
    generator.random()
    assert reloaded(generator, like).random() == generator.random()
    assert like.random() == make(2).random()


@dataclasses.dataclass(frozen=True, slots=True)
class Moments:
    mean: object


@dataclasses.dataclass
class Scale:
    factor: object

    def apply(self, x):
        return self.factor * x


Pair = collections.namedtuple("Pair", "first second")
Mode = enum.Enum("Mode", {"zero": 0, "three": 3})


def times(k):
    return lambda x: k * x


@pytest.mark.parametrize(
    ("make", "look"),
    [
        (lambda k: Moments(np.full(2, k)), lambda x: x.mean[1]),
        (lambda k: Scale([Moments({"a": k})]), lambda x: x.factor[0].mean["a"]),
        (lambda k: SimpleNamespace(k=k), lambda x: x.k),
        (lambda k: Pair(np.tanh, k), lambda x: x.second),
        (lambda k: collections.defaultdict(list, {k: [k]}), lambda x: sum(x) + len(x[9])),
        (lambda k: collections.deque([1] * k, 5), len),
        (lambda k: {Mode.zero: Mode(k)}, lambda x: x[Mode.zero].value),
        (lambda k: StandardScaler().fit([[k - 1], [k + 1]]), lambda x: -x.transform([[0]]).item()),
        (times, lambda f: f(1)),
        (lambda k: lambda x, k=k: k * x, lambda f: f(1)),
        (lambda k: functools.partial(np.multiply, k), lambda f: f(1)),
        (lambda k: Scale(k).apply, lambda f: f(1)),
        (lambda k: {"a": k}.get, lambda f: f("a")),
    ],
)
def test_a_holder_is_filled_and_that_of_like_is_left_alone(reloaded, make, look):
    like = make(0)
    assert (look(reloaded(make(3), like)), look(like)) == (3, 0)


def test_what_was_one_thing_stays_one(reloaded):
    mean, ring, shared = np.ones(2), Scale(None), Scale(0)
    ring.factor = ring
    loaded = reloaded([mean, mean, ring, Scale(1)], [None, None, shared, shared])
    assert loaded[0] is loaded[1] and loaded[2].factor is loaded[2] and loaded[3].factor == 1


def test_a_closure_over_the_model_uses_the_loaded_one(path):
    def make(k):
        model = Holder(k)
        model.weight.data *= k
        model.call = lambda: model.held * model.weight.data[1]
        return model

    nn.save(make(3), path)
    assert nn.load(path, make(0)).call() == 18


def test_a_model_of_plain_arrays_keeps_its_parameters(path):
    nn.save(ag.tree_map(lambda p: 2 * p.data, Holder([5.0])), path)
    loaded = nn.load(path, ag.tree_map(lambda p: p.data, Holder()))
    assert loaded.held == [5] and [x.tolist() for x in loaded.parameters()] == [[2, 4]]


def tagged(k):
    function = times(1)
    function.slope = k
    return function


def relu(x):
    return np.maximum(x, 0.1 * x)


@pytest.mark.parametrize(
    ("thing", "other"),
    [
        (nn.relu, np.tanh),
        (nn.relu, relu),
        (nn.sigmoid, nn.softmax),
        (special.erf, special.erfc),
        (None, np.tanh),
        (np.tanh, None),
        (lambda x: x * 2, lambda x: x + 2),
        (lambda x: x * 2, lambda x: x * 3),
        (ag.jit(relu), ag.jit(np.tanh)),
        (ag.grad(relu), ag.jit(relu)),
        (ag.scope("a")(relu), ag.scope("a")(times)),
        (functools.partial(np.add, 1), functools.partial(np.multiply, 1)),
        (nn.MaxPool2d(2), nn.AvgPool2d(2)),
        ([nn.relu], [nn.relu, nn.softmax]),
        ([relu, relu], [relu, times]),
        (np.float32, np.float64),
        (tagged(1), tagged(2)),
        (functools.cache(times(1)), functools.cache(times(2))),
        (MappingProxyType({"a": 1}), MappingProxyType({"a": 2})),
        (re.compile("a"), re.compile("b")),
        (logging.getLogger("a"), logging.getLogger("b")),
        (Scale(1), Moments(1)),
        (Scale(1), None),
        (SimpleNamespace(mean=1), SimpleNamespace(centre=0)),
        (array.array("d", [1]), array.array("d", [2])),
    ],
)
def test_what_cannot_be_restored_is_compared(reloaded, thing, other):
    assert type(reloaded(thing, thing)) is type(thing)
    with pytest.raises(ValueError, match=r"does not fit the model:\s+held"):
        reloaded(thing, other)


def test_settings_of_layers_are_restored(reloaded):
    pool, dropout = reloaded([nn.MaxPool2d(2, 1), nn.Dropout(0.1)], [nn.MaxPool2d(2), nn.Dropout()])
    assert (pool.stride, dropout.rate) == ((1, 1), 0.1)


def test_code_that_was_changed_on_purpose_still_gets_the_data(reloaded):
    saved, like = [SimpleNamespace(factor=3), nn.relu], [Scale(0), np.tanh]
    assert reloaded(saved, like, same_code=False) == [Scale(3), np.tanh]
    with pytest.raises(ValueError, match="Scale in the file, None in the model"):
        reloaded(Scale(1), None, same_code=False)


def test_a_function_is_the_same_in_a_script_a_notebook_and_another_python():
    script, notebook = {}, {"np": np}
    exec("import numpy as np\nf = lambda x: np.tanh(x) if x else 0", script)
    exec("f = lambda z: np.tanh(z) if z else 0", notebook)
    ours = identity(script["f"])
    assert ours == identity(notebook["f"])
    later = ours | {"python": "cpython-499", "body": "other"}
    assert are_same(ours, later) and not are_same(later, identity(lambda x: np.sin(x)))


@pytest.mark.parametrize("thing", [(x for x in "ab"), np.frompyfunc(relu, 1, 1), memoryview(b"")])
def test_what_shows_nothing_is_refused_before_saving_or_training(path, thing):
    model = nn.Linear(2, 2)
    model.extra = [thing]
    with pytest.raises(TypeError, match=r"'extra\.0' is a \w+, which can be neither saved"):
        nn.save(model, path)
    with pytest.raises(TypeError, match="neither saved"):
        nn.fit(model, X, [0, 1] * 3, checkpoint=path)
    assert not path.exists() and not model.bias.data.any()


def test_locks_and_training_mode_are_no_data(reloaded, path):
    lock, model = threading.Lock(), nn.Sequential(nn.Linear(2, 2), nn.Dropout())
    assert reloaded(threading.Lock(), lock) is lock
    with nn.training(model):
        nn.save(model, path)
    assert nn.predict(nn.load(path, model), X).tolist() == nn.predict(model, X).tolist()


def test_notes_and_arrays_of_a_later_release_are_passed_over(path):
    nn.save(Holder(3), path)
    archive = read(path)
    archive.notes["columns"], archive.arrays["later/x"] = ["a"], X
    archive.write()
    assert nn.load(path, Holder()).held == 3


def released(k):
    """What the fixture holds, with k = 3. It leaves out what differs between machines."""
    data = [k, 0.5 * k, "é" * k, {k}, {(k, 1): np.float32(k)}, np.array(["a"] * k), np.eye(k)]
    code = [nn.relu, np.tanh, nn.MaxPool2d(k), nn.Dropout(k / 10), Scale(k), times(k)]
    table = pd.DataFrame({"x": [k, 1.0], "kind": pd.Categorical([k, 1])}, index=[5, 7])
    return [data, code, table, sparse.csr_array(np.eye(k)), np.random.default_rng(k)]


def test_a_version_2_file_loads():
    loaded = nn.load(FIXTURES / "model-v2.safetensors", Holder(released(1))).held
    (data, code, table, matrix, generator), expected = loaded, released(3)
    assert repr(data) == repr(expected[0]) and table.equals(expected[2])
    assert (code[2].size, code[3].rate, code[4], code[5](1)) == ((3, 3), 0.3, Scale(3), 3)
    assert matrix.trace() == 3 and generator.random() == expected[4].random()
