"""Primitives: the operations that the graph records, each with its one reverse rule."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy import float64, ndarray

from autograd.context import EVERYONE, LIVE, MODE, TRACED, Mode
from autograd.errors import UnsupportedError, escaped
from autograd.node import Node
from autograd.refusals import noted
from autograd.support.arrays import as_real, is_float
from autograd.support.keeping import OWN_PAGES, SMALL, reuse_freed_memory, snapshot, stand_in
from autograd.support.overrides import overrides_arithmetic
from autograd.support.reads import reads
from autograd.support.registry import METHODS, PRIMITIVES
from autograd.support.traits import Family, Flow
from autograd.value import Value, constant, handle

Rule = Callable[..., Any]
_PLAIN_NUMBERS = {float, int, np.float64, np.float32}
_CLEAN_DTYPES = set(map(np.dtype, (float, np.float32, int, bool)))


class Primitive:
    """An operation that is recorded as one node. See `primitive` for the arguments."""

    def __init__(
        self,
        forward: Callable[..., Any],
        rules: Sequence[Rule | None],
        name: str,
        vjp: Rule | None = None,
        family: Family = Family.OPAQUE,
        flow: Flow = Flow.MIXES,
        core: tuple[int, ...] = (),
        reach: Rule | None = None,
    ) -> None:
        self.forward = forward
        self.rules = tuple(rules)
        self.name = self.__name__ = name
        self.vjp = vjp
        self.family = family
        self.flow = flow
        self.core = core
        self.reach = reach
        self.differentiable = vjp is not None or any(rules)
        self.is_plain = vjp is None and flow not in (Flow.SELECTS, Flow.DELEGATES)
        self.is_routine = self.differentiable and family not in (Family.OPAQUE, Family.SUBROUTINE)
        self.is_light = self.is_routine
        self.discards = flow in (Flow.SELECTS, Flow.DELEGATES)

    def __repr__(self) -> str:
        return f"<primitive {self.name}>"

    def apply(self, *args: Any, **kwargs: Any) -> Any:
        """Compute the result and, if any argument is a Value, record how."""
        mode = MODE.get()
        if mode.filters:
            args = tuple(map(admit, args, itertools.repeat(mode)))
        data: list[Any] = []
        parents: list[Node | None] = []
        tags = 0
        is_light = self.is_light  # nothing to protect from change, and nothing large to let go of
        for arg in args:
            if not isinstance(arg, Value):
                if type(arg) not in _PLAIN_NUMBERS:
                    if type(arg) is not ndarray or arg.dtype not in _CLEAN_DTYPES:
                        arg = admit(self.accept(arg), mode)  # it may be a list of Values
                    is_light = False
                if not isinstance(arg, Value):
                    parents.append(None)
                    data.append(arg)
                    continue
            if arg._link is not None:
                arg._link.refresh(arg)
            tags |= arg._tags
            parents.append(arg._node)
            data.append(arg._data)
            if type(arg._data) is ndarray and arg._data.size > SMALL:
                is_light = False

        if tags & TRACED and mode.trace is None:
            raise escaped()
        try:
            out = self.forward(*data, **kwargs) if kwargs else self.forward(*data)
        except Exception:
            for arg in args:  # if the caller goes on, it has branched on these numbers
                if isinstance(arg, Value):
                    arg._decide()
            raise
        if is_light and tags:
            kind = type(out)
            if kind is float64 or (kind is ndarray and out.size <= SMALL and out.dtype.kind == "f"):
                return handle(out, Node(self, parents, data, kwargs, out, tags), tags)
        return self.record(parents, data, kwargs, out, tags, mode)

    __call__ = apply

    def accept(self, arg: Any) -> Any:
        """A constant argument as the forward function should get it."""
        return operand(arg)

    def record(
        self, parents: list[Any], data: list[Any], kwargs: Any, out: Any, tags: int, mode: Mode
    ) -> Any:
        """Make the node, which keeps what its rules will read safe from later changes."""
        is_array = type(out) is ndarray
        has_floats = out.dtype.kind == "f" if is_array else type(out) is tuple or is_float(out)
        if not (has_floats and self.differentiable):
            tags &= TRACED
        if not tags:
            return _unrecorded(out, data, mode) if any(parents) else out

        traced = tags & TRACED
        swept = ~(TRACED | LIVE) if traced else EVERYONE  # a trace refuses backward()
        read = 0
        for parent, its_reads in zip(parents, self.reads):
            if parent is not None and parent.tags & swept:
                read |= its_reads
        out_read = read & 1
        for position, arg in enumerate(data):
            read >>= 1
            if type(arg) is ndarray:
                parent = parents[position]
                if read & 1 or (traced and not (parent and parent.tags & TRACED)):
                    if parent is None:
                        data[position] = snapshot(arg)
                elif arg.size > SMALL:
                    data[position] = stand_in(arg.shape, arg.dtype)

        node = Node(self, parents, data, kwargs, out, tags)
        if traced and mode.trace and self.family in (Family.OPAQUE, Family.SUBROUTINE):
            mode.trace.guards.append(node)  # what it does may depend on the numbers
        if is_array:
            if out.nbytes > OWN_PAGES:
                reuse_freed_memory()
            if mode.lean and not out_read and out.size > SMALL:
                node.out = stand_in(out.shape, out.dtype)
        elif type(out) is tuple:
            return results(node, tags)
        return handle(out, node, tags)

    @functools.cached_property
    def reads(self) -> Iterable[int]:
        """For each argument, what its rule reads of the result and the arguments, as bits."""
        always = reads(self.reach) if self.reach else 0
        if self.vjp is not None:
            return itertools.repeat((reads(self.vjp) | always) >> 1)
        return [0 if rule is None else (reads(rule) | always) >> 1 for rule in self.rules]


def _unrecorded(out: Any, data: list[Any], mode: Mode) -> Any:
    """A result that nobody follows. It stays a Value if Values may yet be assigned into it."""
    if type(out) is tuple:
        return tuple([_unrecorded(part, data, mode) for part in out])
    if is_float(out) and not mode.gives_arrays:
        return constant(out)
    shared = type(out) is ndarray and (out.base is not None or any(out is d for d in data))
    return out.copy("K") if shared else out


def results(node: Node, tags: int) -> tuple[Any, ...]:
    """A Value for each result of a node that has several."""
    values = []
    for at, data in enumerate(node.out):
        own_tags = tags if is_float(data) else tags & TRACED
        part = Node(pick, [node], [None], {"at": at}, data, own_tags)
        part.order, part.scope = node.order + 0.5, node.scope  # as old as the node, whenever made
        values.append(handle(data, part, own_tags) if own_tags else np.copy(data)[()])
    return tuple(values)


def admit(arg: Any, mode: Mode) -> Any:
    """An argument as `substituting`, the running trace and `no_grad` see it."""
    if not isinstance(arg, Value):
        return arg
    arg = arg._current()
    if not arg._tags & ~mode.visible:
        return arg
    if arg._tags & TRACED:  # a replay must stop the gradient here too
        return stop.record([arg._node], [arg._data], {}, arg._data, TRACED, mode)
    tags = arg._tags & mode.visible
    return handle(arg._data, arg._node, tags) if tags else constant(arg._data)


def operand(arg: Any) -> Any:
    """A Value, number or real array for anything array-like, such as a list that holds Values."""
    if isinstance(arg, Value) or (type(arg) is ndarray and arg.dtype in _CLEAN_DTYPES):
        return arg
    if isinstance(arg, list | tuple):
        return METHODS["join_nested"](arg)
    real = as_real(arg)
    if overrides_arithmetic(arg):
        raise noted(
            UnsupportedError(
                f"A {type(arg).__name__} has arithmetic of its own, such as units or named axes, "
                "which a Value would lose. Convert it first, with np.asarray."
            )
        )
    return real


def builtin(
    forward: Callable[..., Any], *rules: Rule | None, name: str, **traits: Any
) -> Primitive:
    """A primitive of the library itself, listed in the registry."""
    PRIMITIVES[name] = Primitive(forward, rules, name, **traits)
    return PRIMITIVES[name]


pick = Primitive(lambda out, at: out[at], [], "pick", flow=Flow.PASSES)
pick.differentiable = True  # by the sweep, which gathers the cotangents of a node's results
stop = builtin(lambda x: x, name="stop_gradient", family=Family.ELEMENTWISE)
identity = builtin(
    lambda x: x, lambda g, out, x: g, name="copy", family=Family.ELEMENTWISE, flow=Flow.PASSES
)
