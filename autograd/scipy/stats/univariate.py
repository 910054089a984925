"""From the formulas of a standard distribution to SciPy's methods: location, scale and support.

A formula takes `(z, *shapes)`, and sees only points of the support. Invalid parameters arrive as
NaN. Nothing here branches on the numbers, so `jit` and `vmap` can follow it.
"""

import functools
import inspect
import math
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograd.engine.types import Array, Function
from autograd.ops.elementwise.special.registering import count
from autograd.scipy.stats.stand_in import Distribution, double, nan_unless

LINE = -math.inf, math.inf


def _all_positive(*shapes: Array) -> Any:
    return functools.reduce(operator.and_, [shape > 0 for shape in shapes], True)


def _log_of_tail(tail: Function, other: Function, *args: Array) -> Array:
    """Near 1, the digits of a probability are in its complement."""
    p = tail(*args)
    is_large = p > 0.5
    return np.where(is_large, np.log1p(-np.where(is_large, other(*args), 0)), np.log(p))


@dataclass
class Univariate:
    name: str
    shapes: str  # their names, with spaces between
    log_density: Function
    cdf: Function
    sf: Function | None = None  # by default, the distribution is symmetric
    logcdf: Function | None = None
    logsf: Function | None = None
    support: tuple[float, float] | Function = LINE  # or a function of the shapes that gives it
    valid: Function = _all_positive
    is_open: bool = False  # whether the formula for the density fails at the lower end
    is_discrete: bool = False

    def stand_in(self) -> Distribution:
        density = "pmf" if self.is_discrete else "pdf"
        methods: dict[str, Function] = {}
        for prefix, log in ("", False), ("log", True):
            of_points = self._mass if self.is_discrete else self._density
            methods[prefix + density] = functools.partial(of_points, log)
            methods[prefix + "cdf"] = functools.partial(self._tail, log, False)
            methods[prefix + "sf"] = functools.partial(self._tail, log, True)
        return Distribution(self.name, {key: self._parsing(f) for key, f in methods.items()})

    def _parsing(self, method: Function) -> Function:
        """Give `method(z, shapes, scale)` SciPy's signature."""
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        required = ["k" if self.is_discrete else "x", *self.shapes.split()]
        parameters = [inspect.Parameter(name, kind) for name in required]
        parameters += [inspect.Parameter("loc", kind, default=0)]
        parameters += [] if self.is_discrete else [inspect.Parameter("scale", kind, default=1)]
        signature = inspect.Signature(parameters)

        def parsed(*args: Any, **keywords: Any) -> Array:
            given = signature.bind(*args, **keywords).arguments
            x, *shapes = (double(given[name]) for name in required)
            scale = double(given.get("scale", 1))
            factor = nan_unless(self.valid(*shapes) & (scale > 0))
            scale = scale * factor
            x = x - double(given["loc"]) if "loc" in given else x
            # A product is quicker, but its rounding could move a point past an end of the support.
            z = x * (1 / scale) if self.support is LINE else x / scale
            return method(z, [shape * factor for shape in shapes], scale)

        return parsed

    def _ends(self, shapes: list[Array]) -> tuple[Any, Any]:
        return self.support(*shapes) if callable(self.support) else self.support

    def _density(self, log: bool, z: Array, shapes: list[Array], scale: Array) -> Array:
        if log and self.support is LINE:
            return self.log_density(z, *shapes) - np.log(scale)
        low, high = self._ends(shapes)
        outside = (z <= low if self.is_open else z < low) | (z > high) | np.isinf(z)
        found = self.log_density(np.where(outside, 0.5, z), *shapes) - np.log(scale)
        outside = outside | (found == -np.inf)  # an end with no density counts as outside
        return np.where(outside, -np.inf, found) if log else np.where(outside, 0, np.exp(found))

    def _mass(self, log: bool, k: Array, shapes: list[Array], _scale: Array) -> Array:
        k, (low, high) = count(k), self._ends(shapes)
        outside = (k < low) | (k > high) | (np.floor(k) < k) | np.isinf(k)
        found = self.log_density(np.where(outside, 0, k), *shapes)
        return np.where(outside, -np.inf, found) if log else np.where(outside, 0, np.exp(found))

    def _tail(self, log: bool, upper: bool, z: Array, shapes: list[Array], _scale: Array) -> Array:
        low, high = self._ends(shapes)
        below, above = z < low if self.is_discrete else z <= low, z >= high
        z = np.where(below | above, 0.5, z)
        found = self._formula(log, upper)(np.floor(z) if self.is_discrete else z, *shapes)
        nothing, everything = (-np.inf, 0) if log else (0, 1)
        empty, full = (above, below) if upper else (below, above)
        return np.where(empty, nothing, np.where(full, everything, found))

    def _formula(self, log: bool, upper: bool) -> Function:
        if upper and self.sf is None:
            return lambda z, *shapes: self._formula(log, False)(-z, *shapes)
        if not log:
            return self.sf if upper and self.sf else self.cdf
        tails = self._formula(False, upper), self._formula(False, not upper)
        return (self.logsf if upper else self.logcdf) or functools.partial(_log_of_tail, *tails)
