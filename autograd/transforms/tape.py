"""`Tape`: one recorded call of a function, on which every derivative transform is built."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd.core.backward import Step
from autograd.core.mode import DIFFERENTIATING, MODE, TRACED, Mode, borrow_tag, no_grad, return_tag
from autograd.core.node import Args, Node, leaf
from autograd.core.value import Value, as_visible, constant, value_of
from autograd.engine.masks import MaskedSweep, has_nan
from autograd.engine.operation import identity
from autograd.engine.python_floats import as_python_float, is_python_number
from autograd.ops.dispatch import as_array
from autograd.ops.labels import labelled_like
from autograd.tracing.state.pausing import unobserved
from autograd.tracing.trace import current_trace
from autograd.transforms.arguments import Function, differentiable, plain_copy
from autograd.util import purity
from autograd.util.arrays import agrees
from autograd.util.overrides import has_labels
from autograd.util.per_thread import PerThread
from autograd.util.refusals import noted, watching_refusals
from autograd.util.scopes import SCOPE, Scope
from autograd.util.trees import flatten_results, tree_map

# The tags of transforms that have returned, but whose calls are only now being run.
RESERVED = PerThread("reserved tags", 0)
_ARRAYS, _FLOATS = (np.ndarray, np.float64), {np.dtype(float), np.dtype(np.float32)}


class Tape:
    """One recorded call of a function of arrays, through which cotangents can be pulled back.

    Each input gets a new node and a tag that no other running transform has, so a variable of an
    inner transform is never taken for one of an outer.
    """

    # `finish(self, *extras)`, for a function that gives a list of arrays and has no effects.
    # Deferred evaluation takes this over (see `wiring.py`), and may put the call off.
    derive: Callable[..., list[Any]]

    def __init__(self, function: Function, inputs: Sequence[Any], has_aux: bool = False) -> None:
        mode, tag = MODE.get(), _unreserved_tag()
        try:
            with MODE.using(mode.with_visible(mode.visible | tag, frees_unread=True)):
                given = _variables(inputs, tag, mode)
                variables = [variable._held() for variable in given]
                with watching_refusals() as caught, DIFFERENTIATING.using(True):
                    result = function(*given)
                result, aux = _split_aux(result) if has_aux else (result, None)
                outputs, self.structure = flatten_results(result)
                self._hold(tag, variables, [_held(_output(y)) for y in outputs])
                self.aux = aux if aux is None else tree_map(_held, aux)  # not yet released
        finally:
            return_tag(tag)
        if caught:
            self._check_detour(caught, function, inputs, has_aux)

    @classmethod
    def resumed(cls, tag: int, variables: Sequence[Value], roots: Sequence[Any]) -> Tape:
        """The tape of a call that has been made already."""
        tape = object.__new__(cls)
        tape._hold(tag, variables, roots)
        return tape

    def _hold(self, tag: int, variables: Sequence[Value], roots: Sequence[Any]) -> None:
        self.tag, self.variables, self.roots = tag, variables, roots
        tags = 0
        for y in (*variables, *roots):
            if isinstance(y, Value):
                tags |= y._tags
        self.outer_tags = tags & ~(tag | TRACED)  # others that track an input or a result

    @property
    def outputs(self) -> list[Any]:
        return list(map(self.released, self.roots))

    def released(self, y: Any) -> Any:
        """A result for the caller: a plain array unless somebody else still tracks it."""
        if not isinstance(y, Value):
            return y
        tags = y._tags & ~self.tag
        return value_of(y._data, y._node, tags) if tags else _private_copy(y._data)

    def _check_detour(
        self, caught: list[TypeError], function: Function, inputs: Sequence[Any], has_aux: bool
    ) -> None:
        """Raise a refusal that the function caught, unless it found another way to its result."""
        refusal = caught.pop()
        caught.clear()
        if any(isinstance(root, Value) and root._tags & self.tag for root in self.roots):
            if current_trace() is not None:  # the trace is dropped, and the function runs eagerly
                noted(refusal)
                return
            with no_grad():
                result = function(*map(plain_copy, inputs))
                plain = flatten_results(result[0] if has_aux else result)[0]
                if len(plain) == len(self.roots) and all(map(agrees, plain, self.outputs)):
                    return
        refusal.add_note("The function caught this error, and went on to another result.")
        raise noted(refusal)

    def sweep(
        self, cotangents: Args, masks: Args | None, masks_out: bool, keep: bool
    ) -> MaskedSweep:
        mode = MODE.get()
        is_simple = len(self.roots) == 1 and not (masks or masks_out or mode.interceptors)
        if is_simple and (finished := self._shortcut(cotangents[0], mode)) is not None:
            return finished
        seeds = zip(self.roots, cotangents, masks or [None] * len(cotangents))
        sweep = self._new_sweep(masks_out)
        for root, g, mask in seeds:
            if isinstance(root, Value) and root._tags & self.tag and g is not None:
                sweep.outer_tags |= root._tags & mode.visible & ~self.tag
                sweep.send_masked(root._node, _if_tracked(g, mode), _if_tracked(mask, mode))
        if not keep:  # the sweep alone holds the graph now, and frees it as it goes
            self.roots = []
            seeds = root = None  # type: ignore[assignment]
        return _run(sweep, mode)

    def _new_sweep(self, masks_out: bool) -> MaskedSweep:
        ends = self.variables[:1], self.variables[-1:]
        start, floor = [end[0]._node.order if end else math.inf for end in ends]
        sweep = MaskedSweep(self.tag, floor, masks_out)
        sweep.tag_start = start
        return sweep

    def _shortcut(self, g: Any, mode: Mode) -> MaskedSweep | None:
        """The sweep, if a program can take a deferred result's cotangent some or all of the way."""
        root = self.roots[0]
        if type(root) is Value or not isinstance(root, Value) or g is None or isinstance(g, Value):
            return None
        if root._tags & (mode.visible | self.tag) != self.tag:
            return None
        sweep = self._new_sweep(masks_out=False)
        if (found := root._pulled_back(g, self.tag)) is None:
            return None
        totals = sweep.cotangents
        totals.update([(node, part) for node, part in found if node.order >= sweep.tag_start])
        sweep.waiting = sorted([(-node.order, node) for node in totals if node.order > sweep.floor])
        # A program hands on no masks, which matters only where a NaN comes of it.
        return (
            None if sweep.waiting and has_nan(_run(sweep, mode).cotangents, sweep.floor) else sweep
        )

    def pull(self, cotangents: Args, masks: Args | None = None, keep: bool = True) -> list[Any]:
        """The cotangents of the inputs, from those of the outputs (None for a zero)."""
        totals = self.sweep(cotangents, masks, False, keep).cotangents
        seen: set[int] = set(map(id, cotangents))
        gradients = []
        for variable in self.variables:
            node, shape = variable._node, variable._data.shape
            g = totals.take(node, True) if node in totals else None
            if g is None:
                g = np.zeros(shape, variable.dtype)
            elif isinstance(g, Value):
                g = as_visible(g, MODE.get())
                g = g.copy() if g._tags else np.copy(g._data)
            elif g.base is not None or id(g) in seen:
                g = g.copy()
            seen.add(id(g))
            if not isinstance(g, Value):
                g = g if shape else g[()]
                # Return a Value even if this gradient is constant.
                g = constant(g) if self.outer_tags & MODE.get().visible else g
            gradients.append(g)
        return gradients


