"""What each primitive does with complex numbers. One that is not named here or by `holomorphic`
refuses them, unless it only moves and adds elements.

A complex cotangent is ∂/∂x + i ∂/∂y, like a gradient. So a holomorphic step multiplies it by the
conjugate of its derivative, where its real rule multiplies by the derivative itself.
"""

import copy
import functools
from typing import Any

import numpy as np

from autograd.core.primitive import Rule
from autograd.engine.accumulate import SparseUpdate
from autograd.engine.operation import Operation
from autograd.engine.saving import declared_reads
from autograd.engine.traits import MaskRule
from autograd.util.arrays import is_complex


def conjugate(x: Any) -> Any:
    """`np.conj`, which leaves real numbers, and None, as they are."""
    if type(x) in (tuple, list):
        return type(x)(map(conjugate, x))
    assert type(x) is not SparseUpdate
    return np.conjugate(x) if is_complex(x) else x


def for_complex(op: Operation, *rules: Rule | None, vjp: Rule | None = None) -> Operation:
    """Give a primitive other rules for calls in which something is complex."""
    twin = op.on_complex = copy.copy(op)
    twin.rules, twin.vjp, twin.has_joint_rule, twin.original = rules, vjp, vjp is not None, op
    twin.reads = declared_reads(rules, vjp, op.reach)
    return op


def holomorphic(op: Operation, *rules: Rule) -> Operation:
    """Say that a primitive's rules, or these, hold as they stand for a complex derivative."""

    def conjugated(rule: Rule, g: Any, *args: Any, **kwargs: Any) -> Any:
        found = rule(conjugate(g), *args, **kwargs)
        return (conjugate(found[0]), found[1]) if has_masks else conjugate(found)

    has_masks, own = op.mask_rule is MaskRule.DELEGATES, rules or op.rules
    wrapped = [rule and functools.partial(conjugated, rule) for rule in own]
    for_complex(op, *wrapped, vjp=op.vjp and functools.partial(conjugated, op.vjp))
    assert op.on_complex is not None
    op.on_complex.reads = declared_reads(own, op.vjp, op.reach)
    return op


def as_for_reals(op: Operation) -> Operation:
    """Say that a primitive's rules are right for complex numbers too, as they stand."""
    op.on_complex = op
    return op
