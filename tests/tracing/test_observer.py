"""What a function is seen to read is watched, and what cannot be watched runs on each call."""

import contextlib
import cProfile
import datetime
import functools
import importlib
import io
import logging
import operator
import os
import pstats
import sqlite3
import sys
import time
import types
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import optree
import pandas as pd
import pytest
import scipy.interpolate
import scipy.sparse
import scipy.special
import scipy.stats
from tqdm.auto import tqdm

import autograd as ag
from tests.compiler.inspection import programs
from tests.tracing.test_captured import assert_follows

X = np.array([0.5, -1.5, 2.0])


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Writes a module into a folder that looks like somebody else's."""
    folder, names = tmp_path / "site-packages", []
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)

    def write(name, text):
        (folder / f"{name}.py").write_text(text)
        importlib.invalidate_caches()
        monkeypatch.delitem(sys.modules, name, raising=False)
        names.append(name)

    yield write
    for name in names:
        sys.modules.pop(name, None)


def test_no_name_or_folder_hides_a_module(install):
    install("colorsys", "_gain = 1.0\ndef gain(): return _gain")
    install("sched", "import colorsys\ndef read(): return colorsys.gain()")
    outer, inner = map(importlib.import_module, ["sched", "colorsys"])
    assert_follows(outer.read, lambda: setattr(inner, "_gain", 3.0))


def by_local(owner, k):
    name = f"w{k}"
    return getattr(owner, name, 1.0)


@pytest.mark.parametrize(
    "make",
    [lambda: type("Weights", (), {}), types.SimpleNamespace, lambda: types.ModuleType("weights")],
    ids=["class", "instance", "module"],
)
@pytest.mark.parametrize(
    "read",
    [
        by_local,
        lambda owner, k: getattr(owner, f"w{k}"),
        lambda owner, k: getattr((lambda: owner)(), "w" + str(k), None),
        lambda owner, k: owner.__dict__[f"w{k}"],
        lambda owner, k: vars(owner)[f"w{k}"],
        lambda owner, k: operator.attrgetter(f"w{k}")(owner),
    ],
)
def test_attributes_by_computed_names(make, read):
    owner = make()
    owner.w1 = 2.0
    assert_follows(lambda: read(owner, 1), lambda: setattr(owner, "w1", 5.0))


def test_an_attribute_that_appears_later():
    module = types.ModuleType("weights")
    assert_follows(lambda: by_local(module, 2), lambda: setattr(module, "w2", 5.0))


@pytest.mark.parametrize(
    "read", [lambda: os.environ.get("GAIN", 2), lambda: os.getenv("GAIN", "2")]
)
def test_the_environment(read, monkeypatch):
    assert_follows(lambda: float(read()), lambda: monkeypatch.setenv("GAIN", "5"))


def test_a_module_that_is_looked_up_or_first_imported_inside(install):
    for name, read in [
        ("first", lambda: importlib.import_module("first").rate),
        ("first", lambda: sys.modules["first"].rate),
        ("second", lambda: __import__("second").rate),
    ]:
        if name not in sys.modules:
            install(name, "from numpy.random import *\ndefault_rng(), rand()\nrate = 1.0")
        assert_follows(read, lambda m=name: setattr(sys.modules[m], "rate", 2 * read()))  # noqa: B023


def test_a_log_that_other_code_reads_is_state():
    log = []
    size = lambda: len(log)  # noqa: E731
    compiled = ag.jit(lambda x: log.append(0) or x * size())
    assert [compiled(1.0) for _ in range(3)] == [1, 2, 3]


def test_state_that_only_an_untaken_path_reads_costs_no_trace():
    unused = np.zeros(1)

    def never():
        return unused[0]

    compiled = ag.jit(lambda x, flag: x * never() if flag else x)
    for unused[0] in range(3):
        compiled(X, False)
    assert "traced 1," in repr(compiled)
    assert compiled(1.0, True) == 2


@pytest.mark.parametrize("how", ["open", "path", "loadtxt", "fromfile", "stat", "held", "thread"])
def test_a_file_is_read_on_each_call(tmp_path, how):
    path = tmp_path / "gain"
    path.write_text("1")

    def opened():
        with open(path) as file:
            return float(file.read())

    def in_a_thread():
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(opened).result()

    with open(path, "rb", buffering=0) as held:
        read = {
            "open": opened,
            "path": lambda: float(path.read_text()),
            "loadtxt": lambda: np.loadtxt(path),
            "fromfile": lambda: np.fromfile(path, sep=" ")[0],
            "stat": lambda: os.path.getsize(path),
            "held": lambda: held.seek(0) + float(next(held)),
            "thread": in_a_thread,
        }[how]
        compiled = ag.jit(lambda x: x * read())
        with pytest.warns(UserWarning, match="ag.jit runs") as caught:
            for size in range(1, 12):
                path.write_text("7" * size)
                assert compiled(1.0) == read()
    assert len(caught) == 1


