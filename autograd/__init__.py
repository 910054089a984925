"""Automatic differentiation of plain NumPy code.

>>> w = ag.Value([1.0, 2.0])
>>> np.sum(w * w).backward()
>>> w.grad
array([2., 4.])
>>> ag.jit(ag.grad(lambda w: np.sum(w * w)))(np.array([1.0, 2.0]))
array([2., 4.])
"""

from autograd import errors, wiring  # noqa: F401
from autograd.check.gradcheck import gradcheck
from autograd.check.nans import find_nan
from autograd.check.report import GradcheckError
from autograd.control.loops import cond, scan, while_loop
from autograd.core.mode import no_grad
from autograd.core.value import Value
from autograd.custom.primitive import primitive
from autograd.deferred.patient import patient_jit
from autograd.deferred.recorder import eager
from autograd.drawing import draw
from autograd.drawing.explorer import explore
from autograd.drawing.gradient_flow import gradient_flow
from autograd.errors import ConversionError, NotDifferentiableError, TraceError, UnsupportedError
from autograd.interop.passthrough import passthrough
from autograd.jit_cache.cache import jit
from autograd.ops.elementwise.copies import stop_gradient
from autograd.ops.elementwise.transcendental import sigmoid
from autograd.ops.linalg.powers import expm
from autograd.ops.linalg.solving import cho_solve, solve_triangular
from autograd.ops.reductions.softmax import log_softmax, logsumexp, softmax
from autograd.ops.shapes.joining import array
from autograd.sparsity.derivatives import sparse_hessian, sparse_jacobian
from autograd.tracing.noise import generator, noise
from autograd.tracing.trace import as_leaf
from autograd.transforms.arguments import flatten
from autograd.transforms.checkpoint import checkpoint
from autograd.transforms.curvature import hessian, hessian_diagonal, hessian_operator, hvp
from autograd.transforms.forward import jvp
from autograd.transforms.jacobian import jacobian
from autograd.transforms.reverse import grad, value_and_grad, vjp
from autograd.transforms.rows import row_dependence
from autograd.transforms.substitution import substituting
from autograd.transforms.vmap import vmap
from autograd.util.purity import pure
from autograd.util.scopes import scope
from autograd.util.trees import leaves, register_tree, tree_map

__all__ = [
    "ConversionError",
    "GradcheckError",
    "NotDifferentiableError",
    "TraceError",
    "UnsupportedError",
    "Value",
    "array",
    "as_leaf",
    "checkpoint",
    "cho_solve",
    "cond",
    "draw",
    "eager",
    "explore",
    "expm",
    "find_nan",
    "flatten",
    "generator",
    "grad",
    "gradcheck",
    "gradient_flow",
    "hessian",
    "hessian_diagonal",
    "hessian_operator",
    "hvp",
    "jacobian",
    "jit",
    "jvp",
    "leaves",
    "log_softmax",
    "logsumexp",
    "no_grad",
    "noise",
    "passthrough",
    "patient_jit",
    "primitive",
    "pure",
    "register_tree",
    "row_dependence",
    "scan",
    "scope",
    "sigmoid",
    "softmax",
    "solve_triangular",
    "sparse_hessian",
    "sparse_jacobian",
    "stop_gradient",
    "substituting",
    "tree_map",
    "value_and_grad",
    "vjp",
    "vmap",
    "while_loop",
]

# Pickles name things by `__module__`. Methods get it too, or doctest would skip their examples.
for _public in [globals()[name] for name in __all__ if name not in errors.__dict__]:
    for _part in _public, *getattr(_public, "__dict__", {}).values():
        _part = getattr(_part, "fget", _part)
        if getattr(_part, "__module__", "").startswith("autograd.") and callable(_part):
            _part.__module__ = "autograd"
