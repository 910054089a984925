"""`primitive`: how users add an operation, and the guard rails around their code."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from autograd.context import MODE, TRACED, TRANSPOSING, Mode, entering
from autograd.errors import NotDifferentiableError, UnsupportedError
from autograd.primitive import Primitive, Rule, identity, operand
from autograd.refusals import ignoring_refusals
from autograd.support.arrays import NUMBERS, as_real, is_float, or_zeros, shape_of
from autograd.support.traits import Family, Flow
from autograd.support.trees import leaves, tree_map
from autograd.tracing.closures import Closure
from autograd.value import Value

_FAR = -1024  # a power of two, which a linear rule passes on without rounding


def primitive(
    forward: Callable[..., Any],
    *rules: Rule | None,
    name: str | None = None,
    vjp: Rule | None = None,
    elementwise: bool = False,
) -> Primitive:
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
    traits = {"family": Family.ELEMENTWISE, "flow": Flow.SCALES} if elementwise else {}
    return Custom(forward, rules, name, vjp, **traits)


class Custom(Primitive):
    """A primitive whose functions can neither change the graph's arrays nor leak a gradient."""

    is_stale = False

    def __init__(self, forward: Any, rules: Any, name: str, vjp: Any, **traits: Any) -> None:
        elementwise = traits.get("family") is Family.ELEMENTWISE
        super().__init__(
            functools.partial(_call_plainly, forward, name),
            [rule and CustomRule(rule, name, False, elementwise) for rule in rules],
            name,
            vjp and CustomRule(vjp, name, True, elementwise),
            **traits,
        )
        self.__doc__ = forward.__doc__
        self.is_light = False  # so that each call comes to `record`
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
        if self.closure is None and MODE.get().trace is None:
            return super().apply(*args, **kwargs)
        op = self._for_replays()
        with _unchanged(op.forward_closure, f"The forward function of {self.name!r}"):
            return Primitive.apply(op, *args, **kwargs)

    __call__ = apply

    def _for_replays(self) -> Custom:
        op = copy.copy(self)
        op.forward_closure = self.forward_closure or _present(
            self.latest[0].forward_closure, self.functions[:1]
        )
        # Rules whose state has changed since the recording must go on refusing to run.
        op.is_stale = self.closure is not None and self.closure.change() is not None
        return op

    def record(
        self, parents: list[Any], data: list[Any], kwargs: Any, out: Any, tags: int, mode: Mode
    ) -> Any:
        op = self if self.is_stale or not tags else self._with_present_state()
        return Primitive.record(op, parents, data, kwargs, out, tags, mode)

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
        vars(self).pop("reads", None)
        rules = [*op.rules, *[None] * (position + 1 - len(op.rules))]
        self.rules = (*rules[:position], refuse, *rules[position + 1 :])
        self.closure = None
        self.latest = [copy.copy(self)]


def _present(last: Closure | None, functions: Any) -> Closure:
    return last if last is not None and not last.change() else Closure(functions)


def _watching(rule: Any, closure: Closure) -> Any:
    if isinstance(rule, CustomRule):
        rule = copy.copy(rule)
        rule.closure = closure
    return rule


@contextmanager
def _unchanged(closure: Closure | None, who: str) -> Iterator[None]:
    if closure is not None and (change := closure.change()):
        raise RuntimeError(
            f"{who} closes over {change}, which has changed since the forward pass. "
            "Pass that to the primitive as an argument, which is kept as it was."
        )
    yield
    if closure is not None:
        closure.forget_changed()


def _setting(key: str, setting: Any) -> Any:
    """A keyword or an argument that is no array, safe from later changes."""
    if isinstance(setting, Value):
        return np.copy(setting._convert(f"Passing it by keyword ({key}=)", "Pass it by position."))[
            ()
        ]
    if isinstance(setting, np.ndarray | list | dict | tuple):
        if any(isinstance(leaf, Value) for leaf in leaves(setting)):
            raise TypeError(f"A primitive takes Values by position, not inside {key}.")
        return copy.deepcopy(setting)
    return setting


def _read_only(arg: Any) -> Any:
    """An argument through which foreign code can change nothing that is used again."""
    if isinstance(arg, Value):
        return identity(arg)
    if type(arg) is tuple:
        return tuple(map(_read_only, arg))
    return np.broadcast_to(arg, arg.shape) if type(arg) is np.ndarray else arg


def _accepted(result: Any, source: str) -> Any:
    """A private array for what foreign code returned, since that code may reuse its buffers."""
    if isinstance(result, Value):
        raise TypeError(f"{source} returned a Value: pass each Value that it uses as an argument.")
    try:
        return np.array(as_real(result))[()]
    except TypeError as error:
        raise TypeError(f"{source} did not return real numbers. {error}") from error


