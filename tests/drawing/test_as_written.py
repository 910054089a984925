"""A drawing shows the operations and the inputs that the user wrote."""

import subprocess
import sys

import numpy as np
import pytest

import autograd as ag
import nn
from autograd.drawing import steps, tracing

SHAPES = [(3,), (3, 3), (2, 3, 3)]


def boxes_of(value):
    return steps.boxes_of(tracing.of_values(value), False)


@pytest.mark.parametrize("tracked", [(0,), (1,), (0, 1)])
@pytest.mark.parametrize("right", SHAPES)
@pytest.mark.parametrize("left", SHAPES)
def test_every_product_is_one_matmul_of_its_operands(left, right, tracked):
    rng = np.random.default_rng(0)
    arrays = rng.normal(size=left), rng.normal(size=right)
    a, b = [ag.Value(x) if at in tracked else x for at, x in enumerate(arrays)]
    *leaves, product = boxes_of(a @ b)
    assert (len(leaves), product.operation) == (2, "matmul")
    for box, array in zip(product.inputs, arrays, strict=True):
        np.testing.assert_array_equal(box.data, array)


@pytest.mark.parametrize("loss", [nn.cross_entropy, nn.hinge])
def test_a_loss_shows_its_labels(loss):
    scores = ag.Value(np.arange(12.0).reshape(4, 3))
    _, labels = boxes_of(loss(scores, [2, 0, 1, 1]))[-1].inputs
    assert labels.data.tolist() == [2, 0, 1, 1]
    inputs = boxes_of(loss(scores, [2, 0, -1, 1], weights=[1, 1, 0, 1]))[-1].inputs
    assert inputs[-1].data.tolist() == [2, 0, -1, 1]
    assert all(box.data.dtype != bool for box in inputs)


def test_probabilities_are_not_shown_as_labels():
    inputs = boxes_of(nn.cross_entropy(ag.Value(np.eye(2)), np.full((2, 2), 0.5)))[-1].inputs
    assert sorted(box.data.tolist() for box in inputs) == [[[0.5, 0.5]] * 2, [[1, 0], [0, 1]]]


def errors_of_a_first_drawing():
    code = "import autograd as ag; ag.draw(ag.Value(1.0) * 2).pipe(format='png')"
    return subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stderr


def test_the_first_drawing_prints_nothing():
    assert errors_of_a_first_drawing() == b""


@pytest.mark.skipif(sys.platform != "linux", reason="others need not use Fontconfig")
def test_broken_font_settings_are_still_reported(tmp_path, monkeypatch):
    (tmp_path / "fonts.conf").write_text("<fontconfig><broken")
    monkeypatch.setenv("FONTCONFIG_FILE", str(tmp_path / "fonts.conf"))
    assert b"Fontconfig error" in errors_of_a_first_drawing()
