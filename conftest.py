"""What every test and every example in a docstring takes for granted."""

import pkgutil

import numpy as np
import pytest

import autograd as ag
import nn
from autograd.compiler.program import remembered
from autograd.deferred.recorder import Recorder
from tests.deferred.forcing import deferring, using


@pytest.fixture(autouse=True)
def _docstring_names(doctest_namespace):
    doctest_namespace.update(np=np, ag=ag, nn=nn)


_STREAM_AT_START = ag.generator().bit_generator.state


@pytest.fixture(autouse=True)
def _process():
    """What a test draws or compiles must not depend on the tests before it."""
    remembered.cache_clear()
    ag.generator().bit_generator.state = _STREAM_AT_START


def _is_borrowed(item):
    """Whether this is an example from the docstring of a NumPy or SciPy function that we wrap."""
    if not isinstance(item, pytest.DoctestItem):
        return False
    wrapped = getattr(pkgutil.resolve_name(item.name), "__wrapped__", None)
    return str(getattr(wrapped, "__module__", "")).partition(".")[0] in ("numpy", "scipy")


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not _is_borrowed(item)]


def pytest_addoption(parser):
    parser.addoption("--defer", action="store_true", help="force deferral from the first step")


@pytest.fixture(autouse=True)
def _evaluation(request):
    """No test may find deferral as an earlier one left it."""
    is_forced = request.config.getoption("--defer") and "deferred" not in request.path.parts
    with deferring(replays=8) if is_forced else using(Recorder()):
        yield
