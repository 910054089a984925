"""A wrong rule in any built-in primitive is named."""

import contextlib
import functools
import itertools

import numpy as np
import pytest
from hypothesis import strategies as st

import autograd as ag
from autograd.check.comparison import gradient_of
from autograd.check.history import CallLog
from autograd.engine.accumulate import SparseUpdate
from autograd.engine.operation import PRIMITIVES
from autograd.ops.elementwise.special.registering import no_rule
from autograd.testing.checks import Case
from autograd.testing.factory import for_calls
from autograd.testing.strategies import REAL, Form
from tests.ops.entries import Entry
from tests.ops.test_coverage import ENTRIES
from tests.ops.test_loops import twice

RULES = [
    (name, position)
    for name, op in PRIMITIVES.items()
    for position in ([None] if op.vjp else [at for at, rule in enumerate(op.rules) if rule])
    if op.vjp or not getattr(op.rules[position], "__qualname__", "").startswith(no_rule.__name__)
]

# These reach rules whose effect the few small examples of the other entries discard.
RARE = [
    Entry(function, REAL, REAL, forms=st.just(Form([(2, 3), (2, 3)])))
    for function in (
        lambda x, y: np.maximum(x, y) + np.minimum(y, x) * np.fmax(x, y) - np.fmin(x, y),
        lambda x, y: np.where(x > y, x, y).astype(np.float32),
        lambda x, y: np.heaviside(x, y) + np.hypot(x, y),
        lambda x, y: ag.grad(lambda a: np.sum(ag.grad(np.linalg.det)(a) ** 2))(x @ y.T),
        ag.checkpoint(twice),  # which keeps a check from unrolling the loop
    )
]


def longer(case):
    """The entry's function, with other steps before and after it."""

    def function(*point):
        results = case.floats(*[(x * 2.0 + x) / 3.0 for x in point])
        return [np.sin(y / 8) + y * y / 4 + y for y in results]

    return function


def rules_used(function, point, order):
    """The rules that derivatives up to `order` run on ordinary numbers."""
    function = functools.reduce(gradient_of, range(order - 1), function)
    with ag.no_grad(), np.errstate(all="ignore"):
        calls = CallLog(function, point).calls
    return {
        (call.step.op.name, None if call.step.op.vjp else position)
        for call in calls
        for position, x in enumerate(call.args)
        if x.varies and np.size(x.data) and any(y.varies for y in call.results)
    }


@functools.cache
def examples():
    """For each rule, the functions that use it: the lowest order and the smallest first."""
    found = {rule: [] for rule in RULES}
    for entry in [*ENTRIES, *RARE]:
        if entry.name == "jit":  # checkpoint has the same primitives, and compiles nothing
            continue
        calls = []
        for_calls(calls.append, entry.domains, entry.options.get("forms"), 2, seed=0)
        for call in calls:
            args = list(map(np.asarray, call.args))
            case = Case(entry.call, entry.call, call._replace(args=args, chosen=range(len(args))))
            point = [np.asarray(x, np.result_type(x, np.float64)) for x in case.point]
            if case.differentiable and all(x.size for x in point):
                for order in range(1, entry.options.get("order", 2) + 1):
                    for rule in rules_used(longer(case), point, order) & found.keys():
                        size = sum(x.size for x in point)
                        found[rule].append((order, size, longer(case), point))
    return {rule: sorted(uses, key=lambda use: use[:2]) for rule, uses in found.items()}


def too_large(part, like):
    if type(part) is SparseUpdate:
        part = part.edit(np.zeros(like.shape) if part.start is None else np.copy(part.start))
    return None if part is None else part * 1.001


@contextlib.contextmanager
def planted(op, position):
    if op.name == "wofz":  # its result is always complex, so only those rules run
        op = op.on_complex

    def rule(g, out, *args, **kwargs):
        part = right[position](g, out, *args, **kwargs)
        return g / 1000 if part is None else too_large(part, args[position])

    def vjp(g, out, *args, **kwargs):
        result = right(g, out, *args, **kwargs)
        if "masks" in kwargs:
            return list(map(too_large, result[0], args)), result[1]
        return list(map(too_large, result, args))

    before = dict(vars(op))
    op.reads = itertools.repeat(-1)
    if position is None:
        right, op.vjp = op.vjp, vjp
    else:
        right, op.rules = op.rules, (*op.rules[:position], rule, *op.rules[position + 1 :])
    try:
        yield
    finally:
        vars(op).clear()
        vars(op).update(before)


def example_for(name, position):
    """A function whose derivative the planted rule does change, by the engine's own account."""
    for order, _, function, point in examples()[name, position]:
        derivative = functools.reduce(gradient_of, range(order), function)
        with np.errstate(all="ignore"):
            right = ag.flatten(derivative(*point))[0]
            with planted(PRIMITIVES[name], position):
                wrong = ag.flatten(derivative(*point))[0]
        if np.max(np.abs(wrong - right)) > 2e-5 * np.max(np.abs(right)) + 1e-9:
            return order, function, point
    raise LookupError(f"No entry depends on rule {position} of {name}.")


@pytest.mark.parametrize(("name", "position"), RULES)
def test_a_rule_wrong_by_a_thousandth_is_named(name, position):
    order, function, point = example_for(name, position)
    with planted(PRIMITIVES[name], position), pytest.raises(ag.GradcheckError) as caught:
        ag.gradcheck(function, *point, order=order)
    fault = caught.value.report.fault
    assert (fault.primitive, fault.order) == (name, 1)
    assert position in (None, fault.argument)


def test_right_rules_whose_arguments_are_tied_together_are_not_blamed():
    def tied(a):
        terms = np.tanh(a), np.hypot(a, a + 1), a**a, np.linalg.pinv(a, rcond=0.5).T
        return sum(np.sum(np.sin(term)) for term in terms)

    wrong = ag.primitive(np.sin, lambda g, out, x: g, name="wrong")
    a = np.array([[3.0, 0.2, 0.3], [0.1, 2.5, 0.4], [0.3, 0.2, 0.5]])
    with pytest.raises(ag.GradcheckError) as caught:
        ag.gradcheck(lambda a: wrong(ag.grad(tied)(a)), a, order=1)
    assert caught.value.report.fault.primitive == "wrong"
