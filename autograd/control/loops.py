"""`scan`, `while_loop` and `cond`."""

from __future__ import annotations

import contextlib
import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import optree

from autograd.control.primitive import repeat
from autograd.core.value import Value
from autograd.engine.python_floats import is_python_number
from autograd.errors import TraceError
from autograd.ops.dispatch import as_array
from autograd.tracing.arguments import containers
from autograd.tracing.noise import IS_MAPPING
from autograd.tracing.state.observer import Observer
from autograd.tracing.trace import current_trace
from autograd.transforms.wrapper import calls_at_once
from autograd.util.arrays import dtype_of, is_inexact
from autograd.util.precision import is_narrow
from autograd.util.trees import NAMESPACE, Structure, flatten_arguments, flatten_results, place

Function = Callable[..., Any]


@calls_at_once
def scan(
    body: Function, carry: Any, xs: Any = None, length: int | None = None, reverse: bool = False
) -> tuple[Any, Any]:
    """The loop `for x in xs: carry, y = body(carry, x)`, traced once. It gives `(carry, ys)`.

    All three are trees. `xs` is taken along its first axis, and the `y`s are stacked. With no `xs`,
    give a `length`. `reverse` starts from the last item, and leaves each `y` beside its `x`.

    >>> ag.scan(lambda total, x: (total + x, total), 0.0, np.array([1.0, 2.0, 3.0]))
    (np.float64(6.0), array([0., 1., 3.]))
    """
    items, of_items = flatten_arguments(xs)
    items = [_as_leaf(x, "xs", path) for x, path in zip(items, of_items.paths())]
    length, of_ys = _length(items, of_items, length), []

    def step(state: Carry, leaves: list[Any], items: list[Any]) -> tuple[list[Any], list[Any]]:
        def call(carry: Any) -> Any:
            return call_body(body, carry, of_items.unflatten(items))

        result = call(state.structure.unflatten(leaves))
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise TypeError("The body of ag.scan must return a pair, (carry, y). y may be None.")
        state.narrow(lambda carry: call(carry)[0], leaves)
        ys, structure = flatten_results(result[1])
        of_ys.append(structure)
        ys = [_as_leaf(y, "y", path) for y, path in zip(ys, structure.paths())]
        return state.following(result[0]), ys

    def run(state: Carry) -> tuple[Any, Any]:
        last, ys = repeat(
            functools.partial(step, state), state.leaves, items, length, bool(reverse)
        )
        return state.structure.unflatten(last), of_ys[-1].unflatten(ys)

    return Carry(carry).settled(run)


@calls_at_once
def while_loop(test: Function, body: Function, carry: Any) -> Any:
    """The loop `while test(carry): carry = body(carry)`, traced once. The carry is a tree.

    Every transform goes through it, reverse mode too. Under `vmap` each example stops on its own.

    >>> ag.while_loop(lambda x: x < 100, lambda x: 2 * x, 3.0)
    np.float64(192.0)
    """

    def goes_on(state: Carry, leaves: list[Any]) -> Any:
        return _truth(call_body(test, state.structure.unflatten(leaves)), "test of ag.while_loop")

    def step(state: Carry, leaves: list[Any], _: list[Any]) -> tuple[list[Any], list[Any]]:
        result = call_body(body, state.structure.unflatten(leaves[2:]))
        state.narrow(functools.partial(call_body, body), leaves[2:])
        following = state.following(result)
        return [goes_on(state, following), leaves[1] + 1, *following], []

    def run(state: Carry) -> Any:
        start = [goes_on(state, state.leaves), np.int64(0), *state.leaves]
        return state.structure.unflatten(repeat(functools.partial(step, state), start)[0][2:])

    return Carry(carry).settled(run)


def cond(predicate: Any, if_true: Function, if_false: Function, *operands: Any) -> Any:
    """`if_true(*operands) if predicate else if_false(*operands)`, with both branches traced.

    So `jit` does not trace again when the predicate changes, and under `vmap` each example takes
    its own branch. The branch that is not taken contributes exactly zero to a derivative.

    >>> ag.vmap(ag.grad(lambda x: ag.cond(x > 0, np.sqrt, np.negative, x)))(np.array([4.0, -1.0]))
    array([ 0.25, -1.  ])
    """
    predicate = _truth(predicate, "predicate of ag.cond")
    leaves, structure = flatten_arguments(operands)
    shapes: list[tuple[Structure, list[Any]]] = []

    def outcome(branch: Function) -> Callable[..., Any]:
        def step(_: list[Any], items: list[Any]) -> tuple[list[Any], list[Any]]:
            results, nesting = flatten_results(call_body(branch, *structure.unflatten(items)))
            shapes.append((nesting, results))
            return [], [_as_leaf(y, "result", path) for y, path in zip(results, nesting.paths())]

        return step

    # Each branch is a loop that runs once or not at all, and then gives zeros.
    xs = [_as_leaf(x, "operands", path)[None] for x, path in zip(leaves, structure.paths())]
    sides = []
    for branch, is_taken in (if_true, predicate), (if_false, ~predicate):
        ys = repeat(outcome(branch), [], xs, 1, trips=is_taken.astype(np.int64))[1]
        sides.append((*shapes[-1], [y[0] for y in ys]))
    (nesting, *first), (other, *second) = sides
    if nesting != other:
        raise TypeError(
            f"The branches of ag.cond give different structures: {nesting} and {other}."
        )
    results = []
    for path, weak_a, a, weak_b, b in zip(nesting.paths(), *first, *second):
        dtypes = [
            type(w)(0) if type(w) in _WEAK else y.dtype for w, y in ((weak_a, a), (weak_b, b))
        ]
        if a.shape != b.shape or (a.dtype != b.dtype and not _WEAK & {type(weak_a), type(weak_b)}):
            raise TypeError(
                f"The branches of ag.cond disagree at result{place(path)}: one gives {_kind(a)}, "
                f"and the other {_kind(b)}."
            )
        dtype = np.result_type(*dtypes)
        results.append(np.where(predicate, a.astype(dtype), b.astype(dtype))[()])
    return nesting.unflatten(results)


