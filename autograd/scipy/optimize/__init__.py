"""`scipy.optimize`, differentiable by `args` and by the Values that a function closes over."""

from autograd.ops.replacements import others_from
from autograd.scipy.optimize.minima import least_squares, minimize
from autograd.scipy.optimize.roots import brentq, fixed_point, newton, root

__all__ = ["brentq", "fixed_point", "least_squares", "minimize", "newton", "root"]
__getattr__ = others_from("scipy.optimize")
