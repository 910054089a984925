"""Whether NumPy would do anything else about an overflow than warn in its usual way."""

import contextvars
import functools
import warnings
from typing import Any

import numpy as np

from autograd.tracing.state.effects import float_errors_raise

_NUMPYS_DEFAULTS = {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"}


def _numpys_settings() -> contextvars.ContextVar[object]:
    """The variable that `np.errstate` sets, which is far quicker to read than `np.geterr`."""
    with np.errstate(all="ignore"):
        return next(iter(contextvars.copy_context()))


_errstate = contextvars.Context().run(_numpys_settings).get
_filters = getattr(warnings, "_get_filters", functools.partial(getattr, warnings, "filters"))


class Strictness:
    """Remembers the last settings that were not strict, since it is asked for each operation."""

    def __init__(self) -> None:
        self.errstate: object = None
        self.filters: list[Any] = []

    def is_strict(self) -> bool:
        if _errstate() is self.errstate and _filters() == self.filters:
            return False
        if np.geterr() != _NUMPYS_DEFAULTS or float_errors_raise():
            return True
        self.errstate, self.filters = _errstate(), list(_filters())
        return False
