"""The things that must hold of every operation. Each is a function of one `Case`."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import autograd as ag
from autograd.check.comparison import Function, signed
from autograd.core.value import constant
from autograd.engine.types import Array, Operand
from autograd.testing.differences import slope
from autograd.testing.strategies import Example
from autograd.util.arrays import is_complex, is_inexact, real_dtype
from autograd.util.precision import wide
from autograd.util.trees import replaced

# Allowed error, relative to the largest number compared (or to 1), by the narrowest float in play.
ROUNDING = {8: 1e-13, 4: 1e-5}
DIFFERENCING = {8: 1e-7, 4: 2e-4}
BATCH = 3  # a common length of other axes, so that a misplaced batch axis can broadcast


class Case:
    """One drawn call, seen as a function of its differentiated arguments, `point`."""

    def __init__(self, function: Function, reference: Function, call: Example) -> None:
        self.function, self.reference, self.call = function, reference, call
        self.varying = [at for at in call.chosen if is_inexact(call.args[at])]
        self.point = [call.args[at] for at in self.varying]
        self.expected = ag.leaves(reference(*call.args, **call.keywords))
        floats = [np.asarray(x) for x in (*call.args, *self.expected) if is_inexact(x)]
        self.width = min([8, *[real_dtype(x.dtype).itemsize for x in floats]])
        self.differentiable = bool(self.point) and any(map(is_inexact, self.expected))
        self.has_no_jacobian = all(any(map(is_complex, x)) for x in (self.point, self.expected))
        rng = np.random.default_rng(call.seed)
        self.direction = [_drawn(rng, x.shape, x).astype(x.dtype) for x in self.point]
        self.weights = [_drawn(rng, (2, *np.shape(y)), y) for y in self.expected]

    def arguments(self, point: Sequence[Operand]) -> list[Any]:
        return replaced(self.call.args, self.varying, point)

    def at(self, args: Sequence[Operand]) -> Case:
        """The same case with other arguments, which may be traced."""
        moved = copy.copy(self)
        moved.call = self.call._replace(args=list(args))
        moved.point = [args[at] for at in self.varying]
        return moved

    def results_and_gradient(self, *args: Operand) -> tuple[list[Any], tuple[Array, ...]]:
        """As a function of all the arguments, the constants too."""
        case = self.at(args)
        return case.results(*case.point), case.gradient(*case.point) if case.differentiable else ()

    def results(self, *point: Operand) -> list[Any]:
        return ag.leaves(self.function(*self.arguments(point), **self.call.keywords))

    def score(self, results: list[Any]) -> Operand:
        """One number from all the results. It is curved, so that cotangents vary too."""
        terms = zip(results, self.weights)
        return sum(np.sum(y * (a + b * y / 4)).real for y, (a, b) in terms if is_inexact(y))

    def loss(self, *point: Operand) -> Any:
        return self.score(self.results(*point))

    def floats(self, *point: Operand) -> list[Any]:
        """The results that have a derivative."""
        return [y for y in self.results(*point) if is_inexact(y)]

    def reference_results(self, *point: Operand) -> list[Any]:
        args = [
            np.asarray(x, wide(np.result_type(x))) if is_inexact(x) else x
            for x in self.arguments(point)
        ]
        return ag.leaves(self.reference(*args, **self.call.keywords))

    def reference_loss(self, *point: Operand) -> Any:
        return self.score(self.reference_results(*point))

    def reference_tangent(self) -> np.ndarray:
        """The slope of all of `floats` along `direction`, as one vector."""

        def flat(*point: Operand) -> Array:
            return ag.flatten([y for y in self.reference_results(*point) if is_inexact(y)])[0]

        return slope(flat, self.point, self.direction)

    def gradient(self, *point: Operand) -> tuple[Array, ...]:
        return ag.grad(self.loss, tuple(range(len(point))))(*point)

    def gradient_slope(self) -> np.ndarray:
        return slope(lambda *x: ag.flatten(self.gradient(*x))[0], self.point, self.direction)

    def jacobian(self, mode: str) -> list[tuple[np.ndarray, ...]]:
        return ag.jacobian(self.floats, tuple(range(len(self.point))), mode)(*self.point)

    def assert_same(self, what: str, actual: Any, expected: Any) -> None:
        """Two trees agree in shapes and dtypes, and in numbers up to rounding."""
        actual, expected = ag.leaves(actual), ag.leaves(expected)
        _assert_alike(what, actual, expected)
        for ours, theirs in zip(actual, expected):
            _assert_close(what, _plain(ours), theirs, ROUNDING[self.width] * is_inexact(theirs))

    def assert_near(
        self, what: str, actual: ArrayLike, differenced: ArrayLike, scale: float = 1
    ) -> None:
        what = f"{what} (against finite differences)"
        _assert_close(what, actual, differenced, DIFFERENCING[self.width], scale)


def value(case: Case) -> None:
    """On Values the operation gives what the reference gives on arrays."""
    args = list(case.call.args)
    for at in case.call.chosen:
        args[at] = ag.Value(args[at]) if at in case.varying else constant(args[at])
    case.assert_same("The value", case.function(*args, **case.call.keywords), case.expected)
    with ag.no_grad():
        results = case.function(*args, **case.call.keywords)
    if any(isinstance(result, ag.Value) for result in ag.leaves(results)):
        raise AssertionError("The result under no_grad is a Value.")
    case.assert_same("The value under no_grad", results, case.expected)


def first_derivative(case: Case) -> None:
    """`grad` agrees with finite differences of the reference, and `backward` with `grad`."""
    if not case.differentiable:
        return
    gradient = case.gradient(*case.point)
    _assert_alike("The gradient", gradient, case.point)
    size = abs(case.reference_loss(*case.point)) / 100  # a large sum makes differences coarse
    for at, g, v in zip(case.varying, gradient, case.direction):
        along = [u * (u is v) for u in case.direction]
        expected = slope(case.reference_loss, case.point, along)
        scale = max(size, np.max(np.abs(g), initial=1))
        case.assert_near(f"The derivative for argument {at}", _inner(g, v), expected, scale)

    values = [ag.Value(x) for x in case.point]
    (case.loss(*values) + sum(0 * np.sum(x).real for x in values)).backward()
    case.assert_same("The gradient from backward", [x.grad for x in values], gradient)


def second_derivative(case: Case) -> None:
    """The gradient of the gradient agrees with finite differences of the gradient."""

    def along(*point: Operand) -> Operand:
        return sum(_inner(g, v) for g, v in zip(case.gradient(*point), case.direction))

    actual = ag.grad(along, tuple(range(len(case.point))))(*case.point)
    _assert_alike("The second derivative", actual, case.point)
    case.assert_near("The second derivative", ag.flatten(actual)[0], case.gradient_slope())


def forward_mode(case: Case) -> None:
    """`jvp` agrees with finite differences, and with `vjp`: <u, Jv> = <Jᵀu, v>."""
    results, tangents = ag.jvp(case.floats, tuple(case.point), tuple(case.direction))
    case.assert_same("The value from jvp", results, list(filter(is_inexact, case.expected)))
    _assert_alike("The tangent", tangents, results)
    pushed = ag.flatten(tangents)[0]
    case.assert_near("The tangent", pushed, case.reference_tangent())

    u = [a for y, (a, _) in zip(case.expected, case.weights) if is_inexact(y)]
    pulled = ag.vjp(case.floats, *case.point)[1](u)
    left = np.real(ag.flatten(u)[0].conj() * pushed)
    right = np.real(ag.flatten(pulled)[0].conj() * ag.flatten(case.direction)[0])
    scale = max(1, np.sum(np.abs(left)), np.sum(np.abs(right)))
    _assert_close("<u, Jv>", np.sum(left), np.sum(right), ROUNDING[case.width], scale)


def hessian_product(case: Case) -> None:
    """`hvp` agrees with finite differences of the gradient."""
    product = ag.hvp(lambda point: case.loss(*point))(tuple(case.point), tuple(case.direction))
    _assert_alike("The result of hvp", product, case.point)
    case.assert_near("The result of hvp", ag.flatten(product)[0], case.gradient_slope())


def reverse_jacobian(case: Case) -> None:
    """The Jacobian, times a direction, agrees with finite differences."""
    if case.has_no_jacobian:
        return
    products = []
    for y, blocks in zip(case.floats(*case.point), case.jacobian("reverse"), strict=True):
        like = [
            np.empty(np.shape(y) + x.shape, np.result_type(x, 1j if is_complex(y) else 1))
            for x in case.point
        ]
        _assert_alike("The Jacobian", blocks, like)
        product = sum(np.tensordot(J, v.conj(), v.ndim) for J, v in zip(blocks, case.direction))
        products.append(product if is_complex(y) else np.real(product))
    case.assert_near("The Jacobian", ag.flatten(products)[0], case.reference_tangent())


def forward_jacobian(case: Case) -> None:
    """Both modes give the same Jacobian."""
    if not case.has_no_jacobian:
        case.assert_same("The forward Jacobian", *map(case.jacobian, ("forward", "reverse")))


def sparse_jacobian(case: Case) -> None:
    if not case.has_no_jacobian:
        x, unflatten = ag.flatten(case.point)

        def flat(x: Array) -> Array:
            return ag.flatten(case.floats(*unflatten(x)))[0]

        found, expected = ag.sparse_jacobian(flat)(x).toarray(), ag.jacobian(flat)(x)
        case.assert_same("The sparse Jacobian", found, expected)


def batched(case: Case) -> None:
    """`vmap` gives the values and gradients of a loop, whichever arguments are batched."""
    choices = list(itertools.product([0, None], repeat=len(case.call.args)))[:-1]
    for in_axes in choices:
        _check_batch(case, in_axes, "vmap", lambda function: function)


def compiled(case: Case) -> None:
    """`jit` gives the eager value and gradient, when it traces and when it runs again."""
    fast, expected = ag.jit(case.results_and_gradient), case.results_and_gradient(*case.call.args)
    for run in ("first", "second"):
        case.assert_same(f"The {run} result of jit", fast(*case.call.args), expected)


def compiled_batch(case: Case) -> None:
    """`jit` of `vmap` gives what a loop gives."""
    in_axes = tuple([0 if at in case.call.chosen else None for at in range(len(case.call.args))])
    _check_batch(case, in_axes, "compiled vmap", ag.jit)


def _check_batch(case: Case, in_axes: tuple[Any, ...], what: str, prepare: Function) -> None:
    stacks = case.call.redrawn(BATCH)
    args = [x if axis is None else xs for x, xs, axis in zip(case.call.args, stacks, in_axes)]
    examples = [
        case.at([x if axis is None else x[n, ...] for x, axis in zip(args, in_axes)])
        for n in range(BATCH)
    ]
    mapped = prepare(ag.vmap(case.results_and_gradient, in_axes))
    if len({tuple(map(np.shape, e.reference_results(*e.point))) for e in examples}) > 1:
        try:
            mapped(*args)
        except ValueError:
            return
        raise AssertionError(f"{what} stacked results of different shapes.")
    rows = [ag.leaves(case.results_and_gradient(*e.call.args)) for e in examples]
    expected = [np.stack(column) for column in zip(*rows)]
    case.assert_same(f"The result of {what} with in_axes={in_axes}", mapped(*args), expected)


Check = Callable[[Case], None]

# Each check comes with the order to which the rules must be differentiable. These see every case.
CHECKS: dict[Check, int] = {value: 0, first_derivative: 1, second_derivative: 2}
# These sweep many times, so they see a sample of the cases.
SAMPLED_CHECKS: dict[Check, int] = {
    forward_mode: 2,
    hessian_product: 2,
    reverse_jacobian: 1,
    forward_jacobian: 2,
    sparse_jacobian: 1,
    batched: 1,
}
# These compile, so they see one or two.
COSTLY_CHECKS: dict[Check, int] = {compiled: 1, compiled_batch: 1}
# Only these accept a case that has no derivative.
FOR_ANY_CASE = {value, first_derivative, batched, compiled, compiled_batch}


def _drawn(rng: np.random.Generator, shape: tuple[int, ...], like: Operand) -> np.ndarray:
    real = signed(rng, shape)
    return real + 1j * signed(rng, shape) if is_complex(like) else real


def _inner(gradient: Operand, direction: Operand) -> Any:
    """The slope along a direction, for complex numbers too."""
    return np.sum(gradient * np.conj(direction)).real


def _plain(x: Operand) -> np.ndarray:
    return np.asarray(x.data if isinstance(x, ag.Value) else x)


def _assert_alike(what: str, actual: Sequence[Operand], expected: Sequence[Operand]) -> None:
    ours, theirs = (
        [f"{x.dtype}{list(x.shape)}" for x in map(_plain, xs)] for xs in (actual, expected)
    )
    if ours != theirs:
        raise AssertionError(f"{what} has the types {ours}, not {theirs}.")


def _assert_close(
    what: str, actual: ArrayLike, expected: ArrayLike, error: float, scale: float = 1
) -> None:
    actual, expected = (np.asarray(x, wide(np.asarray(x).dtype)) for x in (actual, expected))
    scale = np.max(np.abs(expected), initial=scale, where=np.isfinite(expected))
    if not np.allclose(actual, expected, rtol=0, atol=error * scale):
        raise AssertionError(f"{what} is\n{actual!r}\nbut should be\n{expected!r}")
