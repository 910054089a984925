"""The one place where the engine is given what the layers above it add."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from autograd import drawing
from autograd.control import stepping
from autograd.core import hooks
from autograd.core.value import Value
from autograd.deferred import recorder
from autograd.deferred.backlog import IS_EAGER
from autograd.deferred.strictness import Strictness
from autograd.engine import accumulate, aliasing, masks
from autograd.ops.methods import ArrayMethods
from autograd.ops.shapes import joining
from autograd.tracing.graph import Graph
from autograd.transforms.tape import Tape
from autograd.util import purity

hooks.lend_data = aliasing.lend_data
hooks.set_data = aliasing.set_data
hooks.new_totals = accumulate.Accumulator
hooks.mend_gradients = masks.mend_gradients
hooks.swept = recorder.swept
hooks.join_values = joining.join_nested
purity.holds_values = joining.holds_values
Tape.derive = recorder.derive


def _compiled(graph: Graph) -> Callable[..., Any]:
    from autograd.compiler.program import Program  # slow to import

    return Program(graph, is_paid=True)


_is_strict = Strictness().is_strict
stepping.compile_graph = _compiled
stepping.may_compile = lambda: not IS_EAGER.get() and not _is_strict()


def _as_sparse(matrix: Any) -> Any:
    from autograd.sparsity.matrix import as_sparse  # it imports SciPy

    return as_sparse(matrix)


hooks.as_sparse = _as_sparse


def _array_namespace(self: Value, /, *, api_version: str | None = None) -> ModuleType:
    """`autograd.numpy`, for libraries that are written to the array API standard."""
    np.empty(0).__array_namespace__(api_version=api_version)  # type: ignore[arg-type]  # may refuse
    from autograd import numpy as namespace  # most programs never need it

    return namespace


Value.__array_namespace__ = _array_namespace  # type: ignore[attr-defined]

for _name, _member in vars(ArrayMethods).items():
    if _name not in vars(Value) and _name != "__dict__":
        setattr(Value, _name, _member)
Value._repr_html_ = drawing.as_html  # type: ignore[attr-defined]