def _call_plainly(forward: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    mode = MODE.get()
    # Its rules and any replay run later, when the substitutes that hold now are gone.
    hidden = mode.substitutes and dict.fromkeys(mode.substitutes)
    with entering(mode.with_substitutes(hidden)):
        out = forward(*map(_read_only, args), **kwargs)
    parts = [_accepted(part, repr(name)) for part in (out if isinstance(out, tuple) else [out])]
    if not isinstance(out, tuple) and parts[0].dtype.kind in "iu" and type(out) is int:
        return np.float64(out)  # `return 0` in one branch of a real function
    return tuple(parts) if isinstance(out, tuple) else parts[0]


class CustomRule:
    """A user's rule, checked. If it refuses Values, it is recorded as one opaque step."""

    reads = -1  # every argument, and the result
    closure: Closure | None = None

    def __init__(self, rule: Rule, name: str, joint: bool, elementwise: bool) -> None:
        self.rule = self.__wrapped__ = rule
        self.name = name
        self.joint = joint
        self.elementwise = elementwise

    def __call__(self, g: Any, out: Any, /, *args: Any, **kwargs: Any) -> Any:
        if type(out) is tuple:
            g = or_zeros(g, out)
        mode = MODE.get()
        if not any(isinstance(x, Value) for x in (*_as_tuple(g), *_as_tuple(out), *args)):
            return self._run(g, out, args, kwargs)
        must_be_linear, token = TRANSPOSING.get(), TRANSPOSING.set(False)
        try:
            sealed = Mode(mode.visible, mode.trace, mode.lean, sealed=True)
            with entering(sealed), ignoring_refusals():
                parts = self._run(g, out, args, kwargs)
        except Exception as error:  # if the fault is the rule's own, it recurs on arrays
            refusal = f"{type(error).__name__}: {error}"  # its traceback would hold the graph
        else:
            if must_be_linear:
                with entering(Mode(TRACED, mode.trace, sealed=True)):
                    self._check_linear(parts, g, out, args, kwargs)
            return parts
        finally:
            TRANSPOSING.reset(token)
        return self._opaque(refusal, g, out, args, kwargs)

    def _check_linear(self, parts: Any, g: Any, out: Any, args: Any, kwargs: Any) -> None:
        """A far larger cotangent of the other sign shows a rule that clips, or takes signs."""
        far = tree_map(lambda g: g * _FAR if is_float(g) else g, g)
        for part, scaled in zip(leaves(parts), leaves(self._run(far, out, args, kwargs))):
            gaps = np.abs(scaled / _FAR - part)
            size = np.max(np.where(np.isfinite(gaps), np.abs(part), 0), initial=0)
            # A rule that iterates is linear only as far as it has converged.
            if np.any(np.isfinite(gaps) & (gaps > size / 100 + np.finfo(gaps.dtype).tiny)):
                raise NotDifferentiableError(
                    f"The rule of {self.name!r} is not linear in its cotangent, so it has no "
                    "meaning in forward mode. Use ag.grad, ag.vjp, or mode='reverse'."
                )

    def _run(self, g: Any, out: Any, args: Any, kwargs: Any) -> Any:
        g = tuple(map(np.copy, g)) if type(g) is tuple else g.copy()  # so `g *= 2` is safe
        with _unchanged(self.closure, f"The rule of {self.name!r}"):
            parts = self.rule(g, _read_only(out), *map(_read_only, args), **kwargs)
        if not self.joint:
            if parts is None:
                raise TypeError(f"The rule of {self.name!r} returned None.")
            return self._checked(parts, out)
        if not isinstance(parts, tuple | list) or len(parts) != len(args):
            raise TypeError(
                f"The vjp of {self.name!r} must return a tuple of {len(args)} cotangents, "
                "with None for a zero."
            )
        return [None if part is None else self._checked(part, out) for part in parts]

    def _checked(self, part: Any, out: Any) -> Any:
        if isinstance(part, list | tuple):
            part = operand(part)
        if not (isinstance(part, Value) and MODE.get().sealed):
            part = _accepted(part, f"The rule of {self.name!r}")
        if self.elementwise and part.shape != (shape := _as_tuple(out)[0].shape):
            raise ValueError(
                f"The rule of {self.name!r} returned shape {part.shape} "
                f"for an elementwise result of shape {shape}."
            )
        return part

    def _opaque(self, refusal: str, g: Any, out: Any, args: Any, kwargs: Any) -> Any:
        count, several = len(_as_tuple(out)), type(out) is tuple

        def on_arrays(*flat: Any) -> Any:
            gs, outs, plain = flat[:count], flat[count : 2 * count], flat[2 * count :]
            with entering(Mode()):
                parts = self._run(
                    gs if several else gs[0], outs if several else outs[0], plain, kwargs
                )
            if not self.joint:
                return parts
            return tuple([np.zeros(shape_of(x)) if p is None else p for p, x in zip(parts, plain)])

        def refuse(*_: Any) -> Any:
            raise NotDifferentiableError(
                f"The rule of {self.name!r} cannot itself be differentiated, since it refuses "
                "Values. Write it in NumPy calls or other primitives for forward mode and "
                f"higher orders. On Values it raised {refusal}"
            )

        step = _Opaque(on_arrays, (), f"{self.name} rule", vjp=refuse)
        return step.apply(*_as_tuple(g), *_as_tuple(out), *args)


class _Opaque(Primitive):
    def accept(self, arg: Any) -> Any:
        return arg


def _as_tuple(data: Any) -> tuple[Any, ...]:
    return data if type(data) is tuple else (data,)