def _run(sweep: MaskedSweep, mode: Mode) -> MaskedSweep:
    with MODE.using(mode.with_visible(mode.visible, frees_unread=True)):
        if sweep.outer_tags:
            with unobserved(_in_mirrored_scopes(sweep.step)) as step:
                sweep.run(step=step)
        else:
            sweep.run()
    return sweep


def _unreserved_tag() -> int:
    tag = borrow_tag()
    if not tag & RESERVED.get():
        return tag
    try:
        return _unreserved_tag()
    finally:
        return_tag(tag)


def _variables(inputs: Sequence[Any], tag: int, outside: Mode) -> list[Value]:
    arrays = [
        x if type(x) in _ARRAYS and x.dtype in _FLOATS else _as_input(x, outside) for x in inputs
    ]
    if any(is_python_number(x) or has_labels(x) for x in inputs if type(x) is not np.ndarray):
        return [_like_original(_variable(x, tag), given) for x, given in zip(arrays, inputs)]
    if (defer := purity.defer) is None:
        return [_variable(x, tag) for x in arrays]
    return [defer(_variable, (x, tag), None) for x in arrays]


def _as_input(x: Any, outside: Mode) -> Any:
    with MODE.using(outside):
        return as_visible(differentiable(x), outside)


def _variable(x: Any, tag: int) -> Value:
    if not isinstance(x, Value):
        x = x.copy("K")
        return value_of(x, leaf(x, tag), tag)
    tags = x._tags | tag
    node = Node(identity, [x._node], [x._data], {}, x._data, tags)
    node.name = x.name
    return value_of(x._data, node, tags)


def _held(y: Any) -> Any:
    return as_visible(y, MODE.get())._held() if isinstance(y, Value) else y


def _like_original(variable: Value, original: Any) -> Value:
    """The variable, behaving as the Python number, series or frame that it stands for."""
    if is_python_number(original):
        return as_python_float(variable)
    return labelled_like(variable, original)


def _private_copy(data: Any) -> Any:
    return data if isinstance(data, np.generic) else np.copy(data)[()]


def _if_tracked(x: Any, mode: Mode) -> Any:
    """`x` as a Value only if it is tracked, so that a sweep runs on plain arrays where it can."""
    x = as_visible(x, mode)
    return x._data if isinstance(x, Value) and not x._tags else x


def _output(y: Any) -> Any:
    try:
        return as_array(y) if isinstance(y, Value) else as_array(y).copy()[()]
    except TypeError as error:
        raise TypeError(f"The function must return numbers or arrays. {error}") from error


def _split_aux(result: Any) -> tuple[Any, Any]:
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise TypeError("With has_aux=True the function must return a pair, (result, aux).")
    return result[0], result[1]


def _in_mirrored_scopes(step: Step) -> Step:
    """A sweep's `step`, with what it records in scopes that mirror those of the forward pass."""
    around = SCOPE.get()
    mirrors = dict.fromkeys([None, around], Scope("backward", around, False))

    def labelled(node: Any, g: Any) -> None:
        scope, unmirrored = node.scope, []
        while scope not in mirrors:
            unmirrored.append(scope)
            scope = scope.parent
        mirror = mirrors[scope]
        for scope in reversed(unmirrored):
            name = f"∂ {scope.name}" if scope.operation else scope.label
            mirror = mirrors[scope] = Scope(name, mirror, scope.operation)
        token = SCOPE.set(Scope(f"∂ {node.op.name}", mirror, True))
        try:
            step(node, g)
        finally:
            SCOPE.reset(token)

    return labelled
