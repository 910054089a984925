"""The long runs, each in a process with a cap on memory and time: `make stress ARGS=--help`."""

import argparse
import gc
import os
import random
import re
import resource
import signal
import subprocess
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

import autograd as ag
import nn
from autograd.compiler.codegen import llvm
from autograd.compiler.program import remembered
from autograd.jit_cache.cache import SIGNATURES
from tests.deferred.scripts import deferred_equals_immediate
from tests.random_programs import (
    LARGE_SIZES,
    SMALL_SIZES,
    MixedProgram,
    Program,
    assert_trees_close,
)

MEMORY_CAP = 6 << 30
SECONDS_A_ROUND = 0.5  # for each random graph; the cap on any other run is ten minutes
X = np.random.default_rng(0).normal(size=(32, 4))
LABELS = np.arange(32) % 3


def megabytes():
    gc.collect()
    return int(re.search(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def assert_flat(step, rounds, allowed=10):
    """Memory grows by no more than `allowed` MB after the first fifth of the rounds."""
    for n in range(rounds):
        if n == rounds // 5:
            settled = megabytes()
        step(n)
    growth = megabytes() - settled
    assert growth <= allowed, f"grew by {growth:.0f} MB"
    return f"grew by {growth:.1f} MB"


def graph(rounds=1_000_000):
    y = x = ag.Value(1.0)
    for _ in range(rounds):
        y = y * 1.000001
    y.backward()
    np.testing.assert_allclose(x.grad, 1.000001**rounds)
    return f"{megabytes():.0f} MB"


def deferred_training(rounds=100_000):
    model = nn.MLP([4, 8, 3])
    move = nn.Adam().stepper(model)

    def step(n):
        nn.cross_entropy(model(X), LABELS).backward()
        move()

    return assert_flat(step, rounds)


def eager_training(rounds=100_000):
    with ag.eager():
        return deferred_training(rounds)


def compiled_training(rounds=100_000):
    model, optimizer = nn.MLP([4, 8, 3]), nn.Adam()
    now = [model, optimizer.start(model)]

    @ag.jit
    def update(model, state):
        return optimizer.update(
            model, ag.grad(lambda m: nn.cross_entropy(m(X), LABELS))(model), state
        )

    @ag.no_grad()
    def step(n):
        now[:] = update(*now)

    return assert_flat(step, rounds)


def shapes(rounds=10_000):
    compiled = ag.jit(lambda x: np.sum(x * x))

    def step(n):
        assert compiled(np.ones(n + 1)) == n + 1

    # The caches of index arithmetic fill during the first few thousand shapes.
    outcome = assert_flat(step, rounds, allowed=30)
    libraries = sum(type(thing) is llvm.Library for thing in gc.get_objects())
    assert libraries <= SIGNATURES + 1, libraries  # one is the shared runtime
    return outcome


def threads(rounds=800):
    w, wide = ag.Value(np.ones(4)), np.tile(X, (2000, 1))
    compiled = ag.jit(ag.grad(lambda w, x: np.sum(np.tanh(x @ w))))
    expected = compiled(np.ones(4), wide)

    def work(n):
        if n % 2:
            with ag.no_grad():
                assert type(X @ w) is np.ndarray
                np.testing.assert_array_equal(compiled(w, wide), expected)
        else:
            np.sum(X @ w).backward()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(rounds)))
    np.testing.assert_allclose(w.grad, (rounds + 1) // 2 * X.sum(axis=0))


def forks(rounds=50):
    x, compiled = np.linspace(0, 1, 300_000), ag.jit(lambda x: np.sum(np.tanh(x)))
    expected = compiled(x)
    for n in range(rounds):
        if (child := os.fork()) == 0:
            is_right = compiled(x) == expected and np.isclose(compiled(x[n:]), np.tanh(x[n:]).sum())
            os._exit(not is_right)
        assert compiled(x) == expected
        assert os.waitpid(child, 0)[1] == 0


def interrupts(rounds=200):
    program, moments = Program(0, steps=30), random.Random(0)
    gradient, interrupted = ag.grad(program.scalar), 0
    expected = gradient(*program.inputs)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for _ in range(rounds):
        compiled = ag.jit(gradient)
        remembered.cache_clear()  # so that compiling is interrupted too
        try:
            signal.setitimer(signal.ITIMER_REAL, moments.uniform(1e-4, 0.03))
            compiled(*program.inputs)
            signal.setitimer(signal.ITIMER_REAL, 0)
        except KeyboardInterrupt:
            interrupted += 1
        assert (ag.Value(1.0) * 2).scope == ""
        np.random.default_rng().normal()
        assert_trees_close(compiled(*program.inputs), expected, 1e-9)
    assert interrupted
    return f"{interrupted} were interrupted"


def compiled_equals_eager(seed):
    """One random graph, for one of three vector widths. Seven in ten include their gradient."""
    kind = (Program, MixedProgram)[seed % 2]
    program = kind(seed, LARGE_SIZES if seed % 5 == 0 else SMALL_SIZES)
    vector_bytes, registers = [(32, 16), (64, 32), (16, 32)][seed % 3]
    llvm.TARGET_OVERRIDE.set(llvm.host()._replace(vector_bytes=vector_bytes, registers=registers))
    function = program.with_gradient if seed // 30 % 10 < 7 else program
    assert_trees_close(ag.jit(function)(*program.inputs), function(*program.inputs), 1e-9)


def fails(check, seed):
    try:
        check(seed)
    except Exception:
        print(f"Seed {seed}:", traceback.format_exc(), flush=True)
        return True
    return False


def random_graphs(rounds=100_000):
    for_many_seeds(compiled_equals_eager, rounds)


def deferred_script(seed):
    deferred_equals_immediate(seed, replays=0 if seed % 10 == 0 else 99)


def deferred_scripts(rounds=20_000):
    for_many_seeds(deferred_script, rounds)


def for_many_seeds(check, rounds):
    first = int(os.environ.get("SEED") or 0)
    seeds = range(first, first + rounds)
    with ProcessPoolExecutor() as pool:  # which raises if a worker crashes
        outcomes = tqdm(
            pool.map(partial(fails, check), seeds, chunksize=20), total=rounds, mininterval=60
        )
        failed = [seed for seed, has_failed in zip(seeds, outcomes) if has_failed]
    assert not failed, f"seeds {failed} failed"


RUNS = {
    run.__name__: run
    for run in (
        graph,
        eager_training,
        deferred_training,
        compiled_training,
        shapes,
        threads,
        forks,
        interrupts,
        deferred_scripts,
        random_graphs,
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", help=f"of {', '.join(RUNS)}; all by default")
    parser.add_argument("--rounds", type=int, help="in place of each run's own number")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    for name in options.runs or RUNS:
        rounds = options.rounds or RUNS[name].__defaults__[0]
        if options.inside:
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
            start = time.perf_counter()
            outcome = RUNS[name](rounds) or "passed"
            print(f"{name}, {rounds:,} rounds in {time.perf_counter() - start:.0f} s: {outcome}")
        else:
            command = [sys.executable, "-m", "tests.stress", name, f"--rounds={rounds}", "--inside"]
            seconds = max(600, SECONDS_A_ROUND * rounds * (name == "random_graphs"))
            subprocess.run(command, check=True, timeout=seconds)


if __name__ == "__main__":
    main()