@pytest.mark.parametrize(
    "clock", [time.perf_counter_ns, lambda: datetime.datetime.now().timestamp()]
)
def test_a_clock_is_read_on_each_call(clock):
    def function(x):
        return x * clock()

    compiled = ag.jit(function)
    with pytest.warns(UserWarning, match=r"reads the clock, at .*test_observer.py:\d+\. Do that"):
        for _ in range(4):
            before = clock()
            assert before <= compiled(1.0) <= clock()


@pytest.mark.filterwarnings("ignore:ag.jit runs")
def test_a_database_is_read_on_each_call(tmp_path):
    def version(database):
        return database.execute("pragma user_version").fetchone()[0]

    def anew():
        with contextlib.closing(sqlite3.connect(path)) as fresh:
            return version(fresh)

    path = str(tmp_path / "settings.db")
    with contextlib.closing(sqlite3.connect(path)) as held:
        compiled = ag.jit(lambda x: x * version(held)), ag.jit(lambda x: x * anew())
        for number in 1, 2, 3:
            held.execute(f"pragma user_version = {number}")
            assert [function(1.0) for function in compiled] == [number] * 2


@pytest.mark.filterwarnings("ignore:ag.jit runs")
def test_a_partial_does_not_hide_a_clock():
    clock = functools.partial(time.perf_counter)
    compiled = ag.jit(lambda x: x * clock())
    for _ in range(3):
        assert clock() <= compiled(1.0)


class Stream(io.TextIOBase):
    written = 0

    def write(self, text):
        self.written += time.time()


LOGGER = logging.getLogger("observed")
SPLINE = scipy.interpolate.CubicSpline([0, 1, 2, 3], [0, 1, 4, 9])
FRAME, MATRIX = pd.DataFrame({"a": X}), scipy.sparse.csr_array(np.eye(3))


@pytest.mark.parametrize(
    "aside",
    [
        lambda: print("tracing"),
        lambda: LOGGER.warning("tracing %s", 1),
        lambda: logging.getLogger("other").error("tracing"),
        lambda: warnings.warn("tracing", stacklevel=1),
        lambda: list(tqdm(range(3), mininterval=0)),
        lambda: scipy.stats.norm.ppf(0.975),
        lambda: scipy.stats.gamma(2.0).pdf(1.0),
        lambda: SPLINE(0.5),
        lambda: MATRIX @ X,
        lambda: FRAME["a"].mean() + FRAME.to_numpy().sum(),
        lambda: np.polynomial.legendre.leggauss(3),
        lambda: np.einsum("i,i", X, X, optimize=True),
        lambda: np.array2string(np.linspace(0, 1, 3)),
    ],
)
@pytest.mark.filterwarnings("ignore:tracing")
def test_reports_and_libraries_leave_a_function_compiled(aside):
    def function(x):
        aside()
        return 2 * x

    compiled = ag.jit(function)
    with contextlib.redirect_stdout(Stream()):
        for _ in range(12):
            np.testing.assert_array_equal(compiled(X), 2 * X)
    assert programs(compiled) and "run eagerly 0" in repr(compiled)


def test_what_a_progress_bar_iterates_over_is_watched():
    settings = types.SimpleNamespace(rate=1.0)

    def rates():
        yield settings.rate

    assert_follows(lambda: sum(tqdm(rates())), lambda: setattr(settings, "rate", 5.0))


def logarithm(x):
    try:
        return np.log(x)
    except (FloatingPointError, RuntimeWarning):
        return x - 1000


@contextlib.contextmanager
def warnings_as_errors():
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        yield


@pytest.mark.filterwarnings("ignore:ag.jit runs")
@pytest.mark.parametrize("strict", [lambda: np.errstate(invalid="raise"), warnings_as_errors])
def test_floating_point_errors_that_raise(strict):
    def inside(x, function):
        with strict():
            return function(x)

    compiled, outside = ag.jit(inside), ag.jit(logarithm)
    assert compiled(np.ones(1), logarithm) == compiled(np.ones(1), np.log) == outside(np.ones(1))
    with strict():
        assert outside(-np.ones(1)) == -1001
    assert compiled(-np.ones(1), logarithm) == -1001
    with pytest.raises((FloatingPointError, RuntimeWarning)):
        compiled(-np.ones(1), np.log)


