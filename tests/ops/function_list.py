"""Writes docs/functions.md from the registry: `python -m tests.ops.function_list`.

Whether a function is differentiable is found by trying it, on the calls that its entries draw.
"""

import importlib
import pkgutil
import textwrap
from collections import defaultdict
from pathlib import Path

import numpy as np

import autograd as ag
from autograd.ops.dispatch import FUNCTIONS, public_name, register_special
from autograd.ops.replacements import REPLACEMENTS
from autograd.testing.checks import Case
from autograd.testing.factory import for_calls
from tests.ops.test_coverage import ENTRIES

PAGE = Path(__file__).parents[2] / "docs" / "functions.md"
INTRODUCTION = """\
# Supported functions

`python -m tests.ops.function_list` writes this page from the registry. Names in brackets are
aliases. `outer` works for every ufunc of two arguments, and so do the methods of `ndarray` that
have the name of a function below. See [NumPy code](numpy.md) for the idioms that need a rewrite.
The last sections list what `autograd.numpy` and [`autograd.scipy`](scipy.md) add, for the functions
that have no hook.
"""


def has_slope(entry):
    slopes = []

    def note(call):
        case = Case(entry.call, entry.options.get("reference", entry.call), call)
        if case.differentiable and not any(slopes):
            slopes.extend(np.any(g) for g in case.gradient(*case.point))

    if entry.options.get("order") != 0:
        for_calls(note, entry.domains, entry.options.get("forms"), examples=25, seed=0)
    return any(slopes)


def names():
    """Each implementation's names, with the function that stands for them."""
    register_special()
    found = defaultdict(list)
    for function, body in FUNCTIONS.items():
        found[body].append(function)
    own = [entry.function for entry in ENTRIES if name_in_ag(entry.function)]
    return [*found.values(), *[[function] for function in dict.fromkeys(own)]]


def name_in_ag(function):
    return getattr(ag, getattr(function, "__name__", ""), None) is function


def label(functions):
    first, *aliases = dict.fromkeys(
        f"`ag.{f.__name__}`" if name_in_ag(f) else f"`{public_name(f)}`" for f in functions
    )
    return f"{first} ({', '.join(aliases)})" if aliases else first


def replaced_modules():
    """A section for each module of `autograd.numpy` and `autograd.scipy`, with its own names."""
    for package in map(importlib.import_module, ["autograd.numpy", "autograd.scipy"]):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    by_module = defaultdict(list)
    for module, name in sorted(REPLACEMENTS):
        if module.partition(".")[0] in ("numpy", "scipy"):
            by_module[module].append(f"`{name}`")
    for module, found in by_module.items():
        yield f"## `autograd.{module}` ({len(found)})\n"
        yield textwrap.fill(", ".join(found), 100) + "\n"


def page():
    sloped = {entry.function for entry in ENTRIES if has_slope(entry)}
    sloped -= {np.zeros, np.empty, np.empty_like}  # their entries go on to assign into the result
    sections = {True: [], False: []}
    for functions in names():
        sections[bool(sloped.intersection(functions))].append(label(functions))
    parts = [INTRODUCTION]
    for title, is_sloped in ("Differentiable", True), ("Piecewise constant, or no float", False):
        parts.append(f"## {title} ({len(sections[is_sloped])})\n")
        by_package = defaultdict(list)
        for name in sorted(sections[is_sloped], key=str.lower):
            by_package[name.startswith("`np.linalg"), name.partition(".")[0]].append(name)
        parts += [textwrap.fill(", ".join(group), 100) + "\n" for group in by_package.values()]
    return "\n".join([*parts, *replaced_modules()])


if __name__ == "__main__":
    PAGE.write_text(page())
