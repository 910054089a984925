"""Forward mode, from the reverse rules alone.

A pullback u -> Jᵀu is linear, so its own pullback is v -> Jv, wherever it is taken.
"""

from typing import Any

import numpy as np

from autograd.transforms.arguments import Argnums, Function, matching, select
from autograd.transforms.tape import Tape
from autograd.transforms.wrapper import calls_at_once
from autograd.util.arrays import float_dtype, is_complex
from autograd.util.per_thread import PerThread

# True while forward mode runs the rules, which must then be linear in the cotangent.
TRANSPOSING = PerThread("transposing", False)

# Where the pullback is taken. Ones would cancel behind a softmax or a difference, and then send a
# custom rule down its shortcut for a zero cotangent.
_GENERIC_COTANGENT = np.sqrt(np.arange(2, 1011) / 1013)


def transposed(tape: Tape) -> Tape:
    """The tape whose `pull` pushes tangents of the inputs of `tape` forward to its outputs."""
    with TRANSPOSING.using(True):
        return Tape(lambda *cotangents: tape.pull(cotangents), list(map(_generic, tape.roots)))


def _generic(y: Any) -> Any:
    numbers = _GENERIC_COTANGENT
    if is_complex(y):  # a real one would hide what depends on the phase
        numbers = numbers + 1j * numbers[::-1]
    return np.resize(numbers.astype(float_dtype(y)), y.shape)[()]


@calls_at_once
def jvp(function: Function, primals: tuple[Any, ...], tangents: tuple[Any, ...]) -> tuple[Any, Any]:
    """The result at `primals`, and its derivative along `tangents`, which are nested alike.

    >>> ag.jvp(lambda x, y: x * y, (2.0, 3.0), (1.0, 0.0))
    (np.float64(6.0), np.float64(3.0))
    """
    for name, given in (("primals", primals), ("tangents", tangents)):
        if not isinstance(given, tuple | list):
            raise TypeError(f"{name} must be a tuple with one entry for each argument, as in (x,).")
    argnums = tuple(range(len(primals)))
    return push(function, tuple(primals), tuple(tangents), "tangent", argnums)


def push(
    function: Function, primals: Any, tangents: Any, name: str, argnums: Argnums
) -> tuple[Any, Any]:
    of_leaves, leaves, structure = select(function, argnums, primals, {})
    tape = Tape(of_leaves, leaves)
    found = tape.derive(_pushed, matching(name, tangents, structure, tape.variables))
    unflatten, count = tape.structure.unflatten, len(found) // 2
    return unflatten(found[:count]), unflatten(found[count:])


def _pushed(tape: Tape, tangents: list[Any]) -> list[Any]:
    return [*tape.outputs, *transposed(tape).pull(tangents, keep=False)]
