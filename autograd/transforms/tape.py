"""`Tape`: one recorded call of a function, on which every derivative transform is built."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from autograd.core.backward import Step
from autograd.core.mode import DIFFERENTIATING, MODE, TRACED, Mode, borrow_tag, no_grad, return_tag
from autograd.core.node import Args, Node, leaf, tick
from autograd.core.value import Value, as_visible, constant, value_of
from autograd.engine.masks import MaskedSweep
from autograd.engine.operation import identity
from autograd.ops.dispatch import as_array
from autograd.ops.labels import labelled_like
from autograd.ops.python_floats import as_python_float, is_python_number
from autograd.tracing.trace import current_trace
from autograd.transforms.arguments import Function, differentiable, plain_copy
from autograd.util.arrays import agrees
from autograd.util.refusals import noted, watching_refusals
from autograd.util.scopes import SCOPE, Scope
from autograd.util.trees import flatten_results, tree_map


class Tape:
    """One recorded call of a function of arrays, through which cotangents can be pulled back.

    Each input gets a new node and a tag that no other running transform has, so a variable of an
    inner transform is never taken for one of an outer.
    """

    def __init__(self, function: Function, inputs: Sequence[Any], has_aux: bool = False) -> None:
        mode = MODE.get()
        self.tag, self.start = borrow_tag(), tick()
        try:
            variables = [self._variable(x, mode) for x in inputs]
            self.inputs = [
                (variable._node, variable.shape, variable.dtype) for variable in variables
            ]
            self.floor = tick()
            with MODE.using(mode.with_visible(mode.visible | self.tag, frees_unread=True)):
                with watching_refusals() as caught, DIFFERENTIATING.using(True):
                    result = function(*map(_like_original, variables, inputs))
                result, aux = _split_aux(result) if has_aux else (result, None)
                outputs, self.structure = flatten_results(result)
                outputs = [as_visible(_output(output), MODE.get()) for output in outputs]
                self.aux = aux if aux is None else tree_map(self._release, aux)
                self.outputs = [self._release(output) for output in outputs]
        finally:
            return_tag(self.tag)
        self.roots = [(y._node, y._tags) if isinstance(y, Value) else None for y in outputs]
        if caught:
            self._check_detour(caught, function, inputs, has_aux)
        self.outer_tags = 0  # of those who track an input or a result
        for y in (*variables, *self.outputs):
            if isinstance(y, Value):
                self.outer_tags |= y._tags & ~(self.tag | TRACED)

    def _variable(self, x: Any, mode: Mode) -> Value:
        x = as_visible(differentiable(x), mode)
        if not isinstance(x, Value):
            return value_of(x, leaf(x, self.tag), self.tag)
        tags = x._tags | self.tag
        node = Node(identity, [x._node], [x._data], {}, x._data, tags)
        node.name = x.name
        return value_of(x._data, node, tags)

    def _check_detour(
        self, caught: list[TypeError], function: Function, inputs: Sequence[Any], has_aux: bool
    ) -> None:
        """Raise a refusal that the function caught, unless it found another way to its result."""
        refusal = caught.pop()
        caught.clear()
        if any(root and root[1] & self.tag for root in self.roots):
            if current_trace() is not None:  # which is discarded, for a call on plain numbers
                noted(refusal)
                return
            with no_grad():
                result = function(*map(plain_copy, inputs))
                plain = flatten_results(result[0] if has_aux else result)[0]
                if len(plain) == len(self.outputs) and all(map(agrees, plain, self.outputs)):
                    return
        refusal.add_note("The function caught this error, and went on to another result.")
        raise noted(refusal)

    def _release(self, y: Any) -> Any:
        """A result for the caller: a plain array unless somebody else still tracks it."""
        if not isinstance(y, Value):
            return y
        y = as_visible(y, MODE.get())
        tags = y._tags & ~self.tag
        return value_of(y._data, y._node, tags) if tags else _private_copy(y._data)

    def sweep(
        self, cotangents: Args, masks: Args | None, masks_out: bool, keep: bool
    ) -> MaskedSweep:
        mode = MODE.get()
        seeds = zip(self.roots, cotangents, masks or [None] * len(cotangents))
        sweep = MaskedSweep(self.tag, self.floor, masks_out)
        sweep.tag_start = self.start
        for root, g, mask in seeds:
            if root is not None and root[1] & self.tag and g is not None:
                sweep.outer_tags |= root[1] & mode.visible & ~self.tag
                sweep.send_masked(root[0], _if_tracked(g, mode), _if_tracked(mask, mode))
        if not keep:  # the sweep alone holds the graph now, and frees it as it goes
            self.roots = []
            seeds = root = None  # type: ignore[assignment]
        with MODE.using(mode.with_visible(mode.visible, frees_unread=True)):
            sweep.run(step=_in_mirrored_scopes(sweep.step) if sweep.outer_tags else None)
        return sweep

    def pull(self, cotangents: Args, masks: Args | None = None, keep: bool = True) -> list[Any]:
        """The cotangents of the inputs, from those of the outputs (None for a zero)."""
        totals = self.sweep(cotangents, masks, False, keep).cotangents
        seen: set[int] = set(map(id, cotangents))
        gradients = []
        for node, shape, dtype in self.inputs:
            g = totals.take(node, True) if node in totals else None
            if g is None:
                g = np.zeros(shape, dtype)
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


def _like_original(variable: Value, original: Any) -> Value:
    """The variable, behaving as the Python number, series or frame that it stands for."""
    if type(original) is np.ndarray:
        return variable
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
        raise TypeError(f"The function must return real numbers or arrays. {error}") from error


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
            name = f"∂ {scope.name}" if scope.operation else scope.name
            mirror = mirrors[scope] = Scope(name, mirror, scope.operation)
        token = SCOPE.set(Scope(f"∂ {node.op.name}", mirror, True))
        try:
            step(node, g)
        finally:
            SCOPE.reset(token)

    return labelled
