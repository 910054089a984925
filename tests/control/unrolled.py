"""The loop functions in plain Python, which ours must agree with."""

import numpy as np

import autograd as ag


def scan(body, carry, xs=None, length=None, reverse=False):
    length = len(ag.leaves(xs)[0]) if length is None else length
    ys = [None] * length
    for at in reversed(range(length)) if reverse else range(length):
        carry, ys[at] = body(carry, ag.tree_map(lambda x, at=at: x[at], xs))
    return carry, ag.tree_map(lambda *items: np.stack(items), *ys)


def while_loop(test, body, carry):
    while test(carry):
        carry = body(carry)
    return carry


def cond(predicate, if_true, if_false, *operands):
    return if_true(*operands) if predicate else if_false(*operands)
