"""Models with complex parameters: trained, saved, or refused."""

import numpy as np
import pytest

import autograd as ag
import nn

RNG = np.random.default_rng(0)
X = RNG.normal(size=(16, 2)) + 1j * RNG.normal(size=(16, 2))
TRUTH = np.array([1 - 2j, 0.5j])
T = X @ TRUTH


class Filter(nn.Module):
    def __init__(self, dtype=complex):
        self.taps, self.gain = ag.Value(np.full(2, 0.1j, dtype)), ag.Value(1.0)

    def __call__(self, x):
        return self.gain * (x @ self.taps)


def fit(model, optimizer, epochs=200, **options):
    return nn.fit(model, X, T, loss=nn.squared_error, optimizer=optimizer, epochs=epochs, **options)


@pytest.mark.parametrize(
    "optimizer", [nn.SGD(0.05, 0.5, max_norm=1.0), nn.Adam(0.1), nn.AdamW(0.1, decay=1e-6)]
)
def test_fit_finds_complex_weights(optimizer):
    fit(model := Filter(), optimizer)
    np.testing.assert_allclose(model.gain.data * model.taps.data, TRUTH, atol=1e-3)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_steps_and_penalties_use_the_modulus(dtype):
    w, g = dtype(0), dtype(3 + 4j)
    for optimizer in nn.Adam(1.0), nn.SGD(1.0, max_norm=1.0):
        new = optimizer.update(w, g, optimizer.start(w))[0]
        assert new.dtype == dtype and new == pytest.approx(-0.6 - 0.8j)
    assert nn.WeightDecay(2.0)(Filter(dtype)).item() == pytest.approx(1.02)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_saving_keeps_both_parts(dtype, tmp_path):
    model = Filter(dtype)
    model.taps.data = TRUTH
    nn.save(model, tmp_path / "model")
    taps = nn.load(tmp_path / "model", like=Filter(dtype)).taps.data
    assert taps.dtype == dtype and (taps == TRUTH).all()


def test_a_run_resumes_from_its_checkpoint(tmp_path):
    fit(whole := Filter(), nn.Adam(0.1), 6)
    fit(Filter(), nn.Adam(0.1), 3, checkpoint=tmp_path / "run")
    fit(resumed := Filter(), nn.Adam(0.1), 6, checkpoint=tmp_path / "run")
    np.testing.assert_allclose(resumed.taps.data, whole.taps.data, rtol=1e-12)


def test_a_backward_loop_is_the_same_when_deferred():
    def train():
        model = Filter()
        step = nn.Adam(0.01).stepper(model)
        for _ in range(300):
            nn.squared_error(model(X), T).backward()
            step()
        return model.taps.data

    with ag.eager():
        expected = train()
    np.testing.assert_allclose(train(), expected, rtol=1e-10)


@pytest.mark.parametrize(
    "call",
    [
        lambda: nn.Linear(2, 1)(X),
        lambda: nn.LayerNorm(2)(X),
        lambda: nn.BatchNorm(2)(X),
        lambda: nn.relu(X),
        lambda: nn.MaxPool2d(2)(X.reshape(1, 2, 4, 4)),
        lambda: nn.squared_error(T.real, T),
        lambda: nn.gaussian_nll(T, T),
        lambda: nn.cross_entropy(X, np.zeros(16, int)),
        lambda: fit(Filter(), nn.Adam(), weights=T),
        lambda: nn.hessian(Filter(), X, T, nn.squared_error),
        lambda: fit(Filter(), nn.LBFGS()),
        lambda: nn.Laplace(Filter(), X, T, loss=nn.squared_error, alpha=1.0),
    ],
)
def test_what_needs_real_numbers_raises(call):
    with pytest.raises(TypeError, match="complex"):
        call()
