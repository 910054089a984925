import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax, softmax
from scipy.stats import norm

import autograd as ag
import nn

A = np.random.default_rng(0).normal(size=(4, 3))
LABELS = np.array([2, 0, 1, 2])
ONE_HOT = np.eye(3)[LABELS]
EACH = -log_softmax(A, axis=1)[np.arange(4), LABELS]


@pytest.mark.parametrize(
    "targets",
    [
        LABELS,
        LABELS.tolist(),
        LABELS[:, None],
        LABELS.astype(np.uint8),
        LABELS.astype(float),
        pd.Series(LABELS),
        ONE_HOT,
        ONE_HOT.astype(bool),
    ],
)
def test_every_form_of_target_gives_the_same_loss_and_gradient(targets):
    assert_allclose(nn.cross_entropy(A, targets, "none"), EACH)
    assert_allclose(nn.cross_entropy(A, targets, "sum"), EACH.sum())
    assert_allclose(nn.cross_entropy(A, targets), EACH.mean())
    assert_allclose(ag.grad(nn.cross_entropy)(A, targets), (softmax(A, axis=1) - ONE_HOT) / 4)
    assert nn.cross_entropy(A.astype(np.float32), targets).dtype == np.float32


def test_examples_may_have_any_leading_shape():
    assert_allclose(nn.cross_entropy(A[0], 2), EACH[0])
    assert_allclose(nn.cross_entropy(A.reshape(2, 2, 3), LABELS.reshape(2, 2)), EACH.mean())


def test_probabilities_are_differentiable_too_even_at_zero():
    t = np.array([0.25, 0.75, 0.0])
    by_outputs, by_targets = ag.grad(nn.cross_entropy, (0, 1))(A[0], t)
    assert_allclose(by_outputs, softmax(A[0]) - t)
    assert_allclose(by_targets, -log_softmax(A[0]))


@pytest.mark.parametrize("target", [1, [0, 1, 0]])
def test_extreme_activations_stay_finite(target):
    value, gradient = ag.value_and_grad(nn.cross_entropy)([1000.0, -1000.0, -np.inf], target)
    assert value == 2000
    assert_allclose(gradient, [1, -1, 0])


