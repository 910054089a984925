import numpy as np
import pytest
from hypothesis import strategies as st

import nn
from autograd.testing import POSITIVE, REAL, Domain, Form, check_operation

LABEL, UNIT = Domain(0, 3, int), Domain(-1, 1)


def mixture_nll(a, t, **settings):
    return nn.mixture_nll(a, t, 2, **settings)


@pytest.mark.parametrize(
    ("loss", "outputs", "targets", "domain"),
    [
        (nn.squared_error, (2,), (2,), REAL),
        (nn.gaussian_nll, (2,), (2,), REAL),
        (nn.binary_cross_entropy, (2,), (2,), Domain(0.05, 0.95)),
        (nn.cross_entropy, (3,), (), LABEL),
        (nn.hinge, (3,), (), LABEL),
        (mixture_nll, (8,), (2,), UNIT),
    ],
)
def test_second_order_by_outputs_targets_and_weights(loss, outputs, targets, domain):
    def weighted(a, t, w, reduction):
        a, kept = a.astype(float), np.arange(len(w)) != 1  # the outputs set the precision
        return loss(a, t, reduction=reduction, weights=w * kept) + loss(a, t, reduction=reduction)

    forms = st.builds(
        lambda n, reduction: Form([(n, *outputs), (n, *targets), (n,)], {"reduction": reduction}),
        st.integers(1, 3),
        st.sampled_from(["mean", "sum", "none"]),
    )
    check_operation(weighted, Domain(-1.1, 1.2), domain, POSITIVE, forms=forms, examples=6)
