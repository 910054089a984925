"""Large graphs fit a page with nothing left out."""

import gc
import re
import runpy
import weakref
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import autograd as ag
import nn
from autograd.drawing.style import ALARM
from autograd.tracing.repeats import repeats_in
from tests.drawing.reading import Picture

RNG = np.random.default_rng(0)
GPT = runpy.run_path(str(Path(__file__).parents[2] / "examples/character_gpt.py"))["GPT"]


def on_a_page(result, **options):
    result.backward()
    drawing = ag.draw(result, **options)
    size = re.search(r'width="(\d+)pt" height="(\d+)pt"', drawing.pipe(encoding="utf-8"))
    assert max(map(int, size.groups())) <= 1600
    assert "left out" not in drawing.source
    return Picture(drawing)


def recurrent(steps, spoilt=None):
    W, h = ag.Value(RNG.normal(size=(8, 8)) / 4, name="W"), np.ones(8)
    for step, x in enumerate(RNG.normal(size=(steps, 8))):
        h = np.tanh(W @ h + x * (np.nan if step == spoilt else 1))
    return np.sum(h * h)


class Cell(nn.Module):
    def __init__(self):
        self.gates = {"in": [nn.Linear(2, 2)]}
        self.scale, self.shifts = ag.Value(1.0), [ag.Value(0.0)]

    def __call__(self, x):
        return np.sqrt(self.gates["in"][0](x) ** 2 * self.scale + self.shifts[0])


class Twice(Cell):
    def __call__(self, x):
        return 2 * super().__call__(x)


def test_a_module_is_a_scope_that_names_its_parts_and_is_not_kept_alive():
    model = nn.Sequential(Twice())
    result, alive = model(np.ones(2)), weakref.ref(model.layers[0])
    gc.disable()
    try:
        del model
        assert alive() is None
    finally:
        gc.enable()
    picture = Picture(ag.draw(result))
    assert picture.clusters == ["Sequential", "layers.0: Twice", "gates.in.0: Linear 2→2"]
    assert {"weight", "bias", "scale", "shifts.0"} < set(picture.titles)


def test_a_closed_scope_tells_its_shapes_parameters_gradient_and_faults():
    model = nn.Sequential(nn.Linear(3, 2), Cell(), nn.Linear(2, 1))
    model.layers[1].shifts[0].data = -1e9
    with np.errstate(invalid="ignore"):
        picture = on_a_page(np.sum(model(np.ones((5, 3)))), depth=1)
    first = picture["layers.0: Linear 3→2"]
    assert first.texts[1:] == ["(5, 3) → (5, 2)", "8 parameters", "max |grad| NaN"]
    marked = [node.texts[0] for node in picture.nodes if "NaN or inf arose here" in node.texts]
    assert marked == ["layers.1: Cell"]
    assert ("layers.0: Linear 3→2", "layers.1: Cell") in picture.edges


def test_an_infinite_mask_is_no_fault():
    x = ag.Value(RNG.normal(size=(4, 2)))
    with ag.scope("layer"):
        y = np.sum(nn.attention(x, x, x, causal=True))
    assert ALARM not in on_a_page(y, depth=0)["layer"].strokes


def test_a_network_of_scalars_is_drawn_whole():
    x = [ag.Value(number) for number in (2.0, 3.0, -1.0)]
    for width in 4, 4, 1:
        terms = [[ag.Value(RNG.normal()) * v for v in x] for _ in range(width)]
        x = [np.tanh(sum(each, ag.Value(RNG.normal()))) for each in terms]
    assert len(on_a_page(x[0]).nodes) == 3 + 41 + 2 * 32 + 9


def test_equal_blocks_are_drawn_once():
    ids = RNG.integers(20, size=(4, 16))
    picture = on_a_page(nn.cross_entropy(GPT(20, 16, depth=12)(ids), ids))
    assert sum(title.startswith("× 12, ") for title in picture.clusters) == 1
    picture = on_a_page(nn.cross_entropy(GPT(20, 16, depth=12)(ids), ids), depth=1)
    assert picture["blocks: Sequential"].texts[2] == "151,296 parameters"


def test_a_loop_is_drawn_once_with_the_range_of_its_gradients():
    picture = on_a_page(recurrent(1000))
    (title,) = picture.clusters
    low, high = map(float, re.fullmatch(r"× 1,000, .* (\S+) to (\S+)", title).groups())
    assert low < 1e-100 and high > 0.1
    assert picture.titles.count("tanh") == 1
    assert "iteration 700" in on_a_page(recurrent(1000, spoilt=700)).clusters[0]


def test_a_short_loop_or_a_high_limit_keeps_every_step():
    assert on_a_page(recurrent(3)).titles.count("tanh") == 3
    assert Picture(ag.draw(recurrent(30), max_nodes=500)).titles.count("tanh") == 30


def test_a_bad_depth_is_named():
    with pytest.raises(ValueError, match="depth"):
        ag.draw(ag.Value(1.0), depth=-1)


@given(st.lists(st.tuples(st.lists(st.integers(0, 3), min_size=1, max_size=5), st.integers(1, 6))))
def test_repeats_are_true_apart_and_include_the_longest(parts):
    tokens = [token for body, times in parts for token in body * times]
    found, end = repeats_in(tokens), 0
    for repeat in found:
        assert repeat.start >= end and repeat.times >= 3
        body, end = tokens[repeat.start : repeat.start + repeat.period], repeat.end
        assert tokens[repeat.start : end] == body * repeat.times
    longest = max([len(body) * times for body, times in parts if times >= 3], default=0)
    assert max([r.period * (r.times + 1) for r in found], default=0) >= longest


class Stack(nn.Module):
    def __init__(self):
        self.blocks = [nn.Sequential(nn.Linear(2, 2), nn.Dropout(), np.tanh) for _ in range(30)]

    def __call__(self, x, gate):
        for block in self.blocks:
            x = block(x) * gate
        return x


def test_a_repeat_in_a_scope_may_use_noise_and_arguments():
    model, x = Stack(), np.ones((3, 2))
    with nn.training(model, seed=0):
        picture = Picture(ag.draw(lambda m, x, gate: m(x, gate).sum(), model, x, 2 * x))
    assert any(cluster.startswith("× 30") for cluster in picture.clusters)
    assert picture.titles.count("noise") == 1 and ("gate", "multiply") in picture.edges
