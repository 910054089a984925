import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.signal import correlate
from scipy.special import expit, log_expit

import autograd as ag
import nn

X = np.arange(12.0).reshape(4, 3) - 5


def test_an_mlp_and_its_gradient_follow_the_formulas_of_backpropagation():
    model, t = nn.MLP([3, 5, 2]), np.eye(2)[[0, 1, 1, 0]]
    for parameter in model.parameters():
        parameter.data += 0.1
    W1, b1, W2, b2 = (parameter.data for parameter in model.parameters())
    z = np.tanh(X @ W1 + b1)
    a = z @ W2 + b2
    delta_k = np.exp(a) / np.exp(a).sum(axis=1, keepdims=True) - t
    delta_j = (1 - z**2) * (delta_k @ W2.T)

    outputs = model(X)
    nn.cross_entropy(outputs, t, reduction="sum").backward()
    assert_allclose(outputs.data, a)
    expected = X.T @ delta_j, delta_j.sum(axis=0), z.T @ delta_k, delta_k.sum(axis=0)
    for parameter, gradient in zip(model.parameters(), expected, strict=True):
        assert_allclose(parameter.grad, gradient)


def test_weights_are_seeded_and_scaled_to_the_fan_in():
    first, second, _ = (layer.weight.data for layer in nn.MLP([400, 400, 400, 1], seed=3).layers)
    assert_array_equal(first, nn.MLP([400, 400], seed=3).layers[0].weight.data)
    assert not np.array_equal(first, nn.MLP([400, 400], seed=4).layers[0].weight.data)
    assert not np.array_equal(first, second)
    assert_allclose(first.std(), 1 / 20, rtol=0.01)


def test_a_layer_without_a_bias_has_one_parameter():
    layer = nn.Linear(3, 2, bias=False)
    assert len(layer.parameters()) == 1
    assert_allclose(layer(X).data, X @ layer.weight.data)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "given",
    [
        X,
        X.tolist(),
        X.astype(int),
        X.astype(np.float32),
        pd.DataFrame(X),
        ag.Value(X),
        X.T.copy().T,
    ],
)
def test_any_input_is_computed_in_the_dtype_of_the_model(given, dtype):
    model = nn.MLP([3, 4, 2], dtype=dtype)
    outputs = model(given)
    assert outputs.dtype == dtype
    assert_allclose(outputs.data, model(X.astype(dtype)).data, rtol=10 * np.finfo(dtype).eps)


