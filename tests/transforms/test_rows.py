import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose

import autograd as ag

X = np.random.default_rng(0).normal(size=(4, 4))  # square, so that no shape gives the rows away
W = ag.Value(np.random.default_rng(1).normal(size=(4, 4)))
TWICE = ag.primitive(lambda x: 2 * x, lambda g, out, x: 2 * g)


def filled(x):
    out = np.zeros_like(x)
    out[:, 1:] = x[:, :-1]
    return out


ROWWISE = [
    lambda x: np.tanh(x @ W + W[0]),
    lambda x: (W @ x.T).T,
    lambda x: x @ W[0],
    lambda x: ag.softmax(x, axis=1) / x.std(axis=1, keepdims=True),
    lambda x: (x.reshape(-1, 2) @ W[:2]).reshape(len(x), -1),
    lambda x: np.einsum("ni,nj,jk->nik", x, x, W),
    lambda x: np.zeros((len(x), 4)) @ W + x,
    lambda x: np.concatenate([np.broadcast_to(W[0], (len(x), 4)), x], axis=1),
    lambda x: np.stack([x, x * x]).sum(axis=0),
    lambda x: W[(x > 0).astype(int)],
    lambda x: x[np.arange(len(x)), x.argmax(axis=1)],
    lambda x: np.sort(x, axis=1)[:, [2, 0], None],
    lambda x: sliding_window_view(np.pad(x, [(0, 0), (1, 1)]), 3, axis=1).max(axis=-1),
    lambda x: np.linalg.solve(W, x.T).T,
    lambda x: np.linalg.slogdet(x.reshape(-1, 2, 2))[1],
    lambda x: np.trace(x.reshape(-1, 2, 2), axis1=1, axis2=2),
    lambda x: x * TWICE(W)[0] if W[0, 0] > 0 else x,
    ag.checkpoint(lambda x: np.sin(x @ W)),
    ag.jit(lambda x: np.sin(x @ W)),
    ag.vmap(lambda x: W @ x),
    filled,
    lambda x: ag.log_softmax(x.T, axis=0).T + ag.logsumexp(x, axis=1, keepdims=True),
    lambda x: np.median(x, axis=1) + np.linalg.norm(x.T, axis=0) + np.prod(x, axis=1),
    lambda x: np.cumprod(x, axis=1) + np.maximum.accumulate(x, axis=1),
]
MIXING = [
    lambda x: x - x.mean(axis=0),
    lambda x: x / np.abs(x).max(),
    lambda x: x.T,
    lambda x: x + x.T,
    lambda x: W @ x,
    lambda x: x @ x.T @ x,
    lambda x: x[::-1],
    lambda x: x - x[0],
    lambda x: np.roll(x, 1, axis=0),
    lambda x: np.cumsum(x, axis=0),
    lambda x: np.sort(x, axis=0),
    lambda x: ag.softmax(x, axis=0),
    lambda x: x.T.reshape(len(x), -1),
    lambda x: x[(x[:, 0] > 0).astype(int)],
    lambda x: np.ones((len(x), len(x))) @ x,
    ag.checkpoint(lambda x: x - x.mean()),
    TWICE,
    lambda x: ag.log_softmax(x, axis=0),
    lambda x: ag.log_softmax(x, axis=(0, 1)),
    lambda x: x - np.median(x, axis=0),
]
OF_THE_BATCH = [
    lambda x: x / len(x),
    lambda x: x + np.arange(len(x))[:, None],
    lambda x: x + W[np.arange(len(x))],
    lambda x: x + W[: len(x)],
    lambda x: x + np.broadcast_to(W[0], (len(x), 4)).sum(axis=0),
    lambda x: x if x.max() < 100 else 0 * x,
    lambda x: x if len(x) > 3 else -x,
    lambda x: x - ag.stop_gradient(x).mean(),
    lambda x: x * ag.generator().random(x.shape),
    lambda x: x * ag.generator().random(),
]


@pytest.mark.parametrize("function", ROWWISE)
def test_what_is_found_to_be_rowwise_can_be_taken_row_by_row(function):
    assert ag.row_dependence(function, X) == "rows"
    with ag.no_grad():
        assert_allclose(np.concatenate([function(X[:1]), function(X[1:])]), function(X))


@pytest.mark.parametrize("derivative", [False, True])
@pytest.mark.parametrize("function", MIXING)
def test_mixing_is_never_taken_for_rowwise(function, derivative):
    assert ag.row_dependence(function, X, derivative=derivative) in ("mixed", "unknown", "sum")


@pytest.mark.parametrize("function", OF_THE_BATCH)
def test_branches_noise_and_positions_count_but_not_for_a_derivative(function):
    assert ag.row_dependence(function, X) in ("mixed", "unknown")
    assert ag.row_dependence(function, X, derivative=True) == "rows"


@pytest.mark.parametrize(
    ("function", "kind"),
    [
        (lambda x, t: np.mean((x["a"] - t) ** 2) * W[0, 0] + np.sum(W), "mean"),
        (lambda x, t: 0.5 / len(t) * np.sum(x["a"] * t), "mean"),
        (lambda x, t: x["a"][:, 0] @ t[:, 0], "sum"),
        (lambda x, t: np.sqrt(np.mean(t)), "mixed"),
        (lambda x, t: np.sum(x["a"] * t) / np.sum(t), "mixed"),
        (lambda x, t: np.mean(t) + 1e-12 * np.max(t), "mixed"),
        (lambda x, t: np.mean(t) if t.min() > -9 else 0, "unknown"),
        (lambda x, t: np.sum(W), "none"),
    ],
)
def test_sums_and_means(function, kind):
    assert ag.row_dependence(function, {"a": X}, X) == kind


def test_it_changes_nothing_and_state_counts():
    calls = ag.stop_gradient(ag.Value(0.0))

    def counting(x):
        calls[...] = calls + 1
        return x

    assert (ag.row_dependence(counting, X), calls.item()) == ("unknown", 0)
    with pytest.raises(ValueError, match="one number of rows"):
        ag.row_dependence(np.add, X, X[1:])