_WEAK = {bool, int, float}


class _Promoted(Exception):
    """A Python number in the carry has taken the dtype that the body gives it."""


class Carry:
    def __init__(self, tree: Any) -> None:
        given, self.structure = flatten_arguments(tree)
        self.paths = self.structure.paths()
        self.leaves = [_as_leaf(x, "carry", path) for x, path in zip(given, self.paths)]
        self.weak = {at for at, x in enumerate(given) if is_python_number(x)}
        self._given, self._may_narrow = list(self.leaves), bool(self.weak)

    def settled(self, run: Callable[[Carry], Any]) -> Any:
        while True:
            try:
                return run(self)
            except _Promoted:
                continue

    def narrow(self, advance: Function, leaves: list[Any]) -> None:
        """Beside float32 a Python number becomes float32, which a trace on float64 cannot show."""
        trace = current_trace()
        if not (self._may_narrow and trace and any(is_narrow(i.spec.dtype) for i in trace.inputs)):
            return
        self._may_narrow = False
        numbers = [x.dtype.type(1).item() if at in self.weak else x for at, x in enumerate(leaves)]
        # The body may need more than a Python number offers.
        with contextlib.suppress(
            AttributeError, TypeError, LookupError, ValueError, ArithmeticError
        ):
            tree = _as_tuples(advance(self.structure.unflatten(numbers)), self.structure)
            for at, new in enumerate(self.structure.flatten_up_to(tree)):
                if at in self.weak and hasattr(new, "dtype") and is_narrow(dtype_of(new)):
                    self.leaves[at] = self._given[at].astype(new.dtype)
        raise _Promoted

    def following(self, tree: Any) -> list[Any]:
        """The leaves of the next carry, which must be of the kinds of this one's."""
        try:
            given = self.structure.flatten_up_to(_as_tuples(tree, self.structure))
        except ValueError:
            raise TypeError(
                f"The carry changes its structure, from {self.structure} to "
                f"{flatten_results(tree)[1]}."
            ) from None
        leaves, is_promoted = [], False
        for at, (new, old, path) in enumerate(zip(given, self.leaves, self.paths)):
            if is_python_number(new) and np.result_type(old.dtype, _like(new)) == old.dtype:
                new = as_array(new).astype(old.dtype)[()]
            leaves.append(new := _as_leaf(new, "carry", path))
            may_change = at in self.weak and np.can_cast(old.dtype, new.dtype, "same_kind")
            if new.shape == old.shape and new.dtype != old.dtype and may_change:
                self.leaves[at], is_promoted = self._given[at].astype(new.dtype), True
                self.weak -= {at} if is_inexact(new) else set()
            elif (new.shape, new.dtype) != (old.shape, old.dtype):
                raise TypeError(
                    f"carry{place(path)} changes from {_kind(old)} to {_kind(new)}. Start it with "
                    "the shape and the dtype that the body gives it."
                )
        if is_promoted:
            raise _Promoted
        return leaves


def _as_tuples(tree: Any, structure: Structure) -> Any:
    """A body may well return a tuple for a list, or the other way."""
    kinds = tuple, list
    return structure.type(tree) if type(tree) in kinds and structure.type in kinds else tree


def _like(number: Any) -> Any:
    return 0.0 if isinstance(number, Value) else number


def _kind(x: Any) -> str:
    return f"{x.dtype} of shape {x.shape}"


def _as_leaf(x: Any, root: str, path: tuple[Any, ...]) -> Any:
    try:
        if optree.tree_is_leaf(x, namespace=NAMESPACE) or type(x) is list:
            array = as_array(np.asarray(x) if hasattr(type(x), "iloc") else x)
            return array if isinstance(array, Value) or array.ndim else array[()]
        raise TypeError(f"Expected an array, got {type(x).__name__}.")
    except TypeError as error:
        raise TypeError(f"{root}{place(path)} is no array of numbers. {error}") from None


def _truth(x: Any, what: str) -> Any:
    x = _as_leaf(x, f"The {what}", ())
    if x.size != 1:
        raise ValueError(
            f"The {what} must be one truth value, not {_kind(x)}: use np.any or np.all."
        )
    return np.not_equal(x.reshape(()), 0)


def _length(items: list[Any], structure: Structure, length: Any) -> int:
    lengths = {} if length is None else {"length": operator.index(length)}
    for x, path in zip(items, structure.paths()):
        if not x.ndim:
            raise ValueError(f"xs{place(path)} is a scalar, with no axis to scan along.")
        lengths[f"xs{place(path)}"] = len(x)
    if not lengths:
        raise ValueError("ag.scan needs xs or a length.")
    if len(set(lengths.values())) > 1 or min(lengths.values()) < 0:
        found = ", ".join(f"{name} has {count}" for name, count in lengths.items())
        raise ValueError(f"ag.scan needs one length that is not negative, but {found}.")
    return min(lengths.values())


def call_body(function: Function, *args: Any) -> Any:
    """Call a user's body, which must give the same on each call with these arguments."""
    leaves, structure = flatten_results(args)
    observer = Observer([function, *containers(structure, leaves)])
    with IS_MAPPING.using(True):
        result = observer.run(function, *args)
    if (cause := observer.finish()) is not None:
        raise TraceError(
            f"The body of a loop or a branch is traced only once, but this one {cause.what}. "
            "Keep what changes in the carry, or pass it in xs."
        )
    return result
