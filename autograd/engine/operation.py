"""The library's primitives: with traits, for any array-like argument, and safe from changes."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from autograd.core import hooks
from autograd.core.mode import MODE, TRACED, Mode
from autograd.core.node import Args, Node
from autograd.core.primitive import Primitive, Rule
from autograd.core.value import Value, constant, value_of
from autograd.engine.conversions import read_guarded
from autograd.engine.multi_output import MultiCotangent, results
from autograd.engine.saving import declared_reads, save
from autograd.engine.traits import Family, MaskRule
from autograd.errors import UnsupportedError, escaped, unsupported
from autograd.util.arrays import as_numbers, is_complex, is_inexact
from autograd.util.overrides import overrides_arithmetic
from autograd.util.refusals import noted

CLEAN_DTYPES = set(map(np.dtype, (float, np.float32, int, bool)))
PRIMITIVES: dict[str, Operation] = {}  # the built-in ones, by name


class Operation(Primitive):
    """`vjp` is one joint rule in place of `rules`. `core` gives the ranks of a STACKED one's
    arguments, and `reach` says which elements of the arguments a mask of the result reaches.

    `constraint` is for gradcheck, if the arguments cannot move freely: it takes the first ones,
    which can, and gives valid arguments from the first on. Any further ones stay as they are.
    """

    def __init__(
        self,
        forward: Rule,
        rules: Sequence[Rule | None],
        name: str,
        vjp: Rule | None = None,
        family: Family = Family.OPAQUE,
        mask_rule: MaskRule = MaskRule.MIXES,
        core: tuple[int, ...] = (),
        reach: Rule | None = None,
        may_fail: bool | None = None,
        constraint: Rule | None = None,
    ) -> None:
        super().__init__(forward, rules, name)
        self.__name__, self.vjp, self.has_joint_rule = name, vjp, vjp is not None
        self.family, self.mask_rule, self.core, self.reach = family, mask_rule, core, reach
        self.constraint = constraint
        self.differentiable = vjp is not None or any(rules)
        self.is_opaque = family in (Family.OPAQUE, Family.SUBROUTINE)
        # Whether `forward` can raise on some numbers, and not only on some shapes.
        self.may_fail = (
            (self.is_opaque or family is Family.STACKED) if may_fail is None else may_fail
        )
        self.allows_fast_path = self.differentiable and not self.is_opaque
        self.discards = mask_rule in (MaskRule.SELECTS, MaskRule.DELEGATES)
        self.reads = declared_reads(self.rules, vjp, reach)
        # It with the rules for complex numbers, if it has any: see `ops/complex_rules.py`.
        is_linear = mask_rule in (MaskRule.PASSES, MaskRule.MOVES, MaskRule.SELECTS)
        self.on_complex: Operation | None = self if is_linear else None
        self.original = self

    def __repr__(self) -> str:
        return f"<primitive {self.name}>"

    def accept(self, arg: Any) -> Any:
        return arg if type(arg) is ndarray and arg.dtype in CLEAN_DTYPES else operand(arg)

    def failed(self, args: Args, kwargs: dict[str, Any]) -> Any:
        if (trace := MODE.get().recorder) is not None:  # the fault may be in made-up numbers
            values = [x._resolve() if isinstance(x, Value) else None for x in args]
            true = [x if v is None else trace.true_numbers(v) for x, v in zip(args, values)]
            if any(v is not None and x is not v._data for x, v in zip(true, values)):
                with contextlib.suppress(Exception):
                    return self.forward(*true, **kwargs)
        for arg in args:  # a caller that goes on has branched on these numbers
            if isinstance(arg, Value):
                read_guarded(arg)
        return None

    def record(self, node: Node, mode: Mode) -> Any:
        out = node.out
        is_real = type(out) is ndarray and out.dtype.kind == "f"
        if not (self.differentiable and (is_real or type(out) is tuple or is_inexact(out))):
            node.tags &= TRACED
        elif not is_real and _has_complex(node):
            node.out = np.complex128(out) if type(out) is complex else out  # as from 1j * np.pi
            node.op = self._for_complex()
        if not node.tags:
            return _untracked(node.out, node.args, mode) if any(node.parents) else node.out
        if node.tags & TRACED:
            if mode.recorder is None:
                raise escaped()
            mode.recorder.recorded(node)
        out = node.out
        save(node, node.op.reads, mode)  # type: ignore[union-attr]
        return self.as_value(out, node, node.tags)

    def _for_complex(self) -> Operation:
        if self.on_complex is None:
            raise unsupported(f"{self.name} of complex numbers")
        return self.on_complex

    def as_value(self, data: Any, node: Node, tags: int) -> Any:
        return results(node, tags, pick) if type(data) is tuple else value_of(data, node, tags)

    def pull_back(self, node: Node, call: Args, tag: int) -> Args:
        return self.pull_back_masked(node, call, tag, None)[0]

    def pull_back_masked(self, node: Node, call: Args, tag: int, mask: Any) -> tuple[Args, Any]:
        """The arguments' cotangents by the joint rule, and their masks if that gives them."""
        assert self.vjp is not None
        g, *rest = call
        if type(g) is MultiCotangent:
            mask, g = g.masks, tuple(g)
        if self.mask_rule is not MaskRule.DELEGATES:
            return self.vjp(g, *rest, **node.kwargs), None
        wanted = [bool(parent and parent.tags & tag) for parent in node.parents]
        return self.vjp(g, *rest, masks=mask, wanted=wanted, **node.kwargs)


def _has_complex(node: Node) -> bool:
    several = type(node.out) is tuple
    return any(map(is_complex, [*node.out, *node.args] if several else [node.out]))


def _untracked(out: Any, data: Args, mode: Mode) -> Any:
    """Wrap a result that needs no gradient. It stays a Value if Values may be assigned into it."""
    if type(out) is tuple:
        return tuple([_untracked(part, data, mode) for part in out])
    if is_inexact(out) and not mode.gives_arrays:
        return constant(out)
    shared = type(out) is ndarray and (out.base is not None or any(out is d for d in data))
    return out.copy("K") if shared else out


def operand(arg: Any) -> Any:
    """A Value, number or array for anything array-like, such as a list that holds Values."""
    if (type(arg) is ndarray and arg.dtype in CLEAN_DTYPES) or isinstance(arg, Value):
        return arg
    if isinstance(arg, list | tuple):
        return hooks.join_values(arg)
    real = as_numbers(arg)
    if overrides_arithmetic(arg):
        raise noted(
            UnsupportedError(
                f"A {type(arg).__name__} has arithmetic of its own, such as units or named axes, "
                "which a Value would lose. Convert it first, with np.asarray."
            )
        )
    return real


def operation_of(node: Node) -> Operation:
    assert isinstance(node.op, Operation)
    return node.op.original


def builtin(forward: Rule, *rules: Rule | None, name: str, **traits: Any) -> Operation:
    """A primitive of the library itself."""
    PRIMITIVES[name] = Operation(forward, rules, name, **traits)
    return PRIMITIVES[name]


pick = Operation(
    lambda out, at, of: out[at], [MultiCotangent.of_one], "pick", mask_rule=MaskRule.PASSES
)
stop = builtin(lambda x: x, name="stop_gradient", family=Family.ELEMENTWISE)
identity = builtin(
    lambda x: x,
    lambda g, _out, _x: g,
    name="copy",
    family=Family.ELEMENTWISE,
    mask_rule=MaskRule.PASSES,
)