@pytest.mark.parametrize("wrap", [lambda f: f, ag.jit])
@pytest.mark.parametrize("wrong", [-1.0, 3.0, 0.5, np.nan])
def test_a_wrong_label_is_named_and_later_calls_work(wrap, wrong):
    loss, labels = wrap(nn.cross_entropy), LABELS.astype(float)
    assert_allclose(loss(A, labels), EACH.mean())
    with pytest.raises(ValueError, match=f"from 0 to 2, but one is {wrong}"):
        loss(A, np.array([0, wrong, 1, 2]))
    assert_allclose(loss(A[::-1], labels[::-1]), EACH.mean())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((A, LABELS[:3]), r"targets have shape \(3,\)"),
        ((A, LABELS[:1]), r"targets have shape \(1,\)"),
        ((A[:, :1], LABELS), "two or more classes"),
        ((A, 2 * ONE_HOT), "summing to 1"),
        ((A, 4 * ONE_HOT - 1), "none negative"),
        ((A, LABELS, "average"), "reduction"),
        ((A[:0], LABELS[:0]), "no examples"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        nn.cross_entropy(*arguments)


PAIRED = [nn.squared_error, nn.gaussian_nll, nn.binary_cross_entropy]


@pytest.mark.parametrize(
    ("loss", "targets", "each"),
    [
        (nn.squared_error, ONE_HOT, np.sum((A - ONE_HOT) ** 2, axis=1) / 2),
        (nn.gaussian_nll, ONE_HOT, -norm.logpdf(ONE_HOT, A).sum(axis=1)),
        (nn.binary_cross_entropy, ONE_HOT, np.log1p(np.exp(A - 2 * ONE_HOT * A)).sum(axis=1)),
        (nn.hinge, LABELS, np.maximum(0, A - A[range(4), LABELS, None] + 1).sum(axis=1) - 1),
    ],
)
def test_each_loss_has_its_formula_and_every_reduction(loss, targets, each):
    assert_allclose(loss(A, targets, reduction="none"), each)
    assert_allclose(loss(A.tolist(), pd.DataFrame(targets), reduction="sum"), each.sum())
    assert_allclose(loss(A, targets.astype(np.uint8)), each.mean())
    assert loss(A.astype(np.float32), targets).dtype == np.float32


@pytest.mark.parametrize("loss", [*PAIRED, nn.noise_precision])
def test_a_column_and_a_vector_are_the_same_for_one_output(loss):
    y, t = A[:, 0], ONE_HOT[:, 0]
    expected = loss(y[:, None], t[:, None])
    assert loss(y, t) == loss(y[:, None], t) == loss(y, t[:, None]) == expected
    for targets in (t, t[:, None], ONE_HOT[0], ONE_HOT[:3], 1):
        with pytest.raises(ValueError, match=r"outputs have shape \(4, 3\)"):
            loss(A, targets)


def test_an_image_is_one_example():
    assert_allclose(nn.squared_error(np.ones((2, 3, 4)), np.zeros((2, 3, 4)), "none"), [6, 6])


def test_the_noise_precision_minimises_the_gaussian_loss():
    beta = nn.noise_precision(A, ONE_HOT)
    assert abs(ag.grad(nn.gaussian_nll, 2)(A, ONE_HOT, beta)) < 1e-14
    for precision in (beta, np.array([1.0, 2, 3])):
        expected = -norm.logpdf(ONE_HOT, A, precision**-0.5).sum()
        assert_allclose(nn.gaussian_nll(A, ONE_HOT, precision, "sum"), expected)


def test_binary_cross_entropy_is_exact_far_out():
    a, t = np.array([1000.0, -1000, 1000, -1000, 40]), [0, 1, 1, 0, 1]
    assert_allclose(nn.binary_cross_entropy(a, t, "none"), [1000, 1000, 0, 0, np.exp(-40)])
    assert_allclose(ag.grad(nn.binary_cross_entropy)(a, t, "sum"), [1, -1, 0, 0, -np.exp(-40)])


def test_one_hot():
    assert_allclose(nn.one_hot(LABELS), ONE_HOT)
    assert_allclose(nn.one_hot(LABELS[:, None].astype(float), 5), np.eye(5)[LABELS])
    assert_allclose(nn.one_hot(1, 3), [0, 1, 0])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: nn.binary_cross_entropy([0.0, 0.0], [1, -1]), "one is -1"),
        (lambda: nn.binary_cross_entropy([0.0], [np.nan]), "one is nan"),
        (lambda: nn.hinge(A, LABELS + 1), "one is 3"),
        (lambda: nn.hinge(A, ONE_HOT), r"labels of shape \(4,\)"),
        (lambda: nn.hinge(A, LABELS, "sum"), "margin"),
        (lambda: nn.gaussian_nll(A, A, 0), "positive"),
        (lambda: nn.gaussian_nll(A[:, :1], A[:, 0], np.ones(4)), "precision must be a number"),
        (lambda: nn.one_hot([0, 1.5]), "one is 1.5"),
        (lambda: nn.one_hot([0, np.nan]), "one is nan"),
        (lambda: nn.one_hot([-1, 1]), "one is -1"),
    ],
)
def test_bad_targets_and_settings_name_their_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("wrap", [lambda f: f, ag.jit], ids=["eager", "compiled"])
@pytest.mark.parametrize(
    ("loss", "outputs", "targets", "expected", "slope"),
    [
        (nn.binary_cross_entropy, [np.inf, -np.inf], [1, 0], 0, [0, 0]),
        (nn.binary_cross_entropy, [np.inf, -np.inf], [0, 1], np.inf, [1, -1]),
        (nn.binary_cross_entropy, [np.inf, 0], [0.5, 1], np.inf, [0.5, -0.5]),
        (nn.cross_entropy, [np.inf, 1, -np.inf], 0, 0, [0, 0, 0]),
        (nn.cross_entropy, [np.inf, 1, -np.inf], 1, np.inf, [1, -1, 0]),
        (nn.cross_entropy, [np.inf, 1, -np.inf], [1, 0, 0], 0, [0, 0, 0]),
        (nn.cross_entropy, [np.inf, np.inf, 0], 0, np.log(2), [-0.5, 0.5, 0]),
        (nn.cross_entropy, [1e300, 0], 0, 0, [0, 0]),
        (nn.cross_entropy, [-np.inf, 1], 0, np.inf, [-1, 1]),
        (nn.hinge, [np.inf, 1, -np.inf], 0, 0, [0, 0, 0]),
        (nn.hinge, [np.inf, 1, -np.inf], 1, np.inf, [1, -1, 0]),
        (nn.hinge, [-np.inf, 1], 0, np.inf, [-1, 1]),
    ],
)
def test_infinite_logits(loss, outputs, targets, expected, slope, wrap):
    outputs, targets = np.array([outputs]), np.array([targets])
    value, gradient = wrap(ag.value_and_grad(loss))(outputs, targets)
    np.testing.assert_allclose([value, loss(outputs, targets)], expected)
    np.testing.assert_allclose(gradient, [slope])
