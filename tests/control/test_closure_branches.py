"""Python may act on what a body only closes over, which is the same in each iteration."""

import numpy as np
import pytest

import autograd as ag

XS = np.array([1.0, -2.0, 3.0])
BODIES = [
    lambda a, c, x: np.where(a > 0, a * c, a * a * x + c),
    lambda a, c, x: c * a * ((a > 0) + (a > 1)),
    lambda a, c, x: c * a if 2 * a > 1 else c + a * x,
    lambda a, c, x: ag.cond(x > 0, lambda: c * x, lambda: c * a * a if a > 1 else c + a),
    # At a = 0 the first branch is traced on made-up numbers, which must not decide the `if`.
    lambda a, c, x: ag.cond(a != 0, lambda: c * (1 / a) if a > -1 else c * a, lambda: c + a),
]


@pytest.mark.parametrize("transform", [lambda f: f, ag.jit], ids=["eager", "jit"])
@pytest.mark.parametrize("body", BODIES)
def test_a_python_float_is_compared_in_a_body(body, transform):
    def scanned(a):
        return ag.scan(lambda c, x: (body(a, c, x), None), 1.0, XS)[0]

    def unrolled(a):
        c = 1.0
        for x in XS:
            c = body(a, c, x)
        return c

    found = transform(ag.value_and_grad(scanned))
    for a in 2.0, -1.5, 0.25, 0.0, 3.0:
        np.testing.assert_allclose(found(a), ag.value_and_grad(unrolled)(a), rtol=1e-13)


def test_jit_guards_the_branch():
    @ag.jit
    def power(w):
        return ag.scan(lambda c, _: (c * w[0] if w[1] > 0 else c + w[0], None), 1.0, length=3)[0]

    assert [power(np.array([2.0, sign])) for sign in (1, -1, 1)] == [8, 7, 8]


def test_the_carry_of_an_outer_loop_is_not_fixed():
    def outer(a, _):
        return ag.scan(lambda c, x: (c + x if a > 0 else c, None), a, XS)

    with pytest.raises(ag.TraceError, match=r"ag\.cond or np\.where"):
        ag.scan(outer, 1.0, length=2)
