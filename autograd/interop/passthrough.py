"""`passthrough`: differentiate code that converts its arguments, and that you cannot edit."""

import functools
import sys
from types import FunctionType, MethodType
from typing import Any

from autograd.engine.types import Function
from autograd.transforms.wrapper import Transformed, transform, wraps


@transform
def passthrough(function: Function) -> Function:
    """The same function, in which `np.asarray` and its kin let Values through.

    While it runs, NumPy's converting functions, those of `math`, and the names that
    `autograd.scipy` has lead to versions that take Values, in every module. Calls without a Value,
    and other threads, get the originals. `.item()`, `.tolist()` and `.data` of a tracked Value
    raise meanwhile, since a library would drop the gradient with them.

    >>> from scipy.optimize import rosen
    >>> ag.grad(ag.passthrough(rosen))(np.array([0.0, 1.0]))
    array([ -2., 200.])
    """
    # Imported here, so that `import autograd` registers nothing with the process.
    from autograd.interop.patching import patched
    from autograd.interop.stand_ins import stand_in_for

    @wraps(function)
    def passing_through(*args: Any, **kwargs: Any) -> Any:
        with patched(_homes(function)):
            return stand_in_for(function)(*args, **kwargs)

    return passing_through


def _homes(function: Any) -> list[dict[str, Any]]:
    """The user's globals, whose names change more often than a library's, as in a notebook."""
    homes = [vars(sys.modules["__main__"])] if "__main__" in sys.modules else []
    while function is not None:
        if type(function) is FunctionType and all(function.__globals__ is not h for h in homes):
            homes.append(function.__globals__)
        if type(function) is MethodType:
            function = function.__func__
        elif type(function) is functools.partial:
            function = function.func
        elif type(function) in (FunctionType, Transformed):
            function = vars(function).get("__wrapped__")
        else:
            break
    return homes
