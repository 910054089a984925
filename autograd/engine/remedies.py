"""What to write in place of a call that turns a Value into plain numbers."""

import numpy as np

from autograd.util.call_site import call_site

ASSIGNABLE = (
    "Make the array with np.zeros(shape, like=v) or np.zeros_like(v), which hold Values. Inside a "
    "transform, so do np.zeros and its kin after `import autograd.numpy as np`."
)
REPARAMETERISE = (
    "Draw standard noise and transform it, as in mean + std * rng.normal(size=mean.shape). If no "
    "gradient should flow through the draw, pass its parameters through ag.stop_gradient."
)
_OR_IMPORT = "or write `import autograd.numpy as np`."
_AS_ARRAY = f"Use ag.array, which takes Values and lists of them, {_OR_IMPORT}"
_BY_NAME = {
    "[]=": ASSIGNABLE,
    "fill": ASSIGNABLE,
    "copyto": ASSIGNABLE,
    "dot": "Write the product as X @ v.",
    "@": "Write the product as np.matmul(X, v).",
    "full": f"Pass like=v to np.full, {_OR_IMPORT}",
    "AxisConcatenator.__getitem__": f"Use np.hstack or np.column_stack, {_OR_IMPORT}",
    "Value": "Use v itself, or v.copy(). For a new leaf with its numbers, write ag.Value(v.data).",
}
_BY_NAME |= dict.fromkeys(["array", "asarray", "asanyarray", "ascontiguousarray"], _AS_ARRAY)
_BY_NAME |= dict.fromkeys(
    ["float16", "float32", "float64", "complex64", "complex128"], "Use v.astype(dtype)."
)
_OUR_OWN = {"logsumexp", "softmax", "log_softmax", "solve_triangular", "cho_solve", "expm"}
_SOLVERS = {"brentq", "newton", "root", "fixed_point", "minimize", "least_squares"}


def remedy_for_conversion(to_number: bool) -> str:
    package, name = call_site()
    if name in _BY_NAME:
        return _BY_NAME[name]
    if package in ("", "numpy") and name in dir(np.random.Generator) and not hasattr(np, name):
        return REPARAMETERISE
    if package == "scipy" and name in _OUR_OWN:
        return f"Use ag.{name} in place of SciPy's."
    if package == "scipy" and name in _SOLVERS:
        return f"Use autograd.scipy.optimize.{name} in place of SciPy's."
    if package == "math":
        in_numpy = f"np.{name}" if hasattr(np, name) else "NumPy's or scipy.special's function"
        return f"Use {in_numpy} in place of math.{name}."
    if package == "matplotlib":
        return "Plot v.data."
    if package == "numpy" and not to_number:
        return (
            f"np.{name} takes no Values inside a list. Join them with ag.array([...]), {_OR_IMPORT}"
            if hasattr(np, name)
            else "Rewrite the step in supported NumPy functions."
        )
    if package in ("scipy", "sklearn", "pandas"):
        return f"{name} of {package} takes only plain numbers: give it a rule with ag.primitive."
    if to_number:
        return "A scalar Value computes as it is. To report its number, use v.item()."
    return _AS_ARRAY
