import importlib
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

import autograd as ag
import nn

X = np.random.default_rng(0).normal(size=(5, 3))
IMAGES = np.random.default_rng(1).random((3, 2, 5, 5))
TRANSFORMATIONS = [nn.shift_right, nn.shift_down, nn.rotate, nn.scale]


def test_weight_decay_leaves_biases_out_unless_asked():
    model = ag.tree_map(lambda w: np.ones(w.shape), nn.MLP([3, 4, 2]))
    assert nn.WeightDecay(2)(model, X) == 12 + 8
    assert nn.WeightDecay([2, 20])(model, X) == 12 + 80
    assert nn.WeightDecay([2, 20], biases=True)(model, X) == 12 + 80 + 4 + 20
    assert nn.WeightDecay(2, biases=[0, 200])(model, X) == 12 + 8 + 200


@pytest.mark.parametrize("name", ["b", "b1", "b_out", "bias", "hidden_bias", "biases"])
@pytest.mark.parametrize("other", ["w", "beta", "basis", "unbiased"])
def test_a_users_biases_are_known_by_name_and_a_tied_weight_decays_once(name, other):
    model, weight = nn.Module(), ag.Value([1.0, 2.0])
    vars(model).update({other: weight, "again": weight, name: [ag.Value(10.0)]})
    assert nn.WeightDecay(2)(model, X).item() == 5


@ag.no_grad()
def test_regularizers_add_to_each_other_and_to_functions():
    model, decay, smooth = nn.MLP([3, 4, 2]), nn.WeightDecay(0.1), nn.Tikhonov(0.2)
    total = (lambda model, X: 1.0) + decay + smooth + (lambda model, X: 2.0)
    assert_allclose(total(model, X), 3 + decay(model, X) + smooth(model, X))


@pytest.mark.parametrize("count", [2, 64])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "mix",
    [
        lambda y: y - y.mean(axis=0),
        lambda y: np.cumsum(y, axis=0),
        lambda y: y + y[::-1] / 100,
        lambda y: y * [1e4, 1] - y.mean(axis=0) * [0, 1],
    ],
)
def test_a_model_that_mixes_examples_has_no_jacobian_for_each(mix, dtype, count):
    model = nn.Sequential(nn.MLP([3, 4, 2], dtype=dtype), mix)
    inputs = np.random.default_rng(0).normal(size=(count, 3))
    for call in nn.input_jacobian, nn.Tikhonov(1.0), ag.jit(nn.Tikhonov(1.0)):
        with pytest.raises(ValueError, match="depend on the inputs of another"):
            call(model, inputs)


@pytest.mark.parametrize(
    "inputs",
    [
        np.random.default_rng(0).normal(size=(50, 3)),
        np.float32([[12, 0, 1], [0, 13, 1]]),
        np.float64([[40, 0, 1]]),
    ],
)
def test_mixing_that_cancels_is_none(inputs):
    def softmax(a):
        weights = np.exp(a - a.max())  # the largest of the whole batch
        return weights / weights.sum(axis=1, keepdims=True)

    expected = ag.vmap(ag.jacobian(ag.softmax))(np.array(inputs, float))
    rounding = 4 * np.finfo(inputs.dtype).eps
    assert_allclose(nn.input_jacobian(softmax, inputs), expected, atol=rounding)


@ag.no_grad()
def test_tikhonov_is_tangent_propagation_along_every_input():
    model = nn.MLP([3, 4, 2])
    every = nn.TangentProp(0.2, lambda X: np.eye(3)[:, None] * np.ones_like(X))
    assert_allclose(every(model, X.tolist()), nn.Tikhonov(0.2)(model, X.tolist()))


@pytest.mark.parametrize("penalty", [nn.Tikhonov(1), nn.TangentProp(1, np.cos)])
def test_memory_grows_with_the_examples_and_not_with_their_square(penalty):
    tracemalloc.start()
    penalty(nn.MLP([3, 4, 2]), np.ones((4000, 3))).backward()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 4000 * 8 / 4


def test_a_regularized_convolutional_network_trains_alike_compiled_and_not():
    def trained(compile):
        model = nn.Sequential(
            nn.Conv2d(2, 2, 2, seed=0, dtype=np.float32),
            np.tanh,
            nn.MaxPool2d(),
            nn.Flatten(),
            nn.Linear(8, 2, seed=0, dtype=np.float32),
        )
        tangents = nn.image_tangents(pixels=0, growth=0)
        penalty = nn.WeightDecay(0.1) + nn.Tikhonov(0.1) + nn.TangentProp(1, tangents)
        images, options = IMAGES.astype(np.float32), {"optimizer": nn.SGD(0.1), "epochs": 3}
        assert penalty(model, images).dtype == np.float32
        return nn.fit(
            model, images, [0, 1, 0], regularizer=penalty, compile=compile, **options
        ).loss

    assert_allclose(trained(True), trained(False), rtol=1e-5)


