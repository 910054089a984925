"""Time valuegrad beside its peers, each in a process of its own, and print the ratios.

Leave the machine idle meanwhile: a thread pool that has to share its cores is many times slower.
Most of a full run is torch.compile compiling, which `--skip torch.compile` leaves out.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import llvmlite.binding
import numpy as np
import threadpoolctl
from workloads import LIBRARIES, ROWS, TABLES

HERE = Path(__file__).resolve().parent
PEERS_PYTHON = HERE.parent / ".venv-peers" / "bin" / "python"
FORMS = [form for forms in LIBRARIES.values() for form in forms]


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)

    def add_list(flag, known, default):
        def names(text):
            if unknown := [name for name in text.split(",") if name not in known]:
                raise argparse.ArgumentTypeError(f"{unknown[0]} is not one of {', '.join(known)}")
            return text.split(",")

        parser.add_argument(flag, type=names, default=default, help=f"of {', '.join(known)}")

    parser.add_argument("--rows", default="", help="a regular expression for the start of a name")
    add_list("--libraries", LIBRARIES, LIBRARIES)
    add_list("--tables", TABLES, TABLES)
    add_list("--skip", FORMS, [])
    parser.add_argument("--save", type=Path, help="a JSON file for the figures")
    parser.add_argument("--seconds", type=float, default=0.5, help="for each measurement")
    return parser.parse_args()


def describe_machine():
    print(f"CPU: {llvmlite.binding.get_host_cpu_name()}, {os.cpu_count()} cores")
    print(f"NumPy {np.__version__}")
    for pool in threadpoolctl.threadpool_info():
        print(
            f"BLAS: {pool['internal_api']} {pool['version']}, "
            f"kernel {pool.get('architecture')}, {pool['num_threads']} threads",
            flush=True,
        )


def run_library(name, jobs, seconds, folder):
    # A script sees its own folder and not the checkout, whose autograd would hide that of HIPS.
    # -E keeps PYTHONPATH from bringing it back.
    python, output = sys.executable if name == "valuegrad" else PEERS_PYTHON, folder / name
    command = [python, "-E", HERE / "measure.py", name, json.dumps(jobs), str(seconds), output]
    subprocess.run(command, check=True)
    report = json.loads(output.read_text())
    print(f"{name} {report['version']}", flush=True)
    return {(result["row"], result["form"]): result for result in report["results"]}


def number(seconds, unit):
    return "-" if seconds is None else f"{seconds / unit:,.{1 if seconds < 100 * unit else 0}f}"


def print_table(table, results):
    measured_rows, measured_forms = {row for row, _ in results}, {form for _, form in results}
    rows = [row for row in table.targets if row in measured_rows]
    forms = [table.ours, *(form for form in table.peers if form in measured_forms)]

    def figure(row, form, name):
        return results.get((row, form), {}).get(name)

    if not any(figure(row, form, "median") for row in rows for form in forms):
        return
    firsts = [form for form in forms if form in ("ag.jit", "ag.scan", "jax.jit", "asdex")]
    lines = [["row", *forms, "ratio", "target", *(f"first {form}" for form in firsts)]]
    ratios = []
    for row in rows:
        ours, *others = times = [figure(row, form, "median") for form in forms]
        ratio = min(filter(None, others)) / ours if ours and any(others) else None
        ratios += [ratio] if ratio else []
        lines.append(
            [
                row,
                *(number(seconds, 1e-6) for seconds in times),
                f"{ratio:.2f}x" if ratio else "-",
                f"{table.targets[row]}x",
                *(number(figure(row, form, "first"), 1e-3) for form in firsts),
            ]
        )
    widths = [max(map(len, column)) for column in zip(*lines)]
    print(f"\n{table.title}")
    for name, *cells in lines:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")
    if ratios:
        print(f"geometric mean of {len(ratios)}: {statistics.geometric_mean(ratios):.2f}x")


def main():
    options = parse_options()
    tables = [TABLES[name] for name in options.tables]
    wanted = {
        (row, form)
        for table in tables
        for row in table.targets
        for form in (table.ours, *table.peers)
        if re.match(options.rows, row) and form not in options.skip
    }
    describe_machine()
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, forms in LIBRARIES.items():
            jobs = [(row, form) for form in forms for row in ROWS if (row, form) in wanted]
            if jobs and name in options.libraries:
                results |= run_library(name, jobs, options.seconds, Path(folder))

    print("\nMedians in µs, first calls in ms. A ratio is the best peer's time over ours.")
    for table in tables:
        print_table(table, results)
    if options.save:
        options.save.write_text(json.dumps(list(results.values())))
    fatal = False
    for (row, form), result in results.items():
        for error, message in result["failures"]:
            print(f"FAILED {form}, {row}: {error}: {message}")
            # torch.compile needs a C++ compiler, and fails on some rows that its eager form gets.
            fatal |= form != "torch.compile"
    sys.exit(int(fatal))


if __name__ == "__main__":
    main()
