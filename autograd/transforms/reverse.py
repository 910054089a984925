"""Reverse mode: `vjp`, and `grad` on top of it."""

from __future__ import annotations

import math
from typing import Any

from autograd.core.value import Value
from autograd.transforms.arguments import Argnums, Function, matching, select
from autograd.transforms.tape import Tape
from autograd.transforms.wrapper import calls_at_once, transform, wraps
from autograd.util.arrays import filled_like, refuse_complex
from autograd.util.trees import flatten_results, replaced


def _check_is_scalar(tape: Tape, caller: str) -> None:
    if not tape.structure.is_leaf():
        remedy = " To return more beside a gradient, pass has_aux=True."
        raise TypeError(
            f"{caller} needs a function that returns one scalar, but it returned "
            f"{tape.structure.unflatten([y.shape for y in tape.roots])!r} (shapes)."
            + (remedy if caller in ("grad", "value_and_grad") else "")
        )
    refuse_complex(tape.roots[0], caller)
    if (shape := tape.roots[0].shape) and math.prod(shape) != 1:
        raise ValueError(
            f"{caller} needs a function that returns a scalar, but the result has shape "
            f"{shape}. Reduce it with np.sum, or use ag.jacobian or ag.vjp."
        )


def _value_and_gradient(tape: Tape, *aux: Value) -> list[Any]:
    value = tape.released(tape.roots[0])
    return [value, *tape.pull([filled_like(value, 1)], keep=False), *map(tape.released, aux)]


def _differentiate(
    caller: str, function: Function, argnums: Argnums, has_aux: bool, args: Any, kwargs: Any
) -> tuple[Any, Any]:
    of_leaves, leaves, structure = select(function, argnums, args, kwargs)
    tape = Tape(of_leaves, leaves, has_aux)
    _check_is_scalar(tape, caller)
    if not has_aux:
        value, *gradient = tape.derive(_value_and_gradient)
        return value, structure.unflatten(gradient)
    aux, nesting = flatten_results(tape.aux)
    places = [at for at, y in enumerate(aux) if isinstance(y, Value)]
    value, *rest = tape.derive(_value_and_gradient, *[aux[at] for at in places])
    aux = replaced(aux, places, rest[len(leaves) :])
    return (value, nesting.unflatten(aux)), structure.unflatten(rest[: len(leaves)])


def gradient_for(caller: str, function: Function, argnums: Argnums) -> Function:
    """`grad`, with errors in the name of the transform that the user called."""
    return wraps(function)(
        lambda *args, **kwargs: _differentiate(caller, function, argnums, False, args, kwargs)[1]
    )


@calls_at_once
def vjp(function: Function, *primals: Any) -> tuple[Any, Function]:
    """The result, and a `pullback` from a cotangent of it to a tuple of those of the arguments.

    >>> out, pullback = ag.vjp(lambda x: x**2, np.array([1.0, 2.0]))
    >>> pullback(np.array([1.0, 10.0]))
    (array([ 2., 40.]),)
    """
    of_leaves, leaves, structure = select(function, tuple(range(len(primals))), primals, {})
    tape = Tape(of_leaves, leaves)

    def pullback(cotangent: Any) -> Any:
        seeds = matching("cotangent", cotangent, tape.structure, tape.roots)
        return structure.unflatten(tape.derive(Tape.pull, seeds))

    return tape.structure.unflatten(tape.outputs), pullback


@transform
def value_and_grad(function: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """Like `grad`, but giving `(value, gradient)`, or `((value, aux), gradient)`.

    >>> ag.value_and_grad(lambda x: x**3)(2.0)
    (np.float64(8.0), np.float64(12.0))
    """

    @wraps(function)
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        return _differentiate("value_and_grad", function, argnums, has_aux, args, kwargs)

    return differentiated


@transform
def grad(function: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The gradient of a scalar function with respect to argument `argnums`, or a tuple of them.

    An argument may be nested, and its gradient is nested alike. With `has_aux`, the function
    returns `(scalar, aux)` and the result is `(gradient, aux)`.

    >>> ag.grad(lambda p: np.sum(p["w"] ** 2))({"w": np.array([1.0, 2.0])})
    {'w': array([2., 4.])}
    """

    @wraps(function)
    def gradient(*args: Any, **kwargs: Any) -> Any:
        value, gradient = _differentiate("grad", function, argnums, has_aux, args, kwargs)
        return (gradient, value[1]) if has_aux else gradient

    return gradient
