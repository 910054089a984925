"""Nothing is registered without an entry that really runs it."""

import importlib
from pathlib import Path

from autograd.engine.operation import PRIMITIVES
from autograd.ops.dispatch import FUNCTIONS
from autograd.testing.checks import Case, first_derivative, value
from autograd.testing.factory import for_calls
from tests.ops.entries import calls_deprecated_functions, name_of


def _module(path):
    return ".".join(path.relative_to(Path(__file__).parents[2]).with_suffix("").parts)


ENTRIES = [
    entry
    for folder in ("ops", "numpy", "scipy")
    for path in sorted((Path(__file__).parents[1] / folder).rglob("test_*.py"))
    if path.stem not in ("test_complex", "test_coverage", "test_function_list")
    for entry in getattr(importlib.import_module(_module(path)), "ENTRIES", [])
]


def test_every_function_has_an_entry():
    listed = {entry.function for entry in ENTRIES}
    assert [name_of(function) for function in FUNCTIONS if function not in listed] == []


@calls_deprecated_functions
def test_the_entries_run_every_function_and_primitive(monkeypatch):
    ran = set()

    def spy(key, function):
        def noting(*args, **kwargs):
            ran.add(key)
            return function(*args, **kwargs)

        return noting

    for function, body in FUNCTIONS.items():
        monkeypatch.setitem(FUNCTIONS, function, spy(name_of(function), body))
    for name, op in PRIMITIVES.items():
        monkeypatch.setattr(op, "forward", spy(f"primitive {name}", op.forward))

    for entry in ENTRIES:

        def run(call, entry=entry):
            case = Case(entry.call, entry.options.get("reference", entry.call), call)
            value(case)
            if entry.options.get("order") != 0:
                first_derivative(case)

        examples = max(1, entry.options.get("examples", 0) // 3)
        for_calls(run, entry.domains, entry.options.get("forms"), examples, seed=0)

    registered = {*map(name_of, FUNCTIONS), *[f"primitive {name}" for name in PRIMITIVES]}
    assert sorted(registered - ran) == []
