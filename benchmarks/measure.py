"""The process of one library: check its results, time them, and write the figures to a file."""

import importlib
import json
import statistics
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from workloads import ROWS

SAMPLE_SECONDS = 0.002  # quick calls are timed many together, so that the clock costs nothing
LEAST_SAMPLES = 5
LONG_CALL = 0.7  # seconds; a call that takes longer is timed once, after the first
CHECKED_STEPS = 5  # of training, where each loss depends on all the gradients and updates so far
TOLERANCE = {"float32": 1e-4, "float64": 1e-10}  # as a share of an array's largest entry


class Disagreement(Exception):
    pass


def check(result, reference: Path, tolerance=None):
    """Hold a result to the first one that was computed for its row, in whichever process."""
    if hasattr(result, "todense"):  # a sparse matrix is known by a product with it
        result = result @ np.cos(np.arange(result.shape[1]))
    arrays = [np.asarray(x) for x in (result if isinstance(result, list | tuple) else [result])]
    if not reference.exists():
        np.savez(reference, *arrays)
    with np.load(reference) as saved:
        expected = list(saved.values())
    kinds, expected_kinds = ([(x.shape, x.dtype.name) for x in xs] for xs in (arrays, expected))
    if kinds != expected_kinds:
        raise Disagreement(f"gives {kinds}, where the first result was {expected_kinds}")
    for ours, theirs in zip(arrays, expected):
        error = np.max(np.abs(ours - theirs)) / np.max(np.abs(theirs))
        if not error <= (tolerance or TOLERANCE[ours.dtype.name]):
            raise Disagreement(f"differs from the first result by {error:.1e} of the largest entry")


def median_seconds(function, arguments, seconds):
    def sample(calls):
        start = time.perf_counter()
        for _ in range(calls):
            function(*arguments)
        return (time.perf_counter() - start) / calls

    calls, warm = 1, time.perf_counter() + seconds / 5
    while time.perf_counter() < warm:
        calls = max(1, round(SAMPLE_SECONDS / sample(calls)))
    samples, end = [], time.perf_counter() + seconds
    while time.perf_counter() < end or (len(samples) < LEAST_SAMPLES and sum(samples) < 1):
        samples.append(sample(calls))
    return statistics.median(samples)


def measure(ways, references, seconds, warm_up, tolerance=None):
    """The figures of the fastest way, and what went wrong with any. Each reference takes a call."""
    timings, failures = [], []
    for function, arguments in ways:
        try:
            start = time.perf_counter()
            result = function(*arguments)
            first = time.perf_counter() - start
            check(result, references[0], tolerance)
            for reference in references[1:]:  # later calls take another path than the first
                start = time.perf_counter()
                result = function(*arguments)
                later = time.perf_counter() - start
                check(result, reference, tolerance)
            is_warmed = warm_up(function, arguments)
            if is_warmed and references[0] == references[1]:
                check(function(*arguments), references[0], tolerance)
            if is_warmed or later < LONG_CALL:
                later = median_seconds(function, arguments, seconds)
            timings.append((later, first))
        except Exception as error:
            lines = str(error).strip().splitlines() or [""]
            failures.append((type(error).__name__, lines[0]))
    median, first = min(timings, default=(None, None))
    return {"median": median, "first": first, "failures": failures}


def measure_training(ways, reference):
    """Checks a few steps, and times a whole run. Over that, the last bit of a float32 weight
    decides on which side of a kink some example falls, and so the fourth digit of the result."""
    ((train, arguments),) = ways
    check(train(*arguments, steps=CHECKED_STEPS), reference)
    start = time.perf_counter()
    result = train(*arguments)
    np.asarray(result[0])  # which waits for it
    return {"median": time.perf_counter() - start, "first": None, "failures": []}


def main(name, jobs, seconds, output):
    library = importlib.import_module(f"libraries.{name}")
    results = []
    for row, form in json.loads(jobs):
        print(f"{form}: {row}", file=sys.stderr)
        calls = range(CHECKED_STEPS) if ROWS[row].transform == "step" else (0, 0)
        references = [Path(output).with_name(f"{row} {call}.npz") for call in calls]
        warm_up = partial(getattr(library, "warm_up", lambda *_: False), form)
        ways = library.ways(form, ROWS[row])
        if ROWS[row].transform == "fit":
            figures = measure_training(ways, references[0])
        else:
            figures = measure(ways, references, float(seconds), warm_up, ROWS[row].tolerance)
        results.append({"row": row, "form": form, **figures})
    Path(output).write_text(json.dumps({"version": library.VERSION, "results": results}))


if __name__ == "__main__":
    main(*sys.argv[1:])
