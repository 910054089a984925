"""A compiled function gives what the function gives, whatever happens around it."""

import copy
import functools
import gc
import multiprocessing
import os
import random
import sys
import threading
import time
import traceback
import types
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from llvmlite import binding

import autograd as ag
from autograd.compiler.codegen import llvm
from autograd.jit_cache import cache
from autograd.tracing.trace import is_users_leaf
from autograd.util.pysource import Source
from tests.compiler.inspection import numpy_calls, programs

pytestmark = pytest.mark.filterwarnings("ignore:ag.jit runs")

X = np.array([0.5, -1.5, 2.0])
SCALE = 2.0


def assert_agrees(compiled, function, *args):
    for _ in range(2):
        np.testing.assert_allclose(compiled(*args), function(*args), rtol=1e-13)


def test_traces_once_and_keeps_nested_structure():
    traces = []

    def function(tree, *, shift):
        traces.append(1)
        return {"sum": tree["a"] + tree["b"][0] + shift, "rest": (None, "text", [tree["a"]])}

    compiled = ag.jit(function)
    for k in range(3):
        result = compiled({"b": (X * k,), "a": X}, shift=float(k))
        np.testing.assert_array_equal(result["sum"], X + X * k + k)
        assert result["rest"][:2] == (None, "text")
    assert len(traces) == 1


def test_the_order_of_a_dict_counts():
    compiled = ag.jit(lambda d: next(iter(d.values())))
    assert [compiled(d) for d in ({"a": 1.0, "b": 2.0}, {"b": 2.0, "a": 1.0})] == [1, 2]


def test_python_floats_stay_weak():
    compiled, x = ag.jit(lambda x, rate: x * (1 - rate)), X.astype(np.float32)
    dtypes = [compiled(x, rate).dtype for rate in (0.1, np.float64(0.1), 0.2)]
    assert dtypes == [np.float32, np.float64, np.float32]
    assert ag.jit(lambda x, rate: x * np.add(rate, 1))(x, 0.1).dtype == np.float64


def test_a_step_counter_does_not_compile_for_ever():
    def function(x, t):
        return x / (1 - 0.9**t)

    static, traced = ag.jit(function), ag.jit(function)
    with pytest.warns(
        UserWarning, match=r"test_cache.py:\d+. Pass a counter as np.int64"
    ) as caught:
        for t in range(1, 40):
            np.testing.assert_allclose([static(X, t), traced(X, np.int64(t))], [function(X, t)] * 2)
    assert (len(programs(static)), len(programs(traced))) == (cache.VARIANTS, 1)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    "function",
    [
        lambda x, n: sum(x * k for k in range(n)),
        lambda x, n: x * {6: 5.0}.get(n, 1.0),
        lambda x, n: x * (n if isinstance(n, int) else 0),
        lambda x, n: x * 0 if hasattr(n, "shape") else x * (1 << 8 * n),
        lambda x, n: x * len(str(n) + f"{n}"),
    ],
)
def test_integers_used_as_integers(function):
    compiled = ag.jit(function)
    for n in range(1, 12):
        assert_agrees(compiled, function, X, n)


def test_branches_and_loops_are_guarded():
    def function(x):
        while np.sum(x * x) > 1:
            x = x / 2
        return x if x[0] > 0 else -x

    compiled = ag.jit(function)
    for x in (X, -X, 3 * X, X, 0.1 * X, -X):
        assert_agrees(compiled, function, x)
    assert len(programs(compiled)) == 4


def test_an_untaken_branch_never_runs():
    def root(x):
        assert (x > 0).all()
        return np.sqrt(x)

    op = ag.primitive(root, lambda g, out, x: g / (2 * out))
    compiled = ag.jit(lambda x: op(x) if np.all(x > 0) else x)
    assert [compiled(np.array([x]))[0] for x in (4.0, -4.0, 9.0)] == [2, -4, 3]


def test_guards_that_keep_failing_end_in_eager_calls():
    kinds = []

    def function(x):
        kinds.append(type(x))
        return x * x.sum().item()

    compiled = ag.jit(function)
    for k in range(30):
        np.testing.assert_allclose(compiled(X + k), (X + k) * (X + k).sum())
    assert kinds.count(ag.Value) == cache.VARIANTS
    assert kinds[-1] is np.ndarray


