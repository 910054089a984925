"""`scipy.integrate`, with initial value problems for Values too."""

from autograd.ops.replacements import others_from
from autograd.scipy.integrate.interface import odeint, solve_ivp

__all__ = ["odeint", "solve_ivp"]
__getattr__ = others_from("scipy.integrate")
