"""`primitive`: how users add an operation."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.core.mode import Mode
from autograd.core.node import Node
from autograd.core.primitive import Rule
from autograd.core.value import Value
from autograd.custom.guards import CustomRule, call_plainly, unchanged
from autograd.engine.conversions import read_if_constant
from autograd.engine.operation import Operation, operand
from autograd.engine.saving import declared_reads
from autograd.engine.traits import Family, MaskRule
from autograd.errors import NotDifferentiableError, UnsupportedError
from autograd.tracing.state.closures import Closure
from autograd.tracing.trace import current_trace
from autograd.util.arrays import NUMBERS
from autograd.util.trees import leaves


def primitive(
    forward: Callable[..., Any],
    *rules: Rule | None,
    name: str | None = None,
    vjp: Rule | None = None,
    elementwise: bool = False,
) -> Operation:
    """Make an operation from a function of plain arrays and its reverse rules.

    `rules[i](g, out, *args, **kwargs)` returns the cotangent of argument i, given the cotangent
    `g` of the result. Alternatively `vjp`, with the same arguments, returns them all as a tuple.
    `forward` may return a tuple, and then `g` and `out` are tuples too. Broadcasting is undone for
    you. A rule written in NumPy calls can be differentiated again; any other is first order only.
    `elementwise=True` lets `vmap` pass a whole batch in one call, in place of a loop; the rules
    must then return the shape of the result.

    >>> softplus = ag.primitive(
    ...     lambda x: np.logaddexp(0, x), lambda g, out, x: g * np.exp(x - out), name="softplus"
    ... )
    >>> float(ag.grad(softplus)(0.0)), float(ag.grad(ag.grad(softplus))(0.0))
    (0.5, 0.25)
    """
    if bool(rules) == (vjp is not None):
        raise TypeError("primitive needs either one rule for each argument, or vjp=.")
    if not all(map(callable, [forward, *filter(None, [*rules, vjp])])):
        raise TypeError("The forward function and the rules of a primitive must be callable.")
    name = name or getattr(forward, "__name__", "primitive")
    traits = {"family": Family.ELEMENTWISE, "mask_rule": MaskRule.SCALES} if elementwise else {}
    return Custom(forward, rules, name, vjp, **traits)


class Custom(Operation):
    """A primitive whose functions can neither change the graph's arrays nor leak a gradient."""

    is_stale = False

    def __init__(self, forward: Any, rules: Any, name: str, vjp: Any, **traits: Any) -> None:
        elementwise = traits.get("family") is Family.ELEMENTWISE
        super().__init__(
            functools.partial(call_plainly, forward, name),
            [rule and CustomRule(rule, name, at, elementwise) for at, rule in enumerate(rules)],
            name,
            vjp and CustomRule(vjp, name, None, elementwise),
            **traits,
        )
        self.__doc__ = forward.__doc__
        self.recipe = functools.partial(primitive, name=name, vjp=vjp, elementwise=elementwise)
        self.allows_fast_path = False  # so that each call comes to `record`
        self.may_fail = True
        self.functions = forward, *rules, vjp
        self.closure: Closure | None = None  # of the rules, in the copy that a node holds
        self.forward_closure: Closure | None = None  # likewise, if a trace may repeat the call
        self.latest: list[Custom] = [copy.copy(self)]  # for the state as it was last seen

    def apply(self, *args: Any, **kwargs: Any) -> Any:
        args = tuple(map(self.accept, args))
        for position, arg in enumerate(args):
            has_rule = self.vjp or (position < len(self.rules) and self.rules[position])
            if isinstance(arg, Value) and not has_rule:
                return _Unruled(self, position).apply(*args, **kwargs)
        kwargs = {key: _setting(key, setting) for key, setting in kwargs.items()}
        if self.closure is None and current_trace() is None:
            return super().apply(*args, **kwargs)
        op = self._for_replays()
        with unchanged(op.forward_closure, f"The forward function of {self.name!r}"):
            return Operation.apply(op, *args, **kwargs)

    __call__ = apply

    def __reduce__(self) -> tuple[Any, ...]:
        return self.recipe, self.functions[:-1]

    def __copy__(self) -> Custom:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin.original = twin
        return twin

    def _for_replays(self) -> Custom:
        op = copy.copy(self)
        op.forward_closure = self.forward_closure or _present(
            self.latest[0].forward_closure, self.functions[:1]
        )
        # Rules whose state has changed since the recording must go on refusing to run.
        op.is_stale = self.closure is not None and self.closure.change() is not None
        return op

    def record(self, node: Node, mode: Mode) -> Any:
        node.op = self if self.is_stale or not node.tags else self._with_present_state()
        return super().record(node, mode)

    def _for_complex(self) -> Operation:
        return self._with_present_state() if not self.is_stale else self

    def _with_present_state(self) -> Custom:
        """A copy whose rules run only while what they close over is as it is now."""
        op = self.latest[0]
        closure = _present(op.closure, self.functions[1:])
        if op.closure is not closure or op.forward_closure is not self.forward_closure:
            op = self.latest[0] = copy.copy(self)
            op.closure, op.vjp = closure, _watching(self.vjp, closure)
            op.rules = tuple([_watching(rule, closure) for rule in self.rules])
        return op

    def accept(self, arg: Any) -> Any:
        if isinstance(arg, Value):
            return arg
        if isinstance(arg, np.ndarray | list) or (
            hasattr(arg, "__array__") and not isinstance(arg, NUMBERS)
        ):
            try:
                return operand(arg)
            except UnsupportedError:
                raise
            except (TypeError, ValueError):  # not real numbers, so a setting of some kind
                pass
        return _setting("an argument", arg)


class _Unruled(Custom):
    """A custom primitive given a Value where it has no rule: an error, if that is ever needed."""

    def __init__(self, op: Custom, position: int) -> None:
        def refuse(*args: Any, **kwargs: Any) -> Any:
            raise NotDifferentiableError(
                f"{op.name!r} has no rule for argument {position}. "
                "Give it one, or pass that argument through ag.stop_gradient."
            )

        vars(self).update(vars(op))
        self.original = self
        rules = [*op.rules, *[None] * (position + 1 - len(op.rules))]
        self.rules = (*rules[:position], refuse, *rules[position + 1 :])
        self.reads = declared_reads(self.rules, None, None)
        self.closure = None
        self.latest = [copy.copy(self)]


def _present(last: Closure | None, functions: Any) -> Closure:
    return last if last is not None and not last.change() else Closure(functions)


def _watching(rule: Any, closure: Closure) -> Any:
    if isinstance(rule, CustomRule):
        rule = copy.copy(rule)
        rule.closure = closure
    return rule


def _setting(key: str, setting: Any) -> Any:
    """A keyword or an argument that is no array, safe from later changes."""
    if isinstance(setting, Value):
        return np.copy(
            read_if_constant(setting, f"Passing it by keyword ({key}=)", "Pass it by position.")
        )[()]
    if isinstance(setting, np.ndarray | list | dict | tuple):
        if any(isinstance(leaf, Value) for leaf in leaves(setting)):
            raise TypeError(f"A primitive takes Values by position, not inside {key}.")
        return copy.deepcopy(setting)
    return setting
