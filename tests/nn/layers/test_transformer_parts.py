import math

import numpy as np
import pytest
from hypothesis import strategies as st

import autograd as ag
import nn
from autograd.testing.factory import check_operation
from autograd.testing.strategies import REAL, Domain, Form

SIZES = st.integers(1, 3)
eager_and_compiled = pytest.mark.parametrize("transform", [lambda f: f, ag.jit])


def with_parameters(layer, *parameters):
    remaining = iter(parameters)
    return ag.tree_map(lambda _: next(remaining), layer)


def test_gelu_to_second_order():
    def reference(a):
        return a * (1 + np.vectorize(math.erf, otypes=[float])(a / math.sqrt(2))) / 2

    check_operation(nn.gelu, REAL, examples=10)
    a = np.linspace(-4, 4, 17)
    np.testing.assert_allclose(nn.gelu(a), reference(a), atol=1e-15)


def test_embedding_to_second_order():
    layer = nn.Embedding(3, 2)

    def look_up(weight, ids):
        return np.sin(with_parameters(layer, weight)(ids))

    forms = st.builds(lambda shape: Form([(3, 2), tuple(shape)], {}), st.lists(SIZES, max_size=2))
    check_operation(look_up, REAL, Domain(0, 3, int), forms=forms, examples=10)


def test_layer_norm_to_second_order():
    def normalise(x, weight, bias):
        weight = weight.astype(np.float64)  # which sets the precision of the whole layer
        return with_parameters(nn.LayerNorm(len(bias), 0.1), weight, bias)(x)

    forms = st.builds(lambda m, n: Form([(m, n), (n,), (n,)], {}), SIZES, SIZES)
    check_operation(normalise, REAL, REAL, REAL, forms=forms, examples=10)


@st.composite
def attention_forms(draw):
    heads, queries, keys, size = (draw(SIZES) for _ in range(4))
    rows = st.lists(st.booleans(), min_size=keys, max_size=keys)
    mask = draw(st.none() | rows | st.lists(rows, min_size=queries, max_size=queries))
    shapes = [(heads, queries, size), (keys, size), (heads, keys, 2)]
    return Form(shapes, {"mask": mask, "causal": draw(st.booleans())})


def test_attention_to_second_order():
    check_operation(nn.attention, REAL, REAL, REAL, forms=attention_forms(), examples=12)


@eager_and_compiled
def test_padding_may_hold_nan(transform):
    def energy(q, k, v, mask):
        return np.sum(np.sin(nn.attention(q, k, v, mask)))

    clean = np.random.default_rng(0).normal(size=(3, 2, 4))
    padded = np.pad(clean, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan)
    is_real = np.arange(3) < 2
    both = transform(ag.value_and_grad(energy, (0, 1, 2)))
    value, gradients = both(*padded, is_real[:, None] & is_real)
    expected, slopes = both(*clean, None)
    assert value == pytest.approx(expected, rel=1e-13)
    np.testing.assert_allclose(gradients, np.pad(slopes, [(0, 0), (0, 1), (0, 0)]), 1e-12)


@eager_and_compiled
@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.int64])
def test_embedding_reads_rows_and_refuses_other_ids(transform, dtype):
    layer = nn.Embedding(256, 2)
    look_up = transform(lambda layer, ids: layer(ids))
    rows = look_up(layer, np.array([255, 0], dtype))
    np.testing.assert_array_equal(rows.data, layer.weight.data[[255, 0]])
    for stray in -1, 256:
        with pytest.raises(IndexError, match="0 to 255"):
            look_up(layer, np.array([0, stray]))


@pytest.mark.filterwarnings("error")
def test_embedding_compiles_where_warnings_raise_and_keeps_rows_apart():
    layer, ids = nn.Embedding(3, 2), np.array([2, 0, 1, 1])
    compiled = ag.jit(lambda ids: layer(ids))
    for _ in range(3):
        assert compiled(ids).tolist() == layer(ids).tolist()
    assert ag.row_dependence(layer, ids) == "rows"


def test_embeddings_start_apart_unless_seeded_alike():
    assert np.all(nn.Embedding(3, 2).weight.data != nn.Embedding(3, 2).weight.data)
    assert np.all(nn.Embedding(3, 2, 1).weight.data == nn.Embedding(3, 2, 1).weight.data)


def test_a_saved_model_keeps_its_parts_and_float32(tmp_path):
    layers = nn.Embedding(5, 4, dtype=np.float32), nn.LayerNorm(4, 0.5, dtype=np.float32), nn.gelu
    model = nn.Sequential(*layers)
    nn.save(model, tmp_path / "model.safetensors")
    outputs = nn.load(tmp_path / "model.safetensors", ag.tree_map(np.zeros_like, model))([4, 1])
    assert outputs.tolist() == model([4, 1]).tolist()
    assert nn.attention(outputs, outputs, outputs, [1, 0], causal=True).dtype == np.float32


X = np.ones((2, 3))


@pytest.mark.parametrize(
    ("attempt", "error", "words"),
    [
        (lambda: nn.Embedding(3, 2)([0.5]), TypeError, "integer ids"),
        (lambda: nn.Embedding(2, 2)([True, False]), TypeError, "integer ids"),
        (lambda: nn.LayerNorm(1)(X), ValueError, "1 features"),
        (lambda: nn.LayerNorm(3, dtype=int), TypeError, "floating"),
        (lambda: nn.attention(X, X.T, X), ValueError, "shapes"),
        (lambda: nn.attention(X, X, X, [0.0, -np.inf]), TypeError, "true where"),
        (lambda: nn.attention(X, X, X, [True] * 3), ValueError, "broadcast"),
        (lambda: ag.Value(X).sum(dim=0), TypeError, "axis="),
        (lambda: ag.Value(X).argmax(dim=0), TypeError, "axis="),
        (lambda: ag.Value(X).mean(0, keepdim=True), TypeError, "keepdims="),
        (lambda: ag.Value(X).relu(), AttributeError, r"nn\.relu"),
    ],
)
def test_mistakes_name_their_cause(attempt, error, words):
    with pytest.raises(error, match=words):
        attempt()
