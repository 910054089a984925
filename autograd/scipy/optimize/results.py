"""SciPy's result objects, in which nothing that depends on the parameters is a quiet constant."""

import copy
from typing import Any, NoReturn

from autograd.errors import drops_gradient
from autograd.scipy.optimize.implicit import Found, Solution
from autograd.tracing.trace import current_trace

# These are the same whenever a solve has a derivative.
_FIXED = {"success", "converged", "flag", "method", "active_mask", "message"}


class Withheld:
    """In place of a field that comes from the solver's path, and so has no derivative."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return "<not differentiable>"

    def _refuse(self, *_args: Any, **_kwargs: Any) -> NoReturn:
        raise drops_gradient(
            f"The solver's `{self._name}`",
            "Compute it at the result's x, as with ag.hessian or ag.jacobian, or solve under "
            "ag.no_grad() for SciPy's own.",
        )

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        self._refuse()

    __array__ = __float__ = __bool__ = __getitem__ = __iter__ = __len__ = __neg__ = _refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __matmul__ = __pow__ = _refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rmatmul__ = __eq__ = __lt__ = __gt__ = _refuse


def found_in(report: Any) -> Found:
    return Found(report.x, report, None if report.success else str(report.message))


def result_of(solution: Solution, **fields: Any) -> Any:
    """SciPy's report, with those of these differentiable fields that it has."""
    result = copy.copy(solution.report)
    fields |= solution.counts
    for name in result.keys() - _FIXED:
        result[name] = fields[name] if name in fields else Withheld(name)
    if "message" in result and current_trace() is not None:  # the reason may differ next time
        result["message"] = "The solver converged."
    return result
