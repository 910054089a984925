"""An entry says how to call one function. Each family's file lists its own as `ENTRIES`."""

import pytest

from autograd.testing.factory import check_operation

# Users may call these until NumPy removes them, so the entries do too.
calls_deprecated_functions = pytest.mark.filterwarnings(
    "ignore:numpy.(fix is deprecated|dot received arrays):DeprecationWarning:autograd.testing"
)


class Entry:
    """`function` with one domain per argument. `call` stands in where it needs wrapping."""

    def __init__(self, function, *domains, call=None, name=None, **options):
        self.function = function
        self.domains = domains
        self.call = call or function
        self.name = name or name_of(function)
        self.options = options


def name_of(function):
    if isinstance(function, tuple):  # a method of a ufunc
        return f"{function[0].__name__}.{function[1]}"
    module = getattr(function, "__module__", None) or "numpy"
    return f"{module}.{function.__name__}".removeprefix("numpy.").lstrip("_")


def checks_of(entries):
    @calls_deprecated_functions
    @pytest.mark.parametrize("entry", entries, ids=lambda entry: entry.name)
    def test(entry):
        check_operation(entry.call, *entry.domains, **entry.options)

    return test
