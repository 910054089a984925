"""However a function reaches its state, its compiled form sees the state change."""

import contextvars
import dataclasses
import functools
import itertools
import queue
import sys
import types
import weakref

import numpy as np
import pytest
import scipy.sparse
import scipy.stats

import autograd as ag
import nn
from tests.compiler.inspection import programs

pytestmark = pytest.mark.filterwarnings("ignore:ag.jit runs")

X = np.array([0.5, -1.5, 2.0])
RATE = 1.0


@dataclasses.dataclass(eq=False)
class Settings:
    rate: float = 1.0

    @property
    def twice(self):
        return 2 * self.rate

    def times(self, factor):
        return factor * self.rate

    thrice = functools.partialmethod(times, 3)


def assert_follows(read, change):
    compiled = ag.jit(lambda x: x * read())
    for _ in range(3):
        before = compiled(X)
    assert programs(compiled)
    change()
    assert not np.allclose(X * read(), before)
    np.testing.assert_allclose(compiled(X), X * read())


def by_pattern(settings):
    def read():
        match settings:
            case Settings(rate=found):
                return found

    return read


def by_context_variable(settings):
    variable = contextvars.ContextVar("settings")
    variable.set(settings)
    return lambda: variable.get().rate


def by_dispatch(settings):
    read = functools.singledispatch(lambda x: 0)
    read.register(int, lambda x: settings.rate)
    return lambda: read(1)


ROUTES = {
    "property": lambda s: lambda: s.twice,
    "partial method": lambda s: lambda: s.thrice(),
    "default": lambda s: lambda given=s: given.rate,
    "comprehension": lambda s: lambda: sum([s.rate for _ in "ab"]),
    "asdict": lambda s: lambda: sum(dataclasses.asdict(s).values()),
    "dict key": lambda s: lambda d={s: 1}: next(iter(d)).rate,
    "dict view": lambda s: lambda view={1: s}.values(): next(iter(view)).rate,  # noqa: B008
    "object array": lambda s: lambda array=np.array([s]): array[0].rate,  # noqa: B008
    "weak reference": lambda s: lambda ref=weakref.ref(s): ref().rate,  # noqa: B008
    "pattern": by_pattern,
    "context variable": by_context_variable,
    "dispatch": by_dispatch,
}


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
def test_routes_to_an_attribute(route):
    settings = Settings()
    assert_follows(route(settings), lambda: setattr(settings, "rate", 5.0))


@pytest.mark.parametrize("size", [None, 4])
def test_what_a_cache_holds(size):
    settings = functools.lru_cache(size)(lambda: Settings())
    assert_follows(lambda: settings().rate, lambda: setattr(settings(), "rate", 5.0))


def test_modules_imported_inside_and_names_given_as_strings(monkeypatch):
    module = types.ModuleType("tuning")
    monkeypatch.setitem(sys.modules, "tuning", module)
    name = "rate"

    def imports():
        from tuning import rate

        return rate

    for read in imports, lambda: getattr(module, name), lambda: vars(module)["rate"]:
        module.rate = 1.0
        assert_follows(read, lambda: setattr(module, "rate", 5.0))
    assert_follows(lambda: globals()["RATE"], lambda: monkeypatch.setitem(globals(), "RATE", 5.0))


def test_classes_that_change():
    class Base:
        rate = 1.0

        def __call__(self):
            return self.rate

    class Derived(Base):
        pass

    thing = Derived()
    assert_follows(thing, lambda: setattr(Derived, "rate", 5.0))
    assert_follows(thing, lambda: setattr(Base, "__call__", lambda self: 7.0))


@pytest.mark.parametrize("part", ["__code__", "__defaults__", "__kwdefaults__"])
def test_a_function_that_is_reloaded_in_place(part):
    def old(a=1, *, b=2):
        return a + b

    def new(a=3, *, b=5):
        return a * b

    assert_follows(old, lambda: setattr(old, part, getattr(new, part)))


def test_a_special_method_that_is_replaced():
    class Table:
        def __getitem__(self, key):
            return 2.0

    table = Table()
    assert_follows(lambda: table[0], lambda: setattr(Table, "__getitem__", lambda self, key: 3.0))


def test_arrays_inside_other_objects():
    rows, compressed = scipy.sparse.lil_array(np.eye(3)), scipy.sparse.csr_array(np.eye(3))
    masked, normal = np.ma.array(X, mask=[0, 0, 0]), scipy.stats.norm(loc=1.0)
    assert_follows(lambda: rows.toarray()[0], lambda: rows.__setitem__((0, 0), 5))
    assert_follows(lambda: compressed @ X, lambda: compressed.data.fill(5))
    assert_follows(lambda: masked.sum(), lambda: masked.__setitem__(0, np.ma.masked))
    assert_follows(lambda: normal.mean(), lambda: normal.kwds.update(loc=5.0))


def queued():
    waiting = queue.Queue()
    for n in range(12):
        waiting.put(n)
    return waiting.get


@pytest.mark.parametrize(
    "make",
    [
        lambda: itertools.count().__next__,
        lambda: functools.partial(next, iter(range(12))),
        lambda: functools.partial(next, (n for n in range(12))),
        queued,
    ],
)
def test_an_iterator_moves_on_with_each_call(make):
    take = make()
    compiled = ag.jit(lambda x: x * take())
    assert [compiled(1.0) for _ in range(12)] == list(range(12))


class Counting(nn.Module):
    def __init__(self):
        self.weight, self.calls = ag.Value(X), 0

    def __call__(self, x):
        self.calls += 1
        return self.weight * x * self.calls


def test_a_model_that_changes_its_attributes():
    given, captured = Counting(), Counting()
    takes, captures = ag.jit(lambda model, x: model(x)), ag.jit(lambda x: captured(x))
    with ag.no_grad():
        for calls in 1, 2, 3:
            np.testing.assert_allclose([takes(given, X), captures(X)], [X * X * calls] * 2)
    assert given.calls == captured.calls == 3


def test_changes_to_containers_and_lists_reach_the_caller():
    def rebind(state):
        state["w"] = state["w"] * 2

    def append(history):
        history.append(history[-1] + 1)

    def write(numbers):
        numbers[0] += 1

    state, history, numbers = {"w": X}, [X], [1.0, 2.0]
    for function, argument in (rebind, state), (append, history), (write, numbers):
        compiled = ag.jit(function)
        for _ in range(3):
            compiled(argument)
    np.testing.assert_array_equal([state["w"], history[3]], [8 * X, X + 3])
    assert numbers == [4, 2]


def test_an_argument_that_is_also_captured():
    w = X.copy()

    def writes_argument(x):
        x += 1
        return w * 2

    def writes_captured(x):
        y = x * 2
        w[:] = 0
        return y

    compiled = ag.jit(writes_argument)
    compiled(X.copy())
    np.testing.assert_array_equal(compiled(w), 2 * (X + 1))
    with pytest.raises(ag.TraceError, match="both its arguments and other state"):
        ag.jit(writes_captured)(w)
