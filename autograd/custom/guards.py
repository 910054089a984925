"""The checks around users' forward functions and rules."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from autograd.core.mode import EAGER, MODE, TRACED, Mode
from autograd.core.primitive import Rule
from autograd.core.value import Value
from autograd.engine.conversions import IN_CUSTOM_RULE
from autograd.engine.operation import Operation, identity, operand
from autograd.errors import NotDifferentiableError
from autograd.ops.shapes.creation import on_plain_arrays
from autograd.tracing.state.closures import Closure
from autograd.transforms.forward import TRANSPOSING
from autograd.transforms.substitution import substitutes_of, with_substitutes
from autograd.util.arrays import as_numbers, is_complex, is_inexact, or_zeros, shape_of
from autograd.util.call_site import IS_CHECKING
from autograd.util.refusals import ignoring_refusals
from autograd.util.stand_ins import passing
from autograd.util.trees import leaves, tree_map

_PROBE_SCALE = -1024  # a power of two, which a linear rule passes on without rounding


@contextmanager
def unchanged(closure: Closure | None, who: str) -> Iterator[None]:
    if closure is not None and (change := closure.change()):
        raise RuntimeError(
            f"{who} closes over {change}, which has changed since the forward pass. "
            "Pass that to the primitive as an argument, which is kept as it was."
        )
    yield
    if closure is not None:
        closure.forget_changed()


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
        return np.array(as_numbers(result))[()]
    except TypeError as error:
        raise TypeError(f"{source} did not return numbers. {error}") from error


def call_plainly(forward: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    mode = MODE.get()
    # Its rules and any replay run later, when the substitutes that hold now are gone.
    with MODE.using(with_substitutes(mode, dict.fromkeys(substitutes_of(mode)))), passing(False):
        with on_plain_arrays():
            out = forward(*map(_read_only, args), **kwargs)
    parts = [_accepted(part, repr(name)) for part in (out if isinstance(out, tuple) else [out])]
    if not isinstance(out, tuple) and parts[0].dtype.kind in "iu" and type(out) is int:
        return np.float64(out)  # `return 0` in one branch of a real function
    return tuple(parts) if isinstance(out, tuple) else parts[0]


class CustomRule:
    """A user's rule, checked. If it refuses Values, it is recorded as one opaque step."""

    closure: Closure | None = None

    def __init__(self, rule: Rule, name: str, position: int | None, elementwise: bool) -> None:
        self.rule = self.__wrapped__ = rule
        self.name = name
        self.position = position  # of its argument; None for a joint rule
        self.elementwise = elementwise

    def __call__(self, g: Any, out: Any, /, *args: Any, **kwargs: Any) -> Any:
        if type(out) is tuple:
            g = or_zeros(g, out)
        mode = MODE.get()
        if not any(isinstance(x, Value) for x in (*_as_tuple(g), *_as_tuple(out), *args)):
            with on_plain_arrays():
                return self._run(g, out, args, kwargs)
        must_be_linear = TRANSPOSING.get()
        watchers = (IN_CUSTOM_RULE, *filter(None, [mode.recorder]))
        sealed = Mode(mode.visible, watchers, mode.frees_unread)
        with TRANSPOSING.using(False):
            try:
                with MODE.using(sealed), ignoring_refusals():
                    parts = self._run(g, out, args, kwargs)
            except Exception as error:  # if the fault is the rule's own, it recurs on arrays
                refusal = f"{type(error).__name__}: {error}"  # its traceback would hold the graph
            else:
                if must_be_linear:
                    with MODE.using(Mode(TRACED, watchers, False)), IS_CHECKING.using(True):
                        self._check_linear(parts, g, out, args, kwargs)
                return parts
        return self._opaque(refusal, g, out, args, kwargs)

    def _check_linear(self, parts: Any, g: Any, out: Any, args: Any, kwargs: Any) -> None:
        """A heuristic: a far larger cotangent of the other sign shows most rules that clip."""
        far = tree_map(lambda g: g * _PROBE_SCALE if is_inexact(g) else g, g)
        for part, scaled in zip(leaves(parts), leaves(self._run(far, out, args, kwargs))):
            gaps = np.abs(scaled / _PROBE_SCALE - part)
            size = np.max(np.where(np.isfinite(gaps), np.abs(part), 0), initial=0)
            # A rule that iterates is linear only as far as it has converged.
            if np.any(np.isfinite(gaps) & (gaps > size / 100 + np.finfo(gaps.dtype).tiny)):
                raise NotDifferentiableError(
                    f"The rule of {self.name!r} is not linear in its cotangent, so it has no "
                    "meaning in forward mode. Use ag.grad, ag.vjp, or mode='reverse'."
                )

    def _run(self, g: Any, out: Any, args: Any, kwargs: Any) -> Any:
        g = tuple(map(np.copy, g)) if type(g) is tuple else g.copy()  # so `g *= 2` is safe
        with unchanged(self.closure, f"The rule of {self.name!r}"):
            parts = self.rule(g, _read_only(out), *map(_read_only, args), **kwargs)
        if self.position is not None:
            if parts is None:
                raise TypeError(f"The rule of {self.name!r} returned None.")
            return self._checked(parts, out, args[self.position])
        if not isinstance(parts, tuple | list) or len(parts) != len(args):
            raise TypeError(
                f"The vjp of {self.name!r} must return a tuple of {len(args)} cotangents, "
                "with None for a zero."
            )
        return [
            part if part is None else self._checked(part, out, x) for part, x in zip(parts, args)
        ]

    def _checked(self, part: Any, out: Any, arg: Any) -> Any:
        if isinstance(part, list | tuple):
            part = operand(part)
        if not (isinstance(part, Value) and IN_CUSTOM_RULE in MODE.get().interceptors):
            part = _accepted(part, f"The rule of {self.name!r}")
        if is_complex(part) and not any(map(is_complex, (arg, *_as_tuple(out)))):
            raise TypeError(f"The rule of {self.name!r} returned complex numbers for real ones.")
        if self.elementwise and part.shape != (shape := _as_tuple(out)[0].shape):
            raise ValueError(
                f"The rule of {self.name!r} returned shape {part.shape} "
                f"for an elementwise result of shape {shape}."
            )
        if part.shape != shape_of(arg) and not _is_broadcast(arg, part.shape, out):
            raise ValueError(
                f"The rule of {self.name!r} returned shape {part.shape} "
                f"for an argument of shape {shape_of(arg)}."
            )
        return part

    def _opaque(self, refusal: str, g: Any, out: Any, args: Any, kwargs: Any) -> Any:
        count, several = len(_as_tuple(out)), type(out) is tuple

        def on_arrays(*flat: Any) -> Any:
            gs, outs, plain = flat[:count], flat[count : 2 * count], flat[2 * count :]
            with MODE.using(EAGER):
                parts = self._run(
                    gs if several else gs[0], outs if several else outs[0], plain, kwargs
                )
            if self.position is not None:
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


def _is_broadcast(arg: Any, shape: tuple[int, ...], out: Any) -> bool:
    """Whether `shape` is that of a result, to which the argument may have been broadcast."""
    sides = zip(shape_of(arg)[::-1], shape[::-1])
    fits = len(shape_of(arg)) <= len(shape) and all(n in (1, m) for n, m in sides)
    return fits and shape in map(shape_of, _as_tuple(out))


class _Opaque(Operation):
    def accept(self, arg: Any) -> Any:
        return arg


def _as_tuple(data: Any) -> tuple[Any, ...]:
    return data if type(data) is tuple else (data,)
