"""Products with a constant that only selects, as the identity seeds of a Jacobian do.

    Σ_k x[n, k] e[s, k],  with at most one e[s, k] non-zero for each s   ->   x[n, where[s]] e[s]

A term that this drops is an exact zero, unless `x` is not finite there. Then NumPy gives NaN, and
this gives the finite derivative.
"""

import numpy as np

from autograd.compiler.ir.strides import packed, window
from autograd.compiler.ir.tensors import BOOL, CAST, INDEX, WHERE, Kind, Tensor
from autograd.compiler.lower.simplify import Simplifier, as_numpy, is_map, strided
from autograd.util.memory import compact

MIN_TERMS = 6  # in a sum; shorter ones cost no more than selecting
MAX_SEEDS = 1 << 21  # elements worked out while compiling


def _seeds(x: Tensor) -> np.ndarray | None:
    """The numbers of a view of seeds, which are comparisons of two constants, cast to floats."""
    source = x.base
    if not is_map(source, CAST) or source.size > MAX_SEEDS or not is_map(source.args[0], np.equal):
        return None
    test = source.args[0]
    if any(a.kind is not Kind.VIEW or a.args[0].kind is not Kind.CONSTANT for a in test.args):
        return None
    numbers = np.ascontiguousarray(np.equal(*map(as_numpy, test.args)))
    return strided(numbers, x.detail) if x.kind is Kind.VIEW else numbers


def select_in_place_of_sum(make: Simplifier, a: Tensor, b: Tensor) -> Tensor | None:
    """The sum of `a * b` over the last axis as a gather, if one of them only selects."""
    for x, other in (a, b), (b, a):
        seeds = _seeds(other) if x.shape[-1] >= MIN_TERMS and x.kind is Kind.VIEW else None
        if seeds is None or not seeds.strides[-1] or compact(seeds).sum(axis=-1).max() > 1:
            continue
        seeds, shape = compact(seeds), x.shape[:-1]
        # With the summed axis slowest, what is gathered is whole rows.
        axes = [len(shape), *[k for k in x.detail.memory_order() if k < len(shape)]]
        axes = [k for k in axes if x.detail.strides[k]]
        if axes[:1] != [len(shape)]:
            continue
        rows = make.view(x.args[0], x.detail.pick(axes))
        *steps, row_step = packed(x.shape, tuple(axes)).strides
        part = window(shape, steps)
        shifts = make.constant(np.asarray(seeds.argmax(axis=-1) * row_step, INDEX))
        picked = make.make(Kind.GATHER, [rows, make.broadcast(shifts, shape)], part, shape, x.dtype)
        is_hit = make.constant(np.asarray(seeds.any(axis=-1), BOOL))
        return make.map(WHERE, [is_hit, picked, make.fill(0, (), x.dtype)], x.dtype)
    return None
