import numpy as np
import pytest
import scipy.spatial.distance
from hypothesis import strategies as st

import autograd as ag
from autograd.scipy.spatial import distance
from autograd.scipy.spatial.metrics import METRICS
from autograd.testing.strategies import POSITIVE, REAL, Form
from tests.ops.entries import Entry, checks_of
from tests.scipy.comparison import assert_like

NAMES = sorted({metric.__name__ for metric in METRICS.values()})


def entry(name, call, shapes, *domains):
    return Entry(
        getattr(distance, name),
        *domains,
        call=lambda *args: call(getattr(distance, name), *args),
        reference=lambda *args: call(getattr(scipy.spatial.distance, name), *args),
        forms=st.just(Form(shapes)),
        examples=1,
        name=f"scipy.spatial.distance.{name}",
    )


ENTRIES = [
    entry("cdist", lambda f, a, b, w: f(a, b, w=w), [(3, 2), (2, 2), (2,)], REAL, REAL, POSITIVE),
    entry("pdist", lambda f, x: f(x), [(4, 2)], REAL),
    entry("squareform", lambda f, x: (f(x), f(f(x))), [(6,)], POSITIVE),
]
test_entry = checks_of(ENTRIES)


@pytest.mark.parametrize("metric", [*NAMES, lambda u, v: np.sum(u * v**2)])
def test_metrics(metric):
    options = {"metric": metric, "p": 3} if metric == "minkowski" else {"metric": metric}
    assert_like(distance.cdist, scipy.spatial.distance.cdist, [(4, 3), (2, 3)], **options)
    assert_like(distance.pdist, scipy.spatial.distance.pdist, [(6, 3)], **options)


@pytest.mark.parametrize("metric", NAMES)
def test_weights(metric):
    def weighted(module):
        def call(a, b, w):
            given = {"seuclidean": {"V": w + 1}, "mahalanobis": {"VI": np.eye(3) + w / 4}}
            given["minkowski"] = {"w": w + 1, "p": 1.5}
            return module.cdist(a, b, metric, **given.get(metric, {"w": w + 1}))

        return call

    assert_like(weighted(distance), weighted(scipy.spatial.distance), [(2, 3), (2, 3), (3,)])


@pytest.mark.parametrize("metric", NAMES)
def test_a_zero_distance_has_gradient_zero(metric):
    x = np.random.default_rng(0).normal(size=(5, 3))
    whole = ag.grad(lambda x: distance.cdist(x, x, metric).trace())(x)
    np.testing.assert_allclose(whole, 0, atol=1e-12)


def test_what_has_no_rule_or_no_meaning_raises():
    x = ag.Value(np.eye(2))
    with pytest.raises(ag.UnsupportedError, match="hamming"):
        distance.pdist(x, "hamming")
    with pytest.raises(ValueError, match="non-negative"):
        distance.pdist(x, w=[1, -1])
    with pytest.raises(ValueError, match="zero diagonal"):
        distance.squareform(x)