@pytest.mark.parametrize(
    "function",
    [
        lambda i: np.eye(3)[i],
        lambda i: X[i[0]] * X[:2][i > 0].sum(),
        lambda i: np.array(list("abc"))[i].tolist().count("a") * i,
        lambda i: np.unique(i),
    ],
)
def test_integers_that_plain_numpy_asks_for_are_guarded(function):
    compiled = ag.jit(function)
    for i in ([0, 1], [2, 2], [0, 0]):
        assert_agrees(compiled, function, np.array(i))


def test_boolean_indexing_follows_the_count():
    def function(x):
        return x[x > 0] / len(x[x < 1])

    compiled = ag.jit(function)
    for x in (X, X[::-1], -X, X * 0.1):
        assert_agrees(compiled, function, x)


@pytest.mark.parametrize("bad", [3, -4, 2**40])
@pytest.mark.parametrize("wrap", [lambda f: f, lambda f: ag.grad(lambda x, i: f(x, i).sum())])
def test_indices_are_checked(bad, wrap):
    function = wrap(lambda x, i: x[i])
    compiled = ag.jit(function)
    for _ in range(2):
        assert_agrees(compiled, function, X, np.array([0, -1, 0]))
        with pytest.raises(IndexError, match="out of bounds"):
            compiled(X, np.array([0, bad, 1]))


class Settings:
    factor = 1.0

    def __init__(self):
        self.table = {"rows": [X.copy()]}

    def apply(self, x):
        return x * self.factor * self.table["rows"][0] * SCALE


class Slotted:
    __slots__ = ("factor",)


def test_follows_reachable_state(monkeypatch):
    settings, slotted, offset = Settings(), Slotted(), 1.0
    slotted.factor = 1.0
    module = types.ModuleType("configuration")
    module.rate = 1.0
    frame = pd.DataFrame({"a": X})
    partial = functools.partial(np.multiply, X.copy())

    def function(x):
        extra = offset * slotted.factor * module.rate + frame["a"].to_numpy()
        return settings.apply(x) + partial(x) + extra

    def rebind():
        nonlocal offset
        offset = 3.0

    changes = [
        rebind,
        lambda: monkeypatch.setitem(globals(), "SCALE", 5.0),
        lambda: monkeypatch.setattr(Settings, "factor", 7.0),
        lambda: setattr(settings, "factor", 9.0),
        lambda: setattr(slotted, "factor", 2.0),
        lambda: setattr(module, "rate", 4.0),
        lambda: settings.table["rows"][0].fill(3),
        lambda: settings.table["rows"].insert(0, -X),
        lambda: settings.table.update(rows=[X + 1]),
        lambda: partial.args[0].fill(0),
        lambda: frame.loc.__setitem__((1, "a"), 8.0),
        lambda: monkeypatch.setattr(Settings, "apply", lambda self, x: x),
    ]
    for change in changes:
        compiled = ag.jit(function)
        before = compiled(X)
        change()
        assert not np.allclose(function(X), before)
        assert_agrees(compiled, function, X)


def test_follows_objects_given_as_arguments_and_methods():
    class Model(Settings):
        compiled = ag.jit(Settings.apply)

    model = Model()
    for model.factor in (1.0, 2.0):
        assert_agrees(model.compiled, model.apply, X)


def test_follows_the_state_of_a_custom_rule():
    slope = [1.0]
    compiled = ag.jit(ag.grad(ag.primitive(lambda x: x, lambda g, out, x: g * slope[0])))
    assert compiled(1.0) == 1
    slope[0] = 3.0
    assert compiled(1.0) == 3


def test_a_function_that_changes_its_own_state_does_so_on_every_call():
    count = 0

    def function(x):
        nonlocal count
        count += 1
        return x * count

    compiled = ag.jit(function)
    assert [compiled(1.0) for _ in range(12)] == list(range(1, 13))


def test_captured_values_are_followed_and_differentiated():
    w = ag.Value(X)
    compiled = ag.jit(lambda x: np.sum(w * w * x))
    for _ in range(3):
        w.grad = None
        compiled(X).backward()
        np.testing.assert_allclose(w.grad, 2 * w.data * X)
        with ag.no_grad():
            assert compiled(X) == pytest.approx(np.sum(w.data**2 * X))
        w.data -= 0.25
    assert len(programs(compiled)) == 1


