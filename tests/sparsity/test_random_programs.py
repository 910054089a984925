"""Sparse equals dense, at points other than the one where the pattern was found."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import autograd as ag
from tests.random_programs import SMALL_SIZES, MixedProgram, Program


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.sampled_from([Program, MixedProgram]))
def test_random_programs(seed, kind):
    program = kind(seed, SMALL_SIZES)
    start, unflatten = ag.flatten(list(program.inputs))
    rng = np.random.default_rng(seed)
    chosen = np.sort(rng.permutation(start.size)[:150])

    def inputs(x):
        whole = np.zeros_like(x, shape=start.shape)
        whole[...] = start
        whole[chosen] = x
        return unflatten(whole)

    def vector(x):
        return ag.flatten(program(*inputs(x)))[0]

    def scalar(x):
        return program.scalar(*inputs(x))

    jacobian, hessian = ag.sparse_jacobian(vector), ag.sparse_hessian(scalar)
    jacobian(np.zeros(len(chosen))), hessian(np.zeros(len(chosen)))
    x = rng.permutation(start[chosen])
    for found, expected in (
        (jacobian(x), ag.jacobian(vector)(x)),
        (hessian(x), ag.hessian(scalar)(x)),
    ):
        scale = np.abs(expected).max(initial=1)
        assert_allclose(found.toarray(), expected, rtol=0, atol=1e-10 * scale)
