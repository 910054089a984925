import math

import pytest

from autograd.compiler import estimates


@pytest.fixture(autouse=True)
def _compile_at_once(request, monkeypatch):
    """A replay would pass the tests of machine code without running any."""
    if request.path.name != "test_replay.py":
        monkeypatch.setattr(estimates, "WAIT", math.inf)