def test_composes_with_grad_in_both_orders():
    def function(x):
        return np.sum(np.sin(x) * x[::-1])

    def second(inner):
        return ag.grad(lambda x: np.sum(ag.grad(inner)(x) ** 2))

    assert_agrees(ag.grad(ag.jit(function)), ag.grad(function), X)
    assert_agrees(ag.jit(ag.grad(ag.jit(function))), ag.grad(function), X)
    assert_agrees(second(ag.jit(function)), second(function), X)


def test_stopped_gradients_stay_stopped():
    def function(x):
        with ag.no_grad():
            frozen = x * 2
        return np.sum(x * frozen * ag.stop_gradient(x))

    assert_agrees(ag.grad(ag.jit(function)), lambda x: 2 * x * x, X)


def test_masks_cross_a_compiled_function():
    root, pick = ag.jit(np.sqrt), ag.jit(lambda x, y: np.where(x > 0, y, 0))
    with np.errstate(invalid="ignore"):
        gradient = ag.grad(lambda x: np.sum(pick(x, root(x))))(np.array([-1.0, 4.0]))
    np.testing.assert_array_equal(gradient, [0, 0.25])


def test_writes_to_arguments_and_parameters_happen():
    w = ag.Value(X)

    def step(velocity):
        with ag.no_grad():
            velocity *= 0.5
            velocity += ag.grad(lambda w: np.sum(w * w))(w)
            parameter = w
            parameter -= 0.1 * velocity

    results = []
    for function in (step, ag.jit(step)):
        w.data, velocity = X, np.zeros(3)
        for _ in range(3):
            function(velocity)
        results.append([w.data.copy(), velocity])
        assert is_users_leaf(w)
    np.testing.assert_allclose(*results)


def test_a_write_shows_through_an_alias():
    def function(a, b):
        a += 1
        return b * 2

    compiled = ag.jit(function)
    compiled(X.copy(), X.copy())
    x = X.copy()
    np.testing.assert_array_equal(compiled(x, x), 2 * (X + 1))


def test_custom_primitives_run_on_every_call():
    import math

    sine = ag.primitive(math.sin, lambda g, out, x: g * math.cos(x), name="sine")
    compiled = ag.jit(ag.value_and_grad(lambda x: sine(2 * x)))
    for x in (0.1, 0.7):
        assert compiled(x) == pytest.approx((math.sin(2 * x), 2 * math.cos(2 * x)))
    assert numpy_calls(*programs(compiled)) == ["sine", "sine rule"]


GENERATOR = np.random.default_rng(0)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: np.random.rand(),
        lambda: np.random.standard_normal(),
        lambda: random.random(),
        lambda: random.uniform(0, 1),
        lambda: random.choice([1, 2]),
        lambda: random.gauss(0, 1),
        lambda draw=random.random: draw(),
        lambda: GENERATOR.normal(),
        lambda: GENERATOR.spawn(1)[0].normal(),
        lambda: np.random.default_rng().normal(),
        lambda: np.random.RandomState().rand(),
        lambda: np.random.SeedSequence().entropy % 7,
        lambda: random.Random().random(),
        lambda: random.SystemRandom().random(),
        GENERATOR.normal,
    ],
)
def test_random_draws_are_refused(draw):
    with pytest.raises(ag.TraceError, match="pass it as an argument"):
        ag.jit(lambda x: x + draw())(X)


def test_a_generator_seeded_inside_is_no_draw():
    def function(x):
        legacy = np.random.RandomState(0).normal()
        return x + np.random.default_rng(3).normal() + random.Random(1).random() + legacy

    assert_agrees(compiled := ag.jit(function), function, X)
    assert programs(compiled)


def test_what_cannot_be_followed_is_refused():
    w, kept = ag.Value(1.0), {}
    for function, cause in [
        (lambda x: x.data, r"\.data"),
        (lambda x: x * w.data, r"\.data"),
        (lambda x: x * w.grad, r"\.grad"),
        (lambda x: x.sum().backward(), "backward"),
        (lambda x: kept.update(x=x * 2), "stored outside"),
    ]:
        with pytest.raises(ag.TraceError, match=cause):
            ag.jit(function)(X)
    with pytest.raises(ag.TraceError, match="stored outside"):
        kept["x"] + 1


@pytest.mark.parametrize(
    "bad, error, cause",
    [
        (np.array(["a"]), TypeError, "strings"),
        (X[:2], ValueError, "shapes"),
    ],
)
def test_still_works_after_bad_input(bad, error, cause):
    compiled = ag.jit(lambda x: x + X)
    for _ in range(2):
        with pytest.raises(error, match=cause):
            compiled(bad)
        np.testing.assert_array_equal(compiled(X), 2 * X)