def test_a_function_that_catches_nothing_stays_compiled_where_warnings_are_errors():
    compiled = ag.jit(lambda x: np.log(x))
    with warnings_as_errors():
        assert [compiled(1.0) for _ in range(3)] == [0, 0, 0]
    assert "traced 1, reused 2" in repr(compiled)


@pytest.mark.filterwarnings("ignore:ag.jit runs")
@pytest.mark.parametrize("numbers", [(2.0, 0.0), (0.0, 2.0)])
def test_an_error_of_python_arithmetic_that_is_caught(numbers):
    def inverse(a):
        try:
            return 1 / a
        except ZeroDivisionError:
            return 0.0

    assert list(map(ag.jit(inverse), numbers)) == list(map(inverse, numbers))


def test_an_error_in_a_program_reaches_the_functions_handler():
    def root(a):
        try:
            return np.linalg.cholesky(a)
        except np.linalg.LinAlgError:
            return 0 * a

    compiled = ag.jit(root)
    assert [compiled(k * np.eye(40))[0, 0] for k in (4.0, 4.0, -1.0, 9.0)] == [2, 2, 0, 3]


def inner(x):
    return 2 * x


@pytest.mark.parametrize(
    ("install", "installed"), [(sys.setprofile, sys.getprofile), (sys.settrace, sys.gettrace)]
)
def test_profilers_and_debuggers_see_the_trace_and_stay_installed(install, installed):
    codes, before = set(), installed()

    def hook(frame, event, arg):
        codes.add(frame.f_code)

    install(hook)
    try:
        compiled = ag.jit(inner)
        compiled(X)
        after = installed()
    finally:
        install(before)
    assert after is hook and inner.__code__ in codes and programs(compiled)


def test_cprofile_goes_on_afterwards():
    with cProfile.Profile() as profile:
        (compiled := ag.jit(lambda x: x + 1))(X)
        inner(X)
    assert "inner" in pstats.Stats(profile).get_stats_profile().func_profiles and programs(compiled)


def test_a_trace_that_no_hook_saw_gives_no_program():
    compiled, before = ag.jit(inner), sys.gettrace()
    results = []

    def prompt(frame, event, arg):
        results.append(compiled(1.0))

    sys.settrace(prompt)
    try:
        inner(1.0)
    finally:
        sys.settrace(before)
    assert results == [2] and not programs(compiled)


@pytest.mark.filterwarnings("ignore:ag.jit runs")
@pytest.mark.parametrize("transform", [ag.jit, ag.vmap])
def test_a_function_that_catches_a_refusal_is_called_as_it_is(transform):
    def function(x):
        try:
            return x * scipy.stats.rankdata(np.sort_complex(x).real[..., :1], axis=-1)
        except TypeError:
            return -x

    np.testing.assert_array_equal(transform(function)(np.ones((2, 3))), np.ones((2, 3)))


def test_a_function_of_a_pybind11_module_has_no_hidden_state():
    doubled = ag.jit(lambda tree: optree.tree_map(lambda x: 2 * x, tree))
    assert [doubled({"x": np.ones(1)})["x"].item() for _ in range(2)] == [2, 2]
    assert doubled.stats.eager_calls == 0 and doubled.stats.hits == 1


class Layers:
    special = scipy.special  # which leads to all of the interpreter, in enough steps
    act = "Tanh"

    def tanh(self, x):
        return np.tanh(x)

    def __call__(self, x):
        for _ in range(9):
            x = getattr(self, self.act.lower())(x)
        return x


def test_a_computed_name_does_not_reach_beyond_a_module():
    compiled = ag.jit(Layers())
    compiled(1.0), compiled(1.0)
    assert compiled.stats.hits == 1


def test_computed_names_through_modules_and_fields():
    package, choice = types.ModuleType("package"), types.SimpleNamespace(name="w1")
    package.part = types.ModuleType("part")
    package.part.w1, package.part.w2 = 2.0, 30.0
    for read in (
        lambda: getattr(package.part, choice.name),
        lambda: getattr(package.part, choice.name.lower()),
        lambda: getattr(getattr(package, "TRAP"[::-1].lower()), choice.name.lower()),
    ):
        choice.name = "w1"
        assert_follows(read, lambda: setattr(package.part, "w1", package.part.w1 + 1))
        assert_follows(read, lambda: setattr(choice, "name", "w2"))