def test_layers_and_losses_label_their_nodes():
    outputs = nn.MLP([3, 2])(X)
    assert outputs.scope == "MLP/Linear 3→2"
    assert nn.cross_entropy(outputs, [0, 1, 0, 1]).scope == "nn.cross_entropy"


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: nn.MLP([3]), ValueError, "input and an output size"),
        (lambda: nn.MLP([3, 0]), ValueError, "at least 1"),
        (lambda: nn.MLP([3, 2.5]), TypeError, "integer"),
        (lambda: nn.MLP([3, 2], activation="relu"), TypeError, "function"),
        (lambda: nn.MLP([3, 2], dtype=int), TypeError, "floating-point"),
        (lambda: nn.MLP([2, 2])(X), ValueError, r"2 features.*\(4, 3\)"),
        (lambda: nn.MLP([1, 2])(np.array(["a"])), TypeError, "strings"),
        (lambda: nn.gelu(X * 1j), TypeError, "complex"),
    ],
)
def test_bad_input_names_its_cause(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


MASK = np.array([[1, 0], [1, 0], [0, 1]])


@pytest.mark.parametrize("name", ["SGD", "Adam", "LBFGS", "ConjugateGradient", "Newton"])
def test_absent_weights_stay_exactly_zero(name):
    layer = nn.Linear(3, 2, mask=MASK)
    start, optimizer = layer.weight.data.copy(), getattr(nn, name)()
    nn.fit(layer, X, [0, 1, 1, 0], regularizer=nn.WeightDecay(0.1), optimizer=optimizer, epochs=3)
    assert_array_equal(layer.weight.data != 0, MASK)
    assert_array_equal(layer.weight.data != start, MASK)


def test_a_masked_unit_is_scaled_to_its_own_fan_in():
    weight = nn.Linear(100, 2001, mask=np.outer(np.arange(100) < 4, np.arange(2001) > 0)).weight
    assert_allclose(weight.data[:4, 1:].std(), 1 / 2, rtol=0.03)
    assert not weight.data[:, 0].any()


def test_skip_connections_add_to_the_outputs():
    model = nn.MLP([3, 4, 2], seed=0, skip=True)
    assert len(model.layers) == 2
    assert_allclose(model(X).data, nn.MLP([3, 4, 2], seed=0)(X).data + X @ model.skip.weight.data)


def test_a_layer_used_twice_is_printed_and_counted_once():
    layer = nn.Linear(3, 3)
    model = nn.Sequential(layer, nn.relu, layer)
    assert_allclose(model(X).data, layer(np.maximum(layer(X).data, 0)).data)
    assert str(model).splitlines() == [
        "Sequential, 12 parameters",
        "  layers.0: Linear 3→3, 12 parameters",
        "  layers.1: relu",
    ]


def test_relu_has_no_slope_at_zero_and_lets_nan_through():
    a = np.array([-np.inf, -1, 0, 2, np.nan])
    for wrap in (lambda f: f, ag.jit):
        assert_array_equal(wrap(nn.relu)(a), [0, 0, 0, 2, np.nan])
        assert_array_equal(wrap(ag.vmap(ag.grad(nn.relu)))(a[:4]), [0, 0, 0, 1])


@pytest.mark.parametrize("wrap", [ag.vmap, lambda f: ag.jit(ag.vmap(f))])
def test_sigmoid_and_softplus_keep_their_digits_in_both_tails(wrap):
    a = np.array([-1000, -300, -40, -1, 0, 1, 40, 300, 1000.0])
    y, rest = expit(a), expit(-a)
    softplus, sigmoid = nn.softplus, nn.sigmoid
    assert_allclose(wrap(softplus)(a), -log_expit(-a), rtol=1e-13)
    for expected in (y, y * rest, y * rest * (rest - y)):
        softplus = ag.grad(softplus)
        assert_allclose(wrap(sigmoid)(a), expected, rtol=1e-13)
        assert_allclose(wrap(softplus)(a), expected, rtol=1e-13)
        sigmoid = ag.grad(sigmoid)


def test_unsigned_activations_do_not_wrap_around():
    assert_allclose(nn.sigmoid(np.array([3], np.uint8)), expit(3))


IMAGES = np.random.default_rng(0).normal(size=(2, 3, 6, 8))


@pytest.mark.parametrize(
    ("stride", "padding"), [((1, 1), 0), ((2, 1), 1), ((2, 2), 2), ((2, 3), 2)]
)
def test_convolution_is_a_correlation_with_shared_weights(stride, padding):
    layer = nn.Conv2d(3, 4, (2, 3), stride, padding)
    layer.bias.data = np.arange(4)
    padded = np.pad(IMAGES, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    maps = [[correlate(x, w, "valid")[0] for w in layer.weight.data] for x in padded]
    expected = np.array(maps)[..., :: stride[0], :: stride[1]] + np.arange(4)[:, None, None]
    assert_allclose(layer(IMAGES).data, expected, atol=1e-13)


def test_convolution_weights_are_scaled_to_the_receptive_field():
    assert_allclose(nn.Conv2d(4, 200, 5).weight.data.std(), 1 / 10, rtol=0.02)


@pytest.mark.parametrize(("size", "stride"), [(2, None), (3, None), (3, 2), (2, 1)])
@pytest.mark.parametrize(("layer", "pool"), [(nn.MaxPool2d, np.max), (nn.AvgPool2d, np.mean)])
def test_pooling_reduces_each_whole_window(layer, pool, size, stride):
    rows, columns = (range(0, side - size + 1, stride or size) for side in IMAGES.shape[2:])
    expected = [
        [pool(IMAGES[..., i : i + size, j : j + size], axis=(2, 3)) for j in columns] for i in rows
    ]
    assert_allclose(layer(size, stride)(IMAGES), np.transpose(expected, (2, 3, 0, 1)))


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: nn.Linear(2, 3, mask=MASK), ValueError, r"\(2, 3\), not \(3, 2\)"),
        (lambda: nn.Linear(3, 2, mask=MASK / 2), ValueError, "true and false"),
        (lambda: nn.Sequential([np.tanh]), TypeError, "one by one"),
        (lambda: nn.Sequential(nn.Flatten), TypeError, r"nn.Flatten\(\)"),
        (lambda: nn.Conv2d(1, 1, 3)(IMAGES), ValueError, "3 channels"),
        (lambda: nn.Conv2d(3, 1, 3)(IMAGES[0]), ValueError, "N, channels, H, W"),
        (lambda: nn.Conv2d(3, 1, 7)(IMAGES), ValueError, "does not fit"),
        (lambda: nn.Conv2d(3, 1, 3, stride=0), ValueError, "stride"),
        (lambda: nn.MaxPool2d((1, 2, 3)), ValueError, "one integer or two"),
    ],
)
def test_bad_layers_and_images_name_their_cause(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


@pytest.mark.parametrize("size", [1, 3, 4, (2, 5)])
def test_same_padding_keeps_the_size_and_puts_the_odd_zeros_last(size):
    layer, image = nn.Conv2d(1, 1, size, padding="same"), np.arange(12.0).reshape(3, 4)
    expected = ndimage.correlate(
        image,
        layer.weight.data[0, 0],
        mode="constant",
        origin=[n % 2 - 1 for n in layer.weight.shape[2:]],
    )
    assert_allclose(layer(image[None, None]).data[0, 0], expected)


@pytest.mark.parametrize(("stride", "padding"), [(2, "same"), (1, "full")])
def test_other_paddings_by_name_are_refused(stride, padding):
    with pytest.raises(ValueError, match='at stride 1 "same"'):
        nn.Conv2d(1, 1, 3, stride, padding)


def test_unseeded_layers_differ_and_a_script_repeats():
    script = (
        "import nn; layers = [nn.Linear(1, 1), nn.MLP([1, 1]), nn.Conv2d(1, 1, 1)] "
        "+ [nn.Linear(1, 1)]; print(*[layer.parameters()[0].item() for layer in layers])"
    )
    first, second = (subprocess.check_output([sys.executable, "-c", script]) for _ in range(2))
    assert first == second and len(set(first.split())) == 4


def test_a_noise_block_fixes_all_that_has_no_seed():
    def drawn():
        with ag.noise(3):
            model = nn.Sequential(nn.Linear(4, 9), nn.Dropout(0.5), nn.MLP([9, 2, 2]))
            with nn.training(model):
                return model(np.ones((3, 4))).data

    assert np.array_equal(drawn(), drawn())
