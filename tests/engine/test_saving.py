"""What a node keeps for its rules."""

import dis
import inspect
import itertools

import numpy as np
import pytest

import autograd as ag
from autograd.engine.operation import PRIMITIVES, Operation
from autograd.util.arrays import SMALL

RULES = {
    f"{op.name}-{at}": rule
    for op in PRIMITIVES.values()
    for at, rule in enumerate([*op.rules, op.vjp, op.reach])
    if inspect.isfunction(rule)
}


def variables_read(rule):
    """Those that the rule does more with than ask for their shape or dtype."""
    read = set()
    for this, following in itertools.pairwise(dis.get_instructions(rule)):
        is_variable = this.opcode in dis.haslocal or this.opcode in dis.hasfree
        if is_variable and this.opname.startswith("LOAD"):
            names = this.argval if isinstance(this.argval, tuple) else (this.argval,)
            is_metadata = following.argval in ("shape", "ndim", "size", "dtype")
            read.update(names[:-1] if is_metadata and following.opname == "LOAD_ATTR" else names)
    return read


def test_no_rule_reads_what_it_disowns():
    disowned = {
        (name, parameter)
        for name, rule in RULES.items()
        for parameter in variables_read(rule) & inspect.signature(rule).parameters.keys()
        if parameter.startswith("_")
    }
    assert disowned == {("concatenate-0", "_parts")}  # it loops over them for their shapes


@pytest.mark.parametrize("use", [lambda x: x, np.sin, lambda x: x == 0, lambda x: x[0], np.sum])
def test_a_freed_array_raises_when_it_is_read(use):
    careless = Operation(np.square, [lambda g, _out, _x: g * use(_x)], "careless")
    with pytest.raises((AssertionError, TypeError), match=r"(?i)freed"):
        ag.grad(lambda x: np.sum(careless(x)))(np.ones(2 * SMALL))