def test_results_share_no_memory():
    constant = np.ones(3)
    compiled = ag.jit(lambda x: (x, x.reshape(3, 1), x + 1, x + 1, constant))
    arrays = [X, constant, *compiled(X), *compiled(X)]
    for at, array in enumerate(arrays):
        assert array.flags.writeable
        assert not any(np.shares_memory(array, other) for other in arrays[:at])


def test_safe_from_several_threads():
    compiled = ag.jit(ag.grad(lambda x: np.sum(np.tanh(x) ** 2)))

    def work(k):
        x = np.full(100_000 + k % 3, k / 40)
        return np.allclose(compiled(x), 2 * np.tanh(x) / np.cosh(x) ** 2)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(40)))


def test_an_interrupted_trace_leaves_nothing_behind():
    interruptions = iter([KeyboardInterrupt])

    def function(x):
        for error in interruptions:
            raise error
        return x * 2

    compiled, hook = ag.jit(function), sys.getprofile()
    with pytest.raises(KeyboardInterrupt):
        compiled(X)
    assert sys.getprofile() is hook
    assert ag.Value(1.0).data == 1
    np.testing.assert_array_equal(compiled(X), 2 * X)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif(os.name != "posix", reason="needs fork")
def test_a_child_forked_while_another_thread_compiles_can_compile():
    inside = threading.Event()

    def compile_slowly():
        with binding.ffi.lib._lock:
            inside.set()
            time.sleep(0.1)

    threading.Thread(target=compile_slowly).start()
    inside.wait()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_agrees(ag.jit(np.cos), np.cos, np.ones(70_001)), daemon=True
    )
    child.start()
    child.join(30)
    assert child.exitcode == 0


def test_the_cache_is_bounded_and_frees_machine_code(monkeypatch):
    monkeypatch.setattr(cache, "SIGNATURES", 4)
    compiled = ag.jit(lambda x: x * 1.2345 - x)
    compiled(np.ones(101))
    library = weakref.ref(llvm.load(programs(compiled)[0].llvm, llvm.current()))
    assert library() is not None
    for n in range(102, 110):
        compiled(np.ones(n))
    gc.collect()
    assert len(programs(compiled)) == 4
    assert library() is None


def test_stats_count_each_kind_of_call():
    compiled = ag.jit(lambda x: x * 2)
    for n in (2, 2, 2, 3):
        compiled(np.ones(n))
    with pytest.warns(UserWarning, match="eagerly"):
        compiled(np.ma.ones(2))
    assert compiled.stats[:3] == (2, 2, 1)
    assert len(compiled.stats.programs) == 2


def test_a_traceback_shows_generated_code():
    source = Source()
    source.add("return 1 / x")
    with pytest.raises(ZeroDivisionError) as caught:
        source.function("x")(0)
    assert traceback.extract_tb(caught.tb)[-1].line == "return 1 / x"


def test_a_copy_compiles_again():
    compiled = ag.jit(np.sin)
    compiled(X)
    assert_agrees(copy.deepcopy(compiled), np.sin, X)


def test_formatting_a_number_is_a_guard():
    def function(x):
        return x * float(f"{x:.1f}")

    compiled = ag.jit(function)
    assert [compiled(x) for x in (1.0, 2.0)] == ag.vmap(function)([1.0, 2.0]).tolist() == [1, 4]


def test_a_draw_in_a_thread_of_somebody_elses_is_not_ours():
    meeting = threading.Barrier(2)

    def function(x):
        meeting.wait(), meeting.wait()
        return x + 1

    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: (meeting.wait(), random.choice("ab"), meeting.wait()))
        assert ag.jit(function)(1.0) == 2


def test_a_draw_that_is_handed_to_another_thread_is_refused():
    def function(x):
        with ThreadPoolExecutor(1) as pool:
            return x + pool.submit(random.uniform, 0, 1).result()

    with pytest.raises(ag.TraceError, match="draws random numbers"):
        ag.jit(function)(1.0)


def test_a_guard_keeps_the_numbers_of_an_argument_that_changes_in_place():
    compiled, counts = ag.jit(lambda x, counts: x * sum(counts.tolist())), np.array([1, 2])
    assert compiled(1.0, counts) == 3
    counts += 1
    assert compiled(1.0, counts) == 5
