"""Hosts that lack something: fork, a GIL, a wheel, a system library, or cores of their own."""

import ctypes
import os
import runpy
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement
from packaging.tags import parse_tag

from autograd.compiler.codegen import llvm
from autograd.compiler.runtime import cpython, threads
from tests.compiler.inspection import compile_for

ROOT = Path(__file__).parent.parent
JIT_AND_FIT = """
import numpy as np, autograd as ag, nn

x = np.linspace(-1, 1, 300_000)
assert np.allclose(ag.jit(ag.grad(lambda x: np.sum(np.sin(x))))(x), np.cos(x))

def branching(x, scale):
    return (x * scale if x.sum() > 0 else -x), x, x.sum()

compiled = ag.jit(branching)
for x in [np.ones(4, "f4"), -np.ones(4, "f4"), np.ones(8, "f4")[::2], np.ones(3), np.ones(4)] * 2:
    for ours, theirs in zip(compiled(x, 2.5), branching(x, 2.5)):
        np.testing.assert_array_equal(ours, theirs, strict=True)
        assert type(ours) is type(theirs) and not np.shares_memory(ours, x)
assert ag.grad(ag.jit(lambda x: x**3))(2.0) == 12

X, model = np.linspace(-1, 1, 20)[:, None], nn.Linear(1, 1)
nn.fit(model, X, 3 * X, loss=nn.squared_error, optimizer=nn.LBFGS(), progress=False)
assert np.allclose(nn.predict(model, X), 3 * X, atol=1e-3)
assert "sin" in ag.draw(np.sin, 1.0).source
"""


def warnings_of(code):
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [line for line in done.stderr.splitlines() if "Warning: " in line]


def test_jit_and_fit_run_without_fork():
    # The standard library looks for `fork` before it uses the hook.
    windows = """
import os
for name in "fork", "register_at_fork", "sched_getaffinity":
    vars(os).pop(name, None)
"""
    assert warnings_of(windows + JIT_AND_FIT) == []


def test_jit_and_fit_run_without_llvmlite_and_pygraphviz():
    musl = "import sys; sys.modules.update(llvmlite=None, pygraphviz=None)"
    (warning,) = warnings_of(musl + JIT_AND_FIT)
    assert "llvmlite cannot be loaded" in warning


def test_jit_and_fit_run_on_a_numpy_of_another_layout():
    moved = "from autograd.compiler.runtime import cpython; cpython._DATA += 8"
    (warning,) = warnings_of(moved + JIT_AND_FIT)
    assert "lay out an array" in warning


@pytest.mark.parametrize(
    "place", ["_TYPE", "_SCALAR", "_DATA", "_NDIM", "_DTYPE", "_FLAGS", "_DTYPE_BYTE_ORDER"]
)
def test_a_field_that_moved_is_noticed(place, monkeypatch):
    assert cpython.layout_is_known()
    monkeypatch.setattr(cpython, place, getattr(cpython, place) - 8)
    assert not cpython.layout_is_known()


def test_a_block_of_memory_has_one_owner_without_the_gil():
    # A loop in machine code, which ctypes calls with the GIL released.
    library = llvm.Library(
        """
define i64 @clashes(ptr %take, ptr %keep, ptr %pool, i64 %mine) {
start:
  br label %again
again:
  %turn = phi i64 [0, %start], [%next, %again]
  %count = phi i64 [0, %start], [%total, %again]
  %block = call ptr %take(ptr %pool, i64 64)
  %mark = getelementptr i64, ptr %block, i64 4
  store atomic i64 %mine, ptr %mark seq_cst, align 8
  %found = load atomic i64, ptr %mark seq_cst, align 8
  call void %keep(ptr %pool, ptr %block)
  %clash = icmp ne i64 %found, %mine
  %one = zext i1 %clash to i64
  %total = add i64 %count, %one
  %next = add i64 %turn, 1
  %more = icmp ult i64 %next, 2000000
  br i1 %more, label %again, label %end
end:
  ret i64 %total
}""",
        llvm.host(),
    )
    shared = threads.shared_runtime()
    args = [*map(shared.library.address, ["take_memory", "keep_memory"])]
    clashes = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 5)(library.address("clashes"))
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda n: clashes(*args, ctypes.addressof(shared.pool), n), range(4))
        assert list(found) == [0] * 4


def test_threads_that_call_one_program_get_their_own_results():
    def f(x):
        centred = x - x.mean(0)
        return (centred / np.abs(centred).max(0)).sum(1)

    inputs = np.random.default_rng(0).normal(size=(4, 9, 5))
    run = compile_for(f, inputs[0]).run  # so that the threads spend their time in machine code
    expected = [run(x)[0].tobytes() for x in inputs]
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda x: {run(x)[0].tobytes() for _ in range(200_000)}, inputs)
        assert list(found) == [{one} for one in expected]


@pytest.mark.parametrize(
    ("setting", "count"),
    [("1", 1), ("3", 3), (" 2 ", 2), ("2,4", 2), ("99", 8), ("", 8), ("0", 8), ("many", 8)],
)
def test_the_pool_keeps_within_omp_num_threads(setting, count, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(8), raising=False)
    monkeypatch.delenv("VALUEGRAD_NUM_THREADS", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert threads.thread_count() == count
    monkeypatch.setenv("VALUEGRAD_NUM_THREADS", "5")
    assert threads.thread_count() == 5


@pytest.mark.parametrize(
    ("tags", "system", "processor", "expected"),
    [
        ("cp313-cp313.abi3-manylinux_2_28_x86_64", "linux", "x86_64", {"llvmlite", "pygraphviz"}),
        ("cp313-cp313.abi3-macosx_14_0_arm64", "darwin", "arm64", {"llvmlite", "pygraphviz"}),
        ("cp313-cp313.abi3-win_amd64", "win32", "AMD64", {"llvmlite", "pygraphviz"}),
        ("cp314-cp314t-manylinux_2_28_x86_64", "linux", "x86_64", {"llvmlite"}),
        ("cp313-cp313.abi3-linux_x86_64.musllinux_1_2_x86_64", "linux", "x86_64", set()),
        ("cp313-cp313.abi3-win_arm64", "win32", "ARM64", set()),
    ],
)
def test_only_what_has_a_wheel_is_required(tags, system, processor, expected):
    listed = map(Requirement, runpy.run_path(ROOT / "setup.py")["dependencies"](parse_tag(tags)))
    host = {"sys_platform": system, "platform_machine": processor}
    names = {need.name for need in listed if not need.marker or need.marker.evaluate(host)}
    assert "numpy" in names
    assert names & {"llvmlite", "pygraphviz"} == expected


@pytest.mark.parametrize("module", ["autograd.ops.shapes.reshaping", "nn"])
def test_a_deprecation_in_our_code_fails_the_tests(module):
    with pytest.raises(DeprecationWarning):
        warnings.warn_explicit("old", DeprecationWarning, "file.py", 1, module)
