"""What needs a whole process to measure: importing, peak memory, scaling, and training MNIST."""

import argparse
import ctypes
import importlib
import os
import re
import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from generated import dense
from measure import median_seconds
from rows import Row
from workloads import ROWS

HERE = Path(__file__).resolve().parent
PEERS_PYTHON = HERE.parent / ".venv-peers" / "bin" / "python"


def swing(steps, m, angle):
    return m.iterate(lambda a, v: (a + 0.01 * v, v - 0.1 * m.xp.sin(a)), (angle, 0 * angle), steps)[
        0
    ]


def scaled(batch=5000, width=100, steps=None):
    if steps:
        return Row("grad", partial(swing, steps), lambda rng: [np.float64(1.0)])
    return Row("grad", "loss", partial(dense, batch, (20, width, 5), np.float64))


SCALED = {
    "network": scaled(),
    "batch x 10": scaled(batch=50_000),
    "width x 10": scaled(width=1000),
    "1,000 steps": scaled(steps=1000),
    "steps x 10": scaled(steps=10_000),
}
MEASURED = {name: ROWS[name] for name in ("large", "tall", "rosenbrock-1m")} | SCALED


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def probe(library, form, row):
    """In a process of its own: the time and the added memory of a first and of later calls."""
    ways = importlib.import_module(f"libraries.{library}").ways
    for warm_up in ("mnist", "tiny"):  # loads what any use of the library would
        function, arguments = next(ways(form, ROWS[warm_up]))
        function(*arguments)
    function, arguments = next(ways(form, MEASURED[row]))
    ctypes.CDLL(None).malloc_trim(0)
    before = megabytes("VmRSS")
    for _ in ("first", "later"):
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        start = time.perf_counter()
        function(*arguments)
        print(time.perf_counter() - start, megabytes("VmHWM") - before)
    print(median_seconds(function, arguments, 0.2))


def python_for(library):
    return [sys.executable if library == "valuegrad" else PEERS_PYTHON, "-E"]


def seconds_of(command):
    start = time.perf_counter()
    output = subprocess.run(command, check=True, capture_output=True, text=True, cwd=HERE).stdout
    return time.perf_counter() - start, output


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mnist", help="an .npz file as examples/mnist.py reads it")
    mnist = parser.parse_args().mnist

    print("\nImporting, in seconds (the median of 9 processes)")
    for module in ("numpy", "autograd", "nn"):
        command = [*python_for("valuegrad"), "-c", f"import {module}"]
        print(f"{module:10}{statistics.median(seconds_of(command)[0] for _ in range(9)):.3f}")

    print("\nMemory above the arguments in MB, and time in ms, of the first and of later calls")
    print(f"{'row':15}{'form':16}{'first MB':>9}{'later MB':>9}{'first ms':>9}{'later ms':>9}")
    forms = [("valuegrad", "ag.jit"), ("valuegrad", "ag.grad"), ("torch", "torch.autograd")]
    for row in MEASURED:
        for library, form in forms:
            output = seconds_of([*python_for(library), __file__, "probe", library, form, row])[1]
            first, first_peak, _, peak, later = map(float, output.split())
            print(
                f"{row:15}{form:16}{first_peak:9.1f}{peak:9.1f}{first * 1e3:9.1f}{later * 1e3:9.3f}"
            )

    print("\nWhole process: MNIST, 784-128-10, Adam, batch 128, 10 epochs, float32")
    if not mnist:
        print("skipped: name the file with make bench MNIST=path")
        return
    for library in ("valuegrad", "torch", "sklearn"):
        script = [HERE.parent / "examples" / "mnist.py"]
        script = script if library == "valuegrad" else [HERE / "mnist_peers.py", library]
        runs = [
            seconds_of([*python_for(library), *script, os.path.abspath(mnist)]) for _ in range(3)
        ]
        print(f"{library:10}{statistics.median(s for s, _ in runs):6.2f} s  {runs[0][1].strip()}")


if __name__ == "__main__":
    probe(*sys.argv[2:]) if sys.argv[1:2] == ["probe"] else main()
