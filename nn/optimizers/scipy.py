"""The settings of SciPy's optimizers, which take the full batch. An epoch is one iteration."""

import math
from typing import Any

from nn._arguments import as_count, as_setting


class Minimizer:
    """A method of `scipy.optimize.minimize`. It stops once the gradient is within `tolerance`."""

    method: str

    def __init__(self, tolerance: float = 1e-8) -> None:
        self.tolerance = as_setting("tolerance", tolerance)

    def options(self) -> dict[str, Any]:
        return {"gtol": self.tolerance}


class ConjugateGradient(Minimizer):
    """Nonlinear conjugate gradients, with a line search.

    >>> history = nn.fit(nn.MLP([1, 2]), [[0], [0]], [0, 0], optimizer=nn.ConjugateGradient())
    >>> history.loss[-1] < 1e-6
    True
    """

    method = "CG"


class LBFGS(Minimizer):
    """A quasi-Newton method, which estimates the curvature from the last `memory` steps.

    >>> history = nn.fit(nn.MLP([1, 2]), [[0], [0], [0]], [0, 1, 1], optimizer=nn.LBFGS())
    >>> print(f"{history.loss[-1]:.4f}")  # the entropy of (1/3, 2/3)
    0.6365
    """

    method = "L-BFGS-B"

    def __init__(self, tolerance: float = 1e-8, memory: int = 10) -> None:
        super().__init__(tolerance)
        self.memory = as_count("memory", memory)

    def options(self) -> dict[str, Any]:
        # SciPy's own limits would end a run that is long, or whose loss is small.
        return super().options() | {"maxcor": self.memory, "ftol": 0, "maxfun": math.inf}


class Newton(Minimizer):
    """Newton's method in a trust region, by exact Hessian-vector products.

    >>> history = nn.fit(nn.MLP([1, 2]), [[0], [0], [0]], [0, 1, 1], optimizer=nn.Newton())
    >>> print(f"{history.loss[-1]:.4f}", len(history.loss) < 6)
    0.6365 True
    """

    method = "trust-ncg"

    def options(self) -> dict[str, Any]:
        # With no tolerance at all, SciPy would divide by a gradient of zero.
        return {"gtol": max(self.tolerance, 1e-150)}
