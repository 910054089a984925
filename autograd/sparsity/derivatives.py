"""`sparse_jacobian` and `sparse_hessian`."""

from __future__ import annotations

import contextlib
import functools
from typing import Any

import numpy as np

from autograd.control.description import Keyed
from autograd.core.value import Value
from autograd.engine.conversions import read_guarded
from autograd.errors import NotDifferentiableError
from autograd.sparsity.outline import outline
from autograd.tracing.graph import Slot
from autograd.tracing.trace import record, traced_constant
from autograd.transforms.arguments import Argnums, Function, flatten, select
from autograd.transforms.forward import transposed
from autograd.transforms.jacobian import for_each_seed, refuse_complex_sides
from autograd.transforms.reverse import gradient_for
from autograd.transforms.tape import Tape
from autograd.transforms.wrapper import transform, wraps
from autograd.util.arrays import is_complex

PLANS = 16  # how many patterns are cached


@transform
def sparse_jacobian(function: Function, argnums: Argnums = 0) -> Function:
    """The Jacobian as a SciPy `csr_array`, at the cost of a few derivatives, whatever its size.

    The pattern is found from the graph, and kept between calls. Rows and columns are laid out as by
    `ag.flatten` of the result and of the argument.

    >>> ag.sparse_jacobian(lambda x: x[1:] * x[:-1])(np.array([1.0, 2.0, 3.0])).toarray()
    array([[2., 1., 0.],
           [0., 3., 2.]])
    """

    @wraps(function)
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        return _matrix(*select(function, argnums, args, kwargs)[:2], is_symmetric=False)

    return differentiated


@transform
def sparse_hessian(function: Function, argnums: Argnums = 0) -> Function:
    """The Hessian of a scalar function, as `sparse_jacobian` gives a Jacobian.

    >>> ag.sparse_hessian(lambda x: np.sum(x**3))(np.array([1.0, 2.0])).toarray()
    array([[ 6.,  0.],
           [ 0., 12.]])
    """
    gradient = gradient_for("sparse_hessian", function, argnums)

    @wraps(function)
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        return _matrix(*select(gradient, argnums, args, kwargs)[:2], is_symmetric=True)

    return differentiated


def _matrix(function: Function, leaves: list[Any], is_symmetric: bool) -> Any:
    x, unflatten = flatten(leaves)
    recording, _ = record(lambda x: flatten(function(*unflatten(x)))[0], [x])
    recording.refuse_caught()
    graph, inputs = recording.graph, [x, *recording.captured]

    def replayed(x: Any) -> Any:
        outputs = graph.replay([x, *inputs[1:]])
        return recording.finish([x, *inputs[1:]], outputs)

    def read(slots: list[Slot]) -> list[np.ndarray]:
        found = graph.part(range(len(inputs)), slots).replay(inputs)
        return [np.array(read_guarded(y) if isinstance(y, Value) else y) for y in found]

    key, tape = Keyed(outline(graph, [0], read)), Tape(replayed, [x])
    refuse_complex_sides(tape)
    forward, reverse = not is_complex(x), not is_complex(tape.roots[0])
    if reverse and not is_symmetric:
        with contextlib.suppress(NotDifferentiableError):  # a rule that has no forward mode
            return _entries(tape, _plan(key, False, forward, True))
        forward = False
    return _entries(tape, _plan(key, is_symmetric, forward, reverse))


@functools.lru_cache(PLANS)
def _plan(outline: Keyed, is_symmetric: bool, forward: bool, reverse: bool) -> Any:
    from autograd.sparsity import colouring, pattern  # they import SciPy

    found = pattern.pattern_of(outline.graph)
    if is_symmetric:
        return colouring.symmetric_plan(found)
    return colouring.plan_for(found, forward, reverse)


def _entries(tape: Tape, plan: Any) -> Any:
    from autograd.sparsity.matrix import filled  # it imports SciPy

    (x,), (y,) = tape.variables, tape.roots
    dtype = np.promote_types(x.dtype, np.complex64) if is_complex(y) else x.dtype
    products = [
        for_each_seed(transposed(tape) if is_forward else tape, 0, colours=colours)[0].ravel()
        for is_forward, colours in [(True, plan.columns), (False, plan.rows)]
        if np.any(colours >= 0)
    ]
    flat = products[0] if len(products) == 1 else np.concatenate([np.zeros(0, dtype), *products])
    data = flat[plan.places].astype(dtype, copy=False)
    return filled(plan.pattern, data if isinstance(data, Value) else traced_constant(data))
