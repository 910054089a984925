"""Second derivatives of a scalar function: whole, as products, and the diagonal alone."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd.core.mode import no_grad
from autograd.transforms.arguments import Argnums, Function, flatten, select
from autograd.transforms.forward import push, transposed
from autograd.transforms.jacobian import check_size, for_each_seed, jacobian, refuse_complex_sides
from autograd.transforms.reverse import gradient_for
from autograd.transforms.tape import Tape
from autograd.transforms.wrapper import calls_at_once, transform, wraps
from autograd.util.arrays import as_floats, cast_whole


@transform
def hessian(function: Function, argnums: Argnums = 0) -> Function:
    """The matrix of second derivatives, of shape `x.shape + x.shape`, or a tree of trees of them.

    >>> ag.hessian(lambda x: x[0] ** 2 * x[1])(np.array([1.0, 3.0]))
    array([[6., 2.],
           [2., 0.]])
    """
    of_gradient = jacobian(gradient_for("hessian", function, argnums), argnums, "reverse")

    @wraps(function)
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        size = sum(map(np.size, select(function, argnums, args, kwargs)[1]))
        check_size("Hessian", size, size)
        return of_gradient(*args, **kwargs)

    return differentiated


@transform
def hvp(function: Function) -> Function:
    """`hvp(f)(x, v, *args)` is the Hessian of `f(x, *args)` times `v`, as SciPy's `hessp` wants.

    It costs a few gradients, and never builds the matrix. `v` is nested like `x`.

    >>> ag.hvp(lambda x: np.sum(x**3))(np.array([1.0, 2.0]), np.array([1.0, 0.0]))
    array([6., 0.])
    """
    gradient = gradient_for("hvp", function, 0)

    @wraps(function)
    def product(x: Any, v: Any, /, *args: Any, **kwargs: Any) -> Any:
        return push(lambda x: gradient(x, *args, **kwargs), (x,), v, "vector v", argnums=0)[1]

    return product


@transform
def hessian_diagonal(function: Function, argnums: Argnums = 0) -> Function:
    """The exact ∂²f/∂x_i², shaped like the gradient. The whole matrix is never held.

    >>> ag.hessian_diagonal(lambda x: np.sum(x**3))(np.array([1.0, 2.0]))
    array([ 6., 12.])
    """
    gradient = gradient_for("hessian_diagonal", function, argnums)

    @wraps(function)
    def diagonal(*args: Any, **kwargs: Any) -> Any:
        of_leaves, leaves, structure = select(gradient, argnums, args, kwargs)
        tape = Tape(of_leaves, leaves)
        refuse_complex_sides(tape)
        return structure.unflatten(tape.derive(_diagonals))

    return diagonal


def _diagonals(tape: Tape) -> list[Any]:
    def of_leaf(at: int) -> Any:
        return for_each_seed(tape, at, lambda seed, rows: [np.sum(np.where(seed, rows[at], 0))])

    return [of_leaf(at)[0] for at in range(len(tape.roots))]


@calls_at_once
def hessian_operator(function: Function, x: Any, *args: Any) -> Any:
    """The Hessian of `function(x, *args)` as a SciPy `LinearOperator`, for `cg` and `eigsh`.

    It acts on vectors laid out as by `ag.flatten(x)`. The function is evaluated once, here.

    >>> H = ag.hessian_operator(lambda x: np.sum(x**3), np.array([1.0, 2.0]))
    >>> H @ np.ones(2)
    array([ 6., 12.])
    """
    from scipy.sparse.linalg import LinearOperator

    with no_grad():
        vector, unflatten = flatten(x)
        gradient = gradient_for("hessian_operator", lambda w: function(unflatten(w), *args), 0)
        tape = Tape(gradient, [vector])
        refuse_complex_sides(tape)
        pushforward = transposed(tape)

    def through(tape: Tape) -> Function:
        return lambda v: tape.pull([cast_whole(as_floats(v), vector.dtype, "v").ravel()])[0]

    shape = (vector.size, vector.size)
    return LinearOperator(shape, through(pushforward), through(tape), dtype=vector.dtype)