def test_whole_shifts_and_quarter_turns_move_pixels():
    right, down = nn.shift_right(IMAGES, 2), nn.shift_down(IMAGES, -1)
    assert_allclose(right, np.pad(IMAGES[..., :-2], [(0, 0), (0, 0), (0, 0), (2, 0)]))
    assert_allclose(down, np.pad(IMAGES[:, :, 1:], [(0, 0), (0, 0), (0, 1), (0, 0)]))
    assert_allclose(nn.rotate(IMAGES, np.pi / 2), np.rot90(IMAGES, axes=(2, 3)))


def test_tangents_are_exact_inside_a_quadratic_image():
    y, x = np.mgrid[-3:4, -4:5]
    image, by_x, by_y = x * x + 3 * x * y - y, 2 * x + 3 * y, 3 * x - 1
    expected = np.array([-by_x, -by_y, x * by_y - y * by_x, -x * by_x - y * by_y])
    tangents = nn.image_tangents(angle=1, growth=1)(image[None])[:, 0]
    assert_allclose(tangents[:, 1:-1, 1:-1], expected[:, 1:-1, 1:-1], atol=1e-12)


@pytest.mark.parametrize("s", TRANSFORMATIONS)
def test_each_image_may_have_its_own_amount_and_be_a_row(s):
    images, amounts = IMAGES[:, 0, :4].astype(np.float32), [0.0, 0.3, -1.2]
    rows = s(images.reshape(3, 20), amounts, shape=(4, 5))
    assert rows.dtype == np.float32
    assert_allclose(rows[0], images[0].ravel())
    assert_allclose(rows, [s(x[None], xi).ravel() for x, xi in zip(images, amounts)])


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: nn.WeightDecay(-1), ValueError, "strength"),
        (lambda: nn.WeightDecay([1])(nn.MLP([3, 4, 2]), X), ValueError, "layers.1.weight"),
        (lambda: nn.WeightDecay(1)(np.tanh, X), TypeError, "nn.Module"),
        (lambda: nn.WeightDecay(1) + 1, TypeError, "unsupported operand"),
        (lambda: nn.TangentProp(1, X), TypeError, "function"),
        (lambda: nn.TangentProp(1, lambda X: X[0])(np.tanh, X), ValueError, "shape of the inputs"),
        (lambda: nn.Tikhonov(1)(nn.MLP([3, 3]), X[0]), ValueError, "a row for each example"),
        (lambda: nn.rotate(X, 0.1), ValueError, "shape=None"),
        (lambda: nn.rotate(X, 0.1, (2, 2)), ValueError, r"shape=\(2, 2\)"),
        (lambda: nn.rotate(IMAGES, [0.1, 0.2]), ValueError, "each of the 3 images"),
    ],
)
def test_bad_input_names_its_cause(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


def test_augmentation_helps_on_distorted_digits():
    example = importlib.import_module("examples.invariance")
    accuracy = example.accuracies(*example.digits(), seed=0, epochs=40)
    assert accuracy["augmentation"] > accuracy["plain"] + 0.05


def test_a_matrix_is_no_bias_whatever_its_name():
    model = nn.Module()
    model.b, model.b1, model.bias = ag.Value(np.ones((2, 3))), ag.Value([5.0]), ag.Value(7.0)
    assert nn.WeightDecay(2.0)(model).item() == 6
    assert nn.WeightDecay(0.0, biases=2.0)(model).item() == 25 + 49


@pytest.mark.parametrize("wrap", [lambda f: f, ag.jit])
@ag.no_grad()
def test_weight_decay_is_differentiable_by_its_strengths(wrap):
    model = nn.MLP([1, 1, 1])
    model.layers[0].weight, model.layers[1].weight, model.layers[1].bias = [[2]], [[4]], [6]
    model.scale = nn.Buffer([[100]])

    def slope(make, strength):
        return wrap(ag.grad(lambda s: make(s)(model)))(strength).tolist()

    assert slope(nn.WeightDecay, 0.5) == 10
    assert slope(nn.WeightDecay, np.ones(2)) == [2, 8]
    assert slope(lambda s: nn.WeightDecay([1, s], biases=s), 0.0) == 26
    with pytest.raises(ValueError, match="strength must lie"):
        slope(nn.WeightDecay, -1.0)
